"""The scatter plot of clustered rows."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Ellipse
from matplotlib.patheffects import withStroke
from numpy.typing import NDArray

from .._checks import check_rows, transformed_data
from .._choose_k import KChoice
from .._data import Data, Doubles, as_data
from .._labels import label_codes
from .._metric import check_metric_name
from ._plane import Plane, plane_for
from ._style import INK, PALETTE, PLAIN, axes_or_new, color_of

_MOST_IN_LEGEND = 16


def clusters(X: Any, model: Any, *, ax: Axes | None = None, metric: Any = None, legend: bool = True) -> Axes:
    """Draw every row of X in the colour of its cluster, and noise (-1) in grey.

    More than two columns are projected on their first two principal components.

    Parameters
    ----------
    X : array-like, frame or sparse matrix
        The rows to draw.
    model : fitted estimator, Pipeline, result of choose_k, or array-like of shape (n_samples,)
        A model gives the labels, and adds its centres, its prototypes, or ellipses two standard deviations
        from its means. A pipeline's rows are drawn as its last step sees them. Labels are numbers or text.
    ax : Axes, default=None
        Where to draw; a new figure by default.
    metric : str, default=None
        The model's by default. "geo" and "haversine" draw a map, and "cosine" projects directions.
    legend : bool, default=True
        Name the clusters, if there are at most 16.
    """
    if model is None or hasattr(X, "fit"):
        raise TypeError("clusters takes the rows first, and then a fitted model or their labels.")
    model = model.model if isinstance(model, KChoice) else model
    if hasattr(model, "steps"):
        X, data = _as_last_step_sees(X, model)
        model = model[-1]
    else:
        data = as_data(X, accept_sparse=True)
    if metric is not None:
        check_metric_name(metric)
    metric = metric or getattr(model, "metric", None)
    if metric == "precomputed":
        raise ValueError("Distances cannot be drawn: pass the rows' coordinates, and the model's labels_.")
    check_rows(data, metric if metric in ("geo", "haversine") else "euclidean")
    distinct, codes = label_codes(_labels_from(model, X), data.values.shape[0])
    numbers = _color_numbers(distinct, model)
    plane = plane_for(data, metric)
    points = plane.place(data.values)

    ax = axes_or_new(ax)
    if data.values.shape[1] == 1:  # Each cluster gets a strip of its own.
        points[:, 1] = numbers[codes] + np.random.default_rng(0).uniform(-0.3, 0.3, len(codes))
        ax.locator_params(axis="y", integer=True)
        if len(distinct) <= _MOST_IN_LEGEND:
            ax.set_yticks(numbers, _names(distinct, numbers), **PLAIN)
    _draw_points(ax, points, numbers[codes])
    if metric == "cosine" and hasattr(model, "cluster_centers_"):
        # Unit centres would land far from their rows, which have any length or are projected inwards.
        means = np.stack([np.bincount(codes, column) for column in points.T], 1) / np.bincount(codes)[:, None]
        _draw_markers(ax, means, numbers, "X")
    else:
        _draw_model(ax, model, plane, data)
    ax.set_xlabel(plane.names[0], **PLAIN)
    ax.set_ylabel(plane.names[1], **PLAIN)
    if plane.aspect is not None:
        ax.set_aspect(plane.aspect, adjustable="datalim")
    if legend and len(distinct) <= _MOST_IN_LEGEND:
        _draw_legend(ax, distinct, numbers)
    return ax


def _as_last_step_sees(X: Any, pipeline: Any) -> tuple[Any, Data]:
    head = pipeline[:-1]
    rows = head.transform(X) if len(head) else X
    if not len(head):
        return rows, as_data(rows, accept_sparse=True)
    values, names = transformed_data(rows, head)
    return rows, Data(values, names and [f"{name} (transformed)" for name in names])


def _labels_from(model: Any, X: Any) -> Any:
    if hasattr(model, "predict"):
        return model.predict(X)
    if hasattr(model, "fit") and not hasattr(model, "labels_"):
        raise ValueError(f"This {type(model).__name__} is not fitted yet: call 'fit' first.")
    return getattr(model, "labels_", model)


def _color_numbers(labels: NDArray[Any], model: Any) -> NDArray[np.int64]:
    """A class or a whole number picks its own colour, and so keeps it in a plot of some of the rows."""
    if hasattr(model, "classes_"):
        return np.searchsorted(model.classes_, labels)
    if labels.dtype.kind not in "iuf" or not np.isfinite(labels).all() or (labels % 1 != 0).any():
        return np.arange(len(labels))
    is_noise = labels == -1
    own = labels[~is_noise]
    # Codes such as 100, 200 and 400 would share colours while others are free.
    is_clashing = len(np.unique(own.astype(np.int64) % len(PALETTE))) < len(own) <= len(PALETTE)
    if (own < 0).any() or (is_clashing and not hasattr(model, "fit")):
        return np.where(is_noise, -1, np.cumsum(~is_noise) - 1)
    return labels.astype(np.int64)


def _names(labels: NDArray[Any], numbers: NDArray[np.int64]) -> list[str]:
    return ["noise" if number < 0 else str(label) for label, number in zip(labels, numbers, strict=True)]


def _draw_points(ax: Axes, points: Doubles, numbers: NDArray[np.int64]) -> None:
    """Markers of one colour draw far faster than a scatter. Layers keep one colour from hiding the rest."""
    rows = len(points)
    layers = 1 if rows < 1000 else 6
    colors = np.where(numbers < 0, -1, numbers % len(PALETTE))
    groups = np.where(numbers < 0, -1, colors + np.arange(rows) % layers * len(PALETTE)).astype(np.int16)
    order = np.argsort(groups, kind="stable")
    size = np.clip(0.6 * np.sqrt(ax.bbox.width * ax.bbox.height / rows) * 72 / ax.figure.dpi, 1, 5)
    style = {
        "marker": "o",
        "markersize": size,
        "markeredgewidth": 0,
        "linestyle": "",
        "rasterized": rows > 5000,
    }
    for members in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        ax.plot(*points[members].T, color=color_of(colors[members[0]]), **style)


def _draw_model(ax: Axes, model: Any, plane: Plane, data: Data) -> None:
    name = next(
        (name for name in ("cluster_centers_", "prototypes_", "means_") if hasattr(model, name)), None
    )
    if name is None:
        return
    centers = plane.place(getattr(model, name))
    is_lvq = name == "prototypes_"
    numbers = _color_numbers(model.prototype_labels_, model) if is_lvq else np.arange(len(centers))
    if data.values.shape[1] == 1:
        centers[:, 1] = numbers
    elif name == "means_":
        for component, center in enumerate(centers):
            ax.add_patch(_ellipse(center, _covariance(model, component, plane.basis), color_of(component)))
    _draw_markers(ax, centers, numbers, "D" if is_lvq else "X")


def _draw_markers(ax: Axes, centers: Doubles, numbers: NDArray[np.int64], marker: str) -> None:
    width = 1 if len(centers) < 50 else 0.5
    ax.scatter(
        centers[:, 0],
        centers[:, 1],
        s=np.clip(1500 / len(centers), 24, 90) * (0.6 if marker == "D" else 1),
        c=[color_of(number) for number in numbers],
        marker=marker,
        edgecolors="black",
        linewidths=width,
        path_effects=[withStroke(linewidth=3 * width, foreground="white")],
        zorder=4,
    )


def _covariance(model: Any, component: int, basis: Doubles) -> Doubles:
    covariance = model.covariances_ if model.covariance_type == "tied" else model.covariances_[component]
    return np.asarray(
        basis.T @ covariance @ basis if covariance.ndim == 2 else (basis.T * covariance) @ basis
    )


def _ellipse(center: Any, covariance: Doubles, color: str) -> Ellipse:
    variances, directions = np.linalg.eigh(covariance)
    width, height = 4 * np.sqrt(np.abs(variances))
    angle = np.degrees(np.arctan2(directions[1, 0], directions[0, 0]))
    return Ellipse(center, width, height, angle=angle, facecolor=color + "1a", edgecolor=INK, zorder=3)


def _draw_legend(ax: Axes, labels: NDArray[Any], numbers: NDArray[np.int64]) -> None:
    handles = [Line2D([], [], color=color_of(number), marker="o", linestyle="") for number in numbers]
    legend = ax.legend(
        handles,
        ["x"] * len(handles),  # Set below, as matplotlib gives some names a meaning here.
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        borderaxespad=0,
        handletextpad=0,
    )
    for text, name in zip(legend.get_texts(), _names(labels, numbers), strict=True):
        text.set(text=name, **PLAIN)
