"""What users of other Hydra apps expect."""

import json
from pathlib import Path

import hydra
import pytest
import yaml
from hydra.core.config_store import ConfigStore
from hypothesis import HealthCheck, example, given, settings, strategies as st

from concrete_bench.cli import main
from concrete_bench.core.config.keywords import InlinePlugins, as_overrides
from concrete_bench.core.config.launch import compose_study
from helpers import BARE, ROOT, YEH, cli, refused
from planning import requests

pytestmark = pytest.mark.usefixtures("here")


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, "utf-8")


def specs(line="", folder=None, name=None):
    with compose_study(line.split(), False, folder and Path(folder), name) as composed:
        return [job.spec for job in composed.runs]


OUR_COPY = (ROOT / "conf/config.yaml").read_text("utf-8")


@pytest.mark.parametrize(
    "text",
    [
        OUR_COPY.replace("model: linear", "model: m5p").replace("seed: 0", "seed: 7"),
        "defaults: [{model: m5p}, _self_]\nseed: 7",
        "defaults: [config, {override /model: m5p}]\nseed: 7",
        "model: m5p\nseed: 7",
        "model: {name: m5p, min_samples: 4}\nseed: 7",
    ],
    ids=["copy", "defaults", "override", "word", "block"],
)
@pytest.mark.slow
def test_a_local_root_config_is_used_and_gives_way_to_experiments_and_overrides(text):
    write("conf/config.yaml", text)
    (spec,), (other,) = specs(), specs("model=abrams seed=1")
    assert (spec.dataset.name, spec.model.name, spec.seed) == ("yeh", "m5p", 7)
    assert (other.model.name, other.seed) == ("abrams", 1)
    assert {(s.sensitivity, s.seed) for s in specs("experiment=bacterial")} == {(True, 7)}


def test_a_named_config_in_another_folder_with_groups_of_its_own():
    write("conf/config.yaml", "seed: 7")
    write("own/paper.yaml", "defaults: [config, {tuning: brief}, {lab: a}]\nrepeats: ${lab.n}")
    write("own/lab/a.yaml", "n: 2")
    write("own/tuning/brief.yaml", "{name: brief, trials: 2, folds: 2}")
    write("own/model/small.yaml", "defaults: [m5p, _self_]\nmin_samples: 4")
    write("own/experiment/compare.yaml", "# @package _global_\ndrop: [slag]")
    first, second = specs("model=small experiment=compare", "own", "paper")
    assert (first.seed, second.seed, first.tuning.trials, first.drop) == (7, 8, 2, ("slag",))
    assert (first.model.name, first.searched) == ("m5p", ("pruning", "smoothing"))


def test_cards_are_no_configs_even_in_the_named_folder():
    main(["import", str(YEH), "--name", "lab"])
    assert specs("dataset=lab", "conf")[0].dataset.options == {"target": "compressive"}


def test_a_runs_stored_config_makes_that_run_again():
    request = requests("model=m5p model.pruning=false tuning=quick tuning.trials=3 repeats=2")[1]
    write("run/config.yaml", request.config)
    assert specs(folder="run") == [request.spec]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("seed: [", [], "config.yaml cannot be read"),
        ("defaults: m5p", [], "defaults must be a list"),
        ("defaults: [{model: m5}]", [], "model/m5"),
        ("model: {prune: 1}", [], "no linear option 'prune'"),
        ("seed: ${nothing}", [], "nothing"),
        ("hydra: {callbacks: {a: {_target_: no.Such}}}", [], "No module named 'no'"),
        ("repeat: 3", [], "Did you mean 'repeats'"),
        ("model: [linear, m5p]", [], "chooses one model"),
        ("", ["--config-name", "confg"], "Did you mean 'config'"),
        ("", ["--config-dir", "absent"], "no folder absent"),
    ],
)
def test_a_wrong_config_gets_one_message(capsys, text, options, message):
    write("conf/config.yaml", text)
    assert main(["run", *options]) == 1
    (error,) = capsys.readouterr().err.splitlines()
    assert message in error


def test_cfg_shows_each_run_of_a_sweep(here, capsys):
    assert main(["run", "-m", "model=linear,m5p", "seed=1,2", "--cfg", "job"]) == 0
    shown = [(c["model"]["name"], c["seed"]) for c in yaml.safe_load_all(capsys.readouterr().out)]
    assert shown == [("linear", 1), ("linear", 2), ("m5p", 1), ("m5p", 2)]
    assert not list(here.iterdir())


CALLBACK = """
import json
from hydra.experimental.callback import Callback

class Diary(Callback):
    def note(self, *words):
        with open("diary.log", "a") as file:
            print(json.dumps(words), file=file)

    def on_multirun_start(self, config, **_):
        self.note("sweep", list(config.hydra.overrides.task)[0])

    def on_multirun_end(self, config, **_):
        self.note("swept")

    def on_run_start(self, config, **_):
        self.note("run")

    def on_run_end(self, config, job_return, **_):
        self.note("ran", job_return.status.name)

    def on_job_end(self, config, job_return, **_):
        self.note("job", config.model.ridge, job_return.status.name)
"""


@pytest.mark.slow
def test_callbacks_hear_of_the_sweep_and_of_each_job(here):
    write("diary.py", CALLBACK)
    write(
        "conf/config.yaml", "plugins: [diary.py]\nhydra: {callbacks: {d: {_target_: diary.Diary}}}"
    )
    quick = ["validator=holdout", *BARE]
    cli(here, "run", "-m", "model.ridge=1,-1", "hydra/launcher=joblib", *quick, code=1)
    cli(here, "run", "model.ridge=1", *quick)
    start, *jobs, end, run, ran = map(json.loads, Path("diary.log").read_text().splitlines())
    assert [start, end] == [["sweep", "model.ridge=1,-1"], ["swept"]]
    assert sorted(jobs) == [["job", -1, "FAILED"], ["job", 1, "COMPLETED"]]
    assert [run, ran] == [["run"], ["ran", "COMPLETED"]]


def test_a_host_programs_hydra_is_left_as_it_was():
    store = ConfigStore.instance()
    store.store("host", {"depth": 3})
    with hydra.initialize(version_base="1.3", config_path=None):
        specs()
        with refused("unknown_name"):
            specs("model=nothing")
        assert hydra.compose("host").depth == 3
    assert ConfigStore.instance() is store
    assert "model" not in store.repo


@pytest.mark.slow
@settings(max_examples=6, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text("a é,=~'\"\\${}[]():", min_size=1))
@example("C:\\lab (2)\\${oc.env:HOME}\\")
def test_text_from_python_stays_text(text):
    arguments = as_overrides({"mlflow_experiment": text, "drop": [text]}, InlinePlugins())
    with compose_study(arguments, True) as composed:
        assert (composed.settings.mlflow_experiment, composed.runs[0].spec.drop) == (text, (text,))


def test_a_list_from_python_is_a_sweep_unless_the_setting_is_a_list():
    keywords = {"model": "mep", "seed": range(2), "model.operators": ["add", "mul"]}
    found = requests(**keywords, options={"model": {"mep": {"max_size": 20}}})
    options = [request.spec.model.options for request in found]
    assert [(tuple(o["operators"]), o["max_size"]) for o in options] == [(("add", "mul"), 20)] * 2
