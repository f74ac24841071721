"""What the verdict, the methods and the tables say of real runs."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from concrete_bench import Data, Note
from concrete_bench.cli import main
from concrete_bench.core.comparison.ranking import compare
from concrete_bench.core.store.staleness import PresentRows, review
from concrete_bench.core.store.store import Store
from concrete_bench.testing import example_data
from concrete_bench_standard.reports import inputs, methods, ranking, verdict
from planning import fitted, planning

pytestmark = pytest.mark.slow


def said(results, part=verdict):
    return " ".join(item.body for item in part.items(compare(results)))


def imported(name, data, shift=0.0, **extra):
    data.X.assign(strength=data.y + shift, **extra).to_csv(f"{name}.csv", index=False)
    assert main(["import", f"{name}.csv", "--yes"]) == 0


def test_the_verdict_covers_each_validator_and_gives_the_margin(here):
    data = example_data(mixes=40)
    data = replace(data, study=data.mix % 8)
    results = fitted("validator.folds=3", dataset=data, model=["linear", "abrams"])
    results += fitted(dataset=data, model="abrams", validator="by_study")
    (linear, abrams, by_study), words = (run.scores.test["rmse"] for run in results), said(results)
    assert f"Its margin over the next, Linear regression, is {linear - abrams:#.3g} MPa" in words
    assert f"(by_study), Abrams' law has an RMSE of {by_study:#.3g} MPa" in words
    assert "only model" not in words
    assert "bias" not in words


def test_a_bias_on_another_table_is_named(here):
    data = example_data(mixes=60)
    imported("ours", data.take(data.mix < 40))
    imported("theirs", data.take(data.mix >= 40), shift=-10)
    results = fitted("dataset=ours validator=external validator.dataset=theirs model=linear,abrams")
    size = re.search(r"overpredicts these rows by (\S+) MPa.*all 2 models", said(results))[1]
    assert float(size) == pytest.approx(10, abs=1)


def test_a_small_error_keeps_its_digits(here):
    data = example_data(mixes=20)
    results = fitted("validator.folds=3", dataset=replace(data, y=data.y / 1000), model="linear")
    assert re.search(r"RMSE of 0\.00\d\d\d MPa", said(results))


def test_a_p_value_is_put_no_more_strongly_than_it_is(here):
    results = fitted("validator.folds=3", dataset=example_data(40), model=["linear", "abrams"])
    (comparison,) = compare(results)
    assert comparison.ranking["p"].iloc[1] == 1 / 2001
    assert next(ranking.items(comparison)).frame["p"][1] == "< 0.001"
    assert "clearly worse" in next(verdict.items([comparison])).body
    comparison.ranking.loc["linear", "p"] = 0.038
    words = next(verdict.items([comparison])).body
    assert ("is probably worse (p = 0.038)" in words, "clearly" in words) == (True, False)


def test_few_mixes_crown_no_model(here):
    words = said(fitted("validator.folds=3", dataset=example_data(8), model=["linear", "abrams"]))
    assert words.startswith("8 mixes can show how the results follow the mix")
    assert "best model" not in words


def test_the_methods_name_only_the_inputs_used_and_list_what_they_cite(here):
    words = said(fitted("dataset=yeh model=abrams drop=[slag] validator.folds=2"), methods)
    references = words[words.rindex("[1] ") :]
    assert "Fly ash" in words
    assert "Slag" not in words
    cited = re.findall(r"\[([\d, ]+)\]", words.removesuffix(references))
    listed = re.findall(r"\[(\d+)\] ", references)
    assert {number for numbers in cited for number in numbers.split(", ")} == set(listed)
    assert all(name in references for name in ("Yeh", "Abrams, D. A. (1918)", "Efron"))


def test_descriptive_statistics_agree_with_scipy_and_with_regression(yeh):
    table = inputs.descriptive_statistics(yeh)
    values = yeh.X.join(yeh.y)
    assert table["Skewness"].tolist() == pytest.approx(stats.skew(values, bias=False))
    assert table["Kurtosis"].tolist() == pytest.approx(stats.kurtosis(values, bias=False))
    for name, column in yeh.X.items():
        (unexplained,) = np.linalg.lstsq(yeh.X.drop(columns=name).assign(one=1), column)[1]
        assert table["VIF"][name] == pytest.approx(column.var() * (len(yeh) - 1) / unexplained)
    tied = Data(yeh.X.assign(paste=yeh.X["cement"] + yeh.X["water"], fixed=1), yeh.y)
    factors = inputs.descriptive_statistics(tied)["VIF"]
    assert factors[["cement", "water", "paste", "fixed"]].tolist() == ["tied"] * 3 + [None]
    assert factors["age"] == pytest.approx(table["VIF"]["age"])


def test_a_card_sets_display_names_without_changing_a_run(here):
    imported("lab", example_data(20))
    (result,) = fitted("dataset=lab validator.folds=3")
    card = Path("conf/dataset/lab.yaml")
    names = (
        "display_names: {cement: 水泥, strength: 强度, linear: 线性回归, rmse: 误差, cemnt: x}\n"
    )
    card.write_text(card.read_text("utf-8") + names, "utf-8")
    assert main(["import", "lab.csv", "--update", "--yes"]) == main(["report", "--no-figures"]) == 0
    page = Path("results/report/index.html").read_text("utf-8")
    assert all(name in page for name in ("水泥", "lab: 强度", "to &#39;cemnt&#39;, which is no"))
    table = pd.read_csv(next(Path("results/report/tables").glob("*Ranking.csv")))
    assert table[["Model", "Plugin"]].to_numpy().tolist() == [["线性回归", "linear"]]
    assert table["误差 (MPa)"].item() == pytest.approx(result.scores.test["rmse"])
    assert "counterpart" not in page, "no paper's tables were asked for"


def test_every_metric_holds_every_run(here):
    ridges = ",".join(map(str, range(13)))
    (comparison,) = compare(
        fitted(f"model.ridge={ridges} validator.folds=2", dataset=example_data(9))
    )
    assert len(ranking.every_metric(comparison).frame) == 13
    assert "The best 12 of 13 runs" in list(ranking.items(comparison))[1].caption


def test_a_failure_leaves_once_a_later_command_has_corrected_it(here):
    def fail(line):
        with planning(f"{line} validator.folds=2") as (plan, store, _):
            for request in plan.requests.values():
                store.save_request(request)
                store.save_failure(request.name, Note("It broke."))

    def standing_failures():
        store = Store(here / "results")
        outcomes = review(store.outcomes(), PresentRows(store.root))
        return [
            o.request.spec.model.name for o in outcomes if hasattr(o, "cause") if not o.superseded
        ]

    fitted("model=linear model.ridge=1 validator.folds=2")
    fail("model=linear model.ridge=-1")
    fail("model=mlp")
    assert standing_failures() == ["linear", "mlp"]
    fitted("model=linear model.ridge=2 validator.folds=2")
    assert standing_failures() == ["mlp"]
