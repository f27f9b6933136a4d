"""LVQ, judged by the share of training rows whose nearest prototype has the wrong class."""

import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..race import Case, Job, Library, Trial, Unavailable, Verdict
from .common import load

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


def fit(case: Case, X: Any, estimator: Any) -> Trial:
    return Trial(
        lambda: estimator(random_state=case.seed).fit(X, case.y),
        lambda model: float(np.mean(model.predict(X) != case.y)),
    )


def covey_lvq1(case: Case) -> Trial:
    lvq = partial(load("covey.LVQ"), case["prototypes"], rule="lvq1", max_iter=case["epochs"], tol=0)
    return fit(case, case.X, lvq)


def r_lvq1(case: Case) -> Trial:
    settings = {"prototypes": case["prototypes"], "epochs": case["epochs"], "seed": case.seed}
    run = partial(run_r, case.X, case.y, function="lvq1", **settings)
    return Trial(run, answer=lambda output: output[1], seconds=lambda output: output[0])


def standardised(X: Any) -> Any:
    spread = X.std(axis=0)
    return (X - X.mean(axis=0)) / np.where(spread > 0, spread, 1)


def covey_glvq(case: Case) -> Trial:
    return fit(case, standardised(case.X), partial(load("covey.LVQ"), case["prototypes"], rule="glvq"))


def load_sklvq() -> Any:
    glvq, base = load("sklvq.GLVQ"), load("sklvq.models._base")
    validation = load("sklearn.utils.validation")
    # sklvq relies on a method and a keyword that scikit-learn has removed.
    glvq._validate_data = lambda self, X, y, force_all_finite: validation.validate_data(self, X, y)
    base.check_array = lambda X, force_all_finite: validation.check_array(X)
    return glvq


def sklvq_glvq(case: Case) -> Trial:
    return fit(case, standardised(case.X), partial(load_sklvq(), prototype_n_per_class=case["prototypes"]))


def check(case: Case, error: float, reference: float) -> Verdict:
    # The starts and the orders of rows differ, so half a point is left for chance.
    return Verdict(error <= reference + 0.005, f"error rate {error:.2%} against {reference:.2%}")


LVQ1 = Job(
    "LVQ1",
    [Library("covey", covey_lvq1), Library("r-class", r_lvq1)],
    check,
    references=("r-class",),
    labelled=True,
)
GLVQ = Job(
    "GLVQ, defaults",
    [Library("covey", covey_glvq), Library("sklvq", sklvq_glvq)],
    check,
    references=("sklvq",),
    labelled=True,
)
