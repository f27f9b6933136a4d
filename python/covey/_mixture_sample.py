"""Draws from a mixture the rows that scikit-learn draws from the same seed.

That takes NumPy's stream, its multinomial, and the signs of its singular vectors. The core does the rest.
"""

import threading
from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from . import _covey
from ._data import Data, Doubles
from ._runtime import call

_BLOCK = 16384  # values that stay in the cache


class _Spare(threading.local):
    """Seeding a generator again is twenty times quicker than making one."""

    def __init__(self) -> None:
        self.random = np.random.RandomState(0)


_spare = _Spare()


def draw_rows(
    count: int,
    weights: Doubles,
    means: Doubles,
    covariances: Doubles,
    kind: str,
    seed: Any,
    n_jobs: int | None,
) -> tuple[Doubles, NDArray[np.int64]]:
    """Rows grouped by component, and their components. ``kind`` is the covariance type."""
    random = _generator(seed)
    counts = random.multinomial(count, weights / weights.sum()).astype(np.int64, copy=False)
    rows = _covey.empty_rows(count, means.shape[1])
    _fill_with_normals(rows.reshape(-1), random)
    deviations = np.ones(means.shape)
    if kind == "tied":
        _multiply(rows, next(_factors(covariances[None])))
    elif kind == "full":
        used = np.flatnonzero(counts)
        ends = counts.cumsum()[used].tolist()
        for begin, end, factor in zip([0, *ends], ends, _factors(covariances[used]), strict=False):
            _multiply(rows[begin:end], factor)
    else:
        deviations[:] = np.sqrt(covariances).reshape(len(means), -1)
    call(_covey.place_rows, Data(rows), counts, means, deviations, n_jobs=n_jobs)
    return rows, np.arange(len(counts), dtype=np.int64).repeat(counts)


def _generator(seed: Any) -> Any:
    if not isinstance(seed, Integral):
        return check_random_state(seed)
    _spare.random.seed(int(seed))
    return _spare.random


def _fill_with_normals(values: Doubles, random: Any) -> None:
    # Nobody draws from the spare generator afterwards, so the core can go on with a copy of its state.
    if random is _spare.random and len(values) > _BLOCK:
        state = random.get_state(legacy=False)["state"]
        call(_covey.fill_with_normals, Data(values), state["key"], state["pos"], n_jobs=1)
        return
    # Normal values come in pairs, and a generator keeps the spare one, so it makes the odd one at each end.
    filled = 0 if random is _spare.random else random.get_state(legacy=False)["has_gauss"]
    values[:filled] = random.standard_normal(filled)
    while (missing := (len(values) - filled) // 2 * 2) > 256:
        filled += _covey.normals_from(random.random_sample(min(missing, _BLOCK)), values[filled:])
    values[filled:] = random.standard_normal(len(values) - filled)


def _factors(covariances: Doubles) -> Iterator[Doubles]:
    """The factor that ``multivariate_normal`` takes of each matrix, a few a call so that Ctrl-C lands."""
    step = max(1, 2**22 // covariances.shape[-1] ** 3)
    for first in range(0, len(covariances), step):
        _, variances, axes = np.linalg.svd(covariances[first : first + step])
        axes *= np.sqrt(variances)[..., None]
        yield from axes


def _multiply(rows: Doubles, factor: Doubles) -> None:
    step = max(512, _BLOCK // len(factor))
    for first in range(0, len(rows), step):
        rows[first : first + step] = rows[first : first + step].dot(factor)
