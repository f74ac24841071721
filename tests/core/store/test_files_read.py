"""A change in any file that a model reads makes a new run. Real workers record the reads."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from concrete_bench import open_study, run_study
from concrete_bench.testing import example_data
from helpers import BARE, cli
from planning import fitted, key

PLUGINS = """
import sys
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

class Hidden(cb.Model):
    name = "hidden"
    def build(self, seed):
        sys.path.insert(0, "elsewhere")
        from helper import VALUE
        return DummyRegressor(strategy="constant", constant=VALUE)

class HiddenToo(Hidden):
    name = "hidden_too"
"""
FINDS_A_HELPER = """
import importlib.util
import sys
import concrete_bench as cb
from sklearn.dummy import DummyRegressor

{at_import}

class Helped(cb.Model):
    name = "helped"
    def build(self, seed):
        {at_fit}
        return DummyRegressor(strategy="constant", constant=helper.VALUE)
"""
BY_PATH = """
spec = importlib.util.spec_from_file_location("helper", "lib/helper.py")
helper = importlib.util.module_from_spec(spec)
spec.loader.exec_module(helper)
"""
COPYING_HOOK = """
from pathlib import Path
import concrete_bench as cb

@cb.hookimpl
def concrete_bench_after_run(folder):
    assert not list(folder.iterdir())
    (folder / "footer.txt").write_text(Path("footer").read_text())
"""
EDITED = """
import time
from pathlib import Path
import concrete_bench as cb
from sklearn.dummy import DummyRegressor

class Edited(cb.Model):
    name = "edited"
    def build(self, seed):
        time.sleep(0.05)  # A file's time is coarser than the clock's.
        Path(__file__).write_text("")
        return DummyRegressor()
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
    **{name: name for name in ("early", "once", "twice", "hidden", "hidden_too", "linear")},
}
Path(folder).mkdir(), Path("listed").mkdir(), Path("elsewhere").mkdir()
Path("elsewhere/helper.py").write_text("from deeper import VALUE")
rounds = []
for value, repeats in ((10, 2), (10, 2), (20, 1)):
    for file in ("tables/k.txt", "at_import", "remembered", f"listed/{value}"):
        Path(file).write_text(str(value))
    Path("elsewhere/deeper.py").write_text(f"VALUE = {value}")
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
    readers = ["joined", "listed", "early", "once", "twice", "hidden", "hidden_too"]
    assert {model: value for model, _, value in changed[:-1]} == dict.fromkeys(readers, 20)
    assert changed[-1] in first, "a model that reads none of them is reused"
    assert repeats == dict.fromkeys(readers, 1) | {"linear": 2}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("at_import", "at_fit"),
    [("", "sys.path.insert(0, 'lib'); import helper"), (BY_PATH, "")],
    ids=["on a changed sys.path", "by its path"],
)
def test_a_run_is_reused_just_while_a_helper_that_it_finds_is_unchanged(here, at_import, at_fit):
    Path("helped.py").write_text(FINDS_A_HELPER.format(at_import=at_import, at_fit=at_fit))
    Path("lib").mkdir()
    sweep = ["-m", "plugins=[helped.py]", "model=helped", "seed=0,1", "validator=holdout", *BARE]
    for value, to_fit in ((10, 2), (10, 0), (200, 2)):
        Path("lib/helper.py").write_text(f"VALUE = {value}")
        assert f"{to_fit} to fit" in cli(here, "run", *sweep)
    assert {result.predictions["predicted"][0] for result in open_study().results} == {200}


@pytest.mark.slow
def test_a_helper_counts_for_each_model_that_imports_it(here):
    source = FINDS_A_HELPER.format(at_import="", at_fit="sys.path.insert(0, 'lib'); import helper")
    for name in ("one", "two"):
        Path(f"{name}.py").write_text(source.replace('"helped"', repr(name)))
    Path("lib").mkdir()
    sweep = ["-m", "plugins=[one.py,two.py]", "model=one,two,linear", "validator=holdout", *BARE]
    for value, to_fit in ((10, 3), (200, 2)):
        Path("lib/helper.py").write_text(f"VALUE = {value}")
        assert f"{to_fit} to fit" in cli(here, "run", *sweep)


@pytest.mark.slow
def test_a_file_that_a_hook_reads_counts_too(here):
    Path("hooked.py").write_text(COPYING_HOOK)
    quick = {"validator": "holdout", "report": False, "figures": False, "quiet": True}
    names = []
    for text in ("old", "old", "new"):
        Path("footer").write_text(text)
        (result,) = run_study(example_data(), plugins="hooked.py", **quick).results
        assert (result.folder / "footer.txt").read_text() == text
        names.append(result.name)
    assert names[0] == names[1]


def test_a_run_whose_code_was_edited_meanwhile_is_not_reused_once_the_edit_is_undone(here):
    Path("edited.py").write_text(EDITED)
    keywords = {"plugins": "edited.py", "dataset": example_data(), "validator": "holdout"}
    (result,) = fitted("model=edited", **keywords)
    Path("edited.py").write_text(EDITED)
    assert key("model=edited", **keywords) != result.request.key


@pytest.mark.slow
def test_no_built_in_model_is_tied_to_a_file_of_this_machine(tmp_path):
    brief = [f"+options.model.{name}.generations=3" for name in ("mep", "mep_classic")]
    sweep = ["-m", "dataset=bacterial_simulated", "model=glob(*)", "validator=holdout"]
    cli(tmp_path, "run", *sweep, *brief, *BARE)
    # Repeats share a worker, where one could be charged with what another has read.
    cli(tmp_path, "run", "dataset=bacterial_simulated", "repeats=2", *BARE)
    records = [json.loads(path.read_bytes()) for path in tmp_path.glob("results/runs/*/run.json")]
    assert len(records) >= 16
    assert [record["files_read"] for record in records if record["files_read"]] == []
