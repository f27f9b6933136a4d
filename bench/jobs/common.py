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
