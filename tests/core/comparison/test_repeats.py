"""Runs that differ only in their seeds are ranked as one."""

from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.metrics import root_mean_squared_error

from concrete_bench import Model, open_study
from concrete_bench.core.comparison.lookup import find_best
from concrete_bench.core.comparison.ranking import compare
from concrete_bench.core.comparison.summary import scores_table
from concrete_bench.testing import example_data
from concrete_bench_standard.reports import verdict
from planning import fitted, key, requests

pytestmark = pytest.mark.usefixtures("here")
DATA = example_data()


@dataclass(frozen=True)
class Biased(Model):
    """The data's mean, off by an amount for each seed."""

    name = "biased"
    by_seed: tuple[float, ...] = (0.0,)

    def build(self, seed):
        return DummyRegressor(strategy="constant", constant=DATA.y.mean() + self.by_seed[seed])


LUCKY, STEADY, POOR = Biased((0, 30, 30)), Biased((5, 5, 5)), Biased((50, 50, 50))


def rmse_of(result):
    return root_mean_squared_error(result.predictions["observed"], result.predictions["predicted"])


def words(results):
    """Return the text of the report's verdict on some results."""
    return " ".join(item.body for item in verdict.items(compare(results)))


def test_repeats_count_up_both_seeds_from_the_plain_run():
    found = requests("repeats=3 seed=5 +options.validator.by_mix.seed=20")
    assert [request.spec.seeds for request in found] == [(20, 5), (21, 6), (22, 7)]
    assert found[0].key == key("seed=5 validator.seed=20")
    assert found[2].key == key("seed=7 validator.seed=22")


@pytest.mark.parametrize("line", ["repeats=3", "seed=0,1,2"])
def test_the_luckiest_seed_does_not_win(line):
    results = fitted(f"{line} validator.folds=2", dataset=DATA, model=[LUCKY, STEADY])
    by_hand = np.hypot(DATA.y.std(ddof=0), [[5, 5, 5], [0, 30, 30]])
    (comparison,) = compare(results)
    assert comparison.ranking["rmse"].tolist() == pytest.approx(by_hand.mean(axis=1))
    assert comparison.ranking["sd"].tolist() == pytest.approx(by_hand.std(axis=1, ddof=1))
    assert comparison.ranking.eval("low < rmse < high").all()
    best = find_best(results)[0]
    assert (best.spec.model.options["by_seed"][0], best.spec.seeds) == (5, (0, 0))
    assert f"mean RMSE of {by_hand[0].mean():#.3g} MPa (SD 0 over 3 repeats" in words(results)
    table = scores_table(results)
    assert table["repeats"].tolist() == [3, 3]
    assert table["test_rmse"].tolist() == pytest.approx(by_hand.mean(axis=1))
    assert table["model.by_seed"].map(tuple).tolist() == [(5, 5, 5), (0, 30, 30)]


@pytest.mark.parametrize("validator", ["by_mix", "by_study"])
def test_repeating_the_same_errors_is_no_more_evidence(validator):
    models = [STEADY, Biased((8, 8, 8))]
    results = fitted(dataset=DATA, model=models, validator=validator, repeats=3)
    (once,), (thrice,) = compare(r for r in results if r.spec.seed == 0), compare(results)
    numbers = ["rmse", "low", "high", "p"]
    assert thrice.ranking[numbers].to_numpy() == pytest.approx(once.ranking[numbers].to_numpy())


def test_holdouts_with_other_test_rows_are_pooled():
    results = fitted(dataset=DATA, model=["linear", "abrams"], validator="holdout", repeats=3)
    (comparison,) = compare(results)
    means = {
        name: np.mean([rmse_of(r) for r in results if name in r.name]) for name in comparison.pooled
    }
    assert comparison.ranking["rmse"].to_dict() == pytest.approx(means)


def test_a_model_run_once_meets_the_others_on_those_folds_alone():
    line = "validator.folds=2"
    results = fitted(line, dataset=DATA, model="linear", repeats=3)
    results += fitted(line, dataset=DATA, model="abrams")
    shared, repeated = compare(results)
    assert shared.ranking.loc["linear", "rmse"] == pytest.approx(rmse_of(results[0]))
    assert (repeated.split_title, list(repeated.pooled)) == ("by_mix, 3 repeats", ["linear"])
    assert "Linear regression also ran under by_mix, 3 repeats" in words(results)


def test_repeating_the_leaders_settles_which_is_best():
    results = fitted("validator.folds=2", dataset=DATA, model=[LUCKY, STEADY], repeats=3)
    results += fitted("validator.folds=2", dataset=DATA, model=POOR)
    assert find_best(results)[0].spec.model.options["by_seed"][0] == 5
    assert "ranked under by_mix: biased (by_seed=[50.0" in words(results)


def test_one_run_on_changed_data_replaces_all_the_old_repeats():
    fitted("validator.folds=2", dataset=DATA, repeats=2)
    (new,) = fitted("validator.folds=2", dataset=DATA.take(np.arange(60)))
    assert [result.name for result in open_study().results] == [new.name]
