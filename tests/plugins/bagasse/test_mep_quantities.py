"""The named quantities of ``mep``, against the same figures worked by hand."""

import io
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given, settings, strategies as st

from concrete_bench import build_model
from concrete_bench.columns import INGREDIENTS
from concrete_bench.concrete.names import batching_of
from concrete_bench_bagasse.front import front_table
from concrete_bench_bagasse.mep import search
from concrete_bench_bagasse.mep.guard import widened_box
from concrete_bench_bagasse.mep.quantities import building_blocks, value_range
from concrete_bench_bagasse.mep.settings import Settings

MIXES = pd.DataFrame(
    {"cement": [315, 400, 250], "slag": [87, 0, 120], "water": [201, 160, 170]}
    | {"superplasticizer": [4.02, 0, 3], "coarse_aggregate": [1068, 1000, 1050]}
    | {"fine_aggregate": [655, 800, 750], "age": [4, 28, 90], "oven": [20, 20, 60]},
    dtype=float,
)


def first_row(table):
    """Give each block's value for the first mix, by its name."""
    matrix, found = table.to_numpy(), {}
    for block in building_blocks(list(table), batching_of(table), matrix, widened_box(matrix)):
        found[block.short_expression(list(table))[0].name] = block.predict(matrix)[0]
    return found


def test_the_quantities_of_one_mix():
    assert first_row(MIXES) == pytest.approx(
        {"water": 201, "age": 4, "oven": 20, "binder": 402, "sqrt_dosage": 0.1}
        | {"ln_age": 1.386294, "inv_sqrt_age": 0.5, "age_factor": 4 / 8.7}
        | {"water_binder": 0.5, "binder_water": 2, "cement_water": 315 / 201}
        | {"cement_share": 315 / 402, "slag_share": 87 / 402, "eq_cement_water": 384.6 / 201}
        | {"volume": 100 + 30 + 201 + 4.02 / 1.1 + 400 + 250}
    )


def test_what_could_divide_by_zero_gives_way_to_the_plain_amounts():
    found = first_row(MIXES.assign(cement=[315.0, 400, 0], age=[4.0, 0, 90]))
    assert {"cement", "slag", "superplasticizer", "binder_water"} <= set(found)
    assert not {"water_binder", "slag_share", "ln_age", "inv_sqrt_age"} & set(found)


def test_a_column_keeps_its_name_and_unnamed_ones_stay_as_they_are():
    found = first_row(MIXES.rename(columns={"oven": "binder"}))
    assert (found["binder"], found["binder_"]) == (20, 402)
    unnamed = MIXES.set_axis(list("abcdefgh"), axis=1)
    assert first_row(unnamed) == unnamed.iloc[0].to_dict()


@settings(max_examples=25)
@given(st.lists(st.sampled_from([*INGREDIENTS, "age", "water_binder"]), min_size=1, unique=True))
def test_the_range_that_the_guard_trusts_holds_for_any_columns(columns):
    random = np.random.default_rng(len(columns))
    lowest = random.choice([-5, 0, 50, 50], len(columns))
    matrix = np.vstack([lowest, lowest + random.uniform(0, 400, (5, len(columns)))])
    box = widened_box(matrix)
    anywhere = box[:, 0] + random.random((300, len(box))).round(1) * (box[:, 1] - box[:, 0])
    for block in building_blocks(
        columns, batching_of(pd.DataFrame(matrix, columns=columns)), matrix, box
    ):
        (low, high), values = value_range(block, box), block.predict(anywhere)
        assert np.isfinite([low, high]).all()
        assert low - 1e-9 <= values.min() and values.max() <= high + 1e-9


def test_the_short_formula_is_the_formula_and_the_front_lists_it(yeh):
    X = yeh.X[::10]
    y = 3 + 8 * np.log(X["age"]) + 5 * (X["cement"] + X["slag"] + X["fly_ash"]) / X["water"]
    model = build_model("mep", generations=100).fit(X, y)
    formula, where = model.short_formula()
    assert model.size_ == 9 and {"binder", "ln_age"} < set(where)
    for name in reversed(where):
        formula = formula.subs(sympy.Symbol(name), where[name])
    for written in (formula, model.formula()):
        assert float(written.subs(X.iloc[3].to_dict())) == pytest.approx(y.iloc[3])
    front = pd.read_csv(io.StringIO(front_table(model).to_csv()))
    (chosen,) = front[front["chosen"]].itertuples()
    assert "8.0*" in chosen.formula and "ln_age = log(age)" in chosen.where


@pytest.mark.parametrize("interval", [1, 7, 100, 10**6])
def test_the_size_limit_grows_alike_whatever_the_migration_interval(interval):
    options = Settings(generations=800, max_size=40, migration_interval=interval)
    slices = list(search._slices(options, n_rows=100))
    assert all(one[1] == other[0] for one, other in pairwise(slices))
    limits = [
        search._size_limit(options, first) for first, end in slices for _ in range(first, end)
    ]
    assert limits == [*np.repeat(range(5, 40, 5), 30), *[40] * 590]
