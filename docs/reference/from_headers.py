"""The C++ reference, from the public headers and their /// comments.

It reads only the plain style that the headers keep: a declaration starts on a line of its own, and its
comment is above it or after it. A function without a comment shares that of the function just above it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from markup import NOTICE, UndocumentedError, joined, link, table

HEADERS = Path(__file__).parents[2] / "cpp" / "include" / "covey"

INTRODUCTION = """\
Everything is in the namespace `covey`, and `<covey/covey.hpp>` includes it all. [covey in C++](../cpp.md)
explains calls, views and errors. Each topic's page in the [manual](../../README.md#manual) has examples, time
and memory."""

_TYPE = re.compile(r"(?:template <.*> )?(?:struct|class|enum class) (\w+)[^;]*\{$")


@dataclass
class Declaration:
    name: str
    forms: list[str]
    """Its code, followed by that of the functions that share its comment."""
    comment: str
    members: list["Declaration"] = field(default_factory=list)


def page() -> str:
    texts = {path.name: path.read_text("utf-8") for path in sorted(HEADERS.glob("*.hpp"))}
    headers = {name: read(text) for name, text in texts.items() if "namespace covey {" in text}
    contents = [(link(name), ", ".join(link(it.name) for it in found)) for name, found in headers.items()]
    parts = [NOTICE.format(source="headers"), "# C++ reference", INTRODUCTION]
    parts.append(table(("Header", "Declares"), contents))
    for name, declarations in headers.items():
        opening = takewhile(lambda line: line.startswith("//"), texts[name].splitlines())
        parts += [f"## {name}", "\n".join(line[3:] for line in opening)]
        for declaration in declarations:
            parts += [f"### {declaration.name}", _code(declaration), declaration.comment]
            parts += _member_tables(declaration, "Member")
    return joined(parts) + "\n"


def _member_tables(declaration: Declaration, head: str) -> Iterator[str]:
    rows = [(_code(member), member.comment) for member in declaration.members]
    yield table(
        (head.replace("Member", "Value") if "enum" in declaration.forms[0] else head, "Meaning"), rows
    )
    for member in declaration.members:
        yield from _member_tables(member, f"Member of `{member.name}`")


def _code(declaration: Declaration) -> str:
    return "<br>".join(f"`{form}`" for form in declaration.forms)


def read(header: str) -> list[Declaration]:
    return _scope(iter(header.partition("namespace covey {\n")[2].splitlines()))


def _scope(lines: Iterator[str]) -> list[Declaration]:
    """The public declarations up to the closing brace."""
    found: list[Declaration] = []
    above: list[str] = []
    is_public, follows_function = True, False
    for line in map(str.strip, lines):
        if line.startswith("}"):
            break
        if line.startswith("///"):
            above.append(line[4:])
        elif line in ("public:", "private:"):
            is_public = line == "public:"
        elif not line or line.startswith("//"):
            follows_function = False
        else:
            declaration = _declaration(line, lines, " ".join(above))
            is_function = _is_function(declaration.forms[0])
            above.clear()
            if is_public and declaration.comment:
                found.append(declaration)
            elif is_public and is_function and follows_function:
                found[-1].forms += declaration.forms
            elif is_public:
                raise UndocumentedError(f"'{declaration.forms[0]}' has no /// comment.")
            follows_function = is_function
    return found


def _declaration(line: str, lines: Iterator[str], comment: str) -> Declaration:
    code = ""
    while True:
        code = f"{code} {line.partition('//')[0].strip()}".strip()
        if after := line.partition("///< ")[2]:
            # A sentence, unless it opens with a name such as "k-means" or "k × d".
            comment = re.sub(r"^[a-z](?=[a-z]| [A-Za-z])", lambda first: first[0].upper(), after) + "."
        if kind := _TYPE.match(code):
            return Declaration(kind[1], [code.removesuffix(" {")], comment, _scope(lines))
        is_closed = code.count("{") == code.count("}") and code.count("(") == code.count(")")
        if is_closed and (code[-1] in ";}" or re.fullmatch(r"\w+,", code)):
            break
        line = next(lines)
    code = re.split(r"(?<=\)) : |(?<![=,]) \{", code)[0] if _is_function(code) else code
    code = code.rstrip(";,").replace("( ", "(").removesuffix(" = default")
    return Declaration(re.findall(r"\w+", re.split(r"\(| = ", code)[0])[-1], [code], comment)


def _is_function(code: str) -> bool:
    outside_templates = re.sub(r"<.*>", "", re.split(r"(?<!operator) = ", code)[0].replace("> ", ">\n"))
    return "(" in outside_templates and not code.startswith("using")
