"""What many tests share: paths, the real command, and a stand-in for an installed plugin."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SAMPLES = ROOT / "tests" / "samples"
YEH = ROOT / "plugins" / "concrete_bench_standard" / "data" / "yeh.csv"
COMMAND = [sys.executable, "-P", "-m", "concrete_bench"]
#: Overrides for tests that are not about the report.
BARE = ("figures=false", "report=false")
#: A lb/yd³ in kg/m³, and a psi in MPa, written out so that they check the product's own.
KG_A_POUND, PSI = 0.5932764, 0.006894757


def outside_file(relative):
    """Return a public file that cannot be shipped here, or skip the test."""
    path = ROOT.parent / "shared" / "data" / relative
    if not path.exists():
        pytest.skip(f"{relative} may not be redistributed, and is not beside this checkout")
    return path


@contextmanager
def refused(expected):
    """Expect a ``UserError`` with this code. Write ``code: pattern`` to check values too."""
    from concrete_bench import UserError

    code, _, pattern = expected.partition(": ")
    with pytest.raises(UserError, match=pattern or None) as caught:
        yield caught
    assert caught.value.code == code, caught.value


def settings_of(note):
    """Gather the settings that a note's or an error's remedies name."""
    return {name: value for remedy in note.remedies for name, value in remedy.settings.items()}


def environment(folder, **extra):
    """Make the folder's ``site`` visible, as if its packages were installed."""
    return os.environ | {"PYTHONPATH": str(Path(folder, "site"))} | extra


def cli(folder, *arguments, code=0, **variables):
    """Run ``concrete-bench`` as a user would, and return all that it printed."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        cwd=folder,
        env=environment(folder, **variables),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=900,
    )
    assert done.returncode == code, done.stdout
    assert "Traceback" not in done.stdout, done.stdout
    return done.stdout


def install(folder, name, source):
    """Give a module a real entry point in the folder's ``site``."""
    info = Path(folder, "site", f"{name}-1.0.dist-info")
    info.mkdir(parents=True, exist_ok=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[concrete_bench]\n{name} = {name}\n")
    (info.parent / f"{name}.py").write_text(source, encoding="utf-8")


def mlflow_client(folder, uri=None):
    from mlflow import MlflowClient

    return MlflowClient(uri or f"sqlite:///{Path(folder, 'results', 'mlflow.db')}")


def mlflow_runs(folder, uri=None, with_trials=False):
    client = mlflow_client(folder, uri)
    runs = client.search_runs([e.experiment_id for e in client.search_experiments()])
    return [run for run in runs if with_trials or run.data.tags.get("standing") != "trial"]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value
