"""The Python reference, from signatures and from docstrings in NumPy's style."""

import ast
import inspect
import re
from collections.abc import Iterator
from importlib import import_module
from typing import Any, NamedTuple

from markup import NOTICE, UndocumentedError, joined, link, table

MODULES = ("covey", "covey.metrics", "covey.plot", "covey.dask")

INTRODUCTION = """\
[What holds for every estimator](../contract.md) says what `X`, `sample_weight`, `n_jobs` and `random_state`
may be, and which errors to expect. Each topic's page in the [manual](../../README.md#manual) has examples,
time and memory. Estimators also have what scikit-learn's base classes give them: `get_params` and
`set_params`, and for transformers `fit_transform`, `get_feature_names_out` and `set_output`.
`covey.__version__` is the release."""


class Entry(NamedTuple):
    name: str
    kind: str
    meaning: str


def page() -> str:
    members = {module: list(_public_members(module)) for module in MODULES}
    contents = [(link(module), ", ".join(link(name) for name, _ in members[module])) for module in MODULES]
    parts = [NOTICE.format(source="docstrings"), "# Python reference", INTRODUCTION]
    parts.append(table(("Module", "Holds"), contents))
    for module in MODULES:
        parts += [f"## {module}", _parse(import_module(module))[0]]
        for name, member in members[module]:
            parts += [f"### {name}", *describe(name, member)]
    return joined(parts) + "\n"


def fitted_attributes(estimator: type) -> set[str]:
    """Those that the class's docstring lists."""
    return {entry.name for entry in _parse(estimator)[1].get("Attributes", [])}


def _public_members(module_name: str) -> Iterator[tuple[str, Any]]:
    module = import_module(module_name)
    for name in sorted(module.__all__, key=lambda name: (name.islower(), name.lower())):
        if callable(member := getattr(module, name)):
            yield f"{module_name}.{name}", member


def describe(name: str, member: Any) -> Iterator[str]:
    module, own_name = name.rsplit(".", 1)
    if own_name != member.__name__:
        yield f"Another name for {link(f'{module}.{member.__name__}')}."
        return
    is_estimator = hasattr(member, "fit")
    if is_estimator or not inspect.isclass(member):
        yield f"`{_signature(member)}`"
    # The Dask estimators inherit their parameters, and say so.
    yield from _body(member, lists_parameters=is_estimator and "__init__" in vars(member))
    if is_estimator:
        methods = [getattr(member, method) for method in _methods(member)]
        yield table(("Method", "Does"), ((f"`{_signature(it)}`", _parse(it)[0]) for it in methods))
        for method in methods:
            yield _entries(f"Parameter of `{method.__name__}`", _parse(method)[1].get("Parameters", []))


def _body(member: Any, lists_parameters: bool) -> Iterator[str]:
    prose, sections = _parse(member)
    if lists_parameters or (inspect.isfunction(member) and _parameters(member)):
        _check_parameters(member, sections.get("Parameters", []))
    yield prose
    for title, entries in sections.items():
        yield _entries(title if title == "Returns" else title.removesuffix("s"), entries)


def _entries(head: str, entries: list[Entry]) -> str:
    return table((head, "Type", "Meaning"), ((f"`{name}`", kind, text) for name, kind, text in entries))


def _methods(estimator: type) -> list[str]:
    """The public ones that covey defines, with those that fit first."""
    names = {
        name
        for base in estimator.__mro__
        if base.__module__.startswith("covey")
        for name, value in vars(base).items()
        if inspect.isfunction(value) and not name.startswith("_")
    }
    return sorted(names, key=lambda name: ("fit" not in name, name))


def _parameters(member: Any) -> list[inspect.Parameter]:
    if inspect.isbuiltin(member):  # The extension's one public function takes none.
        return []
    return [each for name, each in inspect.signature(member).parameters.items() if name != "self"]


def _signature(member: Any) -> str:
    bare = [parameter.replace(annotation=parameter.empty) for parameter in _parameters(member)]
    return f"{member.__name__}{inspect.Signature(bare)}".replace("'", '"')


def _check_parameters(member: Any, entries: list[Entry]) -> None:
    parameters = _parameters(member)
    if [entry.name.lstrip("*") for entry in entries] != [parameter.name for parameter in parameters]:
        raise UndocumentedError(f"The docstring of {member.__name__} must list its parameters, in order.")
    for entry, parameter in zip(entries, parameters, strict=True):
        _, has_default, default = entry.kind.partition("default=")
        if (ast.literal_eval(default) if has_default else parameter.empty) != parameter.default:
            raise UndocumentedError(f"The docstring of {member.__name__} misstates {entry.name}'s default.")


def _parse(member: Any) -> tuple[str, dict[str, list[Entry]]]:
    """The opening prose, and the entries of each section."""
    text = (inspect.getdoc(member) or "").replace("``", "`")
    if inspect.isbuiltin(member):
        text = text.partition("\n\n")[2].strip()  # pybind11 puts a signature first.
    prose, *rest = re.split(r"\n\n(\w+)\n-+\n", text)
    if not prose:
        raise UndocumentedError(f"{member.__name__} has no docstring.")
    sections: dict[str, list[Entry]] = {}
    for title, body in zip(rest[::2], rest[1::2], strict=True):
        for item in re.split(r"\n(?=\S)", body):
            head, _, meaning = item.partition("\n")
            name, _, kind = head.partition(" : ")
            if not meaning.strip():
                raise UndocumentedError(f"The docstring of {member.__name__} does not describe {name}.")
            sections.setdefault(title, []).append(Entry(name, kind, meaning))
    return prose, sections
