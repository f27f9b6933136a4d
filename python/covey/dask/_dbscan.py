"""DBSCAN on Dask. cpp/src/dbscan/regions.hpp explains the method.

A row is known by its chunk's number and its place in that chunk, packed into one integer that orders as the
rows do. Shuffles keep that order, so the first core of a region's cluster has its lowest number.
"""

from __future__ import annotations

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _covey, _dbscan
from .._data import Doubles, Labels
from .._metric import CoreMetric, core_metric
from ._chunks import CheckedChunks, Chunk, Chunks
from ._graph import Parts, Table, take

_ONE_THREAD = (1, None)
_SAMPLE_FOR_EACH_REGION = 512
_MOST_ROWS_FOR_EACH_REGION = 1 << 24
_PLACE_BITS = 32


class _Layout(NamedTuple):
    metric: CoreMetric
    eps: float
    cuts: Doubles
    """One row for each region."""


class DBSCAN(_dbscan.DBSCAN):
    """DBSCAN of a Dask array or frame with few columns, with the parameters and labels of ``covey.DBSCAN``.

    Space is cut into as many regions as X has chunks, and a task clusters each one with its halo. The metric
    must be "euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski", "cosine", "haversine" or "geo".
    Tasks take one thread each, so ``n_jobs`` is refused. ``labels_``, ``core_sample_indices_``,
    ``components_`` and ``predict`` are Dask arrays: the workers keep 8 bytes a row while any is in use.

    Attributes
    ----------
    n_clusters_ : int
        The number of clusters, which is known without computing ``labels_``.
    """

    _accepts_sparse = False

    n_clusters_: int
    _layout: _Layout
    _cores: Parts
    """Each region's cores and their labels, worked out from X when ``predict`` needs them."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> DBSCAN:
        """Cluster the rows of X. A weight of w counts as w copies of its row; ``y`` is ignored."""
        parameters = self.get_params()
        metric = self._checked_metric(parameters)
        chunks = CheckedChunks(X, sample_weight, metric)

        def cluster(_: Any, settings: Any) -> tuple[_Layout, Parts, list[Any]]:
            report = settings[1] or (lambda *_: None)
            report("regions", 0, 1)
            layout = _Layout(metric, float(self.eps), _cut_space(chunks, metric, float(self.eps)))
            report("DBSCAN", 0, 1)
            marks = _mark_rows(chunks, layout, parameters).persist()
            return layout, marks, marks.map("count", _count).compute()

        layout, marks, counts = self._call_fit(cluster, chunks.outline)
        cores = [count for count, _ in counts]
        starts = np.cumsum([0, *chunks.sizes[:-1]])
        indices = (
            (partial(_core_indices, start), key) for start, key in zip(starts, marks.keys, strict=True)
        )
        values = chunks.outline.values
        self._set_fitted(
            chunks.outline,
            labels_=marks.map("labels", _labels).as_array(chunks.sizes, np.int32),
            core_sample_indices_=marks.add("cores", indices).as_array(cores, np.int64),
            components_=chunks.map("components", _components, marks).as_array(
                cores, values.dtype, values.shape[1]
            ),
            n_clusters_=1 + max(last for _, last in counts),
            _layout=layout,
            _cores=chunks.map("route", partial(_route_cores, layout), marks).shuffle(len(layout.cuts)),
        )
        return self

    def predict(self, X: Any) -> Any:
        """The lowest label among the cores within ``eps`` of each row, or -1, as a lazy Dask array."""
        self._require_fitted()
        chunks = Chunks(X)
        self._query_input(chunks.empty)
        regions = chunks.map("route", partial(_route, self._layout, 0)).shuffle(len(self._layout.cuts))
        answers = regions.map("predict", partial(_predict, self._layout), self._cores)
        marks = answers.shuffle(len(chunks.sizes)).map("place", _in_row_order)
        return marks.map("labels", _labels).as_array(chunks.sizes, np.int32)

    def _checked_metric(self, parameters: dict[str, Any]) -> CoreMetric:
        """Checks the other parameters too, on one row, before any pass over X."""
        row = np.eye(2)
        if isinstance(self.metric_params, dict) and self.metric_params.get("w") is not None:
            raise ValueError("covey.dask.DBSCAN takes no 'w' in metric_params: scale the columns instead.")
        metric = CoreMetric("custom")
        if self.metric not in ("seuclidean", "mahalanobis"):
            metric = core_metric(self.metric, row, p=self.p, params=self.metric_params)
        if metric.name not in (
            "euclidean",
            "sqeuclidean",
            "manhattan",
            "chebyshev",
            "minkowski",
            "cosine",
            "haversine",
            "geo",
        ):
            raise ValueError(
                f"covey.dask.DBSCAN cannot split space under metric={self.metric!r}: use 'euclidean', "
                "'sqeuclidean', 'manhattan', 'chebyshev', 'minkowski', 'cosine', 'haversine' or 'geo'."
            )
        if self.n_jobs not in (None, 1):
            raise ValueError("covey.dask.DBSCAN takes its threads from Dask: leave n_jobs as None.")
        _covey.dbscan(row, None, metric, parameters, _ONE_THREAD)
        return metric

    def __getstate__(self) -> dict[str, Any]:
        if "labels_" in self.__dict__:
            raise TypeError(
                "A fitted covey.dask.DBSCAN is as large as its rows and lives on the workers: store "
                "labels_ and components_ with Dask instead."
            )
        return super().__getstate__()


def _cut_space(chunks: CheckedChunks, metric: CoreMetric, eps: float) -> Doubles:
    regions = max(sum(size > 0 for size in chunks.sizes), math.ceil(chunks.rows / _MOST_ROWS_FOR_EACH_REGION))
    samples = chunks.map("sample", partial(_sample, _SAMPLE_FOR_EACH_REGION * regions / chunks.rows))
    cuts: Doubles = samples.merged("cut", partial(_cut, metric, eps, regions), len(samples.keys)).compute()[0]
    return cuts


def _mark_rows(chunks: CheckedChunks, layout: _Layout, parameters: dict[str, Any]) -> Parts:
    """For each chunk, an array of two rows: the labels, and whether each row is a core."""
    regions = chunks.map("route", partial(_route, layout, 2)).shuffle(len(layout.cuts))
    clustered = regions.map("dbscan", partial(_cluster, layout, parameters))
    joined = clustered.map("links", _links).merged("join-clusters", _join_clusters, len(layout.cuts))
    labelled = clustered.map("relabel", partial(_relabel, layout), joined)
    return labelled.shuffle(len(chunks.sizes)).map("place", _in_row_order)


def _sample(share: float, chunk: Chunk) -> Any:
    rows = len(chunk.data.values)
    count = min(rows, math.ceil(rows * share))
    return chunk.data.values[np.random.default_rng(chunk.number).choice(rows, count, replace=False)]


def _cut(metric: CoreMetric, eps: float, regions: int, samples: list[Any]) -> Doubles:
    return _covey.cut_space(np.concatenate(samples), metric, eps, regions, _ONE_THREAD)


def _route(layout: _Layout, layers: int, chunk: Chunk) -> Table:
    if len(chunk.data.values) == 0:
        rows, regions, is_own, is_shared = (np.empty(0, kind) for kind in (np.int64, np.int32, bool, bool))
    else:
        rows, regions, is_own, is_shared = chunk.call(_covey.route_rows, *layout, layers)
    table = {
        "to": regions,
        "id": rows + (chunk.number << _PLACE_BITS),
        "values": chunk.data.values.take(rows, axis=0),
        "is_own": is_own.view(bool),
        "is_shared": is_shared.view(bool),
    }
    return table if chunk.weights is None else table | {"weight": chunk.weights[rows]}


def _cluster(layout: _Layout, parameters: dict[str, Any], region: Table) -> Table:
    weights = region.get("weight")
    labels, is_core = np.full(len(region["id"]), -1, np.int32), np.zeros(len(region["id"]), bool)
    if len(labels) > 0 and (weights is None or weights.any()):
        labels, cores, _ = _covey.dbscan(region["values"], weights, layout.metric, parameters, _ONE_THREAD)
        is_core[cores] = True
    kept = {name: region[name] for name in ("id", "values", "is_own", "is_shared")}
    return kept | {"label": labels, "is_core": is_core}


def _leaders(region: Table) -> NDArray[np.int64]:
    """Each cluster's first core. Clusters are numbered in that order."""
    cores = np.flatnonzero(region["is_core"])
    highest = np.maximum.accumulate(region["label"][cores])
    return region["id"][cores[np.diff(highest, prepend=-1) > 0]]


def _links(region: Table) -> NDArray[np.int64]:
    """Cores that other regions may know, over their clusters' leaders. Every leader is listed."""
    leaders = _leaders(region)
    shared = region["is_core"] & region["is_shared"]
    return np.hstack([[leaders, leaders], [region["id"][shared], leaders[region["label"][shared]]]])


def _join_clusters(links: list[NDArray[np.int64]]) -> tuple[NDArray[np.int64], Labels]:
    cores, leaders = np.hstack(links)
    return _covey.join_clusters(cores, leaders, _ONE_THREAD)


def _relabel(layout: _Layout, region: Table, joined: tuple[NDArray[np.int64], Labels]) -> Table:
    leaders, numbers = joined
    renamed = numbers[np.searchsorted(leaders, _leaders(region))]
    labels = np.append(renamed, np.int32(-1))[region["label"]]
    is_own, is_core = region["is_own"], region["is_core"]
    # A border row takes the lowest label in reach, which is another one if the clusters' order has changed.
    if (renamed[1:] < renamed[:-1]).any():
        is_border = is_own & ~is_core & (labels >= 0)
        cores = {"values": region["values"][is_core], "label": labels[is_core]}
        labels[is_border] = _lowest_in_reach(layout, cores, region["values"][is_border])
    return _homeward(region["id"][is_own], labels[is_own], is_core[is_own])


def _lowest_in_reach(layout: _Layout, cores: Table, values: Any) -> Labels:
    if len(values) == 0:
        return np.empty(0, np.int32)
    predictor = _covey.DbscanPredictor(
        cores["values"], cores["label"], layout.eps, layout.metric, _ONE_THREAD
    )
    return predictor.predict(values, _ONE_THREAD)


def _homeward(ids: Any, labels: Labels, is_core: Any) -> Table:
    chunks = (ids >> _PLACE_BITS).astype(np.int32)
    return {"to": chunks, "place": ids.astype(np.uint32), "label": labels, "is_core": is_core}


def _in_row_order(table: Table) -> Labels:
    marks = np.empty((2, len(table["place"])), np.int32)
    marks[0][table["place"]], marks[1][table["place"]] = table["label"], table["is_core"]
    return marks


def _route_cores(layout: _Layout, chunk: Chunk, marks: Labels) -> Table:
    table = _route(layout, 1, chunk)
    labels, is_core = marks[:, table["id"].astype(np.uint32)]
    return take({"to": table["to"], "values": table["values"], "label": labels}, is_core > 0)


def _predict(layout: _Layout, queries: Table, cores: Table) -> Table:
    labels = _lowest_in_reach(layout, cores, queries["values"])
    return _homeward(queries["id"], labels, np.zeros(len(labels), bool))


def _count(marks: Labels) -> tuple[int, int]:
    """The number of cores, and the highest label."""
    return int(marks[1].sum()), int(marks[0].max(initial=-1))


def _labels(marks: Labels) -> Any:
    return marks[0]


def _core_indices(first_row: int, marks: Labels) -> NDArray[np.int64]:
    return np.flatnonzero(marks[1]) + first_row


def _components(chunk: Chunk, marks: Labels) -> Any:
    return chunk.data.values[marks[1] > 0]
