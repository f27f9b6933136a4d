"""The plane in which rows are drawn."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._data import Data, Doubles

_SAMPLE_ROWS = 5000
_BLOCK_VALUES = 1 << 20


class Plane(NamedTuple):
    origin: Doubles
    basis: Doubles
    """A column for each of the two axes."""
    names: list[str]
    aspect: float | None = None
    """The length of a vertical unit in horizontal ones, where the two are comparable."""
    by_direction: bool = False
    west: float | None = None
    """For a map across the meridian where longitudes jump: they are drawn within 360 degrees east of this."""

    def place(self, rows: Any) -> Doubles:
        """Where dense or sparse rows lie, without a copy of them all."""
        if sparse.issparse(rows):
            return np.asarray(_as_drawn(rows, self.by_direction) @ self.basis - self.origin @ self.basis)
        step = max(1, _BLOCK_VALUES // len(self.origin))
        blocks = (_as_drawn(rows[i : i + step], self.by_direction) for i in range(0, len(rows), step))
        points = np.concatenate([(block - self.origin) @ self.basis for block in blocks])
        if self.west is not None:
            points[:, 0] = (points[:, 0] - self.west) % 360 + self.west
        return points


def plane_for(data: Data, metric: Any) -> Plane:
    """A map for places, the columns themselves up to two, and else the first two principal components."""
    rows, cols = data.values.shape
    names = (
        [f"column {j}" for j in range(min(cols, 2))] if data.columns is None else list(map(str, data.columns))
    )
    if metric in ("geo", "haversine"):
        degrees = 1 if metric == "geo" else 180 / np.pi
        latitude = np.clip(degrees * np.median(data.values[:, 0]), -80, 80)
        basis = degrees * np.eye(2)[::-1]
        west = _west_edge(degrees * data.values[:, 1].astype(np.float64))
        return Plane(
            np.zeros(2), basis, ["longitude", "latitude"], 1 / np.cos(np.radians(latitude)), west=west
        )
    if cols <= 2:
        return Plane(np.zeros(cols), np.eye(cols, 2), [*names, "cluster"][:2])
    picks = np.random.default_rng(0).choice(rows, min(rows, _SAMPLE_ROWS), replace=False)
    origin, basis, shares = _principal_components(_as_drawn(data.values[picks], metric == "cosine"))
    names = [f"principal component {j + 1} ({share:.0%} of the variance)" for j, share in enumerate(shares)]
    return Plane(origin, basis, names, by_direction=metric == "cosine")


def _west_edge(longitudes: Doubles) -> float | None:
    """Where to start the map, if the places then take under half the width, as those of Fiji do."""
    width = np.ptp(longitudes)
    if width <= 180:
        return None
    return next((west for west in (0, -180) if np.ptp((longitudes - west) % 360) < width / 2), None)


def _as_drawn(rows: Any, by_direction: bool) -> Any:
    if not by_direction:
        return rows
    from sklearn.preprocessing import normalize

    return normalize(rows)


def _principal_components(sample: Any) -> tuple[Doubles, Doubles, Doubles]:
    """By subspace iteration, which suits wide and sparse rows too."""
    sample = sample.astype(np.float64)
    origin = mean = np.asarray(sample.mean(axis=0)).ravel()
    if sparse.issparse(sample):
        total = sample.power(2).sum() - sample.shape[0] * (mean @ mean)
    else:
        sample, mean = sample - mean, 0 * mean
        total = np.square(sample).sum()
    basis = np.random.default_rng(0).normal(size=(len(mean), min(len(mean), 8)))
    for _ in range(6):
        basis = np.linalg.qr(sample.T @ (sample @ basis - mean @ basis))[0]
    scores = sample @ basis - mean @ basis
    squares, turn = np.linalg.eigh(scores.T @ scores)
    basis = basis @ turn[:, :-3:-1]
    basis *= np.sign(basis[np.abs(basis).argmax(axis=0), [0, 1]])
    return origin, basis, np.abs(squares[:-3:-1]) / (total or 1)
