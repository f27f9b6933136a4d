"""Calls covey's C++ interface, through the small library that bench/native builds."""

import ctypes
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from ..race import Case, Unavailable

VARIABLE = "COVEY_BENCH_NATIVE"


class Points(ctypes.Structure):
    """As in bench/native/calls.cpp."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("weights", ctypes.c_void_p),
        *((name, ctypes.c_int64) for name in ("is_float32", "rows", "cols", "row_stride", "col_stride")),
    )


def call(name: str, case: Case, out: Any, *arguments: Any) -> Callable[[], Any]:
    """A function that runs `bench_<name>(points, out, arguments...)` and returns `out`, a NumPy array."""
    if VARIABLE not in os.environ:
        raise Unavailable(f"{VARIABLE} does not name the library of bench/native")
    function = ctypes.CDLL(os.environ[VARIABLE])[f"bench_{name}"]
    X, weights = case.given, None if case.weights is None else case.weights.ctypes.data
    strides = (stride // X.itemsize for stride in X.strides)
    points = Points(X.ctypes.data, weights, case.single, *X.shape, *strides)
    points.case = case  # keeps the rows and the weights alive
    values = [ctypes.byref(points), *map(_as_c, (out, *arguments))]

    def run() -> Any:
        function(*values)
        return out

    return run


def _as_c(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.ctypes.data_as(ctypes.c_void_p)  # keeps the array alive
    return ctypes.c_double(value) if isinstance(value, float) else ctypes.c_int64(value)
