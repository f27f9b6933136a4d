"""The BIRCH estimator."""

from __future__ import annotations

import warnings
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import has_fit_parameter

from . import _covey
from ._base import Estimator
from ._data import Data, Doubles, Floats, as_matrix, as_weights

Indices = NDArray[np.int64]

_FLAG = bool | np.bool_
_FROM_TREE = ("threshold_", "subcluster_centers_", "subcluster_weights_")
_RESULTS = (*_FROM_TREE, "subcluster_labels_", "labels_")


class Birch(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator):
    """BIRCH: one pass sums the rows up as subclusters in a CF-tree, and a global step clusters those.

    X may be dense or sparse. Memory grows with the subclusters, not the rows.

    Parameters
    ----------
    threshold : float, default=0.5
        The largest radius of a subcluster: the root of its rows' mean squared distance from their mean.
    branching_factor : int, default=50
        The most entries in a node of the tree.
    n_clusters : int, clusterer or None, default=3
        The global step: Ward's method down to this many clusters, an estimator whose ``fit_predict`` is
        called on the subclusters' centres (it is fitted in place), or nothing.
    compute_labels : bool, default=True
        Whether to provide ``labels_``.
    max_subclusters : int, default=None
        With more subclusters than this, the tree raises its threshold and rebuilds itself from its leaves.
    weight_subclusters : bool, default=False
        Whether the global step weights each subcluster by its size. An estimator gets the sizes as
        ``sample_weight``.
    n_jobs : int, default=None
        Threads; all that the process may use by default. It never changes the result.
    verbose : int, default=0
        Show a progress bar during ``fit`` and ``partial_fit``.

    Attributes
    ----------
    subcluster_centers_ : ndarray of shape (n_subclusters, n_features)
        float32 if every batch was, else float64.
    subcluster_weights_ : ndarray of shape (n_subclusters,)
        The number of rows in each subcluster, or their total weight.
    subcluster_labels_ : ndarray of shape (n_subclusters,)
        Each subcluster's cluster, from the global step.
    labels_ : ndarray of shape (n_samples,)
        For each row of the last batch, the label of the nearest subcluster.
    threshold_ : float
        ``threshold``, or what ``max_subclusters`` has raised it to.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Present when X is a frame whose column names are all strings.
    """

    _accepts_sparse = True

    subcluster_centers_: Floats
    subcluster_weights_: Doubles
    subcluster_labels_: Indices
    labels_: Indices
    threshold_: float

    _tree: _covey.CfTree
    _is_float32: bool
    # The parameters as of the last batch, because results are worked out later.
    _tree_parameters: dict[str, Any]
    _global_parameters: dict[str, Any]

    def __init__(
        self,
        *,
        threshold: float = 0.5,
        branching_factor: int = 50,
        n_clusters: Any = 3,
        compute_labels: bool = True,
        max_subclusters: int | None = None,
        weight_subclusters: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.threshold = threshold
        self.branching_factor = branching_factor
        self.n_clusters = n_clusters
        self.compute_labels = compute_labels
        self.max_subclusters = max_subclusters
        self.weight_subclusters = weight_subclusters
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Birch:
        """Build a new tree from the rows of X, each inserted whole with its weight; ``y`` is ignored."""
        self._fit(self._fit_input(X), sample_weight)
        return self

    def partial_fit(self, X: Any = None, y: Any = None, sample_weight: Any = None) -> Birch:
        """Add rows to the tree: all of them or, if the call fails or is interrupted, none.

        The fitted attributes are worked out when they are first read. Without X, run only the global step.
        """
        with self._lock():
            if X is None:
                self._redo_global_step()
            else:
                self._add_batch(X, sample_weight)
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Indices:
        """Fit, and return the label of each row."""
        data = self._fit_input(X)
        with self._undone_on_failure():
            self._fit(data, sample_weight)
            return self.labels_ if self.compute_labels else self._predict(data)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Floats:
        """Fit, and return the distance from each row to each subcluster's centre."""
        data = self._fit_input(X)
        with self._undone_on_failure():
            self._fit(data, sample_weight)
            return self._call(_covey.center_distances, data, self._centers())

    def predict(self, X: Any) -> Indices:
        """The label of each row's nearest subcluster."""
        return self._predict(self._query_input(X))

    def transform(self, X: Any) -> Floats:
        """The distance from each row to each subcluster's centre: float32 if both are, else float64."""
        return self._call(_covey.center_distances, self._query_input(X), self._centers())

    def _fit(self, data: Data, sample_weight: Any) -> None:
        fitted = self._prepare(data, is_first=True)
        self._call_fit(fitted["_tree"].insert, data, as_weights(sample_weight, data))
        subclusters = fitted["_tree"].subclusters()
        labels = self._global_step(*subclusters, **fitted["_global_parameters"])
        fitted |= _tree_results(fitted, *subclusters) | {"subcluster_labels_": labels}
        if self.compute_labels:
            # Indexing by int32 instead would crash NumPy if memory ran out for its buffer.
            nearest = self._call_fit(_covey.nearest_centers, data, fitted["subcluster_centers_"])
            fitted["labels_"] = labels.take(nearest)
        with self._lock():
            self._replace_results(data, fitted)

    def _add_batch(self, X: Any, sample_weight: Any) -> None:
        is_first = "_tree" not in self.__dict__
        data = self._fit_input(X) if is_first else self._query_input(X)
        fitted = self._prepare(data, is_first)
        if self.compute_labels:
            fitted["_last_batch"] = data.values.copy()  # The caller may reuse the array.
        tree = fitted["_tree"]
        batches = tree.batches
        try:
            self._call_fit(tree.insert, data, as_weights(sample_weight, data))
            self._replace_results(data if is_first else None, fitted)
        except BaseException:
            if tree.batches != batches:  # An interrupt can also come just after the rows are in.
                self._replace_results(data if is_first else None, fitted)
            raise

    def _redo_global_step(self) -> None:
        self._require_fitted()
        parameters = self._checked_global_parameters()
        self._label_last_batch()
        labels = self._global_step(*self._tree.subclusters(), **parameters)
        self.__dict__.update(subcluster_labels_=labels, _global_parameters=parameters)

    def _prepare(self, data: Data, is_first: bool) -> dict[str, Any]:
        """Check the parameters, and return the state that a batch starts from."""
        parameters = {
            "threshold": self.threshold,
            "branching_factor": self.branching_factor,
            "max_subclusters": self.max_subclusters,
        }
        fitted = {"_tree_parameters": parameters, "_global_parameters": self._checked_global_parameters()}
        if is_first:
            tree = _covey.CfTree(data.values, parameters)
        elif parameters != self._tree_parameters:
            tree = self._tree.rebuilt(parameters, (self.n_jobs, None))
        else:
            tree = self._tree
        is_float32 = data.values.dtype.itemsize == 4 and (is_first or self._is_float32)
        return {**fitted, "_tree": tree, "_is_float32": is_float32}

    def _checked_global_parameters(self) -> dict[str, Any]:
        for name in "compute_labels", "weight_subclusters":
            if not isinstance(value := getattr(self, name), _FLAG):
                raise ValueError(f"The {name!r} parameter must be True or False. Got {value!r} instead.")
        step = self.n_clusters
        if not _is_global_step(step):
            raise ValueError(
                "The 'n_clusters' parameter must be None, a whole number, at least 1, or an estimator with "
                f"fit_predict. Got {step!r} instead."
            )
        if (
            self.weight_subclusters
            and hasattr(step, "fit_predict")
            and not has_fit_parameter(step, "sample_weight")
        ):
            raise ValueError(
                f"weight_subclusters=True needs an estimator that takes sample_weight, unlike {step!r}."
            )
        return {"n_clusters": step, "weighted": bool(self.weight_subclusters)}

    def _replace_results(self, first_data: Data | None, fitted: dict[str, Any]) -> None:
        stale = (*_RESULTS, "_last_batch", "_last_nearest")
        if first_data is None:
            self._replace_state(fitted, stale)
        else:
            self._set_fitted(first_data, stale, **fitted)

    def _global_step(self, centers: Doubles, weights: Doubles, n_clusters: Any, weighted: bool) -> Indices:
        """It takes the tree's own centres, because rounding them to float32 can change the clusters."""
        if n_clusters is None:
            return np.arange(len(centers), dtype=np.int64)
        if hasattr(n_clusters, "fit_predict"):
            return np.asarray(
                n_clusters.fit_predict(centers, **({"sample_weight": weights} if weighted else {}))
            )
        if len(centers) < n_clusters:
            warnings.warn(
                f"Number of subclusters found ({len(centers)}) by BIRCH is less than ({n_clusters}). "
                "Decrease the threshold.",
                ConvergenceWarning,
                stacklevel=4,
            )
        return self._call_fit(
            _covey.label_subclusters, Data(centers), {"n_clusters": n_clusters}, weights if weighted else None
        )

    def _predict(self, data: Data) -> Indices:
        with self._lock():
            centers, labels = self._centers(), np.asarray(self.subcluster_labels_)
        if labels.shape != (len(centers),):
            raise self._corrupt("subcluster_labels_ does not hold one label for each of subcluster_centers_")
        return labels.take(self._call(_covey.nearest_centers, data, centers))

    def _forget_last_batch(self) -> None:
        """Keep only each row's nearest subcluster, which is all that ``labels_`` needs."""
        if (batch := self.__dict__.get("_last_batch")) is not None:
            self._last_nearest = self._call(_covey.nearest_centers, Data(batch), self._centers())
            del self.__dict__["_last_batch"]

    def _label_last_batch(self) -> None:
        self._forget_last_batch()
        if "_last_nearest" in self.__dict__:
            self.labels_ = np.take(self.subcluster_labels_, self._last_nearest)
            del self._last_nearest

    def _centers(self) -> Floats:
        return as_matrix(self.subcluster_centers_, "subcluster_centers_")

    @property
    def _n_features_out(self) -> int:
        return len(self.subcluster_centers_)

    def _work_out(self, name: str) -> None:
        if name in _FROM_TREE:
            for known, value in _tree_results(self.__dict__, *self._tree.subclusters()).items():
                self.__dict__.setdefault(known, value)
        elif name == "subcluster_labels_":
            self.subcluster_labels_ = self._global_step(*self._tree.subclusters(), **self._global_parameters)
        else:
            self._label_last_batch()

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name not in _RESULTS:
                return object.__getattribute__(self, name)
            with self._lock():
                if "_tree" in self.__dict__ and name not in self.__dict__:
                    self._work_out(name)
                return object.__getattribute__(self, name)

    def __getstate__(self) -> dict[str, Any]:
        with self._lock():
            self._forget_last_batch()  # A stored model holds none of the rows.
            state = super().__getstate__()
            if "_tree" in state:
                state["_tree"] = self._tree.state()
        return state

    def _restore(self) -> None:
        stored = self.__dict__
        if not (
            stored["_tree"]["n_features"] == self.n_features_in_
            and isinstance(stored["_is_float32"], bool)
            and all(np.ndim(value) == 0 for value in stored["_tree_parameters"].values())
            and stored["_global_parameters"].keys() == {"n_clusters", "weighted"}
            and _is_global_step(stored["_global_parameters"]["n_clusters"])
            and isinstance(stored["_global_parameters"]["weighted"], bool)
            and isinstance(stored.get("threshold_", 0.0), float)
        ):
            raise self._corrupt("its tree and its parameters do not agree")
        count = len(stored["_tree"]["scatters"])
        self._tree = _covey.CfTree.from_state(stored["_tree"])
        for name, shape, kinds in (
            ("subcluster_centers_", (count, self.n_features_in_), "f"),
            ("subcluster_weights_", (count,), "f"),
            ("subcluster_labels_", (count,), "biufOU"),
            ("labels_", (None,), "biufOU"),
            ("_last_nearest", (None,), "i"),
        ):
            if name in stored:
                self._require_array(name, shape, kinds)
        if "_last_nearest" in stored and ((self._last_nearest < 0) | (self._last_nearest >= count)).any():
            raise self._corrupt("a row belongs to a subcluster that it lacks")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _is_global_step(step: Any) -> bool:
    if hasattr(step, "fit_predict"):
        return not isinstance(step, type)
    return step is None or (isinstance(step, Integral) and int(step) >= 1)


def _tree_results(fitted: dict[str, Any], centers: Doubles, weights: Doubles) -> dict[str, Any]:
    return {
        "threshold_": fitted["_tree"].threshold(),
        "subcluster_centers_": centers.astype(np.float32) if fitted["_is_float32"] else centers,
        "subcluster_weights_": weights,
    }
