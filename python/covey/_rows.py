"""Labels of rows and samples of rows, as the scores and the plots take them."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _covey
from ._data import Data, Doubles, Labels, as_data
from ._metric import core_metric
from ._runtime import call

_LEAST_WEIGHTED_SAMPLE = 2000  # A few rows of unequal weight need more draws than there are rows.


def label_codes(labels: Any, rows: int) -> tuple[NDArray[Any], Labels]:
    """The distinct labels in order, and each row's index among them."""
    values = np.asarray(labels)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.shape != (rows,):
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples: X has {rows} rows, but the labels "
            f"have shape {values.shape}."
        )
    if values.dtype.kind == "i" and rows and -1 <= values.min() <= values.max() < rows:  # needs no sort
        shifted = values.astype(np.intp) + 1
        is_used = np.bincount(shifted) > 0
        return np.flatnonzero(is_used) - 1, (is_used.cumsum(dtype=np.int32) - 1)[shifted]
    try:
        distinct, codes = np.unique(values, return_inverse=True)
    except TypeError:
        raise ValueError("The labels must be all numbers or all text, with none missing.") from None
    if (distinct != distinct).any():
        raise ValueError("The labels contain NaN: drop those rows.")
    return distinct, codes.astype(np.int32)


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


def transformed_data(rows: Any, steps: Any) -> Data:
    """What a pipeline's fitted steps gave, under the names that they give its columns."""
    data = as_data(rows, accept_sparse=True)
    with suppress(AttributeError, ValueError):  # Not every step names its output.
        data = Data(data.values, list(steps.get_feature_names_out()))
    return data


def check_rows(data: Data, metric: Any) -> None:
    """Refuse what the metric cannot measure, as a fit would."""
    call(_covey.check_space, data, core_metric(metric, data.values), n_jobs=None)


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
