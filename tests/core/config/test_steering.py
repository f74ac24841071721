"""Ranges, tuning's settings, tags and unread keys, from every door. Nothing is fitted."""

from pathlib import Path

import pytest
from hypothesis import given, settings, strategies as st
from sklearn.svm import SVR

from concrete_bench import Choice, FloatRange, IntRange
from concrete_bench.core.config import ranges
from concrete_bench.core.config.launch import compose_study
from helpers import refused
from planning import requests, specs

pytestmark = pytest.mark.usefixtures("here")
TREES = "sklearn.ensemble.ExtraTreesRegressor"


def experiment(text):
    Path("experiments").mkdir(exist_ok=True)
    Path("experiments/mine.yaml").write_text(text)


@pytest.mark.parametrize(
    ("model", "override", "expected"),
    [
        ("svr_rbf", "C=tag(log,interval(1,1000))", FloatRange(1, 1000, log=True)),
        ("m5p", "min_samples=interval(4,9)", IntRange(4, 9)),
        ("m5p", "min_samples=range(4,9)", IntRange(4, 8)),
        ("m5p", "min_samples=range(4,9,2)", Choice((4, 6, 8))),
        ("mlp", "activation=choice(relu,'tanh')", Choice(("relu", "tanh"))),
        (TREES, "max_depth=int(interval(2,8))", IntRange(2, 8)),
        (TREES, "max_depth=interval(2,12)", IntRange(2, 12)),
        (TREES, "max_samples=interval(0.0,1.0)", FloatRange(0, 1)),
        (TREES, "max_depth=choice(3,None)", Choice((3, None))),
        (TREES, "min_samples_leaf=interval(0.1,0.3)", FloatRange(0.1, 0.3)),
    ],
)
def test_a_range_replaces_the_models_own_space(model, override, expected):
    (spec,) = specs(f"model={model} tuning=quick model.{override}", multirun=False)
    option = override.partition("=")[0]
    assert (spec.searched, spec.space) == ((option,), {option: expected})


def test_every_door_gives_the_same_run_and_its_config_makes_it_again():
    text, found = "tag(log,interval(1,1000))", []
    steering = "tuning=quick tuning.metric=mae tuning.sampler=cmaes"
    for key in ("model.C", "+options.model.sklearn.svm.SVR.C"):
        found += requests(f"model=sklearn.svm.SVR {steering} {key}={text}")
    opening = "defaults: [override /model: sklearn.svm.SVR, override /tuning: quick]\n"
    opening += "tuning: {metric: mae, sampler: cmaes}\n"
    for rest in (
        f"model: {{C: '{text}'}}",
        f"options: {{model: {{sklearn.svm.SVR: {{C: '{text}'}}}}}}",
        f"hydra: {{sweeper: {{params: {{model.C: '{text}'}}}}}}",
    ):
        experiment(opening + rest)
        found += requests("experiment=mine")
    keywords = {"tuning": {"metric": "mae", "sampler": "cmaes"}}
    keywords["space"] = {"C": FloatRange(1, 1000, log=True)}
    found += requests(model="sklearn.svm.SVR", **keywords)
    assert len(found) == 6
    assert len({request.key for request in found}) == 1
    Path("again.yaml").write_text(found[1].config)
    assert specs("", False, config_dir=Path(), config_name="again") == [found[0].spec]
    assert requests(model=SVR(), **keywords)[0].spec.space == found[0].spec.space


def test_any_range_can_be_written_and_read_back():
    reals, counts = st.floats(1e-9, 1e9), st.integers(1, 10**6)
    words = st.text("ab ,()'\\", min_size=1) | st.integers(-5, 5) | st.booleans() | st.none()

    @settings(max_examples=40)
    @given(
        st.builds(lambda a, b, log: FloatRange(*sorted((a, b)), log), reals, reals, st.booleans())
        | st.builds(lambda a, b, log: IntRange(*sorted((a, b)), log), counts, counts, st.booleans())
        | st.lists(words | st.tuples(counts, counts), min_size=1).map(Choice),
        st.sampled_from([int, float, None]),
    )
    def check(dimension, kind):
        text = ranges.write_range(dimension)
        assert ranges.is_range(text)
        assert ranges.read_range("model.x", text, kind) == dimension

    with compose_study([], False):
        check()


def test_commas_always_sweep_and_choices_do_where_nothing_is_tuned():
    assert len(specs("model=m5p tuning=quick model.min_samples=4,5,6")) == 3
    found = specs("model=m5p tuning=none,quick model.min_samples=choice(5,6)")
    settings = [(spec.model.options["min_samples"], spec.searched) for spec in found]
    assert settings == [(5, ()), (6, ()), (4, ("min_samples",))]


def test_a_files_range_for_a_member_is_refused_unless_that_model_has_a_run_of_its_own():
    Path("conf/experiment").mkdir(parents=True)
    Path("conf/experiment/mine.yaml").write_text(
        "# @package _global_\noptions: {model: {lightgbm: {num_leaves: 'range(2,8)'}}}\n"
    )
    with refused("not_tuned: lightgbm has a range"):
        specs("experiment=mine tuning=quick model=ensemble")
    found = specs("experiment=mine tuning=quick model=ensemble,lightgbm")
    assert [spec.searched for spec in found] == [(), ("num_leaves",)]
    assert specs("experiment=mine tuning=none model=ensemble") == found[:1]


def test_a_preset_of_the_users_own_takes_every_setting():
    Path("conf/tuning").mkdir(parents=True)
    Path("conf/tuning/mine.yaml").write_text("name: mine\ntrials: 3\nfolds: 2\n")
    (spec,) = specs("tuning=mine tuning.metric=[mae,size] tuning.timeout=9")
    assert (spec.tuning.metric, spec.tuning.timeout) == (("mae", "size"), 9)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("+repeat=3", "unknown_name: Did you mean 'repeats'"),
        ("++owner=me", "unknown_name: setting 'owner'"),
        ("+tuning.metrik=mae", "unknown_name: Did you mean 'metric'"),
        ("+options.model.m5p.min_sample=3", "unknown_name: Did you mean 'min_samples'"),
        ("+options.model.m5p.min_samples=9", "unknown_name: in this command called 'm5p'"),
        ("tuning.metric=mae", "not_tuned"),
        ("model.ridge=interval(1,2)", "not_tuned"),
        ("tuning=none model.ridge=interval(1,2)", "not_tuned"),
        ("tuning=quick model=ensemble +options.model.lightgbm.num_leaves=range(2,8)", "not_tuned"),
        (
            "tuning=quick model=ensemble model.members=[linear,sklearn.kernel_ridge.KernelRidge] "
            "+options.model.sklearn.kernel_ridge.KernelRidge.alpha=2 "
            "+options.model.sklearn.kernel_ridge.KernelRidge.kernel_params.p=range(1,3)",
            "not_tuned",
        ),
        (
            "tuning=quick model=sklearn.kernel_ridge.KernelRidge model.alpha=interval(0,2)",
            "ambiguous_range",
        ),
        ("tuning=none model.ridge='interval(1,2)'", "not_tuned"),
        (
            "tuning=quick model=lightgbm.LGBMRegressor +model.kwargs.max_bin=range(8,64)",
            "not_tuned",
        ),
        ("tags.owner=me", "needs_plus"),
        ("tuning=quick tuning.metric=rmes", "unknown_name: Did you mean 'rmse'"),
        ("tuning=quick tuning.metric=coverage", "invalid_value"),
        ("tuning=quick tuning.sampler=cmeas", "unknown_name: Did you mean 'cmaes'"),
        ("tuning=quick +tuning.sampler_options.n_startup=2", "unknown_name: n_startup_trials"),
        ("tuning=quick tuning.sampler=grid", "invalid_sampler"),
        ("tuning=quick tuning.sampler=cmaes tuning.metric=[rmse,size]", "invalid_sampler"),
        ("tuning=quick tuning.pruner=median tuning.metric=[rmse,size]", "invalid_sampler"),
        ("tuning=quick model.ridge=interval(2,1)", "invalid_range"),
        ("tuning=quick model.ridge=tag(log,interval(0,1))", "invalid_range"),
        ("tuning=quick model.ridge=tag(lg,interval(1,2))", "unknown_name: Did you mean 'log'"),
        ("tuning=quick model.ridge=choice(1,null)", "invalid_override: None"),
        ("tuning=quick model.ridge=choice(a,b)", "invalid_value"),
        ("tuning=quick model=m5p model.min_samples=interval(1.5,3)", "invalid_value"),
        ("tuning=quick validator.folds=interval(2,5)", "not_a_list"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_fitted(line, expected):
    with refused(expected):
        specs(line)


def test_an_experiments_keys_must_be_read_and_may_be_referred_to():
    experiment("repeat: 3")
    with refused("unknown_name: Did you mean 'repeats'"):
        specs("experiment=mine")
    experiment("defaults: [override /tuning: quick]\nmodel: {ridge: 'interval(1,2)'}")
    assert specs("experiment=mine tuning=none")[0].searched == ()
    experiment("count: 3\nvalidator: {folds: '${count}'}\ntags: {owner: me}")
    (request,) = requests("experiment=mine +tags.lot=7")
    assert request.spec.validator.options["folds"] == 3
    assert request.tags == {"owner": "me", "lot": "7"}
    assert request.key == requests("validator.folds=3")[0].key
