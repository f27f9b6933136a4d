"""The agglomerative clustering estimator."""

from __future__ import annotations

import inspect
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClusterMixin

from . import _covey
from ._base import Estimator
from ._data import Data, Doubles, as_data, as_weights
from ._metric import core_metric
from ._runtime import call

# Besides the core's own, the metrics under which scikit-learn's single linkage orders children its own way.
_TREE_METRICS = "mahalanobis", "seuclidean", "sokalmichener"


class AgglomerativeClustering(ClusterMixin, Estimator):
    """Agglomerative clustering (AGNES): merges the two closest clusters until one is left.

    X may be dense or sparse. Single, Ward, centroid and median linkage of dense rows take linear memory. The
    others may need one condensed matrix, of ``4 * n_samples ** 2`` bytes.

    Parameters
    ----------
    n_clusters : int or None, default=2
        From 1 to the number of rows, or None if ``distance_threshold`` is set.
    metric : str or callable, default="euclidean"
        "euclidean", "sqeuclidean", "manhattan", "chebyshev", "cosine", "haversine" (radians), "geo" (latitude
        and longitude in degrees; heights in metres), "precomputed", or any other name that scikit-learn's
        ``pairwise_distances`` takes. A callable takes two rows, or takes X and returns the square matrix.
    memory : str, joblib.Memory or None, default=None
        Has no effect: ``cut`` gives other clusters without a new fit.
    connectivity : array-like, sparse matrix, callable or None, default=None
        Only clusters with a nonzero entry between them may merge. A callable takes X and returns the matrix.
        Each two parts of a disconnected graph are linked by their closest rows, with a warning.
    compute_full_tree : "auto" or bool, default="auto"
        The tree is always whole. With ``connectivity`` this affects how clusters are numbered, as in
        scikit-learn.
    linkage : {"ward", "complete", "average", "single", "weighted", "centroid", "median"}, default="ward"
        Ward, centroid and median linkage need the Euclidean metric.
    distance_threshold : float or None, default=None
        Keep only the merges below this height.
    compute_distances : bool, default=False
        Has no effect: ``distances_`` is always there.
    n_jobs : int, default=None
        Threads; all that the process may use by default. It never changes the result.
    verbose : int, default=0
        Show a progress bar during ``fit``.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Each row's cluster.
    n_clusters_ : int
        Their number, which ``distance_threshold`` may have decided.
    linkage_matrix_ : ndarray of shape (n_samples - 1, 4)
        The tree as SciPy's ``dendrogram`` and ``fcluster`` take it.
    children_ : ndarray of shape (n_samples - 1, 2)
        The nodes that each merge joins. Rows are nodes 0 to ``n_samples - 1``, and merge i makes node
        ``n_samples + i``.
    distances_ : ndarray of shape (n_samples - 1,)
        The height of each merge.
    n_leaves_ : int
        The number of rows.
    n_connected_components_ : int
        The parts of the connectivity graph.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Present when X is a frame whose column names are all strings.
    """

    _accepts_sparse = True

    labels_: NDArray[np.int64]
    n_clusters_: int
    linkage_matrix_: Doubles
    children_: NDArray[np.int64]
    distances_: Doubles
    n_leaves_: int
    n_connected_components_: int

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: Any = "euclidean",
        memory: Any = None,
        connectivity: Any = None,
        compute_full_tree: bool | str = "auto",
        linkage: str = "ward",
        distance_threshold: float | None = None,
        compute_distances: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.memory = memory
        self.connectivity = connectivity
        self.compute_full_tree = compute_full_tree
        self.linkage = linkage
        self.distance_threshold = distance_threshold
        self.compute_distances = compute_distances
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> AgglomerativeClustering:
        """Build the tree and cut it. A weight of w counts as w copies of its row; ``y`` is ignored.

        A row of weight 0 first joins its nearest weighted row, at height 0.
        """
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise ValueError(
                "Exactly one of n_clusters and distance_threshold has to be set, and the other "
                "needs to be None."
            )
        if not (self.memory is None or isinstance(self.memory, str) or hasattr(self.memory, "cache")):
            raise ValueError(
                f"The 'memory' parameter must be None, a str or a joblib.Memory. Got {self.memory!r}."
            )
        data = self._fit_input(X)
        source, metric = data, self.metric
        if _takes_all_rows(metric):
            source, metric = as_data(metric(data.values), name="The metric's result"), "precomputed"
            if source.values.shape[0] != data.values.shape[0]:
                raise ValueError(
                    "A metric that takes X must return one row of distances for each of its rows."
                )
        parameters = {
            **self.__dict__,
            "metric": core_metric(metric, source.values),
            "has_tree_metric": metric in _TREE_METRICS,
            "connectivity": self._graph(data),
        }
        tree, children, labels, n_clusters, components = self._call_fit(
            _covey.agnes, source, as_weights(sample_weight, data), parameters
        )
        if components > 1:
            warnings.warn(
                f"the number of connected components of the connectivity matrix is {components} > 1. "
                "Completing it to avoid stopping the tree early.",
                stacklevel=2,
            )
        self._set_fitted(
            data,
            labels_=labels,
            n_clusters_=n_clusters,
            linkage_matrix_=tree,
            children_=children,
            distances_=tree[:, 2].copy(),
            n_leaves_=len(labels),
            n_connected_components_=components,
        )
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> NDArray[np.int64]:
        """Fit, and return ``labels_``."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def cut(self, n_clusters: int | None = None, *, height: float | None = None) -> NDArray[np.int64]:
        """Labels from another cut of the fitted tree, which leaves ``labels_`` alone. Give one of the two.

        Parameters
        ----------
        n_clusters : int, default=None
            Undo the last ``n_clusters - 1`` merges, which gives exactly that many clusters whatever ties and
            inversions the heights have.
        height : float, default=None
            Keep the merges at or below this height, as ``fcluster(Z, height, "distance")`` does.
        """
        self._require_fitted()
        if (n_clusters is None) == (height is None):
            raise ValueError("Exactly one of n_clusters and height has to be set.")
        parameters = {"n_clusters": n_clusters, "height": height}
        children = np.asarray(self.children_)
        if children.dtype.kind != "i":
            raise self._corrupt("children_ does not hold node numbers")
        tree = as_data(self.linkage_matrix_, name="linkage_matrix_")
        return call(_covey.cut_tree, tree, children, parameters, n_jobs=1)

    def _graph(self, data: Data) -> Any:
        graph = self.connectivity(data.values) if callable(self.connectivity) else self.connectivity
        return None if graph is None else as_data(graph, accept_sparse=True, name="connectivity").values

    def _restore(self) -> None:
        merges = len(self._require_array("labels_", (None,), "i")) - 1
        self._require_array("linkage_matrix_", (merges, 4))
        self._require_array("children_", (merges, 2), "i")
        self._require_array("distances_", (merges,))
        self.cut(1)  # The core checks that the children form a tree.
        if not np.array_equal(np.sort(self.children_), self.linkage_matrix_[:, :2]):
            raise self._corrupt("children_ and linkage_matrix_ differ")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        is_precomputed = isinstance(self.metric, str) and self.metric == "precomputed"
        tags.input_tags.pairwise = is_precomputed
        tags.input_tags.sparse = not is_precomputed
        return tags


def _takes_all_rows(metric: Any) -> bool:
    """Whether the metric can be called on X alone, which is how scikit-learn calls it."""
    try:
        signature = inspect.signature(metric) if callable(metric) else None
        return signature is not None and "args" not in signature.bind(None).arguments
    except (TypeError, ValueError):
        return False


AGNES = AgglomerativeClustering
