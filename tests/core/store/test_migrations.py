"""What a released version stored must open in every later one. Never regenerate these samples.

``format_1_study.zip`` is a whole working folder on simulated rows, written by commit 4f948df: a run
of every built-in model, a tuned and a failed run, MLflow's store, and a card for a file in the
GB 18030 code page. Its ``expected_*`` files are that release's own answers.

``format_4_study.zip`` is the same for commit 474dbc0: cards of format 2 for seven tables, runs of
format 4 of each model that had changed, a design, and a laboratory's materials and standards.
"""

import json
import shutil
import zipfile
from importlib.util import find_spec
from pathlib import Path

import mlflow
import pandas as pd
import pytest

from concrete_bench import load_dataset, open_study
from concrete_bench.cli import main
from concrete_bench.core.data.checks import cautions
from concrete_bench.core.store.store import Store
from concrete_bench.importer.card import read_card
from helpers import SAMPLES, cli, mlflow_client, mlflow_runs, refused

STUDY = SAMPLES / "format_1_study.zip"
with zipfile.ZipFile(STUDY) as archive:
    EXPECTED = dict(iter(pd.read_csv(archive.open("expected_predictions.csv")).groupby("run")))
    TRACKED = json.loads(archive.read("expected_mlflow_runs.json"))
LATER_STUDY = SAMPLES / "format_4_study.zip"
with zipfile.ZipFile(LATER_STUDY) as archive:
    LATER = dict(iter(pd.read_csv(archive.open("expected_predictions.csv")).groupby("run")))


def can_be_opened(run):
    return all(find_spec(library) for library in ("catboost", "xgboost") if library in run)


@pytest.fixture
def stored(here):
    shutil.copytree(SAMPLES / "format_1", here, dirs_exist_ok=True)
    return here


@pytest.fixture
def study(here):
    shutil.unpack_archive(STUDY, here)
    return here


@pytest.fixture
def later_study(here):
    shutil.unpack_archive(LATER_STUDY, here)
    return here


@pytest.mark.parametrize("run", LATER)
def test_a_run_of_format_4_is_current_and_predicts_as_it_did(later_study, run):
    predictor = open_study().predictor(run)
    answers = predictor.predict(f"new/{run.partition('-')[0]}.csv")
    numbers = ["predicted", "lower", "upper"]
    assert answers[numbers].to_numpy() == pytest.approx(LATER[run][numbers].to_numpy(), rel=1e-9)
    assert not predictor.result.superseded


@pytest.mark.parametrize("name", sorted({run.partition("-")[0] for run in LATER}))
def test_a_card_of_format_2_gives_the_same_rows(later_study, name):
    data, expected = load_dataset(name), pd.read_csv(f"expected_rows/{name}.csv")
    pd.testing.assert_frame_equal(data.X.join(data.y).assign(mix=data.mix), expected)


@pytest.mark.slow
def test_a_card_and_a_run_of_format_1(stored):
    (result,) = Store(stored / "results").outcomes()
    assert result.data.digest == load_dataset("lab").digest == result.request.data_digest
    (stored / "new.csv").write_text("cement,water,age\n350,170,28\n")
    assert "line 2: 38.61 (36.57 to 40.65)" in cli(stored, "predict", "best", "new.csv")
    cli(stored, "report", "--no-figures")
    assert "failed" not in (stored / "results/report/index.html").read_text("utf-8")
    (run,) = mlflow_runs(stored)
    assert run.data.metrics["test_rmse"] == pytest.approx(1.057, abs=1e-3)


@pytest.mark.parametrize("run", EXPECTED)
def test_every_kind_of_saved_model_predicts_as_it_did(study, run):
    if not can_be_opened(run):
        pytest.skip("the boosters are not installed")
    mixes = "chinese_new.csv" if run.startswith("chinese") else "new.csv"
    assert main(["predict", run, mixes, "-o", "answers.csv"]) == 0
    answers, numbers = pd.read_csv("answers.csv"), ["predicted", "lower", "upper"]
    assert answers[numbers].to_numpy() == pytest.approx(EXPECTED[run][numbers].to_numpy(), rel=1e-9)


def test_a_card_for_a_chinese_code_page_gives_the_same_rows(study):
    data = load_dataset("chinese")
    rows = data.X.join(data.y).assign(mix=data.mix)
    pd.testing.assert_frame_equal(rows, pd.read_csv("expected_chinese_rows.csv"))


def format_1_card(rows, columns, encoding="utf-8"):
    Path("lab.csv").write_bytes(rows.encode(encoding))
    Path("conf/dataset").mkdir(parents=True)
    listed = "".join(f"  - {{{column}}}\n" for column in columns)
    Path("conf/dataset/lab.yaml").write_text(
        f"format: 1\nfile: ../../lab.csv\ncolumns:\n{listed}", "utf-8"
    )
    return load_dataset("lab")


@pytest.mark.parametrize(
    ("saved", "encoding", "header"),
    [
        ("Cement (kg/m³)", "cp1252", "Cement (kg/mｳ)"),
        ("Cement (kg/m³)", "cp1252", "Cement (kg/mł)"),
        ("Цемент", "cp1251", "Цемент"),
    ],
)
def test_a_card_finds_the_encoding_that_gave_its_headers(here, saved, encoding, header):
    columns = [f"header: {header}, role: input", "header: fc, role: target"]
    data = format_1_card(f"{saved},fc\n300,30\n400,40\n", columns, encoding)
    assert data.X.to_dict("list") == {header: [300, 400]}


def test_a_card_keeps_its_single_age_as_an_input_and_its_mixes_across_studies(here):
    columns = [
        "header: sp, role: input",
        "header: fc, role: target, age: 28",
        "header: ref, role: study",
    ]
    data = format_1_card("sp,fc,ref\n2.0,30,a\n2.2,31,a\n30,40,b\n", columns)
    assert (data.X["age"].tolist(), data.mix.tolist()) == ([28] * 3, [0, 0, 1])


def test_a_column_that_a_card_left_out_is_named_and_stays_out(here):
    columns = ["header: cement, role: input", "header: fc, role: target"]
    data = format_1_card("cement,slag,fc\n300,0,30\n400,50,40\n", columns)
    assert list(data.X) == ["cement"]
    assert "does not know: 'slag'" in cautions(data)[0]


def test_updating_a_card_of_format_1_keeps_its_rows(study):
    before = load_dataset("chinese").digest
    file = read_card(Path("conf/dataset/chinese.yaml")).file.removeprefix("../../")
    assert main(["import", file, "--name", "chinese", "--update"]) == 0
    assert "encoding: gb18030" in Path("conf/dataset/chinese.yaml").read_text("utf-8")
    assert load_dataset("chinese").digest == before


@pytest.mark.slow
def test_the_mlflow_store_keeps_its_runs_scores_and_models(study):
    cli(study, "report", "--no-figures")
    page = (study / "results/report/index.html").read_text("utf-8")
    assert "ridge must be 0 or more" in page
    assert "report plugin" not in page
    runs = {run.info.run_id: run for run in mlflow_runs(study)}
    assert runs.keys() == TRACKED.keys()
    mixes = pd.read_csv("new.csv").set_axis(["cement", "slag", "water", "Quarry", "age"], axis=1)
    mlflow.set_tracking_uri(mlflow_client(study).tracking_uri)
    try:
        for run_id, was in TRACKED.items():
            name, info, metrics = was["name"], runs[run_id].info, runs[run_id].data.metrics
            assert (info.run_name, info.status) == (name, was["status"])
            assert {key: metrics[key] for key in was["metrics"]} == pytest.approx(was["metrics"])
            if name in EXPECTED and name.startswith("lab") and can_be_opened(name):
                predicted = mlflow.pyfunc.load_model(f"runs:/{run_id}/model").predict(mixes)
                assert predicted == pytest.approx(EXPECTED[name]["predicted"].to_numpy(), rel=1e-9)
    finally:
        mlflow.set_tracking_uri(None)


def test_a_newer_format_is_neither_read_nor_replaced(stored):
    (record,) = stored.glob("results/runs/*/run.json")
    record.write_text(json.dumps(json.loads(record.read_text("utf-8")) | {"format": 99}))
    with refused("newer_format"):
        Store(stored / "results").outcomes()


def test_the_design_and_the_reference_data_of_format_1(later_study):
    (folder,) = Path("results/designs").iterdir()
    before = {file.name: file.read_bytes() for file in folder.iterdir()}
    stored, mixes = json.loads(before["request.json"]), pd.read_csv(folder / "mixes.csv")
    study = open_study()
    again = study.predictor(stored["run"]).predict(folder / "mixes.csv")
    assert again["predicted"].to_numpy() == pytest.approx(mixes["predicted"], abs=1e-3)
    answer = study.design(stored["run"], **stored["request"])
    assert answer.rules.set_index("rule")["limit"]["w/c"] == 0.6
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == before


def test_a_design_from_a_doubtful_card_asks_for_an_update(later_study, capsys):
    assert main(["design", "gallons-simulated-abrams-by_mix-232e95c4", "--strength", "30"]) == 1
    assert "import gallons.csv --name gallons --update" in capsys.readouterr().err
    assert main(["import", "gallons.csv", "--update", "--yes"]) == 0
    data = load_dataset("gallons")
    assert data.batching.complete(data.X).water_binder.min() == pytest.approx(0.41, abs=0.01)


def test_a_card_of_format_2_gains_its_materials(later_study):
    ice, slag = load_dataset("ice").batching, load_dataset("slag_aggregate").batching
    assert (ice.names("water"), slag.names("binder")) == (["water", "Ice"], ["cement"])
