"""The margins of the tested domain, against figures worked by hand."""

import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

from concrete_bench import Data, load_dataset
from concrete_bench.prediction.domain import TestedDomain
from concrete_bench.prediction.impossible import join_reasons

MIXES = pd.DataFrame(
    {
        "cement": [400, 300, 200, 315],
        "Rice husk ash": [0, 100, 100, 35],
        "water": [160, 200, 180, 175],
        "coarse_aggregate": [1100, 950, 1068, 1068],
        "fine_aggregate": [780, 750, 786, 786],
    }
)
DOMAIN = TestedDomain(
    Data(MIXES, pd.Series([50, 35, 25, 40]), units=dict.fromkeys(MIXES, "kg/m³")), list(MIXES), {}
)
YEH = load_dataset("yeh")
YEH_DOMAIN = TestedDomain(YEH, list(YEH.X), {})


def reasons(domain, X):
    return join_reasons(domain.reasons(X, domain.margins(X), {}), X.index)


def test_a_margin_is_the_way_to_the_nearer_limit_as_a_share_of_the_range():
    margins = DOMAIN.margins(MIXES).iloc[3]
    assert margins["water"] == pytest.approx(15 / 40)
    # 0.5 in 0.4 to 0.6, which may be passed by 0.5% for rounding.
    assert margins["w/b"] == pytest.approx((0.5 - 0.398) / 0.2)
    # 10% in 0 to 33%; no mix can have less than none.
    assert margins["Rice husk ash in % of binder"] == pytest.approx((1.005 / 3 - 0.1) * 3)


@pytest.mark.parametrize(
    ("mix", "reason"),
    [
        ([400, 100, 160, 950, 750], "w/b not in 0.4 to 0.6 (it is 0.32)"),
        ([200, 0, 160, 1100, 786], "total binder not in 300 to 400 (it is 200)"),
        # 300/3.15 + 35/2.1 + 160 + 950/2.67 + 750/2.62
        ([300, 35, 160, 950, 750], "volume in litres not in 984.9 to 996.7 (it is 914)"),
    ],
)
def test_amounts_that_were_each_tested_can_make_a_mix_that_was_not(mix, reason):
    X = pd.DataFrame([mix], columns=MIXES.columns)
    assert (DOMAIN.margins(X)[list(MIXES)] >= 0).all(axis=None)
    assert reason in reasons(DOMAIN, X).item()


def test_a_share_of_the_binder_can_be_untested():
    X = YEH.X.head(1).assign(cement=110, slag=350, water=190)
    assert "slag in % of binder not in 0 to 61" in reasons(YEH_DOMAIN, X).item()


def test_every_tested_row_is_inside():
    assert set(reasons(YEH_DOMAIN, YEH.X)) == set(reasons(DOMAIN, MIXES)) == {""}


@settings(max_examples=25)
@given(st.integers(0, len(YEH) - 1), st.lists(st.floats(0.7, 1.3), min_size=8, max_size=8))
def test_a_mix_has_a_reason_exactly_if_a_margin_is_negative(row, factors):
    X = YEH.X.iloc[[row]] * factors
    assert bool(reasons(YEH_DOMAIN, X).item()) == (YEH_DOMAIN.margins(X).min(axis=None) < 0)


def test_the_middle_of_a_factorial_design_is_inside_and_a_stale_ratio_is_not():
    X = pd.MultiIndex.from_product([[300, 400, 500], range(0, 31, 5)], names=["cement", "fibre"])
    X = X.to_frame(index=False).assign(water=180, water_binder=lambda X: 180 / X["cement"])
    domain = TestedDomain(Data(X, X["cement"].to_numpy() / 10), list(X), {})
    between = pd.DataFrame({"cement": [350.0, 450.0], "fibre": 12.5, "water": 180.0})
    assert (domain.margins(between).min(axis=1) > 0).all()
    assert (domain.margins(between.assign(water_binder=0.4)).min(axis=1) > 0).tolist() == [0, 1]
