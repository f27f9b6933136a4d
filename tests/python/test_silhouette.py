import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import sklearn.metrics
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from covey.metrics import silhouette_samples, silhouette_score


def blobs(rows=400, cols=5, count=6, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(rows) % count
    return 3 * rng.normal(size=(count, cols))[labels] + rng.normal(size=(rows, cols)), labels


def brute_force(X, labels, metric="euclidean", **options):
    distances = cdist(X, X, metric, **options)
    np.fill_diagonal(distances, 0)
    return sklearn.metrics.silhouette_samples(distances, labels, metric="precomputed")


@settings(max_examples=40)
@given(
    st.integers(3, 900),
    st.sampled_from([2, 3, 16, 70]),
    st.floats(0, 1),
    st.sampled_from(["euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine"]),
    st.booleans(),
)
def test_samples_equal_brute_force(rows, cols, share, metric, shuffled):
    X, labels = blobs(rows, cols, 2 + int(share**4 * (rows - 3)), seed=rows)
    if shuffled:
        labels = np.roll(labels, 1)
    assert_allclose(silhouette_samples(X, labels, metric=metric), brute_force(X, labels, metric), atol=1e-9)


@pytest.mark.parametrize(
    ("metric", "options"),
    [
        ("minkowski", {"p": 3}),
        ("minkowski", {"p": 0.5}),
        ("correlation", {}),
        ("mahalanobis", {}),
        (lambda a, b, scale: scale * abs(a[0] - b[0]), {"scale": 2}),
    ],
)
def test_other_metrics(metric, options):
    X, labels = blobs(150)
    assert_allclose(
        silhouette_samples(X, labels, metric=metric, **options),
        brute_force(X, labels, metric, **options),
        atol=1e-10,
    )


def test_distances_on_the_globe():
    X, labels = blobs(cols=2)
    expected = sklearn.metrics.silhouette_samples(np.radians(8 * X), labels, metric="haversine")
    assert_allclose(silhouette_samples(8 * X, labels, metric="geo"), expected, atol=1e-10)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cityblock", "cosine"])
def test_sparse_rows(metric):
    X, labels = blobs(cols=40)
    X[np.abs(X) < 3] = 0
    values = silhouette_samples(scipy.sparse.csc_array(X), labels, metric=metric)
    assert_allclose(values, brute_force(X, labels, metric), atol=1e-10)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_matrix])
@pytest.mark.parametrize("sample_size", [None, 50])
def test_precomputed_distances_need_not_be_symmetric(form, sample_size):
    X, labels = blobs()
    distances = form(cdist(X, X) * np.linspace(1, 2, len(X)))
    options = {"metric": "precomputed", "sample_size": sample_size, "random_state": 0}
    expected = sklearn.metrics.silhouette_score(distances, labels, **options)
    assert silhouette_score(distances, labels, **options) == pytest.approx(expected)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])
@pytest.mark.parametrize(("offset", "dtype"), [(1.7e9, np.float64), (5e5, np.float32)])
def test_far_from_the_origin(metric, offset, dtype):
    X, labels = blobs(count=20)
    X = (X + offset).astype(dtype)
    assert_allclose(silhouette_samples(X, labels, metric=metric), brute_force(X, labels, metric), atol=1e-12)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean"])
@pytest.mark.parametrize("offset", [1.7e9, 1.7e15, 1.7e18])
@pytest.mark.parametrize("far_clusters", [4, 6])
def test_tight_clusters_far_from_zero_and_from_each_other(form, metric, offset, far_clusters):
    labels = np.arange(600) % 6
    X = np.random.default_rng(0).normal(size=(600, 3)) + labels[:, None]
    X[labels < far_clusters, 0] += offset
    assert_allclose(
        silhouette_samples(form(X), labels, metric=metric), brute_force(X, labels, metric), atol=1e-11
    )


def test_an_outlier_may_be_the_first_row_of_its_cluster():
    labels = np.arange(400_000) % 2
    X = np.random.default_rng(0).normal(size=(len(labels), 1))
    X[:2, 0] = 1e20, 1.1e20
    first, last = (silhouette_samples(X[::step], labels[::step], metric="sqeuclidean") for step in (1, -1))
    assert_allclose(first, last[::-1], rtol=0, atol=1e-10)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_identical_rows_score_zero(metric):
    assert_array_equal(silhouette_samples(np.full((90, 3), 0.1), np.arange(90) % 7, metric=metric), 0)


def test_a_seed_draws_the_sample_that_scikit_learn_draws():
    X, labels = blobs()
    expected = sklearn.metrics.silhouette_score(X, labels, sample_size=99, random_state=3)
    for seed in 3, np.random.RandomState(3):
        assert silhouette_score(X, labels, sample_size=99, random_state=seed) == pytest.approx(expected)


def test_layouts_frames_threads_and_kinds_of_label_change_no_bit():
    X, labels = blobs(1500)
    expected = silhouette_samples(X, labels, n_jobs=1)
    for rows in np.asfortranarray(X), np.repeat(X, 2, axis=1)[:, ::2], pd.DataFrame(X), pl.DataFrame(X):
        assert_array_equal(silhouette_samples(rows, labels, n_jobs=3), expected)
    text = labels.astype(str)
    for names in (
        labels - 1,
        labels * 10**12,
        labels / 2,
        text,
        pd.Series(text, dtype="category"),
        pl.Series(text),
    ):
        assert_array_equal(silhouette_samples(X, names), expected)


@pytest.mark.parametrize(
    ("X", "labels", "options", "message"),
    [
        (np.eye(3), [0, 0, 0], {}, "Number of labels is 1"),
        (np.eye(3), [0, 1, 2], {}, "Number of labels is 3"),
        (np.eye(3), [0, 1], {}, "inconsistent numbers of samples"),
        (np.eye(3), [0, np.nan, 0], {}, "labels contain NaN"),
        (np.eye(3), ["a", None, "a"], {}, "none missing"),
        (np.eye(3), [0, 1, 1], {"metric": "precomputed"}, "diagonal"),
        (np.zeros((3, 4)), [0, 1, 1], {"metric": "precomputed", "sample_size": 3}, "square"),
        (np.zeros((3, 2)), [0, 1, 1], {"metric": "cosine"}, "zero vector"),
        (np.ones((3, 2)), [0, 1, 1], {"metric": "correlation"}, "Row 0 of X is constant"),
        (np.eye(3), [0, 1, 1], {"metric": "euclid"}, "metric"),
        (np.eye(3), [0, 1, 1], {"sample_size": 0}, "sample_size"),
        (np.eye(3), [0, 1, 1], {"sample_size": 3, "random_state": "x"}, "random_state"),
        (pd.DataFrame({"age": [1, 2, np.nan]}), [0, 1, 1], {"sample_size": 1}, "row 2.*'age'"),
    ],
)
def test_bad_input_is_refused(X, labels, options, message):
    with pytest.raises(ValueError, match=message):
        silhouette_score(X, labels, **options)
