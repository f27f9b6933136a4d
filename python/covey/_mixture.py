"""The Gaussian mixture estimator."""

from __future__ import annotations

import warnings
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import DensityMixin
from sklearn.exceptions import ConvergenceWarning

from . import _covey
from ._base import Estimator
from ._data import Data, Doubles, Labels, as_data, as_floats, as_matrix, as_weights
from ._mixture_sample import draw_rows


class GaussianMixture(DensityMixin, Estimator):
    """A mixture of Gaussians, fitted by expectation-maximisation.

    A ``random_state`` gives the mixture that scikit-learn gives on ``X.astype(float64)``. Beyond X and what
    the start needs, ``fit`` takes the labels and a few copies of the model for each thread: it never holds a
    responsibility for every row and component. X must be dense. Parameters and results are float64.

    Parameters
    ----------
    n_components : int, default=1
        From 1 to the number of rows of positive weight.
    covariance_type : {"full", "tied", "diag", "spherical"}, default="full"
        A matrix for each component, one matrix for them all, a variance for each component and column, or a
        variance for each component.
    tol : float, default=1e-3
        A run stops once a round changes the mean log-likelihood by less than this.
    reg_covar : float, default=1e-6
        Added to every variance. With 0, a singular covariance is an error that names its component.
    max_iter : int, default=100
        The most rounds in one run. 0 returns the start.
    n_init : int, default=1
        Runs, of which the one with the highest likelihood is kept.
    init_params : {"kmeans", "k-means++", "random", "random_from_data"}, default="kmeans"
        Start from the clusters of k-means, from k-means++ seeds, from random responsibilities or from random
        rows.
    weights_init : array-like of shape (n_components,), default=None
        In place of those of the start. They must add up to 1.
    means_init : array-like of shape (n_components, n_features), default=None
        In place of those of the start.
    precisions_init : array-like shaped like ``precisions_``, default=None
        Inverse covariances, in place of those of the start.
    random_state : int, RandomState or None, default=None
        For the start and for ``sample``.
    warm_start : bool, default=False
        Make ``fit`` carry on from the previous fit, in one run.
    verbose : int, default=0
        Show a progress bar during ``fit``.
    verbose_interval : int, default=10
        Rounds between moves of the progress bar.
    n_jobs : int, default=None
        Threads; all that the process may use by default. It never changes the result.

    Attributes
    ----------
    weights_ : ndarray of shape (n_components,)
        Each component's share of the rows.
    means_ : ndarray of shape (n_components, n_features)
        Each component's mean.
    covariances_ : ndarray
        Of shape (n_components, n_features, n_features) for "full", (n_features, n_features) for "tied",
        (n_components, n_features) for "diag" and (n_components,) for "spherical".
    precisions_ : ndarray
        The inverses of the covariances.
    precisions_cholesky_ : ndarray
        Upper triangular U for which ``U @ U.T`` is the precision; its square root for "diag" and "spherical".
    labels_ : ndarray of shape (n_samples,)
        Each row's most probable component.
    converged_ : bool
        Whether the best run stopped by ``tol``.
    n_iter_ : int
        The rounds of that run.
    lower_bounds_ : list of float
        The mean log-likelihood that each round started from.
    lower_bound_ : float
        The last of them.
    n_features_in_ : int
        The number of columns of X.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Present when X is a frame whose column names are all strings.
    """

    weights_: Doubles
    means_: Doubles
    covariances_: Doubles
    precisions_: Doubles
    precisions_cholesky_: Doubles
    labels_: Labels
    converged_: bool
    n_iter_: int
    lower_bounds_: list[float]
    lower_bound_: float

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        tol: float = 1e-3,
        reg_covar: float = 1e-6,
        max_iter: int = 100,
        n_init: int = 1,
        init_params: str = "kmeans",
        weights_init: Any = None,
        means_init: Any = None,
        precisions_init: Any = None,
        random_state: int | np.random.RandomState | None = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> GaussianMixture:
        """Fit the mixture to the rows of X. A weight of w counts as w copies of its row; ``y`` is ignored."""
        data = self._fit_input(X)
        weights = as_weights(sample_weight, data)
        fitted = self._call_fit(_covey.gaussian_mixture, data, weights, *self._fit_arguments())
        self._set_mixture(data, fitted)
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Labels:
        """Fit, and return ``labels_``."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def predict(self, X: Any) -> Labels:
        """Each row's most probable component, the lowest among equals."""
        return self._call(_covey.mixture_labels, self._query_input(X), self._model())

    def predict_proba(self, X: Any) -> Doubles:
        """Each row's probability of coming from each component."""
        return self._call(_covey.mixture_probabilities, self._query_input(X), self._model())

    def score_samples(self, X: Any) -> Doubles:
        """The logarithm of the mixture's density at each row."""
        return self._call(_covey.mixture_log_densities, self._query_input(X), self._model())

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The mean log-likelihood of the rows."""
        return self._scores(X, sample_weight)[0]

    def bic(self, X: Any, sample_weight: Any = None) -> float:
        """The Bayesian information criterion. Lower is better."""
        return self._scores(X, sample_weight)[1]

    def aic(self, X: Any, sample_weight: Any = None) -> float:
        """Akaike's information criterion. Lower is better."""
        return self._scores(X, sample_weight)[2]

    def sample(self, n_samples: int = 1) -> tuple[Doubles, NDArray[np.int64]]:
        """Draw rows from the mixture, grouped by component. Returns them and their components."""
        self._require_fitted()
        if not isinstance(n_samples, Integral) or n_samples < 1:
            raise ValueError(f"Invalid value for 'n_samples': {n_samples!r}. Ask for at least one sample.")
        arrays = self._sampling_arrays()
        return draw_rows(int(n_samples), *arrays, self.covariance_type, self.random_state, self.n_jobs)

    def _sampling_arrays(self) -> tuple[Doubles, Doubles, Doubles]:
        """The weights, means and covariances, checked for ``draw_rows``."""
        names = "weights_", "means_", "covariances_"
        weights, means, covariances = arrays = [_as_doubles(getattr(self, name), name) for name in names]
        k, d = as_matrix(means, "means_").shape
        shape = {"full": (k, d, d), "tied": (d, d), "diag": (k, d)}.get(self.covariance_type, (k,))
        if weights.shape != (k,) or covariances.shape != shape:
            raise self._corrupt("the shapes of weights_, means_ and covariances_ do not match")
        if not (weights > 0).any() or d == 0:
            raise self._corrupt("it has no weighted component, or no column")
        is_full = self.covariance_type in ("full", "tied")
        variances = covariances.diagonal(axis1=-2, axis2=-1) if is_full else covariances
        if not all((abs(array) < 1e300).all() for array in arrays) or (variances < 0).any():
            raise self._corrupt("a weight, a mean or a variance is out of range")
        return weights, means, covariances

    def _require_fitted(self) -> None:
        if "means_" not in self.__dict__:
            super()._require_fitted()

    def _query_input(self, X: Any) -> Data:
        # A mixture put together by hand has no record of columns, but the core checks their number.
        if "means_" in self.__dict__ and "n_features_in_" not in self.__dict__:
            return as_data(X)
        return super()._query_input(X)

    def _fit_arguments(self) -> tuple[dict[str, Any], dict[str, Any] | None]:
        """The parameters, and the fit to carry on from."""
        parameters = dict(self.__dict__)
        for name in "weights_init", "means_init", "precisions_init":
            if parameters[name] is not None:
                parameters[name] = _as_doubles(parameters[name], name)
        previous = None
        if self.warm_start and "converged_" in self.__dict__:
            previous = {**self._model(), "lower_bound_": self.lower_bound_}
        return parameters, previous

    def _set_mixture(self, data: Data, fitted: dict[str, Any]) -> None:
        if not fitted["converged_"] and self.max_iter > 0:
            warnings.warn(
                "Best performing initialization did not converge. Raise max_iter, tol or n_init.",
                ConvergenceWarning,
                stacklevel=3,
            )
        self._set_fitted(data, **fitted)

    def _scores(self, X: Any, sample_weight: Any) -> tuple[float, float, float]:
        data = self._query_input(X)
        return self._call(_covey.mixture_score, data, self._model(), as_weights(sample_weight, data))

    def _model(self) -> dict[str, Any]:
        # Read afresh on each call, because users edit and reorder the components.
        return {
            "covariance_type": self.covariance_type,
            "weights_": _as_doubles(self.weights_, "weights_"),
            "means_": as_matrix(self.means_, "means_"),
            "precisions_cholesky_": _as_doubles(self.precisions_cholesky_, "precisions_cholesky_"),
        }

    def _restore(self) -> None:
        k, d = self._require_array("means_", (None, self.n_features_in_)).shape
        weights = self._require_array("weights_", (k,))
        if (weights < 0).any() or not weights.any():
            raise self._corrupt("weights_ are not probabilities")
        if "converged_" in self.__dict__ and not isinstance(self.__dict__.get("lower_bound_"), Real):
            raise self._corrupt("lower_bound_ is not a number")
        # Any of the four will do: covariance_type may have been set anew since the fit.
        shapes = (k, d, d), (d, d), (k, d), (k,)
        stored = np.shape(self.__dict__.get("covariances_", ()))
        for name in "covariances_", "precisions_", "precisions_cholesky_":
            self._require_array(name, stored if stored in shapes else shapes[0])


def _as_doubles(values: Any, name: str) -> Doubles:
    if type(values) is not np.ndarray or values.dtype != np.float64 or not values.flags.aligned:
        values = as_floats(values, name)
    return np.ascontiguousarray(values, np.float64)
