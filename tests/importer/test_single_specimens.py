"""The specimens behind a mean are carried along, but only on evidence."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

from concrete_bench import Data
from reading import CASES, frame_reading, reading

PSI = 0.00689475729
MIXES = pd.DataFrame({
    "Mix": ["Control", "F10", "F20", "F30"],
    "Cement (kg/m3)": [400, 360, 320, 280],
    "Fly ash (kg/m3)": [0, 40, 80, 120],
    "Water (kg/m3)": 180,
})  # fmt: skip
CUBES = np.array([[40.1, 42.3, 41.0], [43.9, 42.0, 44.4], [38.2, 36.1, 39.5], [33.0, 35.4, 32.1]])


def columns(values, header="Cube {} (MPa)", mean="Average (MPa)", decimals=1):
    named = {header.format(n): own for n, own in enumerate(values.T, 1)}
    return named | {mean: np.nanmean(values, axis=1).round(decimals)}


def specimens(data):
    found = data.in_file.specimens_of(data.lines.tolist(), data.y.tolist())
    return [list(beside.values) if beside else [] for beside in found]


def read(folder, frame, **answers):
    return frame_reading(folder, frame, **answers).data


def test_the_cubes_of_a_thesis_are_kept_and_stored_and_change_no_score(tmp_path):
    data = reading(CASES / "thesis.xlsx").data
    written = pd.read_excel(CASES / "thesis.xlsx", engine="calamine").filter(like="Cube")
    assert specimens(data) == written.to_numpy().tolist()
    (tmp_path / "data.parquet").write_bytes(data.to_parquet())
    assert specimens(Data.open(tmp_path / "data.parquet")) == specimens(data)
    assert data.digest == Data(data.X, data.y, data.mix, units=data.units).digest


def test_each_age_of_a_wide_table_has_its_own_even_where_the_means_are_equal(tmp_path):
    early = (0.7 * CUBES).round(1)
    early[3] = CUBES[3][::-1]
    frame = MIXES.assign(
        **columns(early, "7 days cube {} (MPa)", "7 days average (MPa)"),
        **columns(CUBES, "28 days cube {} (MPa)", "28 days average (MPa)"),
    )
    data = read(tmp_path, frame)
    assert specimens(data) == np.stack([early, CUBES], axis=1).reshape(-1, 3).tolist()
    later = data.take((data.X["age"] == 28).to_numpy())
    assert specimens(later)[:3] == CUBES[:3].tolist()


def test_a_missing_cube_is_passed_over_and_a_wrong_mean_has_no_specimens(tmp_path):
    cubes = CUBES.copy()
    cubes[1, 2] = np.nan
    frame = MIXES.assign(**columns(cubes)).astype({"Cube 3 (MPa)": object})
    frame.loc[1, "Cube 3 (MPa)"] = "broken"
    frame.loc[2, "Average (MPa)"] = 38.9
    assert specimens(read(tmp_path, frame)) == [[*CUBES[0]], [43.9, 42.0], [], [*CUBES[3]]]


def test_psi_rounded_to_ten_become_mpa(tmp_path):
    psi = (CUBES / PSI).round(-1)
    frame = MIXES.assign(**columns(psi, "Cylinder {} (psi)", "Average strength (psi)", -1))
    assert np.array(specimens(read(tmp_path, frame))) == pytest.approx(psi * PSI)


def test_a_conversion_takes_the_specimens_along(tmp_path):
    data = read(tmp_path, MIXES.assign(**columns(CUBES)), convert_to="cylinder")
    assert np.array(specimens(data)) == pytest.approx(0.8 * CUBES)


@pytest.mark.parametrize(
    ("header", "values"),
    [("Load {} (kN)", CUBES), ("Rebound {}", CUBES), ("Cube {} (MPa)", CUBES + 1)],
)
def test_other_results_are_no_specimens(tmp_path, header, values):
    frame = MIXES.assign(**columns(values, header, "Mean compressive strength (MPa)"))
    frame["Mean compressive strength (MPa)"] = CUBES.mean(axis=1).round(1)
    assert not any(specimens(read(tmp_path, frame)))


def test_loads_spreads_and_a_copy_of_the_mean_between_the_cubes_are_passed_over(tmp_path):
    frame = MIXES.copy()
    for number, cubes in enumerate(CUBES.T, 1):
        frame[f"Load {number} (kN)"], frame[f"Cube {number} (MPa)"] = cubes * 22.5, cubes
    frame["Strength (psi)"] = (CUBES.mean(axis=1) / PSI).round()
    frame["Average (MPa)"], frame["SD (MPa)"] = CUBES.mean(axis=1), CUBES.std(axis=1)
    assert specimens(read(tmp_path, frame)) == CUBES.tolist()


@pytest.mark.parametrize("written_at", [[0], [1], [2], [0, 1, 2]])
def test_a_mean_beside_a_block_of_specimens(tmp_path, written_at):
    means = np.full(CUBES.shape, np.nan)
    means[:, written_at] = CUBES.mean(axis=1, keepdims=True).round(2)
    frame = MIXES.loc[MIXES.index.repeat(3)].assign(
        **{"Strength (MPa)": CUBES.ravel(), "Average strength (MPa)": means.ravel()}
    )
    data = read(tmp_path, frame, target=["Average strength (MPa)"])
    found = pd.Series(specimens(data)).groupby(data.mix).sum()
    assert found.tolist() == CUBES.tolist()


@settings(max_examples=15)
@given(st.integers(0, 10_000), st.integers(2, 6), st.integers(0, 3))
def test_any_number_of_cubes_is_found_under_any_rounding(tmp_path_factory, seed, count, decimals):
    cubes = np.random.default_rng(seed).normal(40, 3, (4, count)).round(1)
    frame = MIXES.assign(**columns(cubes, decimals=decimals))
    data = read(tmp_path_factory.mktemp("cubes"), frame, target=["Average (MPa)"])
    assert specimens(data) == cubes.tolist()
