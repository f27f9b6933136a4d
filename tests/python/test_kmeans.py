import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.spatial
import sklearn.cluster
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import covey
from contract_jobs import at_each_poll
from kmeans_data import blobs


def squared_distances(X, centers):
    """The reference: float64 differences, added in column order."""
    return sum((X[:, j, None].astype(float) - centers[:, j]) ** 2 for j in range(X.shape[1]))


def assert_matches_scikit_learn(X, sample_weight=None, **parameters):
    ours = covey.KMeans(**parameters).fit(X, sample_weight=sample_weight)
    theirs = sklearn.cluster.KMeans(**parameters).fit(X.astype(float), sample_weight=sample_weight)
    tolerance = 1e-6 if X.dtype == np.float32 else 1e-10
    assert_array_equal(ours.labels_, theirs.labels_)
    assert ours.n_iter_ == theirs.n_iter_
    assert ours.cluster_centers_.dtype == X.dtype
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, rtol=tolerance, atol=tolerance)
    assert ours.inertia_ == pytest.approx(theirs.inertia_, rel=tolerance)


def first_rows_shuffled(X, n_clusters, random_state):
    return X[random_state.permutation(3 * n_clusters)[:n_clusters]]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("init", ["k-means++", "random", first_rows_shuffled])
@pytest.mark.parametrize(("rows", "cols", "k"), [(300, 1, 4), (6000, 2, 30), (3000, 16, 9), (2000, 90, 70)])
def test_a_seed_gives_scikit_learns_clusters(rows, cols, k, init, dtype):
    X = blobs(rows, cols).astype(dtype)
    assert_matches_scikit_learn(X, n_clusters=k, init=init, n_init=2, random_state=rows)


@pytest.mark.parametrize(
    "parameters", [{}, {"tol": 0}, {"tol": 0.05}, {"max_iter": 1}, {"max_iter": 3}, {"init": "random"}]
)
def test_defaults_and_stopping_are_scikit_learns(parameters):
    assert_matches_scikit_learn(blobs(2000, 5), random_state=1, **parameters)


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_weighted_draws_are_scikit_learns(init):
    weights = np.random.default_rng(1).exponential(size=1500) * (np.arange(1500) % 5 > 0)
    assert_matches_scikit_learn(blobs(1500, 4), weights, init=init, tol=0, random_state=2)


def test_an_empty_cluster_is_relocated_as_in_scikit_learn():
    X = blobs(500, 3)
    assert_matches_scikit_learn(X, n_clusters=5, init=np.r_[X[:4], [[99, 99, 99]]])


@pytest.mark.parametrize(("name", "k"), [("s1", 15), ("wine", 3), ("satimage", 6), ("coil20", 20)])
def test_real_data_gives_scikit_learns_clusters(dataset, name, k):
    assert_matches_scikit_learn(dataset(name)[0], n_clusters=k, random_state=0)


@pytest.mark.parametrize("init", ["k-means++", "random", first_rows_shuffled])
def test_a_generator_advances_as_in_scikit_learn(init):
    def next_draw(library):
        state = np.random.RandomState(5)
        library.KMeans(7, init=init, n_init=3, random_state=state).fit(blobs(40, 2))
        return state.random_sample()

    assert next_draw(covey) == next_draw(sklearn.cluster)


def test_no_seed_draws_from_numpys_global_generator():
    X = blobs(300, 2)
    np.random.seed(3)
    assert_array_equal(covey.KMeans().fit_predict(X), covey.KMeans(random_state=3).fit_predict(X))


@pytest.mark.parametrize("trials", [None, 1, 12])
@pytest.mark.parametrize("weighted", [False, True])
def test_kmeans_plusplus_picks_scikit_learns_rows(trials, weighted):
    X = blobs(5000, 7).astype(np.float32)
    weights = np.arange(5000) % 4 if weighted else None
    options = {"sample_weight": weights, "random_state": 4, "n_local_trials": trials}
    centers, indices = covey.kmeans_plusplus(X, 40, **options)
    assert_array_equal(indices, sklearn.cluster.kmeans_plusplus(X.astype(float), 40, **options)[1])
    assert_array_equal(centers, X[indices], strict=True)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@given(st.data(), st.sampled_from([32, 64]), st.integers(1, 60), st.integers(1, 5))
def test_any_finite_rows_get_their_nearest_center(data, width, rows, cols):
    limit = float(np.finfo(np.float32).max) if width == 32 else 1e134
    X = data.draw(arrays(f"float{width}", (rows, cols), elements=st.floats(-limit, limit, width=width)))
    model = covey.KMeans(data.draw(st.integers(1, rows)), random_state=0).fit(X)
    squares = squared_distances(X, model.cluster_centers_)
    assert_array_equal(model.labels_, squares.argmin(1))
    assert_array_equal(model.predict(X), model.labels_)
    assert model.inertia_ == pytest.approx(squares.min(1).sum(), rel=1e-12, abs=1e-300)


def test_weights_are_repeats_even_for_zero_and_for_the_stopping_rule():
    X, weights = blobs(600, 3), np.arange(600) % 4
    X[weights == 0] *= 1000
    model = covey.KMeans(3, init=X[1:4], tol=0.01)
    wanted = model.fit(np.repeat(X, weights, axis=0)).cluster_centers_, model.n_iter_, model.inertia_
    model.fit(X, sample_weight=weights)
    assert_allclose(model.cluster_centers_, wanted[0])
    assert (model.n_iter_, model.inertia_) == pytest.approx(wanted[1:])
    assert_array_equal(model.labels_, model.predict(X))


def test_rows_of_weight_zero_do_not_count_as_clusters():
    X = np.array([[0.0], [0.0], [0.0], [9.0]])
    with pytest.warns(ConvergenceWarning, match=r"distinct clusters \(1\)"):
        covey.KMeans(2, init=X[2:]).fit(X, sample_weight=[1, 1, 1, 0])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_transform_and_score_measure_from_the_centers(dtype):
    X, weights = blobs(300, 6).astype(dtype), np.arange(300.0)
    model = covey.KMeans(5, random_state=0)
    distances = model.fit_transform(X)
    squares = squared_distances(X, model.cluster_centers_)
    assert distances.dtype == dtype
    assert_allclose(distances, np.sqrt(squares), rtol=8 * np.finfo(dtype).eps)
    assert_array_equal(model.transform(X), distances)
    assert model.score(X, sample_weight=weights) == pytest.approx(-weights @ squares.min(1), rel=1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("k", [1, 3, 4, 5])
def test_score_of_long_rows_among_few_centers(k, dtype, metric):
    X, weights = blobs(3001, 45).astype(dtype), np.arange(3001.0)
    model = covey.KMeans(k, metric=metric, random_state=0).fit(X[:200])
    if metric == "cosine":
        units = X / np.linalg.norm(X.astype(float), axis=1, keepdims=True)
        costs = squared_distances(units, model.cluster_centers_).min(1) / 2
    else:
        costs = squared_distances(X, model.cluster_centers_).min(1)
    for rows in X, np.asfortranarray(X):
        assert model.score(rows, sample_weight=weights) == pytest.approx(-weights @ costs, rel=1e-10)
    for value in np.nan, np.inf:
        X[2999, 44] = value
        with pytest.raises(ValueError, match="row 2999"):
            model.score(X)


def with_centers(centers, **parameters):
    model = covey.KMeans(1, **parameters).fit(centers)
    model.cluster_centers_ = centers
    return model


@pytest.mark.parametrize(("dtype", "metric"), [(np.float32, "euclidean"), (np.float64, "cosine")])
def test_a_large_query_of_rows_with_a_few_main_axes_is_exact(dtype, metric):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(9001, 200)) / np.arange(1, 201) ** 0.5
    X = (X / np.linalg.norm(X, axis=1, keepdims=True)).astype(dtype)
    model = with_centers(X[:600].copy(), metric=metric)
    squares = scipy.spatial.distance.cdist(X, X[:600], "sqeuclidean")
    for rows in X, np.asfortranarray(X):
        assert_array_equal(model.predict(rows), squares.argmin(1))
    wanted = squares.min(1).sum() / (2 if metric == "cosine" else 1)
    assert model.score(X) == pytest.approx(-wanted, rel=1e-10)
    X[9000, 3] = np.nan
    with pytest.raises(ValueError, match="row 9000"):
        model.predict(X)


def test_transform_can_be_interrupted_within_a_block_of_rows():
    rng = np.random.default_rng(0)
    model, polls = with_centers(rng.normal(size=(2000, 1100)), n_jobs=1), []
    with at_each_poll(polls.append):
        model.transform(rng.normal(size=(192, 1100)))
    assert len(polls) > 2 * 2000 // 48  # two blocks of rows, and runs of 48 centres


def test_seeds_are_the_same_once_a_frames_rows_are_copied():
    rng = np.random.default_rng(0)
    X = 100 * rng.normal(size=(6, 40))[rng.integers(6, size=900)] + rng.normal(size=(900, 40))
    wanted = sklearn.cluster.kmeans_plusplus(X, 60, random_state=0)[1]
    assert_array_equal(covey.kmeans_plusplus(np.asfortranarray(X), 60, random_state=0)[1], wanted)


def test_predict_follows_edited_centers():
    X = blobs(100, 2)
    model = covey.KMeans(3, random_state=0).fit(X)
    model.cluster_centers_ = model.cluster_centers_[::-1]
    assert_array_equal(model.predict(X), 2 - model.labels_)


def test_transform_can_give_a_frame():
    frame = pd.DataFrame(blobs(50, 2), columns=["a", "b"], index=range(100, 150))
    distances = covey.KMeans(2, random_state=0).set_output(transform="pandas").fit_transform(frame)
    assert distances.columns.tolist() == ["kmeans0", "kmeans1"]
    assert distances.index.equals(frame.index)


def test_grid_search_scores_as_with_scikit_learn():
    def scores(library):
        pipeline = make_pipeline(StandardScaler(), library.KMeans(random_state=0))
        search = GridSearchCV(pipeline, {"kmeans__n_clusters": [2, 5, 9]}, cv=3).fit(blobs(600, 4))
        return search.cv_results_["mean_test_score"]

    assert_allclose(scores(covey), scores(sklearn.cluster))


def test_several_runs_from_given_centers_warn():
    X = blobs(20, 2)
    with pytest.warns(RuntimeWarning, match="only one init"):
        covey.KMeans(2, init=X[:2], n_init=5).fit(X)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n_clusters": 0}, "n_clusters"),
        ({"n_clusters": 2.0}, "n_clusters"),
        ({"n_clusters": 21}, "n_samples=20 should be >= n_clusters=21"),
        ({"n_init": 0}, "n_init"),
        ({"n_init": "many"}, "n_init.*'auto' or a whole number"),
        ({"max_iter": 0}, "max_iter"),
        ({"tol": -1}, "tol"),
        ({"tol": np.nan}, "tol"),
        ({"random_state": -1}, "random_state"),
        ({"random_state": np.random.default_rng(0)}, "random_state"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"algorithm": "full"}, "algorithm"),
        ({"init": np.zeros((7, 2))}, "number of clusters"),
        ({"init": np.zeros((8, 3))}, "number of features"),
        ({"init": np.full((8, 2), np.nan)}, "init contains NaN"),
        ({"init": lambda X, k, random_state: X[:3]}, "number of clusters"),
    ],
)
def test_bad_parameters_are_refused(parameters, message):
    with pytest.raises(ValueError, match=message):
        covey.KMeans(**parameters).fit(blobs(20, 2))


def test_an_error_in_init_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        covey.KMeans(init=lambda X, k, random_state: 1 / 0).fit(blobs(20, 2))


def test_textbook_example(watermelon):
    X, _ = watermelon
    model = covey.KMeans(3, init=X[[5, 11, 23]], tol=0, max_iter=1).fit(X)
    assert_allclose(model.cluster_centers_, [(0.493, 0.207), (0.394, 0.066), (0.602, 0.396)], atol=5e-4)
    model.set_params(max_iter=300).fit(X)
    assert [(np.flatnonzero(model.labels_ == cluster) + 1).tolist() for cluster in range(3)] == [
        [3, 5, 7, 9, 13, 14, 16, 17, 21],
        [6, 8, 10, 11, 12, 15, 18, 19, 20],
        [1, 2, 4, *range(22, 31)],
    ]
    assert model.n_iter_ == 5
    assert model.inertia_ == pytest.approx(0.41256725)


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
@pytest.mark.parametrize("estimator", [covey.KMeans, covey.BisectingKMeans])
def test_a_fill_value_that_leaves_a_cluster_takes_no_digits_with_it(estimator, form):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X = np.where(rng.random((300, 4)) < 0.03, 2.0**66, rng.normal(10, 1, (300, 4)))
        model = estimator(8, init="random", n_init=1, tol=0, random_state=seed).fit(form(X))
        means = [X[model.labels_ == label].mean(axis=0) for label in range(8)]
        assert_allclose(model.cluster_centers_, means, rtol=1e-9)


def test_a_relocation_takes_no_digits_with_it():
    fill = 2.0**66
    X = [[fill, 10], [fill, 11], [fill, 12], [fill, fill / 2048], [0, 0]]
    model = covey.KMeans(3, init=[[fill, 11], [0, 0], [-fill, 0]], max_iter=1).fit(X)
    assert model.cluster_centers_[0, 1] == 11


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_a_column_of_dates_does_not_keep_a_cluster_empty(form):
    X = np.c_[np.repeat([1.7e12, 1.8e12], 99), np.random.default_rng(0).choice([0, 0.5, 1], 198)]
    for seed in range(40):
        model = covey.KMeans(6, init="random", n_init=1, tol=0, random_state=seed).fit(form(X))
        assert len(set(model.labels_)) == 6


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_relocations_that_rounding_undoes_come_to_an_end():
    X = np.c_[np.repeat([1.1, 2.3, 5.7], 100), np.tile([0, 0.1 + 0.2 - 0.3], 150)]
    for seed in range(10):
        assert covey.KMeans(5, init="random", n_init=1, tol=0, random_state=seed).fit(X).n_iter_ < 20


def test_a_missing_date_costs_the_others_no_digits():
    X = np.r_[np.full(2000, 1.7e9 + 0.1), 0][:, None]
    model = covey.KMeans(2, init=X[[0, -1]]).fit(X, sample_weight=np.r_[np.ones(2000), 1e-4])
    assert model.cluster_centers_[0, 0] == X[0, 0]


@pytest.mark.parametrize("estimator", [covey.KMeans, covey.BisectingKMeans])
def test_light_rows_near_zero_keep_their_digits_beside_a_heavy_distant_one(estimator):
    model = estimator(3, init="k-means++", tol=0, random_state=0)
    model.fit([[1], [1.1], [1e20], [5], [5.1]], sample_weight=[1, 1, 1e7, 1, 1])
    assert_allclose(np.sort(model.cluster_centers_, axis=None), [1.05, 5.05, 1e20])


def test_no_cluster_stays_empty_when_several_take_copies_of_one_row():
    X = np.repeat(np.random.default_rng(0).permutation(30)[:7], 3)[:, None] * 1.0
    for seed in range(400):
        init = X[np.random.default_rng(seed).integers(len(X), size=7)]
        assert covey.KMeans(7, init=init, tol=0).fit(X).inertia_ == 0
