"""Runs code in a fresh interpreter, for what a test cannot do to its own process."""

import os
import subprocess
import sys
import textwrap

import pytest

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc, fork or POSIX signals")

_MEASURE = """
def measure(call, *arguments):
    def status(field): return 1024 * int(open("/proc/self/status").read().split(field)[1].split()[0])
    with open("/proc/self/clear_refs", "w") as peak: peak.write("5")
    before = status("VmRSS:")
    call(*arguments)
    print(status("VmHWM:") - before)
"""


def run_python(code, **environment):
    """The standard output of ``code``, which must succeed. A variable set to None is removed."""
    merged = {name: value for name, value in {**os.environ, **environment}.items() if value is not None}
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)], env=merged, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, (done.returncode, done.stderr[-2000:])
    return done.stdout.strip()


def peak_growths(code):
    """For each ``measure(call, *arguments)`` in ``code``, the call's rise in peak memory, in bytes."""
    # The fixed threshold makes glibc return freed blocks, so that one call cannot hide in another's memory.
    printed = run_python(_MEASURE + textwrap.dedent(code), MALLOC_MMAP_THRESHOLD_="131072")
    return [int(word) for word in printed.split()]
