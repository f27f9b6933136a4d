"""The curves behind ``choose_k`` and ``suggest_eps``."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from .._choose_k import KChoice
from .._suggest_eps import EpsSuggestion
from ._style import ACCENT, PALETTE, axes_or_new

_CURVE_POINTS = 4000


def k_curve(choice: KChoice, *, ax: Axes | None = None) -> Axes:
    """Draw the score of each k that was tried, and mark the best.

    Parameters
    ----------
    choice : KChoice
        The whole result of ``covey.choose_k``.
    ax : Axes, default=None
        Where to draw; a new figure by default.
    """
    if not isinstance(choice, KChoice):
        raise TypeError(f"k_curve takes the whole result of choose_k, not a {type(choice).__name__}.")
    ax = axes_or_new(ax)
    ax.plot(list(choice.scores), list(choice.scores.values()), "o-", color=PALETTE[0], markersize=4)
    ax.plot(choice.k, choice.scores[choice.k], "o", color=ACCENT, markersize=8, label=f"best: k = {choice.k}")
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    ax.set_xlabel("number of clusters, k")
    ax.set_ylabel(f"{choice.criterion} ({'lower' if choice.criterion == 'BIC' else 'higher'} is better)")
    ax.legend(loc="best")
    return ax


def k_distance(suggestion: EpsSuggestion, *, ax: Axes | None = None) -> Axes:
    """Draw the k-distance curve, with a line at the suggested ``eps``.

    The axis ends at four times ``eps``, so that a few remote rows do not flatten the knee. Call
    ``set_ylim`` on the result to see them.

    Parameters
    ----------
    suggestion : EpsSuggestion
        The whole result of ``covey.suggest_eps``.
    ax : Axes, default=None
        Where to draw; a new figure by default.
    """
    if not isinstance(suggestion, EpsSuggestion):
        raise TypeError(
            f"k_distance takes the whole result of suggest_eps, not a {type(suggestion).__name__}."
        )
    eps, curve = suggestion
    ranks = np.linspace(0, len(curve) - 1, min(len(curve), _CURVE_POINTS)).round().astype(np.intp)
    ax = axes_or_new(ax)
    ax.plot((ranks + 1) / len(curve), curve[ranks], color=PALETTE[0])
    ax.axhline(eps, color=ACCENT, linestyle="--", linewidth=1, label=str(suggestion))
    ax.set(xlim=(0, 1.01), ylim=(0, min(1.05 * max(curve[-1], eps), 4 * eps)))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set_xlabel("rows, from the most crowded to the most remote")
    unit = " (m)" if suggestion.metric == "geo" else ""
    ax.set_ylabel(f"radius that holds {suggestion.min_samples} rows{unit}")
    ax.legend(loc="upper left", fontsize="small")
    return ax
