import pickle

import numpy as np
import pytest
import scipy.sparse
import sklearn.cluster
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

import covey
from kmeans_data import blobs, documents

pytestmark = pytest.mark.usefixtures("serial_references")


def assert_matches_scikit_learn(X, sample_weight=None, **parameters):
    ours = covey.BisectingKMeans(**parameters).fit(X, sample_weight=sample_weight)
    theirs = sklearn.cluster.BisectingKMeans(**parameters).fit(X.astype(float), sample_weight=sample_weight)
    tolerance = 1e-6 if X.dtype == np.float32 else 1e-10
    assert_array_equal(ours.labels_, theirs.labels_)
    assert ours.cluster_centers_.dtype == X.dtype
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, rtol=tolerance, atol=tolerance)
    assert ours.inertia_ == pytest.approx(theirs.inertia_, rel=tolerance)
    others = X[::7].astype(float) * 1.1
    assert_array_equal(ours.predict(others), theirs.predict(others))
    assert_allclose(ours.transform(others), theirs.transform(others), rtol=1e-5, atol=1e-5)
    assert ours.score(others) == pytest.approx(theirs.score(others), rel=tolerance)


@pytest.mark.parametrize("strategy", ["biggest_inertia", "largest_cluster"])
@pytest.mark.parametrize(
    ("init", "n_init"), [("random", 1), ("random", 3), ("k-means++", 1), ("k-means++", 2)]
)
@pytest.mark.parametrize(
    "X",
    [blobs(3000, 2), blobs(1500, 20).astype(np.float32), documents(600, 40)],
    ids=["plane", "float32", "sparse"],
)
def test_a_seed_gives_scikit_learns_clusters(X, init, n_init, strategy):
    assert_matches_scikit_learn(
        X, n_clusters=13, init=init, n_init=n_init, bisecting_strategy=strategy, random_state=n_init
    )


@pytest.mark.parametrize("parameters", [{}, {"tol": 0}, {"tol": 0.5}, {"max_iter": 1}, {"n_clusters": 1}])
def test_defaults_and_stopping_are_scikit_learns(parameters):
    assert_matches_scikit_learn(blobs(1000, 5), random_state=1, **parameters)


@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize("X", [blobs(900, 4), documents(900, 40)], ids=["dense", "sparse"])
def test_weighted_draws_are_scikit_learns(X, init):
    weights = np.random.default_rng(1).exponential(size=900) * (np.arange(900) % 5 > 0)
    assert_matches_scikit_learn(X, weights, init=init, random_state=2)


@pytest.mark.parametrize("X", [blobs(500, 3), documents(500, 40)], ids=["dense", "sparse"])
def test_a_function_starts_each_split_as_in_scikit_learn(X):
    pytest.importorskip("sklearn", minversion="1.8")  # Older ones expect n_clusters centres for each split.

    def two_rows(rows, n_clusters, random_state):
        return rows[random_state.permutation(rows.shape[0])[:n_clusters]]

    def two_dense_rows(rows, n_clusters, random_state):
        return scipy.sparse.csr_array(two_rows(rows, n_clusters, random_state)).toarray()

    assert_array_equal(
        covey.BisectingKMeans(init=two_rows, random_state=0).fit_predict(X),
        sklearn.cluster.BisectingKMeans(init=two_dense_rows, random_state=0).fit_predict(X),
    )


@pytest.mark.parametrize(("name", "k"), [("s1", 15), ("wine", 5), ("coil20", 20)])
def test_real_data_gives_scikit_learns_clusters(dataset, name, k):
    assert_matches_scikit_learn(dataset(name)[0], n_clusters=k, random_state=0)


@pytest.mark.parametrize("strategy", ["biggest_inertia", "largest_cluster"])
def test_weights_are_repeats(strategy):
    def extremes(rows, n_clusters, random_state):
        return np.array([rows.min(0), rows.max(0)])

    X, weights = blobs(400, 3), 1 + np.arange(400) % 4 + 20 * (np.arange(400) < 10)
    model = covey.BisectingKMeans(init=extremes, bisecting_strategy=strategy)
    wanted = model.fit_predict(np.repeat(X, weights, axis=0))
    assert_array_equal(np.repeat(model.fit_predict(X, sample_weight=weights), weights), wanted)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@given(st.data(), st.sampled_from([32, 64]), st.integers(1, 40), st.integers(1, 4), st.booleans())
def test_each_distinct_row_can_have_a_cluster(data, width, rows, cols, sparse):
    values = st.sampled_from([0, 1, -1, 1 + 2**-23, 0.1, 1e-30, 1.7e9, 1.7e9 + 1, -3e38])
    dense = data.draw(
        arrays(f"float{width}", (rows, cols), elements=values.map(np.dtype(f"f{width // 8}").type))
    )
    X = scipy.sparse.csr_array(dense) if sparse else dense
    k = data.draw(st.integers(1, rows))
    strategy = data.draw(st.sampled_from(["biggest_inertia", "largest_cluster"]))
    model = covey.BisectingKMeans(k, bisecting_strategy=strategy, random_state=0).fit(X)
    assert len(set(model.labels_)) == min(k, len(np.unique(dense, axis=0)))
    assert_array_equal(model.predict(X), model.labels_)


def test_too_few_distinct_rows_warn():
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(3\)"):
        model = covey.BisectingKMeans(5, random_state=0).fit(np.tile(np.eye(3), (4, 1)))
    assert model.cluster_centers_.shape == (5, 3)
    assert model.inertia_ == 0


def test_a_hierarchy_may_be_as_deep_as_the_data():
    X = 3.0 ** np.arange(-250, 250)[:, None]
    model = covey.BisectingKMeans(500, tol=0, random_state=0).fit(X)
    assert_array_equal(model.predict(X), model.labels_)
    assert_allclose(model.cluster_centers_[model.labels_], X)


@pytest.mark.parametrize("k", [1, 2, 7])
def test_a_stored_hierarchy_predicts_the_same(k):
    model = covey.BisectingKMeans(k).fit(blobs(20, 2))
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(blobs(20, 2)), model.labels_)


@pytest.mark.parametrize("children", [[-1, -2, 1, -3], [1, -1, -1, -2], [1, -1, -2, -4]])
def test_stored_splits_that_are_no_tree_are_refused(children):
    state = covey.BisectingKMeans(3).fit(blobs(20, 2)).__getstate__()
    with pytest.raises(ValueError, match="corrupt"):
        covey.BisectingKMeans().__setstate__({**state, "_split_children": np.int32(children)})


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n_clusters": 21}, "n_samples=20 should be >= n_clusters=21"),
        ({"n_init": 0}, "n_init"),
        ({"max_iter": 0}, "max_iter"),
        ({"tol": -1}, "tol"),
        ({"init": np.zeros((2, 2))}, "init"),
        ({"init": lambda X, k, random_state: X[:3]}, "number of clusters"),
    ],
)
def test_bad_parameters_are_refused(parameters, message):
    with pytest.raises(ValueError, match=message):
        covey.BisectingKMeans(**parameters).fit(blobs(20, 2))
