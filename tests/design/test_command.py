"""The command, its files and its MLflow run, from a table as a laboratory saves it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from answering import command, fit_lab, lab
from concrete_bench import open_study
from designing import laboratory, true_strength
from helpers import mlflow_client, refused
from planning import fitted

POUNDS = 1.685555


def in_us_units():
    table = laboratory()
    amounts = (table.iloc[:, :7] * POUNDS).round(1).add_suffix(" (lb/yd3)")
    strengths = {"Cylinder strength (psi)": (table["compressive"] * 145.0377).round()}
    return amounts.assign(age=table["age"], **strengths)


@pytest.mark.slow
def test_a_design_in_other_units_is_read_back_and_tracked_apart(here, short_search):
    lab(in_us_units())
    request = ["design", "best", "--strength", "fc4000psi", "--exposure", "S1"]
    printed = command(*request, "-o", "mixes.csv")
    mixes = pd.read_csv("mixes.csv")
    assert "a mean of 35.88 MPa at 28 days on cylinder specimens" in printed
    assert "by 'full'" in printed
    assert "national rules bind" in printed
    (folder,) = Path("results/designs").iterdir()
    batch = pd.read_csv(folder / "batch.csv", index_col=0)["recommended"].astype(float)
    assert batch["cement (lb/yd³)"] == pytest.approx(mixes["cement"][0] * POUNDS, abs=0.1)
    assert json.loads((folder / "request.json").read_bytes())["format"] == 1

    command("predict", "best", "mixes.csv", "--lower-bound", 0.95, "-o", "again.csv")
    again = pd.read_csv("again.csv")
    assert again["lower_bound"].to_numpy() == pytest.approx(mixes["lower_bound"], abs=1e-3)
    assert again["outside_domain"].isna().all()

    assert "exists" in command(*request, "-o", "mixes.csv", code=1)
    assert "could be in lb/yd³" in command(*request, "--at-most", "cement=600", code=1)
    assert "not cube" in command(*request, "--specimen", "cube", code=1)
    same = open_study().design(strength="fc4000psi", exposure="S1")
    assert same.folder == folder.absolute()
    client = mlflow_client(here)
    (run,) = client.search_runs(
        [client.get_experiment_by_name("concrete_bench designs").experiment_id]
    )
    assert run.data.params["strength"] == "fc4000psi"
    assert run.data.metrics["co2"] == mixes["co2"][0]
    files = {file.path for file in client.list_artifacts(run.info.run_id)}
    assert files >= {"index.html", "mixes.csv", "request.json", "trade_off.png"}


def test_an_impossible_request_names_the_limit_and_writes_nothing(here, short_search):
    lab(laboratory())
    printed = command("design", "abrams", "--strength", 120, "-o", "mixes.csv", code=1)
    assert "lower the limit on assured strength by" in printed
    assert not Path("mixes.csv").exists()


@pytest.mark.slow
def test_trials_are_filled_in_and_imported(here):
    lab(in_us_units().query("index % 40 < 8"))
    request = ["design", "best", "--strength", 40, "--trials", 3]
    command(*request, "--early-strength", 20, "--early-age", 7, "-o", "next.csv", "--with-tested")
    sheet = pd.read_csv("next.csv")
    is_trial = sheet.iloc[:, -1].isna()
    assert sheet["age"][is_trial].tolist() == [7, 28] * 3
    amounts = sheet.filter(like="lb/yd³").rename(columns=lambda header: header.split()[0]) / POUNDS
    in_psi = 145.0377 * true_strength(amounts.assign(age=sheet["age"]))
    sheet.iloc[:, -1] = sheet.iloc[:, -1].fillna(in_psi.round())
    sheet.to_csv("next.csv", index=False)
    command("import", "next.csv")
    (result,) = fitted("dataset=next model=abrams validator.folds=2")
    assert (result.data.mix_count, result.data.specimen) == (11, "cylinder")
    assert result.data.y.to_numpy() == pytest.approx(true_strength(result.data.X), rel=0.07)


@pytest.mark.slow
def test_slump_is_required_through_a_run_of_its_own(here, short_search):
    table = laboratory()
    noise = np.tile(np.random.default_rng(0).normal(0, 4, 40), 2)
    table["Slump (mm)"] = (3 * (table["water"] - 135) + noise).round()
    lab(table)
    request = ["design", "best", "--strength", 35, "--slump", "14cm", "--max-slump", 170]
    assert '--update --column "Slump (mm)=target"' in command(*request, code=1)
    command("import", "lab.csv", "--update", "--column", "Slump (mm)=target")
    fit_lab()
    advice = command(*request, code=1).rpartition("concrete-bench run")[2]
    fit_lab("linear", advice.split()[1].strip('"'))
    command(*request, "-o", "mixes.csv")
    assert (3 * (pd.read_csv("mixes.csv")["water"] - 135)).between(140, 173).all()


@pytest.mark.slow
def test_simulated_rows_and_users_text_are_marked_everywhere(here, short_search):
    table = laboratory()
    table.insert(0, "mix", [f"=<b>{number % 40}" for number in table.index])
    lab(table)
    card = Path("conf/dataset/lab.yaml")
    card.write_text(card.read_text("utf-8").replace("measured", "simulated"), "utf-8")
    fit_lab()
    design = open_study().design(strength=35)
    page = (design.folder / "index.html").read_text("utf-8")
    assert "SIMULATED" in page
    assert "=&lt;b&gt;" in page
    assert "SIMULATED" in (design.folder / "trade_off.svg").read_text("utf-8")
    for file in design.folder.glob("*.csv"):
        assert set(pd.read_csv(file)["origin"]) == {"simulated"}
    assert pd.read_csv(design.folder / "tested.csv")["mix"].str.startswith("'=").all()
    trials = open_study().design(strength=35, trials=2)
    assert trials.mixes["mix"].str.contains("SIMULATED").all()
    with refused("simulated_rows"):
        trials.save("sheet.csv", with_tested=True)
