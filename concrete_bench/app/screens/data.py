"""The Data screen: upload a file or choose a data set, and see how it is read."""

from __future__ import annotations

from pathlib import Path

import pandas as pd
import streamlit as st

from concrete_bench.app.draft import Draft, draft_of_card, free_name, stage
from concrete_bench.app.screens import show
from concrete_bench.app.screens.choosing import choose_subject, rows_of, set_subject
from concrete_bench.app.screens.corrections import meaning_name, offer_corrections
from concrete_bench.app.screens.errors import show_error, show_user_errors
from concrete_bench.app.screens.show import show_cells, show_check, show_rows
from concrete_bench.app.screens.state import COMPARE, link_to, tab
from concrete_bench.app.workspace import Subject, Workspace
from concrete_bench.core.data.rows import Data
from concrete_bench.core.interfaces import Dataset
from concrete_bench.core.registry import registry
from concrete_bench.importer.card import read_card
from concrete_bench.importer.card_dataset import CardDataset, own_card
from concrete_bench.importer.proposal.settled import meaning_of
from concrete_bench.importer.values import summarise_column


def draw(workspace: Workspace) -> None:
    """Draw the Data screen, or the import that is in progress."""
    if draft := tab().draft:
        _show_draft(workspace, draft)
        return
    left, right = st.columns(2, gap="large")
    with left, show_user_errors():
        _offer_upload(workspace)
    with right.container(horizontal=True):
        subject = choose_subject(workspace, "Or choose a data set")
    if subject is None:
        show.heading("concrete_bench: from a spreadsheet to a mix worth casting")
        show.text(
            "Start with a spreadsheet of your mixes: a row for each mix or specimen, and a column "
            "for each ingredient, for the age and for the strength. Or try the built-in set yeh."
        )
    else:
        _show_subject(workspace, subject)
    show.note(f"Files and results are kept in {Path.cwd()}")


def _offer_upload(workspace: Workspace) -> None:
    # A new key empties the box, so that a file is read only once.
    key = f"upload {tab().versions.setdefault('upload', 0)}"
    if upload := st.file_uploader("Drop a table here: Excel, CSV, ARFF, ods or Parquet", key=key):
        source = stage(upload.name, upload.getvalue(), workspace.new_folder())
        draft = Draft(source, Path(source.name))
        for name in draft.datasets_at_destination[:1]:
            draft.start_update(name)
        tab().draft = draft
        tab().versions["upload"] += 1
        st.rerun()


def _show_subject(workspace: Workspace, subject: Subject) -> None:
    data = None
    with show_user_errors():
        data = rows_of(workspace, subject)
    if data is not None:
        show.heading(f"{data.name}: {len(data):,} results of {data.mix_count:,} mixes")
        if credit := ". ".join(filter(None, [data.citation, data.licence])):
            show.note(credit)
    with st.container(horizontal=True):
        if data is not None:
            link_to(COMPARE, "Compare models")
        if own_card(subject.name).is_file() and st.button("Correct the reading"):
            tab().draft = draft_of_card(subject.name)
            st.rerun()
    if subject.name in tab().imports:
        show.command(tab().imports[subject.name], "The command for this import:")
    if data is not None:
        left, right = st.columns([3, 2], gap="large")
        with left:
            _show_columns(data)
        with right:
            show_check(data)
        show_rows(data)


def _show_columns(data: Data) -> None:
    cls = registry().find(Dataset, data.name)
    if issubclass(cls, CardDataset):
        rows = [
            (c.header, meaning_name(meaning_of(c)), summarise_column(c, data))
            for c in read_card(cls.card).columns
        ]
        cells = pd.DataFrame(rows, columns=["Column", "Taken for", "Values read"])
    else:
        kinds = [
            (data.display_label(n), meaning_name(k)) for n, k in data.description.kinds.items()
        ]
        cells = pd.DataFrame(kinds, columns=["Column", "Taken for"])
    show.heading("Columns")
    show.table(cells, has_numbers=False)


def _show_draft(workspace: Workspace, draft: Draft) -> None:
    """Show how a file is read, with the controls to correct and accept that."""
    if draft.needs_consent:
        _ask_before_replacing(draft)
        return
    show.heading(f"How {draft.destination.name} is read")
    with st.spinner("Reading the file"):
        reading = draft.reading
    if reading.problem:
        show_error(reading.problem)
    if draft.updates:
        show.notice(
            "info",
            f"This changes the data set {draft.updates}. To keep that as it is, and add another "
            "sheet for instance, press “Read it as a new data set”.",
        )
    _offer_to_accept(workspace, draft)
    offer_corrections(draft)
    if reading.data is not None:
        show_check(reading.data)
    if reading.table is not None:
        show_cells(reading.table)


def _rerun_with(draft: Draft | None) -> None:
    """Set the tab's draft, and draw the screen again. It does not return."""
    tab().draft = draft
    st.rerun()


def _ask_before_replacing(draft: Draft) -> None:
    users = ", ".join(draft.datasets_at_destination)
    effect = f" Replacing it changes the data set {users}." if users else ""
    show.notice(
        "warning", f"The working folder has another file called {draft.destination}.{effect}"
    )
    with st.container(horizontal=True):
        if st.button("Keep both", type="primary"):
            _rerun_with(draft.as_new_data_set(free_name(draft.destination)))
        if st.button("Replace it"):
            draft.allow_replacing()
            _rerun_with(draft)
        if st.button("Cancel"):
            _rerun_with(None)


def _offer_to_accept(workspace: Workspace, draft: Draft) -> None:
    """Draw the data set's name and the buttons that save or cancel the import."""
    card = draft.reading.card
    was_simulated = card is not None and card.origin == "simulated"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = draft.updates or st.text_input(
            "Name of the data set",
            draft.suggested_name,
            key=f"name {draft.token}",
            persist_state="session",
            width=260,
        )
        title = show.label(f"Update {name}") if draft.updates else "Use this table"
        is_accepted = st.button(title, type="primary", disabled=draft.reading.data is None)
        if draft.updates and st.button("Read it as a new data set"):
            _rerun_with(draft.as_new_data_set(draft.destination))
        if st.button("Cancel"):
            _rerun_with(None)
        draft.is_simulated = st.checkbox(
            "The rows are simulated, not measured",
            draft.is_simulated,
            key=f"simulated {draft.token}",
            disabled=was_simulated,
            help="To take this mark off, read it as a new data set." if was_simulated else None,
        )
    if is_accepted:
        with show_user_errors():
            tab().imports[name] = draft.save(name)
            set_subject(workspace, Subject(name))
            _rerun_with(None)
