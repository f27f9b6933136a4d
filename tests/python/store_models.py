"""Stores a small model of each kind, with its answers: ``python tests/python/store_models.py``.

Run it for a new format or a new kind of model. It never replaces a file, because the files stand for models
that users hold. Run it under the oldest NumPy and SciPy that covey allows: their later versions load these
pickles, but not the other way round.
"""

import copy
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse
from scipy.spatial.distance import cdist

import covey
from covey._base import FORMAT_VERSION

FOLDER = Path(__file__).parent / "stored_models"
QUERIES = ("predict", "predict_proba", "score_samples", "transform", "apply", "decision_function", "bic")
ON_DEMAND = {"labels_", "subcluster_centers_", "subcluster_labels_", "subcluster_weights_", "threshold_"}


def answers_of(model, rows):
    """The fitted attributes, every query's result for the rows, and the same after learning from them."""
    if hasattr(model, "feature_names_in_"):
        rows = pd.DataFrame(rows, columns=model.feature_names_in_)
    is_dask = hasattr(model, "to_local")
    if is_dask:
        import dask.array

        rows = dask.array.from_array(rows, chunks=(5, -1))

    def ask(model, prefix=""):
        names = {name for name in vars(model) if name.endswith("_") and name[0] != "_"} | ON_DEMAND
        found = {name: getattr(model, name) for name in names if hasattr(model, name)}
        if is_dask:  # Its labels are not stored.
            found.pop("labels_", None)
        found |= {name: getattr(model, name)(rows) for name in QUERIES if hasattr(model, name)}
        if hasattr(model, "cut"):
            found["cut"] = model.cut(5)
        return {
            prefix + name: value.toarray() if scipy.sparse.issparse(value) else np.asarray(value)
            for name, value in found.items()
        }

    answers = ask(model)
    if hasattr(model, "partial_fit"):
        labels = model.classes_[np.arange(rows.shape[0]) % 3] if hasattr(model, "classes_") else None
        answers |= ask(model.partial_fit(rows, labels), "after partial_fit: ")
    elif getattr(model, "warm_start", False):
        answers |= ask(model.fit(rows), "after a warm start: ")
    return answers


def models():
    """By name, a fitted model and rows to ask it about."""
    import dask.array

    y = np.arange(48) % 3
    X, new = np.split(np.random.RandomState(0).normal(size=(48, 3)) * 0.5 + 4 * np.eye(3)[y], [36])
    y = y[:36]
    frame = pd.DataFrame(X, columns=["width", "height", "depth"])
    sparse, new_sparse = (scipy.sparse.csr_matrix(rows * (abs(rows) > 0.3)) for rows in (X, new))
    single = X.astype(np.float32)
    places, new_places = (rows[:, :2] / 1000 + [48.85, 2.29] for rows in (X, new))
    chunks = dask.array.from_array(X, chunks=(20, -1))
    seeded = {"random_state": 0}
    tree = {"threshold": 0.4, "branching_factor": 4}
    step = covey.KMeans(3, **seeded)

    for name, kind in ("kmeans", covey.KMeans), ("bisecting", covey.BisectingKMeans):
        yield name, kind(3, **seeded).fit(X), new
        yield f"{name}_cosine_sparse", kind(3, metric="cosine", **seeded).fit(sparse), new_sparse
        yield f"{name}_float32_named", kind(3, **seeded).fit(frame.astype(np.float32)), new
    for kind in "full", "tied", "diag", "spherical":
        yield f"mixture_{kind}", covey.GaussianMixture(3, covariance_type=kind, **seeded).fit(X), new
    warm = covey.GaussianMixture(3, reg_covar=0.01, warm_start=True, **seeded)
    yield "mixture_warm_named", warm.fit(frame), new
    yield "agnes", covey.AGNES(3).fit(X), new
    yield "agnes_threshold_named", covey.AGNES(None, distance_threshold=2, linkage="average").fit(frame), new
    yield "dbscan", covey.DBSCAN(0.9, min_samples=4).fit(X), new
    yield "dbscan_float32_named", covey.DBSCAN(0.9, min_samples=4).fit(frame.astype(np.float32)), new
    yield "dbscan_no_cores", covey.DBSCAN(0.01).fit(X), new
    yield "dbscan_cosine_sparse", covey.DBSCAN(0.02, metric="cosine").fit(sparse), new_sparse
    yield "dbscan_geo", covey.DBSCAN(60, metric="geo").fit(places), new_places
    yield "dbscan_minkowski", covey.DBSCAN(0.9, metric="minkowski", p=3).fit(X), new
    yield "dbscan_mahalanobis", covey.DBSCAN(1.2, metric="mahalanobis").fit(X), new
    table = cdist(np.r_[X[:18], new], X[:18])
    yield "dbscan_precomputed", covey.DBSCAN(1.2, metric="precomputed").fit(table[:18]), table[18:]
    yield "birch", covey.Birch(**tree).fit(X), new
    yield "birch_float32_sparse", covey.Birch(**tree).fit(sparse.astype(np.float32)), new_sparse
    yield "birch_in_mid_stream", covey.Birch(**tree).partial_fit(single[:20]).partial_fit(single[20:]), new
    yield "birch_limited_named", covey.Birch(threshold=0.01, max_subclusters=8).fit(frame), new
    yield "birch_with_estimator", covey.Birch(**tree, n_clusters=step, weight_subclusters=True).fit(X), new
    yield "lvq", covey.LVQ(2, **seeded).fit(X, y), new
    text = np.array(["ash", "elm", "oak"])[y]
    yield "lvq_olvq1_text_named", covey.LVQ(2, rule="olvq1", **seeded).fit(frame, text), new
    yield "dask_kmeans", covey.dask.KMeans(3, init="k-means||", **seeded).fit(chunks), new
    yield "dask_mixture", covey.dask.GaussianMixture(3, **seeded).fit(chunks), new
    yield "dask_birch", covey.dask.Birch(**tree).fit(chunks), new


if __name__ == "__main__":
    folder = FOLDER / f"format_{FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    for name, model, rows in models():
        if not (path := folder / f"{name}.pickle").exists():
            stored = copy.deepcopy(model)  # Answering changes a model that learns from the rows.
            path.write_bytes(pickle.dumps((stored, rows, answers_of(model, rows)), protocol=4))
