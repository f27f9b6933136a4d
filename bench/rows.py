"""The rows. A target is the fastest peer's time divided by covey's, in the same run."""

from dataclasses import replace
from typing import Any

from .jobs import birch, dbscan, kmeans, linkage, lvq, mixture, silhouette
from .race import Job, Row

F32, F64 = "float32", "float64"
Input = tuple[str, int | None, int | None]


def blobs(n: int, d: int) -> Input:
    return "blobs", n, d


def embed(n: int, d: int) -> Input:
    return "embed", n, d


def named(name: str) -> Input:
    return name, None, None


def row(name: str, data: Input, dtype: str, job: Job, first: str, target: float, **params: Any) -> Row:
    return Row(name, *data, dtype, job, params, first, target)


def extra(name: str, data: Input, dtype: str, job: Job, first: str = "sklearn", **params: Any) -> Row:
    """Another call that users make on large inputs; all have the same modest target."""
    return replace(row(name, data, dtype, job, first, 2, **params), extra=True)


# fmt: off
ROWS = [
    row("lloyd-low", blobs(1_000_000, 2), F64, kmeans.LLOYD, "sklearn", 12, k=100, iters=30),
    row("lloyd-pixels", named("china_pixels"), F32, kmeans.LLOYD, "faiss", 8, k=64, iters=30),
    row("lloyd-mid", blobs(500_000, 16), F32, kmeans.LLOYD, "sklearn", 4, k=64, iters=30),
    row("lloyd-few", blobs(1_000_000, 32), F64, kmeans.LLOYD, "sklearn", 5, k=8, iters=30),
    row("lloyd-uniform", ("uniform", 200_000, 32), F32, kmeans.LLOYD, "sklearn", 2.5, k=128, iters=30),
    row("lloyd-embed", embed(100_000, 384), F32, kmeans.LLOYD, "superkmeans", 2, k=1024, iters=20),
    row("kmeans-seeding", blobs(200_000, 32), F32, kmeans.SEEDING, "fastkmeanspp", 4, k=256),
    row("kmeans-default", blobs(200_000, 32), F32, kmeans.DEFAULT, "sklearnex", 8, k=100),
    row("kmeans-tiny", blobs(1000, 4), F64, kmeans.DEFAULT, "sklearnex", 4, k=5),
    row("kmeans-predict-one", blobs(100_000, 16), F64, kmeans.PREDICT, "sklearn", 20,
        k=64, batch=1, calls=2000),

    row("family-bisect", blobs(500_000, 16), F64, kmeans.BISECT, "sklearn", 5, k=128),
    row("family-refine", named("birch1"), F64, kmeans.REFINE, "bkmeans", 10, k=100),
    row("family-sparse", ("words", 100_000, 50_000), F32, kmeans.LLOYD, "sklearnex", 3, k=64, iters=10),

    row("dbscan-plane", blobs(1_000_000, 2), F64, dbscan.FIT, "dbscan", 5, eps=0.02, min_samples=10),
    row("dbscan-dense", blobs(2_000_000, 2), F64, dbscan.FIT, "dbscan", 5, eps=0.5, min_samples=100),
    row("dbscan-space", blobs(1_000_000, 3), F64, dbscan.FIT, "dbscan", 5, eps=0.15, min_samples=10),
    row("dbscan-mid", blobs(100_000, 8), F64, dbscan.FIT, "dbscan", 4, eps=1.2, min_samples=10),
    row("dbscan-high", embed(30_000, 128), F32, dbscan.FIT, "sklearnex", 3, eps=0.75, min_samples=5),
    row("dbscan-geo", named("geonames_west"), F64, dbscan.FIT, "sklearn", 40,
        eps=25 / 6371, min_samples=10, metric="haversine"),

    row("agnes-single-low", blobs(500_000, 3), F64, linkage.TREE, "quitefastmst", 2, method="single"),
    row("agnes-single-high", blobs(20_000, 64), F64, linkage.TREE, "quitefastmst", 8, method="single"),
    row("agnes-ward-low", blobs(30_000, 2), F64, linkage.TREE, "fastcluster-vector", 40, method="ward"),
    row("agnes-ward-high", blobs(15_000, 64), F64, linkage.TREE, "fastcluster", 12, method="ward"),
    row("agnes-average", blobs(20_000, 8), F64, linkage.TREE, "fastcluster", 6, method="average"),
    row("agnes-complete", embed(10_000, 384), F32, linkage.TREE, "fastcluster", 12,
        method="complete", metric="cosine"),

    row("em-low", blobs(500_000, 2), F64, mixture.EM, "daal4py", 2.5, k=16, covariance="full", iters=20),
    row("em-mid", blobs(100_000, 16), F64, mixture.EM, "daal4py", 4, k=32, covariance="full", iters=20),
    row("em-high", embed(20_000, 128), F64, mixture.EM, "daal4py", 3, k=16, covariance="full", iters=10),
    row("em-diag", blobs(200_000, 64), F64, mixture.EM, "daal4py", 5, k=64, covariance="diag", iters=20),
    row("em-default", blobs(100_000, 8), F64, mixture.DEFAULT, "sklearn", 25, k=20),

    row("birch-low", blobs(500_000, 2), F64, birch.TREE, "betulars", 2.5, threshold=0.3),
    row("birch-mid", blobs(200_000, 32), F64, birch.TREE, "betulars", 2, threshold=4.5),
    row("birch-labels", blobs(500_000, 2), F64, birch.LABELS, "sklearn", 100, threshold=0.3, k=50),

    row("lvq-kohonen", named("letter"), F64, lvq.KOHONEN, "r-class", 8, prototypes=10, epochs=20),
    row("lvq-glvq", named("satimage"), F64, lvq.GLVQ, "sklvq", 100, prototypes=4),

    row("silhouette", blobs(30_000, 16), F64, silhouette.SCORE, "sklearn", 10),

    extra("kmeans-predict", blobs(1_000_000, 16), F32, kmeans.PREDICT, k=64),
    extra("kmeans-transform", blobs(500_000, 16), F64, kmeans.TRANSFORM, k=64),
    extra("kmeans-score", blobs(1_000_000, 16), F64, kmeans.SCORE, k=64),
    extra("em-tied", blobs(100_000, 16), F64, mixture.EM, k=16, covariance="tied", iters=10),
    extra("em-spherical", blobs(100_000, 32), F64, mixture.EM, k=32, covariance="spherical", iters=10),
    extra("em-float32", blobs(100_000, 16), F32, mixture.EM, "daal4py", k=16, covariance="full", iters=10),
    extra("em-predict-proba", blobs(300_000, 16), F64, mixture.PREDICT_PROBA, k=16, covariance="full"),
    extra("em-score-samples", blobs(300_000, 16), F64, mixture.SCORE_SAMPLES, k=16, covariance="full"),
    extra("birch-predict", blobs(500_000, 2), F64, birch.PREDICT, threshold=0.3, k=50),
]
# fmt: on
