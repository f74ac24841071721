"""A running comparison: how far it has come, and the way to cancel it."""

from __future__ import annotations

import streamlit as st

from concrete_bench.app.jobs import Progress
from concrete_bench.app.screens import show
from concrete_bench.app.workspace import Workspace


@st.fragment(run_every=1)
def show_progress(workspace: Workspace) -> None:
    sweep = workspace.sweep
    if sweep is None or workspace.swept is None or not sweep.is_running:
        st.rerun()
    progress, (minutes, seconds) = Progress.of(sweep.output), divmod(int(sweep.seconds), 60)
    show.heading(f"Comparing models on {workspace.swept.name}")
    count = f"{len(progress.ended)} of {progress.total} runs done, " * bool(progress.total)
    # The report is the last step.
    share = len(progress.ended) / ((progress.total or 0) + 1)
    st.progress(share, f"{count}{minutes} min {seconds} s so far")
    show.text(progress.activity)
    if st.button("Cancel"):
        sweep.stop()
        st.rerun()
    show.note("It goes on if you close this tab, and stops if you stop the app.")
    show.command(sweep.arguments)
    show.bullets(progress.ended)
