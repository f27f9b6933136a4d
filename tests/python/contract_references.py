"""For each estimator, a check of a fitted model against its definition, by brute force in float64."""

import copy

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import issparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

import covey
from contract_estimators import dense

EPS = np.finfo(float).eps
UNDERFLOW = 1e-300  # Squares below this have lost precision, in the reference too.


def unit(X):
    X = X / np.abs(X).max(axis=1, keepdims=True)
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def reduced(A, B, metric="euclidean"):
    """The distances before any root, summed in column order."""
    A, B = np.asarray(A, float), np.asarray(B, float)
    if metric == "cosine":
        return reduced(unit(A), unit(B)) / 2
    if metric in ("canberra", "hamming"):
        return cdist(A, B, metric)
    total = np.zeros((len(A), len(B)))
    for a, b in zip(A.T, B.T, strict=True):
        gaps = np.abs(a[:, None] - b)
        if metric == "chebyshev":
            np.maximum(total, gaps, out=total)
        else:
            total += gaps if metric == "manhattan" else gaps * gaps
    return total


def assert_within(got, wanted, slack):
    excess = np.abs(got - wanted) - slack
    assert (excess <= 0).all(), f"{np.max(excess)} beyond the tolerance: {got} for {wanted}"


def mean_of(X, w):
    """The weighted mean, and how far rounding may take another one from it."""
    shares = w / w.max()
    shares, origin = shares / shares.sum(), X[w.argmax()]
    return origin + shares @ (X - origin), 1e-10 * np.abs(X - origin).max() + 64 * EPS * np.abs(origin).max()


def check_nearest(model, given, X, centers, labels, metric="euclidean"):
    """``labels`` (if any) are the nearest centres, and ``transform`` the distances. Returns the squares."""
    squares, found = reduced(X, centers, metric), model.transform(given)
    is_single = found.dtype == np.float32
    if metric == "cosine":
        assert_allclose(found, squares, atol=1e-5 if is_single else 1e-9)
        if labels is not None:
            assert_allclose(
                squares[np.arange(len(X)), labels], squares.min(axis=1), atol=1e-7 if is_single else 1e-14
            )
        return squares
    is_held = squares < 1e76 if is_single else slice(None)
    rtol, atol = (1e-5, 1e-44) if is_single else (1e-9, UNDERFLOW**0.5)
    assert_allclose(found[is_held], np.sqrt(squares)[is_held], rtol=rtol, atol=atol)
    if labels is not None:
        assert_array_equal(labels, squares.argmin(axis=1))
    return squares


def check_centroids(model, given, X, y, w):
    is_flat, is_cosine = isinstance(model, covey.KMeans), model.metric == "cosine"
    centers, labels = model.cluster_centers_, model.labels_
    is_single = centers.dtype == np.float32
    assert centers.shape == (model.n_clusters, X.shape[1])
    assert_array_equal(model.predict(given), labels)
    squares = check_nearest(model, given, X, centers, labels if is_flat else None, model.metric)
    slack = (w.sum() * (1e-7 if is_single else 1e-14) if is_cosine else 0) + UNDERFLOW * max(w.sum(), 1)
    assert_allclose(model.inertia_, w @ squares[np.arange(len(X)), labels], rtol=1e-9, atol=slack)
    assert_allclose(-model.score(given, sample_weight=w), w @ squares.min(axis=1), rtol=1e-9, atol=slack)

    points = (unit(X) if is_cosine else X)[w > 0]
    extent = np.abs(points).max()
    has_settled = model.tol == 0 and model.max_iter > 2
    if not has_settled or extent < UNDERFLOW**0.5 * 1e20:
        return
    # Rows that only rounding separates need not get a cluster each.
    grain = extent * (1e-5 if is_single else 1e-9)
    assert len(set(labels[w > 0])) >= min(model.n_clusters, count_apart(points, grain, model.n_clusters))
    if is_flat and not is_single and not is_cosine:
        assert model.n_iter_ < model.max_iter
        for cluster in set(labels[w > 0]):
            own = (labels == cluster) & (w > 0)
            mean, slack = mean_of(X[own], w[own])
            if issparse(given):  # They are summed from zero, not from a row among them.
                slack += EPS * own.sum() * extent
            assert_within(centers[cluster], mean, slack + 1e-13 * np.ptp(points, axis=0).max())


def count_apart(points, gap, enough):
    """A number of rows that are all more than ``gap`` apart."""
    count = 0
    while len(points) and count < enough:
        points, count = points[np.abs(points - points[0]).max(axis=1) > gap], count + 1
    return count


def check_dbscan(model, given, X, y, w):
    limit = model.eps * model.eps if model.metric == "euclidean" else model.eps
    near = reduced(X, X, model.metric) <= limit
    cores = model.core_sample_indices_
    is_core, shares = np.isin(np.arange(len(X)), cores), near @ w / model.min_samples
    is_clear = (np.abs(shares - 1) > 1e-9) | (w % 1 == 0).all()
    assert_array_equal(is_core[is_clear], ((shares >= 1) & (w > 0))[is_clear])
    assert_array_equal(dense(model.components_), X[is_core])
    numbers = connected_components(near[np.ix_(cores, cores)], directed=False)[1]
    lowest = np.where(near[:, cores], numbers, len(X)).min(axis=1, initial=len(X))
    assert_array_equal(model.labels_, np.where(lowest < len(X), lowest, -1))
    assert_array_equal(model.predict(given), model.labels_)


def check_agnes(model, given, X, y, w):
    """Replays the merges: each is at its pair's distance, and no pair that it passed over was closer."""
    n, method = len(X), model.linkage
    assert_array_equal(np.sort(model.children_.ravel()), np.arange(2 * n - 2))
    assert len(set(model.labels_)) == model.n_clusters
    table = reduced(X, X, model.metric) ** (0.5 if model.metric == "euclidean" else 1)
    least = {"cosine": 1e-14, "sqeuclidean": UNDERFLOW}.get(model.metric, UNDERFLOW**0.5)
    # A cluster goes by one of its rows, and its centre is an offset from that row.
    offsets, sizes, rows = np.zeros_like(X), np.ones(n), list(range(n))
    masses = w * 1e30 / w.max()
    highest, is_live = np.zeros(n), w > 0
    for (left, right), (*_, height, size) in zip(model.children_, model.linkage_matrix_, strict=True):
        a, b = sorted((rows[left], rows[right]), key=lambda row: -masses[row])
        rows.append(a)
        sizes[a] += sizes[b]
        assert size == sizes[a]
        if masses[b] == 0:
            assert height == 0
            assert table[b, a] <= table[b, w > 0].min() * (1 + 1e-12) + least
            continue
        highest = np.maximum(highest, height)
        for row, other in (a, b), (b, a):
            gaps, slack = table[row], least
            if method in ("ward", "centroid", "median"):
                gaps = np.linalg.norm((X - X[row]) + (offsets - offsets[row]), axis=1)
                reach = np.abs(offsets).sum(axis=1)
                slack = least + 1e-11 * (reach + reach[row])
            if method == "ward":
                light, heavy = np.minimum(masses, masses[row]), np.maximum(masses, masses[row])
                factors = np.sqrt(2 * light / (1 + light / heavy)) * np.sqrt(w.max()) / 1e15
                gaps, slack = gaps * factors, slack * factors + least
            slack = slack + 1e-9 * gaps
            assert_within(height, gaps[other], slack[other])
            is_live[row] = False
            assert (gaps + slack >= np.minimum(highest, highest[row]) * (1 - 1e-9))[is_live].all()
        share = 0.5 if method in ("weighted", "median") else masses[b] / (masses[a] + masses[b])
        offsets[a] += share * ((X[b] - X[a]) + (offsets[b] - offsets[a]))
        extreme = {"single": np.minimum, "complete": np.maximum}.get(method)
        table[a] = table[:, a] = (
            extreme(table[a], table[b]) if extreme else (1 - share) * table[a] + share * table[b]
        )
        masses[a] += masses[b]
        highest[a], is_live[a] = 0, True


def check_birch(model, given, X, y, w):
    centers, sizes = model.subcluster_centers_, model.subcluster_weights_
    squares = check_nearest(model, given, X, centers, None)
    assert_array_equal(model.labels_, model.subcluster_labels_[squares.argmin(axis=1)])
    assert_array_equal(model.predict(given), model.labels_)
    assert len(centers) <= (model.max_subclusters or len(X))
    assert len(set(model.subcluster_labels_)) == min(model.n_clusters or len(X), len(centers))
    assert_allclose(sizes.sum(), w.sum(), rtol=1e-10)
    rounding = (
        np.abs(X).max() * np.finfo(centers.dtype).eps
        + len(X) * EPS * np.abs(X).max()
        + 1e-44 * (centers.dtype == np.float32)
    )
    mean, slack = mean_of(X, w)
    assert_within(mean_of(centers.astype(float), sizes)[0], mean, slack + rounding)
    # Each subcluster is within the threshold, so the rows are on average that near to some centre.
    radius = np.sqrt(np.average(squares.min(axis=1), weights=w / w.max()))
    assert radius <= model.threshold_ * (1 + 1e-9) + rounding * X.shape[1] + UNDERFLOW**0.5


def check_mixture(model, given, X, y, w):
    k, d = model.means_.shape
    factors = model.precisions_cholesky_
    if model.covariance_type in ("diag", "spherical"):
        factors = factors.reshape(k, -1, 1) * np.eye(d)
    factors = np.broadcast_to(factors, (k, d, d))
    gaps = X - model.means_[:, None]
    # Whitening cancels where a covariance is ill-conditioned, which the slack follows.
    whitened, bound = gaps @ factors, (np.abs(gaps) @ np.abs(factors)) * (d * EPS * 2**10)
    whitened, bound = whitened.clip(-1e150, 1e150), bound.clip(max=1e140)  # for a component with no rows
    logs = np.log(np.diagonal(factors, axis1=1, axis2=2)).sum(axis=1) - d / 2 * np.log(2 * np.pi)
    scores = (np.log(model.weights_) + logs)[:, None] - (whitened**2).sum(axis=2) / 2
    slack = (bound * (np.abs(whitened) + bound)).sum(axis=2) + 1e-8
    low, high = (np.logaddexp.reduce(scores + sign * slack) for sign in (-1, 1))
    found = model.score_samples(given)
    assert ((low <= found) & (found <= high)).all()
    assert ((scores + slack)[model.labels_, np.arange(len(X))] >= (scores - slack).max(axis=0)).all()
    assert_array_equal(model.predict(given), model.labels_)
    assert_allclose(model.predict_proba(given).sum(axis=1), 1)
    shares = w / w.max()
    assert_allclose(
        model.score(given, sample_weight=w),
        np.average(found[w > 0], weights=shares[w > 0]),
        rtol=1e-9,
        atol=1e-9 * np.abs(found[w > 0]).min() + 1e-9,
    )
    # Every round of EM keeps the mean of the rows.
    assert_allclose(model.weights_.sum(), 1)
    mean, slack = mean_of(X, w)
    assert_within(mean_of(model.means_, model.weights_)[0], mean, slack + 1e-12 * np.abs(X).max())
    check_one_more_round(model, given, X, w)


def check_one_more_round(model, given, X, w):
    """The next model holds the moments of the rows under this one's responsibilities."""
    masses = model.predict_proba(given).T * (w / w.max())
    after = copy.deepcopy(model).set_params(warm_start=True, max_iter=1).fit(given, sample_weight=w)
    assert_allclose(after.weights_, masses.sum(axis=1) / masses.sum(), rtol=1e-6, atol=1e-9)
    for component in np.flatnonzero(masses.sum(axis=1) > 1e-3):
        mean, slack = mean_of(X, masses[component])
        assert_within(after.means_[component], mean, 100 * slack)
        if model.covariance_type == "tied":
            continue
        found = after.covariances_[component]
        variances = np.average((X - mean) ** 2, axis=0, weights=masses[component]) + model.reg_covar
        wanted = variances.mean() if model.covariance_type == "spherical" else variances
        slack = 1e-6 * wanted + len(X) * EPS * np.abs(X - mean).max() ** 2 + slack**2
        assert_within(found.diagonal() if found.ndim == 2 else found, wanted, slack)


def check_lvq(model, given, X, y, w):
    nearest = model.apply(given)
    check_nearest(model, given, X, model.prototypes_, nearest)
    assert_array_equal(model.predict(given), model.prototype_labels_[nearest])
    assert set(model.prototype_labels_) == set(y[w > 0])
    assert (np.abs(model.decision_function(given)) <= 1).all()
    low, high = X[w > 0].min(axis=0), X[w > 0].max(axis=0)
    assert_within(model.prototypes_, (low + high) / 2, (high - low) + 1e-6 * np.maximum(-low, high))


CHECKS = {
    covey.AgglomerativeClustering: check_agnes,
    covey.Birch: check_birch,
    covey.BisectingKMeans: check_centroids,
    covey.DBSCAN: check_dbscan,
    covey.GaussianMixture: check_mixture,
    covey.KMeans: check_centroids,
    covey.LVQ: check_lvq,
}


def check_definition(model, given, y, weights):
    """``given`` is what the model was fitted on."""
    X = np.asarray(dense(given), float)
    with np.errstate(under="ignore"):
        CHECKS[type(model)](model, given, X, y, np.ones(len(X)) if weights is None else weights)
