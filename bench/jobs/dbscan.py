"""DBSCAN, judged by its labels and core points."""

from typing import Any, NamedTuple

import numpy as np

from ..race import Case, Job, Library, Trial, Unavailable, Verdict, thin
from . import native
from .common import alike, load, method_trial, same_labels


class Clustering(NamedTuple):
    labels: Any
    core: Any  # row indices
    canonical: bool  # whether cluster numbers and border points follow scikit-learn's rules


def fit(path: str, case: Case) -> Trial:
    estimator = load(path)
    # scikit-learn alone defaults to one thread.
    params = {**case.params, "n_jobs": -1} if path.startswith("sklearn.") else case.params
    return Trial(
        lambda: estimator(**params).fit(case.given, sample_weight=case.weights),
        lambda model: Clustering(model.labels_, model.core_sample_indices_, True),
    )


def grid_fit(case: Case) -> Trial:
    dbscan = load("dbscan.DBSCAN")
    return Trial(
        lambda: dbscan(case.plain(float), eps=case["eps"], min_samples=case["min_samples"]),
        lambda result: Clustering(result[0], np.flatnonzero(result[1]), False),
    )


def native_fit(case: Case) -> Trial:
    out = np.zeros((2, case.X.shape[0]), np.int32)  # the labels, and a mark on each core
    run = native.call("dbscan", case, out, case["eps"], case["min_samples"])
    return Trial(run, lambda _: Clustering(out[0], np.flatnonzero(out[1]), True))


def metric_of(case: Case) -> dict[str, Any]:
    return {name: case[name] for name in ("metric", "p") if name in case.params}


def fitted(case: Case) -> Any:
    return load("covey.DBSCAN")(case["eps"], min_samples=case["min_samples"], **metric_of(case)).fit(
        case.laid_out(case.X[::2].copy())
    )


def covey_predict(case: Case) -> Trial:
    return method_trial(fitted(case).predict, case, lambda labels: labels >= 0)


def nearest_core(case: Case) -> Trial:
    """scikit-learn's DBSCAN has no `predict`. Its users look up each row's nearest core."""
    model = fitted(case)
    if not len(model.components_):
        raise Unavailable("there is no core")
    search = load("sklearn.neighbors.NearestNeighbors")(n_neighbors=1, n_jobs=-1, **metric_of(case))
    search.fit(case.laid_out(model.components_))
    return method_trial(search.kneighbors, case, lambda nearest: nearest[0][:, 0] <= case["eps"])


def neighbour_lists(case: Case) -> float:
    """The bytes in every row's list of neighbours, estimated from a sample of pairs."""
    rows, others = thin(case.X, 200), thin(case.X[1:], 5000)
    distances = load("sklearn.metrics.pairwise_distances")(rows, others, **metric_of(case))
    # 8 bytes an index, and as much again for the stack that the clusters grow from.
    return float(16 * np.mean(distances <= case["eps"]) * case.X.shape[0] ** 2)


def check(case: Case, found: Clustering, reference: Clustering) -> Verdict:
    if differing := len(np.setxor1d(found.core, reference.core)):
        return Verdict(False, f"{differing} core points differ")
    if found.canonical and reference.canonical:
        return same_labels(case, found.labels, reference.labels)
    # The definition leaves the numbering free, and the cluster of a border point that two can reach.
    ours, theirs = (each.labels[reference.core].astype(np.int64) for each in (found, reference))
    pairs = np.unique(ours * len(found.labels) + theirs)
    if not len(pairs) == len(np.unique(ours)) == len(np.unique(theirs)):
        return Verdict(False, "core points are grouped differently")
    differing = int(np.count_nonzero((found.labels < 0) != (reference.labels < 0)))
    return Verdict(differing == 0, f"same core clusters, {differing} noise points differ")


def is_euclidean(case: Case) -> bool:
    return case.dense and case["metric"] == "euclidean"


FIT = Job(
    "DBSCAN",
    [
        *alike(fit, "covey.DBSCAN"),
        *alike(fit, "sklearn.cluster.DBSCAN", memory=neighbour_lists),
        # On anything else, sklearnex calls scikit-learn.
        *alike(fit, "sklearnex.cluster.DBSCAN", accepts=is_euclidean, memory=neighbour_lists),
        Library(
            "dbscan",
            grid_fit,
            accepts=lambda case: is_euclidean(case) and case.weights is None and 2 <= case.X.shape[1] <= 20,
            caveat=lambda case: "misses neighbours from 3 columns up" if case.X.shape[1] > 2 else "",
        ),
    ],
    check,
    references=("sklearn", "dbscan"),
    defaults={"metric": "euclidean"},
    native=native_fit,
)
PREDICT = Job(
    "DBSCAN `predict`",
    [Library("covey", covey_predict), Library("sklearn", nearest_core)],
    same_labels,
    defaults={"metric": "euclidean"},
)
