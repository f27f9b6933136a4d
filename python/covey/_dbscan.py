"""The DBSCAN estimator."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClusterMixin

from . import _covey
from ._base import Estimator
from ._data import Data, Labels, as_data, as_weights
from ._metric import CoreMetric, core_metric, metric_options


class DBSCAN(ClusterMixin, Estimator):
    """Density-based clustering, with scikit-learn's labels.

    No list of neighbours is kept: whatever ``eps`` is, memory beyond X, ``components_`` included, stays under
    three times the size of X plus 64 bytes a row.

    Parameters
    ----------
    eps : float, default=0.5
        The greatest distance between neighbours; in metres for ``metric="geo"``.
    min_samples : int, default=5
        The neighbours (or their total weight) that make a row a core. A row neighbours itself.
    metric : str or callable, default="euclidean"
        "euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski", "cosine", "haversine" (latitude and
        longitude in radians), "geo" (the same in degrees), or "precomputed" (X is a square matrix of
        distances, or a sparse graph of them). Anything else goes to ``sklearn.metrics.pairwise_distances``, a
        block at a time, and takes quadratic time.
    metric_params : dict, default=None
        Keyword arguments for the metric.
    algorithm : {"auto", "ball_tree", "kd_tree", "brute"}, default="auto"
        Has no effect: all give the same clusters, and covey picks its own search.
    leaf_size : int, default=30
        Has no effect.
    p : float, default=None
        The power of the "minkowski" metric. None means 2.
    n_jobs : int, default=None
        Threads; all that the process may use by default. It never changes the result.
    verbose : int, default=0
        Show a progress bar during ``fit``.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Clusters are numbered in the order of their first cores. A row that is not a core takes the lowest
        number among the cores within ``eps`` of it, or -1 for noise.
    core_sample_indices_ : ndarray of shape (n_cores,)
    components_ : ndarray or sparse matrix of shape (n_cores, n_features)
        A copy of the core rows.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Present when X is a frame whose column names are all strings.
    """

    _accepts_sparse = True

    labels_: Labels
    core_sample_indices_: NDArray[np.int64]
    components_: Any
    _rule: dict[str, Any]
    """The radius and the metric as they were at ``fit``, which ``set_params`` does not change."""
    _predictors: list[_covey.DbscanPredictor]
    """Empty until the first ``predict``, so that ``fit`` does not pay for indexing the cores."""

    def __init__(
        self,
        eps: float = 0.5,
        *,
        min_samples: int = 5,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.eps = eps
        self.min_samples = min_samples
        self.metric = metric
        self.metric_params = metric_params
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> DBSCAN:
        """Cluster the rows of X. A weight of w counts as w copies of its row; ``y`` is ignored."""
        data = self._fit_input(X)
        params = metric_options(self.metric, data.values, self.metric_params)
        metric = core_metric(self.metric, data.values, p=self.p, params=params)
        labels, cores, components = self._call_fit(
            _covey.dbscan, data, as_weights(sample_weight, data), metric, self.__dict__
        )
        self._set_fitted(
            data,
            labels_=labels,
            core_sample_indices_=cores,
            components_=data.values[cores] if components is None else components,
            _rule={"eps": float(self.eps), "metric": self.metric, "p": self.p, "params": params},
            _predictors=[],
        )
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Labels:
        """Fit, and return ``labels_``."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def predict(self, X: Any) -> Labels:
        """For each row, the lowest label among the cores within ``eps`` of it, or -1.

        Under ``metric="precomputed"``, X holds the distances from the new rows to the fitted ones.
        """
        data = self._query_input(X)
        predictor = self._predictors[0] if self._predictors else self._make_predictor(data)
        return self._call(predictor.predict, data)

    def _make_predictor(self, data: Data) -> _covey.DbscanPredictor:
        cores = as_data(self.components_, accept_sparse=True)
        metric = self._fitted_metric(data.values, cores.values)
        labels = self.labels_[self.core_sample_indices_].astype(np.int32, copy=False)
        if metric.name == "precomputed":
            core_labels, labels = labels, np.full(len(self.labels_), -1, np.int32)
            labels[self.core_sample_indices_] = core_labels
        predictor = self._call(_covey.DbscanPredictor, cores, labels, self._rule["eps"], metric)
        if metric.name != "custom":  # That one is bound to these rows, and has no index to keep.
            self._predictors[:] = [predictor]
        return predictor

    def _fitted_metric(self, rows: Any, cores: Any) -> CoreMetric:
        return core_metric(self._rule["metric"], rows, cores, p=self._rule["p"], params=self._rule["params"])

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state.pop("_predictors", None)
        return state

    def _restore(self) -> None:
        labels = self._require_array("labels_", (None,), "i")
        cores = self._require_array("core_sample_indices_", (None,), "i")
        rule = self.__dict__.get("_rule")
        if not (
            isinstance(rule, dict)
            and rule.keys() == {"eps", "metric", "p", "params"}
            and isinstance(rule["eps"], float)
            and getattr(self.__dict__.get("components_"), "shape", None) == (len(cores), self.n_features_in_)
            and ((cores >= 0) & (cores < len(labels))).all()
            and (labels[cores] >= 0).all()
        ):
            raise ValueError("The stored DBSCAN is corrupt: its cores, labels and components do not agree.")
        self._predictors = []

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags
