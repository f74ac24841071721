"""Install as users do, outside the checkout, and work in empty folders."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from browsing import needs_chromium
from clicking import from_a_workbook_to_a_design, serving_app, using_app
from helpers import ROOT, YEH, mlflow_runs

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("install")]


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    """Run a script with a new environment that holds the wheel and its dependencies alone."""
    home = tmp_path_factory.mktemp("install")
    variables = os.environ | {"PATH": f"{home}/venv/bin{os.pathsep}{os.environ['PATH']}"}

    def shell(script, folder):
        done = subprocess.run(
            ["bash", "-ec", script], cwd=folder, env=variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    for name in shell("git ls-files --cached --others --exclude-standard", ROOT).splitlines():
        (home / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, home / "source" / name)
    subprocess.run([sys.executable, "-m", "venv", home / "venv"], check=True)
    shell("pip wheel --no-deps ./source; pip install -c source/constraints.txt *.whl", home)
    shutil.rmtree(home / "source")
    return shell


def test_the_tutorial(shell, tmp_path):
    page = (ROOT / "docs/tutorial.md").read_text("utf-8")
    for name, content in re.findall(r"`(\w+\.csv)`:\n\n```csv\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).write_text(content, "utf-8")
    commands = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).splitlines()
    # The tests in a browser cover these two.
    commands = [line for line in commands if line.split()[1] not in ("app", "ui")]
    # As docs/data.md shares that data set.
    commands += ["concrete-bench new-plugin lab", "pip install ./lab", "rm conf/dataset/lab.yaml"]
    commands += ["concrete-bench run dataset=lab model=m5p"]
    printed = shell("\n".join(commands), tmp_path)
    assert "inside the tested domain" in printed
    assert "OUTSIDE the tested domain" in printed
    assert {run.info.status for run in mlflow_runs(tmp_path)} == {"FINISHED"}


@needs_chromium
def test_the_app(shell, tmp_path):
    command = [shell("which concrete-bench", tmp_path).strip()]
    (folder := tmp_path / "lab").mkdir()
    with serving_app(folder, command=command) as (address, _), using_app(address) as user:
        from_a_workbook_to_a_design(user)
        assert user.download("Download the mixes", tmp_path).stat().st_size


def test_a_new_plugin_scores_as_the_data_that_it_came_from(shell, tmp_path):
    shutil.copy(YEH, tmp_path)
    shell("concrete-bench new-plugin my_lab --from yeh.csv; pip install ./my_lab", tmp_path)
    (module,) = tmp_path.glob("my_lab/concrete*/__init__.py")
    assert len(module.read_text().splitlines()) <= 15
    shell(f"PYTHONPATH=. {sys.executable} -m pytest tests", tmp_path / "my_lab")
    shell("rm -r my_lab yeh.csv; concrete-bench run -m dataset=my_lab,yeh model=linear", tmp_path)
    first, second = (run.data.metrics["test_rmse"] for run in mlflow_runs(tmp_path))
    assert first == second == pytest.approx(10.5, abs=0.1)


def test_a_git_url(shell, tmp_path):
    shell(f"pip install --force-reinstall --no-deps git+{ROOT.as_uri()}", tmp_path)
    shell("concrete-bench run -m model=linear,m5p tuning=quick hydra/launcher=joblib", tmp_path)
    assert [run.info.status for run in mlflow_runs(tmp_path)] == ["FINISHED"] * 2
