import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

SHARED = Path(os.environ.get("COVEY_SHARED", Path(__file__).parents[3] / "shared"))

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("seeded"), derandomize=False)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data and cases, which is not part of the project."""
    if not SHARED.is_dir():
        pytest.skip("the folder of outside data is absent")
    return SHARED


@pytest.fixture(scope="session")
def dataset(shared):
    """Loads a public data set by name, as float64 rows and labels (or None)."""

    def load(name):
        with np.load(shared / "data" / f"{name}.npz") as arrays:
            return arrays["X"].astype(np.float64), arrays.get("y")

    return load


@pytest.fixture(scope="session")
def watermelon(shared):
    """Watermelon data set 4.0 (Zhou, Machine Learning, table 9.1): rows and classes. Id i is row i - 1."""
    table = np.loadtxt(shared / "textbook" / "watermelon4.csv", delimiter=",", skiprows=1)
    return table[:, 1:3], table[:, 3].astype(int)


@pytest.fixture(scope="module")
def serial_references():
    """On matrices this small, the threads of NumPy and scikit-learn cost far more than they save."""
    with threadpool_limits({"blas": 1, "openmp": 1}):
        yield
