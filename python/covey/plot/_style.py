"""What the plots share: colours, new figures and plain text."""

from colorsys import hsv_to_rgb
from typing import Any

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex

NOISE = "#bbbbbb"
INK = "#333333"
ACCENT = "#d62728"

PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Text properties that draw a name as it is, dollar signs included."""

_GOLDEN_RATIO = 0.618034  # As a step around the hues, it keeps successive ones far apart.
_SHADES = [(0.85, 0.95), (0.9, 0.5), (0.45, 0.9)]  # saturation and value
PALETTE = [
    *(to_hex(colormaps["tab10"](i)) for i in range(10) if i != 7),  # Grey is for noise.
    *("#ffd21f", "#0b2470", "#8fe3a0", "#ffb3a7", "#00594c", "#9ecbff", "#8a0058", "#d9b98a", "#5b2bff"),
    *(to_hex(hsv_to_rgb((0.14 + i * _GOLDEN_RATIO) % 1, *_SHADES[i % 3])) for i in range(1, 43)),
]


def color_of(label: int) -> str:
    return NOISE if label < 0 else PALETTE[label % len(PALETTE)]


def axes_or_new(ax: Axes | None, size: tuple[float, float] | None = None) -> Axes:
    if ax is None:
        from matplotlib import pyplot  # It picks a backend, which a caller with an Axes may not want.

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
        ax.spines[["top", "right"]].set_visible(False)
    return ax
