"""Segments customers from a frame with an id column and mixed scales, and saves customer_segments.png."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import covey

# Made-up customers of four kinds. For your own: customers = pd.read_csv("customers.csv")
rng = np.random.default_rng(0)
kinds = np.array([[24, 900, 30], [38, 7000, 42], [47, 1500, 6], [66, 4200, 16]])
values = rng.normal(kinds[rng.integers(4, size=2000)], [4, 500, 3]).clip(1).round()
customers = pd.DataFrame(values, columns=["age", "yearly spend ($)", "visits"])
customers.insert(0, "id", range(10_001, 12_001))

X = customers.set_index("id")  # An id is a number, but no measurement. Unscaled, spend alone would decide.
pipeline = make_pipeline(StandardScaler(), covey.KMeans(refine=True, random_state=0))
choice = covey.choose_k(X, range(2, 9), pipeline)
scaler, kmeans = choice.model
customers["segment"] = kmeans.labels_
segments = pd.DataFrame(scaler.inverse_transform(kmeans.cluster_centers_), columns=X.columns)
segments["customers"] = customers["segment"].value_counts()
print(choice, segments.round(1), customers.head(3), sep="\n\n")

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.5), layout="constrained")
covey.plot.k_curve(choice, ax=left)
covey.plot.clusters(X, choice.model, ax=right)
figure.savefig("customer_segments.png")
