"""Writes the reference: python.md from the installed package's docstrings, and cpp.md from the headers."""

from pathlib import Path

import from_docstrings
import from_headers

FOLDER = Path(__file__).parent
PAGES = {"python.md": from_docstrings.page, "cpp.md": from_headers.page}

if __name__ == "__main__":
    for name, page in PAGES.items():
        (FOLDER / name).write_text(page(), "utf-8", newline="\n")
