"""Show the data sets, models, metrics, validators, reports and experiments."""

from __future__ import annotations

import shutil
import sys
import textwrap
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from concrete_bench.cli.common import add_plugins_argument
from concrete_bench.core.interfaces import Dataset, Model
from concrete_bench.core.local_plugins import with_local
from concrete_bench.core.registry import Registration, defaults
from concrete_bench.errors import one_line

_KINDS = ("dataset", "model", "metric", "validator", "report")
_NAME_WIDTH = 24
_SYMBOLS = " (P is predicted; O and M are both the observed, or measured, value)"
_PRESET_GROUPS = ("tuning", "experiment")


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of ``list`` to its parser."""
    kinds = [*_KINDS, *_PRESET_GROUPS]
    parser.add_argument("kind", nargs="?", choices=kinds, help="show only this kind")
    add_plugins_argument(parser)


def execute(options: Namespace) -> int:
    """Print the plugins and presets of each kind, then any problems in loading plugins."""
    from concrete_bench.core.config.presets import presets

    plugins = with_local(options.plugins)
    for kind in (kind for kind in _KINDS if options.kind in (None, kind)):
        print(f"\n{kind}{_SYMBOLS if kind == 'metric' else ''}")
        for (its_kind, name), entries in sorted(plugins.entries.items()):
            if its_kind == kind:
                _print_row(name, list(_describe(entries[0])))
    for group in (group for group in _PRESET_GROUPS if options.kind in (None, group)):
        print(f"\n{group}")
        for name, path in presets(group).items():
            lines = path.read_text("utf-8", "replace").splitlines()
            _print_row(name, [" ".join(line[1:].strip() for line in lines[:2] if line[:1] == "#")])
    for problem in plugins.problems:
        print(f"\nProblem: {problem}")
    return 0


def _describe(entry: Registration) -> Iterator[str]:
    """Yield the paragraphs that describe a plugin: its summary, requirements and options."""
    cls = entry.cls
    summary = (cls.__doc__ or "").strip().partition("\n")[0]
    # A dataclass without a docstring is given its signature as one.
    yield "" if summary.startswith(f"{cls.__name__}(") else summary
    if entry.missing_libraries:
        yield f"not installed: pip install {' '.join(entry.missing_libraries)}"
    options = defaults(cls)
    if issubclass(cls, Dataset):
        try:
            about = cls.about()
        except Exception as error:
            yield f"BROKEN: {one_line(error)}"
            return
        origin = "SIMULATED" if about.origin == "simulated" else about.origin
        yield "; ".join(filter(None, [about.size, origin, about.licence]))
        yield about.citation
        if about.targets:
            options["target"] = "|".join(about.targets)
    if issubclass(cls, Model) and cls.max_rows:
        yield f"at most {cls.max_rows:,} rows"
    yield " ".join(f"{name}={_as_override(value)}" for name, value in options.items())


def _as_override(value: object) -> str:
    """Format a value as it is typed in a Hydra override."""
    if isinstance(value, tuple | list):
        return f"[{','.join(map(_as_override, value))}]"
    return (
        "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    )


def _print_row(name: str, paragraphs: list[str]) -> None:
    """Print a name, with its paragraphs wrapped in a column beside it."""
    columns = shutil.get_terminal_size().columns if sys.stdout.isatty() else 1000
    width = max(30, columns - _NAME_WIDTH - 3)
    lines = [line for text in paragraphs for line in textwrap.wrap(text, width)] or [""]
    for position, line in enumerate(lines):
        print(f"  {'' if position else name:<{_NAME_WIDTH - 1}} {line}".rstrip())
