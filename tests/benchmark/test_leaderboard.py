"""Joining a leaderboard: a plugin's small one that needs no download, and the real one."""

import json
import re
import shlex
import shutil
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats
from sklearn.dummy import DummyRegressor
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor

from concrete_bench import Leaderboard, Validator, open_study, run_study
from concrete_bench.benchmark.drawing_folds import draw_folds
from concrete_bench.benchmark.from_runs import write_entries
from concrete_bench.benchmark.protocol import Protocol
from concrete_bench.core.local_plugins import with_local
from concrete_bench.core.registry import registry, using
from concrete_bench.report.leaderboard.page import write_page
from helpers import BARE, ROOT, SAMPLES, YEH, cli, mlflow_runs, refused
from planning import fitted

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("leaderboard")]

PROTOCOL = """
title: small test
baseline: mean
tracks:
  mixes: {title: unseen mixes, validator: {name: by_mix, options: {folds: 2}}}
  studies: {title: unseen studies, validator: {name: by_study, options: {folds: 2}}}
datasets:
  early: {targets: [compressive]}
  late: {targets: [compressive, splitting]}
"""
MANUAL = (ROOT / "docs/leaderboard.md").read_text("utf-8")


@pytest.fixture(scope="module")
def plugin_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    file = shutil.copy(SAMPLES / "small_benchmark.py", folder)
    (folder / "protocol").mkdir()
    (folder / "protocol/protocol.yaml").write_text(PROTOCOL)
    with using(with_local([file])), pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        protocol = registry().find(Validator, "small").protocol()
        draw_folds(protocol)
        results = fitted("validator=small model=mean,linear")
        write_entries(protocol, results, folder / "protocol/references", lambda _: None)
    return file


@pytest.fixture
def small(plugin_file, here):
    with using(with_local([plugin_file])):
        yield registry().find(Validator, "small")


def examples(language):
    found = re.findall(rf"( *)```{language}\n(.*?) *```", MANUAL, re.DOTALL)
    return [textwrap.dedent(code) for _, code in found]


def by_scikit_learn(regressor, protocol):
    """Give each task's errors on unseen mixes, without the study."""
    found = {}
    for name, task in protocol.tasks.items():
        data, folds = task.load(), PredefinedSplit(protocol.folds["mixes"][name].fold)
        found[name] = cross_val_predict(regressor, data.X, data.y, cv=folds) - data.y.to_numpy()
    return found


def own_rows(results):
    (board,) = Leaderboard.of(results)
    rows = board.table.query("entry == 'yours'").set_index("track")
    assert (rows["score"].isna() == rows["note"].astype(bool)).all()
    assert bool(board.citations) == rows["score"].notna().any()
    return rows


def test_a_regressor_is_scored_tested_reported_and_tracked(small, plugin_file, here):
    settings = {"validator": "small", "study_as_input": False, "figures": False}
    study, protocol = run_study(model=KNeighborsRegressor(3), **settings), small.protocol()
    own, mean = (by_scikit_learn(r, protocol) for r in (KNeighborsRegressor(3), DummyRegressor()))
    early, *late = (
        np.divide(*(root_mean_squared_error(e[t], 0 * e[t]) for e in (own, mean))) for t in own
    )
    score = stats.gmean([early, stats.gmean(late)])
    rows = study.leaderboard.query("entry == 'yours'").set_index("track")
    row = rows.loc["mixes"]
    assert row["high"] > row["score"] == pytest.approx(score, rel=1e-4)
    assert row["low"] < row["score"]
    assert f"scored {score:.3f}" in study.benchmark.citations[0]
    assert study.benchmark.citations[0] in study._repr_html_().replace("&#x27;", "'")

    runs = [run for run in study.results if run.spec.validator.options["track"] == "mixes"]
    covered = pd.Series([run.scores.test["coverage"] for run in runs], [r.data.name for r in runs])
    assert row["coverage"] == pytest.approx(covered.groupby(level=0).mean().mean())
    assert 0 < row["unphysical"] < 1
    assert row["fit_seconds"] > 0 < row["predict_seconds"]

    tests = study.benchmark.paired_tests.query("reference == 'mean' and track == 'mixes'")
    tests = tests.set_index("task")
    assert tests.loc["all tasks", "ratio"] == pytest.approx(row["score"])
    for name, task in protocol.tasks.items():
        by_mix = [np.bincount(task.load().mix, errors[name] ** 2) for errors in (own, mean)]
        alone = stats.permutation_test(
            by_mix, lambda a, b: np.mean(a - b), permutation_type="samples", rng=0
        )
        # Corrected for three pairs, it lies between the plain p and Bonferroni's.
        assert alone.pvalue - 0.02 < tests.loc[name, "p"] < 3 * alone.pvalue + 0.02

    def tracked():
        scores = {
            run.info.run_name: run.data.metrics["benchmark_score"] for run in mlflow_runs(here)
        }
        return [scores[run.name] for run in runs]

    assert tracked() == pytest.approx([row["score"]] * 3)
    shutil.rmtree(here / "results/report")
    cli(here, "report", "--plugins", plugin_file)
    exported = pd.read_csv(
        here / "results/report/tables/Leaderboard-Leaderboard-on-unseen-mixes.csv"
    )
    assert exported["Score"].tolist() == pytest.approx(study.leaderboard["score"][:3], abs=6e-4)
    assert (here / "results/report/figures/Leaderboard/Error-against-time.png").exists()

    (file,) = (here / "results/entries").glob("*.json")
    listed = Leaderboard.read(small, [file])
    pd.testing.assert_frame_equal(listed.table, study.leaderboard)
    assert listed.contenders[-1].entry.description == "KNeighborsRegressor(n_neighbors=3)"
    file.write_text(edited := file.read_text().replace('"authors": ""', '"authors": "Us"'))
    run_study(model=KNeighborsRegressor(3), **settings)
    assert [path.read_text() for path in file.parent.iterdir()] == [edited]

    removed = runs.pop()
    study.remove(removed.request.key[:8])
    assert np.isnan(tracked()).all()
    assert own_rows(open_study("results").results)["score"].notna().tolist() == [False, True]


def test_a_namesake_ties_with_its_reference_and_a_failure_gets_no_score(small, plugin_file, here):
    arguments = ["-m", "validator=small", f"plugins=[{plugin_file}]", "model=linear,picky", *BARE]
    printed = cli(here, "run", *arguments, code=1)
    assert "picky has no score on mixes" in printed
    assert re.findall(r"To cite: On the small test, (\w+) scored", printed) == ["linear"]
    assert [file.name[:7] for file in (here / "results/entries").iterdir()] == ["linear-"]
    board = open_study("results").benchmark
    twins = board.table.query("model == 'linear' and track == 'mixes'")
    assert (sorted(twins["entry"]), twins["rank"].nunique()) == (["reference", "yours"], 1)
    tests = board.paired_tests.query("model == reference")
    assert tests[["ratio", "p", "verdict"]].to_numpy().tolist() == [[1, 1, "tied"]] * 7
    scored = [run for run in mlflow_runs(here) if "benchmark_score" in run.data.metrics]
    assert [run.data.params["model"] for run in scored] == ["linear"] * 5


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("dataset=late", "has not run early."),
        ("drop=[slag]", "not given slag"),
        ("seed=5", "another seed"),
        ("intervals=false", ""),
        ("interval_level=0.99", ""),
        ("validator.track=mixes", ""),
    ],
)
def test_only_the_whole_protocol_gives_an_entry(small, line, reason, here):
    results = fitted(f"validator=small {line}")
    row = own_rows(results).loc["mixes"]
    assert reason in row["note"]
    assert pd.isna(row["rank"]) == bool(reason)
    assert pd.notna(row["coverage"]) == ("track" in line)
    write_entries(small.protocol(), results, here / "entries", lambda _: None)
    assert not (here / "entries").exists()


def test_tasks_fitted_with_other_options_are_not_pieced_together(small):
    results = fitted("validator=small dataset=early")
    own = own_rows(results + fitted("validator=small dataset=late model.ridge=3")).loc["mixes"]
    assert sorted(own["model"]) == ["linear (ridge=1e-08)", "linear (ridge=3.0)"]
    assert own["score"].isna().all()
    assert own_rows(results + fitted("validator=small dataset=late"))["score"].notna().all()


def test_the_tasks_of_one_table_share_their_groups(small):
    folds = small.protocol().folds
    assert list(folds["studies"]) == ["late_compressive", "late_splitting"]
    for tasks in folds.values():
        whole, part = tasks["late_compressive"], tasks["late_splitting"]
        assert part.shared_group == whole.shared_group[20:]
        assert pd.factorize(np.array(whole.shared_group))[0].tolist() == list(whole.group)


def early(entry):
    return entry["tracks"]["mixes"]["early"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda entry: early(entry).update(rows="0" * 16), "early on mixes was run on other rows"),
        (lambda entry: early(entry).update(folds="0" * 16), "other folds"),
        (lambda entry: early(entry)["predicted"].pop(), "each of its 150 test rows"),
        (lambda entry: early(entry)["predicted"].reverse(), "states the rmse"),
        (lambda entry: early(entry).update(rmse=1.0), "states the rmse 1.0"),
        (lambda entry: early(entry).update(coverage=0.5), "states the coverage"),
        (lambda entry: early(entry).update(lower=None), "no intervals"),
        (lambda entry: early(entry).update(unphysical=[150]), "not among"),
        (lambda entry: early(entry)["predicted"].append(np.nan), "predicted entry 151"),
        (lambda entry: entry["tracks"].pop("studies"), "lacks late_compressive on studies"),
        (lambda entry: entry["tracks"]["studies"].update(early=early(entry)), "is no task"),
        (lambda entry: entry["tracks"].update(more={}), "is no track"),
        (lambda entry: entry.update(benchmark="other test"), "is for the other test"),
        (lambda entry: entry.update(developed_on="yeh"), "wrong at developed_on"),
        (lambda entry: entry.update(format=2), "wrong at format"),
    ],
)
def test_a_file_that_strays_from_the_protocol_is_refused(small, change, cause, here):
    entry = json.loads(next(small.folder.glob("references/linear-*")).read_text())
    (file := here / "mine.json").write_text(json.dumps(entry), "utf-8-sig", newline="\r\n")
    assert Leaderboard.read(small, [file]).citations
    change(entry)
    file.write_text(json.dumps(entry))
    with refused(f"invalid_entry: {cause}"):
        Leaderboard.read(small, [file])


def test_an_added_entry_is_on_the_page_as_text_and_moves_no_other(small, here):
    own = type("Copy", (small,), {"folder": Path(shutil.copytree(small.folder, here / "copy"))})
    (page := here / "page.md").write_text("Mine.")
    with refused("output_exists"):
        write_page(Leaderboard.read(own), page)
    page.unlink()
    write_page(before := Leaderboard.read(own), page)
    page.write_text(f"Above.\n{page.read_text('utf-8')}Below.\n", "utf-8")

    entry = json.loads(next(small.folder.glob("references/linear-*")).read_text())
    entry |= {"name": "a|b <script>", "description": "[x](y)\n# z", "developed_on": ["Late"]}
    (own.folder / "entries").mkdir()
    (own.folder / "entries/new.json").write_text(json.dumps(entry))
    write_page(after := Leaderboard.read(own), page)
    text = page.read_text("utf-8")
    assert text.startswith("Above.")
    assert text.endswith("Below.\n")
    assert r"| a\|b \<script\> (submitted) | Late | \[x\](y) # z |" in text
    assert after.notes[-1].endswith("a|b <script> (late).")
    assert (here / "page.png").exists()
    references = after.table.query("entry == 'reference'")
    assert (
        references[["score", "low"]].to_numpy().tolist()
        == before.table[["score", "low"]].to_numpy().tolist()
    )


@pytest.mark.parametrize(
    ("change", "refusal"),
    [
        ({"datasets": {"bagasse_simulated": {"targets": ["compressive"]}}}, "simulated"),
        ({"datasets": {"slump": {"targets": ["compressive"]}}}, "too_smooth"),
        ({"datasets": {"early": {"targets": ["compressive"]}}}, "no_studies"),
        (
            {"datasets": {"late": {"targets": ["compressive"], "untested_studies": ["study 9"]}}},
            "unknown_name",
        ),
        ({"tracks": {"a": {"title": "", "validator": "by_mix"}}}, "invalid_protocol: tracks a"),
    ],
)
def test_folds_are_drawn_only_for_a_sound_protocol(small, change, refusal, here, request):
    if "slump" in str(change):
        request.getfixturevalue("public_data")
    (here / "protocol.yaml").write_text(yaml.safe_dump(yaml.safe_load(PROTOCOL) | change))
    with refused(refusal):
        draw_folds(Protocol.read(here))
    assert not (here / "folds.json").exists()
    with refused("folds_exist"):
        draw_folds(small.protocol())


def test_the_runs_of_a_benchmark_that_is_gone_are_ordinary_runs(plugin_file, here):
    arguments = ["run", "validator=small", "--plugins", plugin_file, "figures=false"]
    assert "Leaderboard on unseen mixes" in cli(here, *arguments)
    cli(here, "report", "--no-figures")
    study = open_study()
    assert len(study.scores) == 5
    assert "Leaderboard on unseen mixes" not in (here / "results/report/index.html").read_text(
        "utf-8"
    )
    with refused("no_benchmark_run"):
        _ = study.leaderboard


def test_yeh_alone_needs_no_download_and_gives_no_score(here):
    arguments = ["run", "experiment=benchmark", "dataset=yeh", "hydra/launcher=basic", *BARE]
    printed = cli(here, *arguments, CONCRETE_BENCH_DATA=str(here / "none"))
    assert "linear has no score" in printed
    assert re.search(r"yeh +1\.\d+ worse", printed)
    assert open_study().leaderboard["score"].isna().all()


def test_files_that_are_not_at_hand_stop_it_with_one_message(here):
    for card in YEH.parent.glob("*.yaml"):
        name = yaml.safe_load(card.read_text("utf-8"))["file"]
        (here / name).write_text("Another file, so that no download is tried.")
    printed = cli(here, "run", "experiment=benchmark", code=1, CONCRETE_BENCH_DATA=str(here))
    assert "Nothing was fitted" in printed
    assert len(printed.splitlines()) == 1 + 7
    assert not (here / "results/runs").exists()


def test_a_users_own_yeh_is_refused(here, yeh):
    (here / "conf/dataset").mkdir(parents=True)
    shutil.copy(YEH.with_suffix(".yaml"), here / "conf/dataset")
    with refused("name_clash: yeh"):
        run_study(experiment="benchmark", dataset="yeh")


def test_the_manual_leads_from_a_regressor_to_the_page(public_data, here):
    (here / "conf").mkdir()
    (here / "conf/config.yaml").write_text("figures: false\ndrop: [sand]\nrepeats: 5\n")
    exec(examples("python")[0], names := {})
    table = names["study"].leaderboard.set_index(["model", "track"])
    assert table["score"]["k_neighbors_regressor"].notna().tolist() == [True] * 3
    assert table["low"]["k_neighbors_regressor", "unseen_mixes"] > 1

    (file,) = (here / "results/entries").iterdir()
    lines = file.read_text("utf-8").splitlines()
    lines[3:7] = examples("json")[0].splitlines()
    file.write_text("\n".join(lines), "utf-8")
    printed = cli(here, *shlex.split(examples("sh")[1])[1:])
    assert "follows the protocol" in printed
    assert (here / "leaderboard.md").read_text("utf-8").count("Three nearest mixes (yours) |") == 7


def test_the_manual_leads_to_a_protocol_of_ones_own(here):
    (here / "ours.py").write_text(examples("python")[1])
    (here / "our_protocol").mkdir()
    (here / "our_protocol/protocol.yaml").write_text(examples("yaml")[0])
    draw, run = (shlex.split(line)[1:] for line in examples("sh")[2].splitlines())
    assert "--draw-folds" in cli(here, *run, code=1)
    cli(here, *draw)
    assert "no scores until an entry named 'linear'" in cli(here, *run, *BARE)
    shutil.copytree(here / "results/entries", here / "our_protocol/references")
    assert re.search(r"m5p scored 0\.\d+", cli(here, *run, "model=m5p", *BARE))
