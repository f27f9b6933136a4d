"""Ctrl-C at any point of any call leaves the model as it was, and fit to make the call again."""

import sys
from pathlib import Path

import joblib
import pandas as pd
import pytest
from sklearn.base import clone

import covey
from contract_estimators import COLUMNS, ESTIMATORS, X, Y, fitted_state, name_of
from contract_jobs import NAMES, at_each_poll, make_job, rehearse, spread

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
PACKAGE = str(Path(covey.__file__).parent)


def is_stopped_at(poll, job):
    """False if the call ended before that poll, as it can when other threads take more of the tasks."""
    later = []

    def watch(number):
        if number == poll:
            raise KeyboardInterrupt
        later.extend([number] * (number > poll))

    with at_each_poll(watch):
        try:
            job.call()
        except KeyboardInterrupt:
            assert later == [], "the call went on"
            return True
    assert later == [], "the interrupt was lost"
    return False


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("n_jobs", "most"),
    [(2, 8), *(pytest.param(*slow, marks=pytest.mark.slow) for slow in [(1, 300), (3, 40)])],
)
def test_a_call_can_be_stopped_at_each_poll(name, n_jobs, most):
    wanted, polls = rehearse(name, n_jobs)
    assert polls > 0
    job = make_job(name, n_jobs)
    before = job.snapshot()
    for poll in spread(polls, most):
        if is_stopped_at(poll, job):
            assert job.snapshot() == before, poll
        else:
            job = make_job(name, n_jobs)
            # The last job may have kept an index from an earlier try, and so had less to do.
            assert n_jobs > 1 or is_stopped_at(poll, job)
    assert job.outcome() == wanted


class LineCounter:
    """Interrupts before the nth line of covey's Python code."""

    def __init__(self, nth):
        self.left = nth

    def __call__(self, frame, event, _):
        if not frame.f_code.co_filename.startswith(PACKAGE):
            return None
        self.left -= event == "line"
        if self.left < 0:
            raise KeyboardInterrupt
        return self


CALLS = [(model, call) for model in ESTIMATORS for call in ("fit", "partial_fit") if hasattr(model, call)]


@pytest.mark.parametrize(
    ("estimator", "call"), CALLS, ids=lambda item: getattr(item, "fit", None) and name_of(item)
)
def test_an_interrupt_between_lines_of_python_leaves_the_old_model_or_the_new(estimator, call):
    old, new = pd.DataFrame(X[:20], columns=COLUMNS), pd.DataFrame(X[20:44] + 1, columns=COLUMNS)
    new = new.to_numpy() if call == "fit" else new

    def digest(model):
        return joblib.hash(sorted(fitted_state(model).items()))

    model = clone(estimator).fit(old, Y[:20])
    before = digest(model)
    after = digest(getattr(model, call)(new, Y[20:44]))
    tracer, seen = sys.gettrace(), after
    for line in range(10_000):
        if seen != before:
            model = clone(estimator).fit(old, Y[:20])
        counter = LineCounter(line)
        sys.settrace(counter)
        try:
            getattr(model, call)(new, Y[20:44])
            break
        except KeyboardInterrupt:
            pass
        finally:
            sys.settrace(tracer)
        seen = digest(model)
        assert seen in (before, after), line
    assert line > 10
    assert digest(model) == after
