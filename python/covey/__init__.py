"""Fast, exact clustering with scikit-learn's interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from . import metrics
from ._covey import __version__, simd_level
from ._linkage import linkage
from ._seeding import kmeans_plusplus
from ._suggest_eps import EpsSuggestion, suggest_eps

if TYPE_CHECKING:
    from . import dask as dask
    from . import plot as plot
    from ._agnes import AGNES, AgglomerativeClustering
    from ._birch import Birch
    from ._bisecting import BisectingKMeans
    from ._choose_k import KChoice, choose_k
    from ._dbscan import DBSCAN
    from ._kmeans import KMeans
    from ._lvq import LVQ
    from ._mixture import GaussianMixture

__all__ = [
    "AGNES",
    "DBSCAN",
    "LVQ",
    "AgglomerativeClustering",
    "Birch",
    "BisectingKMeans",
    "EpsSuggestion",
    "GaussianMixture",
    "KChoice",
    "KMeans",
    "__version__",
    "choose_k",
    "kmeans_plusplus",
    "linkage",
    "metrics",
    "simd_level",
    "suggest_eps",
]

# Estimators import scikit-learn, which takes about a second, so each one loads when it is first used.
_MODULE_OF = {
    "AGNES": "._agnes",
    "AgglomerativeClustering": "._agnes",
    "Birch": "._birch",
    "BisectingKMeans": "._bisecting",
    "DBSCAN": "._dbscan",
    "GaussianMixture": "._mixture",
    "KChoice": "._choose_k",
    "KMeans": "._kmeans",
    "LVQ": "._lvq",
    "choose_k": "._choose_k",
}


def __getattr__(name: str) -> Any:
    if name in ("dask", "plot"):  # Their dependencies are optional, so ``import *`` leaves them out.
        return import_module(f".{name}", __name__)
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'covey' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(_MODULE_OF[name], __name__), name)
    return value


def __dir__() -> list[str]:
    return list(__all__)
