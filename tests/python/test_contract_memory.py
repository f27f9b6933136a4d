"""A call that runs out of memory raises MemoryError and changes nothing, and no call leaks."""

import ctypes
import os
import sys
from pathlib import Path

import pytest

from child_process import run_python

pytestmark = pytest.mark.skipif(
    sys.platform != "linux"
    or not hasattr(ctypes.CDLL(None), "mallinfo2")
    or "san" in os.environ.get("LD_PRELOAD", ""),
    reason="needs RLIMIT_AS, fork, /proc and the allocator of glibc 2.33",
)

# The allocator keeps nothing in reserve, so that small requests meet the cap too.
NO_RESERVE = ":".join(
    f"glibc.{setting}"
    for setting in (
        "malloc.mmap_threshold=1024",
        "malloc.top_pad=0",
        "malloc.trim_threshold=0",
        "pthread.stack_cache_size=0",
    )
)


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


def run_trial(call, tunables):
    return run_python(
        f"""
        import sys, warnings
        sys.path.insert(0, {str(Path(__file__).parent)!r})
        import memory_trials
        warnings.simplefilter("ignore")
        memory_trials.{call}
        """,
        GLIBC_TUNABLES=tunables,
        OMP_NUM_THREADS="1",
    )


@pytest.mark.parametrize(("n_jobs", "most"), [(2, 3), slow(1, 40), slow(3, 40)])
def test_every_call_survives_a_memory_cap(n_jobs, most):
    share_starved = run_trial(f"starve_every_job({n_jobs}, {most})", NO_RESERVE + ":glibc.malloc.arena_max=1")
    assert float(share_starved) > 0.5


@pytest.mark.parametrize("pages", [24, slow(300)])
def test_a_thread_that_barely_starts_does_not_end_the_process(pages):
    assert run_trial(f"starve_a_first_thread({pages})", NO_RESERVE) == "[0]"


@pytest.mark.parametrize("fits", [1000, slow(10_000)])
def test_ten_thousand_fits_leak_nothing(fits):
    assert int(run_trial(f"fit_again_and_again({fits})", "glibc.malloc.tcache_count=0")) >= 10_000


@pytest.mark.slow
def test_no_strategy_leaks_with_threads_or_when_interrupted():
    assert run_trial("repeat_every_job(60)", "glibc.malloc.tcache_count=0:glibc.malloc.arena_max=1") == "60"
