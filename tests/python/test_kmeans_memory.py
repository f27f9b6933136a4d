"""The memory bounds of docs/kmeans.md, as growth of the peak resident size."""

import numpy as np
import pytest

import covey
from child_process import linux_only, peak_growths

THREADS = 2
SLACK = 6e6  # stacks, scratch, and rounding up to huge pages


def growth_of_fit_and_predict(data, *models):
    """A pair of byte counts for each model. The arguments are source code."""
    growths = peak_growths(f"""
        import numpy as np, scipy.sparse
        from covey import BisectingKMeans, KMeans
        rng = np.random.default_rng(0)
        X = {data}
        for model in [{", ".join(models)}]:
            model.set_params(max_iter=4, random_state=0, n_jobs={THREADS}).fit(X[:2000])
            measure(model.fit, X)
            measure(model.predict, X)
    """)
    return np.reshape(growths, (len(models), 2))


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
    fit, predict = growth_of_fit_and_predict(
        f"rng.random(({rows}, {cols})).astype('{dtype}', order='{order}')", f"KMeans({k}, n_init=2)"
    )[0]
    model = 8 * k * cols
    input_size = rows * cols * np.dtype(dtype).itemsize
    assert 4 * rows < fit < input_size + 100 * rows + 4 * THREADS * model + 8 * cols**2 + SLACK
    assert predict < 4 * rows + 2 * model + SLACK


@linux_only
def test_cosine_makes_no_copy_of_its_own_and_bisecting_at_most_two():
    rows, input_size = 40_000, 40_000 * 256 * 4
    drawn, seeded, bisected = growth_of_fit_and_predict(
        f"rng.random(({rows}, 256), np.float32)",
        "KMeans(metric='cosine', init='random', n_init=1)",
        "KMeans(metric='cosine')",
        "BisectingKMeans(metric='cosine', init='k-means++')",
    )
    assert max(*drawn, *seeded, bisected[1]) < 120 * rows + SLACK
    assert bisected[0] < 2 * input_size + 150 * rows + SLACK


@linux_only
@pytest.mark.parametrize("index", ["int32", "int64"])
def test_sparse_rows_are_read_in_place(index):
    rows, stored, cols, k = 20_000, 250, 5000, 4  # a copy of the values or of the indices is 20 MB or more
    columns = f"np.arange({rows * stored}) % {stored} * 20 + rng.integers(20, size={rows * stored})"
    growths = growth_of_fit_and_predict(
        f"scipy.sparse.csr_array((rng.random({rows * stored}, np.float32), ({columns}).astype('{index}'), "
        f"np.arange({rows + 1}, dtype='{index}') * {stored}))",
        f"KMeans({k})",
        f"KMeans({k}, metric='cosine')",
        f"BisectingKMeans({k}, metric='cosine')",
    )
    assert growths.max() < 150 * rows + 64 * k * cols + SLACK


def test_a_job_beyond_memory_is_refused_with_its_size():
    endless = np.broadcast_to(np.zeros(2), (10**13, 2))
    with pytest.raises(MemoryError, match=r"needs [\d.]+ GB"):
        covey.KMeans().fit(endless)
    model = covey.KMeans(2).fit(np.eye(2))
    for query in model.transform, model.predict:
        with pytest.raises(MemoryError, match=r"needs [\d.]+ GB"):
            query(endless)
