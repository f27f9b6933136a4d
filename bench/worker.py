"""Times one library on one case. This is all that its process does."""

import ctypes
import gc
import os
import pickle
import sys
import tempfile
import time
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from pathlib import Path

from threadpoolctl import ThreadpoolController

from .jobs import JOBS
from .race import Case, Library, Outcome, Trial, Unavailable, thin

# Sent before and after the first timed run, so that a time limit covers that run alone.
STARTED, FINISHED = "started", "finished"
WARM_UP_ROWS = 400
WARM_UP_LIMITS = {"k": 2, "iters": 2, "prototypes": 1, "epochs": 1, "calls": 2}


THREAD_VARIABLES = [f"{pool}_NUM_THREADS" for pool in ("OMP", "OPENBLAS", "MKL", "RAYON", "PARLAY")]


_POOLS = ThreadpoolController()  # those loaded before the fork; finding them takes longer than a small job


@dataclass(frozen=True)
class Order:
    """What to time. Adapters are closures, which cannot be sent to another process, so they go by name."""

    job: str
    library: str
    native: bool
    case_file: Path
    threads: int | None
    budget: float


def work(pipe: Connection, order: Order) -> None:
    os.setpgid(0, 0)  # so that a cut-off also ends what a peer has started, such as R
    tempfile.tempdir = str(order.case_file.parent)  # and leaves no files
    gc.freeze()  # or a collection would copy every page that the fork shares
    warnings.simplefilter("ignore")  # a fixed number of rounds ends in convergence warnings
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # some peers print from native code
    if order.threads:
        _limit_threads(order.threads)
    job = JOBS[order.job]
    library = next(library for library in job.libraries if library.name == order.library)
    if order.native and job.native:
        library = replace(library, adapter=job.native)
    case = pickle.loads(order.case_file.read_bytes())
    case = replace(case, X=case.X.copy())  # allocated by NumPy, as a user's array is
    _ = case.given  # made off the clock
    try:
        _warm_up(library, case)
        trial = library.adapter(case)
        _wait_until_idle()
        outcome = _measure(pipe, library.name, trial, order.budget)
    except Unavailable as reason:
        outcome = Outcome(library.name, note=str(reason), absent=True)
    except Exception as error:
        message = " ".join(str(error).split())[:300]
        outcome = Outcome(library.name, note=f"failed: {type(error).__name__}: {message}", failed=True)
    pipe.send(outcome)


def _limit_threads(threads: int) -> None:
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))  # for the libraries yet to be loaded
    _POOLS.limit(limits=threads)
    if sys.platform == "linux":  # TBB and Highway's pool read no variable
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-threads:])


def _warm_up(library: Library, case: Case) -> None:
    """Pays for lazy imports and thread pools on a tiny input."""
    params = {
        name: min(value, WARM_UP_LIMITS[name]) if name in WARM_UP_LIMITS else value
        for name, value in case.params.items()
    }
    X, y, weights = (
        None if rows is None else thin(rows, WARM_UP_ROWS).copy() for rows in (case.X, case.y, case.weights)
    )
    # So few rows may be degenerate for a library. A real fault shows again in the timed run.
    with suppress(Exception):
        library.adapter(replace(case, X=X, y=y, weights=weights, params=params)).run()


def _wait_until_idle() -> None:
    """OpenBLAS's threads spin for a tenth of a second after any work, which outlasts a short race."""
    for _ in range(60):
        before = time.process_time()
        time.sleep(0.005)
        if time.process_time() - before < 0.001:
            return


def _measure(pipe: Connection, name: str, trial: Trial, budget: float) -> Outcome:
    baseline = _reset_peak_memory() if trial.seconds is None else None
    peak = None
    times: list[float] = []
    pipe.send(STARTED)
    began = time.perf_counter()
    # A first run pays for memory that the system has never handed out, so a short job always runs twice.
    while not times or time.perf_counter() - began < (budget if len(times) > 1 else max(8 * budget, 2)):
        result = None  # the last result is freed off the clock
        start = time.perf_counter()
        result = trial.run()
        elapsed = time.perf_counter() - start
        times.append(trial.seconds(result) if trial.seconds else elapsed)
        if len(times) == 1:
            peak = None if baseline is None else max(0, proc_bytes("self/status", "VmHWM") - baseline)
            pipe.send(FINISHED)
    return Outcome(name, min(times), len(times), peak, trial.answer(result))


def _reset_peak_memory() -> int | None:
    """Returns the resident size that the peak now starts from, or None where it cannot be reset."""
    if sys.platform != "linux":
        return None
    gc.collect()
    with suppress(AttributeError):  # glibc only
        ctypes.CDLL(None).malloc_trim(0)  # or freed pages that are still resident would be reused unseen
    try:
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:
        return None
    return proc_bytes("self/status", "VmRSS")


def proc_bytes(file: str, field: str) -> int:
    lines = Path("/proc", file).read_text().splitlines()
    return 1024 * next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))
