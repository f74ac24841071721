"""The verdict and the ranking of a data set's runs, as the report and the command give them."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st

from concrete_bench.app.links import MLFLOW, REPORT
from concrete_bench.app.screens import show
from concrete_bench.app.screens.state import DESIGN, PREDICT, link_to
from concrete_bench.app.screens.troubles import plainly
from concrete_bench.app.workspace import Workspace
from concrete_bench.report.items import Text
from concrete_bench.report.leaderboard import legend_of, ranking_table
from concrete_bench.report.outline import OPENING
from concrete_bench.report.parts import reports
from concrete_bench.results.comparison import Comparison


def show_leaderboards(workspace: Workspace, comparisons: Sequence[Comparison]) -> None:
    for report in (report for report in reports() if report.order < OPENING):
        for item in (i for i in report.for_study(comparisons) if isinstance(i, Text)):
            if item.title:
                show.heading(item.title)
            show.text(item.body)
    with st.container(horizontal=True):
        link_to(PREDICT, "Predict a mix")
        link_to(DESIGN, "Design a mix")
        _offer_report(workspace)
        st.link_button("Open MLflow", MLFLOW)
    for comparison in comparisons:
        board = ranking_table(comparison)
        cells = board.cells.rename(columns={m.name: m.name.upper() for m in comparison.metrics()})
        cells["model"] = [comparison.display_names[label] for label in cells["model"]]
        show.heading(board.title)
        show.table(cells)
        # The verdict has said those.
        show.bullets(note for note in board.notes if note not in comparison.erratic_notes)
    show.note(" ".join(["RMSE and MAE are errors: less is better.", *legend_of(comparisons)]))


def _offer_report(workspace: Workspace) -> None:
    """A comparison that was cancelled has not reached the report."""
    assert workspace.study
    if workspace.study.has_current_report:
        st.link_button("Open the report", REPORT)
    elif st.button("Write the report"):
        with plainly(), st.spinner("Writing the report", show_time=True):
            workspace.study.write_report()
            st.rerun()
