"""Choosing DBSCAN's radius."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from . import _covey
from ._data import Doubles, as_data
from ._metric import core_metric
from ._runtime import call


@dataclass(frozen=True, repr=False, eq=False)
class EpsSuggestion:
    """What ``suggest_eps`` found. It unpacks as ``eps, curve``.

    Attributes
    ----------
    eps : float
        The knee of the curve; in metres for ``metric="geo"``.
    curve : ndarray of shape (n_samples,)
        For each row, the least ``eps`` at which it is a core; in rising order.
    min_samples : int
        As given.
    metric : str or callable
        As given.
    """

    eps: float
    curve: Doubles
    min_samples: int
    metric: Any

    def __iter__(self) -> Iterator[Any]:
        return iter((self.eps, self.curve))

    def __repr__(self) -> str:
        share = np.searchsorted(self.curve, self.eps, "right") / len(self.curve)
        eps = f"{self.eps:,.0f}" if 1e3 <= self.eps < 1e9 else f"{self.eps:.3g}"
        return f"eps = {eps}{' m' * (self.metric == 'geo')} makes {share:.0%} of the rows cores"


def suggest_eps(
    X: Any,
    min_samples: int = 5,
    metric: Any = "euclidean",
    *,
    metric_params: dict[str, Any] | None = None,
    p: float | None = None,
    n_jobs: int | None = None,
) -> EpsSuggestion:
    """An ``eps`` for DBSCAN, at the knee of the k-distance curve.

    The knee is a starting point: look at it with ``covey.plot.k_distance``.

    Parameters
    ----------
    X : array-like, frame or sparse matrix of shape (n_samples, n_features)
        For ``metric="precomputed"``, the square matrix of distances.
    min_samples : int, default=5
        From 2 to the number of rows. The curve holds each row's exact distance to its ``min_samples``-th
        nearest row, itself included.
    metric : str or callable, default="euclidean"
        Any that ``DBSCAN`` takes.
    metric_params : dict, default=None
        Keyword arguments for the metric.
    p : float, default=None
        The power of the "minkowski" metric. None means 2.
    n_jobs : int, default=None
        Threads; all that the process may use by default. It never changes the result.

    Returns
    -------
    suggestion : EpsSuggestion
        The radius and the curve.
    """
    data = as_data(X, accept_sparse=True)
    converted = core_metric(metric, data.values, p=p, params=metric_params)
    eps, curve = call(_covey.suggest_eps, data, {"min_samples": min_samples}, converted, n_jobs=n_jobs)
    return EpsSuggestion(eps, curve, min_samples, metric)
