"""Cluster labels of any type, numbered for the silhouette and the plots."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._data import Labels


def label_codes(labels: Any, rows: int) -> tuple[NDArray[Any], Labels]:
    """The distinct labels in order, and each row's index among them."""
    values = np.asarray(labels)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.shape != (rows,):
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples: X has {rows} rows, but the labels "
            f"have shape {values.shape}."
        )
    if values.dtype.kind == "i" and rows and -1 <= values.min() <= values.max() < rows:  # needs no sort
        shifted = values.astype(np.intp) + 1
        is_used = np.bincount(shifted) > 0
        return np.flatnonzero(is_used) - 1, (is_used.cumsum(dtype=np.int32) - 1)[shifted]
    try:
        distinct, codes = np.unique(values, return_inverse=True)
    except TypeError:
        raise ValueError("The labels must be all numbers or all text, with none missing.") from None
    if (distinct != distinct).any():
        raise ValueError("The labels contain NaN: drop those rows.")
    return distinct, codes.astype(np.int32)
