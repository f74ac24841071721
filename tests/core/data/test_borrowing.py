"""``pool=`` borrows other tables as further laboratories. The tables are SIMULATED."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from answering import command, lab
from concrete_bench import Data, Predictor, open_study
from concrete_bench.core.data.borrowing import with_borrowed_rows
from concrete_bench.core.store.store import Store
from designing import laboratory, true_strength
from helpers import KG_A_POUND, PSI, outside_file, refused
from planning import fitted, key, requests


def table(mixes=30, seed=1, name="theirs", **facts):
    rows = laboratory(mixes, seed)
    return Data(rows.drop(columns="compressive"), rows["compressive"], name=name, **facts)


def import_other(rows):
    rows.to_csv("other.csv", index=False)
    command("import", "other.csv", "--yes")


def test_columns_meet_through_the_batch():
    theirs = table()
    X = pd.DataFrame({"cement": [700.0, 720], "w_b": [0.2, 0.22], "age": 28})
    X = X.assign(slag=[0, 10.0], fly_ash=[5.0, 0]).rename(columns={"w_b": "water_binder"})
    borrowed = with_borrowed_rows(Data(X, [80, 85]), [theirs]).borrowed
    binder = theirs.X[["cement", "slag", "fly_ash"]].sum(axis=1)
    assert list(borrowed.X) == list(X)
    assert borrowed.X["water_binder"].to_numpy() == pytest.approx(theirs.X["water"] / binder)
    assert borrowed.X[["slag", "age"]].equals(theirs.X[["slag", "age"]])


def test_another_addition_is_part_of_another_cement_and_another_age_stays_out():
    theirs, ours = table(), table(3, seed=2, name="ours")
    ours = ours.take(ours.X["age"] == 28).without(["slag", "age"])
    ours = replace(ours, X=ours.X.assign(water=100.0), tested_age=28)
    borrowed = with_borrowed_rows(ours, [theirs]).borrowed
    X = theirs.X[theirs.X["age"] == 28]
    share = X["slag"] / (X["slag"] + X["cement"])
    assert borrowed.X["cement"].tolist() == pytest.approx((X["cement"] + X["slag"])[share <= 0.35])
    assert (share[share <= 0.35].groupby(borrowed.study).agg(np.ptp) < 0.05).all()
    assert "no column for" in borrowed.notes[0]


def test_portland_concrete_is_not_borrowed_by_a_binder_without_cement(here):
    command("import", outside_file("public/onepart_geopolymer.csv"), "--yes", "--name", "lab")
    with refused("nothing_to_borrow: no column for"):
        requests("dataset=lab model=linear pool=yeh")


def test_an_unknown_ingredient_is_carried_over_by_its_name_or_else_is_absent():
    theirs, ours = table(), table(3, seed=2, name="ours")
    ours = Data(ours.X.assign(water=100.0, spores=[0, 1, 2] * 2), ours.y)
    assert set(with_borrowed_rows(ours, [theirs]).borrowed.X["spores"]) == {0}
    theirs = Data(theirs.X.assign(spores=np.arange(60) % 2), theirs.y)
    assert with_borrowed_rows(ours, [theirs]).borrowed.X["spores"].equals(theirs.X["spores"])
    assert len(with_borrowed_rows(ours.without(["spores"]), [theirs]).borrowed) == 30


def test_cylinders_are_borrowed_as_cubes():
    theirs, ours = table(specimen="cylinder"), table(3, seed=2, specimen="cube 150")
    ours = replace(ours, X=ours.X.assign(water=100.0))
    ratios = with_borrowed_rows(ours, [theirs]).borrowed.y / theirs.y
    assert ratios.to_numpy() == pytest.approx(1 / 0.8)


def test_a_borrowed_copy_of_any_own_mix_never_trains():
    theirs = table()
    copied = theirs.take(theirs.mix < 5)
    rounded = replace(
        copied,
        X=(5 * (copied.X / 5).round()).assign(age=copied.X["age"]).drop(columns="superplasticizer"),
        name="ours",
    )
    borrowed = with_borrowed_rows(rounded, [theirs]).borrowed
    pairs = set(zip(borrowed.y, borrowed.X["water"], strict=True))
    assert pairs.isdisjoint(zip(copied.y, copied.X["water"], strict=True))
    assert len(borrowed) >= 40


def test_what_cannot_be_borrowed_is_refused(here):
    with refused("nothing_to_borrow: simulated"):
        with_borrowed_rows(table(3), [table(origin="simulated")])
    with refused("nothing_to_borrow: has no"):
        with_borrowed_rows(table(3, measures="splitting"), [table()])
    with refused("nothing_to_borrow: itself"):
        requests("dataset=yeh model=linear pool=yeh")
    with refused("unknown_name"):
        requests("dataset=yeh model=linear pool=nothing")


def test_three_mixes_learn_from_a_table_in_other_units_and_stay_the_subject(here):
    theirs = laboratory(40, seed=1)
    masses = theirs.columns.difference(["age", "compressive"], sort=False)
    american = (theirs[masses] / KG_A_POUND).round(1).add_suffix(" (lb/yd3)")
    strength = (1.3 * theirs["compressive"] / PSI).round()
    import_other(american.assign(**{"Age (days)": theirs["age"], "Strength (psi)": strength}))
    (alone,) = lab(laboratory(3, seed=5), "monotone")
    (pooled,) = fitted("dataset=lab model=monotone validator.folds=2 pool=other")

    new = laboratory(40, seed=6).drop(columns="compressive")
    errors = [
        np.sqrt(np.mean((Predictor(run).bounds(new)["predicted"] - true_strength(new)) ** 2))
        for run in (alone, pooled)
    ]
    assert errors[1] < 0.75 * errors[0]
    assert pooled.predictions["row"].equals(alone.predictions["row"])
    assert len(pooled.data) == 6
    assert Predictor(pooled).margins(new).equals(Predictor(alone).margins(new))
    assert "monotone (pooled with other)" in open_study().comparisons[0].pooled
    assert any("80 rows of other" in note for note in pooled.warnings)


def test_a_run_depends_on_the_tables_that_it_pools(here):
    import_other(theirs := laboratory(10, seed=1))
    (result,) = lab(laboratory(4), more="pool=[other]")
    Store(here / "results").save_request(result.request)
    assert not open_study().superseded
    theirs.assign(compressive=theirs["compressive"] + 1).to_csv("other.csv", index=False)
    assert key("dataset=lab model=abrams validator.folds=2 pool=other") != result.request.key
    assert "other has changed" in open_study().superseded[result.name]
