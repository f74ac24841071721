"""From command lines to runs, with real Hydra. Nothing is fitted."""

from pathlib import Path

import pytest

from concrete_bench import Model
from concrete_bench.cli import main
from concrete_bench.core.registry import registry
from helpers import cli, install, refused
from planning import specs

pytestmark = pytest.mark.usefixtures("here")


def test_the_default_is_linear_on_yeh_by_mix():
    (spec,) = specs("", multirun=False)
    assert (spec.dataset.name, spec.model.name, spec.validator.name) == ("yeh", "linear", "by_mix")


def test_a_glob_reaches_every_plugin():
    assert [spec.model.name for spec in specs("model=glob(*)")] == registry().names(Model)


@pytest.mark.parametrize(
    "setting", ["model.min_samples=4", "model.min_samples=9", "+options.model.m5p.min_samples=4"]
)
def test_an_option_that_the_user_sets_leaves_the_search(setting):
    assert specs(f"model=m5p tuning=quick {setting}")[0].searched == ("pruning", "smoothing")


def test_the_bacterial_experiment_tunes_nine_models_under_two_splits():
    found = specs("experiment=bacterial dataset=yeh", multirun=False)
    assert len({(s.model.name, s.validator.name) for s in found if s.searched}) == 18
    assert {(s.dataset.name, s.sensitivity) for s in found} == {("yeh", True)}


@pytest.mark.parametrize(("dataset", "targets"), [("global_scm", 3), ("yeh", 1)])
def test_the_bagasse_experiment_takes_the_targets_that_a_data_set_has(dataset, targets):
    found = specs(f"experiment=bagasse dataset={dataset}")
    assert len({spec.digest for spec in found}) == 6 * targets


def test_an_experiment_in_the_working_folder():
    Path("experiments").mkdir()
    Path("experiments/mine.yaml").write_text("defaults: [{override /model: m5p}]\nseed: 7\n")
    (spec,) = specs("experiment=mine")
    assert (spec.model.name, spec.seed) == ("m5p", 7)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("model=linaer", "Did you mean 'linear'"),
        ("-m model=glob(zz*)", "matches nothing. Choices: abrams"),
        ("model=m5p model.prune=false", "no m5p option 'prune'. Did you mean 'pruning'"),
        ("model=m5p model.min_samples=many", "model.min_samples cannot be 'many'"),
        ("modle=m5p", "Did you mean 'model'"),
        ("model=linear,m5p", "--multirun"),
        ("metrics=[r2]", "no metric 'r2'"),
        ("tuning=slow", "Choices: none, quick, thorough"),
        ("dataset.target=flexural", "Choices: compressive"),
        ("drop=[sand]", "no input of yeh called 'sand'"),
        ("validator=by_study", "--column HEADER=study"),
        ("validator=external", "validator.dataset=NAME"),
        ("validator.folds=1", "at least 2 folds"),
        ("validator.seed=-1", "validator.seed"),
        ("dataset=bagasse_simulated dataset.target=shear", "shear"),
        ("seed=-1", "seed cannot be -1"),
        ("linear", "key=value"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(here, capsys, line, message):
    assert main(["run", *line.split()]) == 1
    error = capsys.readouterr().err
    assert message in error
    # A command to paste ends its line, so a second remedy starts another.
    assert len(error.splitlines()) == (2 if line == "validator=by_study" else 1)
    assert not list(here.iterdir())


def test_too_many_rows_for_a_kernel_name_a_model_that_fits(yeh, capsys):
    yeh.X.assign(strength=yeh.y).sample(6000, replace=True, random_state=0).to_csv(
        "big.csv", index=False
    )
    assert main(["import", "big.csv"]) == 0
    assert main(["run", "dataset=big", "model=gaussian_process"]) == 1
    error = capsys.readouterr().err
    assert "at most 5,000 rows" in error
    assert "lightgbm" in error


RIVAL = """
from concrete_bench import Model, hookimpl

class Rival(Model):
    name = "m5p"

@hookimpl
def concrete_bench_plugins():
    return [Rival]
"""


def test_a_broken_plugin_is_listed_and_a_clash_names_both(here):
    install(here, "broken", "raise SystemExit('no licence')")
    install(here, "rival", RIVAL)
    listing = cli(here, "list")
    assert "The plugin broken (from broken) is broken: SystemExit: no licence" in listing
    assert "random_forest" in listing
    error = cli(here, "run", "model=m5p", code=1)
    assert "rival (from rival)" in error
    assert "concrete_bench_bacterial (from concrete-bench)" in error
    assert "name: linear" in cli(here, "run", "--cfg", "job")


def test_the_python_shortcuts_explain_mistakes_too():
    with refused("unknown_name: Did you mean 'm5p'"):
        registry().create(Model, "m5")
