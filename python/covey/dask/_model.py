"""What the estimators whose model fits on one machine share: the ordinary model, and lazy queries by it."""

import copy
from functools import partial
from typing import Any, ClassVar

import numpy as np

from .._base import Estimator
from .._runtime import call
from ._chunks import Chunk, Chunks
from ._graph import Parts


class SmallModel(Estimator):
    """Comes before the ordinary estimator among a class's bases, and takes its parameters from that."""

    _accepts_sparse = False
    _local_class: ClassVar[type[Estimator]]

    def to_local(self) -> Any:
        """A copy of the model as an ordinary covey estimator, which needs no Dask. It has no ``labels_``."""
        self._require_fitted()
        local = self._local_class.__new__(self._local_class)
        local.__setstate__(copy.deepcopy(self.__getstate__()))
        return local

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and return the label of each row as a lazy Dask array."""
        self.fit(X, sample_weight=sample_weight)
        return self.labels_ if "labels_" in self.__dict__ else self.predict(X)

    def _query(self, method: str, X: Any, dtype: Any, columns: int | None = None) -> Any:
        """The ordinary model's method, a chunk at a time."""
        chunks = X if isinstance(X, Chunks) else Chunks(X)
        self._query_input(chunks.empty)
        empty = np.empty((0,) if columns is None else (0, columns), dtype)
        answers = chunks.map(method, partial(_answer, method, empty), self._for_tasks())
        return answers.as_array(chunks.sizes, dtype, columns)

    def _distances(self, X: Any, centers: Any) -> Any:
        chunks = Chunks(X)
        return self._query("transform", chunks, np.result_type(chunks.head.values, centers), len(centers))

    def _for_tasks(self) -> Parts:
        model = self.to_local().set_params(n_jobs=1)
        model.__dict__.pop("feature_names_in_", None)  # The client checks them, once.
        return Parts.of_value(model)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        state.pop("labels_", None)  # It is a recipe that reads X.
        return state


def add_up(parts: list[Any]) -> Any:
    return sum(parts[1:], parts[0])


def _answer(method: str, empty: Any, chunk: Chunk, model: Any) -> Any:
    if len(chunk.data.values) == 0:
        return empty
    # Through `call`, so that an error names a frame's column.
    return np.asarray(call(lambda values, _: getattr(model, method)(values), chunk.data, n_jobs=1))
