import pytest

from child_process import linux_only, peak_growths


@linux_only
@pytest.mark.parametrize(
    ("rows", "cols", "eps", "metric", "gap"),
    [
        (1_000_000, 2, 0.004, "euclidean", 0),
        (12_000, 256, 6.1, "euclidean", 0),
        (40_000, 200, 10, "euclidean", 1e4),
        (600_000, 16, 0.5, "cosine", 0),
        (12_000, 400, 0.3, "cosine", 0),
    ],
)
def test_memory_stays_within_its_bound(rows, cols, eps, metric, gap):
    (growth,) = peak_growths(f"""
        import numpy as np, covey
        X = np.random.default_rng(0).random(({rows}, {cols}), np.float32)
        X[:, 0] += {gap} * (np.arange(len(X), dtype=np.float32) // 100)
        model = covey.DBSCAN({eps}, min_samples=50, metric="{metric}", n_jobs=2).fit(X[:100])
        measure(lambda: model.fit(X).predict(X[:10]))
    """)
    assert growth < 3 * (4 * rows * cols) + 64 * rows
