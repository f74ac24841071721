"""A sweep of real processes that tests can stall, break and kill."""

import shutil
import socket
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

import psutil

from helpers import BARE, COMMAND, SAMPLES, cli, environment, install, mlflow_runs, wait_for

JOBLIB = "hydra/launcher=joblib"
# One fold, and the final model.
FITS_A_RUN = 2


class Sweep:
    def __init__(self, folder, *overrides, labels="a,b,c"):
        self.folder, self.labels, self.uri = folder, labels.split(","), None
        self.arguments = [
            "run",
            "-m",
            "model=trouble",
            f"model.label={labels}",
            "validator=holdout",
        ]
        self.arguments += [*BARE, *overrides]
        install(folder, "trouble", (SAMPLES / "trouble.py").read_text("utf-8"))

    @property
    def variables(self):
        return {"MLFLOW_TRACKING_URI": self.uri, "no_proxy": "127.0.0.1"} if self.uri else {}

    def run(self, *overrides, code=0):
        return cli(self.folder, *self.arguments, *overrides, code=code, **self.variables)

    def start(self, **options):
        return subprocess.Popen(
            [*COMMAND, *self.arguments],
            cwd=self.folder,
            env=environment(self.folder, **self.variables),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            **options,
        )

    @contextmanager
    def stalled_in(self, label):
        """Yield the command's process once it is fitting that run, and has stored the first."""
        stall = self.folder / f"stall_{label}"
        stall.touch()
        process = self.start()
        try:
            wait_for(lambda: self.fits()[label] and self.finished())
            yield process
        finally:
            stall.unlink()

    def log(self):
        path = self.folder / "fits.log"
        return [line.split() for line in path.read_text().splitlines()] if path.exists() else []

    def fits(self):
        return Counter(line[0] for line in self.log())

    def finished(self):
        return {p.parent.name: p.read_bytes() for p in self.folder.glob("results/runs/*/run.json")}

    def statuses(self):
        runs = mlflow_runs(self.folder, self.uri)
        return sorted((run.data.params.get("model.label", ""), run.info.status) for run in runs)

    def processes(self):
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("PYTHONPATH") == str(self.folder / "site"):
                    found.append(process)
        return found

    def assert_it_recovers(self):
        """The same command must finish, with nothing refitted, lost, doubled or left behind."""
        wait_for(lambda: not self.processes(), 30)
        kept = self.finished()
        self.run()
        assert kept.items() <= self.finished().items()
        assert len(self.finished()) == len(self.labels)
        assert self.statuses() == sorted((label, "FINISHED") for label in self.labels)
        wait_for(lambda: not self.processes(), 30)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def mlflow_server(folder, port):
    def answers():
        with suppress(OSError):
            connection = HTTPConnection("127.0.0.1", port, timeout=5)
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
        return False

    Path(folder).mkdir(exist_ok=True)
    command = [sys.executable, "-m", "mlflow", "server", "--workers", "1", "--port", str(port)]
    server = psutil.Popen(
        [*command, "--host", "127.0.0.1", "--backend-store-uri", "sqlite:///server.db"],
        cwd=folder,
        env=environment(folder, MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false"),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )

    def stop():
        with suppress(psutil.Error):
            for process in [*server.children(recursive=True), server]:
                process.kill()
        server.wait()

    try:
        wait_for(answers)
        yield stop
    finally:
        stop()


@contextmanager
def small_disk(folder):
    """Mount a file system that can really fill up. Yield whether that was allowed."""
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", folder]
    is_mounted = bool(shutil.which("mount")) and subprocess.run(mount).returncode == 0
    try:
        yield is_mounted
    finally:
        if is_mounted:
            subprocess.run(["umount", "-l", folder], check=True)
