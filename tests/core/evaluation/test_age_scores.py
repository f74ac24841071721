"""Held-out scores for each age."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from sklearn.metrics import r2_score, root_mean_squared_error

from concrete_bench import Metric, run_study
from concrete_bench.core.evaluation.scores import MOST_AGES, age_spans, score_ages
from concrete_bench.core.registry import registry
from concrete_bench.testing import example_data
from helpers import mlflow_runs

HELD_OUT = pd.DataFrame(
    {
        "row": [4, 0, 1, 2, 3],
        "mix": [1, 0, 0, 0, 1],
        "observed": [50.0, 40, 20, 22, 30],
        "predicted": [44.0, 48, 21, 21, 99],
    }
)


def scores_at(ages):
    return score_ages([registry().create(Metric, "mae")], HELD_OUT, pd.Series(ages, dtype=float), 1)


def test_each_age_is_scored_on_its_own_rows():
    scores = scores_at([28, 7, 7, None, 28, 90])
    assert scores[["age", "rows", "mixes", "mae"]].to_numpy().tolist() == [
        ["7", 2, 1, 1.0],
        ["28", 2, 2, 7.0],
    ]


@pytest.mark.parametrize("ages", [[], [28] * 5, [None] * 5, [28, 28, None, 28, 28]])
def test_fewer_than_two_ages_give_no_table(ages):
    assert scores_at(ages).empty


@settings(max_examples=20)
@given(st.lists(st.integers(0, 4000), min_size=1, max_size=60))
def test_any_ages_fall_into_a_few_spans_that_do_not_overlap(quarters):
    ages = pd.Series(quarters) / 4
    spans = age_spans(ages)
    assert ages.between(spans["from_age"], spans["to_age"]).all()
    distinct = spans.drop_duplicates().sort_values("from_age")
    assert len(distinct) == distinct["age"].nunique() <= MOST_AGES
    assert (distinct["from_age"].to_numpy()[1:] > distinct["to_age"].to_numpy()[:-1]).all()


@pytest.mark.slow
def test_python_mlflow_and_the_report_agree_with_scikit_learn(here):
    data = example_data()
    study = run_study(data, "linear", repeats=2, overrides=["validator.folds=2"])
    logged = {run.info.run_name: run.data.metrics for run in mlflow_runs(here)}
    errors = []
    for result in study.results:
        rows = result.predictions[data.X["age"][result.predictions["row"]].to_numpy() == 28]
        errors.append(root_mean_squared_error(rows["observed"], rows["predicted"]))
        expected = {"rows": 24, "mixes": 24, "rmse": errors[-1]}
        expected["nse"] = r2_score(rows["observed"], rows["predicted"])
        for name, value in expected.items():
            assert result.scores_by_age.set_index("age")[name]["28"] == pytest.approx(value)
            assert logged[result.name][f"age_28d/test_{name}"] == pytest.approx(value)
    (table,) = (here / "results/report/tables").glob("*RMSE-by-age*.csv")
    shown = pd.read_csv(table).set_index("Plugin").filter(like="28 days").loc["linear"].item()
    assert shown == pytest.approx(np.mean(errors), rel=1e-3)
    assert list((here / "results/report/figures").rglob("Scores-by-age.png"))
