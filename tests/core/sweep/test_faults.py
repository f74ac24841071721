"""After any fault, the same command finishes the sweep. Every process here is real."""

import os
import resource
import shutil
import signal
import subprocess
import time
from contextlib import suppress

import psutil
import pytest

from concrete_bench.core.config.launch import compose_study
from helpers import cli, mlflow_client, mlflow_runs, wait_for
from sweeping import FITS_A_RUN, JOBLIB, Sweep, free_port, mlflow_server, small_disk

slow = pytest.mark.slow


@pytest.mark.slow
def test_failing_models_stop_no_other_and_are_named(tmp_path):
    sweep = Sweep(tmp_path, labels="raise,exit,a,gives_nan,die,b")
    (tmp_path / "break").touch()
    printed = sweep.run("report=true", code=1)
    causes = [line for line in printed.splitlines() if line.startswith("FAILED")]
    for line, cause in zip(causes, ("singular", "tried to exit", "NaN", "SIGKILL"), strict=True):
        assert cause in line
    statuses = dict(sweep.statuses())
    assert [statuses[label] == "FAILED" for label in sweep.labels] == [1, 1, 0, 1, 1, 0]
    assert "&lt;b&gt;singular" in (tmp_path / "results/report/index.html").read_text("utf-8")
    (tmp_path / "break").unlink()
    sweep.assert_it_recovers()
    assert sweep.fits()["a"] == FITS_A_RUN


@slow
def test_a_fit_that_passes_the_time_limit(tmp_path):
    sweep = Sweep(tmp_path, JOBLIB)
    (tmp_path / "stall_b").touch()
    assert sweep.run("time_limit=15", code=1).count("exceeded the time limit of 15 s") == 1
    (tmp_path / "stall_b").unlink()
    sweep.assert_it_recovers()


@slow
@pytest.mark.parametrize("launcher", ["hydra/launcher=basic", JOBLIB])
@pytest.mark.parametrize(
    "stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda s: s.name
)
def test_a_signal_in_mid_fit(tmp_path, launcher, stop):
    sweep = Sweep(tmp_path, launcher)
    with sweep.stalled_in("b") as process:
        # A terminal sends Ctrl-C to the whole group.
        (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
        printed = process.communicate(timeout=90)[0]
        wait_for(lambda: not sweep.processes(), 30)
    if stop != signal.SIGKILL:
        assert (process.returncode, "Traceback" in printed) == (130, False), printed
    sweep.assert_it_recovers()


@slow
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=lambda s: s.name)
def test_signals_at_each_delicate_moment(tmp_path, stop):
    """Stop while the store is created, while a result is written, and while a run is logged."""
    sweep = Sweep(tmp_path, JOBLIB, labels="a,b,c,d,e,f")
    for moment in (".mlflow.db.draft/*", "state/drafts/*/*", "mlartifacts/*/*/artifacts/*"):
        before = set(tmp_path.glob(f"results/{moment}"))
        process = sweep.start()
        while set(tmp_path.glob(f"results/{moment}")) <= before and process.poll() is None:
            time.sleep(0.002)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, stop)
        assert "Traceback" not in process.communicate(timeout=90)[0]
        wait_for(lambda: not sweep.processes(), 30)
    sweep.assert_it_recovers()


@slow
def test_a_launchers_own_worker_is_killed(tmp_path):
    sweep = Sweep(tmp_path, JOBLIB)
    with sweep.stalled_in("b") as process:
        fitter = next(int(line[1]) for line in sweep.log() if line[0] == "b")
        psutil.Process(fitter).parent().kill()
    assert process.wait(120) == 0, process.stdout.read()
    sweep.assert_it_recovers()


@slow
def test_eight_commands_at_once_on_a_new_folder(tmp_path):
    sweep = Sweep(tmp_path, "report=true")
    for process in [sweep.start() for _ in range(8)]:
        printed = process.communicate(timeout=600)[0]
        assert process.returncode == 0, printed
    sweep.assert_it_recovers()
    assert sweep.fits() == dict.fromkeys("abc", FITS_A_RUN)


@slow
def test_a_full_disk(tmp_path):
    sweep, filler = Sweep(tmp_path), tmp_path / "results/filler"
    with small_disk(tmp_path / "results") as is_mounted:
        if not is_mounted:
            pytest.skip("this user may not mount a small file system")
        with sweep.stalled_in("b") as process, suppress(OSError), filler.open("wb", 0) as file:
            while True:
                file.write(bytes(4096))
        printed = process.communicate(timeout=120)[0]
        assert (process.returncode, "Traceback" in printed) == (1, False), printed
        assert "No space left" in printed
        filler.unlink()
        sweep.assert_it_recovers()


@slow
def test_writes_that_fail_part_way(tmp_path):
    """A limit on file size breaks off the larger files, as a full disk does, for any user."""
    sweep = Sweep(tmp_path)
    process = sweep.start(
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30_000,) * 2)
    )
    printed = process.communicate(timeout=120)[0]
    assert (process.returncode, "Traceback" in printed) == (1, False), printed
    sweep.assert_it_recovers()


@slow
def test_damaged_results_and_changed_code_are_fitted_again(tmp_path):
    sweep = Sweep(tmp_path)
    sweep.run()
    first, second, _ = sorted(tmp_path.glob("results/runs/*"))
    os.truncate(first / "data.parquet", 500)
    os.truncate(second / "run.json", 100)
    assert "2 to fit, 1 finished" in sweep.run()
    assert len(list(tmp_path.glob("results/damaged/*"))) == 2
    sweep.assert_it_recovers()
    with (tmp_path / "site/trouble.py").open("a") as code:
        code.write("CHANGED = True\n")
    assert "3 to fit" in sweep.run()


@slow
def test_a_server_that_goes_away_midway(tmp_path):
    sweep, port = Sweep(tmp_path), free_port()
    sweep.uri = f"http://127.0.0.1:{port}"
    with mlflow_server(tmp_path / "server", port) as stop, sweep.stalled_in("b") as process:
        wait_for(sweep.statuses)
        stop()
    printed = process.communicate(timeout=300)[0]
    assert (process.returncode, "The results are safe" in printed) == (1, True), printed
    assert len(sweep.finished()) == 3
    with mlflow_server(tmp_path / "server", port):
        sweep.assert_it_recovers()
    assert not (tmp_path / "results/mlflow.db").exists()


@slow
def test_deleting_in_the_ui_and_then_moving_the_folder(tmp_path):
    sweep = Sweep(tmp_path / "old")
    sweep.run()
    client, run = mlflow_client(sweep.folder), mlflow_runs(sweep.folder)[0]
    client.delete_run(run.info.run_id)
    cli(sweep.folder, "report", "--no-figures")
    assert "1 run(s) that you deleted in MLflow stay deleted" in sweep.run()
    assert len(sweep.statuses()) == 2
    client.restore_run(run.info.run_id)
    sweep.assert_it_recovers()

    shutil.move(sweep.folder, tmp_path / "new")
    moved = Sweep(tmp_path / "new", labels="a,b,c,d")
    moved.assert_it_recovers()
    assert not sweep.folder.exists()
    client = mlflow_client(moved.folder)
    assert all(client.list_artifacts(r.info.run_id, "model") for r in mlflow_runs(moved.folder))
    models = client.search_logged_models([run.info.experiment_id])
    assert [m.artifact_location.startswith(moved.folder.as_uri()) for m in models] == [True] * 4


@slow
def test_a_lost_task_of_a_job_array_fails_alone(tmp_path):
    sweep = Sweep(tmp_path, "hydra/launcher=submitit_local", labels="b,a,c")
    (tmp_path / "stall_c").touch()
    with sweep.stalled_in("b") as process:
        fitter = next(int(line[1]) for line in sweep.log() if line[0] == "b")
        psutil.Process(fitter).parent().kill()
        # Until well after submitit has given that task up, another is still being fitted.
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(30)
    (tmp_path / "stall_c").unlink()
    printed = process.communicate(timeout=120)[0]
    assert (process.returncode, printed.count("was lost")) == (1, 1), printed
    assert sweep.statuses() == [("a", "FINISHED"), ("b", "FAILED"), ("c", "FINISHED")]
    sweep.assert_it_recovers()


@slow
def test_a_sweep_beyond_the_array_limit_goes_in_batches(tmp_path):
    sweep = Sweep(tmp_path, "hydra/launcher=submitit_local", "hydra.sweeper.max_batch_size=2")
    with sweep.stalled_in("b") as process:
        time.sleep(3)
        assert len(list(tmp_path.glob("results/state/launcher/.submitit/*/*_submitted.pkl"))) == 2
    assert process.wait(120) == 0, process.stdout.read()
    assert sweep.statuses() == [(label, "FINISHED") for label in "abc"]


@pytest.mark.parametrize(("answer", "size"), [("", 1_000), ("MaxArraySize            = 300", 300)])
def test_a_batch_is_no_larger_than_the_clusters_arrays(here, monkeypatch, answer, size):
    (here / "scontrol").write_text(f"#!/bin/sh\necho '{answer}'")
    (here / "scontrol").chmod(0o755)
    monkeypatch.setenv("PATH", str(here))
    with compose_study(["hydra/launcher=slurm"], multirun=True) as composed:
        assert composed.batch_size == size


@slow
@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_parallel_jobs_share_the_cores(tmp_path, launcher, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "8")
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    workers = [f"hydra.launcher.n_jobs={os.cpu_count()}"] if launcher == "joblib" else []
    labels = ",".join(f"n{n}" for n in range(os.cpu_count() if workers else 2))
    sweep = Sweep(tmp_path, f"hydra/launcher={launcher}", *workers, labels=labels)
    sweep.assert_it_recovers()
    assert {tuple(line[2:]) for line in sweep.log()} == {("1", "1")}


@slow
@pytest.mark.skipif(not os.environ.get("TEST_ON_SLURM"), reason="set TEST_ON_SLURM to submit jobs")
def test_a_real_slurm(tmp_path):
    sweep = Sweep(tmp_path, "hydra/launcher=slurm", "hydra.launcher.mem_gb=1", labels="a,raise,b")
    (tmp_path / "break").touch()
    assert "singular" in sweep.run(code=1)
    (tmp_path / "break").unlink()
    sweep.assert_it_recovers()
