"""A study from a script with no ``__main__`` guard, then from the command line and from here."""

import json
import re
import subprocess
import sys

import pytest

from concrete_bench import open_study
from helpers import BARE, ROOT, cli, mlflow_runs

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("python")]

SCRIPT = """
import json, logging, os
import numpy as np, psutil
from sklearn.base import BaseEstimator
import concrete_bench as cb
from concrete_bench.testing import example_data

print("STARTED")
logging.basicConfig(level=logging.WARNING)

def surroundings():
    loggers = map(logging.getLogger, ["", "mlflow", "alembic", "optuna", "sqlalchemy.engine"])
    shown = lambda logger: [h for h in logger.handlers if type(h) is not logging.NullHandler]
    state = [(logger.level, shown(logger), logger.propagate) for logger in loggers]
    return state, [name for name in os.environ if name.startswith("MLFLOW")]

class Offset(BaseEstimator):
    def fit(self, X, y):
        self.mean_ = y.mean() + OFFSET

    def predict(self, X):
        return np.full(len(X), self.mean_)

class Worst(cb.Metric):
    name = "worst"

    def compute(self, observed, predicted):
        return float(abs(observed - predicted).max())

before, biases = surroundings(), []
for OFFSET in (0, 100, 100):
    study = cb.run_study(
        "bagasse_simulated", [Offset(), "linear"], repeats=2, plugins=[Worst], figures=False,
        overrides=["validator.folds=2", "hydra/launcher=joblib"],
    )
    biases.append(study.scores.set_index("model").loc["offset", "test_bias"])
left = [p.cmdline() for p in psutil.Process().children(recursive=True)]
facts = {
    "biases": biases,
    "worst": study.scores["test_worst"].tolist(),
    "undisturbed": surroundings() == before,
    "left": [words for words in left if "resource_tracker" not in " ".join(words)],
}
json.dump(facts, open("facts.json", "w"))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("script")
    (folder / "script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, "script.py"], cwd=folder, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    (folder / "printed.txt").write_text(done.stdout, "utf-8")
    return folder


def test_a_changed_estimator_is_fitted_again_and_an_unchanged_one_is_not(folder):
    printed = (folder / "printed.txt").read_text("utf-8")
    assert printed.count("STARTED") == 1
    assert re.findall(r"(\d) to fit", printed) == ["4", "2", "0"]
    assert "offset was scored but not saved" in printed
    facts = json.loads((folder / "facts.json").read_text())
    assert facts["biases"] == pytest.approx([0, 100, 100], abs=0.5)
    assert facts["worst"][0] < 100 < facts["worst"][1]


def test_the_program_is_left_as_it_was(folder):
    facts = json.loads((folder / "facts.json").read_text())
    assert (facts["undisturbed"], facts["left"]) == (True, [])


def test_the_command_line_shares_its_runs(folder):
    line = ["dataset=bagasse_simulated", "validator.folds=2", "repeats=2", *BARE]
    assert "0 to fit, 2 finished" in cli(folder, "run", *line)


def test_each_repeat_is_a_run_in_mlflow_and_the_scores_are_their_means(folder):
    runs = [run.data for run in mlflow_runs(folder) if run.data.params["model"] == "linear"]
    assert {(r.params["seed"], r.params["validator.seed"]) for r in runs} == {
        ("0", "0"),
        ("1", "1"),
    }
    row = open_study(folder / "results").scores.iloc[0]
    assert (row["model"], row["repeats"], row["origin"]) == ("linear", 2, "simulated")
    pooled = {
        name for name in runs[0].metrics if not name.startswith("fold/") and "_seconds" not in name
    }
    for name in pooled - {"test_worst", "train_worst", "test_worst_std"}:
        mean = (runs[0].metrics[name] + runs[1].metrics[name]) / 2
        assert row[name] == pytest.approx(mean, nan_ok=True), name


def test_the_report_and_a_notebook_show_the_pooled_leaderboard(folder):
    study = open_study(folder / "results")
    mean, spread = study.scores.loc[0, ["test_rmse", "test_rmse_repeat_std"]]
    page = study.report.read_text("utf-8")
    assert "Linear regression is the best model" in page
    assert f"with a mean RMSE of {mean:#.3g} MPa (SD {spread:#.3g}" in page
    assert "report plugin" not in page
    shown = study._repr_html_()
    assert re.search(rf"linear</td>\s*<td>{mean:.3f}</td>\s*<td>{spread:.3f}", shown)
    assert "SIMULATED" in shown


def test_the_examples_of_the_manual(tmp_path):
    page, tutorial = ((ROOT / f"docs/{n}.md").read_text("utf-8") for n in ("python", "tutorial"))
    (tmp_path / "lab.csv").write_text(re.findall(r"```csv\n(.*?)```", tutorial, re.DOTALL)[0])
    (tmp_path / "examples.py").write_text(
        "".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    )
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/config.yaml").write_text("validator: {folds: 2}\nfigures: false\n")
    subprocess.run([sys.executable, "examples.py"], cwd=tmp_path, check=True)
    runs = mlflow_runs(tmp_path)
    assert {run.info.status for run in runs} == {"FINISHED"}
    assert sum(run.data.params.get("model") == "stacking_regressor" for run in runs) == 6
