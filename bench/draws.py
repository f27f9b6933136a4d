"""Draws the sweep's cases: a call, its parameters, and an input of a size that its peers can finish."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from .inputs import data_sets
from .jobs import birch, dbscan, kmeans, linkage, lvq, mixture, silhouette
from .race import Job, Reach, Row

T = TypeVar("T")
TARGET = 2
ROWS, COLUMNS, CLUSTERS = (100, 10_000_000), (1, 2000), (2, 10_000)
WORK = 1e9  # operations of the fastest peer: very roughly a fifth of a second
VALUES = 2e7  # in an input or an output
METRICS = (
    "cosine", "cityblock", "chebyshev", "sqeuclidean", "minkowski", "correlation", "canberra", "braycurtis",
    "hamming",
)  # fmt: skip


class Dice:
    def __init__(self, *seed: int) -> None:
        self._rng = np.random.default_rng(seed)

    def size(self, low: float, high: float) -> int:
        """Each order of magnitude is as likely as another."""
        return round(math.exp(self._rng.uniform(math.log(low), math.log(max(low, high)))))

    def one_of(self, choices: Sequence[T]) -> T:
        return choices[int(self._rng.integers(len(choices)))]

    def chance(self, probability: float) -> bool:
        return bool(self._rng.random() < probability)

    def usually(self, usual: T, others: Sequence[T], probability: float = 0.6) -> T:
        return usual if self.chance(probability) else self.one_of(others)


@dataclass(frozen=True)
class Call:
    job: Job
    params: Callable[[Dice, int], dict[str, Any]]  # given the number of clusters
    work: Callable[[int, int, int, dict[str, Any]], float]  # given n, d, k and the parameters
    first: str = "sklearn"
    weights: bool = False
    sparse: bool = False
    batches: bool = False  # may be many calls on a few rows each


def _per_centre(rounds: float, per_pair: float = 4) -> Callable[..., float]:
    return lambda n, d, k, _: rounds * n * ((k + 16) * (d / 10 + per_pair) + 30)


def _per_level(rounds: float) -> Callable[..., float]:
    return lambda n, d, k, _: rounds * n * (d + 10) * math.log2(k) + 3e6 * k


def _pair_work(d: int, params: dict[str, Any]) -> float:
    return d / 10 + 5 if params["metric"] in ("euclidean", "cosine") else 3 * d + 10


def _clusters(dice: Dice, k: int) -> dict[str, Any]:
    return {"k": k}


def _lloyd(dice: Dice, k: int) -> dict[str, Any]:
    return {"k": k, "iters": dice.one_of([10, 20, 30])}


def _density(dice: Dice, k: int) -> dict[str, Any]:
    min_samples = dice.size(2, 50)
    reach = Reach(dice.size(min_samples, 8 * min_samples))
    metric = dice.usually("euclidean", METRICS, 0.5)
    return {"eps": reach, "min_samples": min_samples, "metric": metric} | (
        {"p": 3} if metric == "minkowski" else {}
    )


def _density_work(n: int, d: int, k: int, params: dict[str, Any]) -> float:
    pair = _pair_work(d, params)
    has_tree = d <= 15 and params["metric"] not in ("cosine", "correlation", "sqeuclidean", "hamming")
    return float(n * min(n * pair, (1000 + 20 * params["eps"].rows) * d * d if has_tree else math.inf))


def _tree(methods: Sequence[str]) -> Callable[[Dice, int], dict[str, Any]]:
    def params(dice: Dice, k: int) -> dict[str, Any]:
        method = dice.one_of(methods)
        takes_any_metric = method in linkage.METHODS[:4]
        metric = dice.usually("euclidean", METRICS, 0.5) if takes_any_metric else "euclidean"
        return {"method": method, "metric": metric}

    return params


def _estimator_tree(dice: Dice, k: int) -> dict[str, Any]:
    return {"k": k, **_tree(["ward", "single", "average", "complete"])(dice, k)}


def _tree_work(n: int, d: int, k: int, params: dict[str, Any]) -> float:
    has_tree = (params["method"], params["metric"]) == ("single", "euclidean") and d <= 5
    return n * 2000 * d if has_tree else n * n * (d + 20)


def _mixture(dice: Dice, k: int) -> dict[str, Any]:
    return {"k": k, "covariance": dice.one_of(mixture.COVARIANCES)}


def _mixture_work(rounds: float) -> Callable[..., float]:
    def work(n: int, d: int, k: int, params: dict[str, Any]) -> float:
        if params["covariance"] in ("diag", "spherical"):
            return rounds * n * (k * (d / 4 + 80) + 10 * d)
        # A matrix is singular unless its component has more rows than columns.
        return rounds * k * (n * (d * d / 5 + 15 * d + 80) + 2e5) if n >= 2 * k * d else math.inf

    return work


def _subclusters(dice: Dice, k: int) -> dict[str, Any]:
    reach = Reach(dice.size(3, 3000), share=0.7)
    return {"threshold": reach, "branching_factor": dice.usually(50, [10, 20, 100, 200])}


def _few_subclusters(dice: Dice, k: int) -> dict[str, Any]:
    return {**_subclusters(dice, k), "k": min(k, 20), "fitted_rows": 2000}


def _kohonen(dice: Dice, k: int) -> dict[str, Any]:
    return {"rule": dice.one_of(list(lvq.RULES)), **_prototypes(dice, k), "epochs": dice.one_of([5, 10, 20])}


def _prototypes(dice: Dice, k: int) -> dict[str, Any]:
    return {"prototypes": max(1, k // 16)}


def _streamed(params: Callable[[Dice, int], dict[str, Any]]) -> Callable[[Dice, int], dict[str, Any]]:
    return lambda dice, k: {**params(dice, k), "batch": dice.size(100, 100_000)}


# fmt: off
CALLS = [
    Call(kmeans.LLOYD, _lloyd, _per_centre(10, 1), weights=True, sparse=True),
    Call(kmeans.DEFAULT, _clusters, _per_centre(30), weights=True, sparse=True),
    Call(kmeans.COSINE, _lloyd, _per_centre(10, 1), "faiss", weights=True),
    Call(kmeans.SEEDING, _clusters, _per_centre(30), weights=True, sparse=True),
    Call(kmeans.REFINE, _clusters, lambda n, d, k, _: 500 * (n + 1000) * (k + 16) * (d / 10 + 4), "bkmeans"),
    Call(kmeans.BISECT, _clusters, _per_level(40), weights=True),
    Call(kmeans.BISECT_PREDICT, _clusters, _per_level(10), batches=True),
    Call(kmeans.PREDICT, _clusters, _per_centre(1, 1), sparse=True, batches=True),
    Call(kmeans.TRANSFORM, _clusters, _per_centre(1, 30), sparse=True, batches=True),
    Call(kmeans.SCORE, _clusters, _per_centre(1, 1), sparse=True),
    Call(dbscan.FIT, _density, _density_work, "dbscan", weights=True),
    Call(dbscan.PREDICT, _density, _density_work, batches=True),
    Call(linkage.TREE, _tree(linkage.METHODS), _tree_work, "quitefastmst"),
    Call(linkage.CONDENSED, _tree(linkage.METHODS), _tree_work, "fastcluster"),
    Call(linkage.FIT, _estimator_tree, _tree_work, "quitefastmst", weights=True),
    Call(linkage.CUT, _estimator_tree, lambda n, d, k, params: _tree_work(n, d, k, params) / 10, "scipy"),
    Call(mixture.EM, lambda dice, k: {**_mixture(dice, k), "iters": 10}, _mixture_work(3), "daal4py",
         weights=True),
    Call(mixture.DEFAULT, _mixture, _mixture_work(20)),
    *(Call(job, _mixture, _mixture_work(1), batches=True)
      for job in (mixture.PREDICT, mixture.PREDICT_PROBA, mixture.SCORE_SAMPLES)),
    Call(mixture.SCORE, _mixture, _mixture_work(1)),
    Call(mixture.DRAW, _mixture, _mixture_work(1)),
    Call(birch.TREE, _subclusters, lambda n, d, k, _: n * (d + 10) * 100, "betulars"),
    Call(birch.STREAM, _streamed(_subclusters), lambda n, d, k, _: n * (d + 400) * 100),
    Call(birch.LABELS, _few_subclusters, lambda n, d, k, _: n * (d + 400) * 100 + n * n * d / 10),
    Call(birch.PREDICT, _few_subclusters, lambda n, d, k, _: n * (d + 20) * 100, batches=True),
    Call(birch.TRANSFORM, _few_subclusters, lambda n, d, k, _: n * (d + 200) * 100, batches=True),
    Call(lvq.KOHONEN, _kohonen, lambda n, d, k, params: params["epochs"] * n * (k + 16) * (d + 3), "r-class"),
    Call(lvq.GLVQ, _prototypes, lambda n, d, k, _: n * (2e6 + 100 * k * d), "sklvq"),
    Call(lvq.STREAM, _streamed(_prototypes), lambda n, d, k, _: 5 * n * (k + 16) * (d + 3), "r-class"),
    Call(lvq.PREDICT, _prototypes, _per_centre(1), batches=True),
    Call(lvq.TRANSFORM, _prototypes, _per_centre(1, 30), batches=True),
    Call(silhouette.SCORE, lambda dice, k: {"metric": dice.usually("euclidean", METRICS, 0.5)},
         lambda n, d, k, params: n * n * (_pair_work(d, params) + 25)),
]
# Fitting is what users wait for, so the main fits come round more often.
MAIN_FITS = kmeans.LLOYD, kmeans.DEFAULT, dbscan.FIT, dbscan.FIT, linkage.TREE, mixture.EM, birch.TREE
CALLS += [next(call for call in CALLS if call.job is job) for job in MAIN_FITS]
# fmt: on


def _source(dice: Dice, call: Call, metric: str) -> tuple[str, int, int]:
    """A data set or a generator, with the most rows and the columns that it is to give."""
    if metric == "hamming" and "dna" in data_sets():
        return "dna", *data_sets()["dna"]
    if data_sets() and dice.chance(0.25):
        name = dice.one_of(list(data_sets()))
        return name, *data_sets()[name]
    if call.sparse and dice.chance(0.1):
        return "words", ROWS[1], dice.size(1000, 100_000)
    return dice.usually("blobs", ["uniform", "embed", "islands"], 0.4), ROWS[1], dice.size(*COLUMNS)


def _is_sensible(call: Call, source: str, d: int, metric: str) -> bool:
    """Leaves out directions in one column, the correlation of two, and rows of zeros."""
    needs_direction = call.job is kmeans.COSINE or metric in ("cosine", "correlation", "braycurtis")
    return not ((source == "embed" and d < 3) or (needs_direction and (d < 3 or source == "china_pixels")))


def draw(seed: int, number: int, scale: float, native: bool) -> Row:
    """Case `number` of a sweep. `scale` multiplies the work allowed, and `native` lets it call C++."""
    dice, call = Dice(seed, number), CALLS[number % len(CALLS)]
    while True:
        k = dice.size(*CLUSTERS) if dice.chance(0.5) else dice.size(2, 100)
        params = call.params(dice, k)
        metric = params.get("metric", "euclidean")
        source, most_rows, d = _source(dice, call, metric)
        stored = 300 if source == "words" else d
        if source == "geonames_west" and call.job in (dbscan.FIT, dbscan.PREDICT):
            metric = params["metric"] = "haversine"
            params.pop("p", None)
        least_rows = max(ROWS[0], 4 * k if {"k", "prototypes"} & set(params) else 0)
        sizes = [
            n
            for n in np.geomspace(least_rows, max(least_rows, most_rows), 200).round().astype(int).tolist()
            if n <= most_rows
            and max(n * stored, k * d) <= VALUES * scale
            and call.work(n, stored, k, params) <= WORK * scale
        ]
        if sizes and _is_sensible(call, source, d, metric):
            break
    n = sizes[-1] if dice.chance(0.4) else dice.one_of(sizes)

    is_dense = source != "words"
    native &= call.job.native is not None and is_dense and metric == "euclidean"
    native &= dice.chance(0.3)
    layouts = ["fortran", "sliced"] + ["pandas", "polars"] * (not native)
    if call.batches and not native and dice.chance(0.25):
        params |= {"batch": dice.size(1, 100), "calls": 20}
    # Repeated rows must leave enough distinct ones for the clusters.
    orders = ["sorted"] + ["duplicates"] * (n >= 40 * k or "k" not in params)
    return Row(
        f"{seed}-{number}",
        source,
        n,
        d,
        dice.one_of(["float32", "float64"]),
        call.job,
        params,
        call.first,
        TARGET,
        seed=dice.size(1, 1e9),
        layout=dice.usually("c", layouts) if is_dense else "c",
        order=dice.usually("given", orders, 0.7) if is_dense else "given",
        weighted=call.weights and dice.chance(0.2),
        threads=dice.one_of([1, 2]),
        native=native,
    )
