"""What every estimator shares: input, calls into the core, fitted state and pickling."""

import os
import threading
from collections.abc import Callable
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import validate_data

from ._data import Data, as_data
from ._runtime import Result, call

FORMAT_VERSION = 1
"""The version of pickled state. Raise it, and migrate in ``__setstate__``, when the state changes shape."""

_LOCKS: "WeakKeyDictionary[Estimator, threading.RLock]" = WeakKeyDictionary()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_LOCKS.clear)  # The threads that held them are gone.


class Estimator(BaseEstimator):
    """A fit reads its input with ``_fit_input``, computes, and only then calls ``_set_fitted``.

    That order is what leaves an estimator as it was after a fit that fails or is interrupted.
    """

    _accepts_sparse: ClassVar[bool] = False

    n_jobs: int | None
    verbose: int
    n_features_in_: int

    def _fit_input(self, X: Any) -> Data:
        data = as_data(X, accept_sparse=self._accepts_sparse)
        # scikit-learn's check of a query refuses such a frame, so a model fitted on one would be useless.
        if data.columns is not None and len({isinstance(name, str) for name in data.columns}) > 1:
            raise TypeError(
                "Feature names are only supported if all input features have string names: "
                "use X.columns = X.columns.astype(str)."
            )
        return data

    def _query_input(self, X: Any) -> Data:
        """Rows for a fitted model, checked against the columns that it was fitted on."""
        self._require_fitted()
        data = as_data(X, accept_sparse=self._accepts_sparse)
        # scikit-learn's check costs far more than a small query, so it runs only where it may object.
        fitted_names = self.__dict__.get("feature_names_in_")
        if (
            data.columns != (None if fitted_names is None else fitted_names.tolist())
            or data.values.shape[1] != self.n_features_in_
        ):
            validate_data(
                self, data.values if data.columns is None else X, reset=False, skip_check_array=True
            )
        return data

    def _lock(self) -> "threading.RLock":
        """For a model that threads feed and read at once. The lock is no part of its state."""
        return _LOCKS.get(self) or _LOCKS.setdefault(self, threading.RLock())

    def _require_fitted(self) -> None:
        if "n_features_in_" not in self.__dict__:
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet: call 'fit' first.")

    def _call(self, function: Callable[..., Result], data: Data, *arguments: Any) -> Result:
        """Run a query, which shows no progress bar."""
        return call(function, data, *arguments, n_jobs=self.n_jobs)

    def _call_fit(self, function: Callable[..., Result], data: Data, *arguments: Any) -> Result:
        if not isinstance(self.verbose, int | np.integer | np.bool_) or self.verbose < 0:
            raise ValueError(
                f"The 'verbose' parameter must be a bool or a whole number. Got {self.verbose!r} instead."
            )
        return call(function, data, *arguments, n_jobs=self.n_jobs, verbose=self.verbose)

    def _set_fitted(self, data: Data, **attributes: Any) -> None:
        """Record the fitted attributes and the input's columns, in one step."""
        attributes["n_features_in_"] = data.values.shape[1]
        if data.columns is not None and all(isinstance(name, str) for name in data.columns):
            attributes["feature_names_in_"] = np.array(data.columns, dtype=object)
        else:
            self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(attributes)

    def _restore(self) -> None:
        """Validate fitted state after loading, and rebuild what ``__getstate__`` left out."""

    def _require_array(self, name: str, shape: tuple[int | None, ...], kinds: str = "f") -> Any:
        """For ``_restore``: the attribute, if it is a finite array of this shape (None is any length)."""
        array = self.__dict__.get(name)
        if not (
            isinstance(array, np.ndarray)
            and array.dtype.kind in kinds
            and array.ndim == len(shape)
            and all(wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True))
            and (array.dtype.kind != "f" or np.isfinite(array).all())
        ):
            raise ValueError(f"The stored {type(self).__name__} is corrupt: {name} is missing or malformed.")
        return array

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_format_version": FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("_format_version", None)
        if version != FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was stored in format {version}, but this version of covey reads "
                f"format {FORMAT_VERSION}: upgrade covey."
            )
        self.__dict__.update(state)
        if "n_features_in_" in state:
            if "feature_names_in_" in state:
                self._require_array("feature_names_in_", (self.n_features_in_,), "O")
            self._restore()

    def __sklearn_is_fitted__(self) -> bool:
        return "n_features_in_" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._accepts_sparse
        return tags
