"""The controls that correct how a file is read: one for each setting of ``import``."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import get_args

import streamlit as st

from concrete_bench import columns
from concrete_bench.app.draft import Draft
from concrete_bench.app.screens import show
from concrete_bench.app.screens.state import bind_widget
from concrete_bench.app.wording import FILE_CONTROLS
from concrete_bench.concrete.materials import read_materials
from concrete_bench.importer.card import Column, DateOrder, Decimal, Interpolated
from concrete_bench.importer.proposal.questions import MISSING, Question
from concrete_bench.importer.proposal.settled import meaning_of
from concrete_bench.importer.values import summarise_column

_MEANING_NAMES = {
    **{name: name.replace("_", " ").capitalize() for name in columns.INGREDIENTS},
    "addition": "Another addition",
    "ingredient": "An ingredient of unknown class",
    columns.WATER_BINDER: "Water/binder ratio",
    "derived": "Worked out from other inputs",
    "property": "Property of a material",
    columns.AGE: "Age",
    columns.SPECIMEN: "Shape of the specimen",
    "condition": "Condition of curing or testing",
    "compressive": "Predict: compressive strength",
    "splitting": "Predict: splitting strength",
    "flexural": "Predict: flexural strength",
    "target": "Predict: another result",
    "mix": "Tells which rows are one mix",
    "study": "Study or source",
    "test": "Kind of test",
    "date": "Day of casting",
    "result": "Not used: a result",
    "label": "Not used: a label",
}
_ANSWER_NAMES = {
    "above": "A blank repeats the value above",
    "before-replacement": "The amount before anything replaced it",
    "after-replacement": "The amount that is in the mix",
    "total": "The total, with the others in it",
    "added": "Added besides the moisture",
    "effective": "Effective, with the moisture in it",
    "binder": "A share of all the binder",
    "cement": "A share of the cement",
    "volume": "A share of the concrete's volume",
    "zero": "A blank is none",
    MISSING: "Not measured",
    "measured": "Measured",
    "drop": "Leave them out",
    "keep": "Keep them",
    "point": "Decimal point",
    "comma": "Decimal comma",
}
UNITS = (
    "kg/m³",
    "lb/yd³",
    "l/m³",
    "gal/yd³",
    "oz/cwt",
    "%",
    "MPa",
    "psi",
    "ksi",
    "kgf/cm²",
    "days",
    "hours",
    "mm",
)
SPECIMENS = ("cube 150", "cube 100", "cube 50", "cylinder 150x300", "cylinder 100x200")
ENCODINGS = ("utf-8", "cp1252", "cp1250", "cp1251", "cp1254", "cp1256", "gb18030", "cp932")
# For each setting of the whole file: the usual answers, and whether another may be typed.
_FILE_SETTINGS: dict[str, tuple[Sequence[str], bool]] = {
    "specimen": (SPECIMENS, True),
    "convert_to": (("cylinder", "cube", "none"), False),
    "tested_at": (tuple(map(str, columns.USUAL_AGES)), False),
    "amounts": ((*UNITS[:2], "batch"), False),
    "decimal": (get_args(Decimal), False),
    "dates": (get_args(DateOrder), False),
    "missing": (("-1", "-999", "999"), True),
    "interpolated": (get_args(Interpolated), False),
    "encoding": (ENCODINGS, True),
}
_WIDTHS, _COLUMNS_A_PAGE = [5, 4, 2, 5], 40


def offer_corrections(draft: Draft) -> None:
    """Draw the importer's questions, then the other columns, then the file's settings."""
    reading, doubts = draft.reading, _doubts(draft)
    if doubts:
        show.heading("Please check these")
        show.note("Each list shows our proposal. Change any that is wrong.")
    for question in doubts:
        with st.container(border=True, gap="xsmall"):
            if question.option == "column":
                show.notice("warning", f"{question.key}: {question.reason}")
                _column_row(draft, question)
            else:
                show.notice("warning", question.reason[:1].upper() + question.reason[1:])
                _question_row(draft, question)
    shown = {(question.option, question.key) for question in doubts}
    if len(draft.sheets) > 1 and ("sheet", "") not in shown:
        sheet = reading.card and reading.card.sheet
        _question_row(draft, Question("sheet", "", "", sheet or "", tuple(draft.sheets)))
    if reading.table is not None:
        questions = [
            Question("column", header, "", "", place=f"column {position}")
            for position, header in enumerate(reading.table.cells, 1)
            if ("column", header) not in shown
        ]
        show.heading("The other columns" if doubts else "Columns")
        with st.container(gap="xsmall"):
            for question in _page_of(questions):
                _column_row(draft, question)
    with st.expander("More about the file", expanded=reading.table is None):
        places = st.columns(4)
        options = (option for option in _FILE_SETTINGS if (option, "") not in shown)
        for position, option in enumerate(options):
            with places[position % len(places)]:
                title, (choices, is_open) = FILE_CONTROLS[option], _FILE_SETTINGS[option]
                _ask(draft, Question(option, "", "", ""), title, choices, is_open, is_titled=True)


def meaning_name(meaning: str) -> str:
    """Return the display name of a column's meaning, which may be any material."""
    return _MEANING_NAMES.get(meaning) or meaning.replace("_", " ").capitalize()


def _doubts(draft: Draft) -> list[Question]:
    """Return the open questions and the answered ones, in the order in which they arose."""
    reading = draft.reading
    open_topics = {(question.option, question.key) for question in reading.questions}
    return [
        question
        for topic, question in draft.asked.items()
        if topic in open_topics or topic in draft.answered or reading.card is None
    ]


def _page_of(questions: list[Question]) -> list[Question]:
    """Return the questions to show. If there are many, draw a list that chooses a page."""
    if len(questions) <= _COLUMNS_A_PAGE:
        return questions
    start = st.selectbox(
        "Columns to show",
        range(0, len(questions), _COLUMNS_A_PAGE),
        format_func=lambda start: f"From {questions[start].key}",
    )
    return questions[start : start + _COLUMNS_A_PAGE]


def _question_row(draft: Draft, question: Question) -> None:
    """Draw a question that is not about a column's meaning, with its list of answers."""
    left, right = st.columns([_WIDTHS[0], sum(_WIDTHS[1:])], vertical_alignment="center")
    right = right.columns([sum(_WIDTHS[1:3]), _WIDTHS[3]])[0]
    usual = _FILE_SETTINGS.get(question.option, ((MISSING, "0"), True))[0]
    usual = () if question.option == "age" else usual
    with left:
        show.text(FILE_CONTROLS[question.option])
    with right:
        title = f"Answer for {question.key or question.option}"
        _ask(draft, question, title, question.choices or usual, not question.choices)


def _ask(
    draft: Draft,
    question: Question,
    title: str,
    choices: Sequence[str],
    is_open: bool,
    is_titled: bool = False,
) -> None:
    """Draw the list of answers to a question. If it ``is_open``, another may be typed."""
    answer = draft.answered.get((question.option, question.key), question).proposal
    names = {} if question.option == "sheet" else _ANSWER_NAMES
    _selectbox(
        f"{draft.token} {question.option} {question.key}",
        title,
        choices,
        answer,
        lambda chosen: draft.answer(question, chosen),
        lambda choice: names.get(choice, choice),
        is_open,
        is_titled,
        _as_read(draft).get(question.option) or "Not stated",
    )


def _as_read(draft: Draft) -> dict[str, str | None]:
    """Return the import settings as the file or its earlier card gives them, for the controls."""
    card, data = draft.reading.card, draft.reading.data
    if card is None or data is None:
        return {}
    return {
        "specimen": ", ".join(sorted({column.specimen for column in card.columns} - {""})),
        "convert_to": card.convert_to,
        "tested_at": f"{data.tested_age:g}" if data.tested_age else None,
        "decimal": card.decimal,
        "missing": ", ".join(card.missing),
        "interpolated": card.interpolated,
        "encoding": card.encoding,
    }


def _column_row(draft: Draft, question: Question) -> None:
    """Draw a column's header, the lists for its meaning and unit, and the values read."""
    reading, header = draft.reading, question.key
    entries = reading.card.columns if reading.card else ()
    column: Column | None = next((c for c in entries if c.header == header), None)
    meaning, _, answered_unit = draft.answered.get(("column", header), question).proposal.partition(
        ":"
    )
    if column and not meaning:
        meaning = meaning_of(column)
    meaning, unit = (
        {"ignore": "label"}.get(meaning, meaning),
        column.unit if column else answered_unit,
    )

    materials = read_materials().classes

    def correct(new: str | None) -> None:
        # A saved unit may be the user's own word, which the header would not bring back.
        is_kept = bool(draft.updates) and meaning in materials and new in materials
        draft.answer(question, new and f"{new}:{unit if is_kept else answered_unit}".rstrip(":"))

    places = st.columns(_WIDTHS, vertical_alignment="center")
    with places[0]:
        show.text(header)
    with places[1]:
        _selectbox(
            f"{draft.token} meaning {header}",
            f"Meaning of {header}",
            list(dict.fromkeys([*_MEANING_NAMES, *sorted(materials)])),
            meaning,
            correct,
            meaning_name,
        )
    has_unit = column is None or (column.is_input and not column.text) or column.role == "target"
    with places[2]:
        if meaning and has_unit:
            _selectbox(
                f"{draft.token} unit {header}",
                f"Unit of {header}",
                UNITS,
                unit,
                lambda new: draft.answer(question, f"{meaning}:{new or ''}".rstrip(":")),
                is_open=True,
                placeholder="No unit",
            )
    with places[3]:
        values = (
            summarise_column(column, reading.data) if column and reading.data is not None else ""
        )
        show.note(values)


def _selectbox(
    name: str,
    title: str,
    choices: Sequence[str],
    current: str,
    on_choice: Callable[[str | None], None],
    name_of: Callable[[str], str] = str,
    is_open: bool = False,
    is_titled: bool = False,
    placeholder: str = "Not stated",
) -> None:
    """Draw a drop-down list that shows ``current``, and calls ``on_choice`` on a change."""
    options = list(dict.fromkeys([*choices, *filter(None, [current])]))
    st.selectbox(
        show.label(title),
        options,
        options.index(current) if current else None,
        name_of,
        accept_new_options=is_open,
        placeholder=placeholder,
        label_visibility="visible" if is_titled else "collapsed",
        **bind_widget(name, current or None, on_choice),
    )
