"""The package that ``new-plugin`` writes. ``end_to_end/test_install.py`` installs one."""

import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from answering import command, save_as_lab
from concrete_bench import Dataset, load_dataset
from concrete_bench.core.local_plugins import with_local
from helpers import BARE, cli

pytestmark = pytest.mark.usefixtures("here")


def packaged_rows(name):
    """Load the data set from the module that the package's entry point names."""
    project = tomllib.loads(Path(name, "pyproject.toml").read_text("utf-8"))["project"]
    (module,) = project["entry-points"]["concrete_bench"].values()
    return with_local([f"{name}/{module}/__init__.py"]).create(Dataset, name).load()


def test_the_package_has_the_rows_of_the_card_without_its_folder():
    save_as_lab("lab")
    command("import", "lab.csv", "--yes")
    imported = load_dataset("lab")
    command("new-plugin", "lab")
    for file in ("lab.csv", "conf/dataset/lab.yaml"):
        Path(file).unlink()
    assert packaged_rows("lab").digest == imported.digest


def test_only_the_example_is_marked_as_simulated():
    save_as_lab("lab")
    command("new-plugin", "My-Lab", "--from", "lab.csv", "--yes")
    command("new-plugin", "example")
    assert [packaged_rows(name).simulated for name in ("My-Lab", "example")] == [False, True]


@pytest.mark.parametrize("arguments", ["thesis", "yeh", "../up", "new --from absent.csv"])
def test_a_refusal_writes_nothing(here, arguments):
    Path("thesis").mkdir()
    assert command("new-plugin", *arguments.split(), code=1).startswith("Error:")
    assert list(here.rglob("*")) == [here / "thesis"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["dataset", "model", "metric", "validator"])
def test_each_kind_comes_with_a_passing_test_and_a_command_that_runs(here, kind):
    command("new-plugin", "My-Own", "--kind", kind)
    subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd="My-Own", check=True)
    (module,) = Path("My-Own").glob("concrete_bench_*/__init__.py")
    (line,) = re.findall("^concrete-bench (run .*)", Path("My-Own/README.md").read_text(), re.M)
    assert "My-Own" in cli(here, *shlex.split(line), "--plugins", module, *BARE)
