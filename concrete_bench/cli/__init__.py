"""The ``concrete-bench`` command. Each subcommand imports what it needs only when it runs."""

from __future__ import annotations

import argparse
import io
import os
import signal
import sys
from collections.abc import Sequence

from concrete_bench.cli import (
    app,
    design,
    import_file,
    list_plugins,
    new_plugin,
    predict,
    remove,
    report,
    run,
    supplement,
    ui,
)
from concrete_bench.errors import UserError
from concrete_bench.system.os_errors import os_error_text
from concrete_bench.system.processes import collect_garbage_seldom

_COMMANDS = {
    "app": app,
    "run": run,
    "list": list_plugins,
    "import": import_file,
    "report": report,
    "ui": ui,
    "predict": predict,
    "design": design,
    "supplement": supplement,
    "remove": remove,
    "new-plugin": new_plugin,
}
_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="concrete-bench",
        description="Compare concrete strength models on mixes that they have never seen.",
        epilog="Start with: concrete-bench app",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    parsers = {}
    for name, module in _COMMANDS.items():
        parsers[name] = commands.add_parser(
            name,
            help=str(module.__doc__).splitlines()[0],
            description=module.__doc__,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        module.add_arguments(parsers[name])
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if not arguments or arguments[0] not in parsers:
        parser.parse_args(arguments or ["--help"])
    options = parsers[arguments[0]].parse_intermixed_args(arguments[1:])
    options.typed = arguments

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    collect_garbage_seldom()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return _COMMANDS[arguments[0]].execute(options)
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
    except BrokenPipeError:
        # Whoever reads the output, as `head` does, has had enough. Python would flush it again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        print(f"Error: {os_error_text(error)}", file=sys.stderr)
    except KeyboardInterrupt:
        rest = " Finished runs are kept; the same command does the rest." * (arguments[0] == "run")
        print(f"Stopped.{rest}", file=sys.stderr)
        return _INTERRUPTED
    return 1
