"""Show a running comparison's progress, with a button that cancels it."""

from __future__ import annotations

import streamlit as st

from concrete_bench.app.jobs import Progress
from concrete_bench.app.screens import show
from concrete_bench.app.workspace import Workspace


@st.fragment(run_every=1)
def show_progress(workspace: Workspace) -> None:
    """Show the sweep's progress every second, and draw the whole screen again when it ends."""
    sweep = workspace.sweep
    if sweep is None or workspace.sweep_subject is None or not sweep.is_running:
        st.rerun()
    progress, (minutes, seconds) = sweep.progress, divmod(int(sweep.seconds), 60)
    show.heading(f"Comparing models on {workspace.sweep_subject.name}")
    count = f"{len(progress.ended)} of {progress.to_fit} runs done, " if progress.to_fit else ""
    # The report is the last step.
    share = len(progress.ended) / ((progress.to_fit or 0) + 1)
    st.progress(share, f"{count}{minutes} min {seconds} s so far")
    show.text(_activity(progress))
    if st.button("Cancel"):
        sweep.stop()
        st.rerun()
    show.note("It goes on if you close this tab, and stops if you stop the app.")
    show.command(sweep.arguments)
    show.bullets(
        f"{name}: FAILED" if took is None else f"{name}: done in {took:.1f} s"
        for name, took in progress.ended.items()
    )


def _activity(progress: Progress) -> str:
    if progress.to_fit is None:
        return "Reading the table and planning the runs"
    if len(progress.ended) == progress.to_fit:
        return "Writing the report"
    return (
        "; ".join(f"{name}: {doing}" for name, doing in progress.activities.items()) or "Starting"
    )
