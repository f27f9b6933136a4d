"""The input as chunks of whole rows, and errors that name a row by its place in the whole."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.sizeof import sizeof

from .. import _covey
from .._data import Data, Doubles, as_data, as_weights
from .._metric import CoreMetric
from .._runtime import call
from ._graph import Parts, total_memory

_MOST_COPIED_BYTES = 1 << 20


class Chunk(NamedTuple):
    """What a task works on."""

    data: Data
    weights: Doubles | None
    cache: dict[str, Any]
    """Lasts while the chunk stays in one worker's memory. Losing it must cost only time."""
    number: int
    first_row: float
    """NaN if the sizes of the chunks before this one are unknown."""

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """On one thread, because Dask already runs a task for each of a worker's threads."""
        return call(function, self.data, *arguments, n_jobs=1)


class _Loaded:
    def __init__(self, columns: list[Any] | None, rows: Any, weights: Any = None) -> None:
        self.data = Data(as_data(rows).values, columns)
        self.weights = as_weights(weights, self.data)
        self.cache: dict[str, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "cache": {}}

    def __sizeof__(self) -> int:
        return int(self.data.values.nbytes + (0 if self.weights is None else self.weights.nbytes))


class Chunks:
    """A Dask array or frame, or data in memory, and its weights. Nothing is read until a pass needs it."""

    def __init__(self, X: Any, sample_weight: Any = None) -> None:
        self.empty: Any
        """X without its rows."""
        if isinstance(X, da.Array):
            X = _with_whole_rows(X)
            self.empty = np.empty((0, X.shape[1]), X.dtype)
        elif dask.is_dask_collection(X):
            from dask.dataframe.utils import make_meta

            self.empty = make_meta(X)
        else:
            data = as_data(X)
            self.empty = data.values[:0] if data.columns is None else X[:0]
            X = da.from_array(data.values, ("auto", -1) if data.values.size else -1, name=False)
        self.head = as_data(self.empty)
        self.sizes: list[float] = list(X.chunks[0]) if isinstance(X, da.Array) else [math.nan] * X.npartitions
        rows = Parts.of_collection(X)
        load = partial(_Loaded, self.head.columns)
        if sample_weight is None or np.isscalar(sample_weight):
            self.parts = rows.map("load", partial(load, weights=sample_weight))
        else:
            self.parts = rows.map("load", load, self._aligned(sample_weight, rows))

    def map(self, name: str, step: Callable[..., Any], *others: Parts) -> Parts:
        """``step(chunk, *matching parts of the others)`` for each chunk."""
        places = zip(range(len(self.sizes)), accumulate(self.sizes, initial=0), strict=False)
        steps = self.parts.map(name, step, *others)
        for key, place in zip(steps.keys, places, strict=True):
            steps.graph[key] = (partial(_run, step, *place), *steps.graph[key][1:])
        return steps

    def _aligned(self, weights: Any, rows: Parts) -> Parts:
        if not dask.is_dask_collection(weights):
            weights = da.from_array(np.asanyarray(weights), name=False)
        elif not isinstance(weights, da.Array):
            weights = weights.to_dask_array()
        if weights.ndim == 1 and math.isnan(weights.shape[0]):
            weights = weights.copy().compute_chunk_sizes()
        if math.isnan(sum(self.sizes)):
            self.sizes = rows.map("count", len).compute()
        if weights.shape != (sum(self.sizes),):
            raise ValueError(f"sample_weight.shape == {weights.shape}, expected {(sum(self.sizes),)}!")
        return Parts.of_collection(weights.rechunk((tuple(self.sizes),)))


class _Survey(NamedTuple):
    rows: int
    weight: float = 0
    positive_rows: int = 0
    largest_weight: float = 0
    heaviest_row: Any = None
    fault: str | None = None


class CheckedChunks(Chunks):
    """Chunks after a pass that checks their values under a metric, and counts their rows and weights.

    For a fit that ``iterates``, the workers keep the chunks if those fit easily in memory. Otherwise every
    pass reads them from their source again, which is cheaper than spilling them to disk.
    """

    def __init__(
        self, X: Any, sample_weight: Any, metric: CoreMetric | None = None, *, iterates: bool = False
    ) -> None:
        super().__init__(X, sample_weight)
        self.source = self.parts
        self.is_kept = False
        if iterates:
            self._keep_if_small()
        metric = metric or CoreMetric("euclidean")
        surveys: list[_Survey] = self.map("check", partial(_survey, metric)).compute()
        self.sizes = [survey.rows for survey in surveys]
        for number, survey in enumerate(surveys):
            if survey.fault is not None:
                raise ValueError(_placed(survey.fault, number, sum(self.sizes[:number])))
        self.rows = int(sum(self.sizes))
        if self.rows == 0:
            call(_covey.check_space, self.head, metric, n_jobs=1)  # refuses it
        heaviest = max(surveys, key=lambda survey: survey.largest_weight)
        self.largest_weight = heaviest.largest_weight
        self.weights = [survey.weight for survey in surveys]
        self.weight, _ = _covey.check_weights(np.array(self.weights, np.float64))
        self.positive_rows = sum(survey.positive_rows for survey in surveys)
        row = heaviest.heaviest_row
        self.outline = Data(np.broadcast_to(row, (self.rows, len(row))), self.head.columns)
        """Has the shape and type of all the rows, but repeats the first of the heaviest ones."""
        if iterates:
            self._keep_if_small()

    def ask(self, name: str, step: Callable[..., Any], request: Any) -> Parts:
        """``step(chunk, request)`` for each chunk that has a row with weight."""
        # A copy in each task saves a hop between workers, but all those copies pass through the scheduler.
        if sizeof(request) * len(self.sizes) <= _MOST_COPIED_BYTES:
            answers = self.map(name, partial(_with_request, step, request))
        else:
            answers = self.map(name, step, Parts.of_value(request))
        return answers.pick(i for i, weight in enumerate(self.weights) if weight > 0)

    def release(self) -> CheckedChunks:
        """Let the workers drop the chunks."""
        self.parts, self.is_kept = self.source, False
        return self

    def _keep_if_small(self) -> None:
        # k-means' bounds take at most as much as the rows, and 100 bytes for each. Dask spills at 60%.
        row_bytes = self.head.values.shape[1] * self.head.values.itemsize
        if not self.is_kept and sum(self.sizes) * (2 * row_bytes + 100) <= total_memory() / 2:
            self.parts, self.is_kept = self.parts.persist(), True


def _with_whole_rows(X: Any) -> Any:
    if X.ndim != 2:
        as_data(np.empty((0,) * X.ndim))  # refuses it
    if math.isnan(X.shape[1]):
        X = X.copy().compute_chunk_sizes()
    return X.rechunk({1: -1}) if X.numblocks[1] > 1 else X


def _survey(metric: CoreMetric, chunk: Chunk) -> _Survey:
    values, weights = chunk.data.values, chunk.weights
    if len(values) == 0:
        return _Survey(0)
    try:
        chunk.call(_covey.check_space, metric)
        if weights is None:
            return _Survey(len(values), len(values), len(values), 1, values[0].copy())
        if not weights.any():
            return _Survey(len(values))
        total, positive_rows = _covey.check_weights(weights)
    except ValueError as error:  # Only the client knows how many rows come before this chunk.
        return _Survey(len(values), fault=str(error))
    return _Survey(len(values), total, positive_rows, weights.max(), values[weights.argmax()].copy())


def _with_request(step: Callable[..., Any], request: Any, chunk: Chunk) -> Any:
    return step(chunk, request)


def _run(step: Callable[..., Any], number: int, first_row: float, loaded: _Loaded, *others: Any) -> Any:
    try:
        return step(Chunk(loaded.data, loaded.weights, loaded.cache, number, first_row), *others)
    except ValueError as error:
        if (message := _placed(str(error), number, first_row)) == str(error):
            raise
        raise ValueError(message) from None


def _placed(message: str, number: int, first_row: float) -> str:
    """The core counts rows from the start of the chunk."""

    def place(row: re.Match[str]) -> str:
        return f"{row[0]} of chunk {number}" if math.isnan(first_row) else str(int(first_row) + int(row[0]))

    return re.sub(r"(?<=\b[Rr]ow )\d+", place, message, count=1)
