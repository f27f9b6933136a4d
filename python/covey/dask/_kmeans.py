"""k-means on Dask. The core runs the rounds, and this carries its requests to the chunks."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from .. import _covey, _kmeans
from .._data import Doubles
from .._metric import CoreMetric
from ._chunks import CheckedChunks, Chunk
from ._model import SmallModel, add_up


class KMeans(SmallModel, _kmeans.KMeans):
    """k-means of a Dask array or frame, with the parameters and attributes of ``covey.KMeans``.

    From the same start it gives that estimator's result, to rounding. ``init="k-means++"``, or
    ``"k-means||"``, seeds by k-means‖. ``refine`` is refused, and ``n_jobs`` counts only the client's
    threads. ``labels_``, ``predict`` and ``transform`` are lazy Dask arrays.
    """

    _local_class = _kmeans.KMeans

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> KMeans:
        """Cluster the rows of X. A weight of w counts as w copies of its row; ``y`` is ignored."""
        metric = CoreMetric("cosine" if self.metric == "cosine" else "euclidean")
        chunks = CheckedChunks(X, sample_weight, metric, iterates=True)
        centers, inertia, n_occupied, n_iter = self._fit_chunks(chunks, X)
        with self._undone_on_failure():
            self._set_clusters(chunks.outline, centers, None, inertia, n_occupied, n_iter_=n_iter)
            self.labels_ = self.predict(chunks.release())
        return self

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and return the distance from each row to each centre as a lazy Dask array."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def predict(self, X: Any) -> Any:
        """The index of each row's nearest centre, as a lazy Dask array."""
        return self._query("predict", X, np.int32)

    def transform(self, X: Any) -> Any:
        """The distance from each row to each centre, as a lazy Dask array."""
        self._require_fitted()
        return self._distances(X, self.cluster_centers_)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of the rows, each taken to its nearest centre."""
        self._require_fitted()
        chunks = CheckedChunks(X, sample_weight)
        self._query_input(chunks.empty)
        return -float(chunks.ask("score", _inertia, self._centers()).reduce(add_up))

    def to_local(self) -> Any:
        """A copy of the model as a ``covey.KMeans``, which needs no Dask. It has no ``labels_``."""
        return super().to_local().set_params(init=self._ordinary_init())

    def _ordinary_init(self) -> Any:
        return "k-means++" if isinstance(self.init, str) and self.init == "k-means||" else self.init

    def _fit_chunks(self, chunks: CheckedChunks, X: Any = None) -> tuple[Doubles, float, int, int]:
        def ask(request: Any, count: int) -> Any:
            answers = chunks.ask("kmeans", partial(_answer, self.metric, chunks.is_kept), request)
            return answers.reduce(partial(_first_rows, count) if count else add_up)

        parameters = self._fit_parameters(X)
        if isinstance(self.init, str):
            parameters["init"] = self._ordinary_init()
        return self._call_fit(
            _covey.kmeans_over_chunks, chunks.outline, chunks.weight, chunks.positive_rows, ask, parameters
        )


def _answer(metric: str, is_kept: bool, chunk: Chunk, request: Any) -> Doubles:
    # Taken out while in use, so that a task that fails, or runs twice at once, cannot leave it half updated.
    native = chunk.cache.pop("kmeans", None) or _covey.KMeansChunk(
        chunk.data.values, chunk.weights, {"metric": metric}, int(chunk.first_row), is_kept
    )
    answer = native.answer(request)
    if is_kept:
        chunk.cache["kmeans"] = native
    return answer


def _first_rows(count: int, lists: list[Doubles]) -> Doubles:
    """The lists come in the order of their rows, so a stable sort by key leaves ties in that order."""
    table = np.concatenate(lists)
    return table[np.argsort(table[:, 0], kind="stable")[:count]]


def _inertia(chunk: Chunk, centers: Any) -> Any:
    return chunk.call(_covey.inertia, centers, chunk.weights)
