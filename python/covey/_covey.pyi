from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.floating[Any]]
_Doubles: TypeAlias = NDArray[np.float64]
_Labels: TypeAlias = NDArray[np.int32]
_Weights: TypeAlias = _Doubles | None
_Settings: TypeAlias = tuple[int | None, Callable[[str, int, int], None] | None]

__version__: str

def simd_level() -> str: ...
def nearest_centers(x: Any, centers: _Floats, settings: _Settings, /) -> _Labels: ...
def inertia(x: Any, centers: _Floats, weights: _Weights, settings: _Settings, /) -> float: ...
def center_distances(x: Any, centers: _Floats, settings: _Settings, /) -> _Floats: ...
def kmeans(
    x: Any, weights: _Weights, parameters: dict[str, Any], settings: _Settings, /
) -> tuple[_Doubles, _Labels, float, int, int]: ...
def kmeans_plusplus(
    x: Any, weights: _Weights, parameters: dict[str, Any], settings: _Settings, /
) -> NDArray[np.uintp]: ...
