"""A file of mixes goes in, and comes back with the answers beside it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import get_args

import pandas as pd
import streamlit as st

from concrete_bench.app.screens import show
from concrete_bench.app.screens.corrections import ENCODINGS
from concrete_bench.app.screens.rows import cell_text
from concrete_bench.app.uploads import stage
from concrete_bench.app.workspace import Workspace
from concrete_bench.prediction.answer_file import write_answers
from concrete_bench.prediction.predictor import Predictor
from concrete_bench.system.shell import option_words
from concrete_bench.tables.card import Decimal
from concrete_bench.tables.files import sheet_names
from concrete_bench.tables.layout import read_table
from concrete_bench.tables.values import ColumnReader

_SHOWN_ROWS = 200


@dataclass(frozen=True)
class _Options:
    """Each is the option of ``predict`` with that name."""

    sheet: str | None
    lower_bound: float | None
    decimal: Decimal | None
    encoding: str | None
    missing: str | None


def offer_mix_file(workspace: Workspace, predictor: Predictor) -> None:
    upload = st.file_uploader("Drop a table of mixes, with columns like those of the data set")
    if upload is None:
        show.note("For a table to fill in, press “Download this mix” under “One mix”.")
        return
    if (key := f"staged {upload.file_id}") not in st.session_state:
        source = stage(upload.name, upload.getvalue(), workspace.new_folder())
        st.session_state[key] = source, sheet_names(source)
    source, sheets = st.session_state[key]
    options = _choose_options(sheets)
    with st.spinner("Predicting"):
        answers, output, workbook = _answer(predictor, source, options)
    outside = int((answers["outside_domain"] != "").sum())
    unit = f", in {predictor.tested.unit}" * bool(predictor.tested.unit)
    count = f"Mixes predicted{unit}: {len(answers):,}. Outside the tested domain: {outside:,}."
    show.notice("warning" if outside else "success", count)
    st.download_button("Download the answers", workbook, output, type="primary", on_click="ignore")
    shown = answers.head(_SHOWN_ROWS).drop(columns="domain_margin").round(2).map(cell_text)
    show.table(shown.reset_index(names="line").rename(columns=_in_words), has_numbers=False)
    if len(shown) < len(answers):
        show.note(f"These are the first {len(shown)}. The download has them all.")
    show.bullets(answers.attrs["notes"])
    given = (option_words(name, str(value)) for name, value in vars(options).items() if value)
    arguments = ["predict", predictor.result.name, source.name, "--output", output]
    show.command(
        [*arguments, *(word for words in given for word in words), *workspace.options],
        "With your file in the working folder, this command gives the same:",
    )


def _in_words(column: str) -> str:
    return column[0].upper() + column[1:].replace("_", " ")


def _choose_options(sheets: list[str]) -> _Options:
    with st.container(horizontal=True):
        sheet = st.selectbox("Sheet", sheets) if len(sheets) > 1 else None
        level = st.selectbox(
            "Lower bound",
            (0.9, 0.95, 0.99),
            None,
            lambda level: f"Reached by {level:.0%} of results",
            placeholder="None",
        )
        unsaid = "Not stated"
        decimal = st.selectbox("Decimal mark", get_args(Decimal), None, placeholder=unsaid)
        encoding = st.selectbox(
            "Encoding of a text file", ENCODINGS, None, placeholder=unsaid, accept_new_options=True
        )
        missing = st.text_input("A value that means not measured") or None
    return _Options(sheet, level, decimal, encoding, missing)


# The screen is drawn again whenever a slider moves.
@lru_cache(maxsize=1)
def _answer(
    predictor: Predictor, source: Path, options: _Options
) -> tuple[pd.DataFrame, str, bytes]:
    table = read_table(source, options.sheet, options.encoding, are_to_predict=True)
    missing = [options.missing] if options.missing else []
    answers = predictor.predict(table, missing, options.decimal, lower_bound=options.lower_bound)
    output = source.with_name(f"{source.stem}_predicted.xlsx")
    write_answers(ColumnReader(table, decimal=options.decimal), answers, predictor.result, output)
    return answers, output.name, output.read_bytes()
