"""Tables that only their values can read. Those in ``samples/reading`` hold invented numbers."""

import struct
import zipfile

import numpy as np
import pandas as pd
import pytest

from reading import CASES, frame_reading, reading

POUNDS, OUNCES = 0.593276, 0.03868
CONTROL = pd.read_csv(CASES / "control.csv")


def test_a_stated_total_shows_what_is_binder():
    found, table = reading(CASES / "sc_is_slag.csv"), pd.read_csv(CASES / "sc_is_slag.csv")
    batch = found.data.batching.complete(found.data.X)
    assert (found.asked["SC"], found.kinds["TOTAL_BINDER"]) == ("addition", "derived")
    assert set(batch.binder.round()) == set((table["TOTAL_BINDER"] * POUNDS).round())


def test_ounces_are_no_pounds():
    found = reading(CASES / "ss_and_ounces.csv")
    assert (found.asked["SS"], found.asked["WR"]) == ("addition", "plasticizer:oz/yd³")
    batch = found.data.batching.complete(found.data.X)
    assert batch.total("admixture")[0] == pytest.approx(27 * OUNCES, rel=0.15)


def test_the_age_is_the_sum_of_two_times_of_curing():
    found = reading(CASES / "water_and_air_curing.csv")
    table = pd.read_csv(CASES / "water_and_air_curing.csv")
    assert found.asked == {"age": "Water Curing + Air Curing"}
    assert found.data.X["age"].tolist() == (table["Water Curing"] + table["Air Curing"]).tolist()


def test_carbon_among_fibres_is_a_fibre():
    found = reading(CASES / "carbon_fibre.csv")
    assert "Carbon" in found.asked
    assert "Carbon" in found.data.batching.names("fibre")


@pytest.mark.parametrize(
    ("name", "rows", "mean"), [("mittelwerte.csv", 4, 41.9), ("xlsx_named_xls.xls", 24, 40.4083)]
)
def test_rows_and_mean(name, rows, mean):
    data = reading(CASES / name).data
    assert (len(data), data.y.mean()) == (rows, pytest.approx(mean, abs=1e-4))


def test_a_fibres_modulus_follows_from_no_amounts():
    found = reading(CASES / "false_relation.csv")
    assert found.kinds["Fiber Elastic Modulus (GPa)"] == "property"
    assert not found.data.description.relations.derived


@pytest.mark.parametrize(
    ("name", "mixes", "kinds"),
    [
        ("batch_weights.csv", 12, {}),
        ("hold_time.csv", 8, {"Maintenance": "condition"}),
        ("ticket_number.csv", 5, {"remito": "label", "formula": "property"}),
        ("unknown_results.csv", 24, {"ux2": "result", "us2": "result"}),
        ("ft_is_fibre_type.csv", 24, {"FT": "property", "NF": "property"}),
        ("grade.xlsx", 18, {"Grade": "label"}),
    ],
)
def test_an_unknown_column_is_asked_about_and_splits_no_mix(name, mixes, kinds):
    found = reading(CASES / name)
    assert found.data.mix_count == mixes
    assert {header: found.kinds[header] for header in kinds} == kinds
    assert found.asked.keys() >= kinds.keys()


def test_a_binder_beside_activators_is_no_cement():
    batching = reading(CASES / "geopolymer_binder.csv").data.batching
    assert (batching.names("cement"), batching.names("binder")) == ([], ["Binder"])


def test_spellings_of_one_category(tmp_path):
    assert reading(CASES / "category_spellings.csv").data.X["Sand type"].nunique() == 2
    kinds = np.resize(["River", "river.", "\uff32iver", "Crushed", "CRUSHED "], len(CONTROL))
    found = frame_reading(tmp_path, CONTROL.assign(**{"Sand type": kinds}))
    assert found.data.X["Sand type"].nunique() == 2


def test_columns_of_means_keep_their_ages():
    for answers in ({}, {"target": ("Avg (MPa)", "Avg (MPa) [2]")}):
        found = reading(CASES / "average_columns.xlsx", **answers)
        assert (found.asked, set(found.data.X["age"])) == ({}, {7, 28})


def test_loads_give_strengths_over_the_specimen():
    strengths = reading(CASES / "grade.xlsx").data
    for specimen, factor in [("cube 150", 1), ("cube 100", 2.25)]:
        loads = reading(CASES / "loads_in_kn.xlsx", specimen=specimen).data
        assert np.sort(loads.y) == pytest.approx(factor * np.sort(strengths.y), abs=0.15)
    assert "specimen" in reading(CASES / "loads_in_kn.xlsx").asked


def test_an_exact_ratio_after_the_age_is_no_result(tmp_path):
    table = CONTROL.copy()
    table.insert(6, "w/c", table.iloc[:, 1] / table.iloc[:, 0])
    found = frame_reading(tmp_path, table)
    assert (found.kinds["w/c"], found.asked) == ("derived", {})


def record(kind, body=b""):
    """One record of Microsoft's [MS-XLSB], if it is shorter than 128 bytes."""
    number = bytes([kind]) if kind < 128 else bytes([kind & 127 | 128, kind >> 7])
    return number + bytes([len(body)]) + body


def text(value):
    return struct.pack("<I", len(value)) + value.encode("utf-16-le")


def write_xlsb(path, rows, styles):
    """``styles`` has 0 for a plain column, 1 for Excel's own 0%, and 2 for a typed 0.0%."""
    cells = b""
    for line, row in enumerate(rows):
        cells += record(0, struct.pack("<IIH", line, 0, 300) + bytes(7))
        for column, value in enumerate(row):
            place = struct.pack("<II", column, styles[column] if line else 0)
            is_text = isinstance(value, str)
            cells += (
                record(6, place + text(value))
                if is_text
                else record(5, place + struct.pack("<d", value))
            )
    size = record(148, struct.pack("<4I", 0, len(rows) - 1, 0, len(styles) - 1))
    formats = record(615, struct.pack("<I", 1)) + record(44, struct.pack("<H", 164) + text("0.0%"))
    of_cells = [record(47, struct.pack("<HH", 0, number) + bytes(12)) for number in (0, 9, 164)]
    sheet = record(156, struct.pack("<II", 0, 1) + text("rId1") + text("Mixes"))
    link = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"

    def links(*pairs):
        items = (
            f'<Relationship Id="rId{n}" Type="{link}/{kind}" Target="{target}"/>'
            for n, (kind, target) in enumerate(pairs, 1)
        )
        space = "http://schemas.openxmlformats.org/package/2006/relationships"
        return f'<Relationships xmlns="{space}">{"".join(items)}</Relationships>'

    parts = {
        "_rels/.rels": links(("officeDocument", "xl/workbook.bin")),
        "xl/_rels/workbook.bin.rels": links(
            ("worksheet", "worksheets/sheet1.bin"), ("styles", "styles.bin")
        ),
        "xl/workbook.bin": record(131)
        + record(143)
        + sheet
        + record(144)
        + record(157, bytes(26))
        + record(132),
        "xl/styles.bin": record(278)
        + formats
        + record(616)
        + record(617, struct.pack("<I", 3))
        + b"".join(of_cells)
        + record(618)
        + record(279),
        "xl/worksheets/sheet1.bin": record(129)
        + size
        + record(145)
        + cells
        + record(146)
        + record(130),
    }
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part)


def test_a_percentage_in_a_binary_workbook(tmp_path):
    rows = [["Cement", "Fly ash", "Slag", "Water", "Strength"]]
    rows += [[300 + 50 * n, 0.1 * n, 0.05 * n, 180, 30 + n] for n in (1, 2, 3)]
    write_xlsb(tmp_path / "mixes.xlsb", rows, [0, 1, 2, 0, 0])
    X = reading(tmp_path / "mixes.xlsb").data.X
    assert X.iloc[0].tolist() == pytest.approx([350, 10, 5, 180])
