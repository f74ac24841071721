"""The drop-down lists that choose the data set, run and laboratory which a screen is about."""

from __future__ import annotations

from contextlib import suppress

import streamlit as st

from concrete_bench.app.calculator import Calculator
from concrete_bench.app.screens import show
from concrete_bench.app.screens.progress import show_progress
from concrete_bench.app.screens.state import COMPARE, DATA, bind_widget, link_to, tab
from concrete_bench.app.wording import DESIGN_CONTROLS, app_text
from concrete_bench.app.workspace import Subject, Workspace
from concrete_bench.columns import DISPLAY_NAMES
from concrete_bench.core.comparison.lookup import best_of
from concrete_bench.core.data.rows import Data
from concrete_bench.core.data.studies import NEW_STUDY, study_names
from concrete_bench.core.interfaces import Dataset
from concrete_bench.core.registry import registry
from concrete_bench.core.store.result import Result, production_notes
from concrete_bench.errors import UserError
from concrete_bench.importer.card_dataset import own_card
from concrete_bench.importer.load import NotDownloadedError
from concrete_bench.report.numbers import number_text


def set_subject(workspace: Workspace, subject: Subject | None) -> None:
    """Make a data set the current one, for this tab and for new tabs."""
    tab().subject = workspace.last_subject = subject


def choose_subject(workspace: Workspace, title: str = "Data set") -> Subject | None:
    """Draw the lists of data sets and targets, and return the choice.

    A new tab starts with what was last chosen, run or imported.
    """
    names = workspace.dataset_names()
    subject = tab().subject or workspace.last_subject or _latest(workspace, names)
    subject = tab().subject = subject if subject and subject.name in names else None
    name = subject and subject.name
    st.selectbox(
        title,
        names,
        names.index(name) if name else None,
        lambda name: name if own_card(name).is_file() else f"{name} (built in)",
        placeholder="Choose a data set",
        **bind_widget("data set", name, lambda chosen: set_subject(workspace, _named(chosen))),
    )
    return subject and _choose_target(workspace, subject)


def _named(name: str | None) -> Subject | None:
    return Subject(name) if name else None


def _latest(workspace: Workspace, names: list[str]) -> Subject | None:
    """Return the data set of the latest run, or else the first that was imported."""
    outcomes = workspace.store.outcomes()
    known = [outcome.request.spec.dataset.name for outcome in reversed(outcomes)]
    known += [name for name in names if own_card(name).is_file()]
    return _named(next((name for name in known if name in names), None))


def _choose_target(workspace: Workspace, subject: Subject) -> Subject:
    targets: tuple[str, ...] = ()
    with suppress(UserError):  # Loading it will name the cause.
        targets = registry().find(Dataset, subject.name).about().targets
    if subject.target not in targets[1:]:
        subject = tab().subject = Subject(subject.name)
    if len(targets) > 1:
        name, target = subject.name, subject.target or targets[0]
        st.selectbox(
            "What to predict",
            targets,
            targets.index(target),
            lambda target: DISPLAY_NAMES.get(target, target),
            **bind_widget(
                f"target of {name}", target, lambda new: set_subject(workspace, Subject(name, new))
            ),
        )
    return subject


def rows_of(workspace: Workspace, subject: Subject | None) -> Data | None:
    """Return the data set's rows; or show what the user must do first, and return None."""
    if subject is None:
        show.notice("info", "There is no data set yet. Drop a file, or choose a built-in set.")
        link_to(DATA, "Go to Data")
        return None
    try:
        data = workspace.data(subject)
    except NotDownloadedError as error:
        show.notice("info", f"{subject.name} is not on this computer yet. It is at {error.url}")
        if not st.button("Download it", type="primary"):
            return None
        with st.spinner("Downloading"):
            workspace.data(subject, may_download=True)
        st.rerun()
    if data.simulated:
        show.notice(
            "warning", "These rows are SIMULATED, and so is every answer that comes of them."
        )
    return data


def choose_calculator(workspace: Workspace) -> Calculator | None:
    """Draw the lists of data sets, runs and laboratories, and load the choice, if there is one."""
    left, right = st.columns(2)
    with left.container(horizontal=True):
        subject = choose_subject(workspace)
    if (data := rows_of(workspace, subject)) is None or subject is None:
        return None
    runs = _usable_runs(workspace, data)
    if not runs and workspace.is_sweeping:
        show_progress(workspace)
    elif not runs:
        show.notice(
            "info", "No model has been fitted to the table as it is now. Compare some first."
        )
        link_to(COMPARE, "Go to Compare")
    if not runs:
        return None
    names = list(runs)
    name = tab().runs.get(subject, "")
    name = name if name in runs else names[0]
    right.selectbox(
        "Model",
        names,
        names.index(name),
        lambda name: runs[name][1],
        **bind_widget(
            f"run on {subject}", name, lambda chosen: tab().runs.update({subject: chosen})
        ),
    )
    study = _choose_study(data)
    with st.spinner("Loading the model"):
        calculator = workspace.calculator(runs[name][0], study)
    for note in production_notes(calculator.predictor.result):
        show.notice("warning", app_text(note))
    return calculator


def _choose_study(data: Data) -> str | None:
    """Draw the list of a data set's studies, if it has several. None stands for a new one."""
    if not (names := study_names(data)):
        return None
    chosen = tab().studies.get(data.name)
    chosen, choices = chosen if chosen in names else NEW_STUDY, [NEW_STUDY, *names]
    st.selectbox(
        DESIGN_CONTROLS["study"],
        choices,
        choices.index(chosen),
        lambda name: "A new one, of which no result is known" if name == NEW_STUDY else name,
        help="Laboratories get different results from one mix. The answers are for this one.",
        **bind_widget(
            f"study of {data.name}", chosen, lambda new: tab().studies.update({data.name: new})
        ),
    )
    return None if chosen == NEW_STUDY else chosen


def _usable_runs(workspace: Workspace, data: Data) -> dict[str, tuple[Result, str]]:
    """Return each run and its description, by name. The run that ``best`` means comes first."""
    runs: dict[str, tuple[Result, str]] = {}
    for place, comparison in enumerate(workspace.comparisons(data)):
        best = None if place or comparison.has_leakage else best_of(comparison)
        for label, model in sorted(comparison.pooled.items(), key=lambda m: m[1].first is not best):
            run, error = model.first, f"RMSE {number_text(model.rmse)} {data.unit}".rstrip()
            split = comparison.split_title + (" (shuffled rows)" if comparison.has_leakage else "")
            title = comparison.display_names[label] + (" (best)" if run is best else "")
            runs.setdefault(run.name, (run, f"{title}: {error}, {split}"))
    return runs
