"""Agglomerative clustering, judged by its merge heights."""

from functools import partial
from typing import Any

import numpy as np

from ..race import Case, Job, Library, Trial, Verdict
from .common import alike, close, load


def linkage(path: str, case: Case) -> Trial:
    link = load(path)
    return Trial(
        lambda: link(case.X, method=case["method"], metric=case["metric"]), lambda tree: np.sort(tree[:, 2])
    )


def spanning_tree(case: Case) -> Trial:
    mst = load("quitefastmst.mst_euclid")
    return Trial(lambda: mst(case.X), lambda edges: np.sort(edges[0]))


def two_condensed_matrices(case: Case) -> float:
    """The distances and a working copy of them."""
    return 8.0 * float(case.X.shape[0]) ** 2


def has_vector_form(case: Case) -> bool:
    return case["method"] in ("single", "ward", "centroid", "median")


def check(case: Case, heights: Any, reference: Any) -> Verdict:
    return close("heights", heights, reference, 1e-6 if case.single else 1e-9, floor=1e-3 * reference.mean())


TREE = Job(
    "`linkage`",
    [
        *alike(linkage, "covey.linkage"),
        Library(
            "quitefastmst",
            spanning_tree,
            accepts=lambda case: (case["method"], case["metric"]) == ("single", "euclidean"),
        ),
        Library("fastcluster-vector", partial(linkage, "fastcluster.linkage_vector"), has_vector_form),
        *alike(
            linkage, "fastcluster.linkage", "scipy.cluster.hierarchy.linkage", memory=two_condensed_matrices
        ),
    ],
    check,
    # All are exact, so whichever finishes first will do.
    references=("quitefastmst", "fastcluster-vector", "fastcluster", "scipy"),
    defaults={"metric": "euclidean"},
)
