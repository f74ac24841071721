"""Files as people save them must read the same as clean ones."""

import csv
import io
from contextlib import suppress
from functools import partial

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from concrete_bench import UserError, load_dataset
from concrete_bench.core.data.checks import check_data
from concrete_bench.importer import grid
from concrete_bench.importer.cells import read_cell, read_cells
from concrete_bench.importer.layout import read_table
from helpers import outside_file, refused
from reading import reading

HEADER = "Cement (kg/m³),Slag (kg/m³),Water (kg/m³),Age (days),Strength (MPa)"
CLEAN = f"{HEADER}\n300,0,180.5,7,21.5\n350,60,175,28,38.25\n410,0,160,28,52\n"


def read(path, **answers):
    """The file must leave no question."""
    found = reading(path, **answers)
    assert found.asked == {}
    return found.data


@pytest.fixture
def text(tmp_path):
    def read_text(content, encoding="utf-8", **hints):
        (tmp_path / "mixes.csv").write_bytes(content.encode(encoding))
        return read(tmp_path / "mixes.csv", **hints)

    return read_text


def notes(data):
    return "\n".join(finding for finding in check_data(data))


def test_a_clean_file(text):
    data = text(CLEAN)
    assert data.X.to_dict("list") == {
        "cement": [300, 350, 410],
        "slag": [0, 60, 0],
        "water": [180.5, 175, 160],
        "age": [7, 28, 28],
    }
    assert (data.y.tolist(), data.unit, data.lines.tolist()) == (
        [21.5, 38.25, 52],
        "MPa",
        [2, 3, 4],
    )


STATISTICS = "Min,300,0,160,7,21.5\nMax,410,60,180.5,28,52\nSD,55,35,11,12,15\n"
FORMS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs and CRLF": CLEAN.replace(",", "\t").replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "upper case": CLEAN.upper(),
    "a title and empty rows": "Lab results, 2024\n\n" + CLEAN.replace("\n", "\n,,,,\n"),
    "a group label": "Mix proportions,,,Test,\n" + CLEAN,
    "units in a row of their own": CLEAN.replace(
        HEADER, "Cement,Slag,Water,Age,Strength\nkg/m3,kg/m3,kg/m3,days,MPa"
    ),
    "a dash for no slag": CLEAN.replace(",0,", ",-,"),
    "a blank for no slag": CLEAN.replace(",0,", ",,"),
    "a row of means and a stray cell": CLEAN + "Mean,20,171.8,21,37.2\n\n,,,,,,,checked\n",
    "a repeated header": CLEAN.replace("\n410", f"\n{HEADER}\n410"),
    "Spanish": CLEAN.replace(HEADER, "Cemento ,Escoria,Agua,Edad,Resistencia a compresión"),
    "a unit over a group": "Amounts (kg/m3),,,Test,\n" + CLEAN.replace(" (kg/m³)", ""),
    "rows of statistics": "Mix," + CLEAN.replace("\n", "\nM,", 3) + STATISTICS,
    "full-width digits": CLEAN.replace("180.5", "１８０．５"),
    "footnotes": CLEAN.replace("38.25", "38.25†").replace(",160,", ",160 *,"),
    "Chinese": CLEAN.replace(HEADER, "水泥/(kg/m³),矿粉（kg/m3）,用水量,龄期/d,抗压强度/MPa"),
    "misspelt words": CLEAN.replace(
        HEADER, "cement,blastfurnaceslag,water,curingdays,Compresive strenght"
    ),
    "units in cells": CLEAN.replace(",7,", ",1 week,").replace(",52", ",52 MPa"),
}


@pytest.mark.parametrize("form", FORMS)
def test_other_forms_read_the_same(text, form):
    assert text(FORMS[form]).digest == text(CLEAN).digest


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252", "latin-1"])
def test_other_encodings_read_the_same(text, encoding):
    assert text(CLEAN, encoding).digest == text(CLEAN).digest


def test_us_units_are_converted(text):
    data = text('Cement (lb/yd3),Water (pcy),f\'c (psi)\n600,300,"4,000"\n700,280,"5,800.5"\n')
    assert data.X["cement"][0] == pytest.approx(355.966, abs=1e-3)
    assert data.y[0] == pytest.approx(27.579, abs=1e-3)
    assert "Converted 'f'c (psi)' from psi to MPa" in notes(data)


def test_a_column_for_each_age_is_stacked(text):
    data = text("Mix,Cement,RH%,7 d (MPa),28 d (MPa)\nA,300,60%,20,30\nB,350,90%,,41\n")
    assert data.X.to_numpy().tolist() == [[300, 60, 7], [300, 60, 28], [350, 90, 28]]
    assert (data.y.tolist(), data.mix.tolist()) == ([20, 30, 41], [0, 0, 1])


def test_ids_replicates_and_outcomes_are_not_inputs(text):
    data = text(
        "No,Reference,Cement,PFA,Slump (mm),Strength1,Strength2,Strength (mean),Flexural strength\n"
        "1,Lab A,300,50,80,29,31,30,4\n2,,350,0,90,39,41,40,5\n3,Lab B,400,9,70,49,51,50,6\n"
    )
    assert (list(data.X), data.y.tolist()) == (["cement", "fly_ash"], [30, 40, 50])
    assert data.study.tolist() == ["lab a", "lab a", "lab b"]


def test_a_missing_measurement_is_never_zero_and_each_change_names_its_line(text):
    data = text(
        f"{HEADER}\n300,,,7,20\n350,60,175,-,30\n400,60,170,28,\n410,-1,160,28,50\n", missing=["-1"]
    )
    assert data.X.isna().sum().to_dict() == {"cement": 0, "slag": 1, "water": 1, "age": 1}
    assert "Dropped 1 row(s) with no 'compressive' value (line 4)" in notes(data)
    assert "as none of it, 0, in 1 cell(s) of 'Slag (kg/m³)' (line 2)" in notes(data)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Cement,Water\n300,180\n350,170\n", "no_target"),
        (
            CLEAN.replace("175", "175 mm"),
            "unreadable_cells: line 3, column 'Water .*': '175 mm' is in mm",
        ),
        (CLEAN.replace("38.25", "38,25"), "ragged_row: line 3 has more cells than the header"),
        (CLEAN.replace("38.25", "-38.25"), "negative_target: line 3: 'Strength .*' is negative"),
        ("Cement,Water,Strength (MPa)\n300,180,4000\n350,170,5000\n", "implausible_strength"),
        ("Cement,Age 1,Strength 1,Age 2,Strength 2\n300,7,20,28,30\n", "several_ages"),
        (
            "Mix,A,B,C\nCement,300,350,400\nWater,180,170,160\nStrength,30,40,50\n",
            "not_one_row_a_mix",
        ),
        ("", "no_header"),
    ],
)
def test_what_is_wrong_is_named(text, content, message):
    with refused(message):
        text(content)


def test_a_workbook_with_notes_a_percent_format_and_a_far_stray_cell(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = "Read me first"
    sheet = book.create_sheet("Mixes")
    for row in (["Cement", "Humidity", "Strength"], [300, 0.6, 30], [350, 0.95, 40]):
        sheet.append(row)
    sheet["B2"].number_format = sheet["B3"].number_format = "0%"
    sheet["H1048576"] = "oops"
    book.save(tmp_path / "mixes.xlsx")
    assert read(tmp_path / "mixes.xlsx").X.to_numpy().tolist() == [[300, 60], [350, 95]]


def test_an_old_excel_workbook(tmp_path, text):
    book = pytest.importorskip("xlwt").Workbook()
    sheet = book.add_sheet("Mixes")
    for row, cells in enumerate(csv.reader(io.StringIO(CLEAN))):
        for column, cell in enumerate(cells):
            sheet.write(row + 2, column + 1, float(cell) if row else cell)
    book.save(tmp_path / "mixes.xls")
    data = read(tmp_path / "mixes.xls")
    assert (data.digest, data.lines.tolist()) == (text(CLEAN).digest, [4, 5, 6])


def test_too_many_rows_are_refused(tmp_path):
    (tmp_path / "huge.csv").write_bytes(b"cement,strength\n" + b"1,2\n" * (grid.MAX_ROWS + 500))
    with refused("too_large: limit of 1,000,000 rows"):
        read(tmp_path / "huge.csv")


def test_the_data_check_finds_each_fault(text):
    rows = [
        [300 + 9 * n, 150 + n * 7 % 40, 2 * (300 + 9 * n), 5, 30.1 + n % 7, 30 + n % 7]
        for n in range(20)
    ]
    rows += [
        rows[0],
        [300.2, 150, 600.4, 5, 30.1, 30],
        [*rows[1][:5], 35],
        [400, 0, 800, 5, 33, 33],
    ]
    text = partial(text, column={"gauge": "property", "twice": "ingredient"})
    lines = ["cement,water,twice,same,gauge,strength", *(",".join(map(str, r)) for r in rows)]
    found = {finding.code: finding for finding in check_data(text("\n".join(lines)))}
    where = {
        topic: found[topic].lines
        for topic in ("duplicates", "rounded_copies", "conflicts", "impossible")
    }
    assert where == {
        "duplicates": (22,),
        "rounded_copies": (23,),
        "conflicts": (3, 24),
        "impossible": (25,),
    }
    assert {"constant", "collinear", "few_rows"} <= set(found)
    assert "is outlying in 1 row(s) (line 22)" in notes(
        text("\n".join([*lines[:21], "1,1,2,5,3,628"]))
    )
    assert "'gauge' follows the target almost exactly (r = 1.000)" in notes(
        text("\n".join(lines[:21]))
    )


tables = st.lists(
    st.tuples(
        *(st.integers(low * 100, high * 100) for low, high in ((150, 600), (600, 1300), (5, 90)))
    ),
    min_size=3,
    max_size=12,
).map(lambda rows: pd.DataFrame(rows, columns=["cement", "coarse_aggregate", "strength"]) / 100)


@pytest.mark.slow
@given(
    table=tables,
    form=st.sampled_from([",", ";", "\t", "|", ".xlsx", ".ods", ".parquet"]),
    decimal=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from(["", "Béton, série 2\n\n"]),
)
def test_any_table_in_any_form_reads_back(tmp_path_factory, table, form, decimal, encoding, title):
    path = tmp_path_factory.mktemp("form") / f"table{form if len(form) > 1 else '.csv'}"
    if form == ".parquet":
        table.to_parquet(path)
    elif len(form) > 1:
        table.to_excel(
            path,
            engine="odf" if form == ".ods" else "openpyxl",
            index=False,
            startrow=title.count("\n"),
        )
    else:
        path.write_bytes(
            (title + table.to_csv(sep=form, decimal=decimal, index=False)).encode(encoding)
        )
    data = reading(path).data
    assert np.array_equal(np.c_[data.X, data.y], table)


@given(
    st.lists(
        st.text("0123456789.,-e% *M", max_size=7).map(str.strip) | st.floats(-9, 9), min_size=1
    )
)
def test_a_column_is_read_as_its_cells_are(cells):
    found = read_cells(pd.Series(cells, dtype=object))
    for cell, at in zip(cells, found.codes, strict=True):
        alone = read_cell(cell)
        expected = [np.nan if value is None else value for value in (alone.point, alone.comma)]
        assert (found.kind[at], found.unit[at]) == (alone.kind, alone.unit)
        assert np.array_equal([found.point[at], found.comma[at]], expected, equal_nan=True)


@given(
    header=st.sampled_from(["kg/m³", "Água", "Fließmittel", "é", "°C ± µ € –", "Vuë Lürä-Foçbövä"]),
    rows=st.sampled_from([1, 2, 5, 200]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_the_three_usual_encodings_are_always_told_apart(tmp_path_factory, header, rows, encoding):
    path = tmp_path_factory.mktemp("encoding") / "table.csv"
    path.write_bytes((f"x {header},y\r\n" + "1.5,2\r\n" * rows).encode(encoding))
    assert list(read_table(path).cells) == [f"x {header}", "y"]


pieces = st.sampled_from(
    [
        *(word.encode() for word in HEADER.split(",")),
        *(bytes([b]) for b in b',,;\t\n\n"-.019%e\0\xff'),
    ]
)
edits = st.tuples(st.integers(0, len(CLEAN)), st.integers(0, 9), st.lists(pieces, max_size=5))


@given(
    st.binary(max_size=200)
    | st.lists(pieces, max_size=60).map(b"".join)
    | edits.map(lambda e: CLEAN.encode()[: e[0]] + b"".join(e[2]) + CLEAN.encode()[e[0] + e[1] :]),
    st.sampled_from([".csv"] * 6 + [".xlsx", ".xls", ".ods", ".parquet"]),
)
def test_any_bytes_give_data_or_a_clear_error(tmp_path_factory, content, ending):
    path = tmp_path_factory.mktemp("bytes") / f"file{ending}"
    path.write_bytes(content)
    with suppress(UserError):
        data = reading(path).data
        assert np.isfinite(data.y).all()
        assert check_data(data)


PSI = 0.00689475729


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "hints", "rows", "mean"),
    [
        ("as_saved/semicolons.csv", {}, 1030, 35.8180),
        ("as_saved/title_row.csv", {"encoding": "mac_roman"}, 275, 4801.82 * PSI),
        ("as_saved/dash_for_zero.csv", {}, 300, 6.7263),
        ("as_saved/ages_as_columns.csv", {}, 2142, 36.6524),
        ("as_saved/ages_as_columns.csv", {"target": ["fc_cube_28d_mpa"]}, 483, 42.1859),
        ("public/boxcrete_data.csv", {}, 709, 4494.63 * PSI),
        ("public/bam_alkali_activated.csv", {"interpolated": "keep"}, 156, 43.3374),
        ("public/uci_slump_test.data", {}, 103, 36.0394),
        ("public/global_scm.xlsx", {"missing": ["-1"]}, 1456, 46.8369),
    ],
)
def test_public_files_as_their_authors_saved_them(file, hints, rows, mean):
    data = reading(outside_file(file), **hints).data
    assert (len(data), data.y.mean()) == (rows, pytest.approx(mean, abs=1e-4))
    assert "leak" not in {finding.code for finding in check_data(data)}


def test_stacked_blocks_are_refused():
    with refused("no_usable_sheet"):
        read(outside_file("as_saved/stacked_blocks.xlsx"))


@pytest.mark.parametrize(
    ("name", "target", "rows", "mean"),
    [
        ("boxcrete", None, 709, 4494.63 * PSI),
        ("alkali_activated", None, 36, 43.1361),
        ("onepart_geopolymer", None, 80, 45.9267),
        ("aab_binders", None, 131, 27.0118),
        ("slump", None, 103, 36.0394),
        ("slump", "flow", 103, 49.6107),
        ("global_scm", "compressive", 1456, 46.8369),
        ("global_scm", "splitting", 395, 3.8726),
        ("global_scm", "flexural", 280, 5.9581),
    ],
)
def test_built_in_cards(public_data, name, target, rows, mean):
    data = load_dataset(name, target=target)
    assert (len(data), data.y.mean()) == (rows, pytest.approx(mean, abs=1e-4))
    assert -1 not in data.numeric.to_numpy()
