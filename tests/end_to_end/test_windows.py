"""What Windows does otherwise, played on any system."""

import _thread
import errno
import math
import ntpath
import os
import shutil
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from tenacity import stop_after_attempt

from answering import lab
from concrete_bench import load_dataset, open_study
from concrete_bench.core import files
from concrete_bench.core.processes import own_process_group
from concrete_bench.core.store.staleness import PresentRows
from concrete_bench.core.store.store import Store
from concrete_bench.core.sweep import run_folder, supervisor
from concrete_bench.report.build import build_report
from concrete_bench.supplement.archive import open_archive
from concrete_bench.testing import example_data
from helpers import BARE, YEH, cli, refused
from planning import fitted


def test_a_table_on_another_drive_than_its_card(here, monkeypatch):
    monkeypatch.setattr(os.path, "relpath", lambda *_: ntpath.relpath("Z:/lab.csv", "//server/a"))
    lab()
    assert f"file: {(here / 'lab.csv').as_posix()}" in Path("conf/dataset/lab.yaml").read_text(
        "utf-8"
    )
    assert len(load_dataset("lab")) == 120


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(files.rename.retry, "stop", stop_after_attempt(3))


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize("held", ["tables", "tables.xlsx"])
def test_a_table_open_in_excel_leaves_the_old_report_whole(here, monkeypatch, held):
    def contents():
        return {path: path.read_bytes() for path in store.report.rglob("*.*")}

    def rename_unless_held(path, target):
        if path == store.report / held:
            raise PermissionError(13, "it is being used by another process")
        return rename(path, target)

    store, rename = Store(here / "results"), Path.replace
    lab()
    build_report(store, PresentRows(store.root), "none")
    before = contents()
    fitted("dataset=lab validator.folds=2")
    with monkeypatch.context() as windows, refused(f"file_in_use: {held}"):
        windows.setattr(Path, "replace", rename_unless_held)
        build_report(store, PresentRows(store.root), "none")
    assert contents() == before
    build_report(store, PresentRows(store.root), "none")
    assert contents() != before


def test_the_worker_gets_a_process_group_of_its_own(monkeypatch):
    monkeypatch.setattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0x200, raising=False)
    assert own_process_group() == {"creationflags": 0x200}


def holding(monkeypatch, is_held, times):
    """Refuse the first renames of a path, as Windows does while a virus scanner reads it."""
    refusals, replace = iter(range(times)), Path.replace

    def replace_unless_held(path, target):
        if is_held(path) and next(refusals, None) is not None:
            raise PermissionError(13, "it is being used by another process", str(path))
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", replace_unless_held)


def test_a_file_that_is_held_briefly_is_written_all_the_same(here, monkeypatch):
    holding(monkeypatch, lambda path: True, times=3)
    files.write_text(here / "a.txt", "whole")
    assert [path.read_text() for path in here.iterdir()] == ["whole"]


@pytest.mark.usefixtures("impatient")
def test_a_finished_fit_that_cannot_be_renamed_is_kept_for_the_next_command(here, monkeypatch):
    with monkeypatch.context() as windows, refused("file_in_use"):
        holding(windows, Path.is_dir, times=99)
        fitted("validator.folds=2", dataset=example_data())
    monkeypatch.setattr(run_folder, "evaluate", lambda *_: pytest.fail("It was fitted again."))
    (result,) = fitted("validator.folds=2", dataset=example_data())
    assert len(result.predictions) == len(example_data())
    assert not list(here.glob("results/state/drafts/*"))


def test_ctrl_c_reaches_a_supervisor_that_waits_for_its_worker():
    # This sends no signal, and so interrupts only what Ctrl-C can interrupt on Windows.
    worker, ctrl_c = supervisor._Worker(threads=1), threading.Timer(0.1, _thread.interrupt_main)
    # A wait that cannot be interrupted ends when the worker does.
    rescue = threading.Timer(30, worker.kill)
    try:
        with pytest.raises(KeyboardInterrupt):
            ctrl_c.start(), rescue.start()
            worker.receive(deadline=math.inf)
        assert worker.process.poll() is None
    finally:
        rescue.cancel()
        worker.kill()


@pytest.mark.slow
def test_a_model_may_print_though_the_workers_first_streams_are_dead(tmp_path):
    (tmp_path / "site").mkdir()
    # As a console's streams are, once their descriptors lead to a file.
    (tmp_path / "site/sitecustomize.py").write_text(
        "import sys\n"
        "if 'concrete_bench.core.sweep.worker' in sys.orig_argv:\n"
        "    sys.stdout = sys.stderr = open(__file__)\n"
    )
    (tmp_path / "loud.py").write_text(
        "import sys, concrete_bench as cb\n"
        "class Loud(cb.Model):\n"
        "    name = 'loud'\n"
        "    def build(self, seed):\n"
        "        print('强度', file=sys.stderr), print('fitting')\n"
        "        return cb.build_model('linear')\n",
        "utf-8",
    )
    cli(tmp_path, "run", "plugins=[loud.py]", "model=loud", "validator=holdout", *BARE)
    (log,) = tmp_path.glob("results/logs/*")
    assert log.read_text("utf-8").split()[:2] == ["强度", "fitting"]


@pytest.mark.slow
def test_every_path_leaves_room_for_a_folder_in_onedrive(tmp_path):
    name = "recycled_aggregate_concrete_thesis_2027"
    shutil.copy(YEH, tmp_path / f"{name}.csv")
    cli(tmp_path, "import", f"{name}.csv", "--yes")
    cli(tmp_path, "run", "-m", f"dataset={name}", "model=linear,random_forest", "validator.folds=2")
    cli(tmp_path, "design", "linear", "--strength", "30")
    paths = [str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*")]
    # That leaves 109 of Windows' 260 characters for the study's own folder.
    assert [path for path in paths if len(path) > 150] == []
    (archive,) = tmp_path.glob("results/mlartifacts/**/report/figures_and_tables.zip")
    copied = {name for name in zipfile.ZipFile(archive).namelist() if name.endswith(".png")}
    report = tmp_path / "results/report"
    assert copied == {path.relative_to(report).as_posix() for path in report.rglob("*.png")}


def test_a_design_needs_no_right_to_write_in_the_results(here, monkeypatch):
    def refuse(store, name):
        raise PermissionError(errno.EACCES, "Permission denied")

    lab()
    monkeypatch.setattr(Store, "lock", refuse)
    design = open_study().design(strength=30)
    design.save("elsewhere.csv")
    assert (design.folder, design.notes[-1].code) == (None, "not_kept")
    assert pd.read_csv("elsewhere.csv")["cement"][0] == design.recommended["cement"]


def test_the_draft_of_a_killed_supplement_is_in_plain_view_and_goes_with_the_next(here):
    script = "import os, pathlib; from concrete_bench.supplement.archive import open_archive\n"
    script += "with open_archive(pathlib.Path('paper.zip')): os._exit(9)"
    subprocess.run([sys.executable, "-c", script])
    assert [path.name for path in here.iterdir()] == ["paper.zip.part"]
    with open_archive(here / "paper.zip"):
        pass
    assert [path.name for path in here.iterdir()] == ["paper.zip"]
