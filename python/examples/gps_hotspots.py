"""Finds hotspots among GPS positions, with a radius in metres, and saves gps_hotspots.png."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import covey

# Made-up pickups in Oslo: five busy places, and strays. For your own: pickups = pd.read_csv("pickups.csv")
rng = np.random.default_rng(0)
places = np.array([[59.911, 10.753], [59.910, 10.727], [59.929, 10.715], [59.923, 10.759], [59.927, 10.735]])
busy = rng.normal(places[rng.choice(5, 4500, p=[0.35, 0.25, 0.2, 0.1, 0.1])], [0.0008, 0.0016])
strays = rng.uniform([59.90, 10.70], [59.94, 10.78], (500, 2))
pickups = pd.DataFrame(np.vstack([busy, strays]), columns=["lat", "lon"])

X = pickups[["lat", "lon"]]  # latitude first, in degrees
suggestion = covey.suggest_eps(X, min_samples=20, metric="geo")
model = covey.DBSCAN(suggestion.eps, min_samples=20, metric="geo").fit(X)
pickups["hotspot"] = model.labels_
hotspots = pickups[pickups["hotspot"] >= 0].groupby("hotspot")
print(suggestion, hotspots.median().assign(pickups=hotspots.size()).round(4), sep="\n\n")

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.5), layout="constrained")
covey.plot.k_distance(suggestion, ax=left)
covey.plot.clusters(X, model, ax=right)
figure.savefig("gps_hotspots.png")
