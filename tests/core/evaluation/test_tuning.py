"""Steered searches: objectives, samplers, budgets, and going on from earlier trials."""

import shutil
import signal
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_absolute_error, r2_score
from sklearn.model_selection import cross_val_predict

import concrete_bench as cb
from concrete_bench.core.config.launch import compose_study
from concrete_bench.core.evaluation.folds import Circumstances, evaluate
from concrete_bench.core.registry import registry
from concrete_bench.testing import example_data
from helpers import BARE, COMMAND, SAMPLES, cli, refused, wait_for
from planning import fitted

pytestmark = pytest.mark.usefixtures("here")
RIDGE = "model=sklearn.linear_model.Ridge tuning=quick model.alpha=tag(log,interval(0.1,1e5))"
COUNTED = "plugins=[counted.py] model=counted validator=holdout tuning=quick tuning.folds=2"
SAMPLERS = ["tpe", "CMA-ES", "NSGAIISampler"]
SAMPLERS += [pytest.param(name, marks=pytest.mark.slow) for name in ("nsga-iii", "qmc", "random")]


def evaluated(line, data=None, circumstances=None):
    """Evaluate a command line's one run on some rows, with no files."""
    with compose_study(["validator=holdout", *line.split()], multirun=False) as composed:
        (spec,) = (run.spec for run in composed.runs)
        model = registry().create(cb.Model, spec.model.name, **spec.model.options)
        validator = registry().create(cb.Validator, spec.validator.name, **spec.validator.options)
        return evaluate(spec, data or example_data(), model, validator, circumstances)


def final(trials):
    return trials[trials["fold"].astype(str) == "final"]


@pytest.fixture
def fits():
    """Put the counted model in the folder, and return a function that counts the new fits."""
    shutil.copy(SAMPLES / "counted.py", ".")

    def count():
        Path("fits.log").touch()
        found = len(Path("fits.log").read_text().splitlines())
        Path("fits.log").unlink()
        return found

    return count


@pytest.mark.parametrize(("name", "score"), [("mae", mean_absolute_error), ("nse", r2_score)])
def test_a_trials_score_is_scikit_learns_and_the_best_is_chosen(name, score):
    data = example_data().without(["sand", "slag"])
    line = f"{RIDGE} validator.by_mix=true tuning.pruner=none tuning.trials=5"
    run = evaluated(f"{line} tuning.metric={name}", data)
    trials = final(run.tables["trials"])
    folds = [(split.train, split.test) for split in cb.grouped_folds(data.mix, 3, 0)]
    expected = [
        score(data.y, cross_val_predict(Ridge(alpha), data.X, data.y, cv=folds))
        for alpha in trials["option.alpha"]
    ]
    assert trials[f"inner_{name}"].tolist() == pytest.approx(expected)
    best = np.argmin(expected) if name == "mae" else np.argmax(expected)
    assert run.regressor.alpha == trials["option.alpha"].iloc[best]


@pytest.mark.parametrize(
    "line",
    [
        f"{RIDGE} tuning.trials=4 tuning.sampler=cmaes tuning.metric=mae",
        f"{RIDGE} tuning.trials=4 tuning.pruner=median validator=sklearn.model_selection.GroupKFold"
        " validator.n_splits=2",
        "model=m5p tuning=quick tuning.trials=4 tuning.metric=[rmse,size] tuning.sampler=nsgaii",
        "model=ensemble model.members=[abrams,sklearn.linear_model.Ridge] tuning=quick "
        "tuning.trials=2 model.folds=choice(2,3)",
    ],
    ids=["cmaes", "splitter", "two objectives", "ensemble"],
)
def test_no_way_of_tuning_sees_a_test_row(line):
    data = example_data()
    first = evaluated(line, data).tables
    test = first["predictions"].query("fold == 0")["row"]
    second = evaluated(line, replace(data, y=data.y.mask(data.y.index.isin(test), 1000))).tables
    for table, fold in (("trials", "0"), ("predictions", 0)):
        a, b = (
            t[table][t[table]["fold"] == fold].filter(regex="^(?!observed)")
            for t in (first, second)
        )
        pd.testing.assert_frame_equal(a, b)
    assert not first["trials"].equals(second["trials"]), "the change must reach the other fits"


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_more_trials_add_to_the_earlier_and_equal_one_longer_search(sampler, fits):
    line = f"{COUNTED} tuning.sampler={sampler} tuning.pruner=none"
    line += " +tuning.sampler_options.population_size=3" if "nsga" in sampler.lower() else ""
    whole = evaluated(f"{line} tuning.trials=9").tables
    kept = Circumstances()
    evaluated(f"{line} tuning.trials=6", circumstances=kept)
    earlier, _ = len(kept.trials.trials), fits()
    longer = evaluated(f"{line} tuning.trials=9", circumstances=kept).tables
    added = len(kept.trials.trials) - earlier
    # Two searches, each with three more trials of two folds, and then one fit.
    assert 0 < added <= 2 * 3
    assert fits() == 2 * added + 2
    for name in ("trials", "predictions"):
        pd.testing.assert_frame_equal(whole[name], longer[name])


def test_a_trial_that_one_search_pruned_is_finished_for_another(fits):
    kept, line = Circumstances(), f"{RIDGE} tuning.sampler=random model.alpha=interval(1,1e6)"
    assert "pruned" in set(evaluated(line, circumstances=kept).tables["trials"]["state"])
    resumed, fresh = (evaluated(f"{line} tuning.pruner=none", None, c) for c in (kept, None))
    pd.testing.assert_frame_equal(resumed.tables["trials"], fresh.tables["trials"])


def test_stored_trials_serve_a_longer_search_until_a_refit_and_the_study_opens(fits):
    line = f"{COUNTED} tuning.pruner=none"
    fitted(f"{line} tuning.trials=6")
    assert fits() == 2 * (6 * 2 + 1)
    (log,) = Path("results/state/trials").glob("*/*.jsonl")
    log.write_text(log.read_text() + '\n{"key": "cut sh')
    (result,) = fitted(f"{line} tuning.trials=8")
    assert fits() == 2 * (2 * 2 + 1)
    study = optuna.load_study(study_name=None, storage=f"sqlite:///{result.folder}/optuna.db")
    assert study.best_params == {name: result.record.options[name] for name in ("alpha", "ratio")}
    expected = final(result.table("trials"))["inner_rmse"].tolist()
    assert [trial.value for trial in study.trials] == pytest.approx(expected)


@pytest.mark.slow
def test_two_objectives_give_a_front_and_the_smallest_model_near_the_best():
    line = "model=m5p tuning=quick tuning.trials=14 tuning.metric=[rmse,size] tuning.tolerance=0.1"
    trials = final(evaluated(line, cb.load_dataset("yeh")).tables["trials"])
    scores = trials[["inner_rmse", "inner_size"]].to_numpy()
    is_beaten = [((scores <= s).all(axis=1) & (scores < s).any(axis=1)).any() for s in scores]
    assert trials["on_front"].tolist() == [not beaten for beaten in is_beaten]
    near = trials[trials["inner_rmse"] <= 1.1 * trials["inner_rmse"].min()]
    (chosen,) = trials.loc[trials["chosen"], "inner_size"]
    assert chosen == near["inner_size"].min() < scores[scores[:, 0].argmin(), 1]


def test_the_size_of_a_formula_counts_its_operators_inputs_and_constants():
    regressor = cb.build_model("linear").fit([[300], [400]], [35, 45])
    # 0.1 * x0 + 5
    assert registry().create(cb.Model, "linear").size(regressor) == 5


def test_a_timeout_keeps_the_best_so_far(fits):
    run = evaluated(f"{COUNTED} model.seconds=0.02 tuning.trials=10000 tuning.timeout=0.15")
    trials = final(run.tables["trials"])
    assert 1 <= len(trials) < 10
    assert run.model.alpha == trials.loc[trials["inner_rmse"].idxmin(), "option.alpha"]


def test_with_no_time_for_a_trial_the_defaults_are_taken_and_that_is_said(fits):
    line = f"{COUNTED} model.seconds=0.05 model.alpha=interval(5,9)"
    run = evaluated(line, circumstances=Circumstances(time_limit=0.05))
    assert (run.model.alpha, run.is_cut_short) == (1, True)
    assert fits() <= 3
    assert any("0 of 24 tuning trials" in note for note in run.notes)


def test_a_resumed_run_counts_the_time_of_its_earlier_trials(fits):
    kept, line = Circumstances(), f"{COUNTED} model.seconds=0.02 tuning.trials=2 tuning.pruner=none"
    evaluated(line, circumstances=kept)
    assert evaluated(line, circumstances=kept).fit_seconds[0] >= 2 * 2 * 0.02


def test_a_grid_tries_each_value_once_and_takes_lists_and_none():
    line = "model=sklearn.tree.DecisionTreeRegressor tuning=quick tuning.sampler=grid"
    line += " tuning.pruner=none"
    trials = final(evaluated(f"{line} model.max_depth=choice(1,2,None)").tables["trials"])
    assert sorted(trials["option.max_depth"].fillna(0)) == [0, 1, 2]
    trials = final(evaluated(f"{line} model.max_features=choice(1,1.0)").tables["trials"])
    assert trials["inner_rmse"].nunique() == 2, "one input is not all of them"
    line = "model=sklearn.neural_network.MLPRegressor model.max_iter=2 tuning=quick tuning.trials=2"
    with pytest.warns(UserWarning, match="Maximum iterations"):
        run = evaluated(f"{line} model.hidden_layer_sizes=choice([2],[2,3])")
    assert run.regressor.regressor_.hidden_layer_sizes in ((2,), (2, 3))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (
            "model=sklearn.tree.DecisionTreeRegressor model.max_depth=interval(2.5,8)",
            r"failed_trials: max_depth.*int\(interval",
        ),
        ("model=svr_rbf tuning.metric=[rmse,size]", "no_size"),
    ],
)
def test_a_search_that_cannot_work_fails_and_does_not_fall_back_on_the_defaults(line, expected):
    with refused(expected):
        evaluated(f"tuning=quick {line}")


@pytest.mark.slow
@pytest.mark.parametrize("sampler", ["tpe", "cmaes"])
def test_a_killed_sweep_fits_no_finished_trial_again_and_chooses_the_same(here, fits, sampler):
    arguments = ["run", "-m", *COUNTED.split(), f"tuning.sampler={sampler}", "seed=0,1", *BARE]
    cli(here, *arguments, "output_dir=unbroken")
    unbroken = Path("fits.log").read_text().splitlines()
    stop = fits() - 15
    Path(f"stall_{stop}").touch()
    with subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.DEVNULL) as command:
        wait_for(
            lambda: Path("fits.log").exists() and Path("fits.log").read_text().count("\n") == stop
        )
        command.send_signal(signal.SIGKILL)
    fits()
    Path(f"stall_{stop}").rename("stalled")
    cli(here, *arguments)
    resumed = Path("fits.log").read_text().splitlines()
    # The finished fold's own fit, and then the trial that was killed and all after it.
    assert resumed[1:] == unbroken[-len(resumed) + 1 :]
    assert len(resumed) - 1 - 15 in (1, 2)
    for first, second in zip(
        *(cb.open_study(f).results for f in ("unbroken", "results")), strict=True
    ):
        assert first.record.options == second.record.options
        pd.testing.assert_frame_equal(first.table("trials"), second.table("trials"))
        pd.testing.assert_frame_equal(first.predictions, second.predictions)


@pytest.mark.slow
def test_a_time_limit_keeps_the_best_so_far_and_a_longer_one_goes_on(here, fits):
    arguments = ["run", *COUNTED.split(), "model.seconds=0.15", "tuning.trials=40", *BARE]
    arguments.append("tuning.pruner=none")
    assert "The time limit left counted" in cli(here, *arguments, "time_limit=15")
    assert "0 to fit" in cli(here, *arguments, "time_limit=15")
    assert "time limit" not in cli(here, *arguments)
    # Two more fits of the models themselves, and one for each trial that was broken off.
    assert fits() - 2 * (40 * 2 + 1) in (2, 3, 4)
    study = cb.open_study()
    assert (len(study.results), len(study.superseded)) == (1, 1)
    assert "0 to fit" in cli(here, *arguments, "time_limit=15")


@pytest.mark.slow
def test_trials_are_fitted_again_after_a_change_in_a_file_or_a_refit(here, fits):
    arguments = ["run", *COUNTED.split(), "tuning.pruner=none", "tuning.trials=3", *BARE]
    for scale, more, expected in (
        ("1", "", 14),
        ("1", "tuning.trials=4", 6),
        ("2", "tuning.trials=4", 18),
        ("2", "refit=true", 14),
        ("2", "", 0),
    ):
        Path("scale.txt").write_text(scale)
        cli(here, *arguments, *more.split())
        assert fits() == expected, more
