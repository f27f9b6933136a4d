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
    """What ``suggest_eps`` found. It unpacks as ``eps, curve``."""

    eps: float
    curve: Doubles
    """For each row, the least ``eps`` at which it is a core; in rising order."""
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
    """An ``eps`` for DBSCAN, at the knee of the k-distance curve. The parameters are ``covey.DBSCAN``'s.

    The curve holds each row's exact distance to its ``min_samples``-th nearest row, itself included; in
    metres for ``metric="geo"``. The knee is a starting point: look at it with ``covey.plot.k_distance``.
    """
    data = as_data(X, accept_sparse=True)
    converted = core_metric(metric, data.values, p=p, params=metric_params)
    eps, curve = call(_covey.suggest_eps, data, {"min_samples": min_samples}, converted, n_jobs=n_jobs)
    return EpsSuggestion(eps, curve, min_samples, metric)
