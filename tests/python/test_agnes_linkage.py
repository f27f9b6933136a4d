import itertools

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics.pairwise import haversine_distances

import covey
from child_process import linux_only, peak_growths

METHODS = ["single", "complete", "average", "weighted", "ward", "centroid", "median"]
ANY_METRIC = METHODS[:4]
rng = np.random.default_rng


def blobs(rows, columns):
    random = rng(rows + columns)
    return 5 * random.normal(size=(12, columns))[random.integers(12, size=rows)] + random.normal(
        size=(rows, columns)
    )


def assert_same_tree(got, wanted, rtol=1e-10):
    assert_array_equal(got[:, [0, 1, 3]], wanted[:, [0, 1, 3]])
    assert_allclose(got[:, 2], wanted[:, 2], rtol=rtol, atol=1e-15)


@pytest.mark.parametrize("shape", [(2, 1), (3, 2), (90, 5), (1700, 2), (1700, 7), (1700, 40)], ids=str)
@pytest.mark.parametrize("method", METHODS)
def test_equals_scipy_on_points(method, shape):
    X = blobs(*shape)
    assert_same_tree(covey.linkage(X, method), hierarchy.linkage(X, method))


@pytest.mark.parametrize("method", METHODS)
def test_equals_scipy_on_condensed_distances(method):
    distances = pdist(blobs(700, 6))
    distances.flags.writeable = False
    assert_same_tree(covey.linkage(distances, method), hierarchy.linkage(distances, method))
    strided = rng(0).permutation(np.arange(1, 381, dtype=np.float32))[::-2] + 1000
    assert_same_tree(covey.linkage(strided, method), hierarchy.linkage(strided, method))


@pytest.mark.parametrize("method", ["single", "average"])
def test_condensed_values_may_be_negative(method):
    values = rng(0).normal(size=45)
    assert_same_tree(covey.linkage(values, method), hierarchy.linkage(values, method))


@pytest.mark.parametrize(
    "metric", ["cityblock", "chebyshev", "sqeuclidean", "cosine", "correlation", "seuclidean"]
)
@pytest.mark.parametrize("method", ANY_METRIC)
def test_equals_scipy_under_other_metrics(method, metric):
    X = blobs(300, 9)
    assert_same_tree(covey.linkage(X, method, metric), hierarchy.linkage(X, method, metric), 1e-9)


@pytest.mark.parametrize("metric", ["jensenshannon", "js", "Euclidean", "cheby", "cos", "co", "mahal", "se"])
def test_takes_the_metric_names_that_only_scipy_has(metric):
    X = np.abs(blobs(60, 5))
    assert_same_tree(covey.linkage(X, "average", metric), hierarchy.linkage(X, "average", metric), 1e-9)


@pytest.mark.parametrize("method", ANY_METRIC)
def test_measures_on_the_globe(method):
    degrees = rng(1).uniform([-80, -180], [80, 180], (1700, 2))
    wanted = hierarchy.linkage(squareform(haversine_distances(np.radians(degrees)), checks=False), method)
    assert_same_tree(covey.linkage(np.radians(degrees), method, "haversine"), wanted, 1e-7)
    assert_same_tree(covey.linkage(degrees, method, "geo"), wanted * [1, 1, 6371008.8, 1], 1e-7)


@pytest.mark.parametrize("method", METHODS)
def test_takes_sparse_rows(method):
    X = scipy.sparse.random_array((120, 40), density=0.4, rng=rng(2))
    assert_same_tree(covey.linkage(X, method), hierarchy.linkage(X.toarray(), method), 1e-8)


@pytest.mark.parametrize("method", METHODS)
def test_equal_sparse_rows_merge_first(method):
    distinct = scipy.sparse.random_array((30, 40), density=0.4, rng=rng(2), format="csr")
    X = distinct[rng(3).integers(30, size=100_000)]  # far too many for a matrix
    assert_allclose(covey.linkage(X, method), covey.linkage(X.toarray(), method), rtol=1e-8)
    assert not covey.linkage(distinct[[4] * 50], method)[:, 2].any()


def test_takes_a_function_of_two_rows():
    X = blobs(30, 3)
    got = covey.linkage(X.tolist(), "average", lambda u, v: np.abs(u - v).sum())
    assert_same_tree(got, hierarchy.linkage(X, "average", "cityblock"))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("columns", [2, 40])
def test_far_groups_keep_their_digits(method, columns):
    X = blobs(400, columns)
    X[::2] += 1.7e9
    assert_same_tree(covey.linkage(X, method), hierarchy.linkage(X, method), 1e-9)


@pytest.mark.parametrize(
    ("method", "metric"), [*((method, "euclidean") for method in METHODS[4:]), ("average", "sqeuclidean")]
)
@pytest.mark.parametrize("columns", [2, 20])
def test_centers_keep_their_digits_under_an_offset(method, metric, columns):
    X = 1.7e12 + 0.1 * rng(0).normal(size=(1900, columns)) * np.geomspace(1, 1 + 60 / columns**2, columns)
    got, wanted = (covey.linkage(rows, method, metric) for rows in (X, X - 1.7e12))
    assert_allclose(np.sort(got[:, 2])[-200:], np.sort(wanted[:, 2])[-200:], rtol=1e-9)


@pytest.mark.parametrize("unit", [1, 0.1, 1e9 + 1])
def test_long_rows_on_a_lattice_keep_their_ties(unit):
    bits = rng(0).integers(2, size=(150, 60))
    got, wanted = covey.linkage(bits * float(unit), "complete"), covey.linkage(pdist(bits), "complete")
    assert_array_equal(got[:, :2], wanted[:, :2])


@pytest.mark.parametrize("method", METHODS)
def test_many_identical_rows(method):
    tree = covey.linkage(np.ones((200_000, 2)), method)
    assert not tree[:, 2].any()
    assert tree[-1, 3] == 200_000


def test_single_linkage_of_a_line_is_its_gaps():
    gaps = np.arange(1.0, 100_000)
    assert_array_equal(covey.linkage(np.r_[0, np.cumsum(gaps)][:, None])[:, 2], gaps)


@pytest.mark.parametrize("shape", [(60_000, 2), (20_000, 4), (3000, 33)], ids=str)
def test_large_ward_tree_adds_up_to_the_sum_of_squares(shape):
    X = blobs(*shape).round(1)
    tree = covey.linkage(X, "ward", n_jobs=3)
    assert (tree[:, 2] ** 2).sum() / 2 == pytest.approx(X.var(axis=0).sum() * len(X), rel=1e-11)
    assert hierarchy.is_monotonic(tree)
    assert_array_equal(tree, covey.linkage(X, "ward", n_jobs=1))


def test_large_single_linkage_is_the_spanning_tree():
    X = blobs(30_000, 2)
    triangles = scipy.spatial.Delaunay(X).simplices
    a, b = np.unique(np.sort(np.r_[triangles[:, :2], triangles[:, 1:], triangles[:, ::2]]), axis=0).T
    graph = scipy.sparse.csr_array((np.linalg.norm(X[a] - X[b], axis=1), (a, b)), shape=(len(X), len(X)))
    wanted = np.sort(scipy.sparse.csgraph.minimum_spanning_tree(graph).data)
    assert_allclose(covey.linkage(X)[:, 2], wanted, rtol=1e-12)
    assert_array_equal(covey.linkage(X.round(1), n_jobs=1), covey.linkage(X.round(1), n_jobs=3))


def tour_length(tree, square):
    order = hierarchy.leaves_list(tree)
    return square[order[:-1], order[1:]].sum()


@pytest.mark.parametrize("method", ["single", "average", "centroid"])
def test_optimal_ordering_is_the_best_of_all_flips(method):
    X = blobs(9, 3)
    square, plain = squareform(pdist(X)), covey.linkage(X, method)
    flipped = plain[:, [1, 0, 2, 3]]
    lengths = [
        tour_length(np.where(np.array(flips)[:, None], flipped, plain), square)
        for flips in itertools.product([0, 1], repeat=8)
    ]
    for given in X, pdist(X):
        ordered = covey.linkage(given, method, optimal_ordering=True)
        assert tour_length(ordered, square) == pytest.approx(min(lengths))
        assert_array_equal(np.sort(ordered[:, :2]), plain[:, :2])


@pytest.mark.parametrize("method", ["single", "ward"])
def test_optimal_ordering_finds_the_order_of_a_line(method):
    X = rng(3).random((700, 1))
    steps = np.diff(X[hierarchy.leaves_list(covey.linkage(X, method, optimal_ordering=True)), 0])
    assert (steps > 0).all() or (steps < 0).all()


def test_optimal_ordering_is_no_longer_than_scipys():
    X = blobs(250, 5)
    ours, theirs = (link(X, "average", optimal_ordering=True) for link in (covey.linkage, hierarchy.linkage))
    assert tour_length(ours, squareform(pdist(X))) <= tour_length(theirs, squareform(pdist(X))) + 1e-9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1.0, 2.0],), "no such number"),
        (([],), "empty distance matrix"),
        (([1.0, np.nan, 2.0],), "rows 0 and 2"),
        (([1.0, 2.0, np.inf], "average"), "rows 1 and 2"),
        (([1.0, -2.0, 3.0], "ward"), "rows 0 and 2"),
        (([[1.0, 2.0]],), "minimum of 2"),
        ((np.ones((2, 2, 2)),), "2D"),
        (([[1.0], [np.nan]],), "NaN at row 1"),
        ((np.eye(3), "nearest"), "'method'"),
        ((np.eye(3), "median", "cosine"), "euclidean"),
        (([[0.0], [1.0]], "single", "cosine"), "zero vector"),
        ((np.eye(3), "single", lambda u, v: np.inf), "finite"),
    ],
)
def test_refuses_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        covey.linkage(*arguments)


def test_warns_of_a_square_distance_matrix():
    with pytest.warns(hierarchy.ClusterWarning, match="uncondensed"):
        covey.linkage(squareform(pdist(blobs(5, 2))))


@pytest.mark.parametrize(
    "options", [{"metric": "cityblock"}, {"metric": "euclidean"}, {"optimal_ordering": True}]
)
def test_refuses_a_matrix_that_cannot_fit(options):
    with pytest.raises(MemoryError, match="needs"):
        covey.linkage(rng(0).random((1_200_000, 11), np.float32), "complete", **options)


@linux_only
def test_holds_no_matrix_where_it_promises_none():
    growths = peak_growths("""
        import functools, numpy as np, covey
        linkage = functools.partial(covey.linkage, n_jobs=2)
        low, high = (np.random.default_rng(0).normal(size=shape) for shape in [(10_000, 3), (6000, 16)])
        for method in "complete", "average", "weighted":
            measure(linkage, low, method, "cityblock")
        for method in "single", "ward", "centroid", "median":
            measure(linkage, high, method)
        measure(linkage, high, "average", "cosine")
    """)
    assert max(growths) < 70e6  # the smaller matrix would take 144 MB
