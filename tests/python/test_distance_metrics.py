"""Every metric, through DBSCAN, the k-distance curve and the silhouette, against a matrix of distances."""

import threading

import numpy as np
import pytest
import scipy.cluster.hierarchy
import scipy.sparse
import sklearn.cluster
import sklearn.metrics
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import distance
from scipy.spatial.distance import cdist
from sklearn.exceptions import EfficiencyWarning

import covey
from covey.metrics import silhouette_samples

BOOLEAN = ["jaccard", "dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule"]
REAL = ["euclidean", "correlation", "canberra", "braycurtis", "nan_euclidean", "seuclidean", "mahalanobis"]


def rows_for(metric, cols, dtype):
    rng = np.random.default_rng(cols)
    X = 2 * rng.normal(size=(5, cols))[rng.integers(5, size=400)] + rng.normal(size=(400, cols))
    if metric in [*BOOLEAN, "hamming"]:
        X = np.trunc(X / 2)
        X[np.arange(400), rng.integers(cols, size=400)] = -1
    if metric == "nan_euclidean":
        X[:, 1:][rng.random((400, cols - 1)) < 0.2] = np.nan
    return X.astype(dtype)


def all_distances(X, metric, params):
    X = X.astype(float)
    if metric == "nan_euclidean":
        found = np.sqrt([np.nanmean((X - row) ** 2, axis=1) * X.shape[1] for row in X])
    else:
        found = cdist(*2 * [X != 0 if metric in BOOLEAN else X], metric, **params)
    np.fill_diagonal(found, 0)
    return found


def check_all_uses(X, metric, params, distances):
    least = np.sort(distances, axis=1)
    levels = np.unique(distances.round(9))
    above = np.searchsorted(levels, np.median(least[:, 7]) + 1e-9)
    eps = (levels[above - 1] + levels[above]) / 2
    model = covey.DBSCAN(eps, min_samples=8, metric=metric, metric_params=params).fit(X)
    expected = sklearn.cluster.DBSCAN(eps, min_samples=8, metric="precomputed").fit(distances)
    assert_array_equal(model.core_sample_indices_, expected.core_sample_indices_)
    assert_array_equal(model.labels_, expected.labels_)
    assert_array_equal(model.predict(X), model.labels_)
    curve = covey.suggest_eps(X, 150, metric, metric_params=params).curve
    assert_allclose(curve, np.sort(least[:, 149]), rtol=1e-10, atol=1e-14)
    labels = np.arange(X.shape[0]) % 3
    assert_allclose(
        silhouette_samples(X, labels, metric=metric, **params),
        sklearn.metrics.silhouette_samples(distances, labels, metric="precomputed"),
        atol=1e-10,
    )


@pytest.mark.parametrize(("cols", "dtype"), [(5, np.float64), (12, np.float32), (101, np.float64)])
@pytest.mark.parametrize("metric", [*REAL, "hamming", *BOOLEAN])
def test_named_metrics_never_call_python(metric, cols, dtype, monkeypatch):
    X = rows_for(metric, cols, dtype)
    params = {
        "seuclidean": {"V": np.arange(1.0, cols + 1)},
        "mahalanobis": {"VI": np.eye(cols) + 1},
    }.get(metric, {})
    distances = all_distances(X, metric, params)
    monkeypatch.setattr("sklearn.metrics.pairwise_distances", None)
    check_all_uses(X, metric, params, distances)


@pytest.mark.parametrize("cols", [3, 9])
@pytest.mark.parametrize(
    ("p", "is_weighted"), [(0.5, False), (1.5, True), (3, True), (40, False), (0.5, True)]
)
def test_minkowski_powers(p, is_weighted, cols):
    X = rows_for("minkowski", cols, np.float32)
    params = {"p": p} | ({"w": np.arange(cols) / 2} if is_weighted else {})
    check_all_uses(X, "minkowski", params, all_distances(X, "minkowski", params))


@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_wide_rows_that_cancel(offset):
    X = np.tile(rows_for("euclidean", 130, np.float64)[:100], (4, 1)) + offset
    X[::3, 0] += 1e-4
    check_all_uses(X, "euclidean", {}, cdist(X, X))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sparse_rows_with_some_full_columns(metric):
    X = rows_for(metric, 200, np.float64)
    X[np.random.default_rng(0).random(X.shape) > 2 / np.arange(1, 201)] = 0
    check_all_uses(scipy.sparse.csr_array(X), metric, {}, all_distances(X, metric, {}))


@pytest.mark.parametrize(
    ("metric", "X"),
    [("dice", [[0, 0], [0, 0], [1, 1], [1, 1]]), ("nan_euclidean", [[1, None], [None, 9], [5, 5], [5, 5]])],
)
def test_an_undefined_distance_makes_no_neighbours_and_no_score(metric, X):
    X = np.array(X, float)
    assert covey.DBSCAN(min_samples=2, metric=metric).fit_predict(X).tolist() == [-1, -1, 0, 0]
    with pytest.raises(ValueError, match="NaN"):
        silhouette_samples(X, [0, 0, 1, 1], metric=metric)
    with pytest.raises(ValueError, match="finite"):
        covey.linkage(X, "average", metric)


@pytest.mark.parametrize(
    ("metric", "X", "message"),
    [
        ("nan_euclidean", [[1, np.nan], [np.inf, 0]], "infinity .* row 1, column 0"),
        ("correlation", [[1, 2], [3, 3]], "Row 1 of X is constant"),
        ("jaccard", scipy.sparse.eye(2), "dense rows"),
    ],
)
def test_rows_that_a_metric_cannot_measure_are_refused(metric, X, message):
    with pytest.raises(ValueError, match=message):
        covey.DBSCAN(metric=metric).fit(X)


def test_a_callable_is_only_trusted_with_the_triangle_inequality_on_request():
    X = rows_for("euclidean", 2, np.float64)[:200]

    def fit(power, algorithm):
        calls = []

        def metric(a, b, power):
            calls.append(threading.get_ident())
            return abs(complex(*(a - b))) ** power

        model = covey.DBSCAN(0.5**power, metric=metric, metric_params={"power": power}, algorithm=algorithm)
        assert_array_equal(model.fit_predict(X), covey.DBSCAN(0.5).fit_predict(X))
        assert_array_equal(model.predict(X[:20]), model.labels_[:20])
        assert set(calls) == {threading.get_ident()}
        return len(calls)

    assert fit(1, "ball_tree") < fit(4, "auto") / 5


def test_many_rows_under_a_callable_get_a_hint():
    with pytest.warns(EfficiencyWarning, match="ball_tree"), pytest.raises(ZeroDivisionError):
        covey.DBSCAN(metric=lambda a, b: 1 / 0).fit(np.zeros((6000, 1)))


def test_a_callable_may_raise_or_take_sparse_rows():
    with pytest.raises(ZeroDivisionError):
        covey.DBSCAN(metric=lambda a, b: 1 / 0).fit(np.eye(3))
    model = covey.DBSCAN(min_samples=2, metric=lambda a, b: abs(a - b).sum())
    X = np.eye(3)[[0, 0, 1]]
    assert model.fit_predict(scipy.sparse.csr_matrix(X)).tolist() == [0, 0, -1]


def test_scipys_functions_count_as_their_names():
    X = np.random.default_rng(0).random((20_000, 2))  # too many for a call a pair
    expected = covey.DBSCAN(0.01, metric="manhattan").fit_predict(X)
    assert_array_equal(covey.DBSCAN(0.01, metric=distance.cityblock).fit_predict(X), expected)


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
@pytest.mark.parametrize(
    "groups",  # each is its rows, its start and its width
    [
        [(20, 0, 1e-8), (40, 1.7e9, 1e6)],
        [(1, 0, 0), (59, 1.7e9, 1)],
        [(5, 0, 1), (55, 1.7e9, 1)],
        [(45, 0, 1), (15, 1.7e9, 1)],
        [(30, 1.2e9, 1), (30, 1.7e9, 1)],
    ],
)
def test_mapped_rows_keep_their_digits_among_timestamps(metric, groups):
    rng = np.random.default_rng(0)
    X = np.vstack([start + width * rng.random((rows, 1)) for rows, start, width in groups])
    matrix = distance.squareform(distance.pdist(X, metric))
    wanted = scipy.cluster.hierarchy.linkage(X, "average", metric)
    assert_allclose(covey.linkage(X, "average", metric), wanted, rtol=1e-7)
    assert_allclose(covey.suggest_eps(X, 3, metric).curve, np.sort(np.sort(matrix)[:, 2]), rtol=1e-7)
    labels = np.arange(60) // 10
    wanted = sklearn.metrics.silhouette_samples(matrix, labels, metric="precomputed")
    assert_allclose(silhouette_samples(X, labels, metric=metric), wanted, atol=1e-7)


def test_rows_that_share_a_missing_timestamp_keep_their_mahalanobis_distances():
    rng = np.random.default_rng(0)
    X = np.c_[1.7e9 + 1e6 * rng.random(300), rng.random(300)]
    X[1:4] = [[0, 1e-18], [0, 2e-18], [0, 5e-18]]
    wanted = scipy.cluster.hierarchy.linkage(X, "single", "mahalanobis")
    assert_allclose(covey.linkage(X, "single", "mahalanobis")[:, 2], wanted[:, 2], rtol=1e-6)


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
@pytest.mark.parametrize(
    "times", [1.7e15 + np.arange(12) ** 2, 1.7e9 + np.arange(500) / 2**22], ids=["few", "dense"]
)
def test_close_times_far_from_the_rest_keep_their_distances(metric, times):
    X = np.r_[np.random.default_rng(0).normal(size=1000) * times[0] / 1e3, times][:, None]
    wanted = scipy.cluster.hierarchy.linkage(X, "single", metric)
    assert_allclose(covey.linkage(X, "single", metric)[:, 2], wanted[:, 2], rtol=1e-6)


def test_rows_that_share_a_fill_value_keep_their_mahalanobis_distances():
    labels = np.arange(40) // 10
    X = np.random.default_rng(0).normal(size=(40, 2)) / 10 + np.outer(labels % 2, [0, 1])
    X[labels > 1, 0] = 1e20
    given = {"metric": "mahalanobis", "VI": np.array([[2, 0.5], [0.5, 1]])}
    wanted = sklearn.metrics.silhouette_samples(distance.cdist(X, X, **given), labels, metric="precomputed")
    assert_allclose(silhouette_samples(X, labels, **given), wanted, atol=1e-9)


@pytest.mark.slow
def test_many_timestamps_with_sentinels_need_no_matrix():
    X = 1.7e9 + 86400 * np.random.default_rng(0).random((200_000, 1))  # whose matrix would take 160 GB
    X[5:7, 0] = 0, -1
    assert covey.linkage(X, "average", "seuclidean")[-1, 2] == pytest.approx(np.median(X) / X.std(), rel=1e-4)


def test_a_minkowski_power_whose_distances_overflow_is_refused():
    X = np.random.default_rng(0).random((6, 100))
    with pytest.raises(ValueError, match="overflow with p"):
        silhouette_samples(X, [0, 1] * 3, metric="minkowski", p=0.005)


@pytest.mark.parametrize("metric", ["canberra", "braycurtis", "correlation"])
def test_single_linkage_orders_children_as_sklearn_does(metric):
    X = np.random.default_rng(0).random((40, 4))
    ours, theirs = (
        make(linkage="single", metric=metric)
        for make in (covey.AGNES, sklearn.cluster.AgglomerativeClustering)
    )
    assert_array_equal(ours.fit(X).children_, theirs.fit(X).children_)
