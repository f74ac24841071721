"""Tracking keeps what users change in MLflow, and mends its own store. Every store is real."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import mlflow
import pandas as pd
import pytest
from mlflow.entities import ViewType

from answering import CASES, command, fit_lab, lab, save_as_lab
from concrete_bench import Note, open_study
from helpers import BARE, SAMPLES, cli, mlflow_client, mlflow_runs, refused
from planning import planning
from sweeping import free_port, mlflow_server

slow = pytest.mark.slow
NOTE = "mlflow.note.content"


def track():
    open_study().track()
    return {run.data.params["model"]: run for run in mlflow_runs(Path.cwd())}


def files_of(run, client=None):
    return {
        file.path for file in (client or mlflow_client(Path.cwd())).list_artifacts(run.info.run_id)
    }


def execute(statement):
    with closing(sqlite3.connect("results/mlflow.db")) as connection, connection:
        connection.execute(statement)


def load(address, uri=None):
    mlflow.set_tracking_uri(uri or mlflow_client(Path.cwd()).tracking_uri)
    try:
        return mlflow.pyfunc.load_model(address)
    finally:
        mlflow.set_tracking_uri(None)


@slow
def test_notes_names_tags_and_deletions_survive_and_stale_runs_are_marked(here):
    lab(models="linear,abrams,gaussian_process")
    runs, client = track(), mlflow_client(here)
    assert [runs[name].data.tags["standing"] for name in ("linear", "abrams")] == [
        "current",
        "best",
    ]
    kept, experiment = runs["abrams"].info.run_id, runs["abrams"].info.experiment_id
    mine = {NOTE: "Shown to the client", "origin": "site 4", "mlflow.runName": "mine", "lot": "7"}
    for tag in mine.items():
        client.set_tag(kept, *tag)
    client.delete_run(runs["gaussian_process"].info.run_id)
    client.rename_experiment(experiment, "thesis")
    save_as_lab("lab_corrected")
    fit_lab("mlp")

    runs = track()
    assert sorted(runs) == ["abrams", "linear", "mlp"]
    assert {run.info.experiment_id for run in mlflow_runs(here)} == {experiment}
    assert len(mlflow_runs(here)) == 3
    assert (mine | {"standing": "superseded"}).items() <= runs["abrams"].data.tags.items()
    assert "SUPERSEDED: the data of lab has changed" in runs["linear"].data.tags[NOTE]
    assert runs["mlp"].data.tags["standing"] == "best"

    client.delete_experiment(experiment)
    fit_lab("linear")
    assert list(track()) == ["linear"]
    assert client.get_experiment(experiment).lifecycle_stage == "deleted"


def test_the_logged_model_answers_and_refuses_as_predict_does(here):
    lab("sand_type", "linear")
    (run,) = track().values()
    (listed,) = mlflow_client(here).search_logged_models([run.info.experiment_id])
    assert (listed.name, listed.status) == (run.info.run_name, "READY")
    assert {m.key: m.value for m in listed.metrics}["test_rmse"] == run.data.metrics["test_rmse"]
    mixes = pd.DataFrame(
        {"Cement (kg/m3)": 320, "Water (kg/m3)": 170, "Sand type": ["River", "Crushed"], "age": 28}
    )
    expected = open_study().predictor().predict(mixes)
    for address in (listed.model_uri, f"runs:/{run.info.run_id}/model"):
        model = load(address)
        assert model.predict(mixes) == pytest.approx(expected["predicted"].to_numpy())
    assert expected["predicted"].diff().iloc[1] > 5
    pd.testing.assert_frame_equal(model.predict(mixes, params={"details": True}), expected)
    bounded = model.predict(mixes, params={"lower_bound": 0.95})
    assert (bounded["lower_bound"] < expected["predicted"]).all()
    for water, cause in (
        (0, "impossible_mixes: it has no water"),
        (None, "impossible_mixes: 'water' is missing"),
    ):
        with refused(cause):
            model.predict(mixes.assign(**{"Water (kg/m3)": water}))
    with pytest.warns(UserWarning, match="Silica fume") as said:
        model.predict(mixes.assign(**{"Silica fume (kg/m3)": 30}))
    assert "2 of 2 mixes are outside" in str(said[-1].message)
    required = next(
        here.glob("results/mlartifacts/*/*/artifacts/model/requirements.txt")
    ).read_text()
    assert ("scikit-learn==" in required, "concrete" in required) == (True, False)


@slow
def test_a_store_of_the_users_own_is_never_rewritten(here, monkeypatch):
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    uri = f"sqlite:///{here}/team.db"
    SqlAlchemyStore(uri, (here / "disk/mlartifacts").as_uri())
    client = mlflow_client(here, uri)
    theirs = client.create_run(
        client.create_experiment("theirs", f"{here.as_uri()}/disk/mlartifacts/9")
    )
    client.log_text(theirs.info.run_id, "text", "notes.txt")
    (here / "mlartifacts/9").mkdir(parents=True)
    before = [experiment.artifact_location for experiment in client.search_experiments()]
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    lab()
    open_study().track()
    assert [e.artifact_location for e in client.search_experiments()][1:] == before
    assert client.get_run(theirs.info.run_id).info.artifact_uri == theirs.info.artifact_uri


@slow
def test_a_purged_run_stays_away_and_a_removed_one_can_be_fitted_again(here):
    linear, _ = lab(models="linear,abrams")
    mlflow_client(here).delete_run(track()["abrams"].info.run_id)
    purge = ["gc", "--backend-store-uri", "sqlite:///results/mlflow.db"]
    subprocess.run(
        [sys.executable, "-m", "mlflow", *purge],
        check=True,
        env=os.environ | {"MLFLOW_TRACKING_URI": purge[-1]},
    )
    assert list(track()) == ["linear"]

    with planning("dataset=lab model=mlp") as (plan, store, _):
        ((failed, request),) = plan.requests.items()
        store.save_request(request)
        store.save_failure(failed, Note("It broke."))
    command("report", "--no-figures")
    assert "no run 'nonsense'" in command("remove", "linear", "nonsense", code=1)
    assert f"Removed 2 run(s):\n  {linear.name}\n  {failed}" in command(
        "remove", "linear", "--failed"
    )
    page = Path("results/report/index.html").read_text("utf-8")
    assert (track(), "It broke" in page, linear.name[-8:] in page) == ({}, False, False)
    assert len(list(here.glob(f"results/removed/{linear.name}*/model.skops"))) == 1
    assert not [m for m in mlflow_client(here).search_logged_models(["1"]) if "linear" in m.name]
    fit_lab("linear")
    assert list(track()) == ["linear"]


@slow
def test_the_attached_report_is_never_out_of_date(here):
    lab(models="linear")
    command("report", "--no-figures")
    assert "report" in files_of(track()["linear"])
    fit_lab("abrams")
    assert "report" not in files_of(track()["linear"])
    command("report", "--no-figures")
    (attached,) = here.glob("results/mlartifacts/*/*/artifacts/report/index.html")
    assert track()["abrams"].info.run_id in attached.parts
    pages = (path.read_bytes() for path in (attached, Path("results/report/index.html")))
    assert len({page.partition(b"</head>")[2] for page in pages}) == 1


def to_an_older_schema():
    from alembic import command as alembic
    from mlflow.store.db.utils import _get_alembic_config

    alembic.downgrade(_get_alembic_config(f"sqlite:///{Path.cwd()}/results/mlflow.db"), "-3")


@slow
@pytest.mark.parametrize(
    ("damage", "keeps_notes"),
    [
        (to_an_older_schema, True),
        (lambda: execute("UPDATE alembic_version SET version_num = 'unknown'"), True),
        (lambda: os.truncate("results/mlflow.db", 100_000), False),
        (lambda: os.truncate("results/mlflow.db", 0), False),
        (lambda: Path("results/mlflow.db").write_bytes(b"no database" * 100), False),
        (lambda: shutil.rmtree("results/mlartifacts"), True),
    ],
    ids=["older", "newer", "truncated", "empty", "overwritten", "no artifacts"],
)
def test_the_embedded_store_mends_itself(here, damage, keeps_notes):
    lab()
    cli(here, "report", "--no-figures")
    execute(f"INSERT INTO tags (key, value, run_uuid) SELECT '{NOTE}', 'mine', run_uuid FROM runs")
    damage()
    is_replaced, old = Path("results/mlartifacts").exists(), Path("results/mlflow.db").read_bytes()
    assert ("The old one is kept" in cli(here, "report", "--no-figures")) == is_replaced
    backups = [path.read_bytes() for path in here.glob("results/damaged/*.db")]
    assert backups == ([old] if is_replaced else [])
    (run,) = mlflow_runs(here)
    assert (run.data.tags.get(NOTE) == "mine") == keeps_notes
    assert files_of(run) >= {"model", "report", "predictions.csv"}
    (listed,) = mlflow_client(here).search_logged_models([run.info.experiment_id])
    assert len(load(listed.model_uri).predict(pd.read_csv(CASES / "new.csv"))) == 3


@slow
def test_what_a_user_did_under_format_1_survives(here):
    shutil.unpack_archive(SAMPLES / "format_1_study.zip", here)
    execute("UPDATE experiments SET name = 'thesis' WHERE experiment_id = 1")
    execute(f"UPDATE tags SET value = value || 'Mine.' WHERE key = '{NOTE}'")
    execute("UPDATE runs SET lifecycle_stage = 'deleted' WHERE name LIKE '%abrams%'")
    count = len(mlflow_runs(here))
    cli(here, "report", "--no-figures")
    assert len(runs := mlflow_runs(here)) == count
    assert all(run.data.tags[NOTE].endswith("Mine.") for run in runs)


@slow
def test_a_server_with_proxied_artifacts(here, monkeypatch):
    port = free_port()
    uri = f"http://127.0.0.1:{port}"
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    sweep = ("run", "-m", "dataset=lab", "validator.folds=2", "figures=false")
    save_as_lab("lab")
    command("import", "lab.csv")
    with mlflow_server(here / "server", port):
        client = mlflow_client(here, uri)
        theirs = client.create_run(client.create_experiment("concrete_bench"), run_name="theirs")
        cli(here, *sweep, "model=linear", MLFLOW_TRACKING_URI=uri)
        client.rename_experiment(theirs.info.experiment_id, "team")
        cli(here, *sweep, "model=linear,abrams", MLFLOW_TRACKING_URI=uri)
        # A colleague runs the same, and then thinks better of it.
        cli(here, *sweep, "model=linear", "output_dir=other", *BARE, MLFLOW_TRACKING_URI=uri)
        cli(here, "remove", "linear", "--output-dir", "other", MLFLOW_TRACKING_URI=uri)

        runs = {run.data.params.get("model"): run for run in mlflow_runs(here, uri)}
        assert len(client.search_runs([theirs.info.experiment_id], run_view_type=ViewType.ALL)) == 3
        assert runs[None].data.tags == theirs.data.tags
        assert client.get_experiment(theirs.info.experiment_id).tags == {}
        assert runs["abrams"].info.artifact_uri.startswith("mlflow-artifacts:")
        monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
        has_report = ["report" in files_of(runs[name], client) for name in ("linear", "abrams")]
        assert has_report == [False, True]
        mixes = pd.read_csv(CASES / "new.csv")
        predicted = load(f"runs:/{runs['abrams'].info.run_id}/model", uri).predict(mixes)
    assert predicted == pytest.approx(open_study().predictor().predict(mixes)["predicted"])
    assert not (here / "results/mlflow.db").exists()


@slow
def test_a_notebook_can_delete_its_results_and_start_again(here):
    lab()
    track()
    shutil.rmtree("results")
    fit_lab()
    assert list(track()) == ["abrams"]
    shutil.rmtree(next(here.glob("results/runs/*")))
    assert "is gone from runs/" in command("report", "--no-figures")
    assert track()["abrams"].data.tags["standing"] == "superseded"


@slow
def test_the_model_is_served_with_each_of_mlflows_payloads(here):
    from mlflow.pyfunc.scoring_server import invocations

    lab()
    model, mixes = (
        load(f"runs:/{track()['abrams'].info.run_id}/model"),
        pd.read_csv(CASES / "new.csv"),
    )
    expected = open_study().predictor().predict(mixes)["predicted"].tolist()

    def post(payload):
        answer = invocations(json.dumps(payload).encode(), "application/json", model, None)
        return json.loads(answer.response)["predictions"]

    for key, form in (
        ("dataframe_split", "split"),
        ("dataframe_records", "records"),
        ("inputs", "list"),
        ("instances", "records"),
    ):
        assert post({key: mixes.to_dict(form)}) == pytest.approx(expected)
    details = post({"dataframe_split": mixes.to_dict("split"), "params": {"details": True}})
    assert [row["predicted"] for row in details] == pytest.approx(expected)
    with pytest.raises(mlflow.MlflowException):
        post({"inputs": str(CASES / "new.csv")})
