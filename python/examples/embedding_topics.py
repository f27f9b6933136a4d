"""Groups embeddings by cosine, finds the most typical ones of each group, and saves embedding_topics.png."""

import matplotlib.pyplot as plt
import numpy as np

import covey

# Made-up embeddings of any length, on 12 topics. For your own: X = np.load("embeddings.npy")
rng = np.random.default_rng(0)
X = rng.normal(size=(12, 384))[rng.integers(12, size=5000)] + rng.normal(size=(5000, 384))
X = (X * rng.lognormal(size=(5000, 1))).astype(np.float32)

choice = covey.choose_k(X, range(4, 17), covey.KMeans(metric="cosine", refine=True, random_state=0))
labels = choice.model.labels_
fit = covey.metrics.silhouette_samples(X, labels, metric="cosine")
print(choice, end="\n\n")
for topic in range(choice.k):
    rows = np.flatnonzero(labels == topic)
    print(f"topic {topic:2}: {len(rows)} rows; the most typical are {rows[np.argsort(-fit[rows])[:3]]}")

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.5), layout="constrained")
covey.plot.k_curve(choice, ax=left)
covey.plot.clusters(X, choice.model, ax=right)
figure.savefig("embedding_topics.png")
