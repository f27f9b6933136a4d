"""Draws which of 30 measurements of tumours go together, and saves report_dendrogram.png."""

import matplotlib.pyplot as plt
from sklearn.datasets import load_breast_cancer

import covey

table = load_breast_cancer(as_frame=True).data  # real data, which scikit-learn ships
X = table.T  # one row for each thing to be grouped, named by the index

model = covey.AGNES(n_clusters=None, distance_threshold=0.5, metric="correlation", linkage="average").fit(X)
for label, names in X.index.groupby(model.labels_).items():
    print(f"{label}: {', '.join(names)}")

ax = covey.plot.dendrogram(model, X.index)
ax.set(title="Measurements that go together", xlabel="1 − correlation")
plt.savefig("report_dendrogram.png", dpi=150)
