"""The bisecting k-means estimator."""

from typing import Any

import numpy as np

from . import _covey
from ._centroids import CentroidEstimator
from ._data import Data, Floats, Labels, as_matrix, as_weights


class BisectingKMeans(CentroidEstimator):
    """Top-down clustering: start from one cluster, and keep splitting one in two by k-means.

    A ``random_state`` gives the clusters that scikit-learn gives on ``X.astype(float64)``. A cluster of
    identical rows is never split, so no cluster is empty while there are ``n_clusters`` distinct rows.
    ``fit`` takes at most about twice as much memory again as a dense X, and never makes sparse rows dense.

    Parameters
    ----------
    n_clusters : int, default=8
        From 1 to the number of rows of positive weight.
    init : {"k-means++", "random"} or callable, default="random"
        How each split starts. A function ``init(rows, 2, random_state=...)`` returns the two centres.
    n_init : int, default=1
        Runs for each split, of which the one with the least inertia is kept.
    random_state : int, RandomState or None, default=None
        For the starts.
    max_iter : int, default=300
        The most rounds in one run.
    verbose : int, default=0
        Show a progress bar during ``fit``.
    tol : float, default=1e-4
        A run stops once the two centres' squared moves add up to ``tol`` or less. As in scikit-learn, this is
        in the data's own squared units: lower it for data of a small scale.
    copy_x : bool, default=True
        Has no effect: X is never written.
    algorithm : {"lloyd", "elkan"}, default="lloyd"
        Has no effect: both give the same clusters.
    bisecting_strategy : {"biggest_inertia", "largest_cluster"}, default="biggest_inertia"
        Which cluster to split next. The largest is the one with the most weight.
    metric : {"euclidean", "cosine"}, default="euclidean"
        As for ``KMeans``.
    n_jobs : int, default=None
        Threads; all that the process may use by default. It never changes the result.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The leaves of the hierarchy, from left to right.
    labels_ : ndarray of shape (n_samples,)
        Each row's leaf, which need not have its nearest centre.
    inertia_ : float
        The weighted sum of squared distances from the rows to their centres.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Present when X is a frame whose column names are all strings.
    """

    _split_centers: Floats
    _split_children: Labels

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "random",
        n_init: int = 1,
        random_state: int | np.random.RandomState | None = None,
        max_iter: int = 300,
        verbose: int = 0,
        tol: float = 1e-4,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        bisecting_strategy: str = "biggest_inertia",
        metric: str = "euclidean",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.random_state = random_state
        self.max_iter = max_iter
        self.verbose = verbose
        self.tol = tol
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.bisecting_strategy = bisecting_strategy
        self.metric = metric
        self.n_jobs = n_jobs

    def predict(self, X: Any) -> Labels:
        """Descend the hierarchy, to the nearer side at each split. The training rows get ``labels_``."""
        data = self._query_input(X)
        splits = (self._split_centers, self._fitted_metric)
        return self._call(_covey.bisecting_predict, data, splits, self._split_children)

    def _fit(self, data: Data, sample_weight: Any) -> None:
        parameters = dict(self.__dict__)
        if callable(self.init):
            start_from = self._init_function(2)
            parameters["init"] = lambda rows: start_from(data.values[rows])
        *clusters, split_centers, split_children = self._call_fit(
            _covey.bisecting_kmeans, data, as_weights(sample_weight, data), parameters
        )
        self._set_clusters(data, *clusters, _split_centers=split_centers, _split_children=split_children)

    def _restore(self) -> None:
        super()._restore()
        sides = 2 * (len(self.cluster_centers_) - 1)
        self._split_centers = as_matrix(
            self._require_array("_split_centers", (sides, self.n_features_in_)), "splits"
        )
        children = self._require_array("_split_children", (sides,), "i")
        # Each cluster and each later split hangs from one side, of an earlier split.
        wanted = np.r_[-len(self.cluster_centers_) : 0, 1 : sides // 2] if sides else []
        if (
            children.dtype != np.int32
            or not np.array_equal(np.sort(children), wanted)
            or ((children >= 0) & (children <= np.arange(sides) // 2)).any()
        ):
            raise self._corrupt("its splits do not form a tree")
