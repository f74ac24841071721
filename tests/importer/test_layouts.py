"""Tables that say something by their arrangement: series, blocks and several header rows."""

import pytest

from helpers import refused
from reading import reading


@pytest.fixture
def text(tmp_path):
    def read(*lines, **answers):
        (tmp_path / "mixes.csv").write_text("\n".join(lines), "utf-8")
        return reading(tmp_path / "mixes.csv", **answers)

    return read


@pytest.mark.parametrize(
    ("heading", "subheaders", "name", "levels", "mixes"),
    [
        ("Strength (MPa),", "20 °C,400 °C", "temperature", [20, 400], 2),
        ("Residual strength (MPa),", "RT,400 °C", "temperature", [20, 400], 2),
        ("Strength after freeze-thaw cycles (MPa),", "0,50", "series", [0, 50], 2),
        ("Strength (MPa),", "Water curing,Air curing", "series", ["water", "air"], 2),
        ("Strength (MPa),", "0% RHA,10% RHA", "RHA (%)", [0, 10], 4),
    ],
)
def test_a_series_of_strengths_is_not_taken_for_replicates(
    text, heading, subheaders, name, levels, mixes
):
    found = text(f"Cement,Water,{heading}", f",,{subheaders}", "300,180,30,28", "400,170,45,41")
    assert list(found.asked.values()) == ["compressive"] * 2
    assert found.data.X[name].tolist() == levels * 2
    assert (found.data.y.tolist(), found.data.mix_count) == ([30, 28, 45, 41], mixes)


@pytest.mark.parametrize(
    ("header", "ages"),
    [
        (["Cement,Water,Strength (MPa),,,", ",,7 days,,28 days,", ",,C1,C2,C1,C2"], [7, 7, 28, 28]),
        (["Cement,Water,Strength (MPa) at age (hours),,,", ",,6,12,24,48"], [0.25, 0.5, 1, 2]),
        (["Cement,Water,Strength (MPa),,,", ",,1,2,3,4"], None),
    ],
)
def test_ages_and_specimens_under_a_heading(text, header, ages):
    found = text(*header, "300,180,30,31,33,34", "400,170,45,46,48,49")
    assert (len(found.data), found.asked) == (8, {})
    assert (found.data.X["age"][:4].tolist() if "age" in found.data.X else None) == ages


def test_a_unit_in_a_heading_outlasts_the_ages_under_it(text):
    found = text(
        'Cement,Water,"Strength, kgf/cm2",', ",,7 d,28 d", "300,180,50,100", "400,170,60,90"
    )
    assert (found.data.y[1], found.asked) == (pytest.approx(9.80665), {})


def test_a_heading_gives_its_unit_and_not_its_name(text):
    found = text(
        "Mix,Quantities (lb/yd3),,Strength (MPa),",
        ",Cement,Water,7 d,28 d",
        "A,600,300,20,30",
        "B,700,290,25,38",
    )
    assert found.data.X.loc[0, ["cement", "water"]].tolist() == pytest.approx(
        [355.97, 177.98], abs=0.01
    )
    assert found.asked == {}


@pytest.mark.parametrize(
    ("first", "answers", "asked", "doses"),
    [
        (0, {}, {}, [0, 0, 10, 10, 20, 20]),
        (5, {}, {"Ash (%)": "above"}, [5, 5, 10, 10, 20, 20]),
        (5, {"blanks": {"ash": "zero"}}, {}, [5, 0, 10, 0, 20, 0]),
    ],
)
def test_a_dose_written_once_holds_for_its_block(text, first, answers, asked, doses):
    rows = [f"{dose},0.5,7,2{n}\n,0.5,28,3{n}" for n, dose in enumerate([first, 10, 20])]
    found = text("Ash (%),w/b,Age,Strength", *rows, **answers)
    assert (found.asked, found.data.X["Ash"].tolist()) == (asked, doses)


def test_an_age_written_once_holds_for_its_specimens(text):
    found = text("Cement,Water,Age,Strength", "300,180,7,20", ",,,21", "300,180,28,30", ",,,31")
    assert found.data.X["age"].tolist() == [7, 7, 28, 28]


def test_rows_that_head_each_block_give_the_age(text):
    blocks = ["7 days,,", "300,180,20", "400,170,30", "28 days,,", "300,180,31", "400,170,44"]
    found = text("Cement,Water,Strength", *blocks)
    assert (found.data.X["age"].tolist(), found.data.mix_count) == ([7, 7, 28, 28], 2)


@pytest.mark.parametrize(
    ("header", "levels", "kind"),
    [
        ("Series", ["Slag", "Glass"], "property"),
        ("Remarks", ["air cured", "steam cured"], "condition"),
    ],
)
def test_a_label_that_alone_tells_rows_apart_is_asked_about(text, header, levels, kind):
    rows = [
        f"{level},{dose},{30 + dose + n}" for n, level in enumerate(levels) for dose in (0, 10, 20)
    ]
    assert text(f"{header},Replacement (%),Strength", *rows).asked[header] == kind


def test_unnamed_replicates_are_no_inputs(text):
    rows = [f"{300 + 10 * n},{n + 29},{n + 31},{n + 30}" for n in range(8)]
    found = text("Cement,S1,S2,Average (MPa)", *rows)
    assert (found.asked, list(found.data.X)) == ({"S1": "result", "S2": "result"}, ["cement"])


@pytest.mark.parametrize(("numbers", "rows"), [("350,160,41", 3), ("350,175,35", 2)])
def test_a_mix_called_medium_is_told_from_a_mean_by_its_numbers(text, numbers, rows):
    lines = ["Mix,Cement,Water,Strength", "A,300,180,30", "B,400,170,40", f"Средний,{numbers}"]
    assert len(text(*lines).data) == rows


def test_strengths_in_several_units_are_refused(text):
    with refused("mixed_units"):
        text("Cement,Strength,Unit", "300,30,MPa", "350,40,MPa", "400,6000,psi")


def test_text_that_is_named_as_an_amount_is_asked_about(text):
    lines = ["Cement,Truck,Strength", "300,T1,30", "350,T2,40"]
    assert text(*lines, column={"Truck": "slag"}).asked == {"T1": "missing", "T2": "missing"}
