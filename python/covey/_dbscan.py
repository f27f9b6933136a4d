"""The DBSCAN estimator."""

from __future__ import annotations

import operator
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClusterMixin
from sklearn.exceptions import EfficiencyWarning

from . import _covey
from ._base import Estimator
from ._data import Data, Labels, as_data, as_weights, is_sparse
from ._metric import CoreMetric, core_metric, metric_options

_MANY_FOR_CALLS = 5000
_CALLS_WARNING = (
    "A callable metric may be called for every pair of rows. If it obeys the triangle inequality, pass "
    "algorithm='ball_tree', which saves most of the calls; if not, algorithm='brute' silences this warning."
)


class DBSCAN(ClusterMixin, Estimator):
    """Density-based clustering, with scikit-learn's labels.

    X may be dense or sparse. No list of neighbours is kept, so memory is linear whatever ``eps`` is.

    Parameters
    ----------
    eps : float, default=0.5
        The greatest distance between neighbours; in metres for ``metric="geo"``.
    min_samples : int, default=5
        The neighbours (or their total weight) that make a row a core. A row neighbours itself.
    metric : str or callable, default="euclidean"
        Any name that scikit-learn takes, such as "euclidean", "cosine", "jaccard", "haversine" (latitude and
        longitude in radians) or "precomputed" (X is a square matrix of distances, or a sparse graph of them).
        "geo" is "haversine" in degrees and metres. A callable takes two rows, and must be symmetric.
    metric_params : dict, default=None
        Keyword arguments for the metric.
    algorithm : {"auto", "ball_tree", "kd_tree", "brute"}, default="auto"
        Only matters for a callable metric, which by default may be called for every pair. "ball_tree"
        promises that it obeys the triangle inequality, which saves most of the calls.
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
        The rows that are cores, in rising order.
    components_ : ndarray or sparse matrix of shape (n_cores, n_features)
        A copy of the core rows.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Present when X is a frame whose column names are all strings.
    """

    _accepts_sparse = True

    labels_: Labels
    core_sample_indices_: NDArray[np.int64]
    components_: Any
    _rule: dict[str, Any]
    """The radius and the metric as they were at ``fit``, which ``set_params`` does not change."""
    _predictors: list[Any]
    """An index of the cores, then the attributes it was made from. The first ``predict`` pays for it."""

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
        metric = self._trusted(core_metric(self.metric, data.values, p=self.p, params=params))
        if metric.between is not None and self.algorithm == "auto" and len(data.values) > _MANY_FOR_CALLS:
            warnings.warn(_CALLS_WARNING, EfficiencyWarning, stacklevel=2)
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
        sources = self.components_, self.labels_, self.core_sample_indices_
        predictor, *indexed = self._predictors or [None]
        if predictor is None or not all(map(operator.is_, sources, indexed)):
            self._check_cores()
            predictor = self._make_predictor(as_data(self.components_, accept_sparse=True).values)
            self._predictors[:] = [predictor, *sources]
        if predictor.calls_metric:  # The function is bound to the rows, and there is no index to keep.
            predictor = self._make_predictor(data.values)
        labels: Labels = self._call(predictor.predict, data)
        if self._is_fitted_graph(data.values):  # Its cores reach themselves even if it stores no diagonal.
            labels[self.core_sample_indices_] = self.labels_[self.core_sample_indices_]
        return labels

    def _is_fitted_graph(self, X: Any) -> bool:
        if not (self._rule["metric"] == "precomputed" and is_sparse(X) and is_sparse(self.components_)):
            return False
        if X.shape[0] != len(self.labels_):
            return False
        rows = X[self.core_sample_indices_]
        parts = ("indptr", "indices", "data")
        return all(np.array_equal(getattr(rows, part), getattr(self.components_, part)) for part in parts)

    def _make_predictor(self, rows: Any) -> _covey.DbscanPredictor:
        cores = as_data(self.components_, accept_sparse=True)
        if is_sparse(cores.values):  # The index reads its arrays in place, and SciPy's methods replace them.
            cores = Data(cores.values.copy())
        rule = self._rule
        metric = core_metric(rule["metric"], rows, cores.values, p=rule["p"], params=rule["params"])
        labels = self.labels_[self.core_sample_indices_].astype(np.int32, copy=False)
        if metric.name == "precomputed":
            core_labels, labels = labels, np.full(len(self.labels_), -1, np.int32)
            labels[self.core_sample_indices_] = core_labels
        return self._call(_covey.DbscanPredictor, cores, labels, rule["eps"], self._trusted(metric))

    def _trusted(self, metric: CoreMetric) -> CoreMetric:
        """Asking for a ball tree is a promise that a callable obeys the triangle inequality."""
        if metric.between is None or self.algorithm != "ball_tree":
            return metric
        return metric._replace(obeys_triangle_inequality=True)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state.pop("_predictors", None)
        return state

    def _check_cores(self) -> None:
        labels = self._require_array("labels_", (None,), "i")
        cores = self._require_array("core_sample_indices_", (None,), "i")
        if not (
            np.shape(self.components_) == (len(cores), self.n_features_in_)
            and -1 <= labels.min(initial=0) <= labels.max(initial=0) < 2**31
            and cores.min(initial=0) >= 0
            and cores.max(initial=-1) < len(labels)
        ):
            raise self._corrupt("its cores, labels and components do not agree")

    def _restore(self) -> None:
        self._check_cores()
        rule, labels, cores = self._rule, self.labels_, self.core_sample_indices_
        if (labels >= len(cores)).any() or (labels[cores] < 0).any():
            raise self._corrupt("its labels do not number its cores' clusters")
        if not (
            rule.keys() == {"eps", "metric", "p", "params"}
            and isinstance(rule["eps"], float)
            and rule["eps"] > 0
            and (isinstance(rule["metric"], str) or callable(rule["metric"]))
            and isinstance(rule["params"], dict)
        ):
            raise self._corrupt("its radius or its metric is malformed")
        if is_sparse(self.components_):
            self.components_ = as_data(self.components_, accept_sparse=True).values
            self.components_.check_format()
        elif rule["metric"] != "nan_euclidean":
            self._require_array("components_", (None, None))
        self._predictors = []

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags
