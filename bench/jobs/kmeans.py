"""k-means and its family. A fit is judged by the inertia of its centres, recomputed in float64."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..race import Case, Job, Library, Trial, Verdict, thin
from . import native
from .common import alike, close, load, method_trial, same_distances, same_labels

COVEY, SKLEARN, SKLEARNEX = "covey.KMeans", "sklearn.cluster.KMeans", "sklearnex.cluster.KMeans"
BISECTING = "covey.BisectingKMeans", "sklearn.cluster.BisectingKMeans"


def inertia(case: Case, centres: Any) -> float:
    centres = np.asarray(centres, dtype=float)
    # Expanded squares are accurate only near the origin. Shifting would make sparse rows dense.
    origin = centres.mean(axis=0) if case.dense else 0
    centres = centres - origin
    norms, scaled = (centres**2).sum(axis=1), np.ascontiguousarray(-2 * centres.T)
    total = 0.0
    for start in range(0, case.X.shape[0], 2048):
        block = case.X[start : start + 2048].astype(float)
        block = block - origin if case.dense else block
        squares = (block @ scaled + norms).min(axis=1) + (block * block).sum(axis=1)
        total += squares.sum() if case.weights is None else squares @ case.weights[start : start + 2048]
    return total


def unit(rows: Any) -> Any:
    return rows / np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]


def cosine_inertia(case: Case, centres: Any) -> float:
    return inertia(replace(case, X=unit(case.X.astype(float))), unit(centres.astype(float)))


def same_inertia(case: Case, value: float, reference: float) -> Verdict:
    # A near-tie that goes the other way changes all later rounds a little. They abound in float32, and
    # among sparse rows, which often share no column with any centre.
    return close("inertia", value, reference, 1e-3 if case.single or not case.dense else 1e-6)


def no_more_inertia(case: Case, value: float, reference: float, margin: float = 0.001) -> Verdict:
    # Two fits of the same optimum stop at slightly different points.
    return Verdict(value <= reference * (1 + margin), f"inertia {value / max(reference, 1e-300) - 1:+.3%}")


def as_good_as(case: Case, value: float, reference: float) -> Verdict:
    # Two searches end in different optima, which are further apart the fewer rows a cluster has. Over seeds,
    # either library's inertia has a relative deviation of up to 0.2 k / n.
    return no_more_inertia(case, value, reference, 0.001 + 0.8 * case["k"] / case.X.shape[0])


def fit(case: Case, estimator: Any, **params: Any) -> Trial:
    return Trial(
        lambda: estimator(n_clusters=case["k"], **params).fit(case.given, sample_weight=case.weights),
        lambda model: inertia(case, model.cluster_centers_),
    )


def lloyd(path: str, case: Case) -> Trial:
    return fit(case, load(path), init=case.random_rows(case["k"]), n_init=1, max_iter=case["iters"], tol=0)


def faiss_lloyd(case: Case, spherical: bool = False) -> Trial:
    kmeans, start, (n, d) = load("faiss.Kmeans"), case.random_rows(case["k"]), case.X.shape

    def run() -> Any:
        # faiss subsamples above the first limit and warns below the second.
        limits = {"max_points_per_centroid": n, "min_points_per_centroid": 1}
        model = kmeans(d, case["k"], niter=case["iters"], spherical=spherical, **limits)
        rows = unit(case.plain("float32")) if spherical else case.plain("float32")
        model.train(rows, case.weights, init_centroids=start.astype("float32"))
        return model.centroids

    return Trial(run, partial(cosine_inertia if spherical else inertia, case))


def covey_cosine(case: Case) -> Trial:
    start = {"init": case.random_rows(case["k"]), "n_init": 1, "max_iter": case["iters"], "tol": 0}
    run = fit(case, load(COVEY), metric="cosine", **start).run
    return Trial(run, lambda model: cosine_inertia(case, model.cluster_centers_))


def native_lloyd(case: Case) -> Trial:
    start, centres = case.random_rows(case["k"]).astype(float), np.empty((case["k"], case.X.shape[1]))
    run = native.call("lloyd", case, centres, start, case["k"], case["iters"])
    return Trial(run, partial(inertia, case))


def native_fit(name: str, case: Case) -> Trial:
    centres = np.empty((case["k"], case.X.shape[1]))
    return Trial(native.call(name, case, centres, case["k"], case.seed), partial(inertia, case))


def native_predict(case: Case) -> Trial:
    labels, centres = np.empty(case.X.shape[0], np.int32), case.random_rows(case["k"]).astype(float)
    return Trial(native.call("nearest_centers", case, labels, centres, case["k"]))


def superkmeans_lloyd(case: Case) -> Trial:
    kmeans, (n, d) = load("superkmeans.SuperKMeans"), case.X.shape
    every_row = {"sampling_fraction": 1.0, "max_points_per_cluster": n}

    def run() -> Any:
        model = kmeans(
            case["k"], d, iters=case["iters"], hierarchical=False, early_termination=False, **every_row
        )
        return model.train(case.plain("float32"))

    return Trial(run, partial(inertia, case))


def seeding(path: str, case: Case) -> Trial:
    seed = partial(load(path), n_clusters=case["k"], sample_weight=case.weights, random_state=case.seed)
    # scikit-learn's function fails on a polars frame.
    convert = np.asarray if case.dense and not path.startswith("covey") else lambda rows: rows
    return Trial(lambda: seed(convert(case.given))[0], partial(inertia, case))


def plain_fit(path: str, case: Case, **params: Any) -> Trial:
    """For the peers that take no weights and no frames."""
    estimator = partial(load(path), n_clusters=case["k"], random_state=case.seed, **params)
    return Trial(lambda: estimator().fit(case.plain()), lambda model: inertia(case, model.cluster_centers_))


def fastkmeanspp_seeding(case: Case) -> Trial:
    return plain_fit("fastkmeanspp.KMeans", case, n_iter=1)


def default_fit(path: str, case: Case) -> Trial:
    return fit(case, load(path), random_state=case.seed)


def covey_refine(case: Case) -> Trial:
    return fit(case, load(COVEY), refine=True, random_state=case.seed)


def fitted(path: str, case: Case) -> Any:
    """The same model in every library: fitted to k rows, each of which stays its own centre."""
    centres = case.random_rows(case["k"])
    rows = case.laid_out(np.repeat(centres, 2, axis=0))  # sklearnex needs more rows than clusters
    return load(path)(n_clusters=case["k"], init=centres, n_init=1, max_iter=1).fit(rows)


def method_job(method: str, answer: Callable[[Any], Any], check: Any, **traits: Any) -> Job:
    def adapter(path: str, case: Case) -> Trial:
        return method_trial(getattr(fitted(path, case), method), case, answer)

    return Job(f"k-means `{method}`", alike(adapter, COVEY, SKLEARN, SKLEARNEX), check, **traits)


def bisecting_predict(path: str, case: Case) -> Trial:
    model = load(path)(case["k"], random_state=case.seed).fit(
        case.laid_out(thin(case.X, 20 * case["k"]).astype(float))
    )
    # scikit-learn predicts only in the type that it was fitted in.
    return method_trial(model.predict, replace(case, X=case.X.astype(float)))


def is_plain(case: Case) -> bool:
    return case.dense and case.weights is None


def is_dense(case: Case) -> bool:
    return case.dense


LLOYD = Job(
    "Lloyd",
    [
        *alike(lloyd, COVEY, SKLEARN, SKLEARNEX),
        Library("faiss", faiss_lloyd, is_dense, lambda case: "" if case.single else "works in float32"),
        Library("superkmeans", superkmeans_lloyd, is_plain, lambda case: "own start, lossy pruning"),
    ],
    same_inertia,
    native=native_lloyd,
)
COSINE = Job(
    "spherical Lloyd",
    [Library("covey", covey_cosine), Library("faiss", partial(faiss_lloyd, spherical=True))],
    no_more_inertia,
    references=("faiss",),
)
SEEDING = Job(
    "`kmeans_plusplus`",
    [
        *alike(seeding, "covey.kmeans_plusplus", "sklearn.cluster.kmeans_plusplus"),
        Library("fastkmeanspp", fastkmeanspp_seeding, is_plain, lambda case: "own draws, one Lloyd round"),
    ],
    no_more_inertia,
)
DEFAULT = Job(
    "k-means, default `fit`",
    [*alike(default_fit, COVEY, SKLEARN), *alike(default_fit, SKLEARNEX, caveat=lambda case: "own draws")],
    same_inertia,
    native=partial(native_fit, "kmeans"),
)
BISECT = Job(
    "bisecting k-means, default `fit`",
    alike(default_fit, *BISECTING),
    same_inertia,
    native=partial(native_fit, "bisecting_kmeans"),
)
BISECT_PREDICT = Job("bisecting k-means `predict`", alike(bisecting_predict, *BISECTING), same_labels)
REFINE = Job(
    "k-means, `refine=True`",
    [Library("covey", covey_refine), *alike(plain_fit, "bkmeans.BKMeans")],
    as_good_as,
    references=("bkmeans",),
)
PREDICT = method_job("predict", np.asarray, same_labels, native=native_predict)
TRANSFORM = method_job("transform", partial(thin, count=5000), same_distances)
SCORE = method_job("score", float, same_inertia)
