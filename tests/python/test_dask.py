"""covey.dask against one machine, on Dask's local scheduler. test_dask_cluster.py uses worker processes."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import adjusted_rand_score

import covey

dask = pytest.importorskip("dask")
import dask.array as da  # noqa: E402
import dask.dataframe as dd  # noqa: E402

import covey.dask  # noqa: E402
from covey.dask import _chunks, _graph  # noqa: E402

ESTIMATORS = [
    covey.dask.KMeans(3, random_state=0),
    covey.dask.GaussianMixture(3, random_state=0),
    covey.dask.Birch(),
    covey.dask.DBSCAN(),
]
each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda model: type(model).__name__)


def blobs(rows=3000, cols=4, centers=6, spread=1.5):
    return make_blobs(rows, cols, centers=centers, cluster_std=spread, random_state=0)[0]


def uneven(X):
    """With empty chunks at both ends and between, and a chunk of one row."""
    third = len(X) // 3
    return da.from_array(X, ((0, 1, third, 0, 7, len(X) - third - 8, 0), X.shape[1]))


def unknown(X):
    return uneven(X)[da.from_array(np.ones(len(X), bool), uneven(X).chunks[:1])]


def frame(X):
    return dd.from_pandas(pd.DataFrame(X).add_prefix("x"), npartitions=3)


def assert_same_kmeans(X, chunked, weights=None, rtol=1e-10, **parameters):
    expected = covey.KMeans(**parameters).fit(X, sample_weight=weights)
    model = covey.dask.KMeans(**parameters).fit(chunked, sample_weight=weights)
    assert model.n_iter_ == expected.n_iter_
    assert model.cluster_centers_.dtype == expected.cluster_centers_.dtype
    assert_allclose(model.cluster_centers_, expected.cluster_centers_, rtol=rtol, atol=1e-12)
    assert_allclose(model.inertia_, expected.inertia_, rtol=1e-6)
    assert_array_equal(model.labels_, expected.labels_)


@pytest.mark.parametrize("chunked", [uneven, unknown, frame, lambda X: da.from_array(X, (70, 3)), np.asarray])
def test_kmeans_takes_any_chunks(chunked):
    X = blobs()
    assert_same_kmeans(X, chunked(X), n_clusters=7, init=X[:7], max_iter=8)


@pytest.mark.parametrize(("rows", "cols", "k"), [(9000, 2, 9), (3000, 5, 2), (3000, 20, 40), (30, 3, 1)])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_kmeans_matches_one_machine(rows, cols, k, metric, dtype):
    X = blobs(rows, cols).astype(dtype)
    weights = np.random.default_rng(0).integers(3, size=rows).astype(float)
    weights[:1] = 0  # the whole of a chunk
    assert_same_kmeans(X, uneven(X), weights, n_clusters=k, init=X[:k], metric=metric, max_iter=20)


def test_kmeans_keeps_precision_far_from_the_origin():
    X = blobs() + 1.7e9
    assert_same_kmeans(X, uneven(X), rtol=1e-15, n_clusters=6, init=X[:6])


def test_kmeans_relocates_empty_clusters_and_sheds_outliers():
    X = blobs()
    X[[5, 2900]] = [[1e14], [-3e13]]
    assert_same_kmeans(X, uneven(X), n_clusters=6, init=X[[0, 0, 0, 1, 2, 2]], tol=0, max_iter=15)


def test_kmeans_gives_the_same_bits_when_nothing_is_kept(monkeypatch):
    X = uneven(blobs(cols=8))
    kept = covey.dask.KMeans(12, random_state=0).fit(X)
    monkeypatch.setattr(_chunks, "total_memory", lambda: 0)
    monkeypatch.setattr(_chunks, "_MOST_COPIED_BYTES", 0)
    assert_array_equal(covey.dask.KMeans(12, random_state=0).fit(X).cluster_centers_, kept.cluster_centers_)


@pytest.mark.parametrize("init", ["k-means++", "k-means||", "random"])
def test_seeds_do_not_depend_on_the_chunks(init):
    X = blobs()
    model = covey.dask.KMeans(6, init=init, n_init=2, max_iter=3, random_state=1)
    assert_allclose(clone(model).fit(uneven(X)).cluster_centers_, model.fit(X).cluster_centers_)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_seeding_finds_small_clusters(metric):
    X, y = make_blobs([4000] + [5] * 19, 10, cluster_std=0.01, random_state=0)
    model = covey.dask.KMeans(20, metric=metric, random_state=0)
    assert adjusted_rand_score(y, model.fit_predict(uneven(X)).compute()) == 1


def test_random_rows_are_drawn_by_weight():
    X, weights = np.arange(4.0)[:, None], np.array([0, 6, 1, 1.0])
    chunk = covey._covey.KMeansChunk(X, weights, {"metric": "euclidean"}, 0, False)
    none = np.empty((0, 1))
    drawn = [chunk.answer((1, np.empty(0), none, none, 1, seed))[0, -1] for seed in range(4000)]
    assert_allclose(np.bincount(np.array(drawn, int)) / 4000, weights / 8, atol=0.02)


def test_kmeans_with_too_few_distinct_rows():
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(3\)"):
        model = covey.dask.KMeans(5, random_state=0).fit(uneven(np.eye(3).repeat(50, axis=0)))
    assert model.inertia_ == 0


@pytest.mark.parametrize("covariance_type", ["full", "tied", "diag", "spherical"])
@pytest.mark.parametrize("weighted", [False, True])
def test_mixture_matches_one_machine(covariance_type, weighted):
    X = blobs(spread=3) + 1e6
    weights = np.random.default_rng(0).random(len(X)) / 8 if weighted else None
    start = covey.GaussianMixture(4, covariance_type=covariance_type, max_iter=0, random_state=0).fit(X)
    parameters = start.get_params() | {"max_iter": 100, "tol": 1e-4}
    parameters |= {f"{name}_init": getattr(start, f"{name}_") for name in ("weights", "means", "precisions")}
    expected = covey.GaussianMixture(**parameters).fit(X, sample_weight=weights)
    model = covey.dask.GaussianMixture(**parameters).fit(unknown(X), sample_weight=weights)
    for name in "weights_", "means_", "covariances_", "precisions_", "lower_bounds_":
        assert_allclose(getattr(model, name), getattr(expected, name), rtol=1e-7, atol=1e-9)
    assert_array_equal(model.labels_, expected.labels_)
    assert_allclose(model.predict_proba(uneven(X)), expected.predict_proba(X), atol=1e-8)
    assert_allclose(model.score_samples(uneven(X)), expected.score_samples(X))
    assert_allclose(model.bic(uneven(X), weights), expected.bic(X, weights))


@pytest.mark.parametrize("covariance_type", ["full", "tied"])
@pytest.mark.parametrize("init_params", ["kmeans", "k-means++", "random_from_data"])
def test_mixture_draws_a_good_start(covariance_type, init_params):
    X = blobs(centers=3, spread=0.5)
    parameters = {"covariance_type": covariance_type, "n_init": 6, "random_state": 0}
    model = covey.dask.GaussianMixture(3, init_params=init_params, **parameters).fit(uneven(X))
    assert_allclose(model.score(X), covey.GaussianMixture(3, **parameters).fit(X).score(X), rtol=1e-6)


def test_mixture_measures_collinear_columns_as_one_machine_does():
    X = blobs(centers=3) @ np.random.default_rng(0).normal(size=(4, 6)) * 1e6
    wanted = covey.GaussianMixture(3, random_state=0).fit(X).score(X)
    assert_allclose(covey.dask.GaussianMixture(3, random_state=0).fit(uneven(X)).score(X), wanted, atol=1e-4)


@pytest.mark.parametrize("estimator", ESTIMATORS[:3], ids=lambda model: type(model).__name__)
def test_weights_that_are_all_too_small_to_sum_are_refused(estimator):
    with pytest.raises(ValueError, match="scale them up"):
        clone(estimator).fit(uneven(blobs()), sample_weight=5e-324)


def test_mixture_warm_start_carries_on():
    X = uneven(blobs(spread=4))
    stepped = covey.dask.GaussianMixture(3, max_iter=2, tol=0, warm_start=True, random_state=0)
    with pytest.warns(ConvergenceWarning):
        whole = clone(stepped).set_params(max_iter=4).fit(X)
        stepped.fit(X).fit(X)
    assert_array_equal(stepped.means_, whole.means_)


def test_birch_of_one_chunk_is_one_pass():
    X = blobs().astype(np.float32)
    model, expected = covey.dask.Birch(threshold=2).fit(X), covey.Birch(threshold=2).fit(X)
    assert_array_equal(model.subcluster_centers_, expected.subcluster_centers_, strict=True)
    assert_array_equal(model.labels_.compute(), expected.labels_, strict=True)


@pytest.mark.parametrize("max_subclusters", [None, 40])
def test_birch_merges_trees_without_losing_a_row(max_subclusters):
    X, y = make_blobs(3000, 4, centers=3, cluster_std=0.6, random_state=0)
    weights = np.arange(len(X)) % 3.0
    model = covey.dask.Birch(max_subclusters=max_subclusters)
    model.partial_fit(da.from_array(X[:2000], (100, 4)), sample_weight=weights[:2000])
    model.partial_fit(unknown(X[2000:]), sample_weight=da.from_array(weights[2000:], 77))
    assert len(model.subcluster_centers_) <= (max_subclusters or len(X))
    assert_allclose(model.subcluster_weights_ @ model.subcluster_centers_, weights @ X)
    assert adjusted_rand_score(y, model.predict(X).compute()) == 1
    assert_array_equal(model.labels_, model.to_local().predict(X[2000:]))


def assert_same_dbscan(X, chunked, weights=None, **parameters):
    expected = covey.DBSCAN(**parameters).fit(X, sample_weight=weights)
    model = covey.dask.DBSCAN(**parameters).fit(chunked, sample_weight=weights)
    assert model.n_clusters_ == expected.labels_.max() + 1
    names = "labels_", "core_sample_indices_", "components_"
    for name in names:
        assert_array_equal(getattr(model, name).compute(), getattr(expected, name), strict=True)
    queries = X[::-2] * X.dtype.type(0.999)
    assert_array_equal(model.predict(da.from_array(queries, (90, -1))), expected.predict(queries))
    return model


@settings(max_examples=30)
@given(
    seed=st.integers(0, 999),
    cols=st.integers(1, 3),
    metric=st.sampled_from(["euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski"]),
    min_samples=st.integers(1, 7),
    weighted=st.booleans(),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_dbscan_labels_equal_one_machines_on_lattices(seed, cols, metric, min_samples, weighted, dtype):
    """Many pairs are exactly eps apart, and many border rows lie between two clusters."""
    rng = np.random.default_rng(seed)
    X = rng.integers([400, 36, 13][cols - 1], size=(400, cols)).astype(dtype)
    weights = rng.integers(4, size=len(X)) * 0.7 if weighted else None
    parameters = {"metric": metric, "p": 3 if metric == "minkowski" else None, "min_samples": min_samples}
    assert_same_dbscan(X, da.from_array(X, (rng.integers(50, 200), -1)), weights, eps=2, **parameters)


@pytest.mark.parametrize(
    ("metric", "eps"), [("geo", 3e5), ("haversine", 0.05), ("cosine", 1e-6), ("geo", 1e8)]
)
def test_dbscan_joins_clusters_across_poles_and_the_date_line(metric, eps):
    X = np.random.default_rng(0).uniform([-90, -180], [90, 180], (3000, 2))
    X = np.radians(X) if metric == "haversine" else X
    assert_same_dbscan(X, unknown(X), eps=eps, metric=metric, min_samples=4)


def test_dbscan_of_identical_rows_and_of_noise():
    assert_same_dbscan(np.ones((200, 2)), uneven(np.ones((200, 2))))
    assert_same_dbscan(blobs(200), uneven(blobs(200)), eps=1e-3)


def test_dbscan_with_a_shuffle_in_hops(monkeypatch):
    monkeypatch.setattr(_graph, "MOST_DIRECT_PIECES", 8)
    X = blobs(cols=2)
    assert_same_dbscan(X, da.from_array(X, (170, 2)), eps=0.15)


def test_dbscan_balances_skewed_regions():
    X = np.random.default_rng(0).lognormal(size=(40000, 2)) ** 2
    X = X[np.argsort(X[:, 0])]
    layout = covey.dask.DBSCAN(eps=1e-3).fit(da.from_array(X, (6000, 2)))._layout
    sizes = np.bincount(covey._covey.route_rows(X, *layout, 2, (1, None))[1])
    assert len(sizes) == 7
    assert sizes.max() < 1.2 * len(X) / 7


@each_estimator
def test_queries_are_lazy_and_check_columns(estimator):
    X = blobs(300)
    with pytest.raises(NotFittedError):
        clone(estimator).predict(X)
    model = clone(estimator).fit(frame(X))
    assert model.feature_names_in_.tolist() == ["x0", "x1", "x2", "x3"]
    assert isinstance(model.labels_, da.Array)
    assert model.labels_.shape == (300,)
    assert_array_equal(model.predict(frame(X)).compute(), model.labels_)
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(frame(X[:, :2]))
    X[105, 1] = np.inf
    lazy = model.predict(frame(X))
    with pytest.raises(ValueError, match=r"infinity at row 5 of chunk 1, column 1 \('x1'\)"):
        lazy.compute()


@pytest.mark.parametrize("estimator", ESTIMATORS[:3], ids=lambda model: type(model).__name__)
def test_models_come_back_as_ordinary_ones(estimator):
    X = blobs(300)
    model = clone(estimator).fit(uneven(X))
    local = pickle.loads(pickle.dumps(model.to_local()))
    assert type(local) is getattr(covey, type(model).__name__)
    assert b"dask" not in pickle.dumps(local)
    assert_array_equal(local.predict(X), model.labels_)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(unknown(X)).compute(), model.labels_)
    if hasattr(local, "transform"):
        assert_allclose(model.transform(uneven(X)), local.transform(X))
    if hasattr(local, "score"):
        assert_allclose(model.score(uneven(X)), local.score(X))


@each_estimator
def test_bad_input_is_refused_by_its_place_in_the_whole(estimator):
    X = blobs(300)
    model = clone(estimator)
    with pytest.raises(ValueError, match="row 250 has -1"):
        model.fit(uneven(X), sample_weight=np.where(np.arange(300) == 250, -1, 1))
    with pytest.raises(ValueError, match="every weight is zero"):
        model.fit(uneven(X), sample_weight=0)
    with pytest.raises(ValueError, match=r"expected \(300,\)"):
        model.fit(unknown(X), sample_weight=np.ones(5))
    with pytest.raises(ValueError, match="0 sample"):
        model.fit(uneven(X)[:0])
    with pytest.raises(ValueError, match="Expected 2D array"):
        model.fit(da.ones(5))
    with pytest.raises(ValueError, match="'name' holds text"):
        model.fit(frame(X).assign(name="a"))
    X[[150, 299], 2] = np.nan
    with pytest.raises(ValueError, match=r"NaN at row 150, column 2 \('x2'\)"):
        model.fit(frame(X))
    assert not hasattr(model, "n_features_in_")


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (covey.dask.KMeans(301), "should be >= n_clusters"),
        (covey.dask.KMeans(refine=True), "one machine"),
        (covey.dask.KMeans(2, init=np.ones((2, 3))), "number of features"),
        (covey.dask.GaussianMixture(init_params="random"), "one machine"),
        (covey.dask.GaussianMixture(tol=-1), "'tol' parameter"),
        (covey.dask.Birch(threshold=0), "'threshold' parameter must be positive"),
        (covey.dask.DBSCAN(eps=0), "'eps' parameter"),
        (covey.dask.DBSCAN(n_jobs=2), "threads from Dask"),
        (covey.dask.DBSCAN(metric="precomputed"), "cannot split space"),
        (covey.dask.DBSCAN(metric="canberra"), "cannot split space"),
        (covey.dask.DBSCAN(metric="minkowski", metric_params={"w": [1, 2, 3, 4]}), "scale the columns"),
    ],
)
def test_bad_parameters_are_refused(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(uneven(blobs(300)))


@each_estimator
def test_verbose_shows_a_bar(estimator, capsys):
    clone(estimator).set_params(verbose=1).fit(uneven(blobs(300)))
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("estimator", ESTIMATORS[:3], ids=lambda model: type(model).__name__)
def test_an_interrupt_while_labels_are_set_up_leaves_the_old_model(estimator, monkeypatch):
    model = clone(estimator).fit(uneven(blobs(300)))
    before = dict(vars(model))

    def interrupt(self, X):
        raise KeyboardInterrupt

    monkeypatch.setattr(type(model), "predict", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.fit(uneven(blobs(200, 3)))
    assert vars(model).keys() == before.keys()
    assert all(value is before[name] for name, value in vars(model).items())
