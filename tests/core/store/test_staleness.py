"""Which runs are current. No change to a user's file supersedes or loses a run silently."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from answering import CASES, command, fit_lab, lab, save_as_lab
from concrete_bench import open_study, run_study
from concrete_bench.core.store.staleness import PresentRows
from concrete_bench.core.store.store import Store
from concrete_bench.report.build import build_report
from concrete_bench.testing import example_data
from helpers import refused
from planning import fitted, planning

pytestmark = pytest.mark.usefixtures("here")
NEW = CASES / "new.csv"


def names(results):
    return sorted(result.name for result in results)


def page():
    store = Store(Path("results").absolute())
    build_report(store, PresentRows(store.root), "none")
    return (store.report / "index.html").read_text("utf-8")


@pytest.mark.slow
def test_a_corrected_spreadsheet_supersedes_its_runs_until_it_is_put_back():
    old = lab(models="linear,abrams")
    held = open_study()
    save_as_lab("lab_corrected")
    assert "No run is `best`, as the data of lab has changed" in command(
        "predict", "best", NEW, code=1
    )
    with refused("superseded"):
        held.predictor()
    assert "Note: SUPERSEDED" in command("predict", "abrams", NEW, "-o", "out.csv")
    assert "has changed" in pd.read_csv("out.csv")["superseded"][0]

    (new,) = fit_lab("linear")
    printed, report, study = command("predict", "best", NEW), page(), open_study()
    assert f"Run {new.name}" in printed
    assert f"SUPERSEDED and not fitted again: {old[1].name}." in printed
    assert ("regression is the only model" in report, "#1" in report.partition("<body>")[2]) == (
        True,
        False,
    )
    assert f'since this run. <span class="caption">{", ".join(names(old))}<' in report
    assert sorted(study.superseded) == names(old)
    with pytest.warns(UserWarning, match="SUPERSEDED"):
        assert study.scores["run"].tolist() == [new.name]

    assert names(held.results) == [new.name]

    save_as_lab("lab")
    assert names(held.results) == names(old)
    Path("lab.csv").unlink()
    assert names(open_study().results) == names(old), "they stand as when they were last seen"


def test_a_table_that_its_card_no_longer_fits_has_changed():
    (result,) = lab()
    save_as_lab("lab_edited")
    assert "does not know: 'Silica fume" in open_study().superseded[result.name]


def test_the_data_of_a_test_set_counts_too():
    shutil.copyfile(CASES / "thirty.csv", "other.csv")
    command("import", "other.csv", "--yes")
    lab()
    (result,) = fitted("dataset=lab validator=external validator.dataset=other")
    assert not open_study().superseded
    pd.read_csv("other.csv").head(50).to_csv("other.csv", index=False)
    assert "lab (tested on other) has changed" in open_study().superseded[result.name]
    shutil.copyfile(CASES / "thirty.csv", "other.csv")
    assert not open_study().superseded
    Path("other.csv").unlink()
    assert not open_study().superseded
    save_as_lab("lab_corrected")
    assert result.name in open_study().superseded


def test_a_slip_in_a_card_or_an_unnamed_plugin_is_no_change_and_is_said():
    Path("mine.py").write_text(
        "import concrete_bench as cb\n"
        "class Mine(cb.Dataset):\n"
        "    name = 'mine'\n"
        "    def load(self): return cb.load_dataset('lab')\n"
    )
    lab()
    fitted("dataset=mine plugins=[mine.py] validator.folds=2")
    with Path("conf/dataset/lab.yaml").open("a") as card:
        card.write("licence: CC: BY")
    assert "could not be checked. The card" in command("predict", "abrams", NEW)
    assert "nor any plugin in use has mine" in command("predict", "linear", NEW)


def test_a_copied_or_renamed_folder_is_the_same_run():
    (result,) = lab()
    shutil.copytree(result.folder, f"{result.folder} - Copy")
    assert ([r.folder for r in open_study().results], open_study().superseded) == (
        [result.folder],
        {},
    )
    shutil.rmtree(result.folder)
    assert open_study().predictor(f"{result.name} - Copy").result.name == result.name


@pytest.mark.slow
def test_a_run_is_checked_against_its_own_table_from_any_folder(here, monkeypatch):
    for folder, table in (("a", "lab"), ("b", "thirty")):
        (here / folder).mkdir()
        monkeypatch.chdir(here / folder)
        lab(table)
    assert not open_study("../a/results").superseded
    shutil.copytree(here / "a", here / "copy")
    shutil.copytree(here / "a/results", here / "x/y/alone")
    shutil.copyfile(CASES / "lab_corrected.csv", here / "a/lab.csv")
    is_stale = [
        bool(open_study(here / f).superseded) for f in ("a/results", "x/y/alone", "copy/results")
    ]
    assert is_stale == [True, True, False]


@pytest.mark.slow
def test_lines_are_those_of_the_file_as_it_is_now():
    lab()
    assert "tested: line 52: 17.9 MPa" in command("predict", "best", NEW)
    assert "(line 58)" in page()
    save_as_lab("lab_titled")
    assert "tested: line 55: 17.9 MPa" in command("predict", "best", NEW)
    assert Path("lab.csv").read_text("utf-8").splitlines()[54].endswith(",17.95")
    assert "(line 61)" in page()


def test_a_sweep_while_the_file_is_away_hides_no_finished_run():
    (result,) = lab()
    Path("lab.csv").rename("away.csv")
    with planning("dataset=lab,yeh model=abrams validator.folds=2") as (plan, store, _):
        ((name, cause),) = plan.refused.items()
        store.save_request(plan.requests[name])
        store.save_failure(name, cause)
    assert "could not be checked. There is no file" in command("predict", "best", NEW)
    assert list(open_study().failures) == [name]
    Path("away.csv").rename("lab.csv")
    study = open_study()
    assert (study.predictor().result.name, study.failures) == (result.name, {})


def test_editing_a_runs_files_changes_no_score_and_the_edits_stay():
    (result,) = lab()
    scores, folder = open_study().scores, result.folder
    folds = (folder / "folds.csv").read_bytes()
    shutil.rmtree(folder / "derived")
    (folder / "formula.xlsx").write_bytes(b"saved by Excel")
    (folder / "formula.mathml").write_text("<script>")
    pd.read_csv(folder / "predictions.csv").round().to_csv(folder / "predictions.csv", sep=";")
    (folder / "importance.csv").unlink()
    (folder / "folds.csv").write_bytes(folds[:100].rstrip())
    pd.testing.assert_frame_equal(open_study().scores, scores)
    assert ("<math" in page(), "<script>" in page(), "failed" in page()) == (True, False, False)
    assert fit_lab()[0].record.started_at == result.record.started_at
    assert (folder / "formula.xlsx").read_bytes() == b"saved by Excel"
    assert ((folder / "folds.csv").read_bytes(), (folder / "importance.csv").exists()) == (
        folds,
        True,
    )


def test_a_run_with_no_archive_survives_other_line_endings_and_gains_one():
    (result,) = lab()
    (result.folder / "originals.zip").unlink()
    path = result.folder / "predictions.csv"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    (result.folder / "formula.xlsx").write_bytes(b"saved by Excel")
    assert names(open_study().results) == [result.name]
    path.unlink()
    assert len(open_study().results[0].predictions) == 120


def test_a_damaged_run_is_spoken_of():
    linear, abrams = lab(models="linear,abrams")
    (abrams.folder / "model.skops").write_bytes(b"")
    Path("results/runs/junk").mkdir()
    printed = command("predict", "best", NEW)
    assert (f"Run {linear.name}" in printed, f"damaged: {abrams.name}" in printed) == (True, True)
    assert f"<b>{abrams.name}</b>: Its model.skops went missing or changed" in page()
    assert ">junk<" in page()
    assert "model.skops" in command("predict", "abrams", NEW, code=1)


def test_a_change_is_seen_without_the_runs_own_validator():
    Path("mine.py").write_text(
        "import concrete_bench as cb\n"
        "class Halves(cb.Validator):\n"
        "    name = 'halves'\n"
        "    def split(self, data): return cb.grouped_folds(data.mix, 2, 0)\n"
    )
    lab()
    (result,) = fitted("dataset=lab plugins=[mine.py] validator=halves")
    assert not open_study().superseded
    save_as_lab("lab_corrected")
    assert result.name in open_study().superseded


@pytest.mark.slow
def test_an_earlier_study_of_a_notebook_does_not_bring_its_old_rows_back():
    rows = example_data()
    first, second = (
        run_study({"lab": data}, "linear", figures=False, quiet=True)
        for data in (rows, rows.take(rows.mix < 15))
    )
    first.write_report(figures=False)
    assert names(open_study().results) == names(second.results)
