"""The relations between inputs, and mixes built to keep them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from concrete_bench import Data, MixDescription
from concrete_bench.concrete.relations import Balance, Derived, Relations
from concrete_bench.core.data.checks import check_data
from helpers import refused
from reading import CASES, reading


def relations(X, **facts):
    description = Data(X, np.ones(len(X)), **facts).description
    return {str(relation) for relation in description.relations.every}


@pytest.fixture(scope="module")
def thesis():
    return reading(CASES / "thesis.xlsx").data


@pytest.fixture(scope="module")
def plant(yeh):
    """Yeh's mixes with the ratios that authors add, rounded as they round them."""
    X = yeh.X
    binder = X["cement"] + X["slag"] + X["fly_ash"]
    added = {
        "water_binder": (X["water"] / binder).round(2),
        "binder": binder.round(),
        "ash": (100 * X["fly_ash"] / binder).round(1),
        "slag share": (X["slag"] / binder).round(3),
        "sand ratio": (X["fine_aggregate"] / X.filter(like="aggregate").sum(axis=1)).round(3),
    }
    kinds = {"slag share": "derived", "sand ratio": "derived"}
    return Data(X.assign(**added), yeh.y, units={"ash": "%"}, kinds=kinds)


def test_a_thesis_has_ash_twice_and_in_place_of_cement(thesis):
    assert {str(relation) for relation in thesis.description.relations.every} == {
        "Bagasse ash (%) = 100 × bagasse_ash / (cement + bagasse_ash)",
        "cement + bagasse_ash = 380",
    }


def test_rounded_ratios_and_totals_are_found(plant):
    found = {r.name: ({*r.of}, {*r.per}, r.factor) for r in plant.description.relations.derived}
    binders = {"cement", "slag", "fly_ash"}
    assert found == {
        "water_binder": ({"water"}, binders, 1),
        "binder": (binders, set(), 1),
        "ash": ({"fly_ash"}, binders, 100),
        "slag share": ({"slag"}, binders, 1),
        "sand ratio": ({"fine_aggregate"}, {"fine_aggregate", "coarse_aggregate"}, 1),
    }


@given(seed=st.integers(0, 999), mixes=st.integers(6, 40))
def test_unrelated_columns_have_no_relation(seed, mixes):
    low, high = [250, 0, 140, 600, 900, 0.3, 0], [500, 150, 220, 900, 1200, 0.7, 30]
    names = ["cement", "slag", "water", "fine_aggregate", "coarse_aggregate", "r", "p"]
    X = pd.DataFrame(np.random.default_rng(seed).uniform(low, high, (mixes, 7)), columns=names)
    assert (
        relations(X.round(0).assign(r=X["r"].round(2)), kinds={"r": "derived"}, units={"p": "%"})
        == set()
    )


def test_doses_that_were_merely_stepped_together_are_not_tied():
    step = np.arange(5)
    X = pd.DataFrame(
        {"cement": 400 - 40 * step, "fly_ash": 40 * step, "superplasticizer": 2 + step / 2}
    )
    assert relations(X) == {"cement + fly_ash = 400"}


def test_a_fixed_total_outranks_pairs_that_are_fixed_in_series():
    ash, slag = np.repeat([0, 40, 80, 120], 3), np.tile([0, 50, 100], 4)
    X = pd.DataFrame({"cement": 400 - ash - slag, "fly_ash": ash, "slag": slag})
    assert relations(X) == {"cement + fly_ash + slag = 400"}


def test_yeh_has_no_relation(yeh):
    assert yeh.description.relations.every == []


def test_a_slip_is_reported_with_its_line(plant):
    X = plant.X.copy()
    X.loc[4, "water_binder"] = 0.85
    slips = [f for f in check_data(Data(X, plant.y)) if f.code == "slips"]
    assert [(f.message[:27], f.lines) for f in slips] == [("1 row(s) break water_binder", (5,))]


@pytest.mark.parametrize("change", [{"Bagasse ash (%)": 10}, {"bagasse_ash": 38}, {"cement": 342}])
def test_ash_replaces_cement_whichever_is_changed(thesis, change):
    built = thesis.description.change(thesis.X, change)
    expected = thesis.X.assign(**{"Bagasse ash (%)": 10.0, "bagasse_ash": 38.0, "cement": 342.0})
    pd.testing.assert_frame_equal(built, expected)


def test_a_balance_yields_if_all_its_terms_are_given(thesis):
    built = thesis.description.change(thesis.X[:1], {"cement": 300, "bagasse_ash": 100})
    assert built["Bagasse ash (%)"][0] == 25


def test_a_mix_with_less_than_no_ash_cannot_be_cast(thesis):
    built = thesis.description.change(thesis.X[:2], {"cement": [380, 400]})
    assert thesis.description.can_be_cast(built).tolist() == [True, False]


def test_ash_given_only_in_percent_replaces_cement():
    X = pd.DataFrame({"cement": [400, 360, 320, 280], "ash": [0, 10, 20, 30], "water": 180})
    description = Data(X, np.ones(4), units={"ash": "%"}).description
    assert description.change(X[:1], {"ash": 25})["cement"][0] == pytest.approx(300)


def test_ash_replaces_cement_within_each_series():
    total, ash = np.repeat([300, 400], 4), np.tile([0, 30, 60, 90], 2)
    X = pd.DataFrame({"cement": total - ash, "fly_ash": ash})
    description = Data(X, np.ones(8)).description
    assert description.change(X, {"fly_ash": 45})["cement"].tolist() == [255] * 4 + [355] * 4
    assert description.change(X, {"cement": 350})["fly_ash"].tolist() == ash.tolist()


def test_a_mix_worked_by_hand(plant):
    start = plant.X[:1]  # 540 of cement, 162 of water
    built = plant.description.change(start, {"water_binder": 0.5, "ash": 25, "binder": 400})
    assert built.loc[0, ["cement", "fly_ash", "water"]].tolist() == pytest.approx([300, 100, 200])
    built = plant.description.change(start, {"water_binder": 0.5, "water": 150})
    assert built.loc[0, ["cement", "binder"]].tolist() == pytest.approx([300, 300])


@given(
    st.fixed_dictionaries(
        {},
        optional={
            "water_binder": st.floats(0.3, 0.7),
            "binder": st.floats(250, 550),
            "ash": st.floats(0, 30),
            "slag share": st.floats(0, 0.3),
            "sand ratio": st.floats(0.3, 0.5),
            "age": st.sampled_from([7, 28]),
        },
    )
)
def test_every_built_mix_has_what_was_asked_and_keeps_every_relation(plant, changes):
    built = plant.description.change(plant.X[::40], changes)
    for name, value in changes.items():
        assert built[name].to_numpy() == pytest.approx(value)
    for relation in plant.description.relations.derived:
        assert relation.value(built).to_numpy() == pytest.approx(
            built[relation.name], rel=0.02, abs=0.06 * (relation.factor > 1) + 1e-3
        )


def test_a_ratio_within_a_fixed_sum_moves_both_its_sides():
    ratio = Derived(name="ratio", of=["silicate"], per=["hydroxide"])
    fixed = Balance(weights={"silicate": 1, "hydroxide": 1}, total=180)
    mix = pd.DataFrame({"silicate": [90], "hydroxide": [90], "ratio": [1.0]})
    kinds = dict.fromkeys(mix, "ingredient") | {"ratio": "derived"}
    description = MixDescription(kinds, Relations(derived=[ratio], balances=[fixed]))
    assert description.change(mix, {"ratio": 2}).iloc[0].tolist() == pytest.approx([120, 60, 2])


def test_a_contradiction_is_refused(thesis):
    with refused("contradictory_changes: contradict.*gives 25, not 10"):
        thesis.description.change(
            thesis.X, {"cement": 300, "bagasse_ash": 100, "Bagasse ash (%)": 10}
        )


def test_the_description_is_stored_with_the_rows(thesis, tmp_path):
    (tmp_path / "data.parquet").write_bytes(thesis.to_parquet())
    opened = Data.open(tmp_path / "data.parquet")
    assert (opened.description, opened.specimen) == (thesis.description, "cube")
    assert opened.description_digest == thesis.description_digest
