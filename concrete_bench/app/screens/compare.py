"""The Compare screen: choose models, run them, and read the outcome."""

from __future__ import annotations

from collections.abc import Sequence

import streamlit as st
import yaml

from concrete_bench.app.links import MLFLOW, REPORT
from concrete_bench.app.screens import show
from concrete_bench.app.screens.choosing import choose_subject, rows_of
from concrete_bench.app.screens.errors import show_error, show_user_errors
from concrete_bench.app.screens.progress import show_progress
from concrete_bench.app.screens.state import DESIGN, PREDICT, link_to
from concrete_bench.app.wording import RUN_CONTROLS, app_text
from concrete_bench.app.workspace import Subject, Workspace
from concrete_bench.core.comparison.ranking import Comparison, display_name
from concrete_bench.core.config.presets import packaged, presets
from concrete_bench.core.data.rows import Data
from concrete_bench.core.interfaces import Model, Validator
from concrete_bench.core.registry import registry
from concrete_bench.notes import Note
from concrete_bench.report.interface import Text
from concrete_bench.report.outline import OPENING
from concrete_bench.report.parts import reports
from concrete_bench.report.text_tables import legend_of, ranking_table

_VALIDATORS = {
    "by_mix": "Mixes that the model has never seen",
    "by_study": "Studies that the model has never seen",
    "by_date": "Batches that were cast later",
    "kfold": "Shuffled rows, as in most papers (flatters)",
}
_MODEL_COLUMNS, _MOST_REPEATS = 3, 10


def draw(workspace: Workspace) -> None:
    """Draw the Compare screen."""
    if workspace.is_sweeping:
        show_progress(workspace)
        return
    with st.columns(2)[0].container(horizontal=True):
        subject = choose_subject(workspace)
    if (data := rows_of(workspace, subject)) is None or subject is None:
        return
    _show_ending(workspace, subject, data)
    if comparisons := workspace.comparisons(data):
        _show_rankings(workspace, comparisons)
    elif workspace.study and (
        old := _of_this_data_set(workspace, data, workspace.study.superseded)
    ):
        reasons = "; ".join(dict.fromkeys(old.values()))
        show.notice("info", f"Earlier runs are SUPERSEDED: {reasons}. Start again to renew them.")
    if workspace.sweep and workspace.sweep_subject == subject:
        show.command(workspace.sweep.arguments, "The command for the last comparison:")
    with st.container(border=True):
        show.heading("Compare more models" if comparisons else "Choose the models to compare")
        _offer_sweep(workspace, subject, data)


def _of_this_data_set(workspace: Workspace, data: Data, reasons: dict[str, str]) -> dict[str, str]:
    """Return those ``reasons``, which are by run name, whose runs are on this data set."""
    requests = {name: workspace.store.request(name) for name in reasons}
    return {
        name: reasons[name]
        for name, r in requests.items()
        if r and r.spec.dataset.name == data.name
    }


def _show_ending(workspace: Workspace, subject: Subject, data: Data) -> None:
    """Show that the last sweep was cancelled, or why it or any run on the data failed."""
    sweep = workspace.sweep if workspace.sweep_subject == subject else None
    if sweep and sweep.was_stopped:
        show.notice("info", "Cancelled. Finished runs are kept, and Start does the rest.")
    if sweep and sweep.has_failed:
        for error in sweep.errors:
            show_error(error)
    elif workspace.study:
        for name, cause in _of_this_data_set(workspace, data, workspace.study.failures).items():
            show_error(Note.of(cause).after(f"FAILED {name}: "))


def _offer_sweep(workspace: Workspace, subject: Subject, data: Data) -> None:
    """Draw a sweep's settings and the button that starts it."""
    models = _choose_models(data)
    left, middle, right = st.columns(3)
    is_possible = {"by_study": data.study is not None, "by_date": data.date is not None}
    tests = [
        t for t in _VALIDATORS if t in registry().names(Validator) and is_possible.get(t, True)
    ]
    validator = left.selectbox(
        RUN_CONTROLS["validator"],
        tests,
        format_func=_VALIDATORS.__getitem__,
        key="validator",
        persist_state="session",
    )
    tuning = middle.selectbox(
        RUN_CONTROLS["tuning"],
        sorted(presets("tuning"), key=lambda name: name != "none"),
        key="tuning",
        persist_state="session",
        help="Searches each model's options within the training rows. It takes longer.",
    )
    repeats = right.selectbox(
        "Repeats",
        range(1, _MOST_REPEATS + 1),
        key="repeats",
        persist_state="session",
        help="Each repeat splits the mixes in another way, which steadies the ranking.",
    )
    pool = st.multiselect(
        RUN_CONTROLS["pool"],
        [name for name in workspace.dataset_names() if name != subject.name],
        placeholder="No other data set",
        key=f"pool of {subject.name}",
        persist_state="session",
        help="Borrows their mixes, as those of other laboratories. It helps most if yours are few.",
    )
    if st.button("Start", type="primary", disabled=not models):
        overrides = [f"model={','.join(models)}", f"validator={validator}"]
        if tuning != "none":
            overrides.append(f"tuning={tuning}")
        if pool:
            overrides.append(f"pool=[{','.join(pool)}]")
        if repeats > 1:
            overrides.append(f"repeats={repeats}")
        if len(models) * repeats > 1:
            overrides.append("hydra/launcher=joblib")
        workspace.start_sweep(subject, overrides)
        st.rerun()


def _choose_models(data: Data) -> list[str]:
    """Draw a check box for each model, and return the ticked ones.

    The models of ``experiment=compare`` come first, and are ticked at the start.
    """
    experiment = yaml.safe_load((packaged("experiments") / "compare.yaml").read_bytes())
    usual, installed = experiment["hydra"]["sweeper"]["params"]["model"].split(","), registry()
    names = dict.fromkeys([*usual, *installed.names(Model)])
    chosen, places = [], st.columns(_MODEL_COLUMNS, gap="small")
    places = [place.container(gap="xxsmall") for place in places]
    for position, name in enumerate(names):
        cls = installed.find(Model, name)
        objection, about = cls.objection(data), (cls.__doc__ or name).strip().partition("\n")[0]
        is_ticked = places[position % _MODEL_COLUMNS].checkbox(
            show.label(display_name(Model, name, data)),
            name in usual and not objection,
            key=f"model {name} {bool(objection)}",
            persist_state="session",
            disabled=bool(objection),
            help=f"It {objection}." if objection else about,
        )
        if is_ticked:
            chosen.append(name)
    return chosen


def _show_rankings(workspace: Workspace, comparisons: Sequence[Comparison]) -> None:
    """Show the report's verdict, the links onwards, and each comparison's ranking."""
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
        # The verdict above already names the erratic models.
        show.bullets(app_text(note) for note in board.notes if note not in comparison.erratic_notes)
    show.note(" ".join(["RMSE and MAE are errors: less is better.", *legend_of(comparisons)]))


def _offer_report(workspace: Workspace) -> None:
    """Draw a link to the report, or a button that writes it, as after a cancelled sweep."""
    assert workspace.study
    if workspace.study.has_current_report:
        st.link_button("Open the report", REPORT)
    elif st.button("Write the report"):
        with show_user_errors(), st.spinner("Writing the report", show_time=True):
            workspace.study.write_report()
            st.rerun()
