"""Estimators for Dask arrays and frames that are larger than any one machine's memory.

Dask schedules, moves data and recovers from failures, and each task runs one step of the C++ core on one
thread. Fits use the current ``distributed.Client``, or else Dask's local scheduler.
"""

from importlib.util import find_spec

if find_spec("dask") is None or find_spec("distributed") is None:
    raise ModuleNotFoundError(
        "covey.dask needs dask and distributed: install them, or covey's [dask] extra.", name="dask"
    )

from ._birch import Birch
from ._dbscan import DBSCAN
from ._kmeans import KMeans
from ._mixture import GaussianMixture

__all__ = ["DBSCAN", "Birch", "GaussianMixture", "KMeans"]
