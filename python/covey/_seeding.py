"""k-means++ seeds, without scikit-learn."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _covey
from ._data import Floats, as_data, as_weights, is_sparse
from ._runtime import call


def kmeans_plusplus(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: Any = None,
    x_squared_norms: Any = None,
    random_state: int | np.random.RandomState | None = None,
    n_local_trials: int | None = None,
    n_jobs: int | None = None,
) -> tuple[Floats, NDArray[np.intp]]:
    """Pick rows of X as starting centres by greedy k-means++.

    A seed picks the rows that scikit-learn picks on ``X.astype(float64)``. It works on a float32 copy of a
    dense X, and may also copy long rows that are not contiguous.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
        The rows to pick from.
    n_clusters : int
        The number of rows to pick.
    sample_weight : array-like of shape (n_samples,), default=None
        A row of weight 0 is never picked.
    x_squared_norms : array-like of shape (n_samples,), default=None
        A speed hint for scikit-learn. Only its length is checked: covey needs no norms.
    random_state : int, RandomState or None, default=None
        For the candidates.
    n_local_trials : int, default=None
        Candidates tried for each centre after the first; ``2 + log(n_clusters)`` by default.
    n_jobs : int, default=None
        Threads; all that the process may use by default.

    Returns
    -------
    centers : ndarray of shape (n_clusters, n_features)
        Dense, and float32 for float32 input.
    indices : ndarray of shape (n_clusters,)
        The rows that were picked, so that ``centers`` equals ``X[indices]``.
    """
    data = as_data(X, accept_sparse=True)
    if x_squared_norms is not None and len(x_squared_norms) != data.values.shape[0]:
        raise ValueError("The length of x_squared_norms should be equal to the number of rows of X.")
    parameters = {"n_clusters": n_clusters, "random_state": random_state, "n_local_trials": n_local_trials}
    weights = as_weights(sample_weight, data)
    indices = call(_covey.kmeans_plusplus, data, weights, parameters, n_jobs=n_jobs).view(np.intp)
    centers = data.values[indices]
    return centers.toarray() if is_sparse(centers) else centers, indices
