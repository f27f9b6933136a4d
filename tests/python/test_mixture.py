"""Gaussian mixtures against a naive EM, scikit-learn and the textbook."""

import numpy as np
import pytest
import sklearn.mixture
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from covey import GaussianMixture
from mixture_references import (
    INITS,
    KINDS,
    PARAMETERS,
    assert_matches_naive,
    assert_matches_sklearn,
    blobs,
    each_kind,
    start,
)

pytestmark = [
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
    pytest.mark.usefixtures("serial_references"),
]


@settings(max_examples=40)
@given(
    st.sampled_from(KINDS),
    st.integers(1, 36),
    st.integers(1, 9),
    st.sampled_from([0.3, 6]),
    st.integers(0, 99),
)
def test_rounds_match_naive_em(kind, d, k, spread, seed):
    X = blobs(900 + seed, d, k, spread, seed)
    w = np.random.default_rng(seed).integers(0, 4, len(X)) / 2
    assert_matches_naive(X, w, X[:k] / 2, kind, 2, variance=4.0 + d * spread**2 / 8, tolerance=1e-7)


@each_kind
@pytest.mark.parametrize("d", [70, 131])
def test_wide_rows_match_naive_em(kind, d):
    X = blobs(1500, d, spread=0.5)
    assert_matches_naive(X, np.ones(len(X)), X[:3], kind, 2, variance=30)


@each_kind
@pytest.mark.parametrize("init", INITS)
@pytest.mark.parametrize("d", [2, 9])
def test_a_seed_gives_sklearns_mixture(kind, init, d):
    X = blobs(700, d)
    assert_matches_sklearn(
        X, n_components=3, covariance_type=kind, init_params=init, random_state=1, max_iter=8
    )


@pytest.mark.parametrize("init", INITS)
def test_runs_continue_one_random_stream(init):
    X = np.random.default_rng(0).random((300, 3))
    states = np.random.RandomState(4), np.random.RandomState(4)
    ours, theirs = (
        make(5, init_params=init, n_init=3, max_iter=4, random_state=state).fit(X)
        for make, state in zip((GaussianMixture, sklearn.mixture.GaussianMixture), states, strict=True)
    )
    assert_allclose(ours.means_, theirs.means_, rtol=1e-7)
    assert states[0].random_sample() == states[1].random_sample()


@each_kind
@pytest.mark.parametrize("name", ["weights_init", "means_init", "precisions_init"])
def test_one_given_part_replaces_that_part_of_the_start(kind, name):
    X = blobs(400, 3)
    other = GaussianMixture(3, covariance_type=kind, random_state=5, max_iter=1).fit(X[:90])
    part = {name: getattr(other, name.removesuffix("init"))}
    assert_matches_sklearn(X, n_components=3, covariance_type=kind, random_state=0, max_iter=5, **part)


@each_kind
def test_float32_rows_are_fitted_in_float64(kind):
    X = blobs(600, 10).astype(np.float32)
    ours, _ = assert_matches_sklearn(X, **start(X[:3].astype(float), kind))
    assert {getattr(ours, name).dtype for name in PARAMETERS} == {np.dtype(np.float64)}


@each_kind
@pytest.mark.parametrize(("d", "k"), [(1, 2), (5, 11), (19, 8)])
def test_queries_match_sklearn(kind, d, k):
    X = blobs(1201, d, k, spread=2)
    ours, theirs = assert_matches_sklearn(X, n_components=k, covariance_type=kind, random_state=0, max_iter=3)
    for rows in X * 1.5, X[:1]:
        assert_array_equal(ours.predict(rows), theirs.predict(rows))
        assert_allclose(ours.predict_proba(rows), theirs.predict_proba(rows), rtol=1e-6, atol=1e-300)
        for method in "score_samples", "score", "bic", "aic":
            assert_allclose(getattr(ours, method)(rows), getattr(theirs, method)(rows), rtol=1e-8)


@each_kind
def test_sample_draws_sklearns_rows(kind):
    ours, theirs = assert_matches_sklearn(blobs(300, 3), n_components=3, covariance_type=kind, random_state=2)
    for count in 1, 50, 333, 20_001:
        for got, wanted in zip(ours.sample(count), theirs.sample(count), strict=True):
            assert_allclose(got, wanted, atol=1e-7)


def test_sample_factors_wide_covariances_in_several_calls():
    ours, theirs = GaussianMixture(3, random_state=0), sklearn.mixture.GaussianMixture(3, random_state=0)
    roots = np.random.default_rng(0).normal(size=(3, 120, 120))
    for model in ours, theirs:
        model.weights_, model.means_, model.covariances_ = (
            np.full(3, 1 / 3),
            roots[:, 0],
            roots @ roots.transpose(0, 2, 1),
        )
    assert_allclose(ours.sample(30)[0], theirs.sample(30)[0], atol=1e-7)


@pytest.mark.parametrize(("k", "d", "weight"), [(0, 2, 1), (2, 0, 1), (2, 2, 0)])
def test_sample_refuses_an_empty_mixture(k, d, weight):
    model = GaussianMixture(covariance_type="diag")
    model.weights_, model.means_, model.covariances_ = np.full(k, weight), np.ones((k, d)), np.ones((k, d))
    with pytest.raises(ValueError, match="no weighted component, or no column"):
        model.sample(3)


@pytest.mark.parametrize("bits", [np.random.MT19937, np.random.PCG64])
def test_sample_continues_a_generator_as_sklearn_does(bits):
    parameters = {"n_components": 3, "covariance_type": "diag", "random_state": 2}
    ours, theirs = assert_matches_sklearn(blobs(300, 3), **parameters)
    for model in ours, theirs:
        model.random_state = np.random.RandomState(bits(5))
    for count in 1001, 1001, 1000, 1, 7000:  # An odd number of values leaves a spare one in the generator.
        assert_allclose(ours.sample(count)[0], theirs.sample(count)[0], atol=1e-7)
    assert ours.random_state.standard_normal() == theirs.random_state.standard_normal()


@each_kind
def test_warm_start_carries_on(kind):
    X = blobs(500, 4, spread=1)
    parameters = {"n_components": 3, "covariance_type": kind, "random_state": 0, "init_params": "k-means++"}
    whole = GaussianMixture(**parameters).fit(X)
    steps = GaussianMixture(**parameters, max_iter=1, warm_start=True)
    assert [steps.fit(X).converged_ for _ in range(whole.n_iter_)] == [False] * (whole.n_iter_ - 1) + [True]
    assert_allclose(steps.covariances_, whole.covariances_, rtol=1e-10)


@each_kind
def test_no_rounds_returns_the_start(kind):
    X = blobs(200, 40)
    fitted = GaussianMixture(2, covariance_type=kind, random_state=0).fit(X)
    given = start(fitted.means_, kind) | {"precisions_init": fitted.precisions_}
    model = GaussianMixture(**given, max_iter=0).fit(X)
    assert (model.n_iter_, model.converged_, model.lower_bound_) == (0, False, -np.inf)
    assert_allclose(model.covariances_, fitted.covariances_, atol=1e-8)


@each_kind
@pytest.mark.parametrize("d", [2, 12])
def test_likelihood_never_falls(kind, d):
    model = GaussianMixture(6, covariance_type=kind, tol=0, max_iter=40, reg_covar=0, random_state=0)
    assert np.diff(model.fit(blobs(3000, d, spread=1)).lower_bounds_).min() > -1e-12


def test_textbook_example(watermelon):
    X = watermelon[0]

    def after(rounds):
        given = start(X[[5, 21, 26]], "full", 0.1)
        return GaussianMixture(**given, reg_covar=0, tol=0, max_iter=rounds).fit(X)

    assert_allclose(after(0).predict_proba(X[:1])[0], [0.219, 0.404, 0.377], atol=5e-4)
    first = after(1)
    assert_allclose(first.weights_, [0.361, 0.323, 0.316], atol=5e-4)
    assert_allclose(first.means_, [[0.491, 0.251], [0.571, 0.281], [0.534, 0.295]], atol=5e-4)
    assert_allclose(first.covariances_[0], [[0.025, 0.004], [0.004, 0.016]], atol=5e-4)
    totals = [30 * after(rounds).score(X) for rounds in (1, 5, 10, 20, 50)]
    assert_allclose(totals, [32.144955, 32.410296, 33.840172, 38.649633, 40.603795], atol=1e-6)


@pytest.mark.parametrize("init", INITS)
def test_every_start_needs_a_weighted_row_for_each_component(init):
    with pytest.raises(ValueError, match=r"Only 2 rows .* n_components=3"):
        GaussianMixture(3, init_params=init).fit(blobs(50, 2), sample_weight=np.arange(50) < 2)


@each_kind
@pytest.mark.parametrize("d", [3, 10])
def test_weights_mean_repeats_at_any_scale(kind, d):
    X, w = blobs(300, d), np.arange(300) % 4
    repeated = np.repeat(X, w, axis=0)
    wanted = GaussianMixture(**start(X[:3], kind)).fit(repeated)
    for scale in 1e-200, 1e20, 1:
        model = GaussianMixture(**start(X[:3], kind)).fit(X, sample_weight=w * scale)
        assert model.n_iter_ == wanted.n_iter_
        assert_allclose(model.covariances_, wanted.covariances_, rtol=1e-8, atol=1e-10)
    for method in "score", "bic", "aic":
        assert getattr(model, method)(X, sample_weight=w) == pytest.approx(getattr(wanted, method)(repeated))


@pytest.mark.parametrize("init", INITS)
def test_no_start_uses_a_row_of_weight_zero(init):
    X = np.r_[np.full((200, 2), 1e6), blobs(20, 2)]
    model = GaussianMixture(3, covariance_type="tied", init_params=init, max_iter=0, random_state=0)
    assert np.abs(model.fit(X, sample_weight=np.arange(220) >= 200).means_).max() < 20


@each_kind
def test_same_bits_for_any_thread_count(kind):
    X = blobs(9000, 20, spread=0.7)
    one, many = (GaussianMixture(**start(X[:9], kind), max_iter=3, n_jobs=n).fit(X) for n in (1, 3))
    assert_array_equal(one.covariances_, many.covariances_)
    assert (one.lower_bounds_, one.score(X)) == (many.lower_bounds_, many.score(X))


def test_equal_components_give_the_lowest_label():
    X = blobs(100, 2)
    assert not GaussianMixture(**start(np.zeros((3, 2)), "full"), max_iter=2).fit_predict(X).any()


def test_queries_follow_edited_attributes_and_lower_triangular_factors():
    X = blobs(300, 4, spread=1)
    model = GaussianMixture(3, random_state=0).fit(X)
    wanted = model.predict_proba(X)
    model.weights_, model.means_ = model.weights_[::-1], model.means_[::-1].tolist()
    model.precisions_cholesky_ = np.linalg.cholesky(model.precisions_[::-1])
    assert_allclose(model.predict_proba(X)[:, ::-1], wanted, rtol=1e-9)
    model.precisions_cholesky_[1, 0, 0] = np.nan
    with pytest.raises(ValueError, match="factor 1"):
        model.predict(X)
    model.weights_ = [0.5, 0.5]
    with pytest.raises(ValueError, match="weights_"):
        model.predict(X)


def test_a_mixture_put_together_by_hand_answers_queries():
    model = GaussianMixture(covariance_type="spherical")
    model.weights_, model.means_, model.precisions_cholesky_ = [0.5, 0.5], [[0.0], [10.0]], [1.0, 1.0]
    assert_allclose(model.predict_proba([[5.0], [5.1]])[:, 1], [0.5, 1 / (1 + np.exp(-1))])
    with pytest.raises(ValueError, match="X has 2 features"):
        model.predict([[0.0, 0.0]])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("weights_", np.array([-1.0, 2])),
        ("weights_", np.zeros(2)),
        ("lower_bound_", None),
        ("precisions_", np.ones(2)),
    ],
)
def test_corrupt_state_is_refused_on_load(name, value):
    state = GaussianMixture(2, random_state=0).fit(blobs(50, 2)).__getstate__()
    with pytest.raises(ValueError, match=f"corrupt: {name}"):
        GaussianMixture().__setstate__({**state, name: value})


def test_the_bar_moves_every_verbose_interval_rounds(monkeypatch):
    def report(_, stage, done, total):
        if done > 0:
            raise InterruptedError(done)

    monkeypatch.setattr("covey._runtime._ProgressBar.__call__", report)
    model = GaussianMixture(2, tol=0, max_iter=10**7, verbose=1, verbose_interval=997)
    with pytest.raises(InterruptedError) as stop:
        model.fit(blobs(50, 2))
    assert stop.value.args[0] % 997 == 0
    assert not hasattr(model, "means_")


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n_components": 51}, "n_samples >= n_components"),
        ({"n_components": 0}, "n_components"),
        ({"tol": -1}, "tol"),
        ({"reg_covar": np.nan}, "reg_covar"),
        ({"n_init": 0}, "n_init"),
        ({"verbose_interval": 0}, "verbose_interval"),
        ({"weights_init": [0.5, 0.6]}, "should be normalized"),
        ({"weights_init": [-0.5, 1.5]}, "in the range"),
        ({"weights_init": [[0.5, 0.5]]}, r"shape of \(2,\), but got \(1, 2\)"),
        ({"means_init": [[0, 0], [np.nan, 0]]}, "means_init contains NaN"),
        ({"precisions_init": [np.eye(2), [[1, 2], [2, 1]]]}, "precision 1 should be symmetric, positive-def"),
        ({"precisions_init": [[[1, 0.5], [0, 1]], np.eye(2)]}, "precision 0 should be symmetric"),
        ({"covariance_type": "spherical", "precisions_init": [1, 0]}, "should be positive"),
        (start(np.full((2, 2), 1e130), "diag", 1e-200), "Row 0 is so far"),
    ],
)
def test_bad_parameters_are_refused(parameters, message):
    with pytest.raises(ValueError, match=message):
        GaussianMixture(**{"n_components": 2} | parameters).fit(blobs(50, 2))


def test_a_warm_start_of_another_shape_is_refused():
    X = blobs(50, 2)
    model = GaussianMixture(2, warm_start=True).fit(X)
    with pytest.raises(ValueError, match="features"):
        model.fit(X[:, :1])
    with pytest.raises(ValueError, match="n_components"):
        model.set_params(n_components=3).fit(X)


def test_running_out_of_rounds_warns():
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        GaussianMixture(2, max_iter=1).fit(blobs(50, 2))


@each_kind
def test_a_public_data_set_gives_sklearns_mixture(kind, dataset):
    assert_matches_sklearn(dataset("wine")[0], n_components=3, covariance_type=kind, random_state=0)
