"""Builds a row's input from the generators and data sets, which live outside the project."""

import os
import runpy
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from .race import Case, Reach, Row, Unavailable

CHECKOUT = Path(__file__).resolve().parent.parent


def shared_directory() -> Path:
    return Path(os.environ.get("COVEY_SHARED") or CHECKOUT.parent / "shared")


@cache
def data_sets() -> dict[str, tuple[int, int]]:
    """The shape of each data set."""
    return {path.stem: np.load(path)["X"].shape for path in sorted(shared_directory().glob("data/*.npz"))}


def make_case(row: Row) -> Case:
    rng = np.random.default_rng(row.seed)
    X, y = _read(row, rng)
    if row.order != "given":
        n = X.shape[0]
        order = np.argsort(X[:, 0]) if row.order == "sorted" else rng.integers(max(n // 10, 50), size=n)
        X, y = X[order], None if y is None else y[order]
    if row.params.get("metric") == "haversine":
        X = np.radians(X)
    X = np.ascontiguousarray(X, dtype=row.dtype) if isinstance(X, np.ndarray) else X.astype(row.dtype)
    if row.job.labelled and y is None:
        scores = np.asarray(X @ np.random.default_rng(row.seed).normal(size=(X.shape[1], 8)))
        y = (scores - scores.mean(axis=0)).argmax(axis=1)
    weights = 1.0 + (rng.random(X.shape[0]) < 0.1) if row.weighted else None

    params = {**row.job.defaults, **row.params}
    for name, value in params.items():
        if isinstance(value, Reach):
            metric = {key: params[key] for key in ("metric", "p") if key in params}
            params[name] = value.share * _radius_that_holds(X, value.rows, **metric)
    return Case(X, y if row.job.labelled else None, params, row.seed, row.layout, weights)


def _radius_that_holds(X: Any, count: int, **metric: Any) -> float:
    """About how far from a typical row its `count` nearest others reach, not counting its duplicates."""
    from sklearn.metrics import pairwise_distances

    distances = pairwise_distances(X[:: X.shape[0] // 9], X, **metric)
    apart = [row[row > 1e-3 * row.mean() / X.shape[0] ** 0.5] for row in distances.astype(float)]
    ranks = [min(count, len(row) - 1) for row in apart]
    # A little more than the median, so that no pair lies at the radius itself, where rounding decides.
    return 1.001237 * float(np.median([np.partition(row, r)[r] for row, r in zip(apart, ranks, strict=True)]))


def islands(rng: np.random.Generator, n: int, d: int) -> tuple[Any, Any]:
    """Tight clusters that lie far apart, like measurements of a few distinct kinds of thing."""
    which = rng.integers(12, size=n)
    return rng.normal(size=(12, d))[which] * 100 + rng.normal(size=(n, d)), which


def _generator(name: str) -> Callable[..., tuple[Any, Any]] | None:
    script = shared_directory() / "inputs.py"
    return {"islands": islands, **(runpy.run_path(str(script)) if script.exists() else {})}.get(name)


def _read(row: Row, rng: np.random.Generator) -> tuple[Any, Any]:
    if generator := _generator(row.source):
        if row.n is None or row.d is None:
            raise Unavailable(f"the generator {row.source} needs n and d")
        return generator(rng, row.n, row.d)

    path = shared_directory() / "data" / f"{row.source}.npz"
    if not path.exists():
        raise Unavailable(f"no generator or data set {row.source} in {shared_directory()} (set COVEY_SHARED)")
    with np.load(path) as data:
        X, y = data["X"], data.get("y")
    # A random subset, because many data sets are sorted by class.
    keep = np.sort(rng.permutation(len(X))[: row.n])
    return X[keep, : row.d], None if y is None else y[keep]
