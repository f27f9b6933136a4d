"""Models that were pickled in each format so far still load, and give the answers that they gave then."""

import pickle

import numpy as np
import pytest

import covey
from covey._base import FORMAT_VERSION
from store_models import FOLDER, answers_of

FILES = sorted(FOLDER.glob("format_*/*.pickle"))
each_file = pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")


def load(path):
    if path.stem.startswith("dask"):
        pytest.importorskip("distributed")
    return pickle.loads(path.read_bytes())


def test_every_estimator_is_stored_in_the_present_format():
    public = {getattr(covey, name) for name in covey.__all__}
    files = [path for path in FOLDER.glob(f"format_{FORMAT_VERSION}/*.pickle") if "dask" not in path.stem]
    assert {type(load(path)[0]) for path in files} == {item for item in public if hasattr(item, "fit")}


@each_file
def test_stored_model_answers_as_it_did(path):
    model, rows, wanted = load(path)
    got = answers_of(model, rows)
    assert len(wanted) > 3
    for name, value in wanted.items():
        assert got[name].shape == value.shape, name
        if value.dtype.kind == "f":
            assert got[name].dtype == value.dtype, name
            rtol = 1e-6 if value.dtype == np.float32 else 1e-9
            np.testing.assert_allclose(got[name], value, rtol=rtol, atol=1e-12, err_msg=name)
        else:
            np.testing.assert_array_equal(got[name], value, err_msg=name)


@each_file
def test_a_later_format_is_refused_by_name(path):
    model = load(path)[0]
    later = FORMAT_VERSION + 1
    message = f"{type(model).__name__} was stored in format {later}.* format {FORMAT_VERSION}: upgrade covey"
    with pytest.raises(ValueError, match=message):
        type(model)().__setstate__({**model.__getstate__(), "_format_version": later})
