"""Turns data as users hold it into arrays that the core reads in place. The core checks the values."""

import sys
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Doubles: TypeAlias = NDArray[np.float64]
Labels: TypeAlias = NDArray[np.int32]

_NATIVE_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


class Data(NamedTuple):
    values: Any
    """A 2-D float32 or float64 array with any strides, or a canonical CSR matrix of those types."""
    columns: list[Any] | None = None
    """The column names of a frame."""


def is_ready(X: Any) -> bool:
    """Whether the core can read X as it is."""
    return type(X) is np.ndarray and X.ndim == 2 and X.dtype in _NATIVE_FLOATS and X.flags.aligned


def is_sparse(X: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")  # Nobody holds a sparse matrix without having imported it.
    return sparse is not None and bool(sparse.issparse(X))


def as_data(X: Any, *, accept_sparse: bool = False, name: str = "X") -> Data:
    """Convert X at most once: float32 stays float32, and every other number becomes float64."""
    if is_ready(X):
        return Data(X)
    if is_sparse(X):
        if not accept_sparse:
            raise TypeError(f"Sparse data was passed for {name}, but dense data is required: use .toarray().")
        return Data(_as_csr(X, name))
    if type(X).__name__ == "LazyFrame":
        raise TypeError(f"{name} is a lazy frame: call .collect() on it first.")
    if hasattr(type(X), "dtypes") and (names := getattr(X, "columns", None)) is not None:
        if isinstance(names, list):
            return Data(_polars_values(X), names)
        return Data(_pandas_values(X), names.tolist())
    values = np.asanyarray(X)
    _require_2d(values, name)
    if values.dtype.kind in "OSU":
        return Data(
            _stack([values[:, j] for j in range(values.shape[1])], range(values.shape[1]), len(values))
        )
    return Data(as_floats(values, name))


def as_matrix(values: Any, name: str) -> Floats:
    """A dense matrix that is not the points, such as centres."""
    matrix: Floats = values if is_ready(values) else as_data(values, name=name).values
    return matrix


def as_floats(values: Any, name: str) -> Floats:
    """An aligned float array of any shape. Missing values become NaN, which the core refuses by position."""
    array = np.asanyarray(values)
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} is {array.dtype}.")
    if array.dtype.kind == "O":
        array = _objects_as_floats(array, name)
    if array.dtype.kind not in "biuf":
        held = "text" if array.dtype.kind in "SUT" else f"{array.dtype} values"
        raise ValueError(f"{name} holds {held}, not numbers: drop it or encode it as numbers.")
    dtype = np.float32 if array.dtype.type is np.float32 else np.float64
    if hasattr(array, "filled"):
        array = array.astype(dtype).filled(np.nan)
    floats: Floats = np.require(array, dtype, ["ALIGNED", "ENSUREARRAY"])
    return floats


def as_weights(sample_weight: Any, data: Data) -> Doubles | None:
    """One contiguous float64 weight a row, or None. A single number stands for every row."""
    if sample_weight is None:
        return None
    rows = data.values.shape[0]
    weights = as_floats(sample_weight, "sample_weight")
    if weights.ndim == 0:
        return np.full(rows, weights, np.float64)
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight.shape == {weights.shape}, expected {(rows,)}!")
    return np.ascontiguousarray(weights, np.float64)


def _require_2d(values: Any, name: str) -> None:
    if values.ndim != 2:
        raise ValueError(
            f"Expected 2D array for {name}, got {values.ndim}D array instead. Reshape your data with "
            "reshape(-1, 1) if it has a single feature, or reshape(1, -1) if it is a single sample."
        )


def _objects_as_floats(array: NDArray[Any], name: str) -> Doubles:
    kinds = set(map(type, array.flat))
    # float() would read a code like "0042" as a number.
    if any(issubclass(kind, str | bytes) for kind in kinds):
        raise ValueError(f"{name} holds text, not numbers: drop it or encode it as numbers.")
    if pandas := sys.modules.get("pandas"):
        array = np.where(pandas.isna(array), np.nan, array)
    try:
        return array.astype(np.float64)
    except OverflowError:
        raise ValueError(f"{name} holds an integer too large for float64.") from None
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name} holds something other than numbers: {error}") from None


def _pandas_values(frame: Any) -> Floats:
    dtypes = set(frame.dtypes.to_numpy())
    if hasattr(frame, "to_numpy") and all(isinstance(t, np.dtype) and t.kind in "biuf" for t in dtypes):
        is_single = dtypes == {np.dtype(np.float32)}
        return as_floats(frame.to_numpy(np.float32 if is_single else np.float64), "X")  # usually a view
    return _stack([column for _, column in frame.items()], frame.columns, len(frame))


def _polars_values(frame: Any) -> Floats:
    listed = frame.dtypes
    dtypes = dict(zip(map(type, listed), listed, strict=True)).values()  # Hashing a dtype itself is slow.
    if not (dtypes and all(dtype.is_numeric() for dtype in dtypes)):
        return _stack(frame.get_columns(), frame.columns, len(frame))
    is_float = len(dtypes) == 1 and all(dtype.is_float() for dtype in dtypes)
    return as_floats((frame if is_float else frame.cast(float)).to_numpy(), "X")


def _stack(columns: list[Any], names: Any, rows: int) -> Floats:
    """Convert a column at a time, so that an error can name it."""
    values = np.empty((rows, len(columns)), order="F")
    for j, (name, column) in enumerate(zip(names, columns, strict=True)):
        floats = as_floats(column, f"Column {name!r}")
        if floats.ndim != 1:
            raise ValueError(f"Column {name!r} holds several values in each row: give each a column.")
        values[:, j] = floats
    return values


def _as_csr(X: Any, name: str) -> Any:
    _require_2d(X, name)
    matrix = X.tocsr()
    values, indices, indptr = map(
        np.ascontiguousarray, (as_floats(matrix.data, name), matrix.indices, matrix.indptr)
    )
    # SciPy's compiled code, below, trusts the offsets.
    if (
        indptr.shape != (X.shape[0] + 1,)
        or indptr[0] != 0
        or indptr[-1] > indices.size
        or indices.dtype.kind != "i"
        or indptr.dtype.kind != "i"
    ):
        raise ValueError(f"The sparse matrix {name} is malformed: its indices do not fit its shape.")
    is_in_place = values is matrix.data and indices is matrix.indices and indptr is matrix.indptr
    if not is_in_place or indices.dtype != indptr.dtype:
        matrix = type(matrix)((values, indices, indptr), shape=matrix.shape)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.check_format()
        matrix.sum_duplicates()
    return matrix
