"""k-means and its family. A fit is judged by the inertia of its centres, recomputed in float64."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..race import Case, Job, Library, Trial, Unavailable, Verdict, thin
from .common import alike, close, load, same_labels

COVEY, SKLEARN, SKLEARNEX = "covey.KMeans", "sklearn.cluster.KMeans", "sklearnex.cluster.KMeans"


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
        total += (block @ scaled + norms).min(axis=1).sum() + (block * block).sum()
    return total


def same_inertia(case: Case, value: float, reference: float) -> Verdict:
    # A near-tie that goes the other way changes all later rounds a little. They abound in float32, and
    # among sparse rows, which often share no column with any centre.
    return close("inertia", value, reference, 1e-3 if case.single or not case.dense else 1e-6)


def no_more_inertia(case: Case, value: float, reference: float) -> Verdict:
    # Two fits of the same optimum stop at slightly different points.
    return Verdict(value <= reference * 1.001, f"inertia {value / max(reference, 1e-300) - 1:+.3%}")


def starting_centres(case: Case) -> Any:
    rows = case.random_rows(case["k"])
    if np.array_equal(rows, rows.round()):
        # Whole numbers such as pixels tie exactly. Each library's rounding would break the ties its own way,
        # and the fits would end as much as 1% apart.
        rows += np.random.default_rng(case.seed).uniform(-0.05, 0.05, rows.shape)
    return rows


def fit(case: Case, estimator: Any, **params: Any) -> Trial:
    return Trial(
        lambda: estimator(n_clusters=case["k"], **params).fit(case.X),
        lambda model: inertia(case, model.cluster_centers_),
    )


def lloyd(path: str, case: Case) -> Trial:
    return fit(case, load(path), init=starting_centres(case), n_init=1, max_iter=case["iters"], tol=0)


def faiss_lloyd(case: Case) -> Trial:
    kmeans, start, (n, d) = load("faiss.Kmeans"), starting_centres(case), case.X.shape

    def run() -> Any:
        # faiss subsamples above the first limit and warns below the second.
        model = kmeans(
            d, case["k"], niter=case["iters"], max_points_per_centroid=n, min_points_per_centroid=1
        )
        model.train(case.X.astype("float32", copy=False), init_centroids=start.astype("float32"))
        return model.centroids

    return Trial(run, partial(inertia, case))


def superkmeans_lloyd(case: Case) -> Trial:
    kmeans, (n, d) = load("superkmeans.SuperKMeans"), case.X.shape
    every_row = {"sampling_fraction": 1.0, "max_points_per_cluster": n}

    def run() -> Any:
        model = kmeans(
            case["k"], d, iters=case["iters"], hierarchical=False, early_termination=False, **every_row
        )
        return model.train(case.X.astype("float32", copy=False))

    return Trial(run, partial(inertia, case))


def seeding(path: str, case: Case) -> Trial:
    seed = load(path)
    return Trial(lambda: seed(case.X, case["k"], random_state=case.seed)[0], partial(inertia, case))


def fastkmeanspp_seeding(case: Case) -> Trial:
    return fit(case, load("fastkmeanspp.KMeans"), n_iter=1, random_state=case.seed)


def default_fit(path: str, case: Case) -> Trial:
    return fit(case, load(path), random_state=case.seed)


def covey_refine(case: Case) -> Trial:
    kmeans = load(COVEY)
    if "refine" not in inspect.signature(kmeans).parameters:
        raise Unavailable(f"{COVEY} has no refine parameter")
    return fit(case, kmeans, refine=True, random_state=case.seed)


def fitted(path: str, case: Case) -> Any:
    """The same model in every library: fitted to k rows, each of which stays its own centre."""
    centres = starting_centres(case)
    rows = np.repeat(centres, 2, axis=0)  # sklearnex needs more rows than clusters
    return load(path)(n_clusters=case["k"], init=centres, n_init=1, max_iter=1).fit(rows)


def small_calls(path: str, case: Case) -> Trial:
    model, size = fitted(path, case), case["batch"]
    starts = (call * size % case.X.shape[0] for call in range(case["calls"]))
    batches = [case.X[start : start + size] for start in starts]
    return Trial(lambda: [model.predict(batch) for batch in batches], np.concatenate)


def method_job(method: str, answer: Callable[[Any], Any], check: Callable[[Case, Any, Any], Verdict]) -> Job:
    def adapter(path: str, case: Case) -> Trial:
        return Trial(partial(getattr(fitted(path, case), method), case.X), answer)

    return Job(f"k-means `{method}`", alike(adapter, COVEY, SKLEARN, SKLEARNEX), check)


def same_distances(case: Case, distances: Any, reference: Any) -> Verdict:
    # The peers expand the squares, which leaves half the digits of a distance near zero.
    return close("distances", distances, reference, 1e-3 if case.single else 1e-6, floor=reference.mean())


def is_dense(case: Case) -> bool:
    return case.dense


LLOYD = Job(
    "Lloyd",
    [
        *alike(lloyd, COVEY, SKLEARN, SKLEARNEX),
        Library("faiss", faiss_lloyd, is_dense, lambda case: "" if case.single else "works in float32"),
        Library("superkmeans", superkmeans_lloyd, is_dense, lambda case: "own start, lossy pruning"),
    ],
    same_inertia,
)
SEEDING = Job(
    "`kmeans_plusplus`",
    [
        *alike(seeding, "covey.kmeans_plusplus", "sklearn.cluster.kmeans_plusplus"),
        Library("fastkmeanspp", fastkmeanspp_seeding, is_dense, lambda case: "own draws, one Lloyd round"),
    ],
    no_more_inertia,
)
DEFAULT = Job(
    "k-means, default `fit`",
    [*alike(default_fit, COVEY, SKLEARN), *alike(default_fit, SKLEARNEX, caveat=lambda case: "own draws")],
    same_inertia,
)
BISECT = Job(
    "bisecting k-means, default `fit`",
    alike(default_fit, "covey.BisectingKMeans", "sklearn.cluster.BisectingKMeans"),
    same_inertia,
)
REFINE = Job(
    "k-means, `refine=True`",
    [Library("covey", covey_refine), *alike(default_fit, "bkmeans.BKMeans")],
    no_more_inertia,
    references=("bkmeans",),
)
CALLS = Job("k-means, many `predict` calls", alike(small_calls, COVEY, SKLEARN, SKLEARNEX), same_labels)
PREDICT = method_job("predict", np.asarray, same_labels)
TRANSFORM = method_job("transform", partial(thin, count=5000), same_distances)
SCORE = method_job("score", float, same_inertia)
