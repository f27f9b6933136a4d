"""The silhouette score of the input's own classes."""

import numpy as np

from ..race import Case, Job, Trial, Verdict
from . import native
from .common import alike, close, load


def score(path: str, case: Case) -> Trial:
    silhouette_score = load(path)
    return Trial(lambda: silhouette_score(case.given, case.y, metric=case["metric"]))


def native_score(case: Case) -> Trial:
    return Trial(native.call("silhouette", case, np.zeros(1), case.y.astype(np.int32)), np.ndarray.item)


def check(case: Case, value: float, reference: float) -> Verdict:
    return close("score", value, reference, 1e-6 if case.single else 1e-9, floor=1)


SCORE = Job(
    "`silhouette_score`",
    alike(score, "covey.metrics.silhouette_score", "sklearn.metrics.silhouette_score"),
    check,
    defaults={"metric": "euclidean"},
    labelled=True,
    native=native_score,
)
