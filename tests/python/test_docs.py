"""The manual's snippets run and its links lead somewhere. tests/cpp/snippets.cmake runs its C++ blocks."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from child_process import linux_only

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def text_of(path):
    return path.read_text("utf-8")


def blocks(page, language=r"\w*"):
    found = re.finditer(r"^```(\w*)\n(.*?)^```", text_of(page), re.MULTILINE | re.DOTALL)
    return [block for block in found if re.fullmatch(language, block[1])]


def lines_in_blocks(page, language):
    lines = (line for block in blocks(page, language) for line in block[2].splitlines())
    return [line for line in (re.sub(r"(^|\s+)#.*", "", line) for line in lines) if line]


def links(page):
    """Each local link's file, and its anchor or an empty string."""
    prose = re.sub(r"```.*?```|`.*?`", "", text_of(page), flags=re.DOTALL)
    found = re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose)
    return [((page.parent / (target or page.name)).resolve(), anchor) for target, anchor in found]


def each_page(language=None):
    pages = [page for page in PAGES if language is None or blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.relative_to(ROOT).as_posix())


@each_page("python")
def test_python_snippets_run(page, tmp_path, monkeypatch):
    """A page's snippets run in order, and share their variables."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    variables = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        lines_before = "\n" * block.string.count("\n", 0, block.start(2))  # so that errors name the line
        exec(compile(lines_before + block[2], page, "exec"), variables)


@each_page("cmake")
def test_cmake_snippets_are_those_of_the_examples(page):
    """The checks build that project. Where it has a variable, a page may have any word."""
    project = text_of(ROOT / "cpp" / "examples" / "CMakeLists.txt")
    commands = (re.split(r"\$\{\w+\}", line.strip()) for line in project.splitlines())
    known = "|".join(r"\S+".join(map(re.escape, parts)) for parts in commands)
    assert [line for line in lines_in_blocks(page, "cmake") if not re.fullmatch(known, line)] == []


@linux_only
@each_page("sh")
def test_shell_snippets_are_run_by_the_checks_or_tried_here(page):
    if page.name == "install.md":
        assert "docs/install.md" in text_of(ROOT / ".ci" / "run")
        return
    for command in " && ".join(lines_in_blocks(page, "sh")).split(" && "):
        match shlex.split(command.removeprefix(".venv/bin/")):
            case ["python3", "-m", "venv", ".venv"] | ["pytest", *_]:  # .ci/run takes these from the README.
                assert page.name == "README.md"
            case ["pip", "install", "-r", requirements]:
                assert (ROOT / requirements).exists()
            case ["pip", "install", extra] if extra.startswith(".["):
                assert f"\n{extra[2:-1]} = [" in text_of(ROOT / "pyproject.toml")
            case ["pip", "install", peer]:
                assert peer in text_of(ROOT / "bench" / "requirements.txt").split()
            case ["python", example]:
                assert (ROOT / example).exists()
                assert f'run("{Path(example).stem}")' in text_of(Path(__file__).with_name("test_examples.py"))
            case ["python", "-m", benchmark, *arguments]:  # Too long to run, so it only reads its arguments.
                dry_run = "--list" if benchmark == "bench" else "--help"
                subprocess.run([sys.executable, "-m", benchmark, *arguments, dry_run], cwd=ROOT, check=True)
            case _:
                pytest.fail(f"Nothing tries `{command}`.")


@each_page()
def test_every_block_is_in_a_language_that_is_tested(page):
    """A `text` block is a diagram or output, and so has nothing to run."""
    assert {block[1] for block in blocks(page)} <= {"python", "cpp", "sh", "cmake", "text"}


@each_page()
def test_links_lead_to_files_and_headings(page):
    for target, anchor in links(page):
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target).lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


@each_page()
def test_the_source_files_that_a_page_names_exist(page):
    folders = ("cpp", "python", "tests", "bench", "cmake", "docs", ".ci")
    files = [path.as_posix() for folder in folders for path in (ROOT / folder).rglob("*.*")]
    names = re.findall(r"`([\w./]+\.(?:[ch]pp|py|cmake))`", text_of(page))
    assert [name for name in names if not any(file.endswith(f"/{name}") for file in files)] == []


def test_the_readme_leads_to_every_page():
    assert {page.resolve() for page in PAGES[1:]} <= {target for target, _ in links(PAGES[0])}
