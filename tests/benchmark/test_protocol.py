"""What the package ships: the folds, the entries, and the leaderboard's page."""

import hashlib
import tomllib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.spatial.distance import cdist
from scipy.stats import gmean
from sklearn.metrics import root_mean_squared_error

from concrete_bench import Data, Dataset, Leaderboard, Model, load_dataset
from concrete_bench.benchmark.entry import read_entry
from concrete_bench.benchmark.protocol import fingerprint
from concrete_bench.core.data.filled_in.findings import filled_in_notes
from concrete_bench.core.registry import defaults, registry
from concrete_bench.report.leaderboard.page import escaped, markdown
from concrete_bench_standard.benchmark import BenchmarkV2
from helpers import ROOT, refused
from planning import fitted, requests

PROTOCOL = BenchmarkV2.protocol()
FILES = sorted(PROTOCOL.folder.glob("*/*.json"))
PAGE = (ROOT / "docs/leaderboard.md").read_text("utf-8")
BY_MIX = BenchmarkV2(track="unseen_mixes")


def reference(name):
    return read_entry(PROTOCOL.folder / f"references/{name}.json", PROTOCOL, {})


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_an_entry_follows_the_protocol_and_says_where_it_was_developed(file, yeh):
    entry = read_entry(file, PROTOCOL, {"yeh": yeh.y.to_numpy()})
    assert entry.developed_on is not None, "Fill in developed_on."
    assert entry.description
    assert escaped(entry.name) in PAGE, "Run `make leaderboard`."


@pytest.mark.slow
def test_every_entry_is_scored_again_and_the_page_shows_that(public_data):
    board = Leaderboard.read(BenchmarkV2)
    assert len(board.contenders) == len(FILES)
    assert markdown(board, "leaderboard.png") in PAGE, "Run `make leaderboard`."

    ours, baseline = reference("monotone"), reference("catboost")
    for track, tasks in PROTOCOL.folds.items():
        ratios = {}
        for task, folds in tasks.items():
            y = board.observed[task][folds.tested]
            pair = (entry.tracks[track][task].predicted for entry in (ours, baseline))
            ratio = np.divide(*(root_mean_squared_error(y, predicted) for predicted in pair))
            ratios.setdefault(PROTOCOL.tasks[task].dataset, []).append(ratio)
        score = board.table.set_index(["track", "model"])["score"][track, "monotone"]
        assert score == pytest.approx(gmean([gmean(of_one) for of_one in ratios.values()]))


def test_version_2_is_as_it_was_published():
    """If this fails, published scores have lost their meaning. Make a new version instead."""
    digest, baseline = hashlib.sha256(), reference("catboost")
    for track, tasks in PROTOCOL.folds.items():
        for task, folds in tasks.items():
            predicted = baseline.tracks[track][task].predicted
            digest.update(f"{track} {task} {folds.model_dump()} {predicted}".encode())
    assert digest.hexdigest()[:16] == "647e6340d5bf40f7"


@pytest.mark.slow
def test_the_tasks_are_every_table_and_property_that_looks_measured(public_data, here):
    measured = {
        (dataset.name, target)
        for dataset in registry().every(Dataset)
        for target in dataset.about().targets
        if not (data := load_dataset(dataset.name, target=target)).simulated
        if not filled_in_notes(data)
    }
    assert {(task.dataset, task.target) for task in PROTOCOL.tasks.values()} == measured
    specs = [request.spec for request in requests("experiment=benchmark")]
    assert len(specs) == 14 + 9 + 9
    assert {(spec.dataset.name, spec.dataset.options["target"]) for spec in specs} == measured
    assert all(spec.study_as_input and spec.intervals for spec in specs)


@pytest.mark.slow
def test_each_track_holds_out_what_it_says(public_data):
    for name, task in PROTOCOL.tasks.items():
        data = task.load()
        assert (name in PROTOCOL.folds["unseen_laboratory"]) == (data.study is not None)
        for track in (track for track, tasks in PROTOCOL.folds.items() if name in tasks):
            splits = BenchmarkV2(track=track).split(data)
            assert len(splits) == 5
            for split in splits:
                if track == "unseen_mixes":
                    assert not np.isin(data.mix[split.test], data.mix[split.train]).any()
                    continue
                for study in set(data.study[split.test]):
                    known, tested = (
                        set(data.mix[rows][data.study[rows] == study])
                        for rows in (split.train, split.test)
                    )
                    assert len(known) == (3 if track == "three_mixes_known" else 0)
                    assert not known & tested


def test_the_rows_that_two_data_sets_share_are_tested_in_one(public_data, yeh):
    pooled, names = load_dataset("global_scm"), ["cement", "water", "fly_ash", "slag"]
    ours, theirs = (data.X[names].assign(y=10 * data.y) for data in (pooled, yeh))
    is_shared = cdist(ours, theirs, "chebyshev").min(axis=1) < 1
    assert is_shared.sum() == 122
    for tasks in PROTOCOL.folds.values():
        assert not is_shared[tasks["global_scm_compressive"].tested].any()


@pytest.mark.slow
@pytest.mark.parametrize("track", ["unseen_laboratory", "three_mixes_known"])
def test_no_tested_result_is_in_training_under_another_study(public_data, track):
    for task in PROTOCOL.folds[track]:
        data = PROTOCOL.tasks[task].load()
        rows = pd.util.hash_pandas_object(data.X.assign(y=data.y.round(2)), index=False).to_numpy()
        for split in BenchmarkV2(track=track).split(data):
            assert not np.isin(rows[split.test], rows[split.train]).any(), task


def test_the_references_have_their_models_present_defaults():
    for file in PROTOCOL.folder.glob("references/*.json"):
        entry, name = reference(file.stem), file.stem.removesuffix("_tuned")
        options = defaults(registry().entries[Model.kind, name][0].cls)
        untuned = {k: v for k, v in options.items() if k not in entry.tuned}
        assert entry.options == yaml.safe_load(yaml.safe_dump(untuned))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["linear", "m5p", "monotone"])
def test_a_refitted_reference_gives_the_stored_predictions(name, public_data, here):
    line = f"experiment=benchmark dataset=onepart_geopolymer model={name}"
    for result in fitted(line):
        stored = reference(name).tracks[result.spec.validator.options["track"]]
        refitted = result.predictions.sort_values("row")["predicted"].tolist()
        assert refitted == pytest.approx(stored["onepart_geopolymer"].predicted, abs=0.1)


def test_a_fingerprint_ignores_types_and_last_bits():
    X = pd.DataFrame({"cement": [300, 0, None], "sand": ["river", None, "dune"]})
    y = pd.Series([30.1, 0.3, 41.0])
    other = X.assign(cement=[300.0, -0.0, -np.nan], sand=X["sand"].astype("category"))
    assert fingerprint(Data(X, y)) == fingerprint(Data(other, np.nextafter(y, 100)))


@pytest.mark.parametrize(
    "change",
    [
        lambda data: replace(data, y=data.y.mask(data.y.index == 500, data.y[500] + 0.01)),
        lambda data: replace(data, X=data.X.assign(leak=data.y)),
        lambda data: replace(data, X=data.X.rename(columns={"slag": "silica_fume"})),
        lambda data: data.take(np.arange(len(data))[::-1]),
        lambda data: data.take(np.arange(1000)),
        lambda data: replace(data, study=data.y.round()),
    ],
)
def test_changed_rows_are_refused(change, yeh):
    assert len(BY_MIX.split(yeh)) == 5
    with refused("other_rows: not the rows that the concrete_bench benchmark v2"):
        BY_MIX.split(change(yeh))


@pytest.mark.parametrize(
    ("line", "refusal"),
    [
        ("dataset=bagasse_simulated", "unknown_name: Choices: aab_binders"),
        ("dataset=yeh validator.track=unseen_laboratory", "unknown_name: Choices: unseen_mixes"),
        ("dataset=slump dataset.target=compressive", "unknown_name: Choices: flow, slump"),
        ("dataset=yeh repeats=3", "too_many_repeats"),
    ],
)
def test_what_is_no_part_of_the_protocol_is_refused(line, refusal, here):
    with refused(refusal):
        requests(f"experiment=benchmark {line}")


def test_a_runs_own_config_makes_just_that_run(here):
    (request,) = requests("experiment=benchmark dataset=yeh drop=[slag]")
    (here / "conf").mkdir()
    (here / "conf/config.yaml").write_text(request.config)
    assert [again.key for again in requests()] == [request.key]


def test_the_citation_file_agrees_with_the_package():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert (citation["version"], citation["license"]) == (project["version"], project["license"])
    assert citation["authors"][0]["name"] in (ROOT / "LICENSE").read_text("utf-8")
