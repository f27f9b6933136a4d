"""Samples of rows on which to take a score."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._checks import check_rows
from ._data import Data, Doubles, as_data

_LEAST_WEIGHTED_SAMPLE = 2000  # A few rows of unequal weight need more draws than there are rows.


def draw_rows(rows: int, sample_size: Any, random_state: Any) -> NDArray[Any]:
    """The rows that scikit-learn's ``silhouette_score`` draws."""
    _check_sample_size(sample_size)
    if isinstance(random_state, int | np.integer):
        random_state = np.random.RandomState(random_state)
    if not (random_state is None or isinstance(random_state, np.random.RandomState)):
        raise ValueError(
            f"The 'random_state' parameter must be an int, a RandomState or None: {random_state!r}."
        )
    return np.asarray((random_state or np.random).permutation(rows)[:sample_size])


def draw_weighted_rows(weights: Doubles, sample_size: Any, random_state: Any) -> NDArray[Any]:
    """Rows in proportion to their weights: every repeat if those are few, and else a systematic sample."""
    most = max(len(weights), _LEAST_WEIGHTED_SAMPLE)
    if sample_size is not None:
        _check_sample_size(sample_size)
        most = min(most, sample_size)
    if weights.sum() <= most and (weights % 1 == 0).all():
        return np.repeat(np.arange(len(weights)), weights.astype(np.intp))
    order = draw_rows(len(weights), len(weights), random_state)
    ends = weights[order].cumsum()
    return order[np.searchsorted(ends / ends[-1], (np.arange(most) + 0.5) / most)]


def take_rows(data: Data, rows: NDArray[Any], metric: Any) -> Data:
    """Some of the rows. All are checked first, so that an error names a row of X, drawn or not."""
    check_rows(data, metric)
    if isinstance(metric, str) and metric == "precomputed":
        return as_data(data.values[rows[:, None], rows], accept_sparse=True)
    return Data(data.values[rows], data.columns)


def _check_sample_size(sample_size: Any) -> None:
    if not isinstance(sample_size, int | np.integer) or sample_size < 1:
        raise ValueError(
            f"The 'sample_size' parameter must be None or at least 1. Got {sample_size!r} instead."
        )
