"""A change in any file that a model reads makes a new run. Real workers record the reads."""

import json
import subprocess
import sys

import pytest

from helpers import BARE, cli

PLUGINS = """
from functools import cache
from pathlib import Path
import concrete_bench as cb
from sklearn.dummy import DummyRegressor

AT_IMPORT = float(Path(__file__).with_name("at_import").read_text())

@cache
def remembered():
    return float(Path("remembered").read_text())

class Early(cb.Model):
    name = "early"
    def build(self, seed):
        return DummyRegressor(strategy="constant", constant=AT_IMPORT)

class Once(cb.Model):
    name = "once"
    def build(self, seed):
        return DummyRegressor(strategy="constant", constant=remembered())

class Twice(Once):
    name = "twice"
"""
SCRIPT = """
import json
from pathlib import Path
import numpy as np
import concrete_bench as cb
from concrete_bench.testing import example_data

class Reading:
    def __init__(self, read):
        self.read = read
    def fit(self, X, y):
        print("fitted", file=open("diary.txt", "a"))
        self.value = float(self.read())
    def predict(self, X):
        return np.full(len(X), self.value)

folder = "tables"
models = {
    "joined": Reading(lambda: open(f"{folder}/k.txt").read()),
    "listed": Reading(lambda: 10 * len(list(Path("listed").iterdir()))),
    **{name: name for name in ("early", "once", "twice", "linear")},
}
Path(folder).mkdir(), Path("listed").mkdir()
rounds = []
for value, repeats in ((10, 2), (10, 2), (20, 1)):
    for file in ("tables/k.txt", "at_import", "remembered", f"listed/{value}"):
        Path(file).write_text(str(value))
    study = cb.run_study(
        example_data(), models, validator="holdout", repeats=repeats, plugins=["mine.py"],
        report=False, figures=False, quiet=True,
    )
    rounds.append([[r.spec.model.name, r.name, r.predictions.predicted[0]] for r in study.results])
left = cb.open_study().scores.set_index("model")["repeats"].to_dict()
json.dump([rounds, left], open("facts.json", "w"))
"""


@pytest.mark.slow
def test_a_changed_file_is_fitted_again_and_replaces_the_old_repeats(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGINS)
    (tmp_path / "script.py").write_text(SCRIPT)
    subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True)
    (first, again, changed), repeats = json.loads((tmp_path / "facts.json").read_text())
    assert first == again
    readers = ["joined", "listed", "early", "once", "twice"]
    assert {model: value for model, _, value in changed[:-1]} == dict.fromkeys(readers, 20)
    assert changed[-1] in first, "a model that reads none of them is reused"
    assert repeats == dict.fromkeys(readers, 1) | {"linear": 2}


@pytest.mark.slow
def test_no_built_in_model_is_tied_to_a_file_of_this_machine(tmp_path):
    brief = [f"+options.model.{name}.generations=3" for name in ("mep", "mep_classic")]
    sweep = ["-m", "dataset=bacterial_simulated", "model=glob(*)", "validator=holdout"]
    cli(tmp_path, "run", *sweep, *brief, *BARE)
    records = [json.loads(path.read_bytes()) for path in tmp_path.glob("results/runs/*/run.json")]
    assert len(records) >= 16
    assert [record["files_read"] for record in records if record["files_read"]] == []
