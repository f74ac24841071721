"""Our learners against WEKA 3.9.7's own output. ``data/weka/manifest.json`` has its options."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import root_mean_squared_error

from concrete_bench import build_model
from helpers import SAMPLES

PREDICTIONS = pd.read_csv(SAMPLES / "weka/predictions.csv")
RUNS = pd.read_csv(SAMPLES / "weka/runs.csv")
TABLES = ["yeh", "yeh_small", "factorial_synthetic", "yeh_int"]
CASES = list(PREDICTIONS[["dataset", "model"]].drop_duplicates().itertuples(index=False))


@cache
def split(table):
    train, test = (pd.read_csv(SAMPLES / f"weka/{table}_{part}.csv") for part in ("train", "test"))
    return train.iloc[:, :-1], train.iloc[:, -1], test.iloc[:, :-1], test.iloc[:, -1]


def weka(table, model):
    rows = PREDICTIONS[(PREDICTIONS["dataset"] == table) & (PREDICTIONS["model"] == model)]
    return rows.sort_values("test_row")["prediction"].to_numpy()


def ours(table, name, **options):
    X, y, new, _ = split(table)
    model = build_model(name, **options).fit(X, y)
    return model, model.predict(new)


@pytest.mark.parametrize("table", TABLES)
def test_linear(table):
    assert ours(table, "linear")[1] == pytest.approx(weka(table, "linear"), abs=1e-8, rel=0)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(
    ("variant", "options"),
    [
        ("m5p", {}),
        ("m5p_m10", {"min_samples": 10}),
        ("m5p_unpruned", {"pruning": False}),
        ("m5p_unsmoothed", {"smoothing": False}),
    ],
)
def test_m5p(table, variant, options):
    model, predicted = ours(table, "m5p", **options)
    assert predicted == pytest.approx(weka(table, variant), abs=1e-6, rel=0)
    nodes = RUNS.query("dataset == @table and model == @variant")["tree_nodes"].item()
    assert len(model.tree_.walk()) == nodes


def test_unpruned_rep_tree_on_whole_numbers():
    predicted = ours("yeh_int", "rep_tree", pruning=False)[1]
    assert predicted == pytest.approx(weka("yeh_int", "reptree_unpruned"), abs=1e-9, rel=0)


@pytest.mark.parametrize("table", TABLES[:3])
@pytest.mark.parametrize(
    ("name", "variant"),
    [("rep_tree", "reptree"), ("random_tree", "randomtree"), ("random_forest", "randomforest")],
)
def test_seeded_trees_err_alike_on_average(table, name, variant):
    theirs = RUNS.query("dataset == @table and model == @variant")["test_rmse"]
    observed = split(table)[3]
    errors = pd.Series(
        root_mean_squared_error(observed, ours(table, name, seed=seed)[1])
        for seed in range(len(theirs))
    )
    allowed = max(0.05 * theirs.mean(), 3 * np.hypot(theirs.sem(), errors.sem()))
    assert errors.mean() == pytest.approx(theirs.mean(), abs=allowed)


@pytest.mark.parametrize(("table", "variant"), [c for c in CASES if c.model.startswith("smoreg")])
def test_support_vectors(table, variant):
    kernel = variant.split("_")[1]
    options = {"lower_order": True} if "lower" in variant else {}
    for letter, value in re.findall(r"_([ecg])([\d.]+)", variant):
        options[{"e": "degree", "c": "C", "g": "gamma"}[letter]] = float(value)
    allowed = (0.001 if variant.endswith("tight") else 0.02) * np.ptp(split(table)[1])
    predicted = ours(table, f"svr_{kernel}", **options)[1]
    assert predicted == pytest.approx(weka(table, variant), abs=allowed, rel=0)
