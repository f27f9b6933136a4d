"""What docs/contract.md promises of every estimator's results, on drawn cases."""

import pickle

import numpy as np
import pytest
import scipy.sparse
from hypothesis import assume
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import covey
from contract_cases import FORMS, estimators, for_drawn_cases, one_of, rows
from contract_estimators import KINDS, assert_same_fit, fitted_state
from contract_references import check_definition

pytestmark = [
    pytest.mark.parametrize("subject", KINDS, ids=lambda kind: kind.__name__),
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
    pytest.mark.usefixtures("serial_references"),
]
OVER_PAIRS = (covey.AgglomerativeClustering, covey.DBSCAN)
FAR = 1e6
EPS_POWERS = {"cosine": 0, "canberra": 0, "hamming": 0, "sqeuclidean": 2}


def draw_case(kind, draw, most, is_smooth=False):
    X, y, weights = draw(rows(most, is_smooth)).make()
    assume(kind is not covey.Birch or weights is None or weights.sum() > 1e-290)
    return draw(estimators(kind, X, weights)), X, y, weights


def labels_of(model, X):
    return model.labels_ if hasattr(model, "labels_") else model.apply(X)


def takes_sparse_rows(model):
    is_by_centers = getattr(model, "linkage", None) in ("ward", "centroid", "median")
    is_dense_only = is_by_centers or getattr(model, "metric", None) in ("canberra", "hamming")
    return model.__sklearn_tags__().input_tags.sparse and not is_dense_only


@for_drawn_cases(60)
def test_a_fit_meets_its_definition_and_survives_pickling(kind, draw, is_thorough):
    most = (400 if kind in OVER_PAIRS else 3000) * (4 if is_thorough else 1)
    model, X, y, weights = draw_case(kind, draw, most)
    if takes_sparse_rows(model) and draw(one_of([False, False, False, True]), label="sparse"):
        X = scipy.sparse.csr_array(X)
    model.fit(X, y, sample_weight=weights)
    check_definition(model, X, y, weights)
    assert_same_fit(pickle.loads(pickle.dumps(model)), model)


@for_drawn_cases(25)
def test_form_and_threads_change_no_bit_and_input_is_never_written(kind, draw, is_thorough):
    model, X, y, weights = draw_case(kind, draw, 12_000 if is_thorough else 5000)
    given = FORMS[draw(one_of(list(FORMS)))](X)
    strided_weights = None if weights is None else np.repeat(weights, 2)[::2]
    other = (
        clone(model).set_params(n_jobs=draw(one_of([2, 3, 7]))).fit(given, y, sample_weight=strided_weights)
    )
    model.set_params(n_jobs=1).fit(X, y, sample_weight=weights)
    assert_same_fit(other, model, ignore=["feature_names_in_"])
    for query in "predict", "transform", "score_samples", "decision_function":
        if hasattr(model, query):
            assert_array_equal(getattr(other, query)(given), getattr(model, query)(X))
    assert_array_equal(np.asarray(given), X)


def two_ends(X, *_, **__):
    X = X[X[:, 0] < FAR]
    return X[[X.sum(axis=1).argmin(), X.sum(axis=1).argmax()]]


def with_fixed_start(model, X, y):
    """The same estimator without random draws, which depend on the number of rows."""
    if isinstance(model, covey.KMeans):
        return model.set_params(init=X[: model.n_clusters], n_init=1, refine=False)
    if isinstance(model, covey.BisectingKMeans):
        return model.set_params(init=two_ends)
    if isinstance(model, covey.GaussianMixture):
        start = clone(model).set_params(reg_covar=X.var() + 1, max_iter=1).fit(X)
        return model.set_params(
            weights_init=start.weights_,
            means_init=start.means_,
            precisions_init=start.precisions_,
            reg_covar=0.1,
        )
    if isinstance(model, covey.LVQ):
        classes, first = np.unique(y, return_index=True)
        return model.set_params(
            prototypes_per_class=1, prototypes_init=X[first], prototype_labels=classes, shuffle=False
        )
    return model


def assert_same_clusters(model, other, labels, other_labels):
    assert len(set(zip(labels, other_labels, strict=True))) == len(set(labels)) == len(set(other_labels))
    for name, value in fitted_state(other).items():
        if name in ("cluster_centers_", "means_", "covariances_", "prototypes_", "subcluster_centers_"):
            assert_allclose(getattr(model, name), value, rtol=1e-7, atol=1e-7, err_msg=name)


@for_drawn_cases(20)
def test_weights_mean_repeats_and_zero_leaves_a_row_out(kind, draw, is_thorough):
    model, X, y, _ = draw_case(kind, draw, 3000 if is_thorough else 600, is_smooth=True)
    # Where a weighted row moves whole, or takes one longer step, only weights of 0 and 1 are repeats.
    moves_whole = kind in (covey.Birch, covey.LVQ) or (kind is covey.KMeans and model.n_clusters > 3)
    counts = np.random.default_rng(len(X)).integers(1, 2 if moves_whole else 4, len(X))
    # These leave ties, which repeats may break another way.
    metric = getattr(model, "metric", None)
    assume(metric != "hamming" and (metric not in ("cosine", "canberra") or X.shape[1] > 3))
    model = with_fixed_start(model, X, y)
    repeated = clone(model).fit(np.repeat(X, counts, axis=0), np.repeat(y, counts))
    places = np.arange(0, len(X) + 1, 3)
    far = FAR + np.arange(len(places) * X.shape[1]).reshape(len(places), -1)
    more, weights = np.insert(X, places, far, axis=0), np.insert(counts, places, 0)
    model.fit(more, np.insert(y, places, y[0]), sample_weight=weights)
    labels = labels_of(model, more)
    assert len(labels) == len(more)
    assert_same_clusters(
        model, repeated, np.repeat(labels, weights), labels_of(repeated, np.repeat(X, counts, axis=0))
    )


def at_scale(model, scale):
    """The same estimator for rows that are so many times as large."""
    powers = {
        "threshold": 1,
        "reg_covar": 2,
        "eps": EPS_POWERS.get(getattr(model, "metric", ""), 1),
    }
    if isinstance(model, covey.BisectingKMeans) and model.metric == "euclidean":
        powers["tol"] = 2
    settings = model.get_params()
    return clone(model).set_params(
        **{name: settings[name] * scale**power for name, power in powers.items() if name in settings}
    )


@for_drawn_cases(20)
def test_units_and_offsets_change_no_label(kind, draw, is_thorough):
    model, X, y, _ = draw_case(kind, draw, 6000 if is_thorough else 600, is_smooth=True)
    X = (X + 2.0**31) - 2.0**31  # so that adding an offset is exact
    weights = np.random.default_rng(len(X)).integers(1, 8, len(X))
    is_cosine = getattr(model, "metric", None) == "cosine"
    assume(not is_cosine or (X.shape[1] > 1 and X.any(axis=1).all()))
    if kind is covey.GaussianMixture:  # The other starts leave near ties, or measure from zero.
        model.set_params(init_params="kmeans", reg_covar=0.1)
    if kind is covey.Birch:  # A raised threshold is the radius of some pair, which rounding then decides.
        model.set_params(max_subclusters=None)
    wanted = labels_of(clone(model).fit(X, y, sample_weight=weights), X)
    has_origin = is_cosine or getattr(model, "metric", None) == "canberra"
    change = draw(one_of(["scale", "scale" if has_origin else "offset", "weights"]))
    if change == "scale":
        scale = 2.0 ** draw(one_of([-400, -140, -20, 20, 140, 400]))
        model, X = at_scale(model, scale), X * scale
    elif change == "offset":
        X = X + 1.7e9
    elif kind not in (covey.DBSCAN, covey.LVQ):  # Theirs count against min_samples and the learning rate.
        powers = [-900, -100, 80] if kind is covey.Birch else [-1074, -1000, -100, 80]
        weights = weights * 2.0 ** draw(one_of(powers))
    assert_array_equal(labels_of(model.fit(X, y, sample_weight=weights), X), wanted)


@for_drawn_cases(15)
def test_a_bad_value_anywhere_is_named_and_changes_nothing(kind, draw, is_thorough):
    model, X, y, weights = draw_case(kind, draw, 3000)
    form = FORMS[draw(one_of(list(FORMS)))]
    row, column = (draw(st.integers(0, length - 1)) for length in X.shape)
    spoilt = X.copy()
    spoilt[row, column] = draw(one_of([np.nan, np.inf, -np.inf if X.dtype == np.float32 else -1e160]))
    model.fit(form(X), y, sample_weight=weights)
    before = pickle.loads(pickle.dumps(model))
    for call in "fit", "partial_fit", "predict", "transform", "score", "score_samples", "decision_function":
        if hasattr(model, call):
            with pytest.raises(ValueError, match=rf"at row {row}, column {column}\b"):
                if call.endswith("fit") or call == "score":
                    getattr(model, call)(form(spoilt), y, sample_weight=weights)
                else:
                    getattr(model, call)(form(spoilt))
    assert_same_fit(model, before)
