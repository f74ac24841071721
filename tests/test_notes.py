"""Layers pass notes as data, and each interface has its own words for their remedies."""

import ast
import copy
import json
import pickle
import re
from pathlib import Path

import pytest

from concrete_bench import Note, Remedy, UserError
from concrete_bench.app.wording import DESIGN_CONTROLS, app_text
from concrete_bench.notes import in_prose, in_python
from concrete_bench.terminal.commands import in_terminal, terminal_text
from helpers import ROOT

SOURCES = [*ROOT.glob("concrete_bench/**/*.py"), *ROOT.glob("plugins/**/*.py")]
ERROR = UserError(
    "It is not known.",
    Remedy("Say it", {"specimen": "cube 100"}),
    Remedy("Or run", {"validator": "by_mix"}, "run"),
    Remedy("Or import", {"update": True, "tested_at": 28}, "import", "my lab.csv"),
    code="no_specimen",
    lines=[4, 5],
)


def test_each_interface_spells_a_setting_in_its_own_way():
    assert terminal_text(ERROR.note).splitlines() == [
        'It is not known. Say it: --specimen "cube 100"',
        "Or run: run with validator=by_mix",
        'Or import: concrete-bench import "my lab.csv" --update --tested-at 28',
    ]
    in_app = app_text(ERROR.note, DESIGN_CONTROLS)
    assert re.findall("“(.*?)”", in_app) == [
        "The table's specimens",
        "Test on",
        "Correct the reading",
        "Age in days, if in no column",
    ]
    assert "specimen='cube 100'" in str(ERROR)
    assert "run_study(..., validator='by_mix')" in str(ERROR)
    for text in (str(ERROR), in_app, ERROR.note.after("")):
        assert "--" not in text
        assert "concrete-bench" not in text


@pytest.mark.parametrize(
    ("remedy", "terminal", "python"),
    [
        (Remedy("Do", command="run"), "Do.", "Do."),
        (Remedy("Do", {"air": None}), "Do (option: --air).", "Do (keyword: air)."),
        (Remedy("Do", {"seed": None}, "run"), "Do (option: seed).", "Do (keyword: seed)."),
        (
            Remedy("Do", {"dataset": "lab"}, "run"),
            "Do: concrete-bench run dataset=lab",
            "Do: run_study(dataset='lab').",
        ),
        (
            Remedy("Do", {"model.a": "w.csv", "model.b": 2}),
            "Do: run with model.a=w.csv model.b=2",
            "Do: overrides=['model.a=w.csv', 'model.b=2'].",
        ),
        (
            Remedy("Do", {"output_dir": "other"}, "report"),
            "Do: concrete-bench report --output-dir other",
            "Do: Study.write_report().",
        ),
        (
            Remedy("Do", {"update": True}, "import"),
            "Do: import its file again with --update",
            "Do.",
        ),
        (
            Remedy("Do", {"update": True, "sheet": None}, "import", "private/lab.csv"),
            "Do: concrete-bench import private/lab.csv --update --sheet VALUE",
            "Do (import lab.csv again).",
        ),
    ],
)
def test_only_what_works_when_pasted_is_worded_as_a_command(remedy, terminal, python):
    assert (in_terminal(remedy), in_python(remedy)) == (terminal, python)
    assert re.fullmatch(r"Do( \(import lab.csv again\))?\.", in_prose(remedy))


def test_any_value_of_a_setting_can_be_stored():
    stored = Note("No file.", remedies=[Remedy("Name it", {"model.file": Path("w.csv")})]).to_dict()
    (remedy,) = Note.from_dict(json.loads(json.dumps(stored))).remedies
    assert remedy.settings == {"model.file": "w.csv"}


@pytest.mark.parametrize(
    "journey",
    [
        copy.deepcopy,
        lambda note: pickle.loads(pickle.dumps(note)),
        lambda note: pickle.loads(pickle.dumps(UserError(note))).note,
        lambda note: Note.from_dict(note.to_dict()),
    ],
)
def test_a_note_keeps_its_data_on_the_way(journey):
    arrived = journey(ERROR.note)
    assert (arrived.code, arrived.lines, arrived.remedies) == (
        "no_specimen",
        (4, 5),
        ERROR.remedies,
    )
    assert terminal_text(arrived) == terminal_text(ERROR.note)


def nodes(kind, outside=()):
    """Yield the file's name and each syntax node of a kind, skipping the folders in ``outside``."""
    for path in SOURCES:
        if not set(outside) & set(path.parts):
            tree = ast.parse(path.read_text("utf-8"))
            yield from ((path.name, node) for node in ast.walk(tree) if isinstance(node, kind))


def test_every_error_that_is_worded_here_has_a_code():
    uncoded = [
        (file, call.lineno)
        for file, call in nodes(ast.Call)
        if ast.unparse(call.func) in ("UserError", "UnavailableError", "NoTargetError")
        if isinstance(call.args[0], ast.Constant | ast.JoinedStr)
        if "code" not in [keyword.arg for keyword in call.keywords]
    ]
    assert uncoded == []


def test_no_flag_is_spelt_below_the_command_line():
    # The supplement's README is a list of commands, and a page's style has a property of this form.
    allowed = ("--with ", "--ems")
    flags = [
        (file, text.lineno)
        for file, text in nodes(ast.Constant, outside=("cli", "terminal"))
        if isinstance(text.value, str) and re.search(r"(?<![\w-])--[a-z]", text.value)
        if not any(word in text.value for word in allowed)
    ]
    assert flags == []
