"""The cosine metric, sparse input and refining."""

import numpy as np
import pytest
import scipy.sparse
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.preprocessing import normalize

import covey
from kmeans_data import blobs, documents

each_class = pytest.mark.parametrize("cls", [covey.KMeans, covey.BisectingKMeans])
each_metric = pytest.mark.parametrize("metric", ["euclidean", "cosine"])


def assert_same_clusters(got, wanted):
    assert_array_equal(got.labels_, wanted.labels_)
    tolerance = 1e-6 if wanted.cluster_centers_.dtype == np.float32 else 1e-11
    assert got.cluster_centers_.dtype == wanted.cluster_centers_.dtype
    assert_allclose(got.cluster_centers_, wanted.cluster_centers_, rtol=tolerance, atol=tolerance)
    assert got.inertia_ == pytest.approx(wanted.inertia_, rel=tolerance)


@pytest.mark.parametrize(("cols", "k"), [(3, 2), (10, 9), (96, 40)])
def test_cosine_is_spherical_kmeans(cols, k):
    X, weights = blobs(1000, cols), 1 + np.arange(1000) % 3
    units = normalize(X)
    centers = sklearn.cluster.kmeans_plusplus(units, k, sample_weight=weights, random_state=0)[0]
    for _ in range(5):
        centers = normalize(np.eye(k)[(units @ centers.T).argmax(1)].T * weights @ units)
    distances = cdist(X, centers, "cosine")
    model = covey.KMeans(k, metric="cosine", max_iter=5, tol=0, random_state=0).fit(X, sample_weight=weights)
    assert_allclose(model.cluster_centers_, centers, atol=1e-12)
    assert_array_equal(model.labels_, distances.argmin(1))
    assert_allclose(model.transform(X), distances, atol=1e-12)
    assert model.inertia_ == pytest.approx(weights @ distances.min(1), rel=1e-10)
    assert model.score(X, sample_weight=weights) == pytest.approx(-model.inertia_, rel=1e-10)


@each_class
@pytest.mark.parametrize("store", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize(("dtype", "powers"), [(np.float32, (-100, 100)), (np.float64, (-900, 400))])
def test_cosine_ignores_the_lengths_of_rows(cls, store, dtype, powers):
    X = blobs(500, 9).astype(dtype)
    stretched = store(np.ldexp(X, np.random.default_rng(0).integers(*powers, (500, 1))))
    wanted = cls(metric="cosine", random_state=0).fit(X)
    assert_same_clusters(cls(metric="cosine", random_state=0).fit(stretched), wanted)
    assert_array_equal(wanted.predict(stretched), wanted.labels_)
    assert_allclose(wanted.transform(stretched), wanted.transform(X), atol=1e-6)
    assert_allclose(np.linalg.norm(wanted.cluster_centers_, axis=1), 1, rtol=4 * np.finfo(dtype).eps)


@each_class
@pytest.mark.parametrize("store", [np.asarray, scipy.sparse.csr_array])
def test_cosine_refuses_a_zero_row(cls, store):
    X = blobs(40, 3)
    model = cls(metric="cosine").fit(X)
    X[7] = 0
    for call in model.fit, model.predict, model.transform, model.score:
        with pytest.raises(ValueError, match="Row 7 of X is a zero vector"):
            call(store(X))


@each_class
def test_directions_that_cancel_keep_a_unit_center(cls):
    model = cls(1, metric="cosine").fit([[3.0, 4.0], [-3.0, -4.0]])
    assert np.linalg.norm(model.cluster_centers_) == pytest.approx(1)
    assert model.inertia_ == pytest.approx(2)


@each_class
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_multiples_of_a_row_share_a_cluster_under_cosine(cls):
    X = np.tile(blobs(3, 5), (100, 1)) * np.random.default_rng(0).uniform(0.1, 10, (300, 1))
    model = cls(3, metric="cosine", random_state=0).fit(X)
    assert_array_equal(model.labels_, np.tile(model.labels_[:3], 100))
    model.set_params(n_clusters=6).fit(X)
    assert model.inertia_ < 1e-20
    assert getattr(model, "n_iter_", 0) < 10


@each_class
@each_metric
@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize(("dtype", "index"), [(np.float32, np.int64), (np.float64, np.int32)])
def test_sparse_rows_give_the_dense_fit(cls, metric, init, dtype, index):
    X, weights = documents(800, 70).astype(dtype), np.arange(800) % 4
    X.indices, X.indptr = X.indices.astype(index), X.indptr.astype(index)
    sparse, dense = (
        cls(20, metric=metric, init=init, n_init=2, random_state=0).fit(rows, sample_weight=weights)
        for rows in (X, X.toarray())
    )
    assert_same_clusters(sparse, dense)
    assert_array_equal(dense.predict(X), dense.labels_)
    assert_array_equal(dense.predict(X[:1]), dense.labels_[:1])
    got, wanted = dense.transform(X), dense.transform(X.toarray())
    assert got.dtype == wanted.dtype
    assert_allclose(got, wanted, rtol=1e-5, atol=1e-6)
    assert dense.score(X) == pytest.approx(dense.score(X.toarray()), rel=1e-10)


@each_class
@pytest.mark.parametrize("first_column", [0, 2000, 1.7e9])
def test_empty_rows_and_columns_far_from_zero_are_ordinary(cls, first_column):
    X = documents(500, 30).toarray()
    X[::9] = 0
    X[:, 0] += first_column
    sparse, dense = (cls(random_state=0).fit(rows) for rows in (scipy.sparse.csr_array(X), X))
    assert_array_equal(sparse.labels_, dense.labels_)
    assert sparse.inertia_ == pytest.approx(dense.inertia_, rel=1e-9)


def test_sparse_rows_give_scikit_learns_clusters():
    X = documents(1000, 60)
    ours, theirs = (library.KMeans(15, random_state=0).fit(X) for library in (covey, sklearn.cluster))
    assert_same_clusters(ours, theirs)
    assert ours.n_iter_ == theirs.n_iter_


@each_class
def test_any_sparse_format_is_taken_and_never_written(cls):
    X = documents(100, 20)
    repeated = scipy.sparse.csr_array((np.repeat(X.data / 2, 2), np.repeat(X.indices, 2), 2 * X.indptr))
    strided = X.copy()
    strided.data, strided.indices = np.repeat(X.data, 2)[::2], np.repeat(X.indices, 2)[::2]
    wanted = cls(random_state=0).fit(X)
    for given in X.tocsc(), X.tocoo(), X.tolil(), scipy.sparse.csr_matrix(X), repeated, strided:
        assert_same_clusters(cls(random_state=0).fit(given), wanted)
    assert repeated.nnz == 2 * X.nnz


@each_class
@each_metric
def test_bad_sparse_input_is_refused(cls, metric):
    X = documents(30, 9)
    model = cls(metric=metric).fit(X)
    bad_value, bad_column = X.copy(), X.copy()
    bad_value.data[X.indptr[4]] = np.nan
    bad_column.indices[-1] = 9
    for call in model.fit, model.predict, model.transform:
        with pytest.raises(ValueError, match="NaN at row 4, column 0"):
            call(bad_value)
        with pytest.raises(ValueError, match="malformed"):
            call(bad_column)


@each_metric
@pytest.mark.parametrize(
    "model", [covey.KMeans(9, refine=True, max_iter=4), covey.BisectingKMeans(9)], ids=str
)
def test_sparse_fit_has_the_same_bits_for_any_thread_count(model, metric):
    X = documents(8000, 50)
    alone, shared = (
        model.set_params(metric=metric, random_state=0, n_jobs=n).fit(X).cluster_centers_ for n in (1, 5)
    )
    assert_array_equal(shared, alone)


@each_metric
@pytest.mark.parametrize("X", [blobs(3000, 2).astype(np.float32), blobs(500, 12), documents(400, 30)])
def test_refining_never_ends_worse(X, metric):
    gains = []
    for seed in range(6):
        plain, refined = (
            covey.KMeans(12, init="random", n_init=1, metric=metric, refine=refine, random_state=seed).fit(X)
            for refine in (False, True)
        )
        assert_array_equal(refined.predict(X), refined.labels_)
        gains.append(1 - refined.inertia_ / plain.inertia_)
    assert min(gains) >= 0
    assert max(gains) > 0.01


def centroid_index(found, true):
    """How many centres of one set are nobody's nearest in the other (Fränti, Rezaei and Zhao 2014)."""
    distances = cdist(found, true)
    return max(len(true) - len(set(distances.argmin(axis))) for axis in (0, 1))


@pytest.mark.parametrize("name", ["s1", "s3", "unbalance", "d31", "birch1"])
def test_refining_finds_every_true_cluster(dataset, name):
    X, y = dataset(name)
    true = np.array([X[y == label].mean(0) for label in np.unique(y)])
    fits = (covey.KMeans(len(true), refine=True, random_state=seed).fit(X) for seed in range(20))
    assert sum(centroid_index(fit.cluster_centers_, true) == 0 for fit in fits) >= 19


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("cols", "k"), [(128, 3), (141, 40), (130, 500)])
def test_cosine_seeds_of_long_rows_are_those_of_the_unit_rows(dtype, cols, k):
    rng = np.random.default_rng(cols)
    X = (rng.normal(size=(1500, cols)) + 3) * 10.0 ** rng.choice([-33, 0, 0, 5, 36], (1500, 1))
    X = X.astype(dtype)
    unit = X.astype(float) / np.linalg.norm(X.astype(float), axis=1, keepdims=True)
    seeds, _ = covey.kmeans_plusplus(unit, k, random_state=0)
    seeded = covey.KMeans(k, metric="cosine", max_iter=1, random_state=0).fit(X)
    given = covey.KMeans(k, metric="cosine", max_iter=1, init=seeds).fit(X)
    np.testing.assert_array_equal(seeded.labels_, given.labels_)
