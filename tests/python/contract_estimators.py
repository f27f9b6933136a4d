"""Every estimator, for the tests of the contract. A new one needs a line here, in contract_cases.py, in
contract_references.py and in contract_jobs.py."""

import numpy as np
import scipy.sparse

import covey
from store_models import ON_DEMAND

ESTIMATORS = [
    covey.AgglomerativeClustering(4),
    covey.Birch(n_clusters=4),
    covey.BisectingKMeans(4, random_state=0),
    covey.BisectingKMeans(4, metric="cosine", random_state=0),
    covey.DBSCAN(eps=0.8),
    covey.GaussianMixture(4, random_state=0),
    covey.KMeans(4, random_state=0),
    covey.KMeans(4, metric="cosine", random_state=0),
    covey.KMeans(4, refine=True, random_state=0),
    covey.LVQ(2, random_state=0),
]
KINDS = list(dict.fromkeys(map(type, ESTIMATORS)))


def variant_of(estimator):
    """The settings that make it another algorithm than its class's default."""
    settings = estimator.get_params()
    return {
        name: value for name, value in [("metric", "cosine"), ("refine", True)] if settings.get(name) == value
    }


def name_of(estimator):
    return "-".join([type(estimator).__name__, *variant_of(estimator)])


def blobs(rows=200, cols=3):
    """Four groups, and their numbers, which only a classifier reads."""
    y = np.arange(rows) % 4
    return np.random.default_rng(0).normal(size=(rows, cols)) * 0.4 + 5 * np.eye(4, cols)[y], y


X, Y = blobs()
COLUMNS = ["width", "height", "depth"]


def dense(value):
    return value.toarray() if scipy.sparse.issparse(value) else value


def fitted_state(model):
    names = {name for name in vars(model) if name.endswith("_") and name[0] != "_"} | ON_DEMAND
    return {name: dense(getattr(model, name)) for name in names if hasattr(model, name)}


def assert_same_fit(got, wanted, ignore=()):
    states = [{k: v for k, v in fitted_state(model).items() if k not in ignore} for model in (got, wanted)]
    assert len(states[1]) > 1
    np.testing.assert_equal(*states)
