"""Workbooks are read as they appear on the screen, and ARFF as WEKA reads it."""

import shutil
import subprocess

import numpy as np
import openpyxl
import pytest
from scipy.io import arff

from concrete_bench.importer.layout import read_table
from helpers import refused
from reading import CASES, reading


def workbook(path, rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("number_format", "stored"),
    [
        ("0%", 0.1),
        ("0.0%_)", 0.1),
        ('_(* #,##0.0%_);_(* \\(#,##0.0%\\);_(* "-"??_);_(@_)', 0.1),
        ("[Blue]0.0%;[Red]-0.0%", 0.1),
        ("0.0\\%", 10),
        ('0.0" %"', 10),
        ("0.0_%", 10),
    ],
)
def test_ten_percent_is_ten_in_any_format(tmp_path, number_format, stored):
    def change(sheet):
        sheet["B2"].number_format = sheet["B3"].number_format = number_format

    rows = [["Cement", "Ash", "Strength"], [300, stored, 30], [350, 2 * stored, 40]]
    data = reading(workbook(tmp_path / "mixes.xlsx", rows, change)).data
    assert data.X["Ash"].tolist() == pytest.approx([10, 20])


def test_a_unit_over_a_group_is_not_forced_on_a_percentage(tmp_path):
    (tmp_path / "mixes.csv").write_text(
        ",Amounts (kg/m3),,,\nMix,Cement,Water,SP,Strength\nA,300,180,1%,30\nB,350,170,1.5%,40\n"
    )
    data = reading(tmp_path / "mixes.csv").data
    assert data.units == {"cement": "kg/m³", "water": "kg/m³", "SP": "%", "compressive": "MPa"}


def test_a_mean_merged_down_its_specimens_is_one_result(tmp_path):
    def change(sheet):
        for cells in ("A2:A3", "C2:C3", "A4:A5", "C4:C5"):
            sheet.merge_cells(cells)

    rows = [
        ["Cement", "Strength", "Mean strength"],
        [300, 29, 30],
        [None, 31],
        [350, 39, 40],
        [None, 41],
    ]
    assert reading(workbook(tmp_path / "mixes.xlsx", rows, change)).data.y.tolist() == [30, 40]


def test_a_whole_column_of_formulas_with_no_value_is_refused(tmp_path):
    rows = [["Cement", "w/c", "Strength"], [300, "=180/A2", 30], [350, "=180/A3", 40]]
    with refused("unreadable_cells: column 'w/c': a formula has no stored value"):
        reading(workbook(tmp_path / "mixes.xlsx", rows))


def test_the_sheet_is_asked_about(tmp_path):
    def change(sheet):
        more = sheet.parent.copy_worksheet(sheet)
        more.title = "All"
        more.append([400, 50])

    rows = [["Cement", "Strength"], [300, 30], [350, 40]]
    found = reading(workbook(tmp_path / "mixes.xlsx", rows, change))
    assert (found.asked, len(found.data)) == ({"sheet": "All"}, 3)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
@pytest.mark.parametrize("ending", ["xlsx", "xls", "ods"])
def test_each_kind_of_workbook_as_libreoffice_saves_it(tmp_path, ending):
    def change(sheet):
        sheet.merge_cells("C3:C4")
        sheet.row_dimensions[5].hidden = True
        for line in (3, 4, 5):
            sheet[f"D{line}"].number_format = "0%"

    rows = [
        [],
        [None, "Cement", "Slag", "Ash", "Water", "Fly ash", "Strength"],
        [None, 300, 50, 0.1, "=B3/2", '=IF(B3>0,"",1)', 30],
        [None, 350, None, 0.2, "=1/0", 20, 40],
        [None, 400, 70, 0.3, 160, 30, 50],
    ]
    source = workbook(tmp_path / "mixes.xlsx", rows, change)
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", ending, "--outdir", "out", source]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    found = reading(tmp_path / "out" / f"mixes.{ending}")
    expected = [[300, 50, 10, 150, 0], [350, 50, 20, np.nan, 20], [400, 70, 30, 160, 30]]
    assert found.data.X.to_numpy() == pytest.approx(np.array(expected), nan_ok=True)
    assert found.asked["#DIV/0!"] == "missing"
    assert "hidden in the workbook, and are used (line 5)" in found.check


def test_arff_as_scipy_reads_it():
    records, about = arff.loadarff(CASES / "weka.arff")
    cells = read_table(CASES / "weka.arff").cells
    assert list(cells) == about.names()
    assert cells["fly ash"].astype(float).tolist() == records["fly ash"].tolist()
    assert cells["curing"].tolist() == [level.decode() for level in records["curing"]]


def test_sparse_arff_with_strings_quotes_and_comments(tmp_path):
    (tmp_path / "mixes.txt").write_text(
        "% made up\n@RELATION r\n@attribute note string\n@ATTRIBUTE\tcement REAL\n"
        "@attribute \"slag, ground\" numeric\n@attribute sand {'pit, dry', river}\n"
        "@attribute strength numeric\n@DATA\n'it\\'s 5%, wet', 300, 50, river, 30 % first\n"
        "{0 b, 1 350, 4 40}\n"
    )
    assert read_table(tmp_path / "mixes.txt").cells.to_numpy().tolist() == [
        ["it's 5%, wet", "300", "50", "river", "30"],
        ["b", "350", "0", "pit, dry", "40"],
    ]


@pytest.mark.parametrize(
    ("row", "message"), [("300", "ragged_row: line 5"), ("300,30,{2}", "weighted_rows: line 5")]
)
def test_a_wrong_arff_row_is_named(tmp_path, row, message):
    path = tmp_path / "mixes.arff"
    path.write_text(f"@relation r\n@attribute cement real\n@attribute fc real\n@data\n{row}\n")
    with refused(message):
        read_table(path)
