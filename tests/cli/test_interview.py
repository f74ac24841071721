"""``import``'s questions, in a terminal and outside one, and cards that are kept up to date."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import concrete_bench as cb
from concrete_bench import load_dataset
from concrete_bench.cli import main
from concrete_bench.terminal.commands import terminal_text
from helpers import COMMAND, mlflow_runs, refused
from reading import CASES

CARD = Path("conf/dataset/lab.yaml")
CONTROL = pd.read_csv(CASES / "control.csv")
ODD = '$(touch x) "q" `y` 5%=!'


@pytest.fixture
def doubtful(here):
    table = CONTROL.rename(columns={"Fly ash (kg/m3)": "FA"}).astype({"Water (kg/m3)": object})
    table.insert(0, ODD, [n // 3 % 4 for n in range(30)])
    table.iloc[:2, 2] = ["150-154", "$see note"]
    table.to_csv("lab.csv", index=False)


def printed_command(text):
    return shlex.split(re.findall(r"concrete-bench (import .*)", text)[-1])


@pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
def test_without_a_terminal_it_stops_with_the_command_that_settles_everything(doubtful, capsys):
    assert main(["import", "lab.csv", "--simulated"]) == 1
    message = capsys.readouterr().err
    assert "leaves 4 questions" in message
    assert "--encoding" not in message
    assert not CARD.exists()
    typed = message.splitlines()[-1].replace("concrete-bench", shlex.join(COMMAND))
    subprocess.run(typed, shell=True, check=True, stdin=subprocess.DEVNULL)
    assert sorted(path.name for path in Path().iterdir()) == ["conf", "lab.csv"]
    by_command = CARD.read_text("utf-8")
    assert main(["import", "lab.csv", "--simulated", "--force", "--yes"]) == 0
    assert CARD.read_text("utf-8") == by_command
    assert load_dataset("lab").X["water"][0] == 152


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("typed", "code"), [("9\n2\nslug\nslag\n4 150\n\n", 0), ("\x04", 1)])
def test_in_a_terminal_the_user_answers(doubtful, typed, code):
    keyboard, terminal = os.openpty()
    os.write(keyboard, typed.encode())
    done = subprocess.run(
        [*COMMAND, "import", "lab.csv"], stdin=terminal, capture_output=True, text=True, timeout=120
    )
    os.close(keyboard), os.close(terminal)
    assert (done.returncode, CARD.exists()) == (code, code == 0), done.stderr
    if code == 0:
        assert "Did you mean 'slag'?" in done.stdout
        assert load_dataset("lab").X.loc[:1, ["slag", "water"]].to_numpy().tolist() == [
            [60, 152],
            [60, 150],
        ]


@pytest.mark.slow
@pytest.mark.parametrize(("file", "encoding"), [("russian", "cp1251"), ("chinese", "gb18030")])
def test_another_encoding_is_suggested_and_then_kept(here, capsys, file, encoding):
    Path("lab.csv").write_bytes(
        (CASES / f"{file}.csv").read_text("utf-8").replace("³", "3").encode(encoding)
    )
    assert main(["import", "lab.csv"]) == 1
    assert "--encoding" in capsys.readouterr().err
    assert main(["import", "lab.csv", "--encoding", encoding]) == 0
    assert f"encoding: {encoding}\nseparator: ','" in CARD.read_text("utf-8")
    cb.run_study("lab", "linear", report=False, figures=False, quiet=True)
    assert main(["predict", "best", "lab.csv"]) == 1
    assert "--encoding" in capsys.readouterr().err
    assert main(["predict", "best", "lab.csv", "--encoding", encoding]) == 0


def test_a_file_saved_again_in_another_way_needs_only_the_printed_command(here):
    shutil.copy(CASES / "lab.csv", "lab.csv")
    main(["import", "lab.csv"])
    before = load_dataset("lab").digest
    pd.read_csv("lab.csv").to_csv("lab.csv", sep=";", decimal=",", encoding="cp1252", index=False)
    with refused("wrong_encoding") as error:
        load_dataset("lab")
    assert main(printed_command(terminal_text(error.value.note))) == 0
    assert load_dataset("lab").digest == before


def test_a_column_added_later_is_asked_about_and_the_cards_edits_are_kept(here):
    shutil.copy(CASES / "lab.csv", "lab.csv")
    main(["import", "lab.csv", "--ignore", "slag", "--simulated", "--specimen", "cube"])
    CARD.write_text(CARD.read_text("utf-8").replace("name: superplasticizer", "name: sp"), "utf-8")
    pd.read_csv("lab.csv").assign(Notes="cast by day").to_csv("lab.csv", index=False)
    assert "Not in the card, and not used: 'Notes'" in [
        n.message for n in load_dataset("lab").notes
    ]
    shutil.copy(CASES / "lab_edited.csv", "lab.csv")
    with refused("new_columns: does not know: 'Silica fume") as error:
        load_dataset("lab")
    assert main(printed_command(terminal_text(error.value.note))) == 0
    data = load_dataset("lab")
    assert ("silica_fume" in data.X, "sp" in data.X, "slag" in data.X) == (True, True, False)
    assert (len(data), data.simulated, data.specimen) == (140, True, "cube")


def test_a_later_column_is_judged_as_a_fresh_import_would_judge_it(here):
    CONTROL.to_csv("lab.csv", index=False)
    main(["import", "lab.csv"])
    CONTROL.assign(**{"Crack healing agent (%)": CONTROL.index // 3 % 3}).to_csv(
        "lab.csv", index=False
    )
    with refused("new_columns: does not know: 'Crack healing"):
        load_dataset("lab")


def test_a_conversion_outlasts_other_answers_and_can_be_ended(here):
    CONTROL.to_csv("lab.csv", index=False)
    main(["import", "lab.csv", "--specimen", "cube", "--convert-to", "cylinder"])
    assert main(["import", "lab.csv", "--update", "--column", "column 7=compressive"]) == 0
    assert load_dataset("lab").y[0] == pytest.approx(0.8 * 43.9)
    assert main(["import", "lab.csv", "--update", "--convert-to", "none"]) == 0
    assert (load_dataset("lab").y[0], load_dataset("lab").specimen) == (43.9, "cube")


def test_the_default_target_outlasts_a_change_of_encoding(here):
    Path("lab.csv").write_text("Çimento,Basınç (MPa),Çekme (MPa)\n300,30,3\n400,40,4\n", "cp1254")
    assert main(["import", "lab.csv", "--yes"]) == 0
    assert main(["import", "lab.csv", "--update", "--encoding", "cp1254"]) == 0
    assert load_dataset("lab").target == "compressive"


@pytest.mark.slow
def test_new_mixes_give_their_dates_as_the_data_set_does(here):
    dates = {"Cast": "03/01/2024", "Tested": ["10/01/2024", "31/01/2024", "02/04/2024"] * 10}
    CONTROL.drop(columns="Age (days)").assign(**dates).to_csv("lab.csv", index=False)
    main(["import", "lab.csv"])
    predictor = cb.run_study("lab", "linear", report=False, figures=False, quiet=True).predictor()
    by_date, by_age = (predictor.predict(mixes)["predicted"] for mixes in ("lab.csv", CONTROL))
    assert by_date.tolist() == by_age.tolist()


def test_a_later_age_joins_a_single_age_target(here):
    shutil.copy(CASES / "d28.csv", "lab.csv")
    main(["import", "lab.csv"])
    pd.read_csv("lab.csv").assign(**{"90-day strength (MPa)": 70.5}).to_csv("lab.csv", index=False)
    assert main(["import", "lab.csv", "--update"]) == 0
    assert load_dataset("lab").X["age"].value_counts().to_dict() == {28: 60, 90: 60}


def test_all_bad_cells_are_named_at_once_when_the_file_changes(here):
    CONTROL.to_csv("lab.csv", index=False)
    main(["import", "lab.csv"])
    Path("lab.csv").write_text(
        Path("lab.csv").read_text().replace(",43.9", ",broke").replace("202,", "2O2,")
    )
    with refused("unreadable_cells: (?s)lines 2, 9.*'broke'.*lines 8, 10.*'2O2'"):
        load_dataset("lab")


def test_a_relation_that_the_file_no_longer_keeps_is_dropped(here):
    table = pd.read_excel(CASES / "thesis.xlsx", engine="openpyxl")
    table.to_csv("lab.csv", index=False)
    main(["import", "lab.csv"])
    richer = table.assign(
        **{name: 1.2 * table[name] for name in table.filter(regex="(Cement|ash) .kg")}
    )
    pd.concat([table, richer]).to_csv("lab.csv", index=False)
    relations = load_dataset("lab").description.relations
    assert (len(relations.derived), relations.balances) == (1, ())


def test_values_are_shown_beside_their_own_unit(here, capsys):
    for file in ("windows_us", "bracket_unit"):
        assert main(["import", str(CASES / f"{file}.csv")]) == 0
    printed = capsys.readouterr().out
    assert re.search(r"910 lb/yd³ \([\d.]+ to 539.88 kg/m³\)", printed)
    assert "24 to 48 hours (1 to 2 days)" in printed


def test_a_chinese_file_name_is_spelled_out(here):
    shutil.copy(CASES / "chinese.csv", "试验数据.csv")
    assert main(["import", "试验数据.csv"]) == 0
    assert len(load_dataset("shi_yan_shu_ju")) == 30


@pytest.mark.slow
def test_no_age_and_no_binder_are_said_wherever_the_scores_are(here, capsys):
    CONTROL.drop(columns=["Age (days)", "Cement (kg/m3)"]).to_csv("lab.csv", index=False)
    assert main(["import", "lab.csv"]) == 0
    capsys.readouterr()
    study = cb.run_study("lab", "abrams", figures=False)
    assert main(["predict", "best", "lab.csv"]) == 0
    printed, page = capsys.readouterr().out, Path("results/report/index.html").read_text("utf-8")
    (ranking,) = Path("results/report/tables").glob("*Ranking*.csv")
    places = [
        *printed.split("Run lab-abrams"),
        page[page.index("Verdict for") :].split("<h2")[0],
        ranking.read_text("utf-8"),
        study.scores["warnings"][0],
        mlflow_runs(here)[0].data.tags["mlflow.note.content"],
    ]
    for place in places:
        assert "The table has no age" in place
        assert "abrams found no binder" in place


@pytest.mark.slow
def test_a_specimen_named_later_reaches_the_run(here):
    CONTROL.to_csv("lab.csv", index=False)
    for options in ([], ["--update", "--specimen", "cube 100"]):
        assert main(["import", "lab.csv", *options]) == 0
        study = cb.run_study("lab", "linear", report=False, figures=False, quiet=True)
    assert study.predictor("best").tested.specimen == "cube 100"
    assert len(cb.open_study("results").scores) == 1


@pytest.mark.slow
def test_a_target_from_python_that_is_no_strength_has_no_unit(here, yeh):
    data = cb.Data(yeh.X[:60], yeh.X["cement"][:60].rename("co2"))
    study = cb.run_study(data, "linear", report=False, figures=False, quiet=True)
    assert study.predictor("best").tested.unit == ""
