"""What a run shows in MLflow: times, folds, trials, tags and warnings. Every store is real."""

import shutil
from pathlib import Path

import mlflow
import pandas as pd
import pytest
from sklearn.metrics import root_mean_squared_error

from answering import CASES, command, lab
from concrete_bench import open_study, run_study
from helpers import BARE, mlflow_client, mlflow_runs, refused

NOTE, PARENT = "mlflow.note.content", "mlflow.parentRunId"
pytestmark = pytest.mark.usefixtures("here")


def track():
    """Return the one run that is no trial, if it is not deleted, and the trials."""
    open_study().track()
    runs = mlflow_runs(Path.cwd(), with_trials=True)
    trials = [run for run in runs if PARENT in run.data.tags]
    return next((run for run in runs if run not in trials), None), trials


def models():
    return mlflow_client(Path.cwd()).search_logged_models(["1"])


@pytest.mark.slow
def test_a_tuned_run_has_its_times_folds_settings_and_trials_until_it_is_deleted(here):
    (result,) = lab(models="linear", more="tuning=quick tuning.trials=4 tuning.metric=mae")
    (run, trials), client = track(), mlflow_client(here)
    assert next(iter(run.data.metrics)) == "test_rmse", "Compare opens its plot on the first"
    assert 0 < run.data.metrics["predict_seconds"] < run.data.metrics["run_seconds"]
    assert run.data.metrics["fit_seconds"] == pytest.approx(sum(result.record.fit_seconds) / 2)
    history = client.get_metric_history(run.info.run_id, "fold/test_rmse")
    assert {point.step: point.value for point in history} == pytest.approx(
        {
            fold: root_mean_squared_error(rows["observed"], rows["predicted"])
            for fold, rows in result.predictions.groupby("fold")
        }
    )
    assert {"tuning.metric": "mae", "tuning.sampler": "tpe"}.items() <= run.data.params.items()
    final = result.table("trials").query("fold == 'final'")
    logged = {float(t.data.params["model.ridge"]): t.data.metrics["inner_mae"] for t in trials}
    assert sorted(logged) == pytest.approx(sorted(final["option.ridge"]))
    assert logged[result.record.options["ridge"]] == run.data.metrics["inner_mae"]
    assert {trial.data.tags[PARENT] for trial in trials} == {run.info.run_id}
    assert len(track()[1]) == 4

    client.delete_run(run.info.run_id)
    assert (*track(), models()) == (None, [], [])
    client.restore_run(run.info.run_id)
    assert (len(track()[1]), len(models())) == (4, 1)


@pytest.mark.slow
def test_tags_reach_a_finished_run_and_what_the_user_writes_stays(here):
    lab(more="+tags.owner=me +tags.lot=7")
    (run, _), client = track(), mlflow_client(here)
    assert {"owner": "me", "lot": "7"}.items() <= run.data.tags.items()
    edited = {"lot": "8", NOTE: "    cement = 300"}
    for tag in edited.items():
        client.set_tag(run.info.run_id, *tag)
    command("run", "dataset=lab", "model=abrams", "validator.folds=2", "+tags.owner=you", *BARE)
    assert (edited | {"owner": "you"}).items() <= track()[0].data.tags.items()


@pytest.mark.parametrize("name", ["standing", "mlflow.runName", "x" * 120])
def test_a_tag_that_would_break_tracking_is_refused(here, name):
    with refused("invalid_name"):
        run_study(tags={name: "x"}, quiet=True)
    assert not Path("results/runs").exists()


@pytest.mark.slow
def test_a_run_that_is_no_better_than_the_mean_says_so(here):
    arguments = "run", "-m", "model=linear,sklearn.dummy.DummyRegressor", "report=false"
    assert command(*arguments, "figures=false").count("no better than their mean") == 1
    warned = [
        r.data.params["model"] for r in mlflow_runs(here) if "mean" in r.data.tags.get(NOTE, "")
    ]
    assert warned == ["sklearn.dummy.DummyRegressor"]


@pytest.mark.slow
def test_a_registered_model_loads_after_the_folder_has_moved(here):
    lab()
    run, _ = track()
    try:
        mlflow.set_tracking_uri(mlflow_client(here).tracking_uri)
        mlflow.register_model(models()[0].model_uri, "plant")
        mlflow.MlflowClient().create_model_version("plant", f"{run.info.artifact_uri}/model")
        mlflow.set_tracking_uri(None)
        shutil.move("results", "moved")
        open_study("moved").track()
        mlflow.set_tracking_uri(f"sqlite:///{here}/moved/mlflow.db")
        for version in (1, 2):
            model = mlflow.pyfunc.load_model(f"models:/plant/{version}")
            assert len(model.predict(pd.read_csv(CASES / "new.csv"))) == 3
    finally:
        mlflow.set_tracking_uri(None)
