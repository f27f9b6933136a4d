"""Builds a row's input from the generators and data sets, which live outside the project."""

import os
import runpy
from pathlib import Path
from typing import Any

import numpy as np

from .race import Case, Row, Unavailable

CHECKOUT = Path(__file__).resolve().parent.parent


def shared_directory() -> Path:
    return Path(os.environ.get("COVEY_SHARED") or CHECKOUT.parent / "shared")


def make_case(row: Row) -> Case:
    X, y = _read(row, np.random.default_rng(row.seed))
    if row.params.get("metric") == "haversine":
        X = np.radians(X)
    X = np.ascontiguousarray(X, dtype=row.dtype) if isinstance(X, np.ndarray) else X.astype(row.dtype)
    if row.job.labelled and y is None:
        y = np.asarray(X @ np.random.default_rng(row.seed).normal(size=(X.shape[1], 8))).argmax(axis=1)
    return Case(X, y if row.job.labelled else None, {**row.job.defaults, **row.params}, row.seed)


def _read(row: Row, rng: np.random.Generator) -> tuple[Any, Any]:
    script = shared_directory() / "inputs.py"
    generator = runpy.run_path(str(script)).get(row.source) if script.exists() else None
    if callable(generator):
        if row.n is None or row.d is None:
            raise Unavailable(f"the generator {row.source} needs n and d")
        X, y = generator(rng, row.n, row.d)
        return X, y

    path = shared_directory() / "data" / f"{row.source}.npz"
    if not path.exists():
        raise Unavailable(f"no generator or data set {row.source} in {shared_directory()} (set COVEY_SHARED)")
    with np.load(path) as data:
        X, y = data["X"], data.get("y")
    # A random subset, because many data sets are sorted by class.
    keep = np.sort(rng.permutation(len(X))[: row.n])
    return X[keep, : row.d], None if y is None else y[keep]
