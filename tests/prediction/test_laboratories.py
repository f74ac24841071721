"""Every answer is for a laboratory. The tables are SIMULATED."""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from answering import CASES, command, fit_lab, lab
from concrete_bench import Data, Model, Predictor, Validator, load_dataset, open_study
from concrete_bench.core.evaluation.fitting import fit
from concrete_bench.core.registry import registry
from concrete_bench.core.store.result import RECORD
from concrete_bench.estimators import Encoded, predict_for_study
from designing import designed, laboratory, true_strength
from helpers import refused
from planning import fitted, requests


def compilation(studies=12, mixes=6, seed=0, name=""):
    """Return studies whose levels differ by 15%, and each one's level."""
    levels = np.random.default_rng(seed).lognormal(0, 0.15, studies)
    parts = [laboratory(mixes, 100 * seed + n).assign(study=f"Lab {n}") for n in range(studies)]
    rows = pd.concat(parts, ignore_index=True)
    y = rows.pop("compressive") * levels.repeat(2 * mixes)
    return Data(rows.drop(columns="study"), y, study=rows["study"].to_numpy(), name=name), levels


@pytest.fixture(scope="module")
def of_twelve(tmp_path_factory):
    data, levels = compilation()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("twelve"))
        (result,) = fitted("model=monotone validator.folds=4", dataset=data)
    return Predictor(result), levels


def test_a_new_laboratorys_interval_is_as_wide_as_laboratories_differ(of_twelve):
    predictor, levels = of_twelve
    X = laboratory(50, seed=99).drop(columns="compressive")
    new, truth = predictor.bounds(X), true_strength(X)
    others = np.random.default_rng(1).lognormal(0, 0.15, 200)
    covered = np.mean([(truth * level).between(new["lower"], new["upper"]) for level in others])
    assert 0.8 < covered < 0.98
    own = predictor.for_study("lab 3").bounds(X)
    assert (truth * levels[3]).between(own["lower"], own["upper"]).mean() > 0.85
    assert (own["upper"] - own["lower"]).mean() < 0.5 * (new["upper"] - new["lower"]).mean()


def test_a_file_is_answered_for_its_own_studies_unless_one_is_named(of_twelve):
    predictor, _ = of_twelve
    X = pd.concat([predictor.tested.X[:1]] * 4, ignore_index=True)
    mixes = X.assign(Reference=["LAB 3", None, "Lab 4", "Someone else"])
    answers = predictor.predict(mixes)
    assert answers["study"].tolist() == ["Lab 3", "Lab 3", "Lab 4", "new"]
    for row, study in answers["study"].items():
        alone = predictor.for_study(study).predict(mixes)
        assert set(alone["study"]) == {study}
        assert alone.loc[0, "lower"] == pytest.approx(answers.loc[row, "lower"])
    assert any("'Someone else' is no study" in note for note in answers.attrs["notes"])
    assert "new_study" in [note.code for note in predictor.predict(X).attrs["notes"]]


@pytest.mark.parametrize("header", ["REFERENCE", "study", "Source"])
def test_the_column_of_studies_is_known_under_its_usual_headers(of_twelve, header):
    predictor, _ = of_twelve
    mixes = predictor.tested.X[:2].assign(**{header: ["Lab 1", "Lab 2"]})
    assert predictor.predict(mixes)["study"].tolist() == ["Lab 1", "Lab 2"]


def test_a_study_is_found_by_any_part_that_no_other_has(of_twelve):
    predictor, _ = of_twelve
    assert predictor.for_study("lab1").laboratory.study == "Lab 1"
    assert predictor.for_study("11").laboratory.study == "Lab 11"
    with refused("ambiguous_study"):
        predictor.for_study("lab")
    with refused("unknown_name"):
        predictor.for_study("Lab 99")


def test_an_early_result_tells_a_new_laboratorys_level(of_twelve):
    predictor, _ = of_twelve
    X = laboratory(20, seed=98).query("age == 28").drop(columns="compressive")
    early = 0.75 * true_strength(X.assign(age=7))
    answers = predictor.predict(X.assign(**{"7-day strength (MPa)": early}))
    assert (answers["predicted"] / true_strength(X)).mean() == pytest.approx(0.75, abs=0.04)


@pytest.mark.slow
def test_a_designs_bound_holds_for_the_laboratory_that_it_is_for(here):
    (result,) = lab("fifteen_studies", "monotone", "validator.folds=5")
    data, predictor = result.data, Predictor(result)

    def terms(X):
        binder = X["cement"] + X["fly_ash"]
        return np.c_[X["water"] / binder, X["fly_ash"] / binder]

    # The table's own law, by least squares. What it leaves of each study is that study's level.
    law = LinearRegression().fit(terms(data.X), np.log(data.y))
    levels = (np.log(data.y) - law.predict(terms(data.X))).groupby(data.study).mean()

    def reached(study):
        mix = designed(predictor, strength="C25/30", study=study).recommended.to_frame().T
        return np.exp(law.predict(terms(mix).astype(float)).item() + levels)

    assert (reached(None) >= 38).sum() >= 14
    weakest, strongest = levels.idxmin(), levels.idxmax()
    assert 38 <= reached(weakest)[weakest] < 46
    assert reached(strongest)[strongest] >= 38
    assert reached(strongest)[weakest] < 38
    said = command("design", "best", "--strength", "C25/30", "--study", weakest)
    assert f"in the laboratory of {weakest}" in said


def test_a_laboratorys_trials_expect_what_the_run_predicts_for_it(here):
    (result,) = lab("fifteen_studies", "monotone", "validator.folds=3")
    predictor = Predictor(result).for_study("authorc")
    design = designed(predictor, strength="C25/30", trials=3)
    assert set(design.mixes["study"]) == {predictor.laboratory.study}
    expected = design.batch.set_index("").filter(like="expected", axis=0).iloc[0, :3].astype(float)
    predicted = predictor.predict(design.mixes)["predicted"]
    assert expected.tolist() == pytest.approx(predicted.tolist(), abs=1)


def test_a_laboratory_is_assured_nothing_at_an_age_that_only_others_have_tested(here):
    data, _ = compilation(4, 6)
    data = data.take((data.study != "Lab 0") | (data.X["age"] == 7))
    (result,) = fitted("model=monotone validator.folds=3", dataset=data)
    predictor, X = Predictor(result).for_study("Lab 0"), data.X[:6]
    later = predictor.predict(X.assign(age=28))
    assert later["lower"].tolist() == pytest.approx(predictor.predict(X)["lower"].tolist())
    assert later["outside_domain"].str.contains("only other laboratories").all()
    with refused("untested_age: Lab 0 are at 7 days"):
        designed(predictor, strength=25)


def test_two_studies_cannot_tell_how_laboratories_differ(here):
    (result,) = fitted("model=monotone validator.folds=3", dataset=compilation(2, 12)[0])
    predictor = Predictor(result)
    assert "lower" not in predictor.bounds(result.data.X)
    with refused("no_intervals: takes 3 studies"):
        designed(predictor, strength=25)
    assert designed(predictor, strength=25, study="Lab 0").required == 25


def test_a_model_that_is_not_told_the_study_gives_each_a_new_ones_interval(here):
    (result,) = fitted("model=abrams validator.folds=3", dataset=compilation(4, 4)[0])
    predictor, X = Predictor(result), result.data.X
    named = predictor.for_study("Lab 0").predict(X)
    assert named["lower"].equals(predictor.predict(X)["lower"])
    assert "study_ignored" in [note.code for note in named.attrs["notes"]]


def test_a_run_that_was_stored_without_studies_still_predicts_and_designs_nothing(here):
    (result,) = lab("fifteen_studies")
    record = json.loads((result.folder / RECORD).read_bytes())
    del record["knows_studies"], record["new_study_calibration"], record["production_changes"]
    (result.folder / RECORD).write_text(json.dumps(record))
    said = command("predict", result.name, "lab.csv")
    assert "did not tell laboratories apart" in said
    assert "did not allow for" in command("design", result.name, "--strength", "30", code=1)


class StudyMeans(RegressorMixin, BaseEstimator):
    __metadata_request__fit = __metadata_request__predict = {"study": True}

    def fit(self, X, y, study):
        self.means_ = pd.Series(np.asarray(y)).groupby(study).mean()
        return self

    def predict(self, X, study):
        return self.means_.reindex(study).fillna(self.means_.mean()).to_numpy()


@dataclass(frozen=True)
class Means(Model):
    """Each study's mean."""

    name = "means"
    wrapped: bool = False

    def build(self, seed):
        if self.wrapped:
            return Encoded(make_pipeline(FunctionTransformer(), StudyMeans()))
        return StudyMeans()


@pytest.mark.parametrize("wrapped", [False, True])
def test_any_regressor_may_ask_for_the_study_in_predict(wrapped):
    data, _ = compilation(4, 3)
    regressor = fit(Means(wrapped), 0, data, np.arange(len(data)))
    means = data.y.groupby(data.study).transform("mean")
    assert predict_for_study(regressor, data.X, data.study) == pytest.approx(means)


@pytest.mark.parametrize("seed", range(3))
def test_a_held_out_study_lends_just_so_many_mixes(seed):
    data, _ = compilation(5, 4)
    data = data.take((data.study != "Lab 0") | (data.mix < 2))
    lent = []
    for known in (1, 3):
        validator = registry().create(Validator, "by_study", known=known, folds=3, seed=seed)
        splits = validator.split(data)
        tested = np.concatenate([split.test for split in splits])
        assert len(set(tested)) == len(tested)
        for split in splits:
            assert not set(data.mix[split.train]) & set(data.mix[split.test])
            for study in set(data.study[split.test]):
                assert len(set(data.mix[split.train][data.study[split.train] == study])) == known
        lent.append(set(data.mix) - set(data.mix[tested]))
    assert lent[0] < lent[1]
    assert len(lent[1]) == 4 * 3 + 2
    with refused("too_few_mixes"):
        registry().create(Validator, "by_study", known=4).split(data)


def test_known_mixes_are_named_wherever_their_scores_are(here):
    lab("fifteen_studies", more="validator=by_study validator.known=3")
    assert open_study().comparisons[0].split_title == "by_study known=3"


def test_a_run_replaces_one_from_before_its_validator_had_known(here):
    (old,) = lab("fifteen_studies", more="validator=by_study")
    record = json.loads((old.folder / RECORD).read_bytes())
    del record["request"]["spec"]["validator"]["options"]["known"]
    record["request"] |= {"name": "lab-abrams-by_study-00000000", "key": "0" * 16}
    (old.folder / RECORD).write_text(json.dumps(record))
    old.folder.rename(old.folder.with_name(record["request"]["name"]))
    (new,) = fit_lab(more="validator=by_study")
    assert [result.name for result in open_study().results] == [new.name]


def test_slump_rises_with_water(here, public_data):
    (result,) = fitted("dataset=slump dataset.target=slump model=monotone validator.folds=2")
    assert result.scores.broken_rules == {"falls_with_water": 0}
    slumps = Predictor(result).predict(CASES / "wetter.csv")["predicted"]
    assert slumps.is_monotonic_increasing
    assert slumps.iloc[-1] > slumps.iloc[0] + 2
    with refused("unsuitable_model: abrams is a law of strength"):
        requests("dataset=slump dataset.target=slump model=abrams")


@pytest.mark.parametrize(("sign", "share"), [(1, 0), (-1, 1)])
def test_chloride_permeability_is_checked_by_its_own_rules(here, sign, share):
    X = laboratory(8).drop(columns="compressive")
    y = pd.Series(3000 + sign * (30 * (X["water"] - 175) - 40 * X["age"]), name="chloride")
    data = Data(X[["water", "age"]], y, units={"chloride": "coulombs"})
    (result,) = fitted("model=linear validator.folds=2", dataset=data)
    assert result.scores.broken_rules == {"rises_with_age": share, "falls_with_water": share}


def test_the_compilations_offer_their_other_properties(public_data):
    found = [load_dataset("global_scm", target=name) for name in ("modulus", "chloride")]
    assert [(len(data), data.target_property.name) for data in found] == [
        (203, "modulus"),
        (204, "chloride"),
    ]
    fibres = load_dataset("natural_fibre_rac")
    assert (len(fibres), len(set(fibres.study))) == (534, 22)
    assert fibres.y.mean() == pytest.approx(41.7341, abs=1e-4)
    assert len(load_dataset("natural_fibre_rac", target="splitting")) == 497


def test_best_is_the_run_on_unseen_mixes_beside_one_on_another_table(here):
    (own,) = lab(laboratory(8))
    laboratory(5, seed=1).to_csv("other.csv", index=False)
    command("import", "other.csv", "--yes")
    fitted("dataset=lab model=linear validator=external validator.dataset=other")
    assert open_study().predictor().result.name == own.name


def test_a_bound_at_an_untested_age_holds_or_is_refused(here):
    (result,) = lab("untested_age", "monotone", "validator.folds=5")
    assert "too few tests between 3 and 180" in command(
        "design", "best", "--strength", "C25/30", code=1
    )
    predictor = Predictor(result)
    mixes = result.data.X[result.data.X["age"] == 3]
    young, old = (result.data.y[result.data.X["age"] == age].to_numpy() for age in (3, 180))
    # Even a concrete that gained at one steady rate would reach the bound.
    answers = predictor.predict(mixes.assign(age=28), lower_bound=0.95)
    assert np.mean(answers["lower_bound"] <= young + (old - young) * 25 / 177) >= 0.9
    assert answers["outside_domain"].str.contains("too few tests").all()
    later, last = (predictor.lower_bound(mixes.assign(age=age)) for age in (720, 180))
    assert (later <= last + 1e-9).all()
