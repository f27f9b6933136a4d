"""The interface that docs/contract.md promises for every estimator: scikit-learn's, with clear errors."""

import copy
import io
import pickle
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import skops.io
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import covey
from contract_estimators import COLUMNS, ESTIMATORS, X, Y, assert_same_fit, blobs, name_of, variant_of

PREDICTORS = [estimator for estimator in ESTIMATORS if hasattr(estimator, "predict")]


@pytest.fixture(params=ESTIMATORS, ids=name_of)
def estimator(request):
    return clone(request.param)


@pytest.fixture(params=PREDICTORS, ids=name_of)
def predictor(request):
    return clone(request.param)


def test_table_holds_every_estimator():
    public = {getattr(covey, name) for name in covey.__all__}
    assert {type(estimator) for estimator in ESTIMATORS} == {item for item in public if hasattr(item, "fit")}


@pytest.mark.filterwarnings("ignore")
def test_passes_check_estimator(estimator):
    results = check_estimator(type(estimator)(**variant_of(estimator)), on_fail=None)
    failed = {result["check_name"]: result["exception"] for result in results if result["status"] == "failed"}
    assert len(results) > 30
    if "metric" in variant_of(estimator):  # A few checks hold rows of zeros, which have no direction.
        failed = {
            name: error for name, error in failed.items() if "zero vector" not in f"{error}{error.__cause__}"
        }
    # Those checks shuffle the rows, which changes random draws and the numbering of clusters.
    assert {name: error for name, error in failed.items() if "sample_weight_equivalence" not in name} == {}


def test_takes_n_jobs_and_verbose(estimator):
    assert {"n_jobs", "verbose"} <= set(estimator.get_params())


def test_works_in_a_pipeline(estimator):
    pipeline = make_pipeline(StandardScaler(), clone(estimator)).fit(X, Y)
    assert_same_fit(pipeline[-1], estimator.fit(StandardScaler().fit_transform(X), Y))


def test_fits_from_several_threads_at_once(estimator):
    rows, classes = blobs(2000)
    with ThreadPoolExecutor(4) as pool:
        models = list(pool.map(lambda _: clone(estimator).fit(rows, classes), range(4)))
    estimator.fit(rows, classes)
    for model in models:
        assert_same_fit(model, estimator)


def test_a_read_only_memory_map_gives_the_same_fit(estimator, tmp_path):
    np.save(tmp_path / "rows.npy", X)
    assert_same_fit(
        clone(estimator).fit(np.load(tmp_path / "rows.npy", mmap_mode="r"), Y), estimator.fit(X, Y)
    )


def test_other_types_are_read_as_float64(estimator):
    whole = np.round(X * 2) + 9  # no row is zero, which cosine would refuse
    wanted = clone(estimator).fit(whole, Y)
    for given in whole.astype(np.int16), whole.astype(np.float16), whole.astype(object), whole.tolist():
        assert_same_fit(estimator.fit(given, Y), wanted)


@pytest.mark.parametrize("library", [pd, pl])
def test_frames_give_the_same_fit_and_their_names(estimator, library):
    wanted = clone(estimator).fit(X, Y)
    estimator.fit(library.DataFrame(dict(zip(COLUMNS, X.T, strict=True))), Y)
    assert estimator.feature_names_in_.tolist() == COLUMNS
    assert_same_fit(estimator, wanted, ignore=["feature_names_in_"])
    assert not hasattr(estimator.fit(X, Y), "feature_names_in_")


def test_queries_are_checked(predictor):
    with pytest.raises(NotFittedError):
        predictor.predict(X)
    frame = pd.DataFrame(X, columns=COLUMNS, copy=True)
    predictor.fit(frame, Y)
    with pytest.raises(ValueError, match="same order"):
        predictor.predict(frame[COLUMNS[::-1]])
    frame.loc[150, "depth"] = np.nan
    with pytest.raises(ValueError, match=r"NaN at row 150, column 2 \('depth'\)"):
        predictor.predict(frame)


def with_value(value):
    rows = X.copy()
    rows[17, 1] = value
    return rows


BAD_FITS = {
    "NaN at row 17, column 1": (with_value(np.nan), None),
    "infinity at row 17, column 1": (with_value(-np.inf).astype(np.float32), None),
    "too large.* at row 17, column 1": (with_value(1e200), None),
    r"row 17, column 1 \('height'\)": (
        pd.DataFrame(with_value(np.nan), columns=COLUMNS).convert_dtypes(),
        None,
    ),
    "NaN at row 17": (np.ma.masked_equal(with_value(99), 99), None),
    "'code' holds text": (pd.DataFrame({"size": X[:, 0], "code": "0042"}), None),
    "'city' holds text": (pl.DataFrame({"size": X[:, 0], "city": ["Oslo"] * len(X)}), None),
    "too large for float64": ([[10**400]] * len(X), None),
    "Complex data": (X + 1j, None),
    "0 feature": (X[:, :0], None),
    "Expected 2D array": (X[:, 0], None),
    "Negative values in sample_weight": (X, np.r_[-1, np.ones(len(X) - 1)]),
    "sample_weight contains NaN": (X, np.full(len(X), np.nan)),
    "sample_weight.shape": (X, np.ones(3)),
    "every weight is zero": (X, np.zeros(len(X))),
}


@pytest.mark.parametrize("message", BAD_FITS)
def test_bad_input_is_refused_and_leaves_the_fit_as_it_was(estimator, message):
    rows, weights = BAD_FITS[message]
    before = copy.deepcopy(estimator.fit(X, Y))
    with pytest.raises(ValueError, match=message):
        estimator.fit(rows, Y, sample_weight=weights)
    assert_same_fit(estimator, before)


def test_column_names_of_mixed_types_are_refused(estimator):
    with pytest.raises(TypeError, match="string names"):
        estimator.fit(pd.DataFrame(X, columns=["a", 1, "c"]), Y)


def test_no_parameter_is_ignored(estimator):
    speed_hints = {"algorithm", "leaf_size", "copy_x", "memory", "compute_full_tree", "compute_distances"}
    for name in set(estimator.get_params(deep=False)) - speed_hints:
        with pytest.raises((ValueError, TypeError), match=name):
            clone(estimator).set_params(**{name: "nonsense"}).fit(X, Y)


def test_verbose_shows_a_bar_and_the_default_is_silent(estimator, capfd):
    estimator.fit(X, Y)
    assert capfd.readouterr() == ("", "")
    estimator.set_params(verbose=True).fit(X, Y)
    assert "100%|" in capfd.readouterr().err


def through_pickle(model, _):
    return pickle.loads(pickle.dumps(model))


def through_mapped_joblib(model, folder):
    joblib.dump(model, folder / "model.joblib")
    return joblib.load(folder / "model.joblib", mmap_mode="r")


def through_skops(model, _):
    stored = skops.io.dumps(model)
    return skops.io.load(io.BytesIO(stored), trusted=[type(model)])


@pytest.mark.parametrize("store", [through_pickle, through_mapped_joblib, through_skops])
def test_stored_model_is_the_same(estimator, store, tmp_path):
    frame = pd.DataFrame(X, columns=COLUMNS)
    loaded = store(estimator.fit(frame, Y), tmp_path)
    assert loaded.get_params() == estimator.get_params()
    assert_same_fit(loaded, estimator)
    if hasattr(estimator, "predict"):
        assert_array_equal(loaded.predict(frame + 0.3), estimator.predict(frame + 0.3))


def test_birch_refuses_weights_that_are_all_too_small_to_sum():
    with pytest.raises(ValueError, match="scale them up"):
        covey.Birch().fit(X, sample_weight=5e-324)
    model = covey.Birch().fit(X)
    assert_same_fit(copy.deepcopy(model).partial_fit(X, sample_weight=5e-324), model, ["subcluster_centers_"])


@pytest.mark.parametrize("part", ["indptr", "indices"])
@pytest.mark.parametrize(("place", "value"), [(0, -(2**30)), (5, 2**30), (-1, 2**30)])
def test_a_malformed_sparse_matrix_is_refused(estimator, part, place, value):
    matrix = scipy.sparse.csr_array(X)
    getattr(matrix, part)[place] = value
    with pytest.raises(ValueError if estimator.__sklearn_tags__().input_tags.sparse else TypeError):
        estimator.fit(matrix, Y)
