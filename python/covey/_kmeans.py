"""The k-means estimator."""

import warnings
from typing import Any

import numpy as np

from . import _covey
from ._centroids import CentroidEstimator
from ._data import Data, Labels, as_matrix, as_weights, is_sparse


class KMeans(CentroidEstimator):
    """k-means clustering by Lloyd's algorithm, of dense or sparse rows.

    A ``random_state`` gives the clusters that scikit-learn gives on ``X.astype(float64)``. ``fit`` takes at
    most about as much memory again as a dense X (twice for long rows that are not contiguous, as in a frame),
    and never makes sparse rows dense.

    Parameters
    ----------
    n_clusters : int, default=8
        From 1 to the number of rows of positive weight.
    init : {"k-means++", "random"}, array-like or callable, default="k-means++"
        Greedy k-means++, random rows, centres of shape (n_clusters, n_features), or a function
        ``init(X, n_clusters, random_state=...)`` that returns centres.
    n_init : "auto" or int, default="auto"
        Runs, of which the one with the least inertia is kept. "auto" is 10 for random rows or a function,
        else 1.
    max_iter : int, default=300
        The most rounds in one run.
    tol : float, default=1e-4
        A run stops when no row moves, or when the centres' squared moves add up to ``tol`` times the mean
        column variance, or less.
    verbose : int, default=0
        Show a progress bar during ``fit``.
    random_state : int, RandomState or None, default=None
        For the starts.
    copy_x : bool, default=True
        Has no effect: X is never written.
    algorithm : {"lloyd", "elkan"}, default="lloyd"
        Has no effect: both give the same clusters, and covey picks its own shortcuts.
    metric : {"euclidean", "cosine"}, default="euclidean"
        "cosine" is spherical k-means: rows count by their direction alone, the centres have unit length, and
        distances and inertia are in units of 1 − cos.
    refine : bool, default=False
        After the best run, keep moving centres from where they are least useful to where the error is
        largest, while the inertia falls. It takes about twenty more runs, and never ends worse.
    n_jobs : int, default=None
        Threads; all that the process may use by default. It never changes the result.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        float32 for float32 input, else float64. Queries read it on each call, so it may be edited.
    labels_ : ndarray of shape (n_samples,)
        The nearest of ``cluster_centers_`` to each row.
    inertia_ : float
        The weighted sum of squared distances from the rows to their centres.
    n_iter_ : int
        The rounds of the best run, before any refining.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Present when X is a frame whose column names are all strings.
    """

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
        metric: str = "euclidean",
        refine: bool = False,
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
        self.metric = metric
        self.refine = refine
        self.n_jobs = n_jobs

    def predict(self, X: Any) -> Labels:
        """The index of each row's nearest centre, the lowest among equals."""
        return self._call(_covey.nearest_centers, self._query_input(X), self._centers())

    def _fit(self, data: Data, sample_weight: Any) -> None:
        parameters = self._fit_parameters(data.values)
        *clusters, n_iter = self._call_fit(_covey.kmeans, data, as_weights(sample_weight, data), parameters)
        self._set_clusters(data, *clusters, n_iter_=n_iter)

    def _fit_parameters(self, rows: Any) -> dict[str, Any]:
        parameters = dict(self.__dict__)
        if callable(self.init):
            start_from = self._init_function(self.n_clusters)
            parameters["init"] = lambda: start_from(rows)
        elif not isinstance(self.init, str):
            parameters["init"] = as_matrix(self.init.toarray() if is_sparse(self.init) else self.init, "init")
            if self.n_init not in ("auto", 1):
                warnings.warn(
                    "Explicit initial center position passed: performing only one init in KMeans instead of "
                    f"n_init={self.n_init}.",
                    RuntimeWarning,
                    stacklevel=4,
                )
        return parameters
