"""Gaussian mixtures on Dask. The core runs EM, and this carries its requests to the chunks."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .. import _covey, _mixture
from .._data import Doubles
from ._chunks import CheckedChunks, Chunk
from ._kmeans import KMeans
from ._model import SmallModel, add_up

_STARTS: dict[str, dict[str, Any]] = {
    "kmeans": {},
    "k-means++": {"max_iter": 1},
    "random_from_data": {"init": "random", "max_iter": 1},
}


class GaussianMixture(SmallModel, _mixture.GaussianMixture):
    """A mixture of a Dask array or frame, with the parameters and attributes of ``covey.GaussianMixture``.

    From the same start it gives that estimator's result, to rounding. It draws a start from the clusters of
    ``covey.dask.KMeans``: after one round for ``init_params="k-means++"`` and ``"random_from_data"``, while
    ``"random"`` is refused. ``n_jobs`` counts only the client's threads. ``labels_`` and every result with a
    value for each row are lazy Dask arrays, and ``to_local`` gives a ``covey.GaussianMixture``.
    """

    _local_class = _mixture.GaussianMixture

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> GaussianMixture:
        """Fit the mixture to the rows of X. A weight of w counts as w copies of its row; ``y`` is ignored."""
        if self.init_params == "random":
            raise ValueError(f"init_params='random' is for one machine only: use one of {list(_STARTS)}.")
        random = check_random_state(self.random_state)
        chunks = CheckedChunks(X, sample_weight, iterates=True)

        def ask(request: Any) -> Any:
            return chunks.ask("mixture", _summarise, request).reduce(add_up)

        def draw_centers() -> Doubles:
            start = KMeans(self.n_components, n_init=1, random_state=random, n_jobs=self.n_jobs)
            centers: Doubles = start.set_params(**_STARTS[self.init_params])._fit_chunks(chunks)[0]
            return centers

        arguments = chunks.largest_weight, ask, draw_centers, *self._fit_arguments()
        fitted = self._call_fit(_covey.mixture_over_chunks, chunks.outline, *arguments)
        with self._undone_on_failure():
            self._set_mixture(chunks.outline, fitted)
            self.labels_ = self.predict(chunks.release())
        return self

    def predict(self, X: Any) -> Any:
        """Each row's most probable component, as a lazy Dask array."""
        return self._query("predict", X, np.int32)

    def predict_proba(self, X: Any) -> Any:
        """Each row's probability of coming from each component, as a lazy Dask array."""
        self._require_fitted()
        return self._query("predict_proba", X, np.float64, len(self.means_))

    def score_samples(self, X: Any) -> Any:
        """The logarithm of the mixture's density at each row, as a lazy Dask array."""
        return self._query("score_samples", X, np.float64)

    def _scores(self, X: Any, sample_weight: Any) -> tuple[float, float, float]:
        self._require_fitted()
        chunks = CheckedChunks(X, sample_weight)
        self._query_input(chunks.empty)
        total = chunks.ask("score", _log_likelihood, self._model()).reduce(add_up)
        return _covey.mixture_score_from(self._model(), total, chunks.weight)


def _summarise(chunk: Chunk, request: Any) -> Any:
    chunk.cache.clear()  # k-means' bounds
    return chunk.call(_covey.summarise_chunk, chunk.weights, request)


def _log_likelihood(chunk: Chunk, model: dict[str, Any]) -> Any:
    mean, _, _ = chunk.call(_covey.mixture_score, model, chunk.weights)
    return mean * (len(chunk.data.values) if chunk.weights is None else chunk.weights.sum())
