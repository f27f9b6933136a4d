"""Hypothesis strategies: awkward rows and weights, the forms they come in, and an estimator to fit them."""

import os
from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

import covey

one_of = st.sampled_from


def some_of(rng, rows, count):
    return rows[rng.integers(min(count, len(rows)), size=len(rows))]


# Each turns standard normal rows into others.
SMOOTH_SHAPES = {
    "blobs": lambda rng, X: X + 6 * some_of(rng, rng.normal(size=X.shape), 5),
    "noise": lambda rng, X: X,
    "sorted": lambda rng, X: np.cumsum(np.abs(X), axis=0),
    "a constant column": lambda rng, X: np.where(np.arange(X.shape[1]) == 1, 3.0, X),
}
SHAPES = SMOOTH_SHAPES | {
    "lattice": lambda rng, X: np.round(2 * X),
    "corners": lambda rng, X: np.sign(X),
    "duplicates": lambda rng, X: some_of(rng, X, rng.integers(2, 30)),
    "one point": lambda rng, X: some_of(rng, X, 1),
    "mostly zeros": lambda rng, X: X * (rng.random(X.shape) < 0.2),
    "collinear": lambda rng, X: X[:, :1] * rng.integers(1, 4, X.shape[1]),
    "heavy tails": lambda rng, X: rng.standard_cauchy(X.shape) ** 3,
    "far groups": lambda rng, X: X + rng.choice([0, 1e4, 1e7, -1e12], (len(X), 1)),
    "rows of any scale": lambda rng, X: X * 10 ** rng.uniform(-12, 12, (len(X), 1)),
    "columns of any scale": lambda rng, X: X * 10 ** rng.uniform(-8, 8, X.shape[1]),
}
WEIGHTS = {
    "counts": lambda rng, n: np.r_[1.0, rng.integers(0, 4, n - 1)],
    "fractions": lambda rng, n: rng.uniform(0.1, 2, n),
    "mostly zero": lambda rng, n: np.r_[rng.random(n - 1) < 0.2, 1.0],
    "of any scale": lambda rng, n: 10 ** rng.uniform(-12, 12, n),
    "huge": lambda rng, n: rng.uniform(0.1, 1, n) * 1e30 / n,
    "subnormal": lambda rng, n: rng.integers(1, 4, n) * 5e-324,
    "partly subnormal": lambda rng, n: rng.choice([1, 1e-320], n, p=[0.2, 0.8]),
}
POWERS_OF_TWO = {np.float32: [0, 0, 0, 12, -30, -130, 70], np.float64: [0, 0, 0, 12, -30, -330, -520, 390]}
WIDTHS = [1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 15, 17, 33, 65, 130]


def with_gaps(X):
    room = np.full((2 * len(X), 2 * X.shape[1] + 1), np.nan, X.dtype)
    room[::2, 1::2] = X
    return room[::2, 1::2]


def named(X):
    return {f"x{j}": column for j, column in enumerate(X.T)}


# The same numbers, held in other ways.
FORMS = {
    "C order": np.array,
    "Fortran order": lambda X: X.copy("F"),
    "with gaps": with_gaps,
    "backwards": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": lambda X: np.frombuffer(b"\0" + X.tobytes(), X.dtype, offset=1).reshape(X.shape),
    "other byte order": lambda X: X.astype(X.dtype.newbyteorder()),
    "pandas": lambda X: pd.DataFrame(named(X)),
    "polars": lambda X: pl.DataFrame(named(X)),
}


@dataclass(frozen=True)
class Rows:
    """A recipe, so that a failing case prints in one line."""

    seed: int
    count: int
    cols: int
    shape: str
    dtype: type = np.float64
    power: int = 0
    offset: float = 0.0
    weights: str | None = None

    def make(self):
        """The rows, classes for a classifier, and the weights."""
        rng = np.random.default_rng(self.seed)
        X = SHAPES[self.shape](rng, rng.normal(size=(self.count, self.cols)))
        largest = 1e37 if self.dtype is np.float32 else 1e135
        X = np.clip((X + self.offset) * 2.0**self.power, -largest, largest).astype(self.dtype)
        X.flags.writeable = False
        y = np.where(rng.random(len(X)) < 0.2, 2, X[:, 0] > np.median(X[:, 0]))
        return X, y, self.weights and WEIGHTS[self.weights](rng, len(X))


@st.composite
def rows(draw, most, is_smooth=False):
    """Up to ``most`` narrow rows, or fewer wide ones. Smooth ones have no ties and no extremes."""
    cols = draw(one_of(WIDTHS))
    most = most * 4 // (3 + min(cols, 40))
    count = draw(one_of([(1, 6), (7, 70), (most // 8, most)]).flatmap(lambda ends: st.integers(*ends)))
    start = draw(st.integers(0, 2**16)), count, cols
    if is_smooth:
        return Rows(*start, draw(one_of(list(SMOOTH_SHAPES))))
    dtype = draw(one_of([np.float64, np.float32]))
    return Rows(
        *start,
        shape=draw(one_of(list(SHAPES))),
        dtype=dtype,
        power=draw(one_of(POWERS_OF_TWO[dtype])),
        offset=draw(one_of([0.0, 0.0, 0.0, 5e5, 1.7e9])),
        weights=draw(one_of([None] * 4 + list(WEIGHTS))),
    )


def typical_gap(draw, X, reduce=np.linalg.norm):
    """The distance from a row to a near one, so that some pair lies exactly at a radius made from it."""
    row = X[draw(st.integers(0, len(X) - 1))].astype(float)
    gaps = np.unique(reduce(X - row, axis=1))[1:]
    return float(gaps[min(draw(one_of([0, 2, 8, 60, 1000])), len(gaps) - 1)]) if len(gaps) else 1.0


NORMS = {
    "euclidean": np.linalg.norm,
    "sqeuclidean": lambda gaps, axis: (gaps**2).sum(axis),
    "manhattan": lambda gaps, axis: np.abs(gaps).sum(axis),
    "chebyshev": lambda gaps, axis: np.abs(gaps).max(axis),
}


@st.composite
def estimators(draw, kind, X, weights):
    """An estimator of this class, with parameters that are valid for the rows."""

    def pick(*options):
        return draw(one_of(options))

    k = min(pick(1, 2, 3, 5, 8, 17, 40, 130), len(X) if weights is None else np.count_nonzero(weights))
    cosine = ["cosine"] if X.any(axis=1).all() else []
    seeded = {"random_state": draw(st.integers(0, 9))}
    if kind in (covey.KMeans, covey.BisectingKMeans):
        model = kind(k, init=pick("k-means++", "random"), n_init=pick(1, 2), tol=pick(0, 1e-4), **seeded)
        model.set_params(metric=pick("euclidean", "euclidean", *cosine), max_iter=pick(300, 300, 2))
        if kind is covey.KMeans:
            return model.set_params(refine=pick(False, False, False, k < 20))
        return model.set_params(bisecting_strategy=pick("biggest_inertia", "largest_cluster"))
    if kind is covey.GaussianMixture:
        return kind(
            min(k, 8),
            covariance_type=pick("full", "tied", "diag", "spherical"),
            init_params=pick("kmeans", "k-means++", "random", "random_from_data"),
            reg_covar=pick(1e-6, max(1e-3 * float(X.var(axis=0, dtype=float).max()), 1e-290)),
            max_iter=pick(1, 8),
            **seeded,
        )
    if kind is covey.LVQ:
        rule = pick("lvq1", "olvq1", "lvq2.1", "lvq3", "glvq")
        return kind(k, rule=rule, prototypes_init=pick("k-means", "random"), max_iter=pick(1, 4), **seeded)
    if kind is covey.Birch:
        return kind(
            threshold=typical_gap(draw, X) / 2,
            branching_factor=pick(50, 3, 9),
            n_clusters=pick(None, k),
            max_subclusters=pick(None, None, 1, 20),
            weight_subclusters=pick(False, True),
        )
    metric = pick("euclidean", *NORMS, *cosine, "canberra", "hamming")
    if kind is covey.DBSCAN:
        eps = typical_gap(draw, X, NORMS[metric]) if metric in NORMS else pick(1e-4, 0.02, 0.4) * 1.0123456789
        return kind(eps, min_samples=pick(1, 2, 5, 40), metric=metric)
    assert kind is covey.AgglomerativeClustering
    linkage = pick("single", "complete", "average", "weighted", "ward", "centroid", "median")
    return kind(
        k, linkage=linkage, metric="euclidean" if linkage in ("ward", "centroid", "median") else metric
    )


def for_drawn_cases(examples):
    """Makes a test of ``check(subject, draw, is_thorough)``, with a slow twin that draws ten times as many.

    COVEY_TEST_SEED in the environment gives the slow twin other cases.
    """

    def decorate(check):
        @pytest.mark.parametrize("profile", ["seeded", pytest.param("thorough", marks=pytest.mark.slow)])
        def test(subject, profile):
            is_thorough = profile == "thorough"

            @seed(f"{check.__name__} {subject} {is_thorough and os.environ.get('COVEY_TEST_SEED')}")
            @settings(
                settings.get_profile(profile),
                max_examples=examples * (10 if is_thorough else 1),
            )
            @given(st.data())
            def run(data):
                check(subject, data.draw, is_thorough)

            run()

        return test

    return decorate
