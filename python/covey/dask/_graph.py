"""Task graphs over a row of parts: map, reduce and shuffle."""

from __future__ import annotations

import math
import uuid
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple, TypeAlias

import dask.array as da
import dask.threaded
import numpy as np
from dask.base import get_scheduler
from distributed import Client, futures_of
from distributed.system import MEMORY_LIMIT
from numpy.typing import NDArray

Table: TypeAlias = dict[str, NDArray[Any]]
"""Columns of equal length."""

MOST_DIRECT_PIECES = 1024
"""A shuffle with more pairs of a source and a destination than this takes two hops."""


class Parts(NamedTuple):
    """Lazy values, and the graph that computes them."""

    graph: dict[Any, Any]
    keys: list[Any]

    @classmethod
    def of_collection(cls, collection: Any) -> Parts:
        parts = collection.to_delayed()
        parts = parts.ravel() if isinstance(parts, np.ndarray) else parts
        # Optimising a graph drops its futures, which keep persisted input alive.
        futures = {future.key: future for future in futures_of(collection)}
        return cls(dict(parts[0].dask) | futures, [part.key for part in parts])

    @classmethod
    def of_value(cls, value: Any) -> Parts:
        """One value that many tasks share, which travels to each worker only once."""
        return cls({}, []).add("model", [(partial(_same, value),)])

    def add(self, name: str, tasks: Iterable[Any], *others: Parts) -> Parts:
        """New parts, from tasks that refer to the keys of this and of ``others``."""
        name = f"covey-{name}-{uuid.uuid4().hex}"
        added = {(name, i): task for i, task in enumerate(tasks)}
        graph = self.graph | added
        for other in others:
            graph |= other.graph
        return Parts(graph, list(added))

    def map(self, name: str, function: Callable[..., Any], *others: Parts) -> Parts:
        """``function(part, *matching parts of the others)``. A single part matches every one."""
        columns = [other.keys * len(self.keys) if len(other.keys) == 1 else other.keys for other in others]
        return self.add(name, ((function, *keys) for keys in zip(self.keys, *columns, strict=True)), *others)

    def pick(self, numbers: Iterable[int]) -> Parts:
        return Parts(self.graph, [self.keys[i] for i in numbers])

    def merged(self, name: str, merge: Callable[[list[Any]], Any], fan_in: int) -> Parts:
        """Each run of ``fan_in`` parts as one."""
        starts = range(0, len(self.keys), fan_in)
        return self.add(name, ((merge, self.keys[i : i + fan_in]) for i in starts))

    def compute(self) -> list[Any]:
        return list((get_scheduler() or dask.threaded.get)(self.graph, self.keys))

    def reduce(self, merge: Callable[[list[Any]], Any], fan_in: int = 32) -> Any:
        """Merge in a tree that the number of parts fixes, so that sums do not depend on the workers."""
        parts = self
        while len(parts.keys) > fan_in:
            parts = parts.merged("merge", merge, fan_in)
        return merge(parts.compute())

    def persist(self) -> Parts:
        """The same values, kept by the workers while the result lives. The keys come from ``add``."""
        parts, client = self.as_array([1] * len(self.keys), object), _client()
        kept = (
            parts.persist(optimize_graph=False)
            if client is None
            else client.persist(parts, optimize_graph=False)
        )
        return Parts(dict(kept.__dask_graph__()), kept.__dask_keys__())

    def as_array(self, sizes: Sequence[float], dtype: Any, columns: int | None = None) -> Any:
        """A Dask array with a chunk for each part. The keys come from ``add``."""
        name = self.keys[0][0]
        if columns is None:
            return da.Array(self.graph, name, (tuple(sizes),), dtype=dtype)
        graph = self.graph | {(*key, 0): self.graph[key] for key in self.keys}
        return da.Array(graph, name, (tuple(sizes), (columns,)), dtype=dtype)

    def shuffle(self, count: int) -> Parts:
        """Deal out tables, each sorted by its column "to", into ``count`` tables. Rows keep their order."""
        graph, keys = dict(self.graph), []
        pending = [(self.keys, 0, count)]
        while pending:
            sources, begin, end = pending.pop()
            is_direct = len(sources) * (end - begin) <= MOST_DIRECT_PIECES or end - begin < 4
            ranges = end - begin if is_direct else math.isqrt(end - begin)
            fan_in = len(sources) if is_direct else max(ranges, math.isqrt(len(sources)))
            bounds = list(pairwise(begin + (end - begin) * i // ranges for i in range(ranges + 1)))
            for low, high in bounds:
                pieces = Parts({}, sources).map("split", partial(_rows_bound_for, low, high))
                joined = pieces.merged("join", _join, fan_in)
                graph |= joined.graph
                if is_direct:
                    keys.append((low, joined.keys[0]))
                else:
                    pending.append((joined.keys, low, high))
        return Parts(graph, [key for _, key in sorted(keys)])


def total_memory() -> float:
    """The bytes that all the workers may use."""
    if (client := _client()) is None:
        return float(MEMORY_LIMIT)
    workers = client.scheduler_info(n_workers=-1)["workers"].values()
    return float(sum(worker["memory_limit"] or MEMORY_LIMIT / len(workers) for worker in workers))


def _client() -> Any:
    client = getattr(get_scheduler(), "__self__", None)
    return client if isinstance(client, Client) else None


def take(table: Table, rows: Any) -> Table:
    return {name: column[rows] for name, column in table.items()}


def _rows_bound_for(low: int, high: int, table: Table) -> Table:
    begin, end = np.searchsorted(table["to"], (low, high))
    return {name: column[begin:end].copy() for name, column in table.items()}  # A view would pin the table.


def _join(tables: list[Table]) -> Table:
    joined = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    is_sorted = (joined["to"][:-1] <= joined["to"][1:]).all()
    return joined if is_sorted else take(joined, np.argsort(joined["to"], kind="stable"))


def _same(value: Any) -> Any:
    return value
