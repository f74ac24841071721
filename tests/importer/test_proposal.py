"""What each column is taken for, and what is asked."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given, strategies as st

from concrete_bench import UserError
from concrete_bench.concrete.words import tokens_of
from concrete_bench.importer.assemble import assemble
from concrete_bench.importer.card import read_card
from concrete_bench.importer.proposal.cards import propose_card
from concrete_bench.importer.proposal.questions import Answers
from helpers import ROOT, refused
from reading import CASES, frame_reading

CONTROL = pd.read_csv(CASES / "control.csv")
AGE, STRENGTH = "Age (days)", "Compressive strength (MPa)"
MIX = np.arange(30) // 3
DOSE = 5.0 * (MIX % 4)
MEASURED = np.random.default_rng(0).normal(5, 1, 30).round(2)


def with_column(header, values, table=CONTROL):
    table = table.copy()
    table.insert(5, header, values)
    return table


@pytest.mark.parametrize(
    ("header", "values", "kind"),
    [
        ("Rice husk ash (kg/m3)", DOSE, "ingredient"),
        ("Superplasticizer (%)", DOSE / 10, "ingredient"),
        ("Gravel 20 mm (kg/m3)", DOSE, "ingredient"),
        ("Cement strength (MPa)", 40 + DOSE, "property"),
        ("Water absorption of RCA (%)", DOSE, "property"),
        ("Fibre elastic modulus (GPa)", DOSE, "property"),
        ("NaOH molarity (M)", DOSE, "property"),
        ("Cement type", np.where(MIX % 2, "42.5R", "52.5"), "property"),
        ("Na2SiO3/NaOH", DOSE, "derived"),
        ("l/d", 45 + DOSE, "derived"),
        ("T (°C)", 20 + DOSE, "condition"),
        ("Min T (C)", -DOSE, "condition"),
        ("Freeze-thaw cycles", 10 * DOSE, "condition"),
        ("Specimen type", MIX % 2, "condition"),
        ("Silica fune (kg/m3)", DOSE, "ingredient"),
        ("Curing_2T2D", MIX % 2, "condition"),
        ("Slump (mm)", 80 + DOSE, "result"),
        ("UPV (km/s)", MEASURED, "result"),
        ("Pmax (kN)", MEASURED, "result"),
        ("Density (kg/m3)", 2300 + MEASURED, "result"),
        ("GHG - water (kg CO2/m3)", DOSE, "result"),
        ("Publication year", 2000 + MIX, "label"),
        ("Sample no.", np.arange(30) + 100, "label"),
    ],
)
def test_what_is_clear_is_not_asked(tmp_path, header, values, kind):
    found = frame_reading(tmp_path, with_column(header, values))
    assert (found.kinds[header], found.asked) == (kind, {})
    assert found.data.X["age"].tolist() == CONTROL[AGE].tolist()


@pytest.mark.parametrize(
    ("header", "values", "proposal"),
    [
        ("SF (kg/m3)", DOSE, "silica_fume"),
        ("Zq", DOSE, "property"),
        ("Zq", MEASURED, "result"),
        ("Zq (kg/m3)", MEASURED, "result"),
        ("Zq", np.where(MIX % 2, "a", "b"), "property"),
        ("Zq", pd.qcut(CONTROL[STRENGTH], 3, ["low", "middle", "high"]), "result"),
        ("Porosity (%)", DOSE + 1, "result"),
        ("Creep reducer (%)", DOSE / 10, "admixture"),
        ("Flow agent (kg/m3)", DOSE, "admixture"),
        ("Air (%)", 1 + DOSE / 5, "air"),
        ("RH", CONTROL[STRENGTH] / 2 + MEASURED, "result"),
        ("ff (MPa)", 1100 + DOSE, "property"),
        ("ID", 11 + MIX // 4, "study"),
        ("28/7 ratio", DOSE, "result"),
        ("H2/H1", MEASURED, "result"),
        ("Zq (MPa)", MEASURED, "result"),
    ],
)
def test_what_is_doubtful_is_asked(tmp_path, header, values, proposal):
    assert frame_reading(tmp_path, with_column(header, values)).asked == {header: proposal}


@pytest.mark.parametrize("header", ["Alccofine (kg/m3)", "CS (kg/m3)", "Carbon (%)"])
def test_an_unknown_material_is_asked_about_and_its_class_is_enough(tmp_path, header):
    table = with_column(header, DOSE)
    assert header in frame_reading(tmp_path, table).asked
    found = frame_reading(tmp_path, table, column={header: "addition"})
    assert found.data.batching.names("addition") == ["fly_ash", header.partition(" ")[0]]


def test_a_column_that_changes_no_score_is_not_asked_about(tmp_path):
    ratio = (CONTROL["Water (kg/m3)"] / CONTROL["Cement (kg/m3)"]).round(3)
    found = frame_reading(tmp_path, with_column("Zq", ratio).assign(Qz=3))
    assert (found.asked, found.kinds["Zq"]) == ({}, "derived")


@pytest.mark.parametrize(("header", "name"), [("Sand", "fine_aggregate"), ("Fly ash", "fly_ash")])
def test_the_values_tell_what_fa_may_be(tmp_path, header, name):
    table = CONTROL.rename(columns={f"{header} (kg/m3)": "FA"})
    assert frame_reading(tmp_path, table).asked == {"FA": name}


def test_a_strength_after_heating_is_no_tensile_strength(tmp_path):
    table = CONTROL.drop(columns=[AGE, STRENGTH])
    strengths = {"fc,20 (MPa)": 60.0 + MIX, "fc,T (MPa)": CONTROL[STRENGTH]}
    found = frame_reading(tmp_path, table.assign(**{"T (°C)": [200, 400, 600] * 10}, **strengths))
    assert found.asked == {"fc,20 (MPa)": "result", "fc,T (MPa)": "compressive"}


def test_a_binder_that_no_mix_has_keeps_its_name(tmp_path):
    assert "slag" in frame_reading(tmp_path, with_column("Slag", 0)).data.X


def test_a_cement_that_is_the_sum_of_its_parts_is_not_counted_twice(tmp_path):
    clinker = CONTROL["Cement (kg/m3)"] - CONTROL["Fly ash (kg/m3)"]
    found = frame_reading(tmp_path, with_column("Clinker (kg/m3)", clinker))
    assert found.asked == {"Cement (kg/m3)": "derived"}
    assert found.data.X["cement"].tolist() == clinker.tolist()


def test_a_table_in_an_unknown_language_is_all_asked_about(tmp_path):
    found = frame_reading(tmp_path, CONTROL.set_axis([f"ζ{n}" for n in range(7)], axis=1))
    proposals = [found.asked[f"ζ{n}"] for n in range(7)]
    assert proposals[:4] == ["cement", "water", "fine_aggregate", "coarse_aggregate"]
    assert proposals[5:] == ["age", "compressive"]
    assert found.data.mix_count == 10


def test_an_answer_overrules_the_evidence(tmp_path):
    answers = {"slump": "target", "column 5": "slag:lb/yd3"}
    found = frame_reading(tmp_path, with_column("Slump (mm)", DOSE), column=answers)
    assert found.data.X["slag"][0] == pytest.approx(60 * 0.593276)
    assert found.target("Slump").unit == "mm"


def test_a_target_with_no_unit_is_not_in_mpa(tmp_path):
    data = frame_reading(tmp_path, CONTROL.assign(co2=300 + DOSE), target=("co2",)).data
    assert (data.target, data.unit) == ("co2", "")


def dated(spelling, start):
    cast = pd.Timestamp(start) + pd.to_timedelta(MIX // 5, "D")
    tested = cast + pd.to_timedelta(CONTROL[AGE].to_numpy(), "D")
    return CONTROL.drop(columns=AGE).assign(
        Cast=cast.strftime(spelling), Tested=tested.strftime(spelling)
    )


@pytest.mark.parametrize(
    "spelling", ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%Y", "%Y年%m月%d日"]
)
def test_the_age_comes_from_dates_in_any_spelling(tmp_path, spelling):
    found = frame_reading(tmp_path, dated(spelling, "2024-03-14"))
    assert (found.data.X["age"].tolist(), found.asked) == (CONTROL[AGE].tolist(), {})


def test_dates_that_read_either_way_are_asked_about(tmp_path):
    table = (
        CONTROL[:2].drop(columns=AGE).assign(Cast="01/02/2024", Tested=["05/06/2024", "07/10/2024"])
    )
    assert "dates" in frame_reading(tmp_path, table).asked
    assert frame_reading(tmp_path, table, dates="month-first").data.X["age"].tolist() == [125, 190]


@pytest.mark.parametrize(
    ("headers", "ages"),
    [
        (["CS1", "CS7", "CS28"], [1, 7, 28]),
        (["3d抗压强度", "7d抗压强度", "28天抗压强度"], [3, 7, 28]),
        (["Day 1 (MPa)", "Day 14 (MPa)", "Day 56 (MPa)"], [1, 14, 56]),
        (["Strength 1", "Strength 2", "Strength 3"], None),
    ],
)
def test_numbered_strengths_are_ages_or_replicates(tmp_path, headers, ages):
    table = pd.DataFrame([[300, 28, 29, 30], [400, 38, 39, 40]], columns=["cement", *headers])
    found = frame_reading(tmp_path, table)
    assert (found.data.y.tolist(), found.asked) == ([28, 29, 30, 38, 39, 40], {})
    assert (found.data.X["age"][:3].tolist() if "age" in found.data.X else None) == ages


@pytest.mark.parametrize(
    ("change", "asked", "first_row"),
    [
        ({"strength": [4000, 5000]}, {"strength": "compressive:psi"}, [300, 180, 1040, 27.579]),
        ({"strength": [300, 400]}, {"strength": "compressive:kgf/cm2"}, [300, 180, 1040, 29.42]),
        ({"water": [-1, 170]}, {"missing": "-1"}, [300, np.nan, 1040, 30]),
        ({"strength": [0, 40]}, {"zero_strength": "missing"}, [350, 170, 1100, 40]),
        ({"water": ["17S", 170]}, {"17S": "missing"}, [300, np.nan, 1040, 30]),
        ({"water": ["see note 2", 170]}, {"see note 2": "missing"}, [300, np.nan, 1040, 30]),
        ({"strength": ["30.5a", 40]}, {"30.5a": "30.5"}, [300, 180, 1040, 30.5]),
        (
            {"cement": [600, 650], "water": [300, 290], "gravel": [3000, 3050]},
            {"amounts": "lb/yd3"},
            [355.966, 177.983, 1779.829, 30],
        ),
    ],
)
def test_doubtful_units_and_cells_are_asked_about(tmp_path, change, asked, first_row):
    table = {
        "cement": [300, 350],
        "water": [180, 170],
        "gravel": [1040, 1100],
        "strength": [30, 40],
    }
    found = frame_reading(tmp_path, pd.DataFrame(table | change))
    assert found.asked == asked
    assert [*found.data.X.iloc[0], found.data.y[0]] == pytest.approx(
        first_row, abs=1e-3, nan_ok=True
    )


def test_bare_ash_that_is_a_percentage_is_known_by_the_cement_that_it_replaces(tmp_path):
    ash = np.arange(0, 50, 10)
    table = pd.DataFrame({"cement": 400 - 4 * ash, "fly ash": ash, "strength": 40 - ash / 5})
    data = frame_reading(tmp_path, table).data
    assert data.unit_of("fly ash") == "%"
    assert data.batching.complete(data.X).binder == pytest.approx(400)


HEADERS = [
    *(
        "Cement",
        "Water (kg/m3)",
        "FA",
        "Binder",
        "Slag",
        "Sand",
        "w/c",
        "a/c",
        "Air",
        "T",
        "Zq",
        "Mix",
    ),
    *("Age", "Time (h)", "Cast date", "Test date", "Test", "Specimen", "Source", "Density", "UPV"),
    *("Strength", "fc (psi)", "7 days", "28 days", "Cube 1 (MPa)", "Cube 2 (MPa)", "Mean", "ft"),
]
CELLS = [
    *([0], [""], [7, 28], [0, 10, 20, ""], [0.4, 0.5], [150, 180, 300, 700], [21.5, 30.2, 44.8, 0]),
    *(
        [-1, 35, 4000],
        ["a", "b", ""],
        ["cube", "cylinder", ""],
        ["Compressive", "Flexural", "Slump"],
    ),
    *(["01/02/2024", "13/02/2024", ""], ["2024-05-01", "soon"], [30, "3-4", "-", "5%"]),
]


@pytest.mark.slow
@given(
    st.dictionaries(st.sampled_from(HEADERS), st.sampled_from(CELLS), min_size=2, max_size=9),
    st.integers(1, 24),
)
def test_any_table_gives_a_card_that_reads_back_or_a_clear_error(tmp_path_factory, columns, rows):
    random, folder = np.random.default_rng(rows), tmp_path_factory.mktemp("any")
    table = pd.DataFrame({header: random.choice(cells, rows) for header, cells in columns.items()})
    with suppress(UserError):
        found = frame_reading(folder, table)
        (folder / "card.yaml").write_text(found.proposal.card.to_yaml(), "utf-8")
        card = read_card(folder / "card.yaml")
        assert assemble(found.proposal.table, card).digest == found.data.digest
        assert found.check
        # What is settled is not asked again.
        assert propose_card(found.proposal.table, Answers(), card).questions == []


def own_vocabulary(text):
    Path("conf").mkdir()
    Path("conf/vocabulary.yaml").write_text(text, "utf-8")


def test_a_laboratory_extends_the_vocabulary(here):
    table = CONTROL.rename(columns={"Fly ash (kg/m3)": "FA (kg/m3)", AGE: "Ikä (vrk)"}).assign(
        Painuma=DOSE
    )
    assert len(frame_reading(here, table).asked) == 3
    own_vocabulary(
        "meanings:\n  fly_ash: [FA]\n  age: [ikä]\n  result: [painuma]\nunits:\n  days: [vrk]"
    )
    found = frame_reading(here, table)
    assert (found.asked, found.data.digest) == ({}, frame_reading(here, CONTROL).data.digest)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("meanings: {flyash: [FA]}", "unknown_name: Did you mean 'fly_ash'"),
        ("meanings: {fly_ash: FA}", "invalid_file: wrong at meanings fly_ash"),
        ("meanings: [", "unreadable_file"),
    ],
)
def test_a_wrong_vocabulary_is_explained(here, text, message):
    own_vocabulary(text)
    with refused(message):
        frame_reading(here, CONTROL)


def test_no_phrase_has_two_meanings():
    vocabulary = yaml.load((ROOT / "conf/vocabulary.yaml").read_bytes(), yaml.BaseLoader)
    seen = dict.fromkeys(vocabulary["ambiguous"], "ambiguous")
    clashes = [
        (phrase, meaning)
        for meaning, phrases in vocabulary["meanings"].items()
        for phrase in phrases
        if seen.setdefault("".join(tokens_of(phrase)) + "*" * ("*" in phrase), meaning) != meaning
    ]
    assert clashes == []
