"""One set of SIMULATED mixes, written in many layouts, is one set of batches to every feature."""

from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings, strategies as st

from concrete_bench import Predictor, build_model, grouped_folds
from concrete_bench.app.calculator import Calculator
from concrete_bench.core.evaluation.fitting import fit_and_test
from concrete_bench.core.interfaces import Model
from concrete_bench.core.registry import registry
from concrete_bench.explanation.factors import MixVariation
from concrete_bench.supplement.calculator import training_limits
from designing import problem_of
from planning import fitted
from reading import frame_reading

POUNDS, GALLONS = 0.45359237 / 0.9144**3, 3.785411784 / 0.9144**3
#: Its class is asked for, and is enough.
UNKNOWN = "Zq"
#: Each has the density of an addition of which nothing more is known.
ADDITIONS = [
    *("Fly ash", "PFA", "SCBA", "Sugarcane bagasse ash", "Natural zeolite", "Wood ash"),
    *("Cement kiln dust", "Ceniza volante", UNKNOWN),
]


def true_mixes(seed):
    """Three binder contents, each at four doses and two w/b, in 980 litres."""
    random = np.random.default_rng(seed)
    binder = np.repeat(random.permutation([320.0, 360, 400, 440, 480])[:3], 8)
    share = np.tile([0, 0.1, 0.2, 0.3], 6)
    ratio = np.repeat(random.permutation([0.36, 0.4, 0.44, 0.48, 0.52, 0.56]), 4)
    mixes = pd.DataFrame({"cement": binder * (1 - share), "ash": binder * share})
    mixes = mixes.assign(water=binder * ratio, stone=random.uniform(950, 1100, 24).round())
    paste = mixes["cement"] / 3.15 + mixes["ash"] / 2.3 + mixes["water"]
    mixes["sand"] = (980 - paste - mixes["stone"] / 2.67) * 2.62
    strength = 120 / 8 ** (ratio / (1 - 0.4 * share)) * random.normal(1, 0.02, 24)
    return mixes.assign(binder=binder, share=share, ratio=ratio, strength=strength)


def aggregates(m):
    return {"Sand (kg/m3)": m.sand, "Gravel (kg/m3)": m.stone}


def weights(m, ash, unit="kg/m3", factor=1):
    names = {"Cement": m.cement, ash: m.ash, "Water": m.water, "Sand": m.sand, "Gravel": m.stone}
    return {f"{name} ({unit})" if unit else name: kg / factor for name, kg in names.items()}


def in_gallons(m, ash):
    pounds = weights(m, ash, "lb/yd3", POUNDS)
    del pounds["Water (lb/yd3)"]
    return pounds | {"Water (gal)": m.water / GALLONS}


LAYOUTS = {
    "kg": weights,
    "bare": lambda m, ash: weights(m, ash, ""),
    "pounds": lambda m, ash: weights(m, ash, "lb/yd3", POUNDS),
    "bare pounds": lambda m, ash: weights(m, ash, "", POUNDS),
    "gallons": in_gallons,
    "a trial batch": lambda m, ash: weights(m, ash, "kg", 1 / 0.035),
    "ice": lambda m, ash: weights(m, ash) | {"Water (kg/m3)": m.water - 30, "Ice (kg/m3)": 30},
    "all said twice": lambda m, ash: (
        weights(m, ash) | {"Binder (kg/m3)": m.binder, "w/b": m.ratio, f"{ash} (%)": 100 * m.share}
    ),
    "cement after replacement": lambda m, ash: (
        {"Cement (kg/m3)": m.cement, "w/c": m.ratio, f"{ash} (%)": 100 * m.share} | aggregates(m)
    ),
    "cement before replacement": lambda m, ash: (
        {"Cement (kg/m3)": m.binder, "w/b": m.ratio, f"{ash} replacement (%)": 100 * m.share}
        | aggregates(m)
    ),
    "total binder": lambda m, ash: (
        {"Total binder (kg/m3)": m.binder, f"{ash} (kg/m3)": m.ash, "Water (kg/m3)": m.water}
        | aggregates(m)
    ),
    "ratios to the binder": lambda m, ash: {
        "Binder (kg/m3)": m.binder,
        f"{ash}/binder": m.share,
        "Water/binder": m.ratio,
        "Sand/binder": m.sand / m.binder,
        "Gravel/binder": m.stone / m.binder,
    },
    "sand ratio": lambda m, ash: {
        "Cement (kg/m3)": m.cement,
        f"{ash} (kg/m3)": m.ash,
        "w/b": m.ratio,
        "Sand ratio (%)": 100 * m.sand / (m.sand + m.stone),
        "Gravel (kg/m3)": m.stone,
    },
    "water and w/b": lambda m, ash: (
        {"Water (kg/m3)": m.water, "w/b": m.ratio, f"{ash} (%)": 100 * m.share} | aggregates(m)
    ),
    "binder over the aggregates": lambda m, ash: {
        f"{ash} (%)": 100 * m.share,
        "w/b": m.ratio,
        "B/S": m.binder / m.sand,
        "Binder/gravel": m.binder / m.stone,
    },
    "shares of the whole mix": lambda m, ash: {
        f"{name} (%)": 100 * mass / (m.binder + m.water + m.sand + m.stone)
        for name, mass in [
            ("Cement", m.cement),
            (ash, m.ash),
            ("Water", m.water),
            ("Sand", m.sand),
            ("Gravel", m.stone),
        ]
    },
    "ratios alone": lambda m, ash: {
        f"{ash} (%)": 100 * m.share,
        "w/b": m.ratio,
        "Sand/binder": m.sand / m.binder,
        "Gravel/binder": m.stone / m.binder,
    },
}


def imported(folder, mixes, layout, addition):
    table = pd.DataFrame(LAYOUTS[layout](mixes, addition))
    table["28-day strength (MPa)"] = mixes.strength
    found = frame_reading(folder, table)
    if addition != UNKNOWN:
        return found.data
    headers = [header for header in table if UNKNOWN in header]
    assert found.asked.keys() & set(headers)
    return frame_reading(folder, table, column=dict.fromkeys(headers, "addition")).data


def abrams_error(data):
    model, splits = registry().create(Model, "abrams"), grouped_folds(np.arange(len(data)), 4, 0)
    errors = [fit_and_test(model, 0, data, s) - data.y.to_numpy()[s.test] for s in splits]
    return np.sqrt(np.mean(np.concatenate(errors) ** 2))


@pytest.mark.slow
@settings(max_examples=80)
@given(st.integers(0, 99), st.sampled_from(list(LAYOUTS)), st.sampled_from(ADDITIONS))
@example(0, "cement after replacement", UNKNOWN)
def test_every_layout_gives_the_batch_and_abrams_error(tmp_path_factory, seed, layout, addition):
    mixes, folder = true_mixes(seed), tmp_path_factory.mktemp("layout")
    data = imported(folder, mixes, layout, addition)
    batch = data.batching.complete(data.X)
    assert batch.binder == pytest.approx(mixes.binder.to_numpy())
    assert batch.water_binder == pytest.approx(mixes.ratio.to_numpy())
    assert batch.volume == pytest.approx(980)
    plain = imported(folder, mixes, "kg", "Fly ash")
    assert abrams_error(data) == pytest.approx(abrams_error(plain), rel=1e-4)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_feature_reports_the_same_mix(tmp_path, layout):
    mixes = true_mixes(len(layout))
    data = imported(tmp_path, mixes, layout, ADDITIONS[len(layout) % len(ADDITIONS)])
    with chdir(tmp_path):
        (result,) = fitted("model=abrams validator.folds=3", dataset=data)
    predictor, X = Predictor(result), data.X
    truth = {"w/b": mixes.ratio, "binder": mixes.binder, "volume": pd.Series(980.0, X.index)}

    limits = {"w/b": "0.7", "binder": "900kg/m3", "volume": "1100"}
    designed = problem_of(predictor, strength="30", at_most=limits).measure_inputs(X)
    domain, calculator = predictor.domain.quantities, Calculator(predictor)
    in_app = dict(text.split(" ", 1) for text in calculator.governing(calculator.tested_mix(5)))
    titles = {"w/b": "Water/binder ratio", "binder": "Total binder", "volume": "Volume in litres"}
    on_page = {limit.label: limit.ends for limit in training_limits(data, list(X))}
    for name, values in truth.items():
        assert designed[name].to_numpy() == pytest.approx(values.to_numpy())
        assert domain[name].value(X) == pytest.approx(values.to_numpy())
        unit = POUNDS if "lb" in in_app[name] else 1
        assert float(in_app[name].split()[0]) * unit == pytest.approx(values[5], rel=1e-3)
        # The page leaves a quantity that the table has a column for to that column.
        is_an_input = any(np.allclose(X[column], values) for column in X)
        assert is_an_input or on_page[titles[name]] == pytest.approx((values.min(), values.max()))
    in_curves = MixVariation(data).totals(X)["Total binder"]
    assert in_curves.to_numpy() == pytest.approx(mixes.binder.to_numpy())


@pytest.mark.parametrize("model", ["abrams", "monotone"])
def test_a_bare_fit_works_the_batch_out_from_the_names(model):
    m = true_mixes(1)
    in_kg = pd.DataFrame({"cement": m.cement, "fly_ash": m.ash, "water": m.water})
    in_shares = pd.DataFrame({"OPC": m.cement, "PFA (%)": 100 * m.share, "w/b": m.ratio})
    answers = [build_model(model).fit(X, m.strength).predict(X) for X in (in_kg, in_shares)]
    assert answers[0] == pytest.approx(answers[1], rel=0.01)
