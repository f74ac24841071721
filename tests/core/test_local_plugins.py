"""Plugins from the Python files that the setting ``plugins`` names."""

from pathlib import Path

import pytest

from concrete_bench import Model
from concrete_bench.core.registry import registry
from helpers import BARE, cli, mlflow_runs, refused
from planning import requests

pytestmark = pytest.mark.usefixtures("here")

MINE = """
import numpy as np
import concrete_bench as cb
from concrete_bench.estimators import TabularRegressor
from lab_constants import MARGIN

class Cautious(TabularRegressor):
    def _fit(self, matrix, y):
        self.mean_ = y.mean() - MARGIN

    def _predict(self, matrix):
        return np.full(len(matrix), self.mean_)

class Mine(cb.Model):
    name = "mine"

    def build(self, seed):
        return Cautious()

class Worst(cb.Metric):
    name = "worst"

    def compute(self, observed, predicted):
        return float(abs(observed - predicted).max())
"""
FILES = "[lab_constants.py,mine.py]"


@pytest.fixture
def files(here):
    Path("mine.py").write_text(MINE)
    Path("lab_constants.py").write_text("MARGIN = 5\n")


@pytest.mark.slow
def test_only_the_named_files_run_in_any_process(here, files, yeh):
    for name in ("other", "sitecustomize", "yaml", "catboost"):
        Path(f"{name}.py").write_text("open('was_run', 'w')")
    sweep = ["-m", "model=mine,linear", "validator.folds=2", "hydra/launcher=joblib", *BARE]
    cli(here, "run", f"plugins={FILES}", *sweep)
    assert all(run.data.metrics["test_worst"] > 20 for run in mlflow_runs(here))
    yeh.X.head(1).to_csv("new.csv", index=False)
    assert "--plugins" in cli(here, "predict", "mine", "new.csv", code=1)
    named = ["--plugins", "lab_constants.py", "--plugins", "mine.py"]
    assert f"line 2: {yeh.y.mean() - 5:.2f}" in cli(here, "predict", "mine", "new.csv", *named)
    assert "worst" in cli(here, "list", "metric", *named)
    assert not Path("was_run").exists()


def test_an_experiment_can_name_the_files_of_its_model_and_they_do_not_linger(files):
    Path("experiments").mkdir()
    Path("experiments/own.yaml").write_text(
        f"defaults: [{{override /model: mine}}]\nplugins: {FILES}"
    )
    assert requests("experiment=own")[0].spec.model.name == "mine"
    assert "mine" not in registry().names(Model)


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("faulty.py", "x = 1\n1 / 0", "broken_plugin: faulty.py, line 2: ZeroDivisionError"),
        ("faulty.py", "def (", "broken_plugin: SyntaxError.*line 1"),
        ("faulty.py", "import beside", "broken_plugin: Name beside.py among the plugins too"),
        (
            "faulty.py",
            "import concrete_bench as cb\nclass A(cb.Model): ...",
            "broken_plugin: A needs a name",
        ),
        ("random.py", "", "module_name_taken"),
        ("notes.txt", "", "no_file"),
    ],
)
def test_a_faulty_file_is_explained(name, source, message):
    Path("beside.py").touch()
    Path(name).write_text(source)
    with refused(message):
        requests(plugins=[name])
