"""Runs code in a fresh interpreter, for what a test cannot do to its own process."""

import os
import subprocess
import sys
import textwrap

import pytest

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc, fork or POSIX signals")


def run_python(code, **environment):
    """The standard output of ``code``, which must succeed. A variable set to None is removed."""
    merged = {name: value for name, value in {**os.environ, **environment}.items() if value is not None}
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)], env=merged, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr[-2000:]
    return done.stdout.strip()
