"""Agglomerative clustering, judged by its merge heights, and the cuts of its tree."""

from functools import partial
from typing import Any

import numpy as np

from ..race import Case, Job, Library, Trial, Verdict
from . import native
from .common import alike, close, load

SCIPY = "scipy.cluster.hierarchy"
METHODS = (
    "single",
    "complete",
    "average",
    "weighted",
    "ward",
    "centroid",
    "median",
)  # in covey::Linkage's order


def heights(case: Case, all_heights: Any) -> Any:
    """Sorted, and without the zeros at which repeated rows join."""
    return np.sort(all_heights)[1 - case.X.shape[0] :]


def linkage(path: str, case: Case) -> Trial:
    link = partial(load(path), case.repeated, method=case["method"], metric=case["metric"])
    return Trial(link, lambda tree: heights(case, tree[:, 2]))


def condensed(path: str, case: Case) -> Trial:
    distances = load("scipy.spatial.distance.pdist")(case.X, case["metric"])
    return Trial(partial(load(path), distances, case["method"]), lambda tree: heights(case, tree[:, 2]))


def spanning_tree(case: Case) -> Trial:
    mst, rows = load("quitefastmst.mst_euclid"), case.repeated
    return Trial(lambda: mst(np.ascontiguousarray(rows)), lambda edges: heights(case, edges[0]))


def native_linkage(case: Case) -> Trial:
    out = np.empty(case.X.shape[0] - 1)
    return Trial(native.call("agnes", case, out, METHODS.index(case["method"])), np.sort)


def estimator(path: str, case: Case) -> Any:
    return partial(
        load(path), case["k"], linkage=case["method"], metric=case["metric"], compute_distances=True
    )


def covey_fit(case: Case) -> Trial:
    agnes = estimator("covey.AGNES", case)
    return Trial(
        lambda: agnes().fit(case.given, sample_weight=case.weights),
        lambda model: heights(case, model.distances_),
    )


def sklearn_fit(case: Case) -> Trial:
    agnes, rows = estimator("sklearn.cluster.AgglomerativeClustering", case), case.repeated
    return Trial(lambda: agnes().fit(rows), lambda model: heights(case, model.distances_))


def sizes(labels: Any) -> Any:
    return np.sort(np.unique(labels, return_counts=True)[1])


def covey_cut(case: Case) -> Trial:
    return Trial(partial(estimator("covey.AGNES", case)().fit(case.X).cut, case["k"]), sizes)


def scipy_cut(case: Case) -> Trial:
    tree = estimator("covey.AGNES", case)().fit(case.X).linkage_matrix_
    tree[:, 2] = np.arange(len(tree))  # so that ties do not keep fcluster from k clusters
    return Trial(partial(load(f"{SCIPY}.fcluster"), tree, case["k"], "maxclust"), sizes)


def two_condensed_matrices(case: Case) -> float:
    """The distances and a working copy of them."""
    return 8.0 * float(case.X.shape[0]) ** 2


def has_vector_form(case: Case) -> bool:
    return case["method"] in ("single", "ward", "centroid", "median")


def check(case: Case, found: Any, reference: Any) -> Verdict:
    # Which of several tied pairs merges first changes all later heights, except in single linkage.
    if case["method"] != "single" and (case.has_ties or case["metric"] == "chebyshev"):
        return close("mean height, with ties,", found.mean(), reference.mean(), 0.03)
    return close("heights", found, reference, 1e-6 if case.single else 1e-9, floor=1e-3 * reference.mean())


TREE_ONLY = [
    Library(
        "quitefastmst",
        spanning_tree,
        accepts=lambda case: (case["method"], case["metric"]) == ("single", "euclidean"),
    ),
    Library("fastcluster-vector", partial(linkage, "fastcluster.linkage_vector"), has_vector_form),
    *alike(linkage, "fastcluster.linkage", f"{SCIPY}.linkage", memory=two_condensed_matrices),
]
# All are exact, so whichever finishes first will do.
EXACT = "quitefastmst", "fastcluster-vector", "fastcluster", "scipy", "sklearn"
DEFAULTS = {"metric": "euclidean"}
TREE = Job(
    "`linkage`", [*alike(linkage, "covey.linkage"), *TREE_ONLY], check, EXACT, DEFAULTS, native=native_linkage
)
CONDENSED = Job(
    "`linkage` of condensed distances",
    alike(condensed, "covey.linkage", "fastcluster.linkage", f"{SCIPY}.linkage"),
    check,
    EXACT,
    DEFAULTS,
)
FIT = Job(
    "AGNES `fit`",
    [Library("covey", covey_fit), *TREE_ONLY, Library("sklearn", sklearn_fit, memory=two_condensed_matrices)],
    check,
    EXACT,
    DEFAULTS,
)
CUT = Job(
    "AGNES `cut`",
    [Library("covey", covey_cut), Library("scipy", scipy_cut)],
    lambda case, found, reference: close("cluster sizes", found, reference, 0),
    EXACT,
    DEFAULTS,
)
