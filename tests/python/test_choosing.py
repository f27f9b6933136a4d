"""choose_k and suggest_eps."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import sklearn.cluster
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import covey

X, Y = make_blobs(400, centers=[[10, 0], [0, 10], [-10, 0], [0, -10]], random_state=0)


@pytest.mark.parametrize(("name", "k"), [("s1", 15), ("hepta", 7), ("d31", 31)])
def test_choose_k_finds_the_true_k(dataset, name, k):
    assert covey.choose_k(dataset(name)[0], range(2, 41)).k == k


@pytest.mark.parametrize(
    "estimator",
    [
        covey.KMeans(random_state=0),
        covey.KMeans(metric="cosine", random_state=0),
        covey.BisectingKMeans(n_init=5, random_state=0),
        covey.AGNES(linkage="average", metric="manhattan"),
        covey.Birch(),
        sklearn.cluster.AgglomerativeClustering(),
    ],
    ids=repr,
)
def test_scores_and_model_are_those_of_separate_fits(estimator):
    k, model, scores = covey.choose_k(X, [5, 3, 4, 3], estimator)
    assert k == model.n_clusters == 4 and list(scores) == [3, 4, 5] and not hasattr(estimator, "labels_")
    for count, score in scores.items():
        labels = sklearn.clone(estimator).set_params(n_clusters=count).fit_predict(X)
        assert score == pytest.approx(silhouette_score(X, labels, metric=getattr(model, "metric", "l2")))
        assert np.array_equal(model.labels_, labels) == (count == k)


def test_a_hierarchy_is_fitted_once(monkeypatch):
    fits = []
    fit = covey.AGNES.fit
    monkeypatch.setattr(covey.AGNES, "fit", lambda self, X: fits.append(self) or fit(self, X))
    choice = covey.choose_k(X, range(2, 9), covey.AGNES(None, distance_threshold=1))
    assert len(fits) == 1 and pickle.loads(pickle.dumps(choice)).model.n_clusters_ == 4


def test_a_mixture_has_the_least_bic():
    choice = covey.choose_k(X, range(1, 7), covey.GaussianMixture(random_state=0))
    assert choice.k == choice.model.n_components == 4
    assert choice.model.bic(X) == min(choice.scores.values()) and "BIC" in str(choice)


@pytest.mark.parametrize("library", [pd, pl])
def test_a_pipeline_is_scored_on_scaled_rows_and_frames_keep_their_names(library):
    frame = library.DataFrame({"age": X[:, 0], "spend": 1000 * X[:, 1]})
    choice = covey.choose_k(frame, range(2, 7), make_pipeline(StandardScaler(), covey.KMeans(random_state=0)))
    assert adjusted_rand_score(Y, choice.model.predict(frame)) == 1
    assert covey.choose_k(frame, [2]).model.feature_names_in_.tolist() == ["age", "spend"]


def test_the_table_states_the_sample_and_marks_the_best():
    choice = covey.choose_k(X, [1, 4], sample_size=100, random_state=7)
    expected = silhouette_score(X, choice.model.labels_, sample_size=100, random_state=7)
    assert str(choice).splitlines() == [
        "   k  silhouette",
        "   1   undefined",
        f"   4      {expected:.4f}  <- best",
        "Scored on a sample of 100 rows (random_state=7).",
        "The best k is the largest that was tried: a larger one may be better.",
    ]


def test_the_table_warns_when_fewer_clusters_were_not_tried():
    assert "a smaller one may be better" in str(covey.choose_k(X, [4, 5]))
    assert "may be better" not in str(covey.choose_k(X[Y < 2], [2, 3]))


def test_a_model_without_labels_is_scored_by_its_predictions():
    scores = covey.choose_k(X, [3, 4], covey.Birch(compute_labels=False)).scores
    assert scores == covey.choose_k(X, [3, 4], covey.Birch()).scores


@pytest.mark.parametrize("estimator", [None, covey.AGNES(), covey.GaussianMixture(n_init=3, random_state=0)])
def test_weights_mean_repeats(estimator):
    weights = np.arange(400) % 4 * (Y < 3)
    choice = covey.choose_k(X, [2, 3, 4], estimator, sample_weight=weights)
    repeated = covey.choose_k(X.repeat(weights, axis=0), [3], estimator)
    assert choice.k == 3 and choice.sample_size is None
    assert choice.scores[3] == pytest.approx(repeated.scores[3])


def test_other_weights_are_scored_on_a_stated_sample():
    weights = np.arange(400) % 4 * (Y < 3)
    choice = covey.choose_k(X, [3], sample_weight=weights / 7)
    expected = silhouette_score(X.repeat(weights, axis=0), Y.repeat(weights))
    assert choice.sample_size == 2000 and choice.scores[3] == pytest.approx(expected, abs=0.003)


def test_a_lazy_frame_is_told_to_collect():
    with pytest.raises(TypeError, match="collect"):
        covey.choose_k(pl.LazyFrame(X), [2])


@settings(max_examples=25)
@given(
    st.integers(40, 1500),
    st.sampled_from([2, 5, 40]),
    st.integers(2, 40),
    st.sampled_from(["euclidean", "cityblock", "cosine", "canberra"]),
    st.sampled_from([0, 1e4]),
)
def test_the_curve_equals_brute_force(rows, cols, k, metric, spread):
    points = make_blobs(rows, cols, center_box=(-5 - spread, 5 + spread), random_state=rows)[0]
    expected = np.sort(np.sort(cdist(points, points, metric))[:, k - 1])
    assert_allclose(covey.suggest_eps(points, k, metric).curve, expected, rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda points: points + 1.7e9,
        lambda points: points * 1e-120,
        lambda points: np.floor(points / 3) + 1e-13 * points,
        lambda points: np.vstack([1e25 * points[:1], points]),
    ],
    ids=["offset", "tiny", "near ties", "outlier"],
)
def test_the_float32_screen_loses_no_neighbour(spoil):
    points = spoil(make_blobs(1200, 12, centers=30, random_state=0)[0])
    expected = np.sort(np.partition(cdist(points, points), 3)[:, 3])
    assert_allclose(covey.suggest_eps(points, 4).curve, expected, rtol=1e-15)


def test_sparse_rows_and_precomputed_distances_give_the_same_curve():
    expected = covey.suggest_eps(X).curve
    distances = cdist(X, X)
    assert_allclose(covey.suggest_eps(scipy.sparse.csr_array(X)).curve, expected)
    assert_allclose(covey.suggest_eps(distances, metric="precomputed").curve, expected)
    graph = scipy.sparse.csr_array(distances * (distances < 1))
    assert_allclose(
        covey.suggest_eps(graph, metric="precomputed").curve, np.where(expected < 1, expected, np.inf)
    )


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "geo"])
def test_rows_up_to_the_knee_are_cores(metric):
    eps, curve = covey.suggest_eps(X, 10, metric)
    cores = covey.DBSCAN(eps, min_samples=10, metric=metric).fit(X).core_sample_indices_
    assert 0.7 * len(X) < len(cores) == (curve <= eps).sum() < len(X)


@pytest.mark.parametrize(("name", "k"), [("chameleon_t4_8k", 20), ("hepta", 5), ("lsun", 10), ("s1", 20)])
def test_the_suggested_eps_finds_the_clusters(dataset, name, k):
    points, truth = dataset(name)
    labels = covey.DBSCAN(covey.suggest_eps(points, k).eps, min_samples=k).fit_predict(points)
    assert adjusted_rand_score(truth, labels) > 0.9


def test_remote_rows_and_copies_hardly_move_the_knee():
    eps = covey.suggest_eps(X).eps
    for extra in [[1e9, 0], [0, -1e6]], np.full((2000, 2), 50):
        assert covey.suggest_eps(np.vstack([X, extra])).eps == pytest.approx(eps, rel=0.25)


def test_a_long_curve_is_sorted_and_the_same_for_any_threads():
    points = np.random.default_rng(0).random((140_000, 1))
    curve = covey.suggest_eps(points, 2, n_jobs=3).curve
    gaps = np.diff(np.sort(points[:, 0]), prepend=-np.inf, append=np.inf)
    assert_array_equal(curve, np.sort(np.minimum(gaps[1:], gaps[:-1])))


WITH_NAN = pl.DataFrame({"age": [1, 2, 3, 4, 5, 6], "spend": [1, 2, 3, None, 5, 6]})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: covey.choose_k(X, 5), "such as range"),
        (lambda: covey.choose_k(X, [2.5]), "whole numbers"),
        (lambda: covey.choose_k(X, [1]), "No k in"),
        (lambda: covey.choose_k(X, [2, 401]), "only 400 rows"),
        (lambda: covey.choose_k(X, [2], covey.DBSCAN()), "suggest_eps"),
        (lambda: covey.choose_k(WITH_NAN, [2]), "row 3.*'spend'"),
        (
            lambda: covey.choose_k(
                pd.DataFrame(WITH_NAN.to_dict(as_series=False)),
                [2],
                make_pipeline(StandardScaler(), covey.KMeans()),
            ),
            "row 3.*'spend'",
        ),
        (lambda: covey.choose_k(X, [2], sample_weight=-np.ones(400)), "egative"),
        (lambda: covey.suggest_eps(WITH_NAN), "row 3.*'spend'"),
        (lambda: covey.suggest_eps(X, 1), "min_samples"),
        (lambda: covey.suggest_eps(X, 401), "min_samples"),
        (lambda: covey.suggest_eps(np.ones((9, 2))), "no knee"),
        (lambda: covey.suggest_eps(10 * X, metric="geo"), "latitude"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
