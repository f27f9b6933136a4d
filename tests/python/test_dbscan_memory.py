import pytest

from child_process import linux_only, run_python


@linux_only
@pytest.mark.parametrize(
    ("rows", "cols", "eps", "metric", "gap"),
    [
        (1_000_000, 2, 0.004, "euclidean", 0),
        (12_000, 256, 6.1, "euclidean", 0),
        (40_000, 200, 10, "euclidean", 1e4),
        (600_000, 16, 0.5, "cosine", 0),
    ],
)
def test_memory_stays_within_its_bound(rows, cols, eps, metric, gap):
    script = f"""
import numpy as np, covey
peak = lambda: 1024 * int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])
X = np.random.default_rng(0).random(({rows}, {cols}), np.float32)
X[:, 0] += {gap} * (np.arange(len(X), dtype=np.float32) // 100)
model = covey.DBSCAN({eps}, min_samples=50, metric="{metric}", n_jobs=2).fit(X[:100])
before = peak()
model.fit(X).predict(X[:10])
print((peak() - before) / (3 * X.nbytes + 64 * len(X)))
"""
    assert float(run_python(script)) < 1
