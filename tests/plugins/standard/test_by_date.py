"""``by_date`` trains on the past and tests on what came later."""

from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st
from sklearn.model_selection import TimeSeriesSplit

from concrete_bench import Data, UserError, open_study, with_test_rows
from concrete_bench.core.comparison.ranking import compare
from concrete_bench.testing import example_data
from concrete_bench_standard.reports import verdict
from concrete_bench_standard.validators import ByDate
from helpers import refused
from planning import fitted

START = np.datetime64("2024-01-01")


def cast_on(days):
    """Take each row's day, counted from ``START``; None for a gap."""
    rows = np.arange(len(days))
    dates = [None if day is None else START + day for day in days]
    return Data(pd.DataFrame({"cement": 300 + rows % 3}), 30.0 + rows, mix=rows % 3, date=dates)


def plant():
    """Six recipes, each cast five times and tested at three ages."""
    data = example_data(mixes=6).take(np.tile(np.arange(18), 5))
    scatter = np.random.default_rng(0).normal(0, 1, 90)
    return replace(data, y=data.y + scatter, study=None, date=START + np.arange(90) // 3)


@pytest.mark.parametrize(("days", "folds"), [(23, 5), (12, 3), (9, 2)])
def test_the_periods_are_scikit_learns(days, folds):
    splits = ByDate(folds=folds).split(cast_on(np.arange(days).repeat(2)))
    found = [(s.train[::2] // 2, s.test[::2] // 2) for s in splits]
    np.testing.assert_equal(found, list(TimeSeriesSplit(folds).split(range(days))))


@settings(max_examples=30)
@given(st.lists(st.none() | st.integers(0, 40), max_size=30), st.integers(1, 9), st.integers(0, 9))
def test_training_precedes_testing_and_no_batch_is_split(days, folds, gap):
    data, validator = cast_on([41 + gap, *days, 0, 0]), ByDate(folds=folds, gap=gap)
    try:
        splits = validator.split(data)
    except UserError:
        assert gap, "only a gap can leave nothing to train on"
        return
    batch, tested = validator.groups(data), np.concatenate([split.test for split in splits])
    assert len(set(tested)) == len(tested) and 0 in tested and len(splits) <= folds
    pairs = list(zip(data.date.astype(str), data.mix, strict=True))
    assert batch.tolist() == pd.Series(pairs).factorize()[0].tolist()
    for split in splits:
        assert data.date[split.train].max() + gap < data.date[split.test].min()
        for rows in (split.train, split.test):
            assert np.isin(batch, batch[rows]).sum() == len(rows)


@pytest.mark.parametrize(
    ("days", "options", "message"),
    [
        ([None] * 4, {}, "no_dates"),
        ([3, 3, 3, None], {}, "too_few_dates: too few dates.*1 day"),
        ([0, 0, 9, 9], {"gap": 28}, "too_few_dates: gap=28"),
        ([0, 0, 9, 9], {"folds": 0}, "invalid_value: folds must be at least 1"),
    ],
)
def test_what_cannot_be_split_is_named(days, options, message):
    with refused(message):
        ByDate(**options).split(cast_on(days))


def test_python_gives_dates_in_any_form_that_leaves_no_doubt():
    data, day = cast_on([0, 1]), date(2024, 3, 4)
    late = pd.Series(pd.to_datetime(["2024-03-04 23:30", None])).dt.tz_localize("America/Lima")
    for dates in ([day, None], ["2024-03-04", ""], late, late.dt.tz_localize(None)):
        assert replace(data, date=dates).date.tolist() == [day, None]
    for dates in (["03/04/2024"] * 2, [45355, 45356], [day], day):
        with pytest.raises(UserError, match="date"):
            replace(data, date=dates)


def test_dates_stay_with_their_rows_and_count_in_the_digest(tmp_path):
    data = replace(cast_on([5, None, 2, 9]), tested_age=28)
    (tmp_path / "data.parquet").write_bytes(data.to_parquet())
    opened, undated = Data.open(tmp_path / "data.parquet"), replace(data, date=None)
    assert (opened.date.tolist(), opened.digest) == (data.date.tolist(), data.digest)
    assert len({data.digest, undated.digest, replace(data, date=data.date + 1).digest}) == 3
    assert data.take(np.array([3, 0])).date.tolist() == [date(2024, 1, 10), date(2024, 1, 6)]
    assert with_test_rows(data, undated).date.tolist() == data.date.tolist() + [None] * 4
    assert with_test_rows(undated, undated).date is None


@pytest.mark.slow
@pytest.mark.usefixtures("here")
def test_later_batches_decide_before_shuffled_rows_and_after_unseen_mixes():
    data = plant()
    data.date[40] = "NaT"
    (shuffled,) = fitted("model=linear validator=kfold validator.folds=2", dataset=data)
    (later,) = fitted("model=abrams validator=by_date validator.folds=2", dataset=data)
    assert "100% of test rows are later batches of a mix in training" in later.warnings[1]
    assert "1 row(s) have no date" in later.warnings[2]
    assert "have their mix in training" in shuffled.warnings[1]
    assert open_study().predictor().result.name == later.name
    said = next(verdict.items(compare([shuffled, later]))).body
    assert said.startswith("On batches that were cast after") and "continued production" in said

    (unseen,) = fitted("model=linear validator.folds=2", dataset=data)
    assert open_study().predictor().result.name == unseen.name
    said, second, *_ = (text.body for text in verdict.items(compare([shuffled, later, unseen])))
    assert "On mixes that it had never seen" in said
    assert second.startswith("On batches that were cast after") and later.name in second
