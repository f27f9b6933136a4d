"""Seeded rows for the tests of the k-means family."""

import numpy as np
import scipy.sparse


def blobs(rows, cols, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, cols)) + rng.uniform(-4, 4, (12, cols))[rng.integers(12, size=rows)]


def documents(rows, cols):
    """Sparse rows on twelve topics. All share the first column, which keeps their distances from tying."""
    values = blobs(rows, cols)
    values[:, 1:] *= values[:, 1:] > 2.5
    return scipy.sparse.csr_array(values)
