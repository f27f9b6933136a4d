"""Late imports, and the comparisons that several jobs use."""

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..race import Case, Library, Trial, Unavailable, Verdict


def load(path: str) -> Any:
    """Imports "package.module.name" when an adapter runs, so that a process holds only its own peer."""
    module, _, name = path.rpartition(".")
    try:
        return getattr(importlib.import_module(module), name)
    except ModuleNotFoundError as error:
        if error.name == module.partition(".")[0]:
            raise Unavailable(f"{error.name} is not installed") from error
        if error.name != module:
            raise  # a broken installation is a failure
    except AttributeError as error:
        if error.name not in (name, None):
            raise
    raise Unavailable(f"{path} does not exist")


def alike(adapter: Callable[[str, Case], Trial], *paths: str, **traits: Any) -> list[Library]:
    """Libraries that share scikit-learn's interface, and so one adapter. Each is named for its package."""
    return [Library(path.partition(".")[0], partial(adapter, path), **traits) for path in paths]


def batches(rows: Any, size: int, count: int) -> list[Any]:
    """Consecutive slices of `rows`, which start again at the top when they run out."""
    starts = (call * size % rows.shape[0] for call in range(count))
    return [rows[start : start + size] for start in starts]


def method_trial(
    method: Callable[[Any], Any], case: Case, answer: Callable[[Any], Any] = np.asarray
) -> Trial:
    """A fitted model's method on all the rows or, with `batch` and `calls`, on many small slices."""
    if "batch" not in case.params:
        return Trial(partial(method, case.given), answer)
    slices = batches(case.given, case["batch"], case["calls"])
    return Trial(lambda: [method(rows) for rows in slices], lambda results: answer(results[-1]))


def same_distances(case: Case, distances: Any, reference: Any) -> Verdict:
    # The peers expand the squares, which leaves half the digits of a distance near zero.
    tolerance = 1e-3 if case.single else 1e-6
    return close("distances", distances, reference, tolerance, floor=reference.mean())


def same_labels(case: Case, labels: Any, reference: Any) -> Verdict:
    differing = int(np.count_nonzero(labels != reference))
    return Verdict(differing == 0, f"{differing} of {len(reference)} labels differ")


def close(what: str, values: Any, reference: Any, tolerance: float, floor: float = 0) -> Verdict:
    """Compares relatively, but absolutely for reference values smaller than `floor`."""
    values, reference = np.asarray(values, dtype=float), np.asarray(reference, dtype=float)
    if values.shape != reference.shape:
        return Verdict(False, f"{what}: shape {values.shape}, not {reference.shape}")
    scale = np.maximum(np.abs(reference), max(floor, 1e-300))
    error = float(np.max(np.abs(values - reference) / scale, initial=0))
    return Verdict(error <= tolerance, f"{what} off by {error:.1e}")
