"""Gaussian mixtures where rounding threatens: distant starts, offsets and singular components."""

import numpy as np
import pytest
import sklearn.mixture
from numpy.testing import assert_allclose, assert_array_equal

from covey import GaussianMixture
from mixture_references import (
    INITS,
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


@each_kind
@pytest.mark.parametrize("d", [1, 12, 60])
@pytest.mark.parametrize(("gap", "deviations"), [(1e6, 9), (1e9, 9), (1e50, 21)])
def test_a_variance_that_collapses_keeps_the_least_responsibilities(kind, d, gap, deviations):
    means = np.outer([0, gap], np.eye(d)[0])
    model = GaussianMixture(**start(means, kind, (gap / deviations) ** 2), max_iter=1)
    model.fit(means.repeat(50, axis=0))
    variance = np.exp(-(deviations**2) / 2) * gap**2 / (d if kind == "spherical" else 1)
    assert model.covariances_.flat[0] == pytest.approx(variance + 1e-6, rel=1e-9)


def test_large_amounts_that_are_mostly_zero_give_sklearns_clusters():
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = (rng.random((300, 20)) < 0.15) * rng.lognormal(size=(300, 20)) * 1e9
        parameters = {"covariance_type": "diag", "init_params": "random", "random_state": seed}
        wanted = sklearn.mixture.GaussianMixture(8, **parameters).fit_predict(X)
        assert_array_equal(GaussianMixture(8, **parameters).fit_predict(X), wanted)


@each_kind
@pytest.mark.parametrize("d", [2, 9])
@pytest.mark.parametrize("distance", [20, 24, 1000])
def test_a_starved_component_goes_where_sklearn_sends_it(kind, d, distance):
    X = np.random.default_rng(0).normal(size=(500, d)) + 1
    means = np.stack([X[0], X[1], np.eye(d)[0] * distance])
    assert_matches_sklearn(X, **start(means, kind), max_iter=1)


@each_kind
@pytest.mark.parametrize("d", [2, 9])
def test_a_distant_start_costs_no_precision(kind, d):
    X = blobs(500, d)
    assert_matches_naive(X, np.ones(500), np.full((1, d), 1e20), kind, 1, tolerance=1e-11)


@each_kind
@pytest.mark.parametrize("d", [2, 9])
def test_distant_clusters_cost_no_precision(kind, d):
    X = blobs(600, d, 2)
    X[::2] += 1e9
    assert_matches_naive(X, np.ones(600), X[:2], kind, 3, tolerance=1e-6)


@each_kind
def test_an_offset_changes_only_the_means(kind):
    X = np.round(blobs(900, 9) * 64) / 64
    near, far = (GaussianMixture(3, covariance_type=kind, random_state=0).fit(X + at) for at in (0, 1.7e9))
    assert_array_equal(near.labels_, far.labels_)
    assert_allclose(far.means_ - 1.7e9, near.means_, atol=1e-6)
    assert_allclose(far.covariances_, near.covariances_, atol=1e-6)


@pytest.mark.parametrize("init", ["k-means++", "random_from_data"])
@pytest.mark.parametrize(("d", "reg_covar"), [(1, 1e-6), (2, 0), (9, 1e-6)])
def test_far_from_zero_a_tied_fit_starts_from_the_nearest_seeds(init, d, reg_covar):
    X = blobs(600, d, spread=8) + 1.7e9
    model = GaussianMixture(3, covariance_type="tied", init_params=init, reg_covar=reg_covar, random_state=0)
    seeds = model.set_params(max_iter=0).fit(X).means_
    nearest = np.linalg.norm(X[:, None] - seeds, axis=2).argmin(axis=1)
    wanted = [(X - 1.7e9)[nearest == c].mean(axis=0) for c in range(3)]
    assert_allclose(model.set_params(max_iter=1).fit(X).means_ - 1.7e9, wanted, atol=1e-6)


def test_a_constant_column_keeps_sklearns_tied_start():
    X = np.c_[blobs(300, 2), np.ones(300)]
    assert_matches_sklearn(X, n_components=3, covariance_type="tied", init_params="k-means++", random_state=0)


@each_kind
@pytest.mark.parametrize("d", [2, 9])
def test_a_light_cluster_stays_in_place_far_from_zero(kind, d):
    X = blobs(400, d, 1) + 1.7e9
    X[1::2] += 60
    assert_matches_naive(X, np.tile([1, 1e-9], 200), X[:2], kind, 2, tolerance=1e-5)


def degenerate_rows(name):
    X = blobs(240, 9)
    return {
        "duplicates": np.repeat(X[:2], 120, axis=0),
        "constant": np.c_[X[:, :2], np.full(240, 0.7)],
        "collinear": np.c_[X, X @ np.arange(9.0), X[:, 0]],
        "wide": X.reshape(-1, 108),
        "outlier": np.r_[X, X[:1] * 1e12],
    }[name]


@each_kind
@pytest.mark.parametrize("name", ["duplicates", "constant", "collinear", "wide", "outlier"])
def test_degenerate_rows_fit_at_any_scale(kind, name):
    for scale in 1e-200, 1, 1e8, 1e110:
        for init in INITS:
            X = degenerate_rows(name) * scale
            model = GaussianMixture(
                4, covariance_type=kind, init_params=init, max_iter=6, random_state=0
            ).fit(X)
            assert all(np.isfinite(getattr(model, each)).all() for each in PARAMETERS)
            assert np.isfinite(model.score(X)) and model.weights_.sum() == pytest.approx(1)
            assert_array_equal(model.labels_, model.predict(X))


def test_jitter_is_at_the_level_of_rounding():
    X = degenerate_rows("collinear") * 1e8
    covariance = GaussianMixture().fit(X).covariances_[0]
    assert_allclose(covariance, np.cov(X.T, bias=True), rtol=1e-11)
    assert np.linalg.cholesky(covariance).diagonal().min() > 0


@pytest.mark.parametrize("kind", ["full", "diag", "spherical"])
def test_without_reg_covar_a_singular_component_is_named(kind):
    X = np.r_[blobs(100, 2, 1), np.full((7, 2), 100.1)]
    with pytest.raises(ValueError, match="component 1 has an ill-defined empirical covariance"):
        GaussianMixture(**start(np.array([[0, 0], [99.3, 98.1]]), kind), reg_covar=0, max_iter=1).fit(X)


@pytest.mark.parametrize("kind", ["full", "tied"])
def test_without_reg_covar_collinear_columns_are_refused(kind):
    with pytest.raises(ValueError, match="singular"):
        GaussianMixture(2, covariance_type=kind, reg_covar=0, random_state=0).fit(
            degenerate_rows("collinear")
        )


@each_kind
def test_a_covariance_whose_inverse_overflows_is_refused(kind):
    with pytest.raises(ValueError, match="Increase reg_covar or decrease"):
        GaussianMixture(covariance_type=kind, reg_covar=0).fit(blobs(50, 2) * 1e-157)


@pytest.mark.parametrize("kind", ["full", "tied"])
@pytest.mark.parametrize("scale", [1e3, 1e5, 1e7])
@pytest.mark.parametrize("extra", [1, 3])
def test_collinear_columns_leave_the_likelihood_exact_and_rising(kind, scale, extra):
    # Turned into more columns, the rows gain axes along which the variance is exactly reg_covar.
    flat = blobs(2500, 3) * scale
    X = flat @ np.linalg.qr(np.random.default_rng(0).normal(size=(3 + extra, 3)))[0].T
    weights = np.arange(len(X)) % 3
    model, wanted = (
        GaussianMixture(3, covariance_type=kind, max_iter=15, tol=0, random_state=0).fit(
            rows, sample_weight=weights
        )
        for rows in (X, flat)
    )
    shift = -extra / 2 * np.log(2 * np.pi * 1e-6)
    assert_allclose(model.lower_bounds_[-1], wanted.lower_bounds_[-1] + shift, atol=1e-4)
    assert np.diff(model.lower_bounds_).min() > -1e-6
