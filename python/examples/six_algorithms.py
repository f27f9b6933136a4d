"""Runs all six algorithms on handwritten digits, prints how each did, and saves six_algorithms.png."""

import time

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

import covey

X, digits = load_digits(n_class=5, return_X_y=True)  # 8 × 8 scans of 0 to 4, which scikit-learn ships
models = {  # with settings chosen to suit these scans
    "k-means": covey.KMeans(5, refine=True, random_state=0),
    "Gaussian mixture": covey.GaussianMixture(
        5, covariance_type="diag", reg_covar=1, n_init=3, random_state=0
    ),
    "AGNES": covey.AGNES(5),
    "BIRCH": covey.Birch(n_clusters=5, threshold=15),
    "DBSCAN": covey.DBSCAN(eps=24, min_samples=10),
    "LVQ": covey.LVQ(prototypes_per_class=2, random_state=0),
}

print(f"{len(X)} handwritten digits of {X.shape[1]} pixels each\n")
print(f"{'':18}{'fit':>9}{'clusters':>10}{'agreement':>11}")
figure, axes = plt.subplots(2, 3, figsize=(14, 8), sharex=True, sharey=True, layout="constrained")
for (name, model), ax in zip(models.items(), axes.flat, strict=True):
    start = time.perf_counter()
    model.fit(X, digits)  # Only LVQ, a classifier, looks at the digits.
    milliseconds = 1000 * (time.perf_counter() - start)
    labels = model.predict(X) if name == "LVQ" else model.labels_
    agreement = adjusted_rand_score(digits, labels)
    print(f"{name:18}{milliseconds:6.1f} ms{labels.max() + 1:10}{agreement:11.2f}")
    covey.plot.clusters(X, model, ax=ax, legend=False).set_title(f"{name}: agreement {agreement:.2f}")
    ax.label_outer()

figure.savefig("six_algorithms.png")
print("\nAgreement with the true digits is the adjusted Rand index: 1 is perfect, 0 is chance.")
print("Only LVQ is given the true digits to learn from. Saved six_algorithms.png.")
