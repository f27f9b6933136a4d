"""Choosing the number of clusters."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from ._checks import check_rows, transformed_data
from ._data import Data, Doubles, as_data, as_weights
from ._kmeans import KMeans
from ._samples import draw_rows, draw_weighted_rows, take_rows
from .metrics import silhouette_score


@dataclass(frozen=True, repr=False)
class KChoice:
    """What ``choose_k`` found. It prints as a table, and unpacks as ``k, model, scores``.

    Attributes
    ----------
    k : int
        The best number of clusters.
    model : estimator or Pipeline
        Fitted with k clusters.
    scores : dict from int to float
        By rising k. A silhouette is NaN where all the rows share one cluster or each has its own.
    criterion : {"silhouette", "BIC"}
        The highest silhouette is best, or the lowest BIC.
    sample_size : int or None
        The rows that were scored, if not all.
    random_state : int, RandomState or None
        What drew them.
    """

    k: int
    model: Any
    scores: dict[int, float]
    criterion: str
    sample_size: int | None = None
    random_state: Any = None

    def __iter__(self) -> Iterator[Any]:
        return iter((self.k, self.model, self.scores))

    def __repr__(self) -> str:
        style = ",.1f" if self.criterion == "BIC" else ".4f"
        cells = {
            k: "undefined" if math.isnan(score) else f"{score:{style}}" for k, score in self.scores.items()
        }
        width = max(map(len, [self.criterion, *cells.values()]))
        lines = [f"{'k':>4}  {self.criterion:>{width}}"]
        lines += [f"{k:>4}  {cell:>{width}}{'  <- best' * (k == self.k)}" for k, cell in cells.items()]
        if self.sample_size is not None:
            lines.append(
                f"Scored on a sample of {self.sample_size:,} rows (random_state={self.random_state})."
            )
        if len(cells) > 1 and self.k == max(cells):
            lines.append("The best k is the largest that was tried: a larger one may be better.")
        if len(cells) > 1 and self.k == min(cells) > (1 if self.criterion == "BIC" else 2):
            lines.append("The best k is the smallest that was tried: a smaller one may be better.")
        return "\n".join(lines)


def choose_k(
    X: Any,
    ks: Iterable[int],
    estimator: Any = None,
    *,
    sample_weight: Any = None,
    sample_size: int | None = 20_000,
    random_state: int | np.random.RandomState | None = 0,
) -> KChoice:
    """Fit each number of clusters in ``ks``, and keep the best; the smallest among equals.

    A mixture is scored by its BIC. Any other model is scored by the silhouette under its own metric.

    Parameters
    ----------
    X : array-like, frame or sparse matrix
        The rows to cluster.
    ks : iterable of int
        Such as ``range(2, 21)``.
    estimator : estimator or Pipeline, default=None
        Anything with ``n_clusters``, or with ``n_components`` and ``bic``; it is cloned. The default is
        ``KMeans(refine=True)``. An ``AgglomerativeClustering`` is fitted once and cut at each k. So are a
        pipeline's earlier steps fitted once, and its clusters are scored on their output.
    sample_weight : array-like of shape (n_samples,), default=None
        For the fits (of a pipeline, its last step's) and the BIC. The silhouette is then taken on rows drawn
        in proportion to their weights.
    sample_size : int or None, default=20000
        The most rows on which to take the silhouette, the same for each k. Models are fitted on all rows.
    random_state : int, RandomState or None, default=0
        Seeds that sample and the default estimator.

    Returns
    -------
    choice : KChoice
        The best k, its fitted model, and every score.
    """
    counts = _checked(ks)
    model = KMeans(refine=True, random_state=random_state) if estimator is None else clone(estimator)
    pipeline = model if isinstance(model, Pipeline) else None
    if pipeline is not None:
        head, model = pipeline[:-1], pipeline[-1]
        X = head.fit_transform(X) if len(head) else X
    is_mixture = hasattr(model, "bic")
    parameter = "n_components" if is_mixture else "n_clusters"
    if parameter not in model.get_params():
        raise ValueError(
            f"{type(model).__name__} has no number of clusters to choose."
            + " See suggest_eps." * ("eps" in model.get_params())
        )
    data = as_data(X, accept_sparse=True)
    rows = data.values.shape[0]
    if counts[-1] > rows:
        raise ValueError(f"ks goes up to {counts[-1]}, but X has only {rows} rows.")
    metric = getattr(model, "metric", "euclidean")
    if pipeline is not None and len(head):  # The steps may have dropped the names that an error should give.
        check_rows(transformed_data(data.values, head), metric)
    weights = as_weights(sample_weight, data)
    weighted = {} if weights is None else {"sample_weight": weights}
    if hasattr(model, "cut"):
        fit = _cutter(model, X, weighted)
    else:

        def fit(k: int) -> Any:
            return clone(model).set_params(**{parameter: k}).fit(X, **weighted)

    fitted = fit(counts[0])  # ahead of the draw, as it refuses bad weights
    picks, drawn = (None, None) if is_mixture else _sample(data, weights, sample_size, random_state)
    scored = data if picks is None else take_rows(data, picks, metric)

    def score(fitted: Any) -> float:
        if is_mixture:
            return float(fitted.bic(X, **weighted))
        labels = fitted.labels_ if hasattr(fitted, "labels_") else fitted.predict(X)
        labels = labels if picks is None else labels[picks]
        if not 1 < len(np.unique(labels)) < len(labels):
            return math.nan
        return silhouette_score(scored.values, labels, metric=metric, n_jobs=getattr(model, "n_jobs", None))

    sign = -1 if is_mixture else 1
    scores: dict[int, float] = {}
    best_k, best, best_score = 0, None, -math.inf
    for k in counts:
        fitted = fitted if k == counts[0] else fit(k)
        scores[k] = score(fitted)
        if sign * scores[k] > best_score:
            best_k, best, best_score = k, fitted, sign * scores[k]
    if best is None:
        raise ValueError(f"No k in {counts} has a silhouette, which needs from 2 to n_samples - 1 clusters.")
    if pipeline is not None:
        best = pipeline.set_params(steps=[*head.steps, (pipeline.steps[-1][0], best)])
    criterion = "BIC" if is_mixture else "silhouette"
    return KChoice(best_k, best, scores, criterion, drawn, random_state)


def _checked(ks: Any) -> list[int]:
    counts = list(ks) if isinstance(ks, Iterable) else []
    if not counts or not all(isinstance(k, int | np.integer) and k >= 1 for k in counts):
        raise ValueError(f"ks must be whole numbers from 1 up, such as range(2, 11). Got {ks!r} instead.")
    return sorted(set(map(int, counts)))


def _sample(data: Data, weights: Doubles | None, size: Any, random_state: Any) -> tuple[Any, int | None]:
    """The rows to score, or None for each once; and their number, unless they stand for X exactly."""
    rows = data.values.shape[0]
    if weights is not None:
        picks = draw_weighted_rows(weights, size, random_state)
        return picks, None if (np.bincount(picks, minlength=rows) == weights).all() else len(picks)
    if size is not None and len(picks := draw_rows(rows, size, random_state)) < rows:
        return picks, len(picks)
    return None, None


def _cutter(model: Any, X: Any, weighted: dict[str, Any]) -> Callable[[int], Any]:
    """Fit a hierarchy, and return what gives it as if it had been fitted with k clusters."""
    model.set_params(n_clusters=1, distance_threshold=None).fit(X, **weighted)

    def cut(k: int) -> Any:
        fitted = copy.copy(model).set_params(n_clusters=k)
        fitted.labels_, fitted.n_clusters_ = model.cut(k), k
        return fitted

    return cut
