"""The ``concrete-bench`` command. Each subcommand imports what it needs only when it runs."""

from __future__ import annotations

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from concrete_bench.core.files import os_error_text
from concrete_bench.core.processes import collect_garbage_seldom
from concrete_bench.errors import UserError
from concrete_bench.terminal.commands import terminal_text

if TYPE_CHECKING:
    from concrete_bench.core.sweep.events import Listener

#: The module of each command. The first line of its docstring is the command's help.
_COMMANDS = {
    "app": "app",
    "run": "run",
    "list": "list_plugins",
    "import": "import_file",
    "report": "report",
    "ui": "ui",
    "predict": "predict",
    "design": "design",
    "supplement": "supplement",
    "leaderboard": "leaderboard",
    "remove": "remove",
    "new-plugin": "new_plugin",
}
_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, print any error as one message, and return the exit code."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    try:
        return execute(arguments)
    except UserError as error:
        print(f"Error: {terminal_text(error.note)}", file=sys.stderr)
    except BrokenPipeError:
        # The reader, such as `head`, has closed the pipe. Python's flush at exit would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        print(f"Error: {os_error_text(error)}", file=sys.stderr)
    except KeyboardInterrupt:
        rest = " Finished runs are kept; the same command does the rest."
        print(f"Stopped.{rest if arguments[:1] == ['run'] else ''}", file=sys.stderr)
        return _INTERRUPTED
    return 1


def execute(arguments: Sequence[str], listener: Listener | None = None) -> int:
    """Run a command and return its exit code, leaving errors to the caller.

    Its events go to ``listener``, or are printed if there is none.
    """
    if not arguments or arguments[0] not in _COMMANDS:
        _top_level_parser().parse_args(arguments or ["--help"])
    command = _module(arguments[0])
    parser = argparse.ArgumentParser(
        f"concrete-bench {arguments[0]}",
        description=command.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    command.add_arguments(parser)
    options = parser.parse_intermixed_args(arguments[1:])
    options.typed, options.listener = list(arguments), listener
    collect_garbage_seldom()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    return command.execute(options)


def _top_level_parser() -> argparse.ArgumentParser:
    """Return the top-level parser, which only lists the commands."""
    parser = argparse.ArgumentParser(
        "concrete-bench",
        description="Compare concrete strength models on mixes that they have never seen.",
        epilog="Start with: concrete-bench app",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in _COMMANDS:
        commands.add_parser(name, help=str(_module(name).__doc__).splitlines()[0])
    return parser


def _module(command: str) -> ModuleType:
    return import_module(f"{__name__}.{_COMMANDS[command]}")
