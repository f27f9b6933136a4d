import copy
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse
import sklearn.cluster
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks

import covey


def blobs(n, d, seed=0):
    rng = np.random.default_rng(seed)
    return 4 * rng.normal(size=(8, d))[rng.integers(8, size=n)] + rng.normal(size=(n, d))


def assert_same_model(a, b):
    assert a.threshold_ == b.threshold_
    assert_array_equal(a.subcluster_centers_, b.subcluster_centers_)
    assert_array_equal(a.subcluster_weights_, b.subcluster_weights_)
    assert_array_equal(a.subcluster_labels_, b.subcluster_labels_)


SHAPES = [(2, 0.2, 50), (3, 0.5, 4), (12, 2.2, 7), (32, 4.0, 50)]


@parametrize_with_checks(
    [covey.Birch(max_subclusters=20, weight_subclusters=True)],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "The tree depends on the order of the rows."
        for kind in ("dense", "sparse")
    },
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_bounded_and_weighted_tree_passes_the_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("d", "threshold", "branching_factor"), SHAPES)
def test_subclusters_and_labels_are_scikit_learns(d, threshold, branching_factor):
    X = blobs(1000, d)
    parameters = {"threshold": threshold, "branching_factor": branching_factor, "n_clusters": 6}
    ours, theirs = covey.Birch(**parameters).fit(X), sklearn.cluster.Birch(**parameters).fit(X)
    order, their_order = (np.argsort(model.subcluster_centers_[:, 0]) for model in (ours, theirs))
    assert_allclose(ours.subcluster_centers_[order], theirs.subcluster_centers_[their_order], atol=1e-10)
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_array_equal(ours.predict(X + 0.3), theirs.predict(X + 0.3))
    assert_allclose(ours.transform(X[:50])[:, order], theirs.transform(X[:50])[:, their_order], atol=1e-5)


@pytest.mark.parametrize(("d", "threshold", "branching_factor"), SHAPES)
def test_order_is_scikit_learns_once_its_distances_are_symmetric(d, threshold, branching_factor, monkeypatch):
    def symmetric(X, **_):
        return ((X[:, None] - X) ** 2).sum(-1)

    monkeypatch.setattr(sys.modules[sklearn.cluster.Birch.__module__], "euclidean_distances", symmetric)
    X = blobs(1000, d)
    parameters = {"threshold": threshold, "branching_factor": branching_factor, "n_clusters": None}
    ours, theirs = covey.Birch(**parameters).fit(X), sklearn.cluster.Birch(**parameters).fit(X)
    assert_allclose(ours.subcluster_centers_, theirs.subcluster_centers_, atol=1e-10)
    assert_array_equal(ours.labels_, theirs.labels_)


@pytest.mark.parametrize("d", [2, 12])
def test_offset_and_scale_change_nothing(d):
    X = blobs(1000, d)
    threshold = d / 6
    plain = covey.Birch(threshold=threshold).fit(X)
    shifted = covey.Birch(threshold=threshold).fit(X + 1.7e9)
    assert_allclose(shifted.subcluster_centers_ - 1.7e9, plain.subcluster_centers_, atol=1e-5)
    assert_array_equal(shifted.labels_, plain.labels_)
    for scale in 2.0**-300, 2.0**300:
        scaled = covey.Birch(threshold=threshold * scale).fit(X * scale)
        assert_array_equal(scaled.subcluster_centers_, plain.subcluster_centers_ * scale)


@settings(max_examples=30)
@given(
    cuts=st.sets(st.integers(1, 499), max_size=8),
    d=st.sampled_from([1, 2, 11]),
    branching_factor=st.sampled_from([3, 8, 50]),
    limit=st.sampled_from([None, 30]),
)
def test_any_batches_and_pickles_give_the_tree_of_one_fit(cuts, d, branching_factor, limit):
    X = blobs(500, d)
    parameters = {"threshold": 0.1, "branching_factor": branching_factor, "max_subclusters": limit}
    stream = covey.Birch(**parameters, n_clusters=1)
    for i, batch in enumerate(np.split(X, sorted(cuts))):
        stream.partial_fit(batch)
        if i % 3 == 1:
            stream = pickle.loads(pickle.dumps(stream))
    whole = covey.Birch(**parameters, n_clusters=1).fit(X)
    assert_same_model(stream, whole)
    assert_array_equal(stream.labels_, whole.predict(batch))


class CountingClusterer:
    calls = 0

    def fit(self, X, y=None, sample_weight=None):
        self.calls += 1
        self.weights = sample_weight
        return self

    def fit_predict(self, X, **arguments):
        self.fit(X, **arguments)
        return (X[:, 0] > 0).astype(int)


def test_partial_fit_puts_off_the_global_step_until_it_is_read():
    X, step = blobs(600, 2), CountingClusterer()
    model = covey.Birch(n_clusters=step)
    buffer = np.empty((200, 2))
    for batch in np.split(X, 3):
        buffer[:] = batch
        model.partial_fit(buffer)
    buffer[:] = 0
    model.set_params(n_clusters=None)  # Later settings do not reach back.
    assert len(model.subcluster_centers_) > 3
    assert step.calls == 0
    assert_array_equal(model.labels_, model.predict(X[400:]))
    assert set(model.labels_) == {0, 1}
    assert step.calls == 1
    assert step.weights is None


def test_pickling_runs_no_global_step_and_stores_no_rows():
    X = blobs(2000, 20)
    model = covey.Birch(threshold=6, n_clusters=CountingClusterer()).partial_fit(X)
    stored = pickle.dumps(model)
    assert model.n_clusters.calls == 0
    assert len(stored) < X.nbytes / 10
    assert_array_equal(pickle.loads(stored).labels_, model.predict(X))


def test_partial_fit_without_rows_redoes_the_global_step():
    X = blobs(500, 2)
    with pytest.raises(NotFittedError):
        covey.Birch().partial_fit()
    model = covey.Birch(n_clusters=None, compute_labels=False).partial_fit(X)
    assert_same_model(model.set_params(n_clusters=4).partial_fit(), covey.Birch(n_clusters=4).fit(X))
    assert not hasattr(model, "labels_")
    assert_array_equal(model.fit_predict(X), model.predict(X))


def test_new_tree_parameters_take_effect_in_mid_stream():
    X = blobs(1000, 2)
    model = covey.Birch(threshold=0.1, n_clusters=None).partial_fit(X[:900])
    count = len(model.subcluster_centers_)
    model.set_params(threshold=1.0, branching_factor=5).partial_fit(X[900:])
    assert model.threshold_ == 1.0
    assert len(model.subcluster_centers_) < count / 4
    assert model.subcluster_weights_.sum() == 1000


def test_weight_subclusters_weights_the_global_step():
    X = np.repeat([0.0, 2.0, 5.0], [100, 100, 1])[:, None]
    plain, weighted = (
        covey.Birch(threshold=0.01, n_clusters=2, weight_subclusters=flag).fit(X) for flag in (False, True)
    )
    assert plain.labels_[0] == plain.labels_[100] != plain.labels_[200]
    assert weighted.labels_[0] != weighted.labels_[100] == weighted.labels_[200]
    step = CountingClusterer()
    covey.Birch(threshold=0.01, n_clusters=step, weight_subclusters=True).fit(X)
    assert_array_equal(step.weights, [100, 100, 1])


@pytest.mark.parametrize("d", [2, 20])
@pytest.mark.parametrize("limit", [1, 10, 300])
def test_max_subclusters_loses_no_weight(d, limit):
    X = blobs(5000, d)
    model = covey.Birch(threshold=1e-6, n_clusters=None, max_subclusters=limit).fit(X)
    assert limit // 3 < len(model.subcluster_centers_) <= limit
    assert model.threshold_ > model.threshold == 1e-6
    assert model.subcluster_weights_.sum() == 5000
    assert_allclose(model.subcluster_weights_ @ model.subcluster_centers_, X.sum(0))


def test_weights_are_repeats_and_zero_leaves_a_row_out():
    X = blobs(300, 2).round() * 3
    weights = np.random.default_rng(1).integers(0, 4, 300)
    weighted = covey.Birch().fit(X, sample_weight=weights)
    repeated = covey.Birch().fit(np.repeat(X, weights, axis=0))
    assert_same_model(weighted, repeated)
    assert_array_equal(weighted.labels_, repeated.predict(X))
    assert_same_model(weighted.partial_fit(X + 1, sample_weight=0), repeated)


@pytest.mark.parametrize("d", [3, 16, 19])
def test_every_layout_and_thread_count_gives_the_same_model(d):
    X = np.maximum(blobs(3000, d), 0).astype(np.float32).astype(np.float64)
    expected = covey.Birch(threshold=d / 8, n_jobs=1).fit(X)
    wide = np.repeat(X, 2, axis=1)
    layouts = X, np.asfortranarray(X), wide[:, ::2], X[::-1].copy()[::-1], scipy.sparse.csr_array(X)
    for layout in layouts:
        model = covey.Birch(threshold=d / 8, n_jobs=3).fit(layout)
        assert_same_model(model, expected)
        assert_array_equal(model.labels_, expected.labels_)
    narrow = covey.Birch(threshold=d / 8).partial_fit(X.astype(np.float32))
    assert_array_equal(
        narrow.subcluster_centers_, expected.subcluster_centers_.astype(np.float32), strict=True
    )


def test_float32_map_coordinates_get_the_global_step_of_float64():
    X = (blobs(2000, 2) * 1e-3 + [48.8, 122.3]).astype(np.float32)
    model = covey.Birch(threshold=2e-4, n_clusters=30)
    expected = model.fit(X.astype(np.float64)).subcluster_labels_
    assert_array_equal(clone(model).fit(X).subcluster_labels_, expected)
    assert_array_equal(clone(model).partial_fit(X).subcluster_labels_, expected)


def test_a_float64_batch_keeps_its_precision_after_a_float32_one():
    model = covey.Birch(n_clusters=None).partial_fit(np.zeros((1, 1), np.float32))
    model.partial_fit([[1.7e9 + 1], [1.7e9 + 9]]).partial_fit(np.zeros((1, 1), np.float32))
    assert_array_equal(model.subcluster_centers_.ravel(), [0, 1.7e9 + 1, 1.7e9 + 9])


def test_columns_of_zeros_change_nothing_where_squares_underflow():
    X = blobs(500, 8) * 2e-162
    model = covey.Birch(threshold=3e-162, n_clusters=None, branching_factor=15)
    expected = model.fit(X).subcluster_centers_
    assert_array_equal(model.fit(np.c_[X, np.zeros(500)]).subcluster_centers_[:, :8], expected)


def test_too_few_subclusters_warn():
    with pytest.warns(ConvergenceWarning, match=r"subclusters found \(1\)"):
        assert_array_equal(covey.Birch().fit(np.ones((5, 2))).labels_, np.zeros(5))


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize(
    "bad",
    [
        {"threshold": 0},
        {"threshold": np.nan},
        {"threshold": "wide"},
        {"branching_factor": 1},
        {"branching_factor": 2.5},
        {"n_clusters": 0},
        {"n_clusters": "three"},
        {"compute_labels": "yes"},
        {"max_subclusters": 0},
        {"weight_subclusters": 2},
        {"weight_subclusters": True, "n_clusters": sklearn.cluster.MeanShift()},
    ],
)
def test_bad_parameters_are_refused_by_name(method, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        getattr(covey.Birch(**bad), method)(blobs(20, 2))


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_bad_batch_changes_nothing(method):
    X = blobs(400, 2)
    model = covey.Birch().partial_fit(X)
    before = copy.deepcopy(model)
    with pytest.raises(ValueError, match="Negative"):
        getattr(model, method)(X, sample_weight=np.r_[np.ones(399), -1])
    with pytest.raises(ValueError, match="NaN at row 400, column 1"):
        getattr(model, method)(np.r_[X, [[0, np.nan]]])
    assert_array_equal(model.labels_, before.labels_)
    assert_same_model(model.partial_fit(X + 1), before.partial_fit(X + 1))


def test_an_interrupted_batch_is_taken_back(monkeypatch):
    X = blobs(500, 2)
    model = covey.Birch(n_clusters=None, compute_labels=False).partial_fit(X)
    before = copy.deepcopy(model)

    def interrupt(_, stage, done, total):
        if done > 0:
            with pytest.raises(RuntimeError, match="its own partial_fit"):
                pickle.dumps(model)
            raise KeyboardInterrupt

    monkeypatch.setattr("covey._runtime._ProgressBar.__call__", interrupt)
    with pytest.raises(KeyboardInterrupt):
        model.set_params(verbose=1).partial_fit(np.broadcast_to(1.0, (50_000_000, 2)))
    assert_same_model(model.set_params(verbose=0).partial_fit(X + 1), before.partial_fit(X + 1))


def test_threads_can_feed_one_model():
    X = blobs(40_000, 2)
    model = covey.Birch(threshold=0.1, n_clusters=None)

    def feed_and_read(batch):
        model.partial_fit(batch).predict(batch)
        stored = copy.copy(model)
        assert_array_equal(stored.subcluster_labels_, np.arange(len(stored.subcluster_centers_)))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(feed_and_read, np.split(X, 100)))
    assert model.subcluster_weights_.sum() == 40_000


@pytest.mark.parametrize(
    "spoil",
    [
        lambda state: state.pop("_tree"),
        lambda state: state.pop("_global_parameters"),
        lambda state: state.update(n_features_in_=3),
        lambda state: state.update(labels_="text"),
        lambda state: state.update(threshold_="text"),
        lambda state: state.update(_last_nearest=np.array([200])),
        lambda state: state.update(subcluster_labels_=np.arange(2)),
        lambda state: state["_tree"].update(node_sizes=state["_tree"]["node_sizes"][:-1]),
        lambda state: state["_tree"].update(means="text"),
    ],
)
def test_corrupt_state_is_refused(spoil):
    state = covey.Birch(branching_factor=5).fit(blobs(200, 2)).__getstate__()
    spoil(state)
    with pytest.raises(ValueError, match="corrupt"):
        covey.Birch().__setstate__(state)
