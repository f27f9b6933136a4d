"""Prints the test errors of covey's LVQ and of its peers, as the Markdown table of docs/lvq.md."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .inputs import shared_directory
from .jobs.common import load
from .jobs.lvq import load_sklvq, run_r

# Training rows, and prototypes a class.
DATA_SETS = {"letter": (16000, 10), "satimage": (4435, 4), "segmentation": (1540, 4)}
R_FUNCTIONS = {"lvq1": "lvq1", "olvq1": "olvq1", "lvq2.1": "lvq2", "lvq3": "lvq3"}
R_EPOCHS = {"default length": 0, "20 epochs": 20}


class Split(NamedTuple):
    X: Any
    y: Any
    training: int
    prototypes: int


def split(name: str) -> Split:
    """Standardised by the training rows, which come first."""
    training, prototypes = DATA_SETS[name]
    with np.load(shared_directory() / "data" / f"{name}.npz") as data:
        X, y = data["X"].astype(float), data["y"]
    if name == "segmentation":  # It has no customary split.
        order = np.random.default_rng(0).permutation(len(X))
        X, y = X[order], y[order]
    spread = X[:training].std(axis=0)
    return Split((X - X[:training].mean(axis=0)) / np.where(spread > 0, spread, 1), y, training, prototypes)


def error_of(model: Any, data: Split) -> float:
    model.fit(data.X[: data.training], data.y[: data.training])
    return float(np.mean(model.predict(data.X[data.training :]) != data.y[data.training :]))


def covey_error(rule: str, data: Split, seed: int) -> float:
    return error_of(load("covey.LVQ")(data.prototypes, rule=rule, random_state=seed), data)


def sklvq_error(data: Split, seed: int) -> float:
    return error_of(load_sklvq()(prototype_n_per_class=data.prototypes, random_state=seed), data)


def r_error(function: str, epochs: int, data: Split, seed: int) -> float:
    settings = {"prototypes": data.prototypes, "epochs": epochs, "held_out": len(data.X) - data.training}
    return run_r(data.X, data.y, function=function, seed=seed, **settings)[1]


def entrants() -> Iterator[tuple[str, str, Callable[[Split, int], float]]]:
    for rule, function in R_FUNCTIONS.items():
        yield rule, "covey", partial(covey_error, rule)
        for length, epochs in R_EPOCHS.items():
            yield rule, f"R, {length}", partial(r_error, function, epochs)
    yield "glvq", "covey", partial(covey_error, "glvq")
    yield "glvq", "sklvq", sklvq_error


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.lvq_errors", description=__doc__)
    parser.add_argument("--only", default="", help="run only this library: covey, R or sklvq")
    parser.add_argument("--seeds", type=int, default=10, help="average over this many seeds (default: 10)")
    arguments = parser.parse_args()
    splits = [split(name) for name in DATA_SETS]
    print("| Rule | Library |", " | ".join(DATA_SETS), "|")
    print("|---|---|" + "---:|" * len(splits))
    for rule, library, error in entrants():
        if library.startswith(arguments.only):
            seeds = range(1 if library == "sklvq" else arguments.seeds)  # It takes a minute a seed.
            means = [np.mean([error(data, seed) for seed in seeds]) for data in splits]
            print(f"| `{rule}` | {library} |", " | ".join(f"{mean:.1%}" for mean in means), "|", flush=True)


if __name__ == "__main__":
    main()
