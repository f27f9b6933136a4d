"""BIRCH on Dask: a CF-tree for each chunk, merged in a tree of tasks."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _birch, _covey
from ._chunks import CheckedChunks, Chunk
from ._model import SmallModel

_FAN_IN = 4  # Merges are serial and trees can be large, so a task takes only a few.


class Birch(SmallModel, _birch.Birch):
    """BIRCH of a Dask array or frame, with the parameters and attributes of ``covey.Birch``.

    Each chunk is summed up in a tree of its own, and the trees' subclusters are merged whole, so the result
    depends on where the chunks begin. The merged tree must fit on one machine: ``max_subclusters`` bounds it.
    ``n_jobs`` counts only the client's threads. ``labels_``, ``predict`` and ``transform`` are lazy Dask
    arrays.
    """

    _local_class = _birch.Birch

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Birch:
        """Build a new tree from the rows of X, each inserted whole with its weight; ``y`` is ignored."""
        with self._lock():
            return self._add(CheckedChunks(X, sample_weight), is_first=True)

    def partial_fit(self, X: Any = None, y: Any = None, sample_weight: Any = None) -> Birch:
        """Merge the tree of X into the fitted one, and run the global step. Without X, run only that step."""
        if X is None:
            super().partial_fit()
            return self
        with self._lock():
            return self._add(CheckedChunks(X, sample_weight), is_first="_tree" not in self.__dict__)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and return the distance from each row to each subcluster's centre as a lazy Dask array."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def predict(self, X: Any) -> Any:
        """The label of each row's nearest subcluster, as a lazy Dask array."""
        self._require_fitted()
        return self._query("predict", X, np.asarray(self.subcluster_labels_).dtype)

    def transform(self, X: Any) -> Any:
        """The distance from each row to each subcluster's centre, as a lazy Dask array."""
        self._require_fitted()
        return self._distances(X, self.subcluster_centers_)

    def _add(self, chunks: CheckedChunks, is_first: bool) -> Birch:
        if not is_first:
            self._query_input(chunks.empty)
        fitted = self._prepare(chunks.outline, is_first)
        trees = chunks.ask("cf-tree", _grow, fitted["_tree_parameters"])
        state = trees.reduce(_merge, _FAN_IN)
        fitted["_tree"] = _covey.CfTree.from_state(
            state if is_first else _merge([fitted["_tree"].state(), state])
        )
        subclusters = fitted["_tree"].subclusters()
        fitted["subcluster_labels_"] = self._global_step(*subclusters, **fitted["_global_parameters"])
        with self._undone_on_failure():
            self._replace_results(chunks.outline if is_first else None, fitted)
            if self.compute_labels:
                self.labels_ = self.predict(chunks)
        return self


def _grow(chunk: Chunk, parameters: dict[str, Any]) -> dict[str, Any]:
    tree = _covey.CfTree(chunk.data.values, parameters)
    chunk.call(tree.insert, chunk.weights)
    return tree.state()


def _merge(states: list[dict[str, Any]]) -> dict[str, Any]:
    tree = _covey.CfTree.from_state(states[0])
    for state in states[1:]:
        tree.merge(_covey.CfTree.from_state(state), (1, None))
    return tree.state()
