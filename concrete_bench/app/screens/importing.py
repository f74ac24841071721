"""A dropped file, from the question of its name to its acceptance."""

from __future__ import annotations

import streamlit as st

from concrete_bench.app.draft import Draft
from concrete_bench.app.screens import show
from concrete_bench.app.screens.choosing import take_up
from concrete_bench.app.screens.corrections import offer_corrections
from concrete_bench.app.screens.rows import show_cells, show_check
from concrete_bench.app.screens.state import tab
from concrete_bench.app.screens.troubles import plainly, refuse
from concrete_bench.app.uploads import free_name
from concrete_bench.app.workspace import Subject, Workspace


def show_draft(workspace: Workspace, draft: Draft) -> None:
    if draft.must_ask:
        _ask_before_replacing(draft)
        return
    show.heading(f"How {draft.place.name} is read")
    with st.spinner("Reading the file"):
        reading = draft.reading
    if reading.problem:
        refuse(reading.problem)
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


def _go_on_with(draft: Draft | None) -> None:
    tab().draft = draft
    st.rerun()


def _ask_before_replacing(draft: Draft) -> None:
    users = ", ".join(draft.cards_of_its_place)
    effect = f" Replacing it changes the data set {users}." * bool(users)
    show.notice("warning", f"The working folder has another file called {draft.place}.{effect}")
    with st.container(horizontal=True):
        if st.button("Keep both", type="primary"):
            _go_on_with(draft.as_new_data_set(free_name(draft.place)))
        if st.button("Replace it"):
            draft.allow_replacing()
            _go_on_with(draft)
        if st.button("Cancel"):
            _go_on_with(None)


def _offer_to_accept(workspace: Workspace, draft: Draft) -> None:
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
            _go_on_with(draft.as_new_data_set(draft.place))
        if st.button("Cancel"):
            _go_on_with(None)
        draft.is_simulated = st.checkbox(
            "The rows are simulated, not measured",
            draft.is_simulated,
            key=f"simulated {draft.token}",
            disabled=was_simulated,
            help="To take this mark off, read it as a new data set." if was_simulated else None,
        )
    if is_accepted:
        with plainly():
            tab().imports[name] = draft.save(name)
            take_up(workspace, Subject(name))
            _go_on_with(None)
