"""Word remedies for the app, by naming the screen and the control for each setting."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

from concrete_bench.design.request import DesignRequest
from concrete_bench.notes import Note, Remedy

#: The title of each control for an uploaded file, by its setting.
FILE_CONTROLS = {
    "specimen": "Specimens that were tested",
    "convert_to": "Convert the strengths to",
    "tested_at": "Age in days, if in no column",
    "amounts": "Unit of amounts that name none",
    "decimal": "Decimal mark",
    "dates": "Order in dates",
    "missing": "A value that means not measured",
    "encoding": "Encoding of a text file",
    "sheet": "Sheet",
    "blanks": "Its blanks",
    "basis": "Its figure is",
    "age": "The age",
    "read_as": "Read it as",
    "interpolated": "Interpolated results",
    "zero_strength": "A strength of 0 is",
}
DESIGN_CONTROLS = {name: str(field.title) for name, field in DesignRequest.model_fields.items()}
RUN_CONTROLS = {
    "dataset.target": "What to predict",
    "validator": "Test on",
    "tuning": "Tuning",
    "pool": "Also learn from",
}
_OF_A_COLUMN = {"column", "unit", "ignore", "target"}


def app_text(text: str, controls: Mapping[str, str] = FILE_CONTROLS) -> str:
    """Word a note for the screen that has these ``controls``. Other text stays as it is."""
    return Note.of(text).in_words(partial(_in_app, controls=controls))


def _in_app(remedy: Remedy, controls: Mapping[str, str]) -> str:
    """Return a remedy's advice, followed by where in the app to follow it."""
    steps = []
    if remedy.command == "import":
        steps, controls = ["under Data, press “Correct the reading”"], FILE_CONTROLS
    elif remedy.command in ("run", "report"):
        steps, controls = ["go to Compare"], RUN_CONTROLS
    titles = [f"“{controls[name]}”" for name in remedy.settings if name in controls]
    if controls is FILE_CONTROLS and _OF_A_COLUMN & set(remedy.settings):
        titles.append("the lists beside the column")
    if titles:
        steps.append(f"see {' and '.join(titles)}")
    return f"{remedy.advice}: {', and '.join(steps)}." if steps else f"{remedy.advice}."
