"""Rows from several sources, ages or specimens are never pooled in silence."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from concrete_bench import Data, find_mixes, with_test_rows
from concrete_bench.core.data.checks import cautions
from concrete_bench.importer.headers import specimen_in
from helpers import refused
from reading import frame_reading


@pytest.fixture
def doses(yeh):
    X = yeh.X.loc[[0] * 5].assign(superplasticizer=[2.0, 2.2, 2.4, 2.6, 2.8])
    return Data(X, np.arange(5.0) + 60, name="doses")


def test_five_doses_stay_five_mixes_beside_other_rows(doses, yeh):
    for pooled, own in (
        (with_test_rows(doses, yeh), slice(5)),
        (with_test_rows(yeh, doses), slice(-5, None)),
    ):
        assert len(set(pooled.mix[own])) == 5
        # One of them is also Yeh's first mix.
        assert pooled.mix_count == 313 + 4


@given(st.integers(0, 999))
def test_a_studys_mixes_do_not_depend_on_the_other_studies(seed):
    random = np.random.default_rng(seed)
    study = random.integers(0, 3, 40)
    X = pd.DataFrame(
        300 + random.integers(0, 3, (40, 2)) * 10.0 ** study[:, None] + random.random((40, 2)) / 50
    )
    together = find_mixes(X, source=study)
    for source in set(study):
        alone = find_mixes(X[study == source])
        assert pd.factorize(together[study == source])[0].tolist() == alone.tolist()


def test_a_rounded_copy_in_another_study_is_the_same_mix():
    X = pd.DataFrame({"cement": [236.8, 400, 237, 300], "water": [180, 160, 180, 170]})
    assert Data(X, np.ones(4), study=list("aabb")).mix.tolist() == [0, 1, 0, 2]


def test_a_table_of_one_age_is_tested_on_that_age(doses, yeh):
    single = replace(doses, X=doses.X.drop(columns="age"), tested_age=28)
    pooled = with_test_rows(single, yeh)
    assert pooled.held_out.sum() == (yeh.X["age"] == 28).sum()
    assert cautions(pooled) == ["yeh is tested only at 28 days, the only age of doses"]
    assert with_test_rows(yeh, single).X["age"][-5:].tolist() == [28] * 5
    with refused("unlike_ages: no result at 28 days"):
        with_test_rows(single, replace(single, tested_age=7))


def test_an_ingredient_that_only_the_test_rows_have_is_named(doses, yeh):
    (caution,) = cautions(with_test_rows(replace(doses, X=doses.X.drop(columns="slag")), yeh))
    assert caution.endswith("cannot see: slag")


def test_a_stated_specimen_never_overrules_a_header(tmp_path):
    table = pd.DataFrame({"cement": [300, 400], "Cube (MPa)": [40, 50], "Cylinder (MPa)": [31, 39]})
    data = frame_reading(tmp_path, table, specimen="cube 150").data
    assert data.X["specimen"][:2].tolist() == ["cube 150", "cylinder"]


def test_unlike_specimens_are_not_compared(doses, yeh):
    cubes = replace(doses, specimen="cube 150")
    with refused("unlike_specimens"):
        with_test_rows(cubes, replace(yeh, specimen="cylinder"))
    assert "those of yeh are not known" in cautions(with_test_rows(cubes, yeh))[0]
    assert cautions(with_test_rows(cubes, replace(yeh, specimen="cube"))) == []


@pytest.mark.parametrize(
    ("text", "specimen"),
    [
        ("100 mm cube strength at 56 days", "cube 100"),
        ("fc_cyl_180d_mpa", "cylinder"),
        ("Cylinder 150×300", "cylinder 150x300"),
        ("4x8 Cylinder", "cylinder 100x200"),
        ("CUBO 10 X 10", "cube 100"),
        ("立方体抗压强度", "cube"),
        ("Cube 3", "cube"),
        ("Strength", ""),
    ],
)
def test_a_specimen_is_read_from_its_words(text, specimen):
    assert specimen_in(text) == specimen


def test_a_single_age_and_specimen_are_kept_and_are_no_inputs(tmp_path):
    table = pd.DataFrame({"cement": [300, 400], "Cube strength 7 days": [20, 30]})
    data = frame_reading(tmp_path, table).data
    assert (list(data.X), data.tested_age, data.specimen, cautions(data)) == (
        ["cement"],
        7,
        "cube",
        [],
    )


WIDE = pd.DataFrame(
    {"cement": [300, 400], "Cube 100 mm (MPa)": [40, 50], "Cylinder (MPa)": [31, 39]}
)
LONG = pd.DataFrame(
    {"cement": [300, 300, 400, 400], "Shape": ["Cube 100", "Cylinder"] * 2, "fc": [40, 31, 50, 39]}
)


@pytest.mark.parametrize("table", [WIDE, LONG], ids=["wide", "long"])
@pytest.mark.parametrize(
    ("answers", "strengths", "said"),
    [
        ({}, [40, 31, 50, 39], "unconverted: cube 100, cylinder"),
        ({"convert_to": "cylinder"}, [31.04, 31, 38.8, 39], "cube 100 × 0.776"),
        (
            {"convert_to": "cube 150"},
            [38.8, 38.75, 48.5, 48.75],
            "cube 100 × 0.97, cylinder × 1.25",
        ),
        ({"convert_to": "cylinder", "factor": 0.75}, [30, 31, 37.5, 39], "cube 100 × 0.75"),
    ],
)
def test_cubes_and_cylinders_are_told_apart_or_converted(tmp_path, table, answers, strengths, said):
    data = frame_reading(tmp_path, table, tested_at=28, **answers).data
    assert data.y.tolist() == pytest.approx(strengths)
    assert (data.mix_count, "specimen" in data.X) == (2, not answers)
    (caution,) = cautions(data)
    assert said in caution


@pytest.mark.parametrize(("specimen", "cure"), [("", "no_specimen"), ("cube 50", "no_conversion")])
def test_nothing_is_converted_by_a_guess(tmp_path, specimen, cure):
    with refused(cure):
        frame_reading(tmp_path, LONG[["cement", "fc"]], specimen=specimen, convert_to="cylinder")
