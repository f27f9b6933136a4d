import datetime
import enum
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

import covey

RULES = ["lvq1", "olvq1", "lvq2.1", "lvq3", "glvq"]
each_rule = pytest.mark.parametrize("rule", RULES)


def gaussians(sizes=(100, 100, 100), cols=4, apart=3.0, seed=0):
    """Sorted by class."""
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = np.random.default_rng(seed).normal(size=(len(y), cols))
    X[:, 0] += apart * y
    return X, y


def squares(X, prototypes):
    return ((X[:, None] - prototypes) ** 2).sum(axis=2)


def naive_pass(X, y, weights, start, labels, rule, rate, window=0.3, epsilon=0.1):
    P, rates = start.copy(), np.full(len(start), rate)
    for x, label, weight in zip(X, y, weights, strict=True):
        d = ((x - P) ** 2).sum(axis=1)
        ranked = np.argsort(d, kind="stable")
        sign = np.where(labels == label, 1, -1)
        a, b = ranked[:2]
        moves = []
        if rule == "lvq1":
            moves = [(a, sign[a], rate)]
        elif rule == "olvq1":
            moves = [(a, sign[a], rates[a])]
            rates[a] = min(rate, rates[a] / (1 + sign[a] * weight * rates[a]))
        elif rule == "glvq":
            a, b = ranked[sign[ranked] > 0][0], ranked[sign[ranked] < 0][0]
            slope = 2 / (1 + 32 * ((d[a] - d[b]) / (d[a] + d[b])) ** 2) ** 2 / (d[a] + d[b])
            moves = [(a, slope * d[b], rate), (b, -slope * d[a], rate)]
        elif sign[a] != sign[b] and np.sqrt(d[a] / d[b]) > (1 - window) / (1 + window):
            moves = [(a, sign[a], rate), (b, sign[b], rate)]
        elif rule == "lvq3" and sign[a] == sign[b] == 1:
            moves = [(a, 1, epsilon * rate), (b, 1, epsilon * rate)]
        for moved, factor, step in moves:
            P[moved] += factor * (1 - (1 - step) ** weight) * (x - P[moved])
    return P


@parametrize_with_checks(
    [covey.LVQ(2, rule="glvq")],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "It shuffles the rows."
    },
)
def test_glvq_passes_the_estimator_checks(estimator, check):
    check(estimator)


def test_textbook_example(watermelon):
    X, y = watermelon
    start = X[[4, 11, 17, 22, 28]]
    model = covey.LVQ(learning_rate=0.1, prototypes_init=start, prototype_labels=[1, 0, 0, 1, 1])
    model.partial_fit(X[:1], y[:1])
    assert_allclose(model.prototypes_, [*start[:4], (0.7222, 0.4465)], atol=1e-12)
    assert_allclose(model.transform(X[:1])[0, :4], [0.283, 0.506, 0.434, 0.260], atol=5e-4)


@given(
    st.sampled_from(RULES),
    st.sampled_from([0.02, 0.004]),
    st.integers(0, 1000),
    st.integers(1, 40),
    st.integers(3, 30),
    st.booleans(),
)
def test_partial_fit_follows_the_naive_rule(rule, rate, seed, cols, count, weighted):
    rng = np.random.default_rng(seed)
    X, y = gaussians((40, 40, 40), cols, seed=seed)
    order = rng.permutation(len(X))
    X, y = X[order], y[order]
    start, labels = rng.normal(size=(count, cols)), np.arange(count) % 3
    start[:, 0] += 3 * labels
    weights = rng.choice([0, 0.5, 1, 3], len(X)) if weighted else np.ones(len(X))
    model = covey.LVQ(rule=rule, learning_rate=rate, prototypes_init=start, prototype_labels=labels)
    for part in np.split(np.arange(len(X)), [50, 83]):
        model.partial_fit(X[part], y[part], sample_weight=weights[part] if weighted else None)
    assert_allclose(model.prototypes_, naive_pass(X, y, weights, start, labels, rule, rate), atol=1e-10)


def test_distant_rows_of_weight_zero_change_nothing():
    rng = np.random.default_rng(0)
    X, y, weights = rng.normal(size=(900, 8)) * 3e12, rng.integers(3, size=900), np.ones(900)
    X[50::100], weights[50::100] = (
        2.0**62,
        0,
    )  # the rows that place the origin, where float32 squares overflow
    start = {"prototypes_init": X[:40], "prototype_labels": np.arange(40) % 3}
    model = covey.LVQ(**start, learning_rate=0.1, max_iter=1, shuffle=False)
    wanted = model.fit(X[weights > 0], y[weights > 0]).prototypes_
    assert_array_equal(model.fit(X, y, sample_weight=weights).prototypes_, wanted)


def test_weight_equals_repeats():
    X, y = gaussians(apart=30)
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    model = covey.LVQ(shuffle=False, prototypes_init=X[::100], prototype_labels=y[::100])
    repeated = model.fit(X.repeat(weights, axis=0), y.repeat(weights)).prototypes_
    assert_allclose(model.fit(X, y, weights).prototypes_, repeated, atol=1e-10)


@pytest.mark.parametrize("init", ["k-means", "random"])
def test_weight_zero_leaves_a_row_out(init):
    X, y = gaussians()
    kept = (np.arange(len(X)) % 3 > 0) & (y != 1)
    X[~kept] *= 1e6
    model = covey.LVQ(3, prototypes_init=init, random_state=0)
    expected = model.fit(X[kept], y[kept]).prototypes_
    assert_allclose(model.fit(X, y, kept).prototypes_, expected, atol=1e-12)
    assert (model.decision_function(X)[:, 1] == -1).all()


@each_rule
def test_same_bits_for_any_thread_count(rule):
    X, y = gaussians((25000, 3000, 3000), cols=3, apart=1)
    fits = [covey.LVQ(4, rule=rule, max_iter=2, random_state=0, n_jobs=n).fit(X, y) for n in (1, 3)]
    assert_array_equal(fits[0].prototypes_, fits[1].prototypes_)


@pytest.mark.parametrize(
    "arrange",
    [
        np.asfortranarray,
        lambda X: X.astype("f4"),
        lambda X: X[::-1].copy()[::-1],
        lambda X: X.repeat(2, 1)[:, ::2],
        lambda X: np.c_[X, X * np.nan][:, :4],
    ],
)
def test_layout_and_width_change_nothing(arrange):
    X, y = gaussians()
    X = X.astype("f4").astype("f8")
    model = covey.LVQ(3, random_state=0)
    expected = model.fit(X, y).prototypes_
    assert_array_equal(model.fit(arrange(X), y).prototypes_, expected)


@each_rule
@pytest.mark.parametrize(("scale", "offset"), [(1e-100, 0), (1e100, 0), (1, 1.7e9)])
def test_defaults_ignore_scale_and_offset(rule, scale, offset):
    X, y = gaussians()
    model = covey.LVQ(2, rule=rule, random_state=0)
    expected = model.fit(X, y).prototypes_
    assert_allclose((model.fit(X * scale + offset, y).prototypes_ - offset) / scale, expected, atol=1e-3)


@each_rule
@pytest.mark.parametrize("count", [1, 4])
@pytest.mark.parametrize(("sizes", "apart"), [((9500, 500), 1), ((1500,) * 8, 0.5), ((3000, 3000), 1)])
def test_defaults_cope_with_overlap_and_imbalance(rule, count, sizes, apart):
    X, y = gaussians(sizes, cols=2, apart=apart)
    model = covey.LVQ(count, rule=rule, random_state=0)
    start = model.set_params(learning_rate=1e-12, max_iter=1).fit(X, y).score(X, y)
    model.set_params(learning_rate="auto", max_iter=20).fit(X, y)
    assert model.score(X, y) > start - 0.01
    assert np.abs(model.prototypes_ - X.mean(axis=0)).max() < 3 * np.abs(X - X.mean(axis=0)).max()


@each_rule
def test_prototypes_stay_fenced_on_a_stream_of_noise(rule):
    rng = np.random.default_rng(0)
    model = covey.LVQ(rule=rule, learning_rate=0.9, window=1)
    for _ in range(50):
        model.partial_fit(rng.random((200, 2)), rng.integers(8, size=200), classes=range(8))
    assert np.abs(model.prototypes_ - 0.5).max() <= 1


@pytest.mark.parametrize(
    ("rule", "most"), [("lvq1", 0.2), ("olvq1", 0.2), ("lvq2.1", 0.11), ("lvq3", 0.12), ("glvq", 0.1)]
)
def test_error_on_held_out_letters(dataset, rule, most):
    X, y = dataset("letter")
    assert (
        1 - covey.LVQ(10, rule=rule, random_state=0).fit(X[:16000], y[:16000]).score(X[16000:], y[16000:])
        < most
    )


def test_tol_stops_early_and_zero_runs_every_epoch():
    X, y = gaussians(apart=30)
    assert covey.LVQ(tol=0.01).fit(X, y).n_iter_ < 20
    assert covey.LVQ(rule="lvq2.1", tol=0, max_iter=7).fit(X, y).n_iter_ == 7


@pytest.mark.parametrize(
    "names",
    [
        ["b", "c", "a"],
        [7, -2, 10**12],
        [2.0, 0.0, 1.0],
        np.array(["b", "c", "a"], object),
        [b"b", b"c", b"a"],
    ],
)
def test_any_label_type_and_counts_by_class(names):
    X, y = gaussians((100, 100, 2), apart=30)
    names = np.asarray(names)
    model = covey.LVQ(dict(zip(names.tolist(), [1, 3, 5], strict=True)), random_state=0).fit(X, names[y])
    assert_array_equal(model.classes_, np.sort(names))
    assert [np.sum(model.prototype_labels_ == name) for name in names] == [1, 3, 2]
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), names[y])


Size = enum.Enum("Size", ["small", "medium", "large"])


@pytest.mark.parametrize(
    "names",
    [
        [7, -2, 10**30],
        [2.0, 0.0, 1.0],
        [datetime.date(2020, 1, day) for day in (3, 1, 2)],
        [("a", 2), ("a", 1), ("b", 0)],
        [b"b", b"c", b"a"],
        list(Size),
    ],
)
def test_objects_as_labels(names):
    X, y = gaussians(apart=30)
    labels = np.fromiter(names, object)[y]
    model = covey.LVQ().fit(X, labels).partial_fit(X, labels, classes=labels[::-100])
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), labels)
    assert model.score(X, labels[::-1], sample_weight=1 + (y == 1)) == 0.5


@pytest.mark.parametrize(
    ("labels", "message"), [([1, 0.5], "continuous"), ([1, np.nan], "missing"), ([None, None], "missing")]
)
def test_objects_that_are_no_classes(labels, message):
    with pytest.raises(ValueError, match=message):
        covey.LVQ().fit(np.eye(2), np.array(labels, object))


def test_given_prototypes_set_the_classes_and_the_counts():
    X, y = gaussians()
    model = covey.LVQ(2, prototypes_init=X[:8], prototype_labels=np.arange(8) // 2).fit(X, y)
    assert_array_equal(model.classes_, np.arange(4), strict=True)
    with pytest.warns(UserWarning, match="prototypes_per_class is ignored"):
        assert len(model.set_params(prototypes_per_class=3).fit(X, y).prototypes_) == 8


def test_a_pruned_model_learns_on():
    X, y = gaussians(apart=30)
    model = covey.LVQ(2, rule="olvq1", random_state=0).fit(X, y)
    model.prototypes_ = model.prototypes_[::2]
    with pytest.raises(ValueError, match="for 3 prototypes"):
        model.predict(X)
    model.prototype_labels_ = model.prototype_labels_[::2]
    assert model.partial_fit(X, y).score(X, y) == 1


def test_threads_can_feed_one_model():
    X, y = gaussians()
    shared, alone = covey.LVQ(), covey.LVQ()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: shared.partial_fit(X, y, classes=[0, 1, 2]), range(200)))
    for _ in range(200):
        alone.partial_fit(X, y, classes=[0, 1, 2])
    assert shared.n_iter_ == 200
    assert_array_equal(shared.prototypes_, alone.prototypes_)


def test_a_fit_with_nothing_to_move_can_be_interrupted(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("covey._runtime._ProgressBar.__call__", interrupt)
    model = covey.LVQ(rule="glvq", max_iter=10**9, tol=0, shuffle=False, learning_rate=0.1, verbose=1)
    with pytest.raises(KeyboardInterrupt):
        model.fit([[0.0], [1.0]], [0, 0])


def test_a_light_outlier_does_not_spoil_the_mean_of_its_class():
    model = covey.LVQ(max_iter=1, learning_rate=1e-12)
    model.fit([[1e20], [10], [11], [20], [21]], [0, 0, 0, 1, 1], sample_weight=[1e-30, 1, 1, 1, 1])
    assert_allclose(model.prototypes_.ravel(), [10.5, 20.5])


def test_starts():
    X, y = gaussians()
    still = {"learning_rate": 1e-300, "random_state": 0}
    assert_allclose(covey.LVQ(**still).fit(X, y).prototypes_, X.reshape(3, 100, 4).mean(axis=1))
    model = covey.LVQ(5, prototypes_init="random", **still).fit(X, y)
    rows = squares(X, model.prototypes_).argmin(axis=0)
    assert len(set(rows)) == 15
    assert_array_equal(model.prototypes_, X[rows])
    assert_array_equal(model.prototype_labels_, y[rows])


@pytest.mark.parametrize("share", [0.02, 0.15])
def test_start_finds_a_small_distant_cluster(share):
    X, y = gaussians((1000, 1000))
    X[: int(1000 * share), 1] += 50
    model = covey.LVQ(3, random_state=0).fit(X, y)
    assert model.transform(X).min(axis=1).max() < 10


@each_rule
def test_stream_sorted_by_class_gains_prototypes(rule):
    X, y = gaussians((20, 20, 20), apart=30)
    model = covey.LVQ(2, rule=rule)
    for row in range(len(X)):
        model.partial_fit(X[[row]], y[[row]], classes=[0, 1, 2])
    assert_array_equal(model.prototype_labels_, [0, 0, 1, 1, 2, 2])
    assert model.score(X, y) == 1


@each_rule
def test_degenerate_input(rule):
    assert covey.LVQ(3, rule=rule).fit([[1.0]], ["a"]).predict([[5.0]]) == ["a"]
    model = covey.LVQ(3, rule=rule).fit(np.ones((50, 2)), np.arange(50) % 2)
    assert (model.prototypes_ == 1).all()
    assert model.decision_function([[0, 0]]) == 0


def test_queries_match_brute_force():
    X, y = gaussians((700, 700, 700))
    X += 1.7e9
    model = covey.LVQ(4, random_state=0).fit(X, y)
    d = squares(X, model.prototypes_)
    assert_array_equal(model.apply(X), d.argmin(axis=1))
    assert_array_equal(model.predict(X), model.prototype_labels_[d.argmin(axis=1)])
    assert_allclose(model.transform(X), np.sqrt(d))
    own = d.reshape(len(X), 3, 4).min(axis=2)
    other = np.column_stack([np.delete(own, label, axis=1).min(axis=1) for label in range(3)])
    assert_allclose(model.decision_function(X), (other - own) / (other + own), atol=1e-12)


def test_pickled_stream_continues_alike():
    X, y = gaussians()
    model = covey.LVQ(2, rule="olvq1", random_state=0).partial_fit(X, y, classes=[0, 1, 2])
    loaded = pickle.loads(pickle.dumps(model))
    assert_array_equal(loaded.partial_fit(X, y).prototypes_, model.partial_fit(X, y).prototypes_)
    loaded.n_iter_ = "two"
    with pytest.raises(ValueError, match="corrupt"):
        pickle.loads(pickle.dumps(loaded))
    model.prototype_labels_ = model.prototype_labels_[1:]
    with pytest.raises(ValueError, match="corrupt"):
        pickle.loads(pickle.dumps(model))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"rule": "lvq4"}, "'rule'"),
        ({"prototypes_per_class": 0}, "'prototypes_per_class'"),
        ({"prototypes_per_class": {0: 1, 1: 1, 2: 1.5}}, "'prototypes_per_class'"),
        ({"prototypes_per_class": {0: 1, 1: 1}}, "no entry for class 2"),
        ({"learning_rate": 0}, "'learning_rate'"),
        ({"learning_rate": np.nan}, "'learning_rate'"),
        ({"max_iter": 0}, "'max_iter'"),
        ({"tol": -1}, "'tol'"),
        ({"window": 2}, "'window'"),
        ({"epsilon": -1}, "'epsilon'"),
        ({"shuffle": "no"}, "'shuffle'"),
        ({"prototypes_init": "mean"}, "'prototypes_init'"),
        ({"prototype_labels": [0, 1, 2]}, "needs an array"),
        ({"prototypes_init": np.eye(4), "prototype_labels": list("abcd")}, "prototype_labels.*mixed types"),
        ({"prototypes_init": np.eye(4)}, "prototype_labels has 0 values"),
        ({"prototypes_init": np.eye(3), "prototype_labels": [0, 1, 2]}, "3 columns"),
        ({"prototypes_init": np.eye(4), "prototype_labels": [0, 1, 1, 1]}, "no prototype"),
    ],
)
def test_bad_parameters_leave_the_model_as_it_was(parameters, message):
    X, y = gaussians()
    model = covey.LVQ().fit(X, y)
    before = model.prototypes_
    with pytest.raises(ValueError, match=message):
        model.set_params(**parameters).fit(X, y)
    assert model.prototypes_ is before


def test_bad_data():
    X, y = gaussians()
    model = covey.LVQ()
    with pytest.raises(ValueError, match="classes must be passed"):
        model.partial_fit(X, y)
    with pytest.raises(ValueError, match="holds 2, which is not among the classes"):
        model.partial_fit(X, y, classes=[0, 1])
    with pytest.raises(ValueError, match="not the same as in the first call"):
        model.fit(X, y).partial_fit(X, y, classes=[0, 1, 2, 3])
    with pytest.raises(ValueError, match="missing labels"):
        model.fit(X[:2], np.array(["a", None]))
    X[250, 3] = np.nan
    for method in (model.predict, model.decision_function, lambda X: model.fit(X, y)):
        with pytest.raises(ValueError, match="NaN at row 250, column 3"):
            method(X)
