"""Data, starts and references that the tests of Gaussian mixtures share."""

import numpy as np
import pytest
import sklearn.mixture
from numpy.testing import assert_allclose, assert_array_equal

from covey import GaussianMixture

KINDS = ["full", "tied", "diag", "spherical"]
INITS = ["kmeans", "k-means++", "random", "random_from_data"]
PARAMETERS = ["weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_"]
each_kind = pytest.mark.parametrize("kind", KINDS)


def blobs(n, d, k=3, spread=3.0, seed=0):
    rng = np.random.default_rng(seed)
    which = rng.integers(k, size=n)
    noise = rng.normal(size=(n, d)) * rng.uniform(0.5, 1.5, (k, d))[which]
    return rng.normal(size=(k, d))[which] * spread + noise @ (np.eye(d) + rng.normal(size=(d, d)) / d)


def start(means, kind, variance=4.0):
    k, d = means.shape
    unit = {"full": np.tile(np.eye(d), (k, 1, 1)), "tied": np.eye(d), "diag": np.ones((k, d))}
    return {
        "n_components": k,
        "covariance_type": kind,
        "weights_init": np.full(k, 1 / k),
        "means_init": means,
        "precisions_init": unit.get(kind, np.ones(k)) / variance,
    }


def as_matrices(model):
    k, d = model.means_.shape
    if model.covariance_type in ("full", "tied"):
        return np.broadcast_to(model.covariances_, (k, d, d))
    return model.covariances_.reshape(k, -1, 1) * np.eye(d)


def naive_em(X, w, means, kind, rounds, variance=4.0, reg=1e-6):
    """EM from its definition. Returns weights, means, covariance matrices and each round's log-likelihood."""
    k, d = means.shape
    weights, covariances, bounds = np.full(k, 1 / k), np.tile(variance * np.eye(d), (k, 1, 1)), []
    for _ in range(rounds):
        gaps = X - means[:, None]
        squares = (gaps @ np.linalg.inv(covariances) * gaps).sum(2).T
        scores = np.log(weights) - (squares + np.linalg.slogdet(2 * np.pi * covariances)[1]) / 2
        densities = np.logaddexp.reduce(scores, axis=1)
        bounds.append(np.average(densities, weights=w))
        masses = np.exp(scores - densities[:, None]).T * w
        weights, means = masses.sum(1) / w.sum(), masses @ X / masses.sum(1)[:, None]
        gaps = X - means[:, None]
        covariances = (gaps * masses[..., None]).swapaxes(1, 2) @ gaps / masses.sum(1)[:, None, None]
        if kind == "tied":
            covariances[:] = np.tensordot(weights, covariances, 1)
        elif kind == "diag":
            covariances *= np.eye(d)
        elif kind == "spherical":
            covariances = np.trace(covariances, axis1=1, axis2=2)[:, None, None] / d * np.eye(d)
        covariances += reg * np.eye(d)
    return weights, means, covariances, bounds


def assert_matches_naive(X, w, means, kind, rounds, variance=4.0, tolerance=1e-8):
    model = GaussianMixture(**start(means, kind, variance), max_iter=rounds, tol=0).fit(X, sample_weight=w)
    wanted = naive_em(X, w, means, kind, rounds, variance)
    got = model.weights_, model.means_, as_matrices(model), model.lower_bounds_
    for ours, theirs in zip(got, wanted, strict=True):
        assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)


def assert_matches_sklearn(X, **parameters):
    ours = GaussianMixture(**parameters).fit(X)
    theirs = sklearn.mixture.GaussianMixture(**parameters).fit(X.astype(float))
    assert (ours.n_iter_, ours.converged_) == (theirs.n_iter_, theirs.converged_)
    assert ours.lower_bound_ == pytest.approx(theirs.lower_bound_, rel=1e-8)
    for name in PARAMETERS:
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-6, atol=1e-8, err_msg=name)
    assert_array_equal(ours.labels_, theirs.predict(X.astype(float)))
    return ours, theirs
