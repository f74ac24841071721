"""The core works with no product around it, and a third party attaches as the product does."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from concrete_bench import events, open_study, run_study
from concrete_bench.core.local_plugins import with_local
from concrete_bench.testing import example_data
from helpers import BARE, cli, install, mlflow_runs, refused
from planning import fitted, key

TOY = """
import json, sys
import numpy as np
import pandas as pd
import concrete_bench as cb

class Line(cb.Dataset):
    name = "line"
    def load(self):
        x = np.arange(1.0, 21)
        return cb.Data(pd.DataFrame({"x": x}), pd.Series(2 * x, name="y"))

class Constant(cb.Model):
    name = "constant"
    def build(self, seed):
        from sklearn.dummy import DummyRegressor
        return DummyRegressor()

class Halves(cb.Validator):
    name = "halves"
    def split(self, data):
        return [cb.Split.testing(np.arange(len(data)) >= 10)]

class Worst(cb.Metric):
    name = "worst"
    def compute(self, observed, predicted):
        return float(abs(predicted - observed).max())

@cb.hookimpl
def concrete_bench_after_run(folder):
    (folder / "modules.json").write_text(json.dumps(list(sys.modules)))
"""
CORE_ALONE = """
import json, sys
from concrete_bench.core.config.launch import compose_study
from concrete_bench.core.sweep.execute import Sweep

heard = []
overrides = "plugins=[toy.py] dataset=line model=constant validator=halves seed=0,1".split()
with compose_study(overrides, multirun=True) as composed:
    sweep = Sweep(composed, heard.append)
    sweep.run()
    scores = [result.scores.test for result in sweep.results]
print(json.dumps([scores, [type(event).__name__ for event in heard], list(sys.modules)]))
"""
THIRD_PARTY = """
import concrete_bench as cb

@cb.hookimpl
def concrete_bench_after_fold(fold):
    return {"exceeds_50_mpa": fold.predicted > 50}

@cb.hookimpl
def concrete_bench_after_run(run, folder):
    (folder / "rows.txt").write_text(f"{run.model.name} {len(run.predictions)}")
"""


def test_a_sweep_needs_only_the_core_and_a_toy_plugin(tmp_path):
    (tmp_path / "toy.py").write_text(TOY)
    alone = os.environ | {"CONCRETE_BENCH_NO_AUTOLOAD": "1"}
    printed = subprocess.check_output([sys.executable, "-c", CORE_ALONE], cwd=tmp_path, env=alone)
    scores, heard, modules = json.loads(printed)
    # The first ten rows have a mean of 11, and the last is 40.
    assert scores == [{"worst": 29.0}] * 2
    steps = [name for name in heard if name != "Progressed"]
    assert steps == ["Planned", "RunEnded", "RunEnded", "FittingEnded", "Scored"]
    in_worker = json.loads(next(tmp_path.glob("results/runs/*/modules.json")).read_text())
    names = {".".join(name.split(".")[:2]) for name in [*modules, *in_worker]}
    ours = {name.removeprefix("concrete_bench.") for name in names if "concrete_bench" in name}
    public = {"arrays", "columns", "compiling", "errors", "estimators", "measures", "notes"}
    others = {name for name in ours if not name.startswith("__editable__")} - public
    assert others == {"concrete_bench", "concrete", "conf", "core", "experiments"}
    assert not {"matplotlib", "mlflow", "streamlit", "sympy"} & names


@pytest.mark.slow
def test_an_installed_plugin_adds_a_check_to_each_fold_and_a_file_to_each_run(here):
    install(here, "third_party", THIRD_PARTY)
    printed = cli(here, "run", "validator.folds=3", *BARE)
    (result,), (logged,) = open_study().results, mlflow_runs(here)
    rows = result.predictions
    assert (rows["exceeds_50_mpa"] == (rows["predicted"] > 50)).all()
    share = (rows.groupby("mix")["predicted"].max() > 50).mean()
    assert 0 < share < 1
    assert logged.data.metrics["test_exceeds_50_mpa"] == pytest.approx(share)
    assert "exceeds 50 mpa" in printed
    assert (result.folder / "rows.txt").read_text() == "linear 1030"
    assert len(list(here.glob("results/mlartifacts/**/artifacts/rows.txt"))) == 1


def with_hook(hook, body):
    """Write a plugin file with one hook, and return the keywords of a quick study that uses it."""
    source = f"import concrete_bench as cb\n@cb.hookimpl\ndef concrete_bench_{hook}:\n    {body}\n"
    Path("hooked.py").write_text(source)
    return {"plugins": "hooked.py", "dataset": example_data(), "validator.folds": 2}


def test_a_run_is_fitted_again_when_its_checks_change(here):
    keys = {key(**with_hook("after_fold(fold)", f"return {{'low': {n}}}")) for n in (0, 1)}
    plain = key("validator.folds=2", dataset=example_data())
    assert len({*keys, plain}) == 3
    assert key(**with_hook("after_sweep(sweep)", "pass")) == plain


@pytest.mark.parametrize(
    "body",
    [
        "return 1 / 0",
        "return {'predicted': True}",
        "return {'rmse': True}",
        "return {'falls_with_age': False}",
        "return {'two words': True}",
        "return {'too_strong': fold.predicted}",
        "return fold.predicted > 50",
    ],
)
def test_a_check_that_cannot_be_made_fails_the_run(here, body):
    with refused("check_failed"):
        fitted(**with_hook("after_fold(fold)", body))


@pytest.mark.parametrize("marks", ["[True, False]", "fold.predicted[:, None] > 50"])
def test_a_check_of_the_wrong_shape_is_told_the_number_of_rows(here, marks):
    with refused(r"check_failed: each of the \d+ test rows"):
        fitted(**with_hook("after_fold(fold)", f"return {{'odd': {marks}}}"))


@pytest.mark.parametrize(
    "body",
    [
        "(folder / 'a.txt').touch(); 1 / 0",
        "(folder / 'a.txt').touch(); (folder / 'Predictions.csv').touch()",
        "(folder / 'a.txt').mkdir()",
    ],
)
def test_files_that_cannot_be_added_cost_no_fit_and_replace_nothing(here, body):
    (result,) = fitted(**with_hook("after_run(folder)", body))
    assert [note.code for note in result.record.notes] == ["export_failed"]
    assert not (result.folder / "a.txt").exists()
    assert np.isfinite(result.predictions["predicted"]).all()
    assert result.has("formula.txt"), "the other hooks go on"


@pytest.mark.parametrize("hook", ["after_folds(fold)", "after_fold(model)"])
def test_a_mistyped_hook_is_refused(here, hook):
    with_hook(hook, "pass")
    with refused("broken_plugin: concrete_bench_after_fold"):
        with_local(["hooked.py"])


@pytest.mark.slow
def test_a_sweep_says_that_an_installed_plugin_is_broken(here):
    install(here, "third_party", THIRD_PARTY.replace("after_fold(", "after_folds("))
    printed = cli(here, "run", "validator=holdout", *BARE)
    assert re.search("third_party.* is broken.*after_folds.*go without it", printed, re.DOTALL)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "error"),
    [
        ("yield int", "TypeError"),
        ("yield; len(1)", "TypeError"),
        ("yield __import__('sys').exit", "SystemExit"),
    ],
)
def test_a_sweeps_context_that_fails_costs_no_run(here, body, error):
    keywords = with_hook("during_sweep()", "return contextmanager(listening)()")
    with Path("hooked.py").open("a") as file:
        file.write(f"from contextlib import contextmanager\ndef listening():\n    {body}\n")
    heard = []
    with refused(f"hook_failed: hooked.py.*{error}"):
        run_study(**keywords, figures=False, report=False, on_event=heard.append)
    kinds = [type(event) for event in heard]
    assert events.RunEnded in kinds and events.Published in kinds
    assert events.Noted not in kinds, "the error is given once"


@pytest.mark.slow
def test_a_broken_hook_fails_the_sweep_once_the_others_have_published(here, capsys):
    heard, keywords = [], with_hook("after_sweep()", "1 / 0")
    with refused("hook_failed: hooked.py.*ZeroDivisionError"):
        run_study(**keywords, figures=False, output_dir="other", on_event=heard.append)
    published = {event.title: event for event in heard if isinstance(event, events.Published)}
    assert list(published) == ["Report", "MLflow"]
    assert published["MLflow"].how_to_open.settings == {
        "output_dir": "other",
        "plugins": ["hooked.py"],
    }
    assert heard[0] == events.Planned(runs=1, to_fit=1, reused=0)
    assert capsys.readouterr().out == ""
