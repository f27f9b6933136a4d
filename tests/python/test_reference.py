"""The reference, the docstrings and the extension's stubs describe the code as it is."""

import ast
import inspect
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

import covey

FOLDER = Path(__file__).parents[2] / "docs" / "reference"
ESTIMATORS = sorted(name for name in covey.__all__ if hasattr(getattr(covey, name), "fit"))


@pytest.fixture(autouse=True)
def _generator_is_importable(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)


@pytest.mark.parametrize("name", ["python.md", "cpp.md"])
def test_the_reference_is_current(name):
    made = import_module("generate").PAGES[name]()
    assert (FOLDER / name).read_text("utf-8") == made, "Run: python docs/reference/generate.py"


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_docstring_lists_exactly_the_fitted_attributes(name):
    pandas = pytest.importorskip("pandas")
    X = pandas.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["a", "b"])
    model = getattr(covey, name)().fit(X, X["a"] > 0)
    fitted = {key for key in vars(model) if key.endswith("_") and not key.startswith("_")}
    assert import_module("from_docstrings").fitted_attributes(type(model)) == fitted


def test_a_missing_description_is_noticed():
    def halve(values, rounds=True):
        """Halve.

        Parameters
        ----------
        values : list
            Numbers.
        rounds : bool, default=False
            Whether to round.
        """

    error = import_module("markup").UndocumentedError
    with pytest.raises(error, match="misstates rounds's default"):
        list(import_module("from_docstrings").describe("covey.halve", halve))
    with pytest.raises(error, match="'int rounds = 1' has no /// comment"):
        import_module("from_headers").read(
            "namespace covey {\n/// Options.\nstruct S {\nint rounds = 1;\n};\n}"
        )


def test_the_stubs_name_what_the_extension_has_and_count_its_arguments():
    def check(stubs, real):
        functions = {
            node.name: node for node in stubs.body if isinstance(node, ast.FunctionDef | ast.ClassDef)
        }
        values = {node.target.id for node in stubs.body if isinstance(node, ast.AnnAssign)}
        assert _public(functions.keys() | values) == _public(vars(real))
        for name, node in functions.items():
            if isinstance(node, ast.ClassDef):
                check(node, getattr(real, name))
            elif callable(member := getattr(real, name)):
                # pybind11 writes a signature, in which it numbers the arguments after self.
                named = [argument.arg for argument in node.args.posonlyargs if argument.arg != "self"]
                assert inspect.getdoc(member).splitlines()[0].count("arg") == len(named), name

    check(ast.parse((Path(covey.__file__).parent / "_covey.pyi").read_text("utf-8")), covey._covey)


def _public(names):
    return {name for name in names if not name.startswith("_")}
