"""Pictures of clusters, trees and the curves behind a choice.

Each draws on the matplotlib ``Axes`` that it is given, or on a new one, and returns it. A label has the same
colour in all of them.
"""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ImportError("covey.plot needs matplotlib: install it, or covey's [plot] extra.")

from ._clusters import clusters
from ._curves import k_curve, k_distance
from ._dendrogram import dendrogram

__all__ = ["clusters", "dendrogram", "k_curve", "k_distance"]
