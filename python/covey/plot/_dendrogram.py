"""The drawing of a hierarchy. Nothing here recurses, so a tree may be as deep as it has rows."""

from numbers import Real
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from scipy.cluster import hierarchy

from .._choose_k import KChoice
from .._data import Doubles
from ._style import INK, PLAIN, axes_or_new, color_of

_MIXED = -1
_MOST_NUMBERED_LEAVES = 150


def dendrogram(
    tree: Any,
    names: Any = None,
    *,
    n_clusters: int | None = None,
    height: float | None = None,
    max_leaves: int | Literal["auto"] | None = "auto",
    orientation: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a hierarchy, with a dashed line at the cut and each cluster in the colour of its label.

    Parameters
    ----------
    tree : fitted AgglomerativeClustering, a Pipeline or result of choose_k with one, or a linkage matrix
        Of any depth. Leaves are in SciPy's order.
    names : array-like of shape (n_samples,), default=None
        The rows' names. The default is their numbers.
    n_clusters : int, default=None
        Cut into this many clusters. By default a model shows its own ``labels_``, and a matrix is not cut.
    height : float, default=None
        Or cut at this height. Either way the labels are those of the model's ``cut``, or of SciPy's
        ``fcluster`` for a matrix.
    max_leaves : int, "auto" or None, default="auto"
        A larger tree shows only its last merges, and a leaf that stands for several rows shows how many.
        "auto" is 30 or a leaf for each cluster, up to 100. With ``names`` it is 100, unless more rows than
        that must fit into a given ``ax``. None draws them all.
    orientation : {"top", "right"}, default=None
        The side of the root. The default is "right" with ``names``, so that they read across, and else "top".
    ax : Axes, default=None
        Where to draw; a new figure by default.
    """
    if orientation not in (None, "top", "right"):
        raise ValueError(
            f"The 'orientation' parameter must be 'top' or 'right'. Got {orientation!r} instead."
        )
    if max_leaves not in (None, "auto") and not (
        isinstance(max_leaves, int | np.integer) and max_leaves >= 2
    ):
        raise ValueError(
            f"The 'max_leaves' parameter must be 'auto', None or at least 2, not {max_leaves!r}."
        )
    tree = tree.model if isinstance(tree, KChoice) else tree
    merges, labels, line = _cut(tree[-1] if hasattr(tree, "steps") else tree, n_clusters, height)
    rows = len(merges) + 1
    if hasattr(names, "columns"):
        raise ValueError("The 'names' parameter must be one column or an index, not a frame.")
    if names is not None and len(names) != rows:
        raise ValueError(f"The tree has {rows} rows, but there are {len(names)} names.")
    if max_leaves == "auto":
        has_room = names is not None and (ax is None or rows <= 100)  # A new figure grows with its leaves.
        max_leaves = 100 if has_room else min(max(30, len(set(labels))), 100)
    children = merges[:, :2].astype(np.intp).tolist()
    for left, right in children:
        labels.append(labels[left] if labels[left] == labels[right] else _MIXED)
    first_shown = rows - min(rows, max_leaves or rows)
    leaves = _leaves(children, first_shown)
    segments, owners = _branches(children, merges[:, 2], leaves, first_shown)
    colors = {node: INK if labels[node] == _MIXED else color_of(labels[node]) for node in owners}

    is_sideways = (orientation or ("top" if names is None else "right")) == "right"
    length = float(np.clip(0.17 * len(leaves) + 1, 4, 40))
    ax = axes_or_new(ax, (7, length) if is_sideways else (min(max(length, 6.4), 14), 4.8))
    leaf_axis, height_axis = (ax.yaxis, ax.xaxis) if is_sideways else (ax.xaxis, ax.yaxis)
    ax.add_collection(
        LineCollection(
            list(segments[..., ::-1] if is_sideways else segments),
            colors=[colors[node] for node in owners],
            linewidths=1.5 if len(leaves) <= _MOST_NUMBERED_LEAVES else 0.6,
        )
    )
    if line is not None:
        (ax.axvline if is_sideways else ax.axhline)(line, color="grey", linestyle="--", linewidth=1)
    bottom, top = segments[..., 1].min(), segments[..., 1].max(initial=-np.inf if line is None else line)
    heights = (bottom, top + (0.04 * (top - bottom) or 1))
    ends = (-0.7, len(leaves) - 0.3)
    ax.set(**({"xlim": heights, "ylim": ends[::-1]} if is_sideways else {"xlim": ends, "ylim": heights}))
    height_axis.set_label_text("merge height")

    named = leaves if names is not None or len(leaves) <= _MOST_NUMBERED_LEAVES else []
    row_names = range(rows) if names is None else list(names)
    texts = [str(row_names[n]) if n < rows else f"({merges[n - rows, 3]:,.0f})" for n in named]
    room = (ax.bbox.height if is_sideways else ax.bbox.width) * 72 / ax.figure.dpi / len(leaves)
    leaf_axis.set_ticks(
        range(len(named)),
        texts,
        fontsize=np.clip(0.9 * room, 3, 10),
        rotation=0 if is_sideways else 90,
        **PLAIN,
    )
    leaf_axis.set_tick_params(length=0)
    if first_shown > 0:
        leaf_axis.set_label_text(f"{rows:,} rows; (n) stands for n of them")
    return ax


def _cut(tree: Any, n_clusters: int | None, height: float | None) -> tuple[Doubles, list[int], float | None]:
    """The linkage matrix, each row's label, and the height of a line that parts the clusters, if any."""
    if n_clusters is not None and height is not None:
        raise ValueError("Give n_clusters or height, not both.")
    if height is not None and not (isinstance(height, Real) and np.isfinite(float(height))):
        raise ValueError(f"The 'height' parameter must be a finite number. Got {height!r} instead.")
    is_cut = n_clusters is not None or height is not None
    if hasattr(tree, "fit"):
        if not hasattr(tree, "linkage_matrix_"):
            raise ValueError(f"This {type(tree).__name__} has no tree: fit a covey.AgglomerativeClustering.")
        merges = tree.linkage_matrix_
        if not len(merges):
            raise ValueError("A tree of one row has no merges to draw.")
        labels = tree.cut(n_clusters, height=height) if is_cut else tree.labels_
        if not is_cut and tree.distance_threshold != np.inf:
            height = tree.distance_threshold
    else:
        merges = np.asarray(tree, np.float64)
        hierarchy.is_valid_linkage(merges, throw=True, name="tree")
        if not is_cut:
            return merges, [_MIXED] * (len(merges) + 1), None
        if height is None and n_clusters not in range(1, len(merges) + 2):
            raise ValueError(
                f"The 'n_clusters' parameter must be from 1 to {len(merges) + 1}. Got {n_clusters!r} instead."
            )
        rule = (n_clusters, "maxclust") if height is None else (height, "distance")
        labels = hierarchy.fcluster(merges, *rule)
    if height is None:
        kept, undone = np.split(merges[:, 2], [len(labels) - len(np.unique(labels))])
        below = kept.max(initial=_floor(merges[:, 2]))
        if len(undone) and below <= undone.min():
            height = (below + undone.min()) / 2
    return merges, labels.tolist(), height


def _floor(heights: Doubles) -> float:
    """Where the leaves end: at 0, or under the lowest merge if precomputed distances are negative."""
    return float(heights.min() - 0.1 * np.ptp(heights)) if heights.min() < 0 else 0.0


def _leaves(children: list[list[int]], first_shown: int) -> list[int]:
    """The nodes at which the drawing ends, in SciPy's order."""
    rows = len(children) + 1
    leaves, stack = [], [2 * rows - 2]
    while stack:
        node = stack.pop()
        if node < rows + first_shown:
            leaves.append(node)
        else:
            stack += children[node - rows][::-1]
    return leaves


def _branches(
    children: list[list[int]], heights: Doubles, leaves: list[int], first_shown: int
) -> tuple[Doubles, list[int]]:
    """Segments between (place, height) pairs, and the node whose colour each takes."""
    rows = len(children) + 1
    floor = _floor(heights)
    tips = {leaf: (float(place), floor) for place, leaf in enumerate(leaves)}
    segments, owners = [], []
    for merge in range(first_shown, rows - 1):
        left, right = (tips[child] for child in children[merge])
        corners = (left[0], heights[merge]), (right[0], heights[merge])
        segments += [(left, corners[0]), (right, corners[1]), corners]
        owners += [*children[merge], rows + merge]
        tips[rows + merge] = ((left[0] + right[0]) / 2, heights[merge])
    return np.array(segments), owners
