"""The Design screen: from a specification to a mix, and to the trials most worth casting."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from concrete_bench.app.screens import show
from concrete_bench.app.screens.choosing import choose_calculator, set_subject
from concrete_bench.app.screens.design_form import offer_form
from concrete_bench.app.screens.state import tab
from concrete_bench.app.wording import DESIGN_CONTROLS, app_text
from concrete_bench.app.workspace import Subject, Workspace
from concrete_bench.concrete.reference_data import OWN_FOLDER
from concrete_bench.core.files import file_stamp
from concrete_bench.core.store.result import Result
from concrete_bench.design.answer.design import Design
from concrete_bench.design.answer.page import PAGE, draw_trade_off, formatted_rules
from concrete_bench.design.preconditions import is_slump
from concrete_bench.errors import UserError
from concrete_bench.terminal.commands import options_of


def draw(workspace: Workspace) -> None:
    """Draw the Design screen: the form, then the recommended mix and the next trials."""
    subject = tab().subject or workspace.last_subject
    if subject and is_slump(subject.target or ""):
        # A design starts from strength, and finds the run for slump by itself.
        set_subject(workspace, Subject(subject.name))
    if (calculator := choose_calculator(workspace)) is None:
        return
    run, settings = calculator.predictor.result, offer_form(calculator)
    settings |= calculator.study_setting
    # Keyed by what was asked, so that no answer is ever shown under another specification.
    answers: dict[str, _Answer] = st.session_state.setdefault("designs", {})
    for_mix = {name: value for name, value in settings.items() if name != "trials"}
    keys = [f"{_dependencies(workspace, run)} {asked}" for asked in (for_mix, settings)]
    with st.container(horizontal=True, vertical_alignment="center"):
        is_asked = st.button("Design the mix", type="primary", disabled="strength" not in settings)
        if "strength" not in settings:
            show.note("Choose a strength first.")
        elif is_asked or keys[0] in answers:
            show.note("The answer is below.")
    places = st.empty(), st.empty()
    titles = ("The recommended mix", "The next trials")
    for asked, key, place, title in zip((for_mix, settings), keys, places, titles, strict=True):
        if is_asked:
            with place.container(), st.spinner(f"Finding {title.lower()}", show_time=True):
                answers[key] = _ask(workspace, run, asked)
        is_repeat = key != keys[0] and key in answers and answers[key] == answers.get(keys[0])
        if is_repeat:
            place.empty()
        elif key in answers:
            with place.container(border=True):
                show.heading(title)
                _show(answers[key])


@dataclass
class _Answer:
    """A design with its workbook, or why there is none."""

    command: list[str] = field(default_factory=list)
    design: Design | None = None
    file_name: str = ""
    workbook: bytes = b""
    refusal: str = ""


def _dependencies(workspace: Workspace, run: Result) -> object:
    """Return a value that changes whenever a cached design may be out of date.

    It covers the run, its data, the user's YAML files and the other runs, one of which may predict
    the slump. It does not cover the form.
    """
    own_data = [file_stamp(file) for file in sorted(OWN_FOLDER.glob("*.yaml"))]
    return run.name, run.data.file_digest, own_data, workspace.store.stamp


def _ask(workspace: Workspace, run: Result, settings: dict[str, Any]) -> _Answer:
    """Run a design, and return it with its workbook and command, or else its refusal."""
    assert workspace.study
    try:
        design = workspace.study.design(run.name, **settings)
    except UserError as error:
        return _Answer(refusal=error.note)
    with_tested = bool(design.request.trials) and not design.simulated
    file = workspace.new_folder() / f"{run.data.name}_{_kind(design)}.xlsx"
    design.save(file, with_tested)
    asked = design.request.model_dump(exclude_defaults=True)
    options = options_of(asked | {"output": file.name, "with_tested": with_tested})
    command = ["design", run.name, *options, *workspace.options]
    return _Answer(command, design, file.name, file.read_bytes())


def _kind(design: Design) -> str:
    return "trials" if design.request.trials else "mixes"


def _show(answer: _Answer) -> None:
    if (design := answer.design) is None:
        show.notice("error", app_text(answer.refusal, DESIGN_CONTROLS))
        return
    if design.simulated:
        show.notice("warning", "This rests on SIMULATED data. Do not cast it.")
    show.text("\n".join(app_text(line, DESIGN_CONTROLS) for line in design.summary))
    _offer_downloads(answer, design)
    show.heading("Batch weights for a cubic metre")
    show.table(design.batch)
    if design.request.trials:
        with st.expander("Rules, for the first trial"):
            show.table(formatted_rules(design), has_numbers=False)
    else:
        show.heading("Rules")
        show.table(formatted_rules(design), has_numbers=False)
    if design.folder and (chart := draw_trade_off(design, design.folder)):
        show.heading(chart.title)
        st.image(chart.svg.with_suffix(".png").read_bytes(), width=760, alt=chart.title)
        show.note(chart.caption)
    show.bullets(app_text(note, DESIGN_CONTROLS) for note in design.notes)
    show.command(answer.command)


def _offer_downloads(answer: _Answer, design: Design) -> None:
    kind = f"{design.run.data.name}_{_kind(design)}"
    files = [(f"Download the {_kind(design)}", answer.file_name, answer.workbook)]
    kept = {"The page, to print": PAGE, "The rules": "rules.csv"}
    kept |= {"The chart": "trade_off.png", "The mixes along the chart": "front.csv"}
    for title, name in kept.items():
        if design.folder and (path := design.folder / name).is_file():
            files.append(
                (title, f"{kind}_{'page.html' if name == PAGE else name}", path.read_bytes())
            )
    with st.container(horizontal=True):
        for title, name, content in files:
            look: Any = "primary" if name == answer.file_name else "secondary"
            st.download_button(title, content, name, key=name, type=look, on_click="ignore")
    if design.request.trials and not design.simulated:
        show.note(
            "Below the trials, the sheet has your tested mixes and their strengths. Fill in the "
            "results and drop it under Data, as a new data set; or add the rows to your own table."
        )
