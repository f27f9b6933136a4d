"""Includes run one way, as docs/architecture.md says."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

CPP = Path(__file__).parents[2] / "cpp"
SHARED = ["core", "simd", "search"]  # Each may use those before it.
ALGORITHMS = sorted({folder.name for folder in (CPP / "src").iterdir() if folder.is_dir()} - set(SHARED))

# The folder that implements each public header, unless it has the header's name. The rest are plain types.
IMPLEMENTED_IN = {"bisecting_kmeans": "kmeans", "cf_tree": "birch", "centers": "search", "kd_tree": "search"}
# Through public headers only. LVQ's kernel takes the public enum of rules.
CROSSINGS = {("mixture", "kmeans"), ("lvq", "kmeans"), ("birch", "agnes"), ("simd", "lvq")}


def includes(file):
    return re.findall(r'^#include "(.*)"', file.read_text("utf-8"), re.MULTILINE)


def is_allowed(folder, header):
    below = SHARED[: SHARED.index(folder)] if folder in SHARED else SHARED
    first, name = header.removesuffix(".hpp").split("/")
    if first != "covey":
        return first in (folder, *below)
    owner = IMPLEMENTED_IN.get(name, name if name in ALGORITHMS else "core")
    return name != "covey" and (owner in (folder, *below) or (folder, owner) in CROSSINGS)


@pytest.mark.parametrize("folder", SHARED + ALGORITHMS)
def test_a_folder_includes_only_what_lies_below_it(folder):
    found = [(file.name, header) for file in (CPP / "src" / folder).iterdir() for header in includes(file)]
    assert found and [(name, header) for name, header in found if not is_allowed(folder, header)] == []


def test_public_headers_include_only_each_other_and_the_standard_library():
    for file in CPP.glob("include/covey/*.hpp"):
        for header in re.findall(r"^#include (\S+)", file.read_text("utf-8"), re.MULTILINE):
            assert re.fullmatch(r'"covey/\w+\.hpp"|<\w+>', header), file.name


def test_no_header_includes_itself_through_others():
    graph = {f"{file.parent.name}/{file.name}": includes(file) for file in CPP.glob("*/*/*.hpp")}
    assert set(TopologicalSorter(graph).static_order()) == set(graph)


def test_only_kernels_include_vector_code():
    """Elsewhere it would be compiled for the baseline alone: see simd/lanes.hpp."""
    sources = {f"{file.parent.name}/{file.name}": includes(file) for file in CPP.glob("src/*/*")}
    tainted = {"simd/lanes.hpp"}
    while more := {name for name, headers in sources.items() if tainted & set(headers)} - tainted:
        tainted |= more
    assert [name for name in tainted if not re.fullmatch(r"simd/\w+(\.hpp|_kernels\.cpp)", name)] == []
