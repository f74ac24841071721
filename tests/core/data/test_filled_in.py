"""The data check on tables that were filled in or generated, and on measured ones."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import CubicSpline
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

from concrete_bench import CardDataset, Data, Dataset, build_model, load_dataset, with_test_rows
from concrete_bench.core.data.borrowing import with_borrowed_rows
from concrete_bench.core.data.checks import check_data
from concrete_bench.core.data.filled_in.findings import filled_in_notes, interpolated_rows
from concrete_bench.core.data.filled_in.smoothness import _deviance
from concrete_bench.core.registry import registry
from helpers import PSI, cli, outside_file, refused
from planning import fitted

DOSES, AGES = np.array([0, 10, 20, 30, 40.0]), (7, 28, 56)


def thesis(seed, rows_a_gap=0, curve=None, scatter=0.03, decimals=2):
    """Give five doses at three ages, with rows filled in between, and which rows those are."""
    random, parts = np.random.default_rng(seed), []
    doses = np.linspace(0, 40, 4 * rows_a_gap + 5)
    for age in AGES:
        law = (38 + 0.5 * DOSES - 0.02 * DOSES**2) * (age / 28) ** 0.25
        tested = (law * random.normal(1, scatter, 5)).round(decimals)
        strength = curve(DOSES, tested)(doses) if curve else np.interp(doses, DOSES, tested)
        mix = {"cement": 400 - 4 * doses, "fly_ash": 4 * doses, "water": 180, "age": age}
        parts.append(pd.DataFrame(mix | {"w/c": 180 / mix["cement"], "compressive": strength}))
    rows = pd.concat(parts, ignore_index=True).round({"w/c": 3, "compressive": decimals})
    return rows, ~np.isin(rows["fly_ash"].round(6), 4 * DOSES)


def as_data(rows):
    return Data(rows.drop(columns="compressive"), rows["compressive"])


def codes(data):
    return [note.code for note in filled_in_notes(data)]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("rows_a_gap", [1, 4, 9])
def test_rows_on_straight_lines_are_named_in_any_order(seed, rows_a_gap):
    rows, is_filled = thesis(seed, rows_a_gap)
    order = np.random.default_rng(seed).permutation(len(rows)) if seed % 2 else rows.index
    data = as_data(rows.iloc[order])
    is_named = np.isin(range(len(rows)), interpolated_rows(data))
    assert is_named[is_filled[order]].mean() >= 0.8
    assert is_named[~is_filled[order]].sum() <= 1
    (note,) = filled_in_notes(data)
    assert (note.code, note.lines) == ("interpolated", tuple(data.lines[is_named]))
    assert note in check_data(data)


def test_a_chance_line_across_filled_series_names_no_measured_row():
    """The peak of the second series lies halfway between filled rows of the other two."""
    tested = {
        (420, 0.40, 7): [29.6, 29.1, 30.9, 27.5, 26.6, 22.8],
        (420, 0.40, 28): [43.7, 46.9, 48.1, 45.7, 42.8, 37.9],
        (390, 0.45, 7): [26.6, 28.2, 27.7, 26.8, 24.0, 19.8],
        (390, 0.45, 28): [38.3, 41.8, 41.7, 40.7, 36.1, 33.7],
        (360, 0.50, 7): [23.2, 24.6, 23.8, 22.4, 21.9, 18.5],
        (360, 0.50, 28): [34.4, 37.2, 38.0, 36.9, 33.3, 30.9],
    }
    ash, parts = np.linspace(0, 25, 11), []
    for (binder, ratio, age), strengths in tested.items():
        mix = {"cement": binder * (1 - ash / 100), "w/c": ratio, "ash": ash, "age": age}
        parts.append(pd.DataFrame(mix | {"compressive": np.interp(ash, ash[::2], strengths)}))
    rows = pd.concat(parts, ignore_index=True).round(2)
    named = rows.iloc[interpolated_rows(as_data(rows))]
    assert len(named) >= 25
    assert (named["ash"] % 5 > 0).all()


def test_blanks_that_were_filled_down_the_file_are_named(yeh):
    rows = yeh.take(yeh.X["age"].to_numpy() == 28)
    is_blank = np.arange(len(rows)) % 7 == 3
    data = replace(rows, y=rows.y.mask(is_blank).interpolate().round(2))
    named = interpolated_rows(data)
    assert is_blank[named].mean() > 0.95 < len(named) / is_blank.sum() + 0.1


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rows_a_gap", [2, 9])
def test_a_spline_is_too_smooth_and_no_rows_are_offered_for_leaving_out(seed, rows_a_gap):
    data = as_data(thesis(seed, rows_a_gap, CubicSpline)[0])
    assert codes(data) == ["too_smooth"]
    assert not len(interpolated_rows(data))


def test_a_table_that_is_one_linear_formula_loses_no_rows():
    cement = np.random.default_rng(0).uniform(250, 450, 300).round()
    data = Data(pd.DataFrame({"cement": cement}), (cement / 9).round(2))
    assert codes(data) == ["too_smooth"]


def test_lines_and_splines_in_one_table_are_both_found():
    (lines, is_filled), (splines, _) = thesis(0, 4), thesis(1, 4, CubicSpline)
    data = as_data(pd.concat([lines, splines.assign(water=200)], ignore_index=True))
    assert codes(data) == ["too_smooth", "interpolated"]
    assert interpolated_rows(data).tolist() == np.flatnonzero(is_filled).tolist()


@pytest.mark.parametrize(("name", "count"), [("linear", 60), ("abrams", 200)])
def test_a_models_output_is_too_smooth_even_below_measured_rows(name, count, yeh):
    model, random = build_model(name).fit(yeh.X, yeh.y), np.random.default_rng(0)
    drawn = random.uniform(yeh.X.quantile(0.2), yeh.X.quantile(0.8), (count, 8))
    new = pd.DataFrame(drawn, columns=yeh.X.columns)
    data = Data(pd.concat([yeh.X[:150], new]), np.r_[yeh.y[:150], model.predict(new).round(2)])
    (note,) = filled_in_notes(data)
    assert "too smooth" in note
    assert min(note.lines) > 150
    assert not filled_in_notes(replace(data, origin="simulated"))


@pytest.mark.parametrize("seed", range(12))
def test_tidy_measured_tables_pass_however_they_are_rounded_or_sorted(seed):
    random = np.random.default_rng(seed)
    X = pd.MultiIndex.from_product(
        [np.arange(300, 480, 20), [160, 175, 190], [7, 14, 28, 56]],
        names=["cement", "water", "age"],
    ).to_frame(index=False)
    law = 0.15 * X["cement"] - 0.2 * X["water"] + 6 * np.log(X["age"])
    step = (0.01, 0.1, 0.5, 1, 10 * PSI, 50 * PSI)[seed % 6]
    y = (law * random.normal(1, 0.012, len(X)) / step).round() * step
    data = Data(X, y)
    assert codes(data.take(np.argsort(y.to_numpy())) if seed > 5 else data) == []


def test_results_that_are_entered_twice_are_not_too_smooth(yeh):
    rows = yeh.take(np.flatnonzero(yeh.X["age"] == 28)[-60:])
    again = rows.X.assign(superplasticizer=np.random.default_rng(0).uniform(0, 30, 60).round())
    assert codes(Data(pd.concat([rows.X, again]), np.tile(rows.y, 2))) == []


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("X", "y"),
    [
        ({"cement": [300]}, [30]),
        ({"cement": np.arange(40)}, np.full(40, 30)),
        ({"cement": np.arange(40)}, np.zeros(40)),
        ({"cement": np.full(40, 300)}, np.sin(np.arange(40) ** 2)),
        ({"sand": list("ab") * 20}, 30 + np.sin(np.arange(40) ** 2)),
        ({"sand": list(map(str, range(40)))}, 30 + np.sin(np.arange(40) ** 2)),
        ({"cement": np.nan, "age": np.arange(40) % 3}, 30 + np.sin(np.arange(40) ** 2)),
        # A density is measured to a few tenths of a percent.
        ({"water": np.arange(40)}, 2400 - np.arange(40) + 5 * np.sin(np.arange(40) ** 2)),
    ],
)
def test_odd_tables_give_no_finding(X, y):
    assert codes(Data(pd.DataFrame(X), y)) == []


def test_the_deviance_is_scikit_learns():
    random = np.random.default_rng(0)
    points, y, settings = (
        random.normal(size=(15, 2)),
        random.normal(size=15),
        np.log([1, 2, 3, 0.5]),
    )
    kernel = ConstantKernel(9) * RBF([1, 2]) + WhiteKernel(0.25)
    process = GaussianProcessRegressor(kernel, optimizer=None).fit(points, y)
    value, gradient = _deviance(settings, points, y)
    assert value == pytest.approx(-2 * process.log_marginal_likelihood() - 15 * np.log(2 * np.pi))
    numerical = approx_fprime(settings, lambda s: _deviance(s, points, y)[0])
    assert gradient == pytest.approx(numerical, rel=1e-4)


@pytest.mark.slow
def test_of_the_built_in_tables_only_the_strengths_of_slump_fail(public_data):
    found = {
        (dataset.name, target): codes(load_dataset(dataset.name, target=target))
        for dataset in registry().every(Dataset)
        for target in dataset.about().targets
    }
    assert len(found) > 15
    assert {k: v for k, v in found.items() if v} == {("slump", "compressive"): ["too_smooth"]}


def test_alkali_activated_has_the_tested_mixes_of_a_file_that_fails(public_data):
    whole = CardDataset.load(registry().create(Dataset, "alkali_activated"))
    is_tested = (whole.X["fly_ash"] + whole.X["slag"]).isin([360, 420, 450]).to_numpy()
    named = interpolated_rows(whole)
    assert (~is_tested).sum() == 84
    assert (~is_tested)[named].sum() >= 75
    assert is_tested[named].sum() <= 2
    kept = load_dataset("alkali_activated")
    assert len(kept) == kept.mix_count == 36
    assert set(kept.X["fly_ash"] + kept.X["slag"]) == {360, 420, 450}


def test_the_tables_that_the_benchmarks_quote_pass():
    for file in sorted(outside_file("trials").glob("*.csv")):
        rows = pd.read_csv(file)
        assert codes(Data(rows.iloc[:, 1:-2], rows.iloc[:, -1])) == []
    rows = pd.read_csv(outside_file("recycled_literature.csv")).drop(columns="fold")
    y, study = rows.pop("strength"), rows.pop("study")
    assert codes(Data(rows, y, study=study)) == []


def test_a_table_of_test_rows_is_checked_and_none_can_be_pooled():
    filled = replace(as_data(thesis(0, 4)[0].drop(columns="w/c")), name="filled")
    measured = replace(as_data(thesis(1)[0].drop(columns="w/c")), name="measured")
    (note,) = filled_in_notes(with_test_rows(measured, filled))
    assert note.startswith("In the table of test rows")
    with refused("nothing_to_borrow: do not look measured"):
        with_borrowed_rows(measured, [filled])


@pytest.mark.slow
def test_import_offers_to_leave_the_rows_out_and_kept_ones_mark_every_score(here):
    rows, is_filled = thesis(0, 4)
    # The ages stand side by side, as in most theses.
    wide = rows.pivot(index=["cement", "fly_ash", "water"], columns="age", values="compressive")
    wide.rename(columns="Strength at {} days (MPa)".format).to_csv("lab.csv")
    asked = cli(here, "import", "lab.csv", "--amounts", "kg/m3", code=1)
    assert "48 of the 63 look interpolated" in asked
    assert "--interpolated drop" in asked

    assert "Left out 48" in cli(here, "import", "lab.csv", "--amounts", "kg/m3", "--yes")
    (result,) = fitted("dataset=lab")
    assert sorted(result.data.y) == sorted(rows["compressive"][~is_filled])
    assert result.data.mix_count == 5
    assert "interpolated" not in [note.code for note in result.warnings]

    cli(here, "import", "lab.csv", "--update", "--interpolated", "keep")
    cli(here, "import", "lab.csv", "--update")
    printed = cli(here, "run", "dataset=lab", "figures=false")
    (here / "new.csv").write_text("cement,fly_ash,water,age\n350,50,180,28\n")
    page = (here / "results/report/index.html").read_text("utf-8")
    for text in (printed, page, cli(here, "predict", "best", "new.csv")):
        assert "48 of the 63 look interpolated" in " ".join(text.split())
