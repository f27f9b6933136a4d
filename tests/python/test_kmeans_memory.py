"""The memory bounds of docs/kmeans.md, as growth of the peak resident size."""

import numpy as np
import pytest

import covey
from child_process import linux_only, run_python

THREADS = 2
SLACK = 6e6  # stacks, scratch, and rounding up to huge pages


@linux_only
@pytest.mark.parametrize(
    ("rows", "cols", "k", "dtype", "order"),
    [
        (600_000, 2, 600, "float32", "C"),
        (200_000, 32, 700, "float64", "F"),
        (30_000, 400, 200, "float32", "C"),
    ],
)
def test_fit_and_predict_stay_within_their_bounds(rows, cols, k, dtype, order):
    # The fixed threshold makes glibc return freed blocks, so that one call cannot hide in another's memory.
    printed = run_python(
        f"""
        import numpy as np, covey
        def growth(call):
            def status(field): return int(open("/proc/self/status").read().split(field)[1].split()[0]) * 1024
            with open("/proc/self/clear_refs", "w") as peak: peak.write("5")
            before = status("VmRSS:")
            call(X)
            return status("VmHWM:") - before
        X = np.random.default_rng(0).random(({rows}, {cols})).astype("{dtype}", order="{order}")
        model = covey.KMeans({k}, max_iter=4, n_init=2, random_state=0, n_jobs={THREADS}).fit(X[:2000])
        print(growth(model.fit), growth(model.predict))
        """,
        MALLOC_MMAP_THRESHOLD_="131072",
    )
    fit, predict = map(int, printed.split())
    model = 8 * k * cols
    input_size = rows * cols * np.dtype(dtype).itemsize
    assert 4 * rows < fit < input_size + 100 * rows + 4 * THREADS * model + 8 * cols**2 + SLACK
    assert predict < 4 * rows + 2 * model + SLACK


def test_a_job_beyond_memory_is_refused_with_its_size():
    endless = np.broadcast_to(np.zeros(2), (10**13, 2))
    with pytest.raises(MemoryError, match=r"needs [\d.]+ GB"):
        covey.KMeans().fit(endless)
    model = covey.KMeans(2).fit(np.eye(2))
    for query in model.transform, model.predict:
        with pytest.raises(MemoryError, match=r"needs [\d.]+ GB"):
            query(endless)
