"""What k-means and bisecting k-means share: a model that is a set of centres."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from . import _covey
from ._base import Estimator
from ._data import Data, Floats, Labels, as_matrix, as_weights, is_sparse

if TYPE_CHECKING:
    from typing_extensions import Self


class CentroidEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator):
    _accepts_sparse = True

    n_clusters: int
    init: Any
    metric: str
    random_state: int | np.random.RandomState | None
    cluster_centers_: Floats
    labels_: Labels
    inertia_: float
    _fitted_metric: str  # set_params can change `metric` after a fit

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of X. A weight of w counts as w copies of its row; ``y`` is ignored."""
        self._fit(self._fit_input(X), sample_weight)
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Labels:
        """Fit, and return ``labels_``."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Floats:
        """Fit, and return the distance from each row to each centre."""
        data = self._fit_input(X)
        with self._undone_on_failure():
            self._fit(data, sample_weight)
            return self._call(_covey.center_distances, data, self._centers())

    def transform(self, X: Any) -> Floats:
        """The distance from each row to each centre: float32 if X and the centres both are, else float64."""
        return self._call(_covey.center_distances, self._query_input(X), self._centers())

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of the rows, each taken to its nearest centre."""
        data = self._query_input(X)
        return -self._call(_covey.inertia, data, self._centers(), as_weights(sample_weight, data))

    def _fit(self, data: Data, sample_weight: Any) -> None:
        raise NotImplementedError

    def _init_function(self, n_clusters: int) -> Callable[[Any], Floats]:
        """A callable ``init`` as a function of the rows alone. All its calls share one random stream."""
        state = check_random_state(self.random_state)

        def start_from(rows: Any) -> Floats:
            centers = self.init(rows, n_clusters, random_state=state)
            return as_matrix(centers.toarray() if is_sparse(centers) else centers, "init")

        return start_from

    def _set_clusters(self, data: Data, *clusters: Any, **attributes: Any) -> None:
        centers, labels, inertia, n_occupied = clusters
        if n_occupied < self.n_clusters:
            warnings.warn(
                f"Number of distinct clusters ({n_occupied}) found smaller than n_clusters "
                f"({self.n_clusters}). Possibly due to duplicate points in X.",
                ConvergenceWarning,
                stacklevel=4,
            )
        self._set_fitted(
            data,
            cluster_centers_=centers.astype(data.values.dtype, copy=False),
            labels_=labels,
            inertia_=inertia,
            _fitted_metric=self.metric,
            **attributes,
        )

    def _centers(self) -> Floats | tuple[Floats, str]:
        # Read afresh on each call, because users edit and reorder cluster_centers_.
        centers = as_matrix(self.cluster_centers_, "cluster_centers_")
        return centers if self._fitted_metric == "euclidean" else (centers, self._fitted_metric)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def _restore(self) -> None:
        self._require_array("cluster_centers_", (None, self.n_features_in_))
        if not (isinstance(self._fitted_metric, str) and self._fitted_metric in ("euclidean", "cosine")):
            raise self._corrupt("its metric is unknown")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
