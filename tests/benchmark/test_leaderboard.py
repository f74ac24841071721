"""Joining a leaderboard: a small one that needs no download, and Yeh's part of the real one."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy import stats
from sklearn.dummy import DummyRegressor
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor

from concrete_bench import Leaderboard, Validator, load_dataset, open_study, run_study
from concrete_bench.benchmark.making import fit_reference, write_folds
from concrete_bench.benchmark.protocol import fingerprint
from concrete_bench.core.local_plugins import with_local
from concrete_bench.core.registry import registry, using
from helpers import BARE, ROOT, SAMPLES, YEH, cli, mlflow_runs, refused
from planning import fitted

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("leaderboard")]

TASKS = {"a": ("early", {}), "b": ("late", {}), "c": ("late", {"target": "splitting"})}
EXPERIMENT = """
defaults: [{override /validator: small}]
repeats: 2
hydra:
  mode: MULTIRUN
  sweeper: {params: {dataset: 'early,late', dataset.target: 'compressive,splitting'}}
"""


@pytest.fixture(scope="module")
def plugin_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    file = shutil.copy(SAMPLES / "small_benchmark.py", folder)
    with using(with_local([file])):
        tasks = [
            {"name": name, "dataset": d.name, "target": d.target, "fingerprint": fingerprint(d)}
            for name, d in rows().items()
        ]
        facts = {"title": "small test", "folds": 2, "repeats": 2, "baseline": "mean"}
        (folder / "protocol").mkdir()
        (folder / "protocol/protocol.yaml").write_text(yaml.safe_dump(facts | {"tasks": tasks}))
        small = registry().find(Validator, "small")
        write_folds(small.protocol())
        for name in ("mean", "linear"):
            fit_reference(small, name).save(small.protocol())
    return file


@pytest.fixture
def small(plugin_file, here):
    (here / "experiments").mkdir()
    (here / "experiments/small.yaml").write_text(EXPERIMENT)
    with using(with_local([plugin_file])):
        yield registry().find(Validator, "small").protocol()


def rows():
    return {task: load_dataset(name, **options) for task, (name, options) in TASKS.items()}


def by_scikit_learn(regressor, protocol):
    """Give each task's errors, with a line for each repeat."""
    found = {}
    for task, data in rows().items():
        folds = pd.read_csv(protocol.folder / f"folds/{task}.csv").filter(like="fold_")
        splits = [PredefinedSplit(fold) for _, fold in folds.items()]
        found[task] = np.array([cross_val_predict(regressor, data.X, data.y, cv=s) for s in splits])
        found[task] -= data.y.to_numpy()
    return found


def mean_rmse(errors):
    return np.mean([root_mean_squared_error(line, 0 * line) for line in errors])


def own_row(results):
    (board,) = Leaderboard.of(results)
    (row,) = board.table.query("entry == 'yours'").itertuples()
    assert bool(board.citations) == (not np.isnan(row.score)) == (not row.note)
    return row


def test_a_regressor_is_scored_tested_reported_and_tracked(small, plugin_file, here):
    study = run_study(experiment="small", model=KNeighborsRegressor(3), figures=False)
    own, mean = (by_scikit_learn(r, small) for r in (KNeighborsRegressor(3), DummyRegressor()))
    score = stats.gmean([mean_rmse(own[task]) / mean_rmse(mean[task]) for task in TASKS])
    row = study.leaderboard.set_index("model").loc["k_neighbors_regressor"]
    assert row["low"] < row["score"] == pytest.approx(score, rel=1e-6)
    assert row["high"] > row["score"]
    assert f"scored {score:.3f}" in study.benchmark.citations[0]
    assert study.benchmark.citations[0] in study._repr_html_().replace("&#x27;", "'")
    assert {result.spec.model.name for result in study.results} == {"k_neighbors_regressor"}

    tests = study.benchmark.paired_tests.query("reference == 'mean'").set_index("task")
    assert tests.loc["all tasks", "ratio"] == pytest.approx(score, rel=1e-6)
    for task, data in rows().items():
        by_mix = [np.bincount(data.mix, (e[task] ** 2).mean(axis=0)) for e in (own, mean)]
        alone = stats.permutation_test(
            by_mix, lambda a, b: np.mean(a - b), permutation_type="samples", rng=0
        )
        # Corrected for three pairs, it lies between the plain p and Bonferroni's.
        assert alone.pvalue - 0.02 < tests.loc[task, "p"] < 3 * alone.pvalue + 0.02

    def tracked():
        return [run.data.metrics["benchmark_score"] for run in mlflow_runs(here)]

    assert tracked() == pytest.approx([score] * 6, rel=1e-6)
    shutil.rmtree(here / "results/report")
    cli(here, "report", "--plugins", plugin_file)
    exported = pd.read_csv(here / "results/report/tables/Verdict-Leaderboard.csv")
    assert exported["score"].tolist() == pytest.approx(study.leaderboard["score"].tolist())
    assert (here / "results/report/figures/Verdict/Scores-on-the-benchmark.png").exists()

    study.remove(study.results[0].request.key[:8])
    assert np.isnan(tracked()).all()
    assert not open_study("results").benchmark.citations


def test_a_namesake_ties_with_its_reference_and_a_failure_gets_no_score(small, plugin_file, here):
    arguments = ["experiment=small", f"plugins=[{plugin_file}]", "model=linear,picky", *BARE]
    printed = cli(here, "run", *arguments, code=1)
    assert "picky has no score: it has not finished the protocol's 2 repeats of c." in printed
    assert re.findall(r"To cite: .*\), (\w+) scored", printed) == ["linear"]
    board = open_study("results").benchmark
    twins = board.table.query("model == 'linear'")
    assert (sorted(twins["entry"]), twins["rank"].nunique()) == (["reference", "yours"], 1)
    tests = board.paired_tests.query("model == reference")
    assert tests[["ratio", "p", "verdict"]].to_numpy().tolist() == [[1, 1, "tied"]] * 4
    scored = [run for run in mlflow_runs(here) if "benchmark_score" in run.data.metrics]
    assert [run.data.params["model"] for run in scored] == ["linear"] * 6


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("dataset=late", "2 repeats of a."),
        ("repeats=1", "2 repeats of any task"),
        ("drop=[slag]", "not given slag"),
        ("seed=5", "other seeds"),
        ("validator=by_mix validator.folds=3", "other folds"),
    ],
)
def test_only_the_whole_protocol_gives_a_score(small, line, reason):
    row = own_row(fitted(f"experiment=small {line}"))
    assert reason in row.note
    assert pd.isna(row.rank)


def test_tasks_fitted_with_other_options_are_not_pieced_together(small):
    results = fitted("experiment=small dataset=early")
    (board,) = Leaderboard.of(results + fitted("experiment=small dataset=late model.ridge=3"))
    own = board.table.query("entry == 'yours'")
    assert sorted(own["model"]) == ["linear (ridge=1e-08)", "linear (ridge=3.0)"]
    assert own["score"].isna().all()
    assert own_row(results + fitted("experiment=small dataset=late")).rank == 1


def test_the_tasks_of_one_table_share_their_mixes(small):
    whole, part = (small.stored_folds(task) for task in small.tasks[1:])
    assert part.shared_mix.tolist() == whole.shared_mix[20:].tolist()
    assert pd.factorize(whole.shared_mix)[0].tolist() == pd.factorize(whole.mix)[0].tolist()


def test_yeh_alone_needs_no_download_and_gives_no_score(here):
    arguments = ["run", "experiment=benchmark", "dataset=yeh", "hydra/launcher=basic", *BARE]
    printed = cli(here, *arguments, CONCRETE_BENCH_DATA=str(here / "none"))
    assert "linear has no score" in printed
    assert re.search(r"yeh +10\.\d+ +1\.\d+ +< 0\.001 +worse", printed)
    assert open_study().leaderboard["score"].isna().all()


def test_files_that_are_not_at_hand_stop_it_with_one_message(here):
    files = ["boxcrete_data.csv", "uci_slump_test.data", "bam_alkali_activated.csv"]
    for name in [*files, "global_scm.xlsx"]:
        (here / name).write_text("Another file, so that no download is tried.")
    printed = cli(here, "run", "experiment=benchmark", code=1, CONCRETE_BENCH_DATA=str(here))
    assert "Nothing was fitted" in printed
    assert len(printed.splitlines()) == 5
    assert not (here / "results/runs").exists()


def test_a_users_own_yeh_is_refused(here, yeh):
    (here / "conf/dataset").mkdir(parents=True)
    shutil.copy(YEH.with_suffix(".yaml"), here / "conf/dataset")
    with refused("name_clash: yeh"):
        run_study(experiment="benchmark")


def test_the_example_of_the_docs_joins_the_real_leaderboard(public_data, here):
    page = (ROOT / "docs/leaderboard.md").read_text("utf-8")
    (example,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    (here / "conf").mkdir()
    (here / "conf/config.yaml").write_text("figures: false\ndrop: [sand]\nrepeats: 5\n")
    exec(example, names := {})
    table = names["study"].leaderboard.set_index("model")
    assert table.loc["catboost", "score"] == 1 < table.loc["k_neighbors_regressor", "low"]
