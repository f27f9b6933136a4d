"""The manual's Python snippets run, its links lead somewhere, and the example does its job."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def snippets(page):
    return list(re.finditer(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL))


@pytest.mark.parametrize("page", [page for page in PAGES if snippets(page)], ids=lambda page: page.name)
def test_snippets_run(page, tmp_path, monkeypatch):
    """A page's snippets run in order, and share their variables."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    variables = {"__name__": "__main__"}
    for snippet in snippets(page):
        lines_before = "\n" * snippet.string.count("\n", 0, snippet.start(1))  # so that errors name the line
        exec(compile(lines_before + snippet[1], page, "exec"), variables)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_headings(page):
    for target, anchor in re.findall(r"\]\(([\w./-]*)#([^)]+)\)", page.read_text("utf-8")):
        text = (page.parent / (target or page.name)).read_text("utf-8")
        headings = re.findall(r"^#+ (.*)", text.lower(), re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def test_photo_example_matches_scikit_learn(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["photo_colors.py", "--colors", "8", "--save", str(tmp_path / "out.png")])
    runpy.run_path(str(ROOT / "python" / "examples" / "photo_colors.py"), run_name="__main__")
    assert float(re.findall(r"([\d.]+)% of the pixels", capsys.readouterr().out)[0]) > 99
    assert (tmp_path / "out.png").stat().st_size > 1000
