"""Start the MLflow UI on this computer and print the address of the runs table."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from pathlib import Path

from concrete_bench.app.ports import HOST, free_port, is_answering
from concrete_bench.cli.common import add_plugins_argument, add_results_argument, listener_of
from concrete_bench.core.sweep.events import Event, Noted, Published
from concrete_bench.errors import UserError

_TITLE = "The runs"
_DEFAULT_PORT = 5000
_SECONDS_TO_START = 180


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of ``ui`` to its parser."""
    add_results_argument(parser)
    add_plugins_argument(parser)
    parser.add_argument("--port", type=int, help=f"default: {_DEFAULT_PORT}, or any free port")


def execute(options: Namespace) -> int:
    """Bring MLflow up to date with the results, and serve its UI until Ctrl-C.

    If the runs are tracked on an HTTP server, only print their address there.
    """
    from concrete_bench.core.processes import kill_descendants
    from concrete_bench.core.store.store import Store
    from concrete_bench.study import open_study
    from concrete_bench.tracking.backend import mlflow_environment
    from concrete_bench.tracking.publish import tracking
    from concrete_bench.tracking.view import runs_table_address

    store, listener = Store.existing(options.output_dir), listener_of(options)

    def pass_on_notes(event: Event) -> None:
        if isinstance(event, Noted):
            listener(event)

    open_study(options.output_dir, options.plugins, pass_on_notes).track()
    with tracking(store) as tracker:
        outcomes, backend = store.outcomes(), tracker.backend
        table = tracker.runs_table(
            outcomes[-1].request.mlflow_experiment if outcomes else "Default"
        )
    if backend.uri.startswith(("http://", "https://")):
        listener(Published(_TITLE, runs_table_address(backend.shown, *table, is_ours=False)))
        print("To keep the columns after Back or a reload, take the shared view as your own there.")
        return 0
    port, log = free_port(options.port, _DEFAULT_PORT), store.log("ui")
    command = [sys.executable, "-P", "-m", "concrete_bench.tracking.server", str(os.getpid())]
    command += ["server", "--workers", "1", "--host", HOST, "--port", str(port)]
    command += ["--app-name", "concrete-bench"]
    if backend.artifact_root:
        command += ["--default-artifact-root", backend.artifact_root, "--no-serve-artifacts"]
    # MLflow's job runners and gateway are for other uses, and take 2 GB.
    light = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_ENABLE_AI_GATEWAY": "false"}
    light |= {"MLFLOW_BACKEND_STORE_URI": backend.uri, "MLFLOW_LOGGING_LEVEL": "WARNING"}
    print("Starting the MLflow UI...", flush=True)
    log.parent.mkdir(exist_ok=True)
    with log.open("w") as output, suppress(KeyboardInterrupt):
        environment = os.environ | mlflow_environment() | light
        server = subprocess.Popen(command, stdout=output, stderr=output, env=environment)
        try:
            _wait_for_server(server, port, log)
            address = runs_table_address(f"http://{HOST}:{port}", *table, is_ours=True)
            listener(Published(_TITLE, address))
            print("Stop with Ctrl-C.", flush=True)
            server.wait()
            raise UserError(f"The MLflow UI stopped. Details: {log}", code="ui_stopped")
        finally:
            kill_descendants(server.pid)
            server.kill()
    return 0


def _wait_for_server(server: subprocess.Popen[bytes], port: int, log: Path) -> None:
    """Wait for the server's health check, and raise UserError if it exits or times out."""
    deadline = time.monotonic() + _SECONDS_TO_START
    while server.poll() is None and time.monotonic() < deadline:
        if is_answering(port, "/health"):
            return
        time.sleep(0.25)
    raise UserError(f"The MLflow UI did not start. Details: {log}", code="ui_stopped")
