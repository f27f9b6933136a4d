"""Fitted state that was damaged, in a file or in a live model, gives a clear error or a sound answer."""

import copy
import pickle
import warnings

import numpy as np
import pytest
import scipy.sparse
from hypothesis import note
from hypothesis import strategies as st

from contract_cases import FORMS, for_drawn_cases, one_of
from store_models import FOLDER, QUERIES

FILES = sorted(path for path in FOLDER.glob("format_*/*.pickle") if "dask" not in path.stem)
pytestmark = pytest.mark.parametrize("subject", [f"{path.parent.name}/{path.stem}" for path in FILES])

MISSING = object()
STRANGERS = [
    MISSING,
    None,
    "text",
    -1,
    0,
    1,
    2**31,
    2**64,
    0.5,
    np.nan,
    np.inf,
    True,
    [],
    {},
    (1, 2),
    np.zeros(3),
]


def with_entry(array, place, value):
    changed = array.copy()
    changed.flat[place] = value
    return changed


def damages_of(array, draw):
    """Ways to spoil an array, which a failing case prints by name."""
    ways = {
        "empty": lambda: array[:0],
        "short": lambda: array[:-1],
        "long": lambda: np.concatenate([array, array[:1]]),
        "narrow": lambda: array[..., :-1],
        "flat": array.ravel,
        "deep": lambda: array[None],
        "transposed": lambda: array.T,
        "reversed": lambda: array[::-1],
        "a list": array.tolist,
        "text": lambda: array.astype(str),
        "objects": lambda: array.astype(object),
    }
    if array.dtype.kind in "iuf" and array.size > 0:
        place = draw(st.integers(0, array.size - 1))
        if array.dtype.kind == "f":
            values = [np.nan, np.inf, -1, 0, 1e-320, 1e30, np.finfo(array.dtype).max]
        else:
            values = [
                0,
                1,
                array.max() + 1,
                np.iinfo(array.dtype).max,
                np.iinfo(array.dtype).min,
                ~array.dtype.type(0),
            ]
        ways |= {
            f"{value} at {place}": lambda value=value: with_entry(array, place, value) for value in values
        }
        ways |= {"zeros": lambda: 0 * array, "negated": lambda: -array}
        for dtype in "f2", "f4", "g", "c16", "i1", "i8", "u8", "?", array.dtype.newbyteorder():
            ways[f"as {dtype}"] = lambda dtype=dtype: array.astype(dtype)
        if array.ndim == 2:
            ways |= {
                name: lambda name=name: FORMS[name](array) for name in ("with gaps", "unaligned", "pandas")
            }
    return ways


def damage(state, names, draw):
    """Spoils one value, which may lie in a dict or a sparse matrix within the state. Returns its name."""
    name = draw(one_of(sorted(names)))
    value, is_whole = state[name], draw(one_of([False] * 4 + [True]))
    if isinstance(value, dict) and value and not is_whole:
        damage(value, value, draw)
    elif scipy.sparse.issparse(value) and not is_whole:
        damage(vars(value), ["data", "indices", "indptr"], draw)
    elif isinstance(value, np.ndarray) and not is_whole:
        ways = damages_of(value, draw)
        with np.errstate(all="ignore"):
            state[name] = ways[draw(one_of(list(ways)))]()
    elif (stranger := STRANGERS[draw(st.integers(0, len(STRANGERS) - 1))]) is MISSING:
        del state[name]
    else:
        note(f"{name} = {stranger!r}")
        state[name] = copy.copy(stranger)
    return name


def assert_refuses_or_answers(model, rows, refusals):
    count = rows.shape[0]
    calls = {name: (rows,) for name in (*QUERIES, "score")} | {"cut": (4,), "sample": (count,)}
    labels = np.resize(
        getattr(model, "classes_", None) if isinstance(vars(model).get("classes_"), np.ndarray) else 0, count
    )
    calls |= {name: (rows, labels) for name in ("score", "partial_fit", "fit")}
    for name, arguments in calls.items():
        if not hasattr(type(model), name):
            continue
        try:
            result = getattr(model, name)(*arguments)
        except refusals:
            continue
        result = result[0] if name == "sample" else result
        if result is not model:
            values = np.asarray(result)
            assert values.ndim == 0 or name == "cut" or len(values) == count, name
            assert values.dtype.kind != "f" or name == "predict" or not np.isnan(values).any(), name


def load(subject):
    model, rows, _ = pickle.loads((FOLDER / f"{subject}.pickle").read_bytes())
    warnings.simplefilter("ignore")  # The rows have no column names, and a damaged model may not converge.
    return model, rows


@for_drawn_cases(20)
def test_damaged_file(subject, draw, is_thorough):
    model, rows = load(subject)
    state = model.__getstate__()
    damage(state, set(state) - set(model.get_params()), draw)
    loaded = type(model).__new__(type(model))
    try:
        loaded.__setstate__(state)
    except ValueError:
        assert vars(loaded) == {}
        return
    assert_refuses_or_answers(loaded, rows, ValueError)


@for_drawn_cases(20)
def test_damaged_attribute(subject, draw, is_thorough):
    model, rows = load(subject)
    if hasattr(model, "predict") and draw(st.booleans()):
        model.predict(rows)  # which may leave an index behind
    kinds = {name: type(value) for name, value in vars(model).items() if name.endswith("_")}
    name = damage(vars(model), kinds, draw)
    # Python's own errors are clear enough for an attribute that is gone, or is another kind of object.
    is_stranger = type(vars(model).get(name)) is not kinds[name]
    assert_refuses_or_answers(
        model, rows, (ValueError, TypeError, AttributeError) if is_stranger else ValueError
    )
