"""LVQ, judged by the share of training rows whose nearest prototype has the wrong class."""

import shutil
import subprocess
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..race import Case, Job, Library, Trial, Unavailable, Verdict, thin
from . import native
from .common import batches, load, method_trial, same_distances, same_labels

# Each of Kohonen's rules, in covey::LvqRule's order, with its name in R.
RULES = {"lvq1": "lvq1", "olvq1": "olvq1", "lvq2.1": "lvq2", "lvq3": "lvq3"}
NO_CLASS_PACKAGE = 3
R_SCRIPT = f"""
if (!require(class, quietly = TRUE)) quit(status = {NO_CLASS_PACKAGE})
args <- commandArgs(TRUE)
d <- as.integer(args[2]); n <- as.integer(args[3]); judged <- -seq_len(as.integer(args[4]))
values <- matrix(readBin(args[1], "double", file.size(args[1]) / 8), ncol = d + 1, byrow = TRUE)
all_x <- values[, 1:d, drop = FALSE]; all_y <- factor(values[, d + 1]); classes <- nlevels(all_y)
x <- all_x[1:n, , drop = FALSE]; y <- all_y[1:n]
if (length(judged) == 0) judged <- 1:n
set.seed(as.integer(args[5]))
some <- sample(n, min(n, 5000))  # lvqinit takes quadratic time
start <- lvqinit(x[some, , drop = FALSE], y[some], as.integer(args[6]) * classes, rep(1 / classes, classes))
train <- get(args[7]); epochs <- as.integer(args[8])
began <- Sys.time()
book <- if (epochs > 0) train(x, y, start, niter = epochs * n) else train(x, y, start)
seconds <- as.numeric(Sys.time() - began, units = "secs")
ran_away <- !isTRUE(all(abs(book$x) < 1e150))
wrong <- if (ran_away) TRUE else lvqtest(book, all_x[judged, , drop = FALSE]) != all_y[judged]
cat(seconds, mean(wrong))
"""


def run_r(
    X: Any, y: Any, *, function: str, prototypes: int, epochs: int, seed: int, held_out: int = 0
) -> tuple[float, float]:
    """Seconds and error rate of a function of R's class package. With 0 epochs it runs its default length.

    The error is that of the last `held_out` rows, or of the training rows if none is held out.
    """
    if shutil.which("Rscript") is None:
        raise Unavailable("R is not installed")
    training = len(X) - held_out
    with tempfile.TemporaryDirectory() as directory:
        script, rows = Path(directory, "lvq.R"), Path(directory, "rows")
        script.write_text(R_SCRIPT)
        np.column_stack([X, y]).astype(float).tofile(rows)
        skipped = training if held_out else 0
        arguments = (script, rows, X.shape[1], training, skipped, seed, prototypes, function, epochs)
        done = subprocess.run(["Rscript", *map(str, arguments)], capture_output=True, text=True)
    if done.returncode == NO_CLASS_PACKAGE:
        raise Unavailable("R's class package is not installed")
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds, error = map(float, done.stdout.split())
    return seconds, error


def error_rate(case: Case, model: Any) -> float:
    return float(np.mean(model.predict(case.X) != case.y))


def fit(case: Case, estimator: Any) -> Trial:
    rows = case.given
    return Trial(lambda: estimator(random_state=case.seed).fit(rows, case.y), partial(error_rate, case))


def estimator(case: Case) -> Any:
    return partial(load("covey.LVQ"), case["prototypes"], rule=case["rule"], max_iter=case["epochs"], tol=0)


def covey_kohonen(case: Case) -> Trial:
    return fit(case, estimator(case))


def covey_stream(case: Case) -> Trial:
    lvq, classes, size = estimator(case), np.unique(case.y), case["batch"]
    count = -(-len(case.y) // size)
    slices = list(zip(batches(case.given, size, count), batches(case.y, size, count), strict=True))

    def run() -> Any:
        model = lvq(random_state=case.seed)
        for rows, labels in slices:
            model.partial_fit(rows, labels, classes)
        return model

    return Trial(run, partial(error_rate, case))


def native_kohonen(case: Case) -> Trial:
    labels = np.unique(case.y, return_inverse=True)[1].astype(np.int32)
    prototypes = np.full(
        ((labels.max() + 1) * case["prototypes"], case.X.shape[1] + 1), np.nan
    )  # and classes
    settings = case["prototypes"], list(RULES).index(case["rule"]), case["epochs"], case.seed

    def answer(rows: Any) -> float:
        rows = rows[~np.isnan(rows[:, -1])]
        return float(np.mean(rows[nearest()(case.X.astype(float), rows[:, :-1]), -1] != labels))

    return Trial(native.call("lvq", case, prototypes, labels, *settings), answer)


def r_kohonen(case: Case) -> Trial:
    settings = {"prototypes": case["prototypes"], "epochs": case["epochs"], "seed": case.seed}
    run = partial(run_r, case.X, case.y, function=RULES[case["rule"]], **settings)
    return Trial(run, answer=lambda output: output[1], seconds=lambda output: output[0])


def nearest() -> Any:
    return load("sklearn.metrics.pairwise_distances_argmin")


def fitted(case: Case) -> Any:
    lvq = load("covey.LVQ")(case["prototypes"], max_iter=1, random_state=case.seed)
    return lvq.fit(case.laid_out(thin(case.X, 5000)), thin(case.y, 5000))


def sklearn_predict(case: Case) -> Trial:
    """What a user would write around the prototypes; it is faster than R's or sklvq's own."""
    model, search = fitted(case), nearest()
    prototypes = model.prototypes_.astype(case.X.dtype)
    return method_trial(lambda rows: model.prototype_labels_[search(rows, prototypes)], case)


def sklearn_transform(case: Case) -> Trial:
    prototypes = fitted(case).prototypes_.astype(case.X.dtype)
    distances = partial(load("sklearn.metrics.euclidean_distances"), Y=prototypes)
    return method_trial(distances, case, partial(thin, count=2000))


def standardised(case: Case) -> Case:
    spread = case.X.std(axis=0)
    return replace(case, X=(case.X - case.X.mean(axis=0)) / np.where(spread > 0, spread, 1))


def covey_glvq(case: Case) -> Trial:
    return fit(standardised(case), partial(load("covey.LVQ"), case["prototypes"], rule="glvq"))


def load_sklvq() -> Any:
    glvq, base = load("sklvq.GLVQ"), load("sklvq.models._base")
    validation = load("sklearn.utils.validation")
    # sklvq relies on a method and a keyword that scikit-learn has removed.
    glvq._validate_data = lambda self, X, y, force_all_finite: validation.validate_data(self, X, y)
    base.check_array = lambda X, force_all_finite: validation.check_array(X)
    return glvq


def sklvq_glvq(case: Case) -> Trial:
    return fit(standardised(case), partial(load_sklvq(), prototype_n_per_class=case["prototypes"]))


def check(case: Case, error: float, reference: float) -> Verdict:
    # The starts and the orders of rows differ, so half a point is left for chance, and more among few rows.
    chance = max(0.005, case.X.shape[0] ** -0.5 / 2)
    return Verdict(error <= reference + chance, f"error rate {error:.2%} against {reference:.2%}")


KOHONEN = Job(
    "LVQ, Kohonen's rules",
    [Library("covey", covey_kohonen), Library("r-class", r_kohonen)],
    check,
    references=("r-class",),
    defaults={"rule": "lvq1"},
    labelled=True,
    native=native_kohonen,
)
# No peer learns from batches, so the rival is one pass of R over all the rows. It starts from all of them
# and lowers its rate as it goes, so its error is no reference.
STREAM = Job(
    "LVQ `partial_fit`",
    [Library("covey", covey_stream), Library("r-class", r_kohonen)],
    check,
    references=(),
    defaults={"rule": "lvq1", "epochs": 1},
    labelled=True,
)
PREDICT = Job(
    "LVQ `predict`",
    [
        Library("covey", lambda case: method_trial(fitted(case).predict, case)),
        Library("sklearn", sklearn_predict),
    ],
    same_labels,
    labelled=True,
)
TRANSFORM = Job(
    "LVQ `transform`",
    [
        Library("covey", lambda case: method_trial(fitted(case).transform, case, partial(thin, count=2000))),
        Library("sklearn", sklearn_transform),
    ],
    same_distances,
    labelled=True,
)
GLVQ = Job(
    "GLVQ, defaults",
    [Library("covey", covey_glvq), Library("sklvq", sklvq_glvq)],
    check,
    references=("sklvq",),
    labelled=True,
)
