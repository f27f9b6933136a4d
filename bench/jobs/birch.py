"""BIRCH, judged by its number of subclusters or by its labels."""

from functools import partial
from typing import Any

import numpy as np

from ..race import Case, Job, Library, Trial, Verdict, thin
from . import native
from .common import alike, batches, load, method_trial, same_distances, same_labels

ESTIMATORS = "covey.Birch", "sklearn.cluster.Birch"


def estimator(path: str, case: Case) -> Any:
    return partial(load(path), threshold=case["threshold"], branching_factor=case["branching_factor"])


# covey works out its centres and labels when they are first read, so reading them is part of the timed run.
def tree(path: str, case: Case) -> Trial:
    birch = estimator(path, case)
    return Trial(
        lambda: birch(n_clusters=None, compute_labels=False).fit(case.given).subcluster_centers_, len
    )


def labels(path: str, case: Case) -> Trial:
    birch = estimator(path, case)
    return Trial(lambda: birch(n_clusters=case["k"]).fit(case.given).labels_)


def stream(path: str, case: Case) -> Trial:
    birch = partial(estimator(path, case), n_clusters=None, compute_labels=False)
    slices = batches(case.given, case["batch"], -(-case.X.shape[0] // case["batch"]))

    def run() -> Any:
        model = birch()
        for rows in slices:
            model.partial_fit(rows)
        return model.subcluster_centers_

    return Trial(run, len)


def fitted(path: str, case: Case) -> Any:
    return estimator(path, case)(n_clusters=case["k"]).fit(
        case.laid_out(thin(case.X, case["fitted_rows"]).copy())
    )


def predict(path: str, case: Case) -> Trial:
    return method_trial(fitted(path, case).predict, case)


def transform(path: str, case: Case) -> Trial:
    # The order of the subclusters is left to rounding where a split ties.
    return method_trial(fitted(path, case).transform, case, lambda rows: np.sort(thin(rows, 500), axis=1))


def native_tree(case: Case) -> Trial:
    count = np.zeros(1, np.int64)
    return Trial(
        native.call("cf_tree", case, count, case["threshold"], case["branching_factor"]), np.ndarray.item
    )


def betula_tree(case: Case) -> Trial:
    betula = partial(
        load("betulars.Betula"),
        capacity=case["branching_factor"],
        maxleaves=case.X.shape[0],  # never rebuild
        threshold=case["threshold"] ** 2,
        absorption="radius",
    )
    return Trial(lambda: betula(case.plain(float)), lambda model: model.num_clusters)


def same_count(case: Case, count: int, reference: int) -> Verdict:
    return Verdict(count == reference, f"{count} subclusters against {reference}")


DEFAULTS = {"branching_factor": 50}
TREE = Job(
    "BIRCH, tree only",
    [
        *alike(tree, *ESTIMATORS),
        Library("betulars", betula_tree),
    ],
    same_count,
    defaults=DEFAULTS,
    native=native_tree,
)
STREAM = Job("BIRCH `partial_fit`", alike(stream, *ESTIMATORS), same_count, defaults=DEFAULTS)
LABELS = Job("BIRCH, `fit` with labels", alike(labels, *ESTIMATORS), same_labels, defaults=DEFAULTS)
FITTED = {**DEFAULTS, "fitted_rows": 20_000}
PREDICT = Job("BIRCH `predict`", alike(predict, *ESTIMATORS), same_labels, defaults=FITTED)
TRANSFORM = Job("BIRCH `transform`", alike(transform, *ESTIMATORS), same_distances, defaults=FITTED)
