"""Runs the outside collection of inputs on which other libraries have failed, where it lies."""

import importlib.util
import inspect
import re

import pytest

import covey
from conftest import SHARED

CASES = SHARED / "cases" / "test_known_faults.py"
if not CASES.is_file():
    pytest.skip("the folder of outside cases is absent", allow_module_level=True)


def cases():
    spec = importlib.util.spec_from_file_location("known_faults", CASES)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    for name, case in vars(module).items():
        if name.startswith("test_"):
            used = re.findall(r'(?:\blib\.|peak_growth_mb\(")(\w+)', inspect.getsource(case))
            missing = sorted({public for public in used if not hasattr(covey, public)})
            yield name, pytest.mark.skipif(bool(missing), reason=f"covey has no {missing}")(case)


globals().update(cases())
