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
n <- as.integer(args[2]); d <- as.integer(args[3])
values <- matrix(readBin(args[1], "double", n * (d + 1)), n, byrow = TRUE)
x <- values[, 1:d, drop = FALSE]; y <- factor(values[, d + 1]); classes <- nlevels(y)
set.seed(as.integer(args[6]))
some <- sample(n, min(n, 5000))  # lvqinit takes quadratic time
start <- lvqinit(x[some, , drop = FALSE], y[some], as.integer(args[4]) * classes, rep(1 / classes, classes))
began <- Sys.time()
book <- lvq1(x, y, start, niter = as.integer(args[5]) * n)
cat(as.numeric(Sys.time() - began, units = "secs"), mean(lvqtest(book, x) != y))
"""


def fit(case: Case, X: Any, estimator: Any) -> Trial:
    return Trial(
        lambda: estimator(random_state=case.seed).fit(X, case.y),
        lambda model: float(np.mean(model.predict(X) != case.y)),
    )


def covey_lvq1(case: Case) -> Trial:
    lvq = partial(load("covey.LVQ"), case["prototypes"], rule="lvq1", max_iter=case["epochs"], tol=0)
    return fit(case, case.X, lvq)


def r_lvq1(case: Case) -> Trial:
    if shutil.which("Rscript") is None:
        raise Unavailable("R is not installed")

    def run() -> list[float]:
        with tempfile.TemporaryDirectory() as directory:
            script, rows = Path(directory, "lvq1.R"), Path(directory, "rows")
            script.write_text(R_SCRIPT)
            np.column_stack([case.X, case.y]).astype(float).tofile(rows)
            arguments = (script, rows, *case.X.shape, case["prototypes"], case["epochs"], case.seed)
            done = subprocess.run(["Rscript", *map(str, arguments)], capture_output=True, text=True)
        if done.returncode == NO_CLASS_PACKAGE:
            raise Unavailable("R's class package is not installed")
        if done.returncode:
            raise RuntimeError(done.stderr)
        return [float(word) for word in done.stdout.split()]

    return Trial(run, answer=lambda output: output[1], seconds=lambda output: output[0])


def standardised(X: Any) -> Any:
    spread = X.std(axis=0)
    return (X - X.mean(axis=0)) / np.where(spread > 0, spread, 1)


def covey_glvq(case: Case) -> Trial:
    return fit(case, standardised(case.X), partial(load("covey.LVQ"), case["prototypes"], rule="glvq"))


def sklvq_glvq(case: Case) -> Trial:
    glvq, base = load("sklvq.GLVQ"), load("sklvq.models._base")
    validation = load("sklearn.utils.validation")
    # sklvq relies on a method and a keyword that scikit-learn has removed.
    glvq._validate_data = lambda self, X, y, force_all_finite: validation.validate_data(self, X, y)
    base.check_array = lambda X, force_all_finite: validation.check_array(X)
    return fit(case, standardised(case.X), partial(glvq, prototype_n_per_class=case["prototypes"]))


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
