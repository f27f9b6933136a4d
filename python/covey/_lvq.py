"""The LVQ classifier."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.metrics import accuracy_score

from . import _covey
from ._base import Estimator
from ._classes import as_labels, classes_of, numbers_of, positions_in
from ._data import Data, Doubles, Floats, Labels, as_matrix, as_weights


class LVQ(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, Estimator):
    """Learning vector quantisation: labelled prototypes that classify rows and cluster each class.

    X must be dense. Labels may be whole numbers, text, dates, enums or any other hashable values that sort.
    ``fit`` takes linear memory.

    Parameters
    ----------
    prototypes_per_class : int or mapping from class to int, default=1
        A class with fewer rows gets one prototype a row. An array as ``prototypes_init`` overrides it,
        with a warning if they disagree.
    rule : {"lvq1", "olvq1", "lvq2.1", "lvq3", "glvq"}, default="lvq1"
        "lvq1" moves the nearest prototype towards a row of its class and away from any other. "olvq1" gives
        each prototype a rate of its own. "lvq2.1" and "lvq3" move the nearest two. "glvq" follows the
        gradient of a soft margin, and is usually the most accurate.
    learning_rate : "auto" or float in (0, 1], default="auto"
        The rate of the first epoch, and of every ``partial_fit``. "auto" suits the rule and the number of
        rows, and lets ``fit`` return earlier prototypes if the last ones misclassify clearly more rows.
    max_iter : int, default=20
        Epochs. The rate, the window and epsilon shrink linearly from one to the next.
    tol : float, default=1e-6
        ``fit`` stops once an epoch's squared moves add up to less than ``tol`` times a typical column
        variance (a median, which outliers do not sway). 0 runs every epoch.
    shuffle : bool, default=True
        Whether each epoch of ``fit`` takes the rows in a new random order.
    window : float in (0, 1], default=0.3
        "lvq2.1" and "lvq3" step only if the ratio of the two distances exceeds (1 - window) / (1 + window).
    epsilon : float in [0, 1], default=0.1
        The share of the rate by which "lvq3" moves two prototypes that both have the row's class.
    prototypes_init : {"k-means", "random"} or array-like, default="k-means"
        k-means centres of each class, random rows of each class, or prototypes of shape
        (n_prototypes, n_features).
    prototype_labels : array-like of shape (n_prototypes,), default=None
        The classes of given prototypes. Every class of ``y`` needs one.
    random_state : int, RandomState or None, default=None
        For the start and the shuffles.
    n_jobs : int, default=None
        Threads for the start and for queries; training is sequential. It never changes the result.
    verbose : int, default=0
        Show a progress bar during ``fit``.

    Attributes
    ----------
    prototypes_ : float64 ndarray of shape (n_prototypes, n_features)
        Queries and ``partial_fit`` read these and their labels on each call, so they may be edited.
    prototype_labels_ : ndarray of shape (n_prototypes,)
        The class of each prototype.
    classes_ : ndarray of shape (n_classes,)
        The distinct labels, in order.
    n_iter_ : int
        The epochs run. Each ``partial_fit`` adds one.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Present when X is a frame whose column names are all strings.
    """

    prototypes_: Doubles
    prototype_labels_: NDArray[Any]
    classes_: NDArray[Any]
    n_iter_: int
    _rates: Doubles
    _bounds: Doubles

    def __init__(
        self,
        prototypes_per_class: int | Mapping[Any, int] = 1,
        *,
        rule: str = "lvq1",
        learning_rate: float | str = "auto",
        max_iter: int = 20,
        tol: float = 1e-6,
        shuffle: bool = True,
        window: float = 0.3,
        epsilon: float = 0.1,
        prototypes_init: Any = "k-means",
        prototype_labels: Any = None,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.prototypes_per_class = prototypes_per_class
        self.rule = rule
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.tol = tol
        self.shuffle = shuffle
        self.window = window
        self.epsilon = epsilon
        self.prototypes_init = prototypes_init
        self.prototype_labels = prototype_labels
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> LVQ:
        """Learn prototypes. A row of weight w steps by ``1 - (1 - rate) ** w``, as w copies of it would."""
        data = self._fit_input(X)
        labels = as_labels(y, "y")
        self._train(data, labels, sample_weight, self._all_classes(labels, "y"), None)
        return self

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> LVQ:
        """Take one step for each row, in order, at ``learning_rate``.

        The first call needs ``classes``, every class that will come, unless ``prototype_labels`` names them.
        A class that is short of prototypes gets more from these rows, at the end of ``prototypes_``.
        """
        labels = as_labels(y, "y")
        given = None if classes is None else as_labels(classes, "classes")
        with self._lock():
            if self.__sklearn_is_fitted__():
                if given is not None:
                    self._require_same_classes(given)
                self._train(self._query_input(X), labels, sample_weight, self.classes_, self._core_state())
            elif given is None and self.prototype_labels is None:
                raise ValueError("classes must be passed on the first call to partial_fit.")
            else:
                known = (
                    self._all_classes(labels, "y") if given is None else self._all_classes(given, "classes")
                )
                self._train(self._fit_input(X), labels, sample_weight, known, ())
        return self

    def fit_transform(self, X: Any, y: Any, sample_weight: Any = None) -> Floats:
        """Fit, and return the distance from each row to each prototype."""
        data = self._fit_input(X)
        labels = as_labels(y, "y")
        with self._undone_on_failure():
            self._train(data, labels, sample_weight, self._all_classes(labels, "y"), None)
            return self._call(_covey.center_distances, data, self._prototypes())

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row's nearest prototype."""
        data = self._query_input(X)
        prototypes, labels = self._labelled_prototypes()
        return labels.take(self._call(_covey.nearest_centers, data, prototypes))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows, or of their weight, that ``predict`` gets right."""
        predicted = self.predict(X)
        if predicted.dtype.kind in "OST":  # scikit-learn refuses most such labels.
            y, predicted = (positions_in(part, self.classes_) for part in (as_labels(y, "y"), predicted))
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def apply(self, X: Any) -> Labels:
        """The index of each row's nearest prototype, the lowest among equals: its cluster."""
        return self._call(_covey.nearest_centers, self._query_input(X), self._prototypes())

    def transform(self, X: Any) -> Floats:
        """The distance from each row to each prototype."""
        return self._call(_covey.center_distances, self._query_input(X), self._prototypes())

    def decision_function(self, X: Any) -> Doubles:
        """A score from -1 to 1 for each row and class; with two classes, only that of ``classes_[1]``.

        It is (b - a) / (b + a), where a and b are the squared distances to the nearest prototype of the class
        and to the nearest of any other class.
        """
        data = self._query_input(X)
        n_classes = len(self.classes_)
        scores = self._call(_covey.lvq_scores, data, *self._numbered_prototypes(), n_classes)
        return scores[:, 1] if n_classes == 2 else scores

    def _all_classes(self, labels: NDArray[Any], name: str) -> NDArray[Any]:
        classes = classes_of(labels, name)
        if self.prototype_labels is None:
            return classes
        given = classes_of(as_labels(self.prototype_labels, "prototype_labels"), "prototype_labels")
        if set(given) <= set(classes):
            return classes
        every = classes_of(np.concatenate([classes, given], dtype=object), f"{name} with prototype_labels")
        return every.astype(np.result_type(classes, given))

    def _require_same_classes(self, given: NDArray[Any]) -> None:
        if given.dtype == self.classes_.dtype and given.tobytes() == self.classes_.tobytes():
            return  # Sorting them would take longer than a small batch.
        if not np.array_equal(known := self._all_classes(given, "classes"), self.classes_):
            raise ValueError(f"classes={known} is not the same as in the first call: {self.classes_}.")

    def _train(
        self, data: Data, labels: NDArray[Any], sample_weight: Any, classes: NDArray[Any], state: Any
    ) -> None:
        parameters = {**self.__dict__, "prototypes_by_class": self._counts_by_class(classes)}
        if not isinstance(self.prototypes_init, str):
            parameters["prototypes_init"] = as_matrix(self.prototypes_init, "prototypes_init")
        start = np.empty(0, np.int32)
        if self.prototype_labels is not None:
            start = numbers_of(
                as_labels(self.prototype_labels, "prototype_labels"), classes, "prototype_labels"
            )
        prototypes, numbers, rates, bounds, n_iter = self._call_fit(
            _covey.lvq,
            data,
            numbers_of(labels, classes, "y"),
            as_weights(sample_weight, data),
            parameters,
            start,
            state,
        )
        if len(start) > 0 and not state:
            self._warn_if_overridden(np.bincount(start, minlength=len(classes)), parameters)
        fitted = {
            "prototypes_": prototypes,
            "prototype_labels_": classes[numbers],
            "classes_": classes,
            "n_iter_": n_iter,
            "_rates": rates,
            "_bounds": bounds,
        }
        if state:  # The columns stay those of the first call.
            self.__dict__.update(fitted)
        else:
            self._set_fitted(data, **fitted)

    def _warn_if_overridden(self, counts: NDArray[Any], parameters: dict[str, Any]) -> None:
        asked = parameters["prototypes_by_class"] or self.prototypes_per_class
        if asked != 1 and (counts != asked).any():
            warnings.warn(
                f"prototypes_per_class is ignored: prototypes_init gives the classes {counts} prototypes.",
                stacklevel=4,
            )

    def _counts_by_class(self, classes: NDArray[Any]) -> list[int]:
        counts = self.prototypes_per_class
        if not isinstance(counts, Mapping):
            return []
        if missing := [label for label in classes.tolist() if label not in counts]:
            raise ValueError(f"The 'prototypes_per_class' parameter has no entry for class {missing[0]!r}.")
        return [counts[label] for label in classes.tolist()]

    # These are read afresh on each call, because users edit prototypes_ and prototype_labels_.
    def _prototypes(self) -> Floats:
        return as_matrix(self.prototypes_, "prototypes_")

    def _labelled_prototypes(self) -> tuple[Floats, NDArray[Any]]:
        both = self.prototypes_, self.prototype_labels_  # Read at once: a thread may add more.
        prototypes, labels = as_matrix(both[0], "prototypes_"), np.asarray(both[1])
        if labels.shape != (len(prototypes),):
            raise ValueError(f"prototype_labels_ has shape {labels.shape} for {len(prototypes)} prototypes.")
        return prototypes, labels

    def _numbered_prototypes(self) -> tuple[Floats, Labels]:
        prototypes, labels = self._labelled_prototypes()
        if (classes := np.asarray(self.classes_)).ndim != 1:
            raise self._corrupt("classes_ is not a list of classes")
        return prototypes, numbers_of(labels, classes, "prototype_labels_")

    def _core_state(self) -> tuple[Any, ...]:
        prototypes, numbers = self._numbered_prototypes()
        # Once the user has added or dropped prototypes, OLVQ1's rates start afresh.
        rates = self._rates if len(self._rates) == len(numbers) else np.ones(len(numbers))
        if not (isinstance(self.n_iter_, int | np.integer) and 0 <= self.n_iter_ < 2**63):
            raise self._corrupt("n_iter_ is not a number of epochs")
        rates = np.ascontiguousarray(rates, np.float64)
        return prototypes, numbers, rates, as_matrix(self._bounds, "The model's bounds"), self.n_iter_

    @property
    def _n_features_out(self) -> int:
        return len(self.prototypes_)

    def _restore(self) -> None:
        count = len(self._require_array("prototypes_", (None, self.n_features_in_)))
        self._require_array("classes_", (None,), "biufmMOSUT")
        self._require_array("prototype_labels_", (count,), "biufmMOSUT")
        self._require_array("_rates", (None,))
        self._require_array("_bounds", (2, self.n_features_in_))
        self._core_state()
