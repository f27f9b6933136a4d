"""What every estimator shares: input, calls into the core, fitted state and pickling."""

import os
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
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

_WHOLE = int | np.integer | np.bool_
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
        if data.columns and len({issubclass(kind, str) for kind in set(map(type, data.columns))}) > 1:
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
        expected = None if fitted_names is None else np.asarray(fitted_names).tolist()
        is_numbered = expected is None and set(map(type, data.columns or ())) == {int}
        if not (is_numbered or data.columns == expected) or data.values.shape[1] != self.n_features_in_:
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
        if not isinstance(self.verbose, _WHOLE) or self.verbose < 0:
            raise ValueError(
                f"The 'verbose' parameter must be a bool or a whole number. Got {self.verbose!r} instead."
            )
        return call(function, data, *arguments, n_jobs=self.n_jobs, verbose=self.verbose)

    def _set_fitted(self, data: Data, dropped: Collection[str] = (), /, **attributes: Any) -> None:
        """Record the fitted attributes and the input's columns, in one step."""
        attributes["n_features_in_"] = data.values.shape[1]
        if data.columns is not None and all(isinstance(name, str) for name in data.columns):
            attributes["feature_names_in_"] = np.array(data.columns, dtype=object)
        self._replace_state(attributes, (*dropped, "feature_names_in_"))

    def _replace_state(self, attributes: dict[str, Any], dropped: Collection[str]) -> None:
        """Ends in one assignment, which an interrupt cannot divide."""
        state = self.__dict__.copy()
        for name in dropped:
            state.pop(name, None)
        state.update(attributes)
        self.__dict__ = state

    @contextmanager
    def _undone_on_failure(self) -> Iterator[None]:
        """For a fit that goes on to a query. It relies on ``_replace_state`` leaving the old dict alone."""
        before = self.__dict__
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def _corrupt(self, fault: str) -> ValueError:
        return ValueError(f"The state of this {type(self).__name__} is corrupt: {fault}.")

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
            raise self._corrupt(f"{name} is missing or malformed")
        return array

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_format_version": FORMAT_VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        version = state.pop("_format_version", None)
        if not isinstance(version, int) or version < 1:
            raise self._corrupt("it does not name its format")
        if version != FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was stored in format {version}, but this version of covey reads "
                f"format {FORMAT_VERSION}: upgrade covey."
            )
        loaded = object.__new__(type(self))  # so that a refusal leaves this one as it was
        loaded.__dict__ = state
        if "n_features_in_" in state:
            if not isinstance(loaded.n_features_in_, int | np.integer) or loaded.n_features_in_ < 1:
                raise self._corrupt("n_features_in_ is not a number of columns")
            if "feature_names_in_" in state:
                loaded._require_array("feature_names_in_", (loaded.n_features_in_,), "O")
            try:
                loaded._restore()
            except (AttributeError, IndexError, KeyError, TypeError) as error:
                raise self._corrupt("a part of it is missing or of the wrong type") from error
        self.__dict__.update(state)

    def __sklearn_is_fitted__(self) -> bool:
        return "n_features_in_" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._accepts_sparse
        return tags
