"""Open the app in your browser: import a table, compare models, predict and design a mix.

It works in this folder, on the same cards and results as the other commands, and only this
computer can reach it.
"""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace

from concrete_bench.app.ports import free_port
from concrete_bench.cli.common import add_plugins_argument, add_results_argument

_DEFAULT_PORT = 8501


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of ``app`` to its parser."""
    add_results_argument(parser)
    add_plugins_argument(parser)
    parser.add_argument("--port", type=int, help=f"default: {_DEFAULT_PORT}, or any free port")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def execute(options: Namespace) -> int:
    """Serve the app until it is stopped."""
    port = free_port(options.port, _DEFAULT_PORT)
    # One BLAS thread, as in `predict` and `design`, whose numbers the app must reproduce.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

    from concrete_bench.app.server import serve
    from concrete_bench.app.workspace import Workspace

    serve(Workspace(options.output_dir, options.plugins), port, not options.no_browser)
