import pickle

import numpy as np
import pytest
import scipy.sparse
import sklearn.cluster
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.neighbors import kneighbors_graph

from covey import AGNES, AgglomerativeClustering

SHARED_LINKAGES = ["single", "complete", "average", "ward"]
LINKAGES = [*SHARED_LINKAGES, "weighted", "centroid", "median"]
rng = np.random.default_rng
X = rng(0).normal(size=(400, 3))


def assert_equals_sklearn(rows, **parameters):
    got = AgglomerativeClustering(**parameters).fit(rows)
    wanted = sklearn.cluster.AgglomerativeClustering(compute_distances=True, **parameters).fit(rows)
    merges = len(wanted.children_)  # scikit-learn may stop early
    assert_array_equal(got.children_[:merges], wanted.children_)
    assert_allclose(got.distances_[:merges], wanted.distances_, rtol=1e-9, atol=1e-15)
    assert_array_equal(got.labels_, wanted.labels_)
    for name in "n_clusters_", "n_leaves_", "n_connected_components_":
        assert getattr(got, name) == getattr(wanted, name)
    assert hierarchy.is_valid_linkage(np.abs(got.linkage_matrix_))  # which refuses negative heights


@pytest.mark.parametrize(
    "cut", [{"n_clusters": k} for k in (1, 7, 150, 399)] + [{"n_clusters": None, "distance_threshold": 0.6}]
)
@pytest.mark.parametrize("linkage", SHARED_LINKAGES)
@pytest.mark.parametrize("connectivity", [None, kneighbors_graph(X, 6)], ids=["free", "graph"])
def test_equals_sklearn(connectivity, linkage, cut):
    assert_equals_sklearn(X, linkage=linkage, connectivity=connectivity, **cut)


@pytest.mark.parametrize("metric", ["l1", "cosine", "sqeuclidean", "precomputed", pairwise_distances])
@pytest.mark.parametrize("linkage", SHARED_LINKAGES[:3])
def test_equals_sklearn_under_other_metrics(linkage, metric):
    rows = squareform(pdist(X)) if metric == "precomputed" else X
    assert_equals_sklearn(rows, n_clusters=9, linkage=linkage, metric=metric)


@pytest.mark.parametrize("metric", ["canberra", "hamming"])
def test_single_linkage_numbers_as_sklearn_under_its_other_tree_metrics(metric):
    rows = X if metric == "canberra" else np.tri(21)[[10, 20, 0, 14, 15, 7], :]
    assert_equals_sklearn(rows, n_clusters=4, linkage="single", metric=metric)


@pytest.mark.parametrize("linkage", SHARED_LINKAGES)
def test_completes_a_disconnected_graph_as_sklearn_does(linkage):
    with pytest.warns(UserWarning, match="connected components"):
        assert_equals_sklearn(
            X[:90], n_clusters=5, linkage=linkage, connectivity=lambda rows: kneighbors_graph(rows, 1)
        )


@pytest.mark.parametrize("linkage", SHARED_LINKAGES)
def test_links_a_few_stray_parts_as_sklearn_does(linkage):
    rows = X.copy()
    rows[5:12] += 9
    rows[200:207] -= 9
    with pytest.warns(UserWarning, match="connectivity matrix is 3"):
        assert_equals_sklearn(rows, n_clusters=5, linkage=linkage, connectivity=kneighbors_graph(rows, 6))


@pytest.mark.parametrize("linkage", SHARED_LINKAGES[:3])
@pytest.mark.parametrize("order", "CF")
def test_precomputed_values_may_be_negative(linkage, order):
    rounded_below_zero = squareform(pdist(X)) - 2e-16 * np.eye(len(X))
    for matrix in rounded_below_zero, -X @ X.T:
        assert_equals_sklearn(
            np.asarray(matrix, order=order), n_clusters=9, linkage=linkage, metric="precomputed"
        )


@pytest.mark.parametrize("linkage", LINKAGES)
def test_one_row_is_one_cluster(linkage):
    model = pickle.loads(pickle.dumps(AGNES(1, linkage=linkage).fit(X[:1])))
    assert model.labels_.tolist() == model.cut(height=1).tolist() == [0]
    assert model.linkage_matrix_.shape == (0, 4)
    assert model.children_.shape == (0, 2)


def test_graph_takes_precomputed_distances_and_a_dense_matrix():
    graph = kneighbors_graph(X, 6).toarray().astype(bool)
    assert_equals_sklearn(squareform(pdist(X)), linkage="average", metric="precomputed", connectivity=graph)


def test_a_star_takes_in_its_rows_nearest_first():
    rows = rng(4).normal(size=(100_000, 2))
    star = scipy.sparse.csr_array(np.ones((1, len(rows))))
    star.resize((len(rows), len(rows)))
    model = AGNES(linkage="average", connectivity=star).fit(rows)
    assert_allclose(model.distances_, np.sort(np.linalg.norm(rows[1:] - rows[0], axis=1)))


@pytest.mark.parametrize("linkage", LINKAGES)
def test_a_full_graph_constrains_nothing(linkage):
    weights = rng(1).integers(0, 4, 60)
    free, linked = (
        AGNES(linkage=linkage, connectivity=graph).fit(X[:60], sample_weight=weights)
        for graph in (None, np.ones((60, 60)))
    )
    assert_allclose(linked.linkage_matrix_, free.linkage_matrix_, rtol=1e-10)


@given(st.integers(0, 2**32 - 1), st.sampled_from(LINKAGES), st.integers(1, 3), st.integers(2, 40))
def test_cuts_hold_with_ties_and_inversions(seed, linkage, columns, rows):
    model = AGNES(linkage=linkage).fit(rng(seed).integers(0, 4, (rows, columns)))
    for k in range(1, rows + 1):
        assert set(model.cut(n_clusters=k)) == set(range(k))
    for height in np.unique(model.distances_):
        labels, wanted = (
            model.cut(height=height),
            hierarchy.fcluster(model.linkage_matrix_, height, "distance"),
        )
        assert_array_equal(labels[:, None] == labels, wanted[:, None] == wanted)


def test_height_keeps_the_merge_that_a_threshold_drops():
    model = AGNES(None, linkage="single", distance_threshold=2).fit([[0], [1], [3], [7]])
    assert model.n_clusters_ == 3
    assert len(set(model.cut(height=2))) == 2
    assert_array_equal(model.cut(3), model.labels_)


@pytest.mark.parametrize("columns", [2, 40])
@pytest.mark.parametrize("linkage", LINKAGES)
def test_weights_equal_repeats(linkage, columns):
    rows, weights = rng(2).normal(size=(350, columns)), rng(3).integers(0, 4, 350)
    kept = weights > 0
    model = AGNES(6, linkage=linkage).fit(rows, sample_weight=weights)
    repeated = hierarchy.linkage(np.repeat(rows, weights, axis=0), linkage)
    assert_allclose(model.distances_[(~kept).sum() :], repeated[1 - kept.sum() :, 2], rtol=1e-9)
    assert not model.distances_[: (~kept).sum()].any()
    assert model.linkage_matrix_[-1, 3] == len(rows)
    finest = model.cut(kept.sum())
    assert_array_equal(
        finest[~kept], finest[kept][pairwise_distances(rows[~kept], rows[kept]).argmin(axis=1)]
    )


def test_one_weighted_row_takes_all_the_others():
    assert not AGNES().fit(X[:5], sample_weight=[0, 0, 1, 0, 0]).distances_.any()


def test_textbook_example(watermelon):
    model = AGNES(7, linkage="complete").fit(watermelon[0])
    groups = {frozenset(np.flatnonzero(model.labels_ == label) + 1) for label in range(7)}
    wanted = [{1, 26, 29}, {2, 3, 4, 21, 22}, {23, 24, 25, 27, 28, 30}, {5, 7}, {9, 13, 14, 16, 17}]
    assert groups == set(map(frozenset, [*wanted, {6, 8, 10, 15, 18, 19, 20}, {11, 12}]))
    assert_allclose(model.distances_[-7:-3], [0.201921, 0.242405, 0.257018, 0.333458], atol=1e-6)


def test_single_linkage_finds_the_chained_rings(dataset):
    rows, classes = dataset("chainlink")
    assert adjusted_rand_score(classes, AGNES(linkage="single").fit_predict(rows)) == 1


def test_a_loaded_model_cuts_and_a_corrupt_one_is_refused():
    model = AGNES().fit(X)
    assert_array_equal(pickle.loads(pickle.dumps(model)).cut(12), model.cut(12))
    model.linkage_matrix_ = model.linkage_matrix_[::-1]
    with pytest.raises(ValueError, match="differ"):
        pickle.loads(pickle.dumps(model))
    model.children_[5, 0] = 10**6
    with pytest.raises(ValueError, match="malformed"):
        pickle.loads(pickle.dumps(model))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n_clusters": 0}, "n_clusters"),
        ({"n_clusters": 11}, "more clusters than samples"),
        ({"n_clusters": None}, "Exactly one"),
        ({"distance_threshold": 1}, "Exactly one"),
        ({"n_clusters": None, "distance_threshold": np.nan}, "distance_threshold"),
        ({"linkage": "nearest"}, "'linkage'"),
        ({"metric": "l1"}, "Ward can only work with euclidean"),
        ({"metric": "precomputed", "linkage": "single"}, "square"),
        ({"connectivity": np.ones((3, 3))}, "Wrong shape"),
        ({"connectivity": np.full((10, 10), np.nan)}, "connectivity"),
        ({"compute_full_tree": "yes"}, "compute_full_tree.*'auto' or a bool"),
        ({"memory": 3}, "memory"),
    ],
)
def test_refuses_bad_parameters(parameters, message):
    with pytest.raises(ValueError, match=message):
        AGNES(**parameters).fit(np.abs(X[:10]))


def test_refuses_sparse_precomputed_distances():
    with pytest.raises(ValueError, match="connectivity"):
        AGNES(linkage="single", metric="precomputed").fit(scipy.sparse.eye_array(4))


@pytest.mark.parametrize(
    "cut", [{}, {"n_clusters": 2, "height": 1}, {"n_clusters": 0}, {"n_clusters": 1.5}, {"height": -1}]
)
def test_refuses_bad_cuts(cut):
    with pytest.raises(ValueError, match=r"n_clusters|height"):
        AGNES().fit(X[:10]).cut(**cut)


def scaled_truth_values(rows):
    """Long rows with many tied distances, which rounding would split if their squares were expanded."""
    return (np.random.default_rng(0).random((rows, 100)) < 0.2) * 0.1


def test_tied_heights_of_long_rows_stay_tied():
    X = scaled_truth_values(200)
    heights = AGNES(linkage="single").fit(X).linkage_matrix_[:, 2]
    assert len(np.unique(heights)) == len(np.unique(heights.round(9)))


def test_a_long_weightless_row_joins_the_first_of_its_nearest():
    X = scaled_truth_values(600)
    weights = np.arange(len(X)) % 4
    labels = AGNES(20).fit(X, sample_weight=weights).labels_
    differing = (X[weights == 0, None] != X[weights > 0]).sum(axis=2)
    assert_array_equal(labels[weights == 0], labels[weights > 0][differing.argmin(axis=1)])
