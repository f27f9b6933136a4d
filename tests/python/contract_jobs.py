"""Every public call, on data that lead it through its strategies, for the tests that break it off."""

from collections.abc import Callable
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, NamedTuple

import joblib
import numpy as np
import scipy.sparse
from scipy.spatial.distance import cdist, pdist

import covey
from contract_estimators import blobs, dense, fitted_state

# Each of the larger ones is just past the size at which a chooser takes another strategy.
SHAPES = {
    "tiny": (40, 3),
    "flat": (4000, 2),
    "plane": (1700, 2),
    "tall": (2000, 6),
    "wide": (400, 70),
    "long": (400, 170),
    "many": (2300, 20),
    "large": (4200, 32),
    "clumps": (4200, 100),
    "long clumps": (400, 170),
    "main axes": (9001, 200),
}


class Job(NamedTuple):
    model: Any
    """A fitted estimator, or None for a function."""
    call: Callable[[], Any]

    def snapshot(self):
        return self.model and joblib.hash({k: dense(v) for k, v in self.model.__getstate__().items()})

    def outcome(self):
        """Makes the call, and returns a digest of what it gave."""
        return self.digest(self.call())

    def digest(self, result):
        return joblib.hash(sorted(fitted_state(result).items()) if result is self.model else result)


@cache
def data(name):
    """Rows and classes."""
    rng = np.random.default_rng(0)
    rows, cols = SHAPES.get(name, (260, 5))
    X, y = blobs(rows, cols)
    X += rng.normal(size=X.shape)
    if name == "sparse":
        X = (
            scipy.sparse.random(len(y), 300, density=0.05, format="csr", random_state=rng)
            + scipy.sparse.eye(300, format="csr")[y]
        )
    elif name == "long":
        X = np.asfortranarray(X)
    elif "clumps" in name:
        X += 1e4 * rng.normal(size=(8, cols))[np.arange(rows) % 8]
    elif name == "main axes":
        X = rng.normal(size=X.shape) / np.arange(1, cols + 1) ** 0.5
    elif name == "collinear":
        X = 1e5 * np.c_[X, X.sum(axis=1)]
    elif name in ("square", "graph"):
        X = cdist(X, X)
        X = X if name == "square" else scipy.sparse.csr_matrix(X * (X < 2))
    elif name == "condensed":
        X = pdist(X)
    return X, y


def chain(X):
    """A connectivity graph in two parts."""
    return scipy.sparse.diags([np.arange(len(X) - 1) != 100], [1], dtype=float)


def gap(a, b):
    return abs(a[0] - b[0])


def nearest_of_first(count, X, y, **threads):
    """A query of a large model, without the fit."""
    model = covey.KMeans(1, **threads).fit(X[:1])
    model.cluster_centers_ = X[:count]
    return model.predict(X)


FITS = {
    "k-means by boxes": ("flat", lambda: covey.KMeans(9, max_iter=6)),
    "k-means by bounds": ("wide", lambda: covey.KMeans(40, n_init=2, max_iter=4)),
    "k-means by Elkan": ("long", lambda: covey.KMeans(30, max_iter=4, tol=0)),
    "k-means in clumps": ("clumps", lambda: covey.KMeans(40, max_iter=3)),
    "k-means in close calls": ("long clumps", lambda: covey.KMeans(30, max_iter=3, tol=0)),
    "k-means in two": ("tall", lambda: covey.KMeans(2, init="random", n_init=2)),
    "k-means refined": ("few", lambda: covey.KMeans(4, refine=True)),
    "k-means relocating": ("tall", lambda: covey.KMeans(5, init=np.full((5, 6), 99), max_iter=4)),
    "k-means sparse": ("sparse", lambda: covey.KMeans(5, metric="cosine", max_iter=4)),
    "bisecting": ("tall", lambda: covey.BisectingKMeans(4, init="k-means++", max_iter=4)),
    "bisecting sparse": ("sparse", lambda: covey.BisectingKMeans(3, max_iter=4)),
    "mixture full": ("wide", lambda: covey.GaussianMixture(3, max_iter=2)),
    "mixture tied": (
        "tall",
        lambda: covey.GaussianMixture(3, covariance_type="tied", init_params="k-means++", max_iter=2),
    ),
    "mixture diag": (
        "tall",
        lambda: covey.GaussianMixture(3, covariance_type="diag", init_params="random", max_iter=2),
    ),
    "mixture collinear": (
        "collinear",
        lambda: covey.GaussianMixture(2, init_params="random_from_data", max_iter=2),
    ),
    "mixture warm": (
        "flat",
        lambda: covey.GaussianMixture(3, covariance_type="spherical", warm_start=True, max_iter=2),
    ),
    "LVQ": ("tall", lambda: covey.LVQ(3, max_iter=2)),
    "GLVQ": ("wide", lambda: covey.LVQ(9, rule="glvq", prototypes_init="random", max_iter=2)),
    "BIRCH": ("flat", lambda: covey.Birch(branching_factor=8)),
    "BIRCH limited": ("wide", lambda: covey.Birch(max_subclusters=100, weight_subclusters=True)),
    "BIRCH sparse": ("sparse", lambda: covey.Birch(n_clusters=None)),
    "DBSCAN by grid": ("flat", lambda: covey.DBSCAN(1.0)),
    "DBSCAN by tree": ("tall", lambda: covey.DBSCAN(1.2)),
    "DBSCAN wide": ("wide", lambda: covey.DBSCAN(0.6, metric="cosine")),
    "DBSCAN geo": ("flat", lambda: covey.DBSCAN(2e4, metric="geo")),
    "DBSCAN mapped": ("tall", lambda: covey.DBSCAN(0.8, metric="seuclidean")),
    "DBSCAN sparse": ("sparse", lambda: covey.DBSCAN(3.0)),
    "DBSCAN projected": ("large", lambda: covey.DBSCAN(7.0)),
    "DBSCAN canberra": ("few", lambda: covey.DBSCAN(1.5, metric="canberra")),
    "DBSCAN custom": (
        "few",
        lambda: covey.DBSCAN(1.5, metric="minkowski", metric_params={"w": np.arange(5)}),
    ),
    "DBSCAN callable": ("tiny", lambda: covey.DBSCAN(3.0, metric=gap, algorithm="ball_tree")),
    "DBSCAN matrix": ("square", lambda: covey.DBSCAN(1.5, metric="precomputed")),
    "DBSCAN graph": ("graph", lambda: covey.DBSCAN(1.5, metric="precomputed")),
    **{
        f"AGNES {method} {rows}": (rows, lambda method=method: covey.AGNES(linkage=method))
        for method in ("single", "complete", "average", "ward", "centroid")
        for rows in ("plane" if method in ("average", "centroid") else "flat", "wide")
    },
    **{
        f"AGNES {method} {metric}": ("many", partial(covey.AGNES, linkage=method, metric=metric))
        for metric, methods in {
            "euclidean": ("single", "average", "ward"),
            "l1": ("single", "complete"),
        }.items()
        for method in methods
    },
    "AGNES sparse": ("sparse", lambda: covey.AGNES(linkage="weighted", metric="cosine")),
    "AGNES matrix": ("square", lambda: covey.AGNES(linkage="single", metric="precomputed")),
    "AGNES graph": ("few", lambda: covey.AGNES(connectivity=chain)),
}
WEIGHTED = [
    "k-means by boxes",
    "bisecting",
    "mixture full",
    "LVQ",
    "BIRCH",
    "DBSCAN by tree",
    "AGNES ward flat",
]
METHODS = {
    "k-means by bounds": ["predict", "transform", "score", "fit_transform"],
    "k-means by Elkan": ["transform"],
    "k-means sparse": ["predict", "transform"],
    "bisecting": ["predict"],
    "mixture full": ["predict", "predict_proba", "score_samples", "bic", "sample"],
    "LVQ": ["partial_fit", "predict", "decision_function", "fit_transform"],
    "BIRCH": ["partial_fit", "predict", "fit_transform"],
    "BIRCH limited": ["partial_fit"],
    "DBSCAN by tree": ["predict"],
    "DBSCAN wide": ["predict"],
    "DBSCAN sparse": ["predict"],
    "DBSCAN matrix": ["predict"],
    "AGNES ward flat": ["cut"],
}
FUNCTIONS = {
    "kmeans_plusplus": (
        "wide",
        lambda X, y, **threads: covey.kmeans_plusplus(X, 12, random_state=0, **threads),
    ),
    "predict by landmarks": ("clumps", partial(nearest_of_first, 200)),
    "predict by sketches": ("main axes", partial(nearest_of_first, 600)),
    "linkage condensed": ("condensed", lambda X, y, **threads: covey.linkage(X, "median", **threads)),
    "linkage ordered": (
        "few",
        lambda X, y, **threads: covey.linkage(X, "ward", optimal_ordering=True, **threads),
    ),
    "choose_k": (
        "few",
        lambda X, y, **threads: covey.choose_k(X, [2, 3], covey.KMeans(random_state=0, **threads)).scores,
    ),
    **{
        f"suggest_eps {rows}": (rows, lambda X, y, **threads: covey.suggest_eps(X, **threads).curve)
        for rows in ("flat", "wide", "sparse")
    },
    **{
        f"silhouette {metric} {rows}": (
            rows,
            lambda X, y, metric=metric, **threads: covey.metrics.silhouette_samples(
                X, y, metric=metric, **threads
            ),
        )
        for rows, metric in [
            ("tall", "euclidean"),
            ("wide", "cosine"),
            ("sparse", "manhattan"),
            ("square", "precomputed"),
        ]
    },
}
NAMES = [
    *(f"{name}: fit" for name in FITS),
    *(f"{name}: weighted fit" for name in WEIGHTED),
    *(f"{name}: {method}" for name, methods in METHODS.items() for method in methods),
    *FUNCTIONS,
]


def make_job(name, n_jobs):
    if name in FUNCTIONS:
        rows, function = FUNCTIONS[name]
        X, y = data(rows)
        return Job(None, lambda: function(X, y, n_jobs=n_jobs))
    fit, method = name.split(": ")
    rows, make = FITS[fit]
    X, y = data(rows)
    model = make().set_params(n_jobs=n_jobs)
    if hasattr(model, "random_state"):
        model.set_params(random_state=0)
    # The model has a fit of its own to lose.
    other = X[:150, :150] if getattr(model, "metric", None) == "precomputed" else X[:150]
    model.fit(*((other, y[:150]) if "fit" in method else (X, y)))
    if method == "weighted fit":
        weights = np.arange(len(y)) % 3
        return Job(model, lambda: model.fit(X, y, sample_weight=weights))
    arguments = {"cut": (7,), "sample": (5000,)}.get(method, (X, y) if "fit" in method else (X,))
    return Job(model, lambda: getattr(model, method)(*arguments))


@contextmanager
def at_each_poll(watcher):
    """Calls ``watcher(number)`` wherever Ctrl-C could land in the core, counting from 0."""
    numbers = iter(range(1 << 62))
    covey._covey.watch_polls(lambda stage: watcher(next(numbers)))
    try:
        yield
    finally:
        covey._covey.watch_polls(None)


def rehearse(name, n_jobs):
    """The outcome of a call that nothing disturbs, and how often it polls."""
    job, polls = make_job(name, n_jobs), []
    with at_each_poll(polls.append):
        result = job.call()
    return job.digest(result), len(polls)


def spread(count, most):
    """The numbers below ``count``, or so many of them."""
    return sorted(set(np.linspace(0, count - 1, min(count, most)).astype(int).tolist()))
