"""What the package ships: the folds, the references' predictions, and the docs' table of them."""

import hashlib
import re
import tomllib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.stats import gmean
from sklearn.metrics import root_mean_squared_error

from concrete_bench import Data, Dataset, Model, load_dataset
from concrete_bench.benchmark.making import held_out_predictions, load_tasks
from concrete_bench.benchmark.protocol import fingerprint, read_references
from concrete_bench.core.registry import defaults, registry
from concrete_bench_standard.benchmark import BenchmarkV1
from helpers import ROOT, refused
from planning import requests

PROTOCOL = BenchmarkV1.protocol()
REFERENCES = read_references(PROTOCOL)


def documented():
    page = (ROOT / "docs/leaderboard.md").read_text("utf-8")
    header, _, *lines = re.search(r"\| Task \|.*\n(\|.*\n)+", page)[0].splitlines()
    rows = [line.strip("| ").split(" | ") for line in lines]
    table = pd.DataFrame(rows, columns=header.strip("| ").split(" | "))
    return table.set_index("Task").astype(float)


def errors(task, data):
    return pd.Series(
        {
            name: np.mean([root_mean_squared_error(data.y, p) for p in found.predictions[task]])
            for name, found in REFERENCES.items()
        }
    )


def assert_documented(row, values):
    assert documented().loc[row].to_dict() == pytest.approx(values.to_dict(), abs=5.01e-4)


def test_the_docs_give_the_references_errors_on_yeh(yeh):
    assert_documented("yeh", errors("yeh", yeh))


@pytest.mark.slow
def test_the_docs_give_every_error_and_score(public_data):
    table = pd.DataFrame({t.name: errors(t.name, data) for t, data in load_tasks(PROTOCOL).items()})
    for task, values in table.items():
        assert_documented(task, values)
    assert_documented("**Score**", (table / table.loc["catboost"]).apply(gmean, axis=1))


def test_version_1_is_as_it_was_published():
    """If this fails, published scores have lost their meaning. Make a new version instead."""
    digest = hashlib.sha256()
    for task in PROTOCOL.tasks:
        folds = PROTOCOL.stored_folds(task)
        digest.update(f"{task.name} {task.fingerprint}".encode())
        digest.update(np.vstack([folds.mix, folds.shared_mix, folds.fold]).astype("<i8").tobytes())
        digest.update(REFERENCES["catboost"].predictions[task.name].astype("<f4").tobytes())
    assert digest.hexdigest()[:16] == "956feed101e15dc1"


@pytest.mark.parametrize("task", PROTOCOL.tasks, ids=lambda task: task.name)
def test_each_repeat_has_five_folds_of_whole_mixes(task):
    folds = PROTOCOL.stored_folds(task)
    assert (pd.DataFrame(folds.fold.T).groupby(folds.mix).nunique() == 1).all(axis=None)
    assert [len(folds.splits(repeat)) for repeat in range(3)] == [5] * 3
    assert len(np.unique(folds.fold, axis=0)) == 3
    assert {found.predictions[task.name].shape for found in REFERENCES.values()} == {
        folds.fold.shape
    }


@pytest.mark.slow
def test_the_experiment_runs_every_task_on_its_published_rows(public_data, here):
    specs = [request.spec for request in requests("experiment=benchmark")]
    asked = sorted((s.dataset.name, s.dataset.options["target"], *s.seeds) for s in specs)
    assert asked == sorted((t.dataset, t.target, n, n) for t in PROTOCOL.tasks for n in range(3))
    standard = [
        d for d in registry().every(Dataset) if d.__module__.startswith("concrete_bench_st")
    ]
    # A version's tasks never change, so a data set that came after it is not among them.
    tasks = {task.dataset for task in PROTOCOL.tasks}
    assert {d.name for d in standard} == tasks | {"natural_fibre_rac"}


def test_the_references_have_their_models_present_defaults():
    for name, reference in REFERENCES.items():
        assert reference.options == defaults(registry().entries[Model.kind, name][0].cls)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["linear", "abrams"])
def test_a_refitted_reference_gives_the_stored_predictions(name, yeh):
    refitted = held_out_predictions(name, yeh, BenchmarkV1(seed=2))
    assert refitted == pytest.approx(REFERENCES[name].predictions["yeh"][2], abs=0.01)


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
    ],
)
def test_changed_rows_are_refused(change, yeh):
    assert len(BenchmarkV1().split(yeh)) == 5
    with refused("other_rows: not the rows that the concrete_bench benchmark v1"):
        BenchmarkV1().split(change(yeh))


def test_other_data_and_further_repeats_are_refused():
    with refused("not_a_task"):
        BenchmarkV1().split(load_dataset("bagasse_simulated"))
    with refused("too_many_repeats: stores 3 repeats"):
        BenchmarkV1(seed=3)


def test_the_citation_file_agrees_with_the_package():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert (citation["version"], citation["license"]) == (project["version"], project["license"])
    assert citation["authors"][0]["name"] in (ROOT / "LICENSE").read_text("utf-8")
