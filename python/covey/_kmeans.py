"""The k-means estimator."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from . import _covey
from ._base import Estimator
from ._data import Data, Floats, Labels, as_matrix, as_weights


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator):
    """k-means clustering by Lloyd's algorithm.

    A ``random_state`` gives the clusters that scikit-learn gives on ``X.astype(float64)``. Beyond X, ``fit``
    takes at most the size of X plus 100 bytes a row, and ``predict`` only its output and the model.

    Parameters
    ----------
    n_clusters : int, default=8
    init : {"k-means++", "random"}, array-like of shape (n_clusters, n_features) or callable
        Greedy k-means++ (the default), random rows, given centres, or a function
        ``init(X, n_clusters, random_state=...)`` that returns centres.
    n_init : "auto" or int, default="auto"
        Runs, of which the one with the least inertia is kept. "auto" is 10 for random rows or a function,
        else 1.
    max_iter : int, default=300
        The most rounds in one run.
    tol : float, default=1e-4
        A run stops once the centres' squared moves add up to ``tol`` times the mean column variance, or less.
    verbose : int, default=0
        Show a progress bar during ``fit``.
    random_state : int, RandomState or None, default=None
    copy_x : bool, default=True
        Has no effect: X is never written.
    algorithm : {"lloyd", "elkan"}, default="lloyd"
        Has no effect: both give the same clusters, and covey picks its own shortcuts.
    n_jobs : int, default=None
        Threads; all that the process may use by default. It never changes the result.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        float32 for float32 input, else float64.
    labels_ : ndarray of shape (n_samples,)
        The nearest of ``cluster_centers_`` to each row.
    inertia_ : float
        The weighted sum of squared distances from the rows to their centres.
    n_iter_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Present when X is a frame whose column names are all strings.
    """

    cluster_centers_: Floats
    labels_: Labels
    inertia_: float
    n_iter_: int

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: int | np.random.RandomState | None = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> KMeans:
        """Cluster the rows of X. A weight of w counts as w copies of its row; ``y`` is ignored."""
        self._fit(self._fit_input(X), sample_weight)
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Labels:
        """Fit, and return ``labels_``."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Floats:
        """Fit, and return the distance from each row to each centre."""
        data = self._fit_input(X)
        self._fit(data, sample_weight)
        return self._call(_covey.center_distances, data, self._centers())

    def predict(self, X: Any) -> Labels:
        """The index of each row's nearest centre, the lowest among equals."""
        return self._call(_covey.nearest_centers, self._query_input(X), self._centers())

    def transform(self, X: Any) -> Floats:
        """The distance from each row to each centre: float32 if X and the centres both are, else float64."""
        return self._call(_covey.center_distances, self._query_input(X), self._centers())

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the weighted sum of squared distances from the rows to their nearest centres."""
        data = self._query_input(X)
        return -self._call(_covey.inertia, data, self._centers(), as_weights(sample_weight, data))

    def _fit(self, data: Data, sample_weight: Any) -> None:
        weights = as_weights(sample_weight, data)
        centers, labels, inertia, n_iter, n_occupied = self._call_fit(
            _covey.kmeans, data, weights, self._core_parameters(data)
        )
        if n_occupied < self.n_clusters:
            warnings.warn(
                f"Number of distinct clusters ({n_occupied}) found smaller than n_clusters "
                f"({self.n_clusters}). Possibly due to duplicate points in X.",
                ConvergenceWarning,
                stacklevel=3,
            )
        centers_as_input = centers.astype(data.values.dtype, copy=False)
        self._set_fitted(
            data, cluster_centers_=centers_as_input, labels_=labels, inertia_=inertia, n_iter_=n_iter
        )

    def _core_parameters(self, data: Data) -> dict[str, Any]:
        parameters = dict(self.__dict__)
        if callable(self.init):
            state = check_random_state(self.random_state)
            parameters["init"] = lambda: as_matrix(
                self.init(data.values, self.n_clusters, random_state=state), "init"
            )
        elif not isinstance(self.init, str):
            parameters["init"] = as_matrix(self.init, "init")
            if self.n_init not in ("auto", 1):
                warnings.warn(
                    f"Explicit initial center position passed: performing only one init in KMeans instead of "
                    f"n_init={self.n_init}.",
                    RuntimeWarning,
                    stacklevel=4,
                )
        return parameters

    def _centers(self) -> Floats:
        # Read afresh on each call, because users edit and reorder cluster_centers_.
        return as_matrix(self.cluster_centers_, "cluster_centers_")

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _restore(self) -> None:
        self._require_array("cluster_centers_", (None, self.n_features_in_))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
