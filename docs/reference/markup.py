"""The Markdown that both pages are made of."""

import re
from collections.abc import Iterable, Sequence

NOTICE = "<!-- Made by docs/reference/generate.py. Edit the {source} instead. -->"


class UndocumentedError(Exception):
    """Something public lacks a description, or has one that disagrees with the code."""


def link(heading: str) -> str:
    """To a heading of the same page, by GitHub's rule for anchors."""
    return f"[`{heading}`](#{re.sub(r'[^a-z0-9_ -]', '', heading.lower()).replace(' ', '-')})"


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Nothing, if there are no rows."""
    lines = [f"| {' | '.join(_cell(text) for text in row)} |" for row in (head, *rows)]
    return "\n".join([lines[0], "|---" * len(head) + "|", *lines[1:]]) if len(lines) > 1 else ""


def joined(parts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, parts))


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")
