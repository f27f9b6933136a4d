"""Metric names as users write them, turned into what the core takes."""

import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ._data import Doubles, Floats, as_floats, is_sparse

_DENSE_ONLY = (
    *("correlation", "canberra", "braycurtis", "hamming", "nan_euclidean"),
    *("jaccard", "dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule"),
)
_BUILT_IN = {
    **{name: name for name in ("sqeuclidean", "cosine", "haversine", "geo", "precomputed", *_DENSE_ONLY)},
    "matching": "hamming",
    **dict.fromkeys(("euclidean", "l2"), "euclidean"),
    **dict.fromkeys(("manhattan", "cityblock", "l1"), "manhattan"),
    **dict.fromkeys(("chebyshev", "infinity"), "chebyshev"),
    **dict.fromkeys(("minkowski", "p"), "minkowski"),
}
_MAP_PARAMETERS = {"minkowski": "w", "seuclidean": "V", "mahalanobis": "VI"}


class CoreMetric(NamedTuple):
    name: str
    """A built-in metric's own name, or "custom"."""
    p: Any = 2.0
    distances: Callable[[int, int, int, int], Floats] | None = None
    """For a custom metric: the block between two runs of rows, each given by its beginning and its end."""
    is_thread_safe: bool = False
    accepts_nan: bool = False
    formula: tuple[str, Floats] | None = None
    """For a custom metric that is a norm after a linear map: the parameter that sets it, with its name."""
    between: Callable[[Doubles, Doubles], float] | None = None
    """For a custom metric, in place of ``distances``: the distance between two dense rows."""
    obeys_triangle_inequality: bool = False


def core_metric(
    metric: Any, rows: Any, others: Any = None, *, p: Any = None, params: Mapping[str, Any] | None = None
) -> CoreMetric:
    """The metric from ``rows`` to ``others``, which default to ``rows``. Both are ``Data.values``.

    A name or an option that the core lacks, or a callable on sparse rows, goes through scikit-learn's
    ``pairwise_distances``.
    """
    options = metric_options(metric, rows if others is None else others, params)
    if callable(metric) and not options:
        metric = _scipy_name(metric)
    name = _BUILT_IN.get(metric) if isinstance(metric, str) else None
    if name == "minkowski":
        options.setdefault("p", 2.0 if p is None else p)
        if options.get("w") is None and options.keys() <= {"p", "w"}:
            return CoreMetric(name, options["p"])
    elif p not in (None, 2, {"manhattan": 1, "chebyshev": np.inf}.get(name or "")):
        raise ValueError(f"The 'p' parameter is for the 'minkowski' metric, but got p={p!r} with {metric!r}.")
    elif name is not None:
        if not options:
            return CoreMetric(name)
        if name in ("haversine", "geo", "precomputed"):
            raise ValueError(f"The metric {metric!r} takes no parameters, but got {sorted(options)}.")
    if callable(metric) and not (is_sparse(rows) or is_sparse(others)):
        return CoreMetric("custom", between=partial(metric, **options) if options else metric)
    distances = _block_function(name or metric, rows, rows if others is None else others, options)
    # Threads gain nothing from a function that holds the GIL, and it may not expect them.
    return CoreMetric(
        "custom",
        p=options["p"] if name == "minkowski" else 2.0,
        distances=distances,
        is_thread_safe=not callable(metric),
        accepts_nan=metric == "nan_euclidean",
        formula=_formula(name or metric, options, rows.shape[1]),
    )


def _scipy_name(function: Any) -> Any:
    """The name of one of SciPy's functions that the core computes too; any other callable as it is."""
    scipy = sys.modules.get("scipy.spatial.distance")
    names = (
        "euclidean",
        "sqeuclidean",
        "cityblock",
        "chebyshev",
        "cosine",
        "correlation",
        "canberra",
        "hamming",
    )
    return next((name for name in names if getattr(scipy, name, None) is function), function)


def check_metric_name(metric: Any) -> None:
    """For a caller that measures nothing: refuse a metric that a fit would not know."""
    row = np.array([[0.25, 0.75]])
    estimated: dict[str, Any] = {"seuclidean": {"V": np.ones(2)}, "mahalanobis": {"VI": np.eye(2)}}
    params = estimated.get(str(metric))
    if (distances := core_metric(metric, row, params=params).distances) and not callable(metric):
        distances(0, 1, 0, 1)


def _formula(metric: Any, options: dict[str, Any], cols: int) -> tuple[str, Floats] | None:
    key = _MAP_PARAMETERS.get(metric) if isinstance(metric, str) else None
    if key is None or options.keys() != ({key, "p"} if metric == "minkowski" else {key}):
        return None
    shape = (cols, cols) if key == "VI" else (cols,)
    return (key, as_floats(options[key], key)) if np.shape(options[key]) == shape else None


def metric_options(metric: Any, rows: Any, params: Mapping[str, Any] | None) -> dict[str, Any]:
    """The metric's parameters. Those that SciPy would estimate from each block come from all the rows."""
    if not (isinstance(metric, str) or callable(metric)):
        raise ValueError(f"The 'metric' parameter must be a name or a callable. Got {metric!r} instead.")
    if not (params is None or isinstance(params, Mapping)):
        raise ValueError(f"The 'metric_params' parameter must be a dict or None. Got {params!r} instead.")
    options = dict(params or {})
    if metric == "seuclidean" and "V" not in options and not is_sparse(rows):
        options["V"] = np.var(rows, axis=0, ddof=1, dtype=np.float64)
    if metric == "mahalanobis" and "VI" not in options and not is_sparse(rows):
        options["VI"] = np.linalg.inv(np.atleast_2d(np.cov(rows.T))).T
    return options


def _block_function(
    metric: Any, rows: Any, others: Any, options: dict[str, Any]
) -> Callable[[int, int, int, int], Floats]:
    def distances(begin: int, end: int, other_begin: int, other_end: int) -> Floats:
        from scipy.spatial.distance import cdist
        from sklearn.metrics import pairwise_distances
        from sklearn.metrics.pairwise import PAIRWISE_BOOLEAN_FUNCTIONS

        dtype = bool if metric in PAIRWISE_BOOLEAN_FUNCTIONS else np.float64
        measure = cdist if metric == "jensenshannon" else pairwise_distances  # which lacks this one
        first, second = rows[begin:end].astype(dtype), others[other_begin:other_end].astype(dtype)
        return as_floats(measure(first, second, metric=metric, **options), "The metric's result")

    return distances
