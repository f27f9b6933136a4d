import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import kneighbors_graph, radius_neighbors_graph
from sklearn.utils.estimator_checks import check_estimator

from covey import DBSCAN


def blobs(rows=400, cols=3, seed=0):
    return make_blobs(rows, cols, centers=6, cluster_std=np.linspace(0.3, 1.5, 6), random_state=seed)[0]


def dense(matrix):
    return matrix.toarray() if scipy.sparse.issparse(matrix) else matrix


def assert_matches(model, expected):
    assert_array_equal(model.core_sample_indices_, expected.core_sample_indices_)
    assert_array_equal(model.labels_, expected.labels_)
    assert_array_equal(dense(model.components_), dense(expected.components_))


def check_against_scikit_learn(X, weights=None, **parameters):
    model = DBSCAN(**parameters).fit(X, sample_weight=weights)
    assert_matches(model, cluster.DBSCAN(**parameters).fit(X.astype(float), sample_weight=weights))
    assert 0 < len(model.core_sample_indices_) < X.shape[0]
    return model


def border_rule(near, model):
    labels = np.where(near[:, model.core_sample_indices_], model.labels_[model.core_sample_indices_], 2**30)
    least = labels.min(axis=1, initial=2**30)
    return np.where(least == 2**30, -1, least)


def test_passes_the_estimator_checks():
    check_estimator(DBSCAN(), on_skip=None)


def test_textbook_example(watermelon):
    first = [7, 2, 28, 23]
    order = np.r_[first, np.setdiff1d(np.arange(30), first)]
    model = DBSCAN(0.11).fit(watermelon[0][order])
    ids = order + 1
    assert set(ids[model.core_sample_indices_]) == {3, 5, 6, 8, 9, 13, 14, 18, 19, 24, 25, 28, 29}
    assert [set(ids[model.labels_ == label]) for label in range(-1, 4)] == [
        {11, 15},
        {6, 7, 8, 10, 12, 18, 19, 20, 23},
        {3, 4, 5, 9, 13, 14, 16, 17, 21},
        {1, 2, 22, 26, 29},
        {24, 25, 27, 28, 30},
    ]


@pytest.mark.parametrize(
    ("name", "eps", "metric"),
    [
        ("chameleon_t8_8k", 8, "euclidean"),
        ("birch1", 5000, "euclidean"),
        ("chainlink", 0.1, "euclidean"),
        ("letter", 2, "euclidean"),
        ("satimage", 120, "manhattan"),
        ("mnist_5k", 1300, "euclidean"),
        ("mnist_5k", 0.15, "cosine"),
    ],
)
def test_public_data(dataset, name, eps, metric):
    X = dataset(name)[0]
    X = X[:: 1 + X.size // 2_000_000][: 3000 if metric == "manhattan" else None]
    model = check_against_scikit_learn(X, eps=eps, min_samples=8, metric=metric)
    assert_array_equal(model.predict(X), model.labels_)


def test_towns_by_haversine_and_in_metres(dataset):
    towns = dataset("geonames_west")[0][::10]
    model = check_against_scikit_learn(np.radians(towns), eps=40e3 / 6371008.8, metric="haversine")
    assert_array_equal(DBSCAN(40e3, metric="geo").fit_predict(towns), model.labels_)


def test_clusters_cross_the_date_line_and_the_pole():
    places = [[10, 179.9999], [10, -179.9999], [89.9999, 0], [89.9999, 180], [10, 0]]
    assert DBSCAN(30, min_samples=2, metric="geo").fit_predict(places).tolist() == [0, 0, 1, 1, -1]


@settings(max_examples=60)
@given(
    st.integers(0, 2**32 - 1),
    st.integers(1, 1300),
    st.integers(1, 6),
    st.sampled_from([1.0, 0.1, 1e-7, 3e20]),
    st.sampled_from([np.float32, np.float64]),
    st.integers(1, 30),
)
def test_definition_on_lattices(seed, rows, cols, step, dtype, min_samples):
    rng = np.random.default_rng(seed)
    X = (step * rng.integers(0, 2 + rng.integers(40) // cols, (rows, cols))).astype(dtype)
    eps = step * rng.integers(1, 4)
    near = sum((column[:, None] - column) ** 2 for column in X.astype(float).T) <= eps * eps
    model = DBSCAN(eps, min_samples=min_samples).fit(X)
    expected = cluster.DBSCAN(0.5, min_samples=min_samples, metric="precomputed").fit(1.0 - near)
    assert_array_equal(model.core_sample_indices_, expected.core_sample_indices_)
    assert_array_equal(model.labels_, expected.labels_)
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize(
    "parameters",
    [
        {"metric": "l1", "eps": 1},
        {"metric": "chebyshev"},
        {"metric": "sqeuclidean"},
        {"metric": "minkowski", "p": 3},
        {"metric": "minkowski", "p": 1.5},
        {"metric": "minkowski", "p": 2, "metric_params": {"w": np.array([1, 2, 0.5])}},
        {"metric": "cosine", "eps": 0.001},
        {"metric": "canberra", "eps": 0.15},
        {"metric": "seuclidean", "metric_params": {"V": np.array([1, 2, 0.5])}},
        {"metric": lambda a, b: abs(a[0] - b[0]), "eps": 0.1},
    ],
)
def test_metrics(parameters):
    X = blobs(150 if callable(parameters["metric"]) else 1200)
    model = check_against_scikit_learn(X, **parameters)
    assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize("offset", [0, 1.7e9])
@pytest.mark.parametrize(
    ("metric", "params", "reduced", "limit"),
    [
        ("minkowski", {"w": [3, 0, 2]}, lambda d: d**2 @ [3, 0, 2], 9),
        ("minkowski", {"w": [3, 1, 2], "p": 1}, lambda d: abs(d) @ [3, 1, 2], 3),
        ("minkowski", {"w": [3, 1, 2], "p": 3}, lambda d: abs(d) ** 3 @ [3, 1, 2], 27),
        ("seuclidean", {"V": [0.125, 2, 1]}, lambda d: d**2 @ [8, 0.5, 1], 9),
        ("mahalanobis", {"VI": np.eye(3) + 2}, lambda d: (d**2).sum(-1) + 2 * d.sum(-1) ** 2, 9),
        ("mahalanobis", {"VI": np.ones((3, 3))}, lambda d: d.sum(-1) ** 2, 9),
    ],
)
def test_linear_maps_are_exact_on_a_lattice(metric, params, reduced, limit, offset):
    X = np.random.default_rng(0).integers(0, 20, (500, 3))
    near = reduced(X[:, None] - X) <= limit
    least = int(np.median(near.sum(axis=1)))
    model = DBSCAN(3, min_samples=least, metric=metric, metric_params=params).fit(X + offset)
    expected = cluster.DBSCAN(0.5, min_samples=least, metric="precomputed").fit(1.0 - near)
    assert_array_equal(model.core_sample_indices_, expected.core_sample_indices_)
    assert_array_equal(model.labels_, expected.labels_)
    for rows in slice(None), slice(7, 20):
        assert_array_equal(model.predict(X[rows] + offset), model.labels_[rows])


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_linear_maps_do_not_compare_all_pairs(metric, monkeypatch):
    monkeypatch.setattr("sklearn.metrics.pairwise_distances", None)
    X = blobs()
    model = DBSCAN(0.2, metric=metric).fit(X)
    assert_array_equal(model.predict(scipy.sparse.csr_array(X)), model.labels_)


@pytest.mark.parametrize("offset", [1e4, 5e6, 1e8])
@pytest.mark.parametrize("cols", [2, 20])
def test_float64_queries_are_not_rounded_to_a_float32_model(cols, offset):
    rng = np.random.default_rng(0)
    X = (offset + 10 * rng.normal(size=(300, cols))).astype(np.float32)
    steps = rng.normal(size=X.shape)
    queries = X + steps * (rng.uniform(0.999, 1.001, 300) / np.linalg.norm(steps, axis=1))[:, None]
    model = DBSCAN(1, min_samples=1).fit(X)
    assert_array_equal(model.predict(queries), border_rule(cdist(queries, X) <= 1, model))


def test_estimated_metric_parameters_come_from_all_the_rows():
    X = blobs(1200)
    model = DBSCAN(0.2, metric="mahalanobis").fit(X)
    distances = cdist(X, X, "mahalanobis", VI=np.linalg.inv(np.cov(X.T)))
    assert_array_equal(model.labels_, cluster.DBSCAN(0.2, metric="precomputed").fit_predict(distances))
    assert_array_equal(model.predict(X[:5]), model.labels_[:5])


@pytest.mark.parametrize("cols", [40, 1_000_000])
@pytest.mark.parametrize(("metric", "eps"), [("euclidean", 1), ("manhattan", 1.5), ("cosine", 0.2)])
def test_sparse_rows(metric, eps, cols):
    rng = np.random.default_rng(0)
    where = np.repeat(np.arange(1100), 3), rng.integers(40, size=3300) * (cols // 40)
    X = scipy.sparse.csr_matrix((rng.normal(size=3300), where), shape=(1100, cols))
    narrow = X[:, :: cols // 40]
    model = DBSCAN(eps, metric=metric).fit(X)
    assert_array_equal(model.labels_, check_against_scikit_learn(narrow, eps=eps, metric=metric).labels_)
    assert_array_equal(model.predict(X), model.labels_)


def test_sparse_and_dense_rows_mix():
    X = blobs() + 1e9
    for fitted, asked in (X, scipy.sparse.csr_array(X)), (scipy.sparse.csr_array(X), X):
        assert_array_equal(DBSCAN().fit(fitted).predict(asked), DBSCAN().fit_predict(X))


def test_precomputed_distances_and_graphs():
    X, queries = blobs(), blobs(50) + 0.01
    distances = pairwise_distances(X)
    model = check_against_scikit_learn(distances, metric="precomputed")
    near = cdist(queries, X)
    assert_array_equal(model.predict(near), border_rule(near <= 0.5, model))
    graph = radius_neighbors_graph(X, 0.8, mode="distance")
    assert_array_equal(DBSCAN(metric="precomputed").fit_predict(graph), model.labels_)
    assert_array_equal(DBSCAN(metric="precomputed").fit(graph).predict(graph), model.labels_)


def test_a_lone_core_reaches_itself_in_the_fitted_graph_but_not_in_another():
    X = np.array([[0.0], [1], [2], [9]])
    graph = radius_neighbors_graph(X, 1, mode="distance")
    model = DBSCAN(1, min_samples=3, metric="precomputed").fit(graph)
    assert model.predict(graph).tolist() == model.labels_.tolist() == [0, 0, 0, -1]
    assert model.predict(graph[[0, 3, 3, 2]]).tolist() == [0, -1, -1, 0]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.EfficiencyWarning")
def test_a_graph_whose_edges_go_one_way():
    graph = kneighbors_graph(blobs(), 3, mode="distance")
    expected = cluster.DBSCAN(0.7, min_samples=3, metric="precomputed").fit_predict(graph)
    assert_array_equal(DBSCAN(0.7, min_samples=3, metric="precomputed").fit_predict(graph), expected)


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_weights_mean_repeats(metric):
    X, weights = blobs(), np.random.default_rng(0).integers(0, 4, 400)
    given = cdist(X, X) if metric == "precomputed" else X
    model = DBSCAN(min_samples=8, metric=metric).fit(given, sample_weight=weights)
    repeated = DBSCAN(min_samples=8).fit(np.repeat(X, weights, axis=0))
    assert_array_equal(np.repeat(model.labels_, weights), repeated.labels_)
    assert_array_equal(model.labels_, repeated.predict(X))


def test_fractions_that_add_up_to_min_samples_make_a_core():
    for parts in 3, 7, 10:
        assert (DBSCAN(min_samples=1).fit_predict(np.zeros((parts, 1)), sample_weight=1 / parts) == 0).all()
    assert (DBSCAN(min_samples=1).fit_predict(np.zeros((3, 1)), sample_weight=0.333333333) == -1).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_predict_follows_the_border_rule(dtype):
    X = blobs(900, 2)
    queries = np.r_[np.random.default_rng(0).uniform(-12, 12, (5000, 2)), [[1e30, 0]]].astype(dtype)
    model = DBSCAN(0.3).fit(X).set_params(eps=9, metric="cosine")
    assert_array_equal(model.predict(queries), border_rule(cdist(queries, X) <= 0.3, model))
    assert (DBSCAN(min_samples=10**12).fit(X).predict(X) == -1).all()


def test_threads_and_layout_change_nothing():
    X = blobs(300_000, 2)
    expected = DBSCAN(0.02, n_jobs=1).fit(X)
    for other in X, np.asfortranarray(X), np.repeat(X[::-1], 2, axis=1)[::-1, ::2]:
        assert_matches(DBSCAN(0.02, n_jobs=5).fit(other), expected)
    with ThreadPoolExecutor(3) as pool:
        assert_array_equal(np.concatenate(list(pool.map(expected.predict, np.split(X, 6)))), expected.labels_)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
@pytest.mark.parametrize("cols", [1, 2, 3])
def test_dense_data_matches_its_weighted_form(cols, metric):
    """A grid thins dense rows, but never weighted ones."""
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = rng.uniform(0, 400 / cols**3, (12, cols))[rng.integers(12, size=80_000)]
        X += rng.standard_t(5, X.shape) * (0.2 + 0.1 * seed)
        X = np.round(2 * X) / 2 if seed % 2 else X
        model = DBSCAN(1.0 if cols < 3 else 3.0, min_samples=3 + 20 * seed, metric=metric)
        assert_matches(clone(model).fit(X), model.fit(X, sample_weight=1))


def test_piles_of_equal_rows_just_beyond_eps():
    X = np.tile([[0.2] + [0] * 4, [0.1 + 0.2] + [0] * 4], (200_000, 1))
    assert_array_equal(DBSCAN(0.1).fit_predict(X), np.arange(len(X)) % 2)


def test_identical_rows_and_a_long_chain():
    assert not DBSCAN().fit_predict(np.ones((300_000, 3))).any()
    assert not DBSCAN(1, min_samples=2).fit_predict(np.arange(300_000.0)[:, None]).any()


@pytest.mark.parametrize("metric", ["euclidean", "canberra"])
def test_pickling(metric):
    X = blobs()
    model = DBSCAN(metric=metric).fit(X)
    assert_array_equal(model.predict(X), pickle.loads(pickle.dumps(model)).predict(X))
    for name, value in [
        ("core_sample_indices_", model.core_sample_indices_ + len(X)),
        ("labels_", model.labels_.astype(np.int64) + 2**32),
        ("components_", model.components_ * np.nan),
        ("_rule", model._rule | {"eps": -1.0}),
    ]:
        with pytest.raises(ValueError, match="corrupt"):
            DBSCAN().__setstate__(model.__getstate__() | {name: value})


@pytest.mark.parametrize(
    ("parameters", "X", "message"),
    [
        ({"eps": 0}, [[1]], "'eps'"),
        ({"eps": "1"}, [[1]], "'eps'"),
        ({"min_samples": 0}, [[1]], "'min_samples'"),
        ({"algorithm": "fast"}, [[1]], "'algorithm'"),
        ({"leaf_size": 0}, [[1]], "'leaf_size'"),
        ({"metric": "nearby"}, [[1]], "'metric'"),
        ({"metric": 3}, [[1]], "'metric'"),
        ({"metric": "minkowski", "p": -1}, [[1]], "'p'"),
        ({"p": 1}, [[1]], "minkowski"),
        ({"metric": "geo", "metric_params": {"radius": 1}}, [[1, 1]], "takes no parameters"),
        ({}, [[1, 2], [3, np.nan]], "NaN at row 1, column 1"),
        ({"metric": "canberra"}, [[1, 2], [3, np.nan]], "NaN at row 1, column 1"),
        ({"metric": "cosine"}, [[1, 2], [0, 0]], "Row 1 .* zero vector"),
        ({"metric": "haversine"}, [[1, 2, 3]], "two dense columns"),
        ({"metric": "geo"}, [[1, 2], [120, 30]], "latitude .* row 1, column 0"),
        ({"metric": "precomputed"}, [[0, 1]], "square"),
        ({"metric": "precomputed"}, [[0, 1], [-1, 0]], "Negative .* row 1, column 0"),
        ({"metric": lambda a, b: np.nan}, [[1], [2]], "gave NaN"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(parameters, X, message):
    model = DBSCAN().fit(blobs(20))
    with pytest.raises(ValueError, match=message):
        model.set_params(**parameters).fit(X)
    assert len(model.labels_) == 20


@pytest.mark.parametrize("algorithm", ["brute", "ball_tree"])
@pytest.mark.parametrize(("min_samples", "weights"), [(330, [1]), (20, [0] * 15 + [1]), (5, [1 / 64])])
def test_a_callable_with_too_many_neighbours_to_remember(algorithm, min_samples, weights):
    rng = np.random.default_rng(0)
    X = rng.permutation(np.r_[rng.normal(0, 0.5, 480), rng.normal(3, 0.5, 480), rng.uniform(5, 9, 10)])[
        :, None
    ]
    weights = np.resize(weights, len(X))
    wanted = DBSCAN(0.7, min_samples=min_samples).fit(X, sample_weight=weights)
    assert set(wanted.labels_) == {-1, 0, 1}
    model = DBSCAN(0.7, min_samples=min_samples, metric=lambda a, b: abs(a[0] - b[0]), algorithm=algorithm)
    assert_array_equal(model.fit(X, sample_weight=weights).labels_, wanted.labels_)
    assert_array_equal(model.core_sample_indices_, wanted.core_sample_indices_)
