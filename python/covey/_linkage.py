"""SciPy's ``linkage``, without SciPy or scikit-learn."""

import sys
import warnings
from typing import Any

import numpy as np

from . import _covey
from ._data import Data, Doubles, as_data, as_floats, is_ready, is_sparse
from ._metric import CoreMetric, core_metric
from ._runtime import call

# The other names that SciPy takes for a metric.
_ALIASES = {
    "chebyshev": ("ch", "cheb", "cheby", "chebychev"),
    "cityblock": ("c", "cb", "cblock"),
    "correlation": ("co",),
    "cosine": ("cos",),
    "euclidean": ("e", "eu", "euclid"),
    "hamming": ("h", "ha", "hamm", "matching"),
    "jaccard": ("j", "ja", "jacc"),
    "jensenshannon": ("js",),
    "mahalanobis": ("mah", "mahal"),
    "minkowski": ("m", "mi", "pnorm"),
    "seuclidean": ("s", "se"),
    "sqeuclidean": ("sqe", "sqeuclid"),
}
_FULL_NAMES = {alias: full for full, aliases in _ALIASES.items() for alias in aliases}

# Made once, which matters beside a job of a hundred rows.
_EUCLIDEAN = CoreMetric("euclidean")


def linkage(
    y: Any,
    method: str = "single",
    metric: Any = "euclidean",
    optimal_ordering: bool = False,
    *,
    n_jobs: int | None = None,
) -> Doubles:
    """Cluster hierarchically, as ``scipy.cluster.hierarchy.linkage`` does.

    It takes the time and memory of ``AgglomerativeClustering``, and needs at least two rows.

    Parameters
    ----------
    y : array-like of shape (n_samples, n_features) or (n_samples * (n_samples - 1) / 2,)
        Points, or condensed distances as ``pdist`` gives them.
    method : {"single", "complete", "average", "weighted", "ward", "centroid", "median"}, default="single"
        The last three need Euclidean distances.
    metric : str or callable, default="euclidean"
        For points: any metric of SciPy's ``pdist`` or of ``AgglomerativeClustering``, or a function of
        two rows.
    optimal_ordering : bool, default=False
        Flip subtrees so that the distances between successive leaves have the least sum. This takes up to
        ``16 * n_samples ** 2`` bytes, and cubic time.
    n_jobs : int, default=None
        Threads; all that the process may use by default. It never changes the result.

    Returns
    -------
    Z : ndarray of shape (n_samples - 1, 4)
        Row i joins nodes ``Z[i, 0]`` and ``Z[i, 1]`` at height ``Z[i, 2]`` into node ``n_samples + i``, which
        holds ``Z[i, 3]`` rows.
    """
    if not hasattr(y, "shape"):
        y = np.asarray(y)
    is_condensed = len(y.shape) == 1
    if is_condensed:
        row = np.asanyarray(y)[None]
        data, distance = Data(row if is_ready(row) else as_floats(row, "y")), None
    else:
        data = as_data(y, accept_sparse=True, name="y")
        _require_two_rows(data)
        distance = _EUCLIDEAN if metric == "euclidean" else core_metric(_full_name(metric), data.values)
        if distance.name != "precomputed" and _looks_like_distances(data.values):
            _warn_of_square_form()
    parameters = {"method": method, "metric": distance, "optimal_ordering": bool(optimal_ordering)}
    return call(_covey.linkage, data, is_condensed, parameters, n_jobs=n_jobs)


def _full_name(metric: Any) -> Any:
    if not isinstance(metric, str):
        return metric
    name = metric.lower()
    return _FULL_NAMES.get(name, name)


def _require_two_rows(data: Data) -> None:
    rows, columns = data.values.shape
    if rows < 2:
        raise ValueError(
            f"Found array with {rows} sample(s) (shape=({rows}, {columns})) while a minimum of 2 is required."
        )


def _looks_like_distances(values: Any) -> bool:
    if values.shape[0] != values.shape[1] or is_sparse(values) or not abs(values.diagonal()).max() <= 1e-8:
        return False
    corner = values[:256, :256]  # Checking it all would take several copies.
    return bool((corner >= 0).all() and np.allclose(corner, corner.T))


def _warn_of_square_form() -> None:
    # Whoever filters SciPy's category has imported it.
    category = getattr(sys.modules.get("scipy.cluster.hierarchy"), "ClusterWarning", UserWarning)
    warnings.warn(
        'y looks like an uncondensed distance matrix, but is taken for points. Pass metric="precomputed" or '
        "squareform(y) if it holds distances.",
        category,
        stacklevel=3,
    )
