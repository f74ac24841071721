"""Write reference.md from the docstrings of the public interface and the hooks."""

from __future__ import annotations

import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import docstring_parser

import concrete_bench
from concrete_bench.core import hookspecs

PAGE = Path(__file__).with_name("reference.md")
MODULES = ("estimators", "measures", "testing", "compiling")
OPENING = """# Reference

Made from the docstrings by `make reference`. [Python](python.md) and [plugins](plugins.md) show
these names at work. The modules `arrays` and `columns` hold only types and constants.

[Hooks](#hooks) · [Events](#events) · [concrete_bench](#concrete_bench) · """
_HEADINGS = {"param": "Parameter", "attribute": "Attribute"}


def reference() -> str:
    """Return the text of the page."""
    links = " · ".join(f"[{name}](#concrete_bench{name})" for name in MODULES)
    parts = [OPENING + links]
    for title, module in (("Hooks", hookspecs), ("Events", concrete_bench.events)):
        parts += [f"## {title}", *_module(module)]
    parts.append("## concrete_bench")
    others = []
    for name in sorted(concrete_bench.__all__, key=str.casefold):
        member = getattr(concrete_bench, name)
        if inspect.isfunction(member) or type(member) is type:
            parts += _entry(name, member)
        elif not inspect.ismodule(member):
            others.append(f"`{name}`")
    parts += ["### Constants and types", ", ".join(others) + "."]
    for name in MODULES:
        parts += [f"## concrete_bench.{name}", *_module(import_module(f"concrete_bench.{name}"))]
    return "\n\n".join(filter(None, parts)) + "\n"


def _module(module: ModuleType) -> Iterator[str]:
    yield from _docstring(module.__doc__)
    for name, member in vars(module).items():
        is_own = f"{getattr(member, '__module__', '')}.".startswith(f"{module.__name__}.")
        if is_own and callable(member) and not name.startswith("_"):
            yield from _entry(name, member)


def _entry(name: str, member: Any) -> Iterator[str]:
    yield f"### `{name}`"
    if inspect.isfunction(member):
        yield f"`{name}{_signature(member)}`"
    yield from _docstring(member.__doc__)
    summaries = []
    for part, own in vars(member).items() if inspect.isclass(member) else ():
        is_property = isinstance(own, property | cached_property)
        if part.startswith("_") or not (is_property or inspect.isroutine(own)) or not own.__doc__:
            continue
        if is_property:
            summaries.append(f"| `{part}` | {_cell(own.__doc__)} |")
        else:
            yield f"#### `{name}.{part}{_signature(getattr(member, part))}`"
            yield from _docstring(own.__doc__)
    if summaries:
        yield "\n".join([f"| Property of `{name}` | |", "|---|---|", *summaries])


def _signature(function: Any) -> str:
    signature = inspect.signature(function)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name != "self"
    ]
    bare = str(signature.replace(parameters=parameters, return_annotation=signature.empty))
    return re.sub(r"<function (\w+) at \w+>", r"\1", bare)


def _docstring(text: str | None) -> Iterator[str]:
    description, _, examples = inspect.cleandoc(text or "").partition("Examples\n--------\n")
    parsed = docstring_parser.parse(description, docstring_parser.DocstringStyle.NUMPYDOC)
    yield from _paragraphs(parsed.description or "")
    for kind, heading in _HEADINGS.items():
        rows = [
            f"| `{_cell(entry.arg_name)}` | {_cell(entry.type_name)} | {_cell(entry.description)} |"
            for entry in parsed.params
            if entry.args[0] == kind
        ]
        if rows:
            yield "\n".join([f"| {heading} | Type | |", "|---|---|---|", *rows])
    for title, entries in (("Returns", parsed.many_returns), ("Raises", parsed.raises)):
        for entry in entries:
            yield f"**{title}** `{entry.type_name}`. {_cell(entry.description)}".strip()
    yield from _paragraphs(examples)


def _paragraphs(text: str) -> Iterator[str]:
    """Yield paragraphs as Markdown, with doctests and literal blocks as code."""
    for paragraph in re.split(r"\n\n(?! )|(?<=::)\n\n", text.strip("\n")):
        if paragraph.startswith((">>>", " ")):
            yield f"```python\n{textwrap.dedent(paragraph)}\n```"
        elif paragraph != "::":
            yield paragraph.replace("``", "`").replace("::", ":")


def _cell(text: str | None) -> str:
    return " ".join((text or "").split()).replace("``", "`").replace("|", "\\|")


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8", newline="\n")
