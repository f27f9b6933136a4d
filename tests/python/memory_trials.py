"""What test_contract_memory.py runs in processes of their own, on Linux with glibc."""

import contextlib
import ctypes
import gc
import os
import resource
import sys

import numpy as np
import pandas as pd
from sklearn.base import clone

import covey
from contract_estimators import COLUMNS, ESTIMATORS, X, Y, blobs
from contract_jobs import NAMES, at_each_poll, make_job, rehearse, spread

PAGE = resource.getpagesize()
UNCAPPED = resource.getrlimit(resource.RLIMIT_AS)


def cap(room):
    """Lets the address space grow by so many bytes."""
    with open("/proc/self/statm", "rb", buffering=0) as sizes:
        used = int(sizes.read(64).split()[0]) * PAGE
    resource.setrlimit(resource.RLIMIT_AS, (used + room, UNCAPPED[1]))


def runs_out(call, room, poll=None):
    """Whether the call runs out of memory with so much room, from its start or else from that poll."""
    with at_each_poll(lambda number: number == poll and cap(room)):
        try:
            if poll is None:
                cap(room)
            call()
        except MemoryError:
            return True
        finally:
            resource.setrlimit(resource.RLIMIT_AS, UNCAPPED)
    return False


def starve_every_job(n_jobs, most):
    """Prints how many of the jobs ran out of memory at least once."""
    np.setbufsize(16)  # NumPy crashes if it cannot allocate a ufunc's buffer.
    starved = set()
    for name in NAMES:
        print(name, file=sys.stderr)
        wanted, polls = rehearse(name, n_jobs)
        job = make_job(name, n_jobs)
        before = job.snapshot()
        caps = [(int(room), None) for room in np.geomspace(PAGE, 4e6, most)]
        for room, poll in caps + [(0, poll) for poll in spread(polls, most)]:
            if runs_out(job.call, room, poll):
                starved.add(name)
                assert job.snapshot() == before, (name, room, poll)
            elif job.snapshot() != before:
                job = make_job(name, n_jobs)
        assert job.outcome() == wanted, name
    print(len(starved) / len(NAMES))


def starve_a_first_thread(pages):
    """Leaves room for a thread's stack and up to so many pages more, in processes that have never had one."""
    rows, _ = blobs(30_000)
    model = covey.GaussianMixture(4, random_state=0, n_jobs=1).fit(rows)
    wanted = model.score(rows)
    model.set_params(n_jobs=3)
    stack = resource.getrlimit(resource.RLIMIT_STACK)[0]
    stack = 2 << 20 if stack == resource.RLIM_INFINITY else stack

    def score():
        assert model.score(rows) == wanted

    def try_in_child(room):
        with contextlib.suppress(BaseException):
            runs_out(score, room)
            os._exit(0)
        os._exit(1)

    endings = set()
    for page in range(pages):
        child = os.fork() or try_in_child(stack + page * PAGE)
        endings.add(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    print(sorted(endings))


class MallocInfo(ctypes.Structure):
    _fields_ = (("counts", ctypes.c_size_t * 10),)


def holdings(*watched):
    """All that a leak would make grow."""
    gc.collect()
    sys._clear_type_cache()  # It keeps thousands of attribute names alive.
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = MallocInfo
    *_, mapped, _, _, used, _, _ = mallinfo().counts
    return {
        "bytes": used + mapped,
        "objects": sys.getallocatedblocks(),
        "references": sum(map(sys.getrefcount, watched)),
        "threads": len(os.listdir("/proc/self/task")),
        "descriptors": len(os.listdir("/proc/self/fd")),
    }


def assert_no_leak(name, step, steps, *watched):
    """Caches fill during the first steps. What is allowed after them is less than a block each step."""
    for number in range(steps // 4 + 10):
        step(number)
    before = holdings(*watched)
    for number in range(steps):
        step(number)
    growth = {what: count - before[what] for what, count in holdings(*watched).items()}
    allowed = {"bytes": 4 * steps + 16_384, "objects": steps // 20 + 50}
    assert all(grown <= allowed.get(what, 0) for what, grown in growth.items()), (name, growth)


def interrupt_at(poll):
    def watch(number):
        if number == poll:
            raise KeyboardInterrupt

    return at_each_poll(watch)


def fit_again_and_again(fits):
    """Each estimator's fits take turns with queries, and with fits that fail or are interrupted."""
    rows, classes, weights, random = X[:24].copy(), Y[:24].copy(), np.ones(24), np.random.RandomState(0)
    spoilt = pd.DataFrame(np.r_[rows[1:], [[0, np.nan, 0]]], columns=COLUMNS)
    for estimator in ESTIMATORS:
        model = clone(estimator)
        if hasattr(model, "random_state"):
            model.set_params(random_state=random)

        def step(number, model=model):
            model.fit(rows, classes, sample_weight=weights)
            if number % 4 == 0:
                for call in "partial_fit", "predict", "transform", "score_samples":
                    if hasattr(model, call):
                        getattr(model, call)(*((rows, classes) if call == "partial_fit" else (rows,)))
            elif number % 4 == 1:
                with contextlib.suppress(KeyboardInterrupt), interrupt_at(number % 7):
                    model.fit(rows, classes, sample_weight=weights)
            elif number % 4 == 2:
                with contextlib.suppress(ValueError):
                    model.fit(spoilt, classes) if number % 16 == 2 else model.fit(
                        rows, classes, sample_weight=-weights
                    )
            else:
                model.__setstate__(model.__getstate__())

        assert_no_leak(estimator, step, fits, rows, classes, weights, random, spoilt, model)
    print(fits * len(ESTIMATORS))


def repeat_every_job(steps):
    """With threads, and half of the time interrupted."""
    for name in NAMES:
        job, polls = make_job(name, 3), rehearse(name, 3)[1]

        def step(number, job=job, polls=polls):
            with (
                contextlib.suppress(KeyboardInterrupt),
                interrupt_at(number * 37 % polls if number % 2 else -1),
            ):
                job.call()

        if "partial_fit" not in name:  # which is meant to grow the model
            assert_no_leak(name, step, steps, job.model or job)
    print(steps)
