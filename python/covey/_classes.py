"""Class labels of any type, and their numbers in the core."""

from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, column_or_1d

from ._data import Labels


def as_labels(y: Any, name: str) -> NDArray[Any]:
    """A 1-D array. scikit-learn's check costs more than a small fit, so it runs only where it may object."""
    if y is None:
        raise ValueError(f"This estimator requires {name} to be passed, but the target {name} is None.")
    labels = np.asarray(y)
    if labels.ndim != 1 and labels.shape[1:] != (1,):
        raise ValueError(f"{name} should be a 1d array, got an array of shape {labels.shape} instead.")
    return labels if labels.ndim == 1 else column_or_1d(labels, warn=True)


def classes_of(labels: NDArray[Any], name: str) -> NDArray[Any]:
    """The distinct labels, sorted."""
    classes: NDArray[Any]
    if _are_small_numbers(labels):
        classes = np.flatnonzero(np.bincount(labels.astype(np.intp, copy=False))).astype(labels.dtype)
    elif labels.dtype.kind != "O":
        classes = np.unique(labels)
    else:
        try:  # np.unique would compare the objects n log n times.
            classes = np.fromiter(sorted(set(labels), key=_sort_key), object)
            if any(label is None or label != label for label in classes):
                raise ValueError(f"{name} has missing labels: drop those rows.")
        except TypeError as error:
            raise ValueError(f"{name} has missing labels or labels of mixed types: {error}") from None
        _require_whole(np.array([label for label in classes if isinstance(label, float | np.floating)]), name)
    if classes.dtype.kind in "fc":
        _require_whole(classes, name)
    return classes


def _sort_key(label: Any) -> Any:
    return label.name if isinstance(label, Enum) and not isinstance(label, int | str) else label


def _require_whole(numbers: NDArray[Any], name: str) -> None:
    """Fractions are a regression's target."""
    if numbers.size > 0:
        assert_all_finite(numbers, input_name=name)
        check_classification_targets(np.r_[numbers[:1], numbers[numbers != np.round(numbers)][:1]])


def numbers_of(labels: NDArray[Any], classes: NDArray[Any], name: str) -> Labels:
    """Each label's position in ``classes``, which must hold it."""
    if _are_small_numbers(labels):
        numbers = positions_in(np.arange(int(labels.max()) + 1), classes).take(
            labels.astype(np.intp, copy=False)
        )
    else:
        numbers = positions_in(labels, classes)
    unknown = numbers < 0
    if unknown.any():
        raise ValueError(
            f"{name} holds {labels[unknown].tolist()[0]!r}, which is not among the classes {classes}."
        )
    return numbers


def _are_small_numbers(labels: NDArray[Any]) -> bool:
    """Whether a table indexed by label is quicker than sorting and searching."""
    return len(labels) > 1000 and labels.dtype.kind in "biu" and labels.min() >= 0 and labels.max() < 1000


def positions_in(labels: NDArray[Any], classes: NDArray[Any]) -> Labels:
    """Positions in ``classes``, and -1 for a label that is not there."""
    if labels.dtype.kind == "O" or classes.dtype.kind == "O" or len(classes) == 0:
        positions = {label: position for position, label in enumerate(classes)}
        return np.fromiter((positions.get(label, -1) for label in labels), np.int32, len(labels))
    numbers = classes.searchsorted(labels).astype(np.int32)
    numbers[classes.take(numbers, mode="clip") != labels] = -1
    return numbers
