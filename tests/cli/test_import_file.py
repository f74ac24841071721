"""``import``, the cards that it writes, and downloading."""

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from concrete_bench import load_dataset
from concrete_bench.cli import main
from helpers import YEH, refused

CARD = Path("conf/dataset/lab.yaml")


def test_an_imported_copy_of_yeh_equals_the_built_in_one(here, yeh, capsys):
    assert main(["import", str(YEH), "--name", "lab"]) == 0
    assert "25 row(s) are exact duplicates" in capsys.readouterr().out
    assert load_dataset("lab").digest == yeh.digest


def test_paths_and_headers_stay_text_and_the_folder_can_move(here, monkeypatch):
    file = here / "old" / "é ${oc.env:HOME}, 1.csv"
    file.parent.mkdir()
    file.write_text("cement,${x}: #1 é,strength\n300,1.5,30\n400,2.5,40\n", encoding="utf-8")
    monkeypatch.chdir(file.parent)
    assert main(["import", file.name, "--name", "lab", "--age", "${x}: #1 é"]) == 0
    monkeypatch.chdir(file.parent.rename(here / "new"))
    assert load_dataset("lab").X["age"].tolist() == [1.5, 2.5]


def test_a_card_is_never_replaced_silently(here, capsys):
    command = ["import", str(YEH), "--name", "lab"]
    assert main(command) == 0
    edited = CARD.read_text("utf-8").replace("citation: ''", "citation: mine")
    CARD.write_text(edited, "utf-8")
    assert main(command) == 1
    assert "--force" in capsys.readouterr().err
    assert load_dataset("lab").citation == "mine"
    assert main([*command, "--force", "--ignore", "slag"]) == 0
    assert "slag" not in load_dataset("lab").X


@pytest.mark.parametrize("name", ["yeh", "../up", "two words", "null"])
def test_a_name_that_cannot_work_is_refused(here, name):
    assert main(["import", str(YEH), "--name", name]) == 1
    assert not list(here.iterdir())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format: 3", "format: 4", "newer_format"),
        ("role: target", "role: goal", "invalid_card: is wrong at columns entry 9 role"),
        ("header: slag", "header: slog", "missing_column: has no column 'slog'"),
        ("columns:", "columns: [", "unreadable_card"),
    ],
)
def test_a_wrong_card_is_explained(here, old, new, message):
    main(["import", str(YEH), "--name", "lab"])
    CARD.write_text(CARD.read_text("utf-8").replace(old, new), "utf-8")
    with refused(message):
        load_dataset("lab")


@pytest.fixture
def server(here, monkeypatch):
    """Serve Yeh on loopback, and write a card that downloads it."""
    served = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=YEH.parent))
    threading.Thread(target=served.serve_forever, daemon=True).start()
    monkeypatch.setenv("CONCRETE_BENCH_DATA", str(here / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    source = f"url: http://127.0.0.1:{served.server_port}/yeh.csv\n"
    source += f"sha256: {hashlib.sha256(YEH.read_bytes()).hexdigest()}\n"
    CARD.parent.mkdir(parents=True)
    CARD.write_text(source + YEH.with_suffix(".yaml").read_text("utf-8"), "utf-8")
    yield served
    stop(served)


def stop(server):
    server.shutdown()
    server.server_close()


def test_a_download_is_cached(server, yeh):
    assert load_dataset("lab").digest == yeh.digest
    stop(server)
    assert len(load_dataset("lab")) == 1030


def test_offline_the_message_says_which_file_to_put_where(server, here):
    stop(server)
    with refused(f"download_failed: http.*{here}/cache/yeh.csv"):
        load_dataset("lab")


def test_a_wrong_checksum_is_refused(server, here):
    CARD.write_text(CARD.read_text("utf-8").replace("/yeh.csv", "/yeh.yaml"), "utf-8")
    with refused(f"download_failed: http.*{here}/cache/yeh.csv"):
        load_dataset("lab")
    assert not (here / "cache/yeh.csv").exists()


def test_listing_downloads_nothing(server, here, capsys):
    assert main(["list", "dataset"]) == 0
    assert "709 rows; measured; MIT" in capsys.readouterr().out
    assert not (here / "cache").exists()
