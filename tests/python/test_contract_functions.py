"""The public functions against brute force, on the rows that test_contract_properties.py draws."""

import numpy as np
import pytest
from hypothesis import assume
from numpy.testing import assert_allclose

import covey
from contract_cases import FORMS, for_drawn_cases, one_of, rows
from contract_references import UNDERFLOW, reduced

pytestmark = pytest.mark.parametrize("subject", ["euclidean", "manhattan", "chebyshev", "cosine"])


def draw_case(metric, draw, is_thorough):
    """The rows as they are given, classes, the table of distances, and the options."""
    X, y, _ = draw(rows(1600 if is_thorough else 400)).make()
    assume(metric != "cosine" or X.any(axis=1).all())
    table = reduced(X, X, metric) ** (0.5 if metric == "euclidean" else 1)
    options = {"metric": metric, "n_jobs": draw(one_of([1, 3]))}
    return FORMS[draw(one_of(list(FORMS)))](X), y, table, options


@for_drawn_cases(15)
def test_the_k_distance_curve_is_exact(metric, draw, is_thorough):
    X, _, table, options = draw_case(metric, draw, is_thorough)
    assume(len(table) > 1)
    k = min(len(table), draw(one_of([2, 5, 40])))
    wanted = np.sort(np.sort(table)[:, k - 1])
    assume(wanted[-1] > (1e-12 if metric == "cosine" else UNDERFLOW**0.5))  # A flat curve has no knee.
    curve = covey.suggest_eps(X, k, **options).curve
    assert_allclose(curve, wanted, rtol=1e-12, atol=1e-14 if metric == "cosine" else UNDERFLOW**0.5)


@for_drawn_cases(15)
def test_the_silhouette_is_exact(metric, draw, is_thorough):
    X, y, table, options = draw_case(metric, draw, is_thorough)
    own = np.unique(y, return_inverse=True)[1]
    sizes, each = np.bincount(own), np.arange(len(y))
    assume(1 < len(sizes) < len(y))
    means = table @ np.eye(len(sizes))[own] / sizes
    inner = means[each, own] * sizes[own] / np.maximum(sizes[own] - 1, 1)
    means[each, own] = np.inf
    outer = means.min(axis=1)
    # The ratio of two distances that are rounding errors can be anything.
    is_clear = np.maximum(inner, outer) > (1e-6 if metric == "cosine" else UNDERFLOW**0.5 * 1e10)
    wanted = ((sizes[own] > 1) * (outer - inner))[is_clear] / np.maximum(inner, outer)[is_clear]
    assert_allclose(covey.metrics.silhouette_samples(X, y, **options)[is_clear], wanted, atol=1e-8)
