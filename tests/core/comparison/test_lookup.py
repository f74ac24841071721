"""``best`` is the safest of the runs that the data cannot tell apart."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.linear_model import Ridge

from answering import CASES, command, save_as_lab
from concrete_bench import Data, FloatRange, Model, load_dataset, open_study
from concrete_bench.core.comparison.ranking import compare
from concrete_bench.core.data.splits import mixes_within_groups
from concrete_bench.estimators import Encoded
from concrete_bench.testing import example_data
from concrete_bench_standard.reports import ranking, verdict
from planning import fitted

pytestmark = pytest.mark.usefixtures("here")
DATA = example_data(mixes=40)


def verdicts(comparison):
    standings = next(ranking.items(comparison)).frame["Verdict"]
    return dict(zip(comparison.pooled, standings, strict=True))


def test_a_model_that_falls_with_age_loses_to_a_sane_one_that_is_as_good():
    save_as_lab("thirty")
    command("import", "lab.csv", "--yes")
    (comparison,) = compare(fitted("dataset=lab model=gaussian_process,abrams,linear"))
    assert verdicts(comparison) | {"linear": ""} == {
        "gaussian_process": "least error", "abrams": "tied, and safer", "linear": ""
    }  # fmt: skip
    printed = command("predict", "best", CASES / "thirty_rest.csv", "-o", "out.csv")
    assert "Run lab-abrams" in printed
    assert "abrams keeps the physical rules" in printed
    assert "gaussian_process's 6.00, where strength falls with age for 80% of mixes" in printed
    assert "falls with age for 80%" in command("predict", "gaussian_process", CASES / "new.csv")


def test_a_run_that_missed_a_check_is_not_the_safer_and_says_so_if_it_leads():
    save_as_lab("thirty")
    command("import", "lab.csv", "--yes")
    unchecked = fitted("dataset=lab model=abrams")
    hook = "def concrete_bench_after_fold(fold):\n    return {'is_wrong': False}\n"
    Path("check.py").write_text(f"import concrete_bench as cb\n@cb.hookimpl\n{hook}")
    checked = fitted("dataset=lab model=gaussian_process", plugins="check.py")
    (comparison,) = compare([*checked, *unchecked])
    assert comparison.best.label == "gaussian_process"
    table = next(ranking.items(comparison)).frame
    assert list(table)[-1] == "Run"
    assert table["Is wrong (%)"].isna().tolist() == [False, True]
    assert "is_wrong" not in comparison.best.reason
    (comparison,) = compare([*unchecked, *fitted("dataset=lab model=linear", plugins="check.py")])
    assert comparison.best.label == "abrams"
    assert "not checked for is_wrong" in comparison.best.reason


@pytest.mark.slow
def test_a_sane_model_that_is_clearly_worse_does_not_win():
    fitted("model=lightgbm,linear validator.folds=3")
    predictor = open_study().predictor()
    assert predictor.result.spec.model.name == "lightgbm"
    assert "But strength falls with age" in predictor.predict(CASES / "new.csv").attrs["notes"][0]


def test_a_run_on_other_folds_is_named_as_passed_over():
    fitted("model=linear validator.folds=2", dataset=DATA)
    fitted("model=abrams validator.folds=3", dataset=DATA)
    notes = open_study().predictor().predict(DATA.X.head(1)).attrs["notes"]
    assert "Passed over, as tested on other splits: linear (by_mix folds=2, RMSE " in notes[2]


class Pole(BaseEstimator):
    """A regressor that predicts 40, and ``height`` more for one amount of cement."""

    def __init__(self, height=0):
        self.height = height

    def fit(self, X, y):
        return self

    def predict(self, X):
        X = X.reset_index(drop=True)
        return 40 + self.height * (X["cement"] == DATA.X["cement"].iloc[0]).to_numpy()


def test_one_pole_is_never_a_tie():
    (comparison,) = compare(
        fitted("validator.folds=2", dataset=DATA, model={"smooth": Pole(), "pole": Pole(300)})
    )
    pole = comparison.ranking.loc["pole"]
    assert (pole["p"] > 0.05, pole["tied"], verdicts(comparison)["pole"]) == (
        True,
        False,
        "erratic",
    )
    words = next(verdict.items([comparison]))
    assert "dominates" in words.body
    assert "cannot tell" not in words.body


def test_studies_that_share_a_recipe_are_still_unseen():
    shared = DATA.take(np.r_[np.arange(len(DATA)), np.arange(9)])
    data = Data(shared.X, shared.y, study=np.r_[DATA.study, ["another"] * 9], name="pooled")
    (result,) = fitted("validator=by_study", dataset=data)
    assert (result.record.seen_mix_share, result.record.calibration.level) == (0, 0.9)
    assert f"{18 / len(data):.1%} of test rows share their recipe" in " ".join(result.warnings)
    assert open_study().predictor().result.name == result.name


@pytest.mark.slow
def test_by_study_is_the_strictest_test_of_global_scm(public_data):
    data = load_dataset("global_scm")
    assert pd.Series(data.study).groupby(data.mix).nunique().max() > 1
    (result,) = fitted("dataset=global_scm validator=by_study")
    assert open_study().predictor().result.record.calibration == result.record.calibration
    assert result.record.calibration is not None


@pytest.mark.parametrize("groups", [DATA.X["age"].to_numpy(), np.arange(len(DATA))])
def test_groups_that_cut_through_mixes_hide_no_overlap(groups):
    assert (mixes_within_groups(DATA.mix, groups, DATA.study) == DATA.mix).all()


@dataclass(frozen=True)
class Fragile(Model):
    """A model that fails for most of its search space, and cannot write its artifacts."""

    name = "fragile"
    alpha: float = 0.5
    space = {"alpha": FloatRange(0, 10)}

    def build(self, seed):
        if self.alpha > 2:
            raise ValueError("too stiff")
        return Encoded(Ridge(self.alpha))

    def artifacts(self, fitted):
        raise RuntimeError("no ink")


def test_failed_trials_are_counted_with_their_cause_and_the_chosen_one_comes_first():
    line = "validator.folds=2 tuning=quick tuning.trials=6"
    (result,) = fitted(line, dataset=DATA, model=Fragile)
    trials = result.table("trials")
    failed = (trials["option.alpha"] > 2).sum()
    assert failed > 0
    assert result.record.notes == (
        f"{failed} of 18 tuning trials of fragile failed. "
        "The commonest cause: ValueError: too stiff.",
        "fragile wrote no files: RuntimeError: no ink.",
    )
    final = trials.head(6)
    assert (set(final["fold"]), trials["chosen"].sum()) == ({"final"}, 3)
    assert final.query("chosen")["option.alpha"].item() == pytest.approx(
        result.record.options["alpha"]
    )
