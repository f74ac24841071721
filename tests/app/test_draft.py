"""From an upload to a card, without a browser."""

import shutil
from pathlib import Path

import pytest
from hypothesis import given, strategies as st

from concrete_bench import UserError, load_dataset
from concrete_bench.app.draft import Draft, draft_of_card, free_name, safe_name, stage
from concrete_bench.cli import main
from concrete_bench.importer.proposal.questions import Question
from helpers import SAMPLES, refused

ROWS = "".join(f"{280 + 9 * n},{170 + n % 4 * 6},{n % 5 * 15},{30 + n}\n" for n in range(12))
UNCLEAR = f"Cement,Water,FA,28-day strength\n{ROWS}".encode()


@pytest.fixture
def dropped(here, tmp_path_factory):
    def dropped(name, content):
        source = stage(name, content, tmp_path_factory.mktemp("staged"))
        return Draft(source, Path(source.name))

    return dropped


def column(header, position):
    return Question("column", header, "", "", place=f"column {position}")


def assert_the_command_repeats(command, name="own"):
    card = Path(f"conf/dataset/{name}.yaml")
    written = card.read_text("utf-8")
    shutil.rmtree("conf")
    assert main(command) == 0
    assert card.read_text("utf-8") == written


@given(st.text(st.sampled_from("./\\:~- a\0$C") | st.characters(codec="utf-8"), max_size=300))
def test_no_name_leads_out_of_the_folder(name):
    safe = safe_name(f"{name}x.csv")
    assert not set(safe) & set("/\\:\0") and safe[0] not in ".-~"
    assert len(safe.encode()) <= 255


@pytest.mark.parametrize("name", ["sitecustomize.py", "config.yaml", "..", "lab.csv.exe", ""])
def test_only_tables_are_taken(name):
    with refused("not_a_table"):
        safe_name(name)


@pytest.mark.parametrize("file", sorted((SAMPLES / "reading").iterdir()), ids=lambda f: f.name)
def test_the_command_that_is_shown_writes_the_same_card_and_asks_nothing(dropped, file, here):
    draft = dropped(file.name, file.read_bytes())
    if problem := draft.reading.problem:
        assert not list(here.iterdir())
        assert main(["import", str(file), "--yes"]) == 1, problem
    else:
        assert_the_command_repeats(draft.save("own"))


def test_corrections_reach_the_card_and_the_command(dropped):
    draft = dropped("lab.csv", UNCLEAR.replace(b"FA", b"$(x) `y`"))
    draft.answer(column("$(x) `y`", 3), "slag:lb/yd³")
    draft.answer(Question("specimen", "", "", ""), "cube 100")
    draft.is_simulated = True
    command = draft.save("own")
    data = load_dataset("own")
    assert data.X["slag"].max() == pytest.approx(60 * 0.5932764)
    assert (data.specimen, data.origin) == ("cube 100", "simulated")
    assert "$" not in " ".join(command)
    assert_the_command_repeats(command)


def test_a_wrong_correction_can_be_put_right(dropped):
    draft = dropped("lab.csv", UNCLEAR)
    draft.answer(column("FA", 3), "age")
    draft.answer(column("Cement", 1), "age")
    assert "only one column" in draft.reading.problem
    assert list(draft.reading.table.cells)[2] == "FA"
    draft.answer(column("FA", 3), "fly_ash")
    draft.answer(column("Cement", 1), "cement")
    assert list(draft.reading.data.X) == ["cement", "water", "fly_ash"]


def test_a_file_is_replaced_only_when_asked_and_readable(dropped, here):
    dropped("lab.csv", UNCLEAR).save("lab")
    assert not dropped("lab.csv", UNCLEAR).would_replace
    longer = dropped("lab.csv", UNCLEAR + b"400,170,0,50\n")
    assert longer.would_replace and longer.datasets_at_destination == ["lab"]
    with refused("file_appeared"):
        longer.save("other")
    broken = dropped("lab.csv", b"nothing")
    broken.allow_replacing()
    with refused("no_header"):
        broken.save("other")
    assert (here / "lab.csv").read_bytes() == UNCLEAR
    assert free_name(longer.destination) == Path("lab (2).csv")
    longer.allow_replacing()
    (here / "lab.csv").write_bytes(UNCLEAR + b"\n")
    assert longer.needs_consent
    longer.allow_replacing()
    longer.start_update("lab")
    longer.save("lab")
    assert len(load_dataset("lab")) == 13


def test_a_link_is_not_written_through(dropped, here, tmp_path_factory):
    outside = tmp_path_factory.mktemp("outside") / "theirs.csv"
    (here / "lab.csv").symlink_to(outside)
    draft = dropped("lab.csv", UNCLEAR)
    assert draft.would_replace
    draft.allow_replacing()
    draft.save("lab")
    assert not outside.exists()


@pytest.mark.parametrize("name", ["yeh", "Lab", "../lab", ""])
def test_a_name_that_is_taken_or_unsafe_writes_nothing(dropped, here, name):
    dropped("lab.csv", UNCLEAR).save("lab")
    second = dropped("Lab!.csv", UNCLEAR)
    with pytest.raises(UserError):
        second.save(name)
    assert second.suggested_name == "lab_2"
    assert not (here / "Lab!.csv").exists()


def test_a_saved_reading_can_be_corrected(dropped):
    dropped("lab.csv", UNCLEAR).save("lab")
    again = draft_of_card("lab")
    again.answer(column("FA", 3), "slag")
    assert "--update" in again.save("lab")
    assert "slag" in load_dataset("lab").X
