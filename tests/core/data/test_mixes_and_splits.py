"""Finding which rows are one mix, and splitting rows so that mixes stay whole."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from sklearn.metrics import adjusted_rand_score

from concrete_bench import Data, Split, Validator, find_mixes
from concrete_bench.core.data.splits import check_splits, seen_share
from concrete_bench.core.registry import registry
from concrete_bench.testing import example_data
from helpers import SAMPLES, refused


def splits_of(name, data, **options):
    return registry().create(Validator, name, **options).split(data)


def test_yeh_has_about_315_mixes_and_its_rounded_copies_are_joined(yeh):
    assert yeh.mix.max() + 1 == pytest.approx(315, abs=5)
    assert yeh.mix[900] == yeh.mix[963]
    assert adjusted_rand_score(pd.read_csv(SAMPLES / "yeh_folds.csv")["mix"], yeh.mix) > 0.98


@given(st.lists(st.floats(1e-4, 1e4), min_size=8, max_size=8))
def test_mixes_do_not_depend_on_units(yeh, factors):
    assert np.array_equal(find_mixes(yeh.X * factors), yeh.mix)


def test_mixes_do_not_depend_on_the_order_of_rows(yeh):
    order = np.random.default_rng(0).permutation(len(yeh))
    assert adjusted_rand_score(find_mixes(yeh.X.iloc[order]), yeh.mix[order]) == 1


def test_mixes_that_differ_only_in_a_ratio_stay_apart():
    X = pd.DataFrame(
        {
            "water_binder": [0.42, 0.48, 0.42, 0.42],
            "dose": [0.05, 0.05, 0.10, 0.05],
            "age": range(4),
        }
    )
    assert find_mixes(X).tolist() == [0, 1, 2, 0]


def test_dense_data_does_not_chain_into_one_mix():
    mix = find_mixes(pd.DataFrame({"cement": np.linspace(200, 500, 20_000)}))
    assert np.bincount(mix).max() < 0.03 * len(mix)


def test_a_data_set_may_name_its_mixes():
    data = Data(pd.DataFrame({"cement": [300, 300, 400]}), [30, 31, 40], mix=["a", "b", "b"])
    assert data.mix.tolist() == [0, 1, 1]


@pytest.mark.parametrize("name", ["by_mix", "by_study", "kfold"])
def test_cross_validation_tests_each_row_once_and_follows_its_seed(name):
    data = example_data()
    tested = [np.concatenate([s.test for s in splits_of(name, data, seed=n)]) for n in (0, 0, 1)]
    assert sorted(tested[0]) == list(range(len(data)))
    assert np.array_equal(tested[0], tested[1])
    assert not np.array_equal(tested[0], tested[2])


def test_by_study_holds_out_whole_studies():
    data = example_data()
    splits = splits_of("by_study", data)
    assert len(splits) == 6
    assert not any(set(data.study[s.test]) & set(data.study[s.train]) for s in splits)


def test_by_study_says_when_studies_are_unknown(yeh):
    with refused("no_studies"):
        splits_of("by_study", yeh)


def test_few_mixes_give_fewer_folds_and_one_mix_a_message():
    assert len(splits_of("by_mix", example_data(mixes=4))) == 4
    with refused("one_group"):
        splits_of("by_mix", example_data(mixes=1))


def test_the_share_of_test_mixes_in_training(yeh):
    assert seen_share(yeh.mix, splits_of("by_mix", yeh)) == 0
    assert seen_share(yeh.mix, splits_of("holdout", yeh, by_mix=True)) == 0
    assert seen_share(yeh.mix, splits_of("kfold", yeh)) == pytest.approx(0.94, abs=0.02)


def test_a_validator_that_leaks_a_row_is_refused():
    with refused("leaking_split"):
        check_splits(
            [Split(np.array([0, 1, 2]), np.array([2, 3]))],
            Data(pd.DataFrame({"cement": [1, 2, 3, 4]}), [1, 2, 3, 4]),
        )


@pytest.mark.parametrize("conditions", [["curing"], "curing", ("age", "curing")])
def test_age_is_a_condition_whatever_else_is(conditions):
    X = pd.DataFrame({"cement": 300, "age": [7, 28, 28], "curing": [20, 20, 60]})
    assert Data(X, [30, 40, 45], conditions=conditions).mix_count == 1
    with refused("unknown_name: Did you mean 'curing'"):
        Data(X, [30, 40, 45], conditions=["Curing"])


def test_inputs_and_targets_in_different_orders_are_not_paired():
    table = pd.DataFrame({"cement": [400, 300], "strength": [50, 30]})
    X = table[["cement"]].sort_values("cement")
    with refused("index_order"):
        Data(X, table["strength"])
    assert Data(X, table.loc[X.index, ["strength"]]).y.tolist() == [30, 50]
