"""Margins and durability limits, against figures worked by hand."""

from pathlib import Path

import pandas as pd
import pytest

from concrete_bench import DENSITIES, Data
from concrete_bench.concrete.materials import read_materials
from concrete_bench.design.footprints import Footprints
from concrete_bench.design.ingredients import Ingredients
from concrete_bench.design.request import DesignRequest
from concrete_bench.design.rules.durability import CountedCement, durability_rules
from concrete_bench.design.rules.exposure import Exposure
from concrete_bench.design.rules.rule import is_feasible, linear_measures
from concrete_bench.design.rules.standards import read_standards
from concrete_bench.design.rules.strength import read_strength, required_mean
from helpers import refused

STANDARDS = read_standards()
WORKED = {"cement": 300, "fly_ash": 100, "water": 165, "superplasticizer": 2}
WORKED |= {"coarse_aggregate": 1050, "fine_aggregate": 736.8}


def mean(strength, specimen, **settings):
    request = DesignRequest.of({"strength": strength, **settings})
    return required_mean(read_strength(request.strength, STANDARDS), specimen, request, STANDARDS)


def table(**amounts):
    return Data(pd.DataFrame([WORKED | amounts]), pd.Series([40.0]))


def durability(data, *classes, additions=None):
    ingredients = Ingredients(data, read_materials())
    exposure = Exposure.named(classes, 38.0, read_standards())
    counted = CountedCement(exposure, additions, ingredients)
    return counted, list(durability_rules(exposure, counted, ingredients))


def footprints(data):
    return Footprints(Ingredients(data, read_materials()), {}, {})


def passes(data, *classes, **settings):
    rules = durability(data, *classes, **settings)[1]
    return is_feasible(rules, linear_measures(rules, data.X))


def write_own(name, text):
    Path("conf").mkdir(exist_ok=True)
    Path("conf", name).write_text(text, "utf-8")


@pytest.mark.parametrize(
    ("strength", "specimen", "settings", "expected"),
    [
        ("fc30", "cylinder", {"deviation": 4}, 35.82),
        ("fc40", "cylinder", {"deviation": 4}, 45.36),
        ("fc20", "cylinder", {}, 27.0),
        ("f'c = 30 MPa", "cylinder", {}, 38.3),
        ("fc40", "cylinder", {}, 49.0),
        ("fc50", "cylinder", {"deviation": 6}, 45 + 2.33 * 6),
        ("fc30", "cylinder", {"deviation": 4, "deviation_tests": 15}, 30 + 2.33 * 4.64 - 3.5),
        # ACI's table in psi gives 3,000 the middle margin.
        ("fc3000psi", "cylinder", {}, 20.684 + 8.3),
        ("fc 5000", "cylinder", {}, 34.474 + 8.3),
        ("fc30", "cube", {}, 38.3 / 0.8),
        ("M20", "cube", {}, 26.6),
        ("m 30", "cube", {}, 38.25),
        ("M30", "cube", {"deviation": 3}, 36.5),
        ("M30", "cylinder", {}, 38.25 * 0.8),
        ("M70", "cube", {"margin": 10}, 80),
        ("C30/37", "cylinder", {}, 38),
        ("c 30-37", "cube", {}, 45),
        ("C30/37", "cube 100", {}, 45 / 0.97),
        ("C30/37", "cylinder", {"deviation": 5}, 40),
        ("C30/37", "cylinder", {"deviation": 2}, 36),
        (38, "", {}, 38),
        ("38,5 MPa", "cube 100", {}, 38.5),
        ("mean 5000 psi", "", {}, 34.474),
    ],
)
def test_the_required_mean(strength, specimen, settings, expected):
    assert mean(strength, specimen, **settings).value == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(
    ("strength", "specimen", "settings", "message"),
    [
        ("C30/37", "", {}, "no_specimen"),
        ("C30", "cube", {}, "ambiguous_class: C25/30 or C30/37"),
        ("C30/38", "cube", {}, "unknown_name: Did you mean 'C30/37'"),
        ("M70", "cube", {}, "no_margin"),
        ("M30", "cube 50", {}, "no_conversion"),
        ("4000 psi", "cube", {}, "class_or_mean: fc4000psi"),
        ("4000", "cube", {}, "class_or_mean: fc4000psi"),
        ("strong", "cube", {}, "unknown_strength: Write C30/37"),
        ("-5", "cube", {}, "implausible_strength: above 0"),
        ("nan", "cube", {}, "unknown_strength: Write C30/37"),
        ("38", "cube", {"deviation": 4}, "margin_on_mean"),
        (
            "fc30",
            "cube",
            {"deviation": 4, "deviation_tests": 10},
            "too_few_tests: 15 tests or more",
        ),
    ],
)
def test_a_doubtful_strength_is_asked_about(strength, specimen, settings, message):
    with refused(message):
        mean(strength, specimen, **settings)


def test_the_worked_mix():
    data = table()
    assert data.batching.complete(data.X).volume == pytest.approx(980, abs=0.02)
    assert footprints(data).of(data.X, "co2") == pytest.approx(270.1, abs=0.05)
    counted = durability(data, "XC4")[0]
    assert counted.content.value(data.X) == pytest.approx(339.6)
    assert counted.water_cement.value(data.X) == pytest.approx(0.4859, abs=5e-5)
    assert passes(data, "XC4")
    assert not passes(data, "XD3")
    assert not passes(data, "xc1", "XD3")


@pytest.mark.parametrize(
    ("additions", "admitted", "lowest"),
    [("full", 123, 179), ("k-values-summed", 91, 267), ("none", 56, 311)],
)
def test_how_additions_count_moves_yehs_best_mix(here, yeh, additions, admitted, lowest):
    # These figures were worked out with no rule on admixtures.
    write_own(
        "standards.yaml", "standards: {EN 206: {admixture_water: null, max_admixtures: null}}"
    )
    mixes = yeh.X.assign(y=yeh.y, mix=yeh.mix).query("age == 28").groupby("mix")
    strong = mixes.first()[mixes["y"].mean() >= 38]
    data = Data(strong.drop(columns="y"), strong["y"])
    is_admitted = passes(data, "XC4", additions=additions)
    # Those counts were worked out with the mixes grouped a little otherwise.
    assert is_admitted.sum() == pytest.approx(admitted, abs=1)
    assert footprints(data).of(data.X, "co2")[is_admitted].min() == pytest.approx(lowest, abs=0.7)


@pytest.mark.parametrize(
    ("classes", "per_water", "content"),
    [
        # 33 of the 40 kg count, once or twice, and for at most 30 kg of the content.
        (["XC4"], 300 + 33, 330),
        (["XS1"], 300 + 66, 330),
        (["XC4", "XD3"], 300 + 66, 330),
        (["S1"], 340, 340),
        (["very severe"], 300, 300),
    ],
)
def test_silica_fume(classes, per_water, content):
    data = table(fly_ash=0, silica_fume=40, limestone=50)
    counted = durability(data, *classes)[0]
    water = 167 if classes == ["very severe"] else 165  # IS 456 counts any admixture.
    assert counted.water_cement.value(data.X) == pytest.approx(water / per_water)
    assert counted.content.value(data.X) == pytest.approx(content)
    assert "limestone not at all" in counted.statements()[0]


def test_the_caps_of_f3_and_of_is_456():
    assert passes(table(cement=330), "F3")
    assert not passes(table(cement=310, fly_ash=110), "F3")
    assert passes(table(cement=450), "mild")
    assert not passes(table(cement=451), "mild")


def test_an_exposure_raises_a_class_but_not_a_mean():
    def governing(strength, name):
        asked = read_strength(strength, STANDARDS)
        return Exposure.named([name], asked, STANDARDS).governing(asked)

    assert governing("C25/30", "XD3")[0].name == "C35/45"
    assert governing("C40/50", "XD3")[0].name == "C40/50"
    assert governing("fc4000psi", "S1")[1] == []
    assert governing("fc25", "S1")[0].rank == 28
    assert governing("30", "XD3") == (
        30,
        ["XD3 also needs at least C35/45, which a bare mean does not check."],
    )
    least = [governing("M20", name)[0].name for name in ("severe", "very severe", "extreme")]
    assert least == ["M30", "M35", "M40"]
    with refused("mixed_standards"):
        governing("M30", "XC4")


def test_an_unknown_binder_is_capped_as_a_pozzolan():
    def mix(pozzolan, slag):
        X = pd.DataFrame(
            [WORKED | {"fly_ash": 0, "Pozzolan": pozzolan, "slag": slag, "water": 140}]
        )
        return Data(X, pd.Series([40.0]), units=dict.fromkeys(X, "kg/m³"))

    assert passes(mix(60, 200), "F3")
    assert not passes(mix(60, 280), "F3")
    assert not passes(mix(130, 60), "F3")


def test_materials_are_known_under_their_usual_headers(here):
    write_own("materials.yaml", "materials: {PFA: {co2: 0.2}, rice_husk_ash: {co2: 0.1}, cork: {}}")
    X = pd.DataFrame([WORKED | {"RHA": 20, "10mm aggregate": 100, "Rubber aggregate": 10}])
    data = Data(X, pd.Series([40.0]), units=dict.fromkeys(X, "kg/m³"))
    factors = {name: footprints(data).factor(name, "co2") for name in X}
    assert [factors[n].value for n in ("fly_ash", "RHA", "10mm aggregate")] == [0.2, 0.1, 0.0075]
    assert factors["Rubber aggregate"] is None
    assert "lacks: cork" in Ingredients(data, read_materials()).cautions()[-1]
    write_own("materials.yaml", "materials: {cemnt: {co2: 0.7}}")
    with refused("misspelt_material: Did you mean 'cement'"):
        footprints(data)


def test_the_models_and_the_designs_share_their_densities():
    materials = read_materials().materials
    assert {name: materials[name].density.value for name in DENSITIES} == DENSITIES


def test_a_laboratory_overrides_figures_and_their_sources(here):
    write_own(
        "materials.yaml", "materials:\n  Cement: {co2: 0.7}\n  Fly ash: {density: {value: 2}}"
    )
    write_own(
        "standards.yaml", "standards:\n  EN 206:\n    exposure:\n      xc4: {min_cement: 340}"
    )
    data = table()
    assert footprints(data).of(data.X, "co2") == pytest.approx(270.1 - 42, abs=0.05)
    sources = footprints(data).figures().set_index(["ingredient", "figure"])["source"]
    assert sources["cement", "CO₂"] == sources["fly_ash", "density"] == "your own figure"
    assert "Xie" in sources["cement", "density"]
    assert not passes(data, "XC4")
    assert "as you changed it" in durability(data, "XC4")[1][1].source


@pytest.mark.parametrize(
    ("text", "water_price"),
    [
        ("materials: {cement: {price: 8}}", None),
        ("currency: INR", None),
        ("currency: usd\nmaterials: {cement: {price: 0.2}}", 0.002),
    ],
)
def test_prices_in_two_currencies_are_never_added(here, text, water_price):
    write_own("materials.yaml", text)
    price = read_materials().materials["water"].price
    assert (price and price.value) == water_price


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("materials: {cement: {density: 3150}}", "invalid_file: kg a litre"),
        ("materials: {cement: {co2: -1}}", "invalid_file: wrong at materials cement co2"),
        ("materials: {cement: {co2: '0,8'}}", "invalid_file: valid number"),
        ("cement: {co2: 1}", "invalid_file: wrong at cement"),
        ("materials: [", "unreadable_file"),
        ("cement", "invalid_file: keys and their values"),
        ("format: 3", "invalid_file: wrong at format"),
    ],
)
def test_a_wrong_file_of_materials_is_explained(here, text, message):
    write_own("materials.yaml", text)
    with refused(message):
        read_materials()
