"""Checks an installed covey: what its wheel brought, and the answers of all six algorithms."""

from importlib import metadata
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal
from sklearn import cluster, mixture
from sklearn.datasets import make_blobs

import covey

package = metadata.distribution("covey")
files = {file.name: Path(str(file.locate())) for file in package.files or []}
assert Path(covey.__file__).samefile(str(package.locate_file("covey/__init__.py"))), (
    "another copy was imported"
)
assert covey.__version__ == package.version, "CMakeLists.txt and pyproject.toml give different versions"
assert {"py.typed", "_covey.pyi", "LICENSE", "NOTICE"} <= files.keys(), sorted(files)
assert all(name in files["NOTICE"].read_text("utf-8") for name in ("xsimd", "pybind11"))

X, groups = make_blobs(3000, n_features=6, centers=5, cluster_std=2.0, random_state=0)
for peer in (
    cluster.KMeans(12, random_state=0),
    mixture.GaussianMixture(5, random_state=0),
    cluster.DBSCAN(3.0),
    cluster.AgglomerativeClustering(12),
    cluster.Birch(threshold=3.0, n_clusters=5),
):
    name = type(peer).__name__
    labels = getattr(covey, name)(**peer.get_params()).fit_predict(X)
    assert labels.max() >= 2, f"{name} found too few clusters to tell right from wrong"
    assert_array_equal(labels, peer.fit_predict(X), err_msg=name)

lvq = covey.LVQ(prototypes_per_class=2, random_state=0).fit(X, groups)
nearest = np.square(X[:, None] - lvq.prototypes_).sum(axis=2).argmin(axis=1)
assert_array_equal(lvq.predict(X), lvq.prototype_labels_[nearest])
assert lvq.score(X, groups) > 0.95

print(f"covey {covey.__version__} gives the right answers with {covey.simd_level()}.")
