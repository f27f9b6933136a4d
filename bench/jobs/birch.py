"""BIRCH, judged by its number of subclusters or by its labels."""

from functools import partial
from typing import Any

from ..race import Case, Job, Library, Trial, Verdict, thin
from .common import alike, load, same_labels

ESTIMATORS = "covey.Birch", "sklearn.cluster.Birch"


def estimator(path: str, case: Case) -> Any:
    return partial(load(path), threshold=case["threshold"], branching_factor=case["branching_factor"])


# covey works out its centres and labels when they are first read, so reading them is part of the timed run.
def tree(path: str, case: Case) -> Trial:
    birch = estimator(path, case)
    return Trial(lambda: birch(n_clusters=None, compute_labels=False).fit(case.X).subcluster_centers_, len)


def labels(path: str, case: Case) -> Trial:
    birch = estimator(path, case)
    return Trial(lambda: birch(n_clusters=case["k"]).fit(case.X).labels_)


def predict(path: str, case: Case) -> Trial:
    model = estimator(path, case)(n_clusters=case["k"]).fit(thin(case.X, 20_000).copy())
    return Trial(partial(model.predict, case.X))


def betula_tree(case: Case) -> Trial:
    betula = partial(
        load("betulars.Betula"),
        capacity=case["branching_factor"],
        maxleaves=case.X.shape[0],  # never rebuild
        threshold=case["threshold"] ** 2,
        absorption="radius",
    )
    return Trial(lambda: betula(case.X.astype(float, copy=False)), lambda model: model.num_clusters)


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
)
LABELS = Job("BIRCH, `fit` with labels", alike(labels, *ESTIMATORS), same_labels, defaults=DEFAULTS)
PREDICT = Job("BIRCH `predict`", alike(predict, *ESTIMATORS), same_labels, defaults=DEFAULTS)
