"""A splitting or flexural result knows the compressive strength of its own mix and age."""

import numpy as np
import pandas as pd
import pytest

from concrete_bench.importer.related_results import MAX_PAIRED_ROWS
from reading import frame_reading

MIXES = pd.DataFrame(
    {"Cement (kg/m3)": [300, 340, 380, 420], "Water (kg/m3)": [190, 185, 175, 170]}
)
FC, FT = np.array([25.0, 31.0, 38.0, 46.0]), np.array([2.4, 2.9, 3.2, 3.9])
SPLITTING = "Splitting tensile strength (MPa)"


def beside(data):
    found = data.in_file.compressive_of(data.lines.tolist(), data.y.tolist())
    return [(round(b.values[0], 6), b.specimen) if b and b.values else None for b in found]


def splitting(folder, frame, **answers):
    return frame_reading(folder, frame, **answers).target("splitting")


def test_a_wide_table_pairs_equal_ages_and_averages_the_cubes(tmp_path):
    frame = MIXES.assign(**{
        "Cube 1, 7 days (MPa)": FC - 9, "Cube 2, 7 days (MPa)": FC - 7,
        "Cube 1, 28 days (MPa)": FC - 1, "Cube 2, 28 days (MPa)": FC + 1,
        "Splitting 28 days (MPa)": FT, "Splitting 56 days (MPa)": FT + 0.3,
    })  # fmt: skip
    found = beside(splitting(tmp_path, frame))
    assert found[::2] == [(fc, "cube") for fc in FC]
    assert found[1::2] == [None] * 4


def test_a_long_table_pairs_the_same_mix_and_age_across_specimens(tmp_path):
    def rows(test, specimen, age, values):
        facts = {"Age (days)": age, "Test": test, "Specimen": specimen, "Strength (MPa)": values}
        return MIXES.assign(**facts)

    frame = pd.concat([
        rows("Compressive", "cube 100", 7, FC - 8), rows("Compressive", "cube 100", 28, FC - 1),
        rows("Compressive", "cube 100", 28, FC + 1), rows("Splitting", "cylinder", 28, FT),
    ])  # fmt: skip
    assert beside(splitting(tmp_path, frame)) == [(fc, "cube 100") for fc in FC]


def test_a_conversion_is_respected_and_told(tmp_path):
    frame = MIXES.assign(**{"Cube strength (MPa)": FC, SPLITTING: FT})
    data = splitting(tmp_path, frame, convert_to="cylinder")
    assert beside(data) == [(round(0.8 * fc, 6), "cylinder") for fc in FC]
    assert "cube × 0.8" in data.in_file.compressive.conversion


def test_an_ignored_result_in_psi_serves_and_a_bad_cell_stops_nothing(tmp_path):
    frame = MIXES.assign(
        **{"Compressive strength (psi)": [4000, "lost", 5000, 6000], SPLITTING: FT}
    )
    data = splitting(tmp_path, frame, target=[SPLITTING])
    assert beside(data) == [(27.579029, ""), None, (34.473786, ""), (41.368544, "")]


@pytest.mark.parametrize(
    "header", ["Cement compressive strength (MPa)", "Target fck (MPa)", "Cube load (kN)"]
)
def test_a_grade_a_load_or_the_cements_strength_is_not_taken(tmp_path, header):
    frame = MIXES.assign(**{header: FC, SPLITTING: FT})
    assert splitting(tmp_path, frame, target=[SPLITTING]).in_file.compressive is None


def test_a_large_table_keeps_a_bounded_sample(tmp_path):
    random = np.random.default_rng(0)
    fc = random.uniform(20, 60, 2 * MAX_PAIRED_ROWS).round(1)
    frame = pd.DataFrame({
        "Cement (kg/m3)": (8 * fc).round(), "Water (kg/m3)": random.integers(160, 200, len(fc)),
        "Compressive strength (MPa)": fc, SPLITTING: (fc / 10).round(2),
    })  # fmt: skip
    data = splitting(tmp_path, frame)
    assert data.in_file.compressive.is_sample
    assert [found[0] for found in beside(data) if found] == fc[::2].tolist()
