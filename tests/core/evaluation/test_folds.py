"""Nested tuning, sensitivity, intervals and the physical rules, without Hydra or MLflow."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from sklearn.base import BaseEstimator
from sklearn.metrics import root_mean_squared_error

from concrete_bench import FloatRange, Model, Validator, load_dataset
from concrete_bench.core.evaluation.folds import evaluate
from concrete_bench.core.evaluation.specification import PluginChoice, RunSpecification, Tuning
from concrete_bench.core.registry import registry
from concrete_bench.testing import example_data
from helpers import refused

FITS = []


class Recorder(BaseEstimator):
    """A constant regressor that logs in ``FITS`` the rows that it is fitted on and asked about."""

    def __init__(self, shift):
        self.shift = shift

    def fit(self, X, y):
        self.mean_, self.log_ = y.mean(), {"trained": set(X["row"].astype(int)), "asked": []}
        FITS.append(self.log_)
        return self

    def predict(self, X):
        self.log_["asked"].append(set(X["row"].astype(int)))
        return np.full(len(X), self.mean_ + self.shift)


@dataclass(frozen=True)
class Spy(Model):
    """The plugin of a ``Recorder``, with one option to tune."""

    name = "spy"
    shift: float = 3.0
    space = {"shift": FloatRange(-40, 40)}

    def build(self, seed):
        return Recorder(self.shift)


def run(data, model, validator="by_mix", trials=0, folds=None, **facts):
    """Evaluate a model on some rows, with ``facts`` as further fields of the specification."""
    model = registry().create(Model, model) if isinstance(model, str) else model
    validator = registry().create(Validator, validator, **({"folds": folds} if folds else {}))
    unused = PluginChoice(name="unused", options={})
    spec = RunSpecification(
        dataset=unused,
        model=unused,
        validator=unused,
        tuning=Tuning(name="test", trials=trials, folds=3),
        searched=tuple(model.space) if trials else (),
        **facts,
    )
    return evaluate(spec, data, model, validator)


def numbered(data):
    """Return the data with each row's position as the input ``row``."""
    return replace(data, X=data.X.assign(row=np.arange(len(data))))


def pooled_rmse(rows):
    return root_mean_squared_error(rows["observed"], rows["predicted"])


@pytest.mark.parametrize(
    ("model", "validator", "expected"),
    [("linear", "by_mix", 10.5), ("random_forest", "by_mix", 6.5), ("random_forest", "kfold", 4.7)],
)
def test_known_scores_on_yeh(yeh, model, validator, expected):
    found = pooled_rmse(run(yeh, model, validator).tables["predictions"])
    assert found == pytest.approx(expected, abs=0.35)


@pytest.mark.parametrize("validator", ["by_mix", "by_study", "kfold", "holdout"])
def test_tuning_and_calibration_never_see_a_test_row(validator):
    """Whatever a fold's test rows hold, its trials, predictions and intervals stay the same."""
    data = example_data()
    test = registry().create(Validator, validator).split(data)[0].test
    spoilt = data.y.copy()
    spoilt[test] = 1000
    first, second = (
        run(replace(data, y=y), "linear", validator, trials=3, intervals=True).tables
        for y in (data.y, spoilt)
    )
    for table, fold in (("trials", "0"), ("predictions", 0)):
        a, b = (t[table][t[table]["fold"] == fold] for t in (first, second))
        pd.testing.assert_frame_equal(
            a.drop(columns="observed", errors="ignore"), b.drop(columns="observed", errors="ignore")
        )
    assert not first["trials"].equals(second["trials"]), "the change must reach the other fits"


@settings(max_examples=12)
@given(st.integers(4, 20), st.integers(2, 5), st.integers(0, 1000))
def test_no_mix_is_on_both_sides_of_any_outer_or_inner_split(mixes, folds, seed):
    data = numbered(example_data(mixes, seed))
    FITS.clear()
    held_out = run(data, Spy(), trials=2, folds=folds).tables["predictions"]
    outer = [set(rows["row"]) for _, rows in held_out.groupby("fold")]
    fold, inner_fits = 0, 0
    # The final model is asked nothing. A fold's own fit follows those of its tuning.
    for fit in (fit for fit in FITS if len(fit["trained"]) < len(data)):
        trained, scored = fit["trained"], fit["asked"][0]
        assert not set(data.mix[list(trained)]) & set(data.mix[list(scored)])
        if fold < len(outer) and scored == outer[fold]:
            fold += 1
        elif fold < len(outer):
            inner_fits += 1
            assert not (trained | scored) & outer[fold]
    assert fold == len(outer)
    assert inner_fits >= 2 * len(outer)


def test_the_defaults_come_first_hopeless_trials_stop_and_a_seed_repeats():
    data = numbered(example_data())
    trials, again, other = (
        run(data, Spy(), "holdout", trials=15, seed=seed).tables["trials"] for seed in (1, 1, 2)
    )
    assert trials.loc[trials["trial"] == 0, "option.shift"].tolist() == [3, 3]
    assert {"complete", "pruned"} == set(trials["state"])
    assert trials.equals(again)
    assert not trials.equals(other)


def test_sensitivity_drops_collinear_inputs_together():
    tables = run(load_dataset("bacterial_simulated"), "linear", sensitivity=True).tables
    errors = tables["sensitivity_predictions"].groupby("without").apply(pooled_rmse)
    intact = pooled_rmse(tables["predictions"])
    assert len(errors) == 8
    assert errors["cement"] == pytest.approx(intact)
    assert errors["cement + fine_aggregate + coarse_aggregate + water_binder"] > 1.3 * intact


def test_dropping_an_input_keeps_the_folds(yeh):
    whole, reduced = (run(yeh, "linear", drop=drop) for drop in ((), ("slag",)))
    assert "slag" not in reduced.regressor.columns_
    assert whole.tables["predictions"]["row"].equals(reduced.tables["predictions"]["row"])


@pytest.mark.parametrize(("sign", "share"), [(1, 0), (-1, 1)])
def test_the_share_of_mixes_that_break_each_rule(sign, share):
    data = example_data()
    y = 60 + sign * (0.1 * data.X["age"] - 0.2 * data.X["water"])
    held_out = run(replace(data, y=y), "linear").tables["predictions"]
    assert held_out[["falls_with_age", "rises_with_water"]].mean().tolist() == [share, share]


def test_too_few_mixes_for_intervals_is_said():
    found = run(example_data(mixes=2), "linear", intervals=True)
    assert found.calibration is None
    assert "lower" not in found.tables["predictions"]
    assert any("intervals need 3 training mixes" in note for note in found.notes)


def test_a_result_that_a_model_sets_aside_is_named_by_its_line_and_still_scored():
    data = example_data(mixes=9)
    slipped = replace(data, y=data.y.mask(data.y.index == 4, 345.0), lines=data.lines + 10)
    found = run(slipped, "monotone", folds=2)
    assert [note for note in found.notes if note.endswith("(MPa): 345 (line 15).")]
    assert 345 in found.tables["predictions"]["observed"].tolist()


def test_a_prediction_of_nan_is_refused():
    with refused("non_finite_prediction"):
        run(numbered(example_data()), Spy(shift=np.nan))


def test_probes_give_the_same_in_batches_and_never_hold_every_inputs_copy(yeh, monkeypatch):
    from concrete_bench import Split, build_model
    from concrete_bench.core.evaluation import fitting

    regressor, split = build_model("linear").fit(yeh.X, yeh.y), Split.testing(yeh.mix < 30)

    def probed():
        return fitting.permutation_importance(regressor, yeh, split, 0)

    whole, sizes, probe = probed(), [], fitting.predict_unchecked
    monkeypatch.setattr(fitting, "_CELLS_AT_ONCE", 8_000)
    monkeypatch.setattr(
        fitting, "predict_unchecked", lambda m, X, study: sizes.append(X.size) or probe(m, X, study)
    )
    pd.testing.assert_frame_equal(whole, probed())
    assert max(sizes) <= 8_000
