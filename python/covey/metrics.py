"""The silhouette, with scikit-learn's signatures. For the cheap scores, use scikit-learn's own."""

from typing import Any

import numpy as np

from . import _covey
from ._data import Data, Doubles, Labels, as_data
from ._labels import label_codes
from ._metric import core_metric
from ._runtime import call
from ._samples import draw_rows, take_rows

__all__ = ["silhouette_samples", "silhouette_score"]


def silhouette_samples(X: Any, labels: Any, *, metric: Any = "euclidean", **kwds: Any) -> Doubles:
    """Each row's silhouette, from -1 (it fits another cluster far better) to 1. Exact, in linear memory.

    It is ``(b - a) / max(a, b)``, where a is the row's mean distance to the rest of its cluster and b its
    mean distance to the nearest other cluster. A row alone in its cluster gets 0.

    Parameters
    ----------
    X : array-like, frame or sparse matrix of shape (n_samples, n_features)
        For ``metric="precomputed"``, the square matrix of distances.
    labels : array-like of shape (n_samples,)
        Numbers or text, with 2 to ``n_samples - 1`` distinct values. Noise (-1) counts as one more cluster,
        so leave such rows out.
    metric : str or callable, default="euclidean"
        Any that ``covey.DBSCAN`` takes. "cosine", "correlation" and "sqeuclidean" take linear time.
    **kwds
        ``n_jobs`` (all threads by default), and the metric's own parameters, such as ``p``.

    Returns
    -------
    silhouettes : float64 ndarray of shape (n_samples,)
        In the order of the rows.
    """
    data = as_data(X, accept_sparse=True)
    return _samples(data, _codes(labels, data), metric, kwds)


def silhouette_score(
    X: Any,
    labels: Any,
    *,
    metric: Any = "euclidean",
    sample_size: int | None = None,
    random_state: int | np.random.RandomState | None = None,
    **kwds: Any,
) -> float:
    """The mean of ``silhouette_samples``: the higher, the better the clusters are separated.

    Parameters
    ----------
    X : array-like, frame or sparse matrix of shape (n_samples, n_features)
        As for ``silhouette_samples``.
    labels : array-like of shape (n_samples,)
        As for ``silhouette_samples``.
    metric : str or callable, default="euclidean"
        As for ``silhouette_samples``.
    sample_size : int, default=None
        Score only so many rows, against each other.
    random_state : int, RandomState or None, default=None
        Draws those rows, which are the ones that scikit-learn draws.
    **kwds
        As for ``silhouette_samples``.

    Returns
    -------
    score : float
        From -1 to 1.
    """
    data = as_data(X, accept_sparse=True)
    codes = _codes(labels, data)
    if sample_size is not None:
        rows = draw_rows(len(codes), sample_size, random_state)
        data, codes = take_rows(data, rows, metric), codes[rows]
    return float(_samples(data, codes, metric, kwds).mean())


def _codes(labels: Any, data: Data) -> Labels:
    return label_codes(labels, data.values.shape[0])[1]


def _samples(data: Data, codes: Labels, metric: Any, options: dict[str, Any]) -> Doubles:
    n_jobs = options.pop("n_jobs", None)
    options.pop("working_memory", None)  # scikit-learn's chunk size
    converted = core_metric(metric, data.values, params=options)
    return call(_covey.silhouette_samples, data, codes, converted, n_jobs=n_jobs)
