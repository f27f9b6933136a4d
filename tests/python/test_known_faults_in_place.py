"""Runs the outside collection of inputs on which other libraries have failed, where it lies."""

import importlib.util

import pytest

from conftest import SHARED

CASES = SHARED / "cases" / "test_known_faults.py"
if not CASES.is_file():
    pytest.skip("the folder of outside cases is absent", allow_module_level=True)


def cases():
    spec = importlib.util.spec_from_file_location("known_faults", CASES)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return {name: case for name, case in vars(module).items() if name.startswith("test_")}


globals().update(cases())
