"""The controls of one mix: a slider and a box for each number, and a list for each kind."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any
from uuid import UUID, uuid4

import streamlit as st

from concrete_bench import columns
from concrete_bench.app.calculator import Calculator, Dial, FixedSum, Mix, round_significant
from concrete_bench.app.screens import show
from concrete_bench.app.screens.errors import show_user_errors
from concrete_bench.app.screens.state import bind_widget, first_value, replace_widget
from concrete_bench.concrete.ingredient import BULK_CLASSES

_MOST_DIALS = 30


@dataclass(eq=False)
class MixState:
    """The mix that the user is editing. It stays when another model is chosen."""

    #: The training row that it started from.
    start: int
    mix: Mix
    #: The sums that a change must keep.
    kept: tuple[FixedSum, ...] = ()
    #: What the user has set since the screen was last drawn.
    changes: dict[str, Any] = field(default_factory=dict)
    #: The range or the steps that each control was last drawn with.
    scales: dict[tuple[str, str], object] = field(default_factory=dict)
    #: Part of its widgets' keys, which sets them apart from those of an earlier mix.
    token: UUID = field(default_factory=uuid4)


def offer_sliders(calculator: Calculator) -> MixState:
    """Draw the mix's controls, apply the user's changes, and return the mix's state."""
    training = calculator.training
    rows = (
        f"bench {training.digest} {training.file_digest} {hash(tuple(calculator.dials.values()))}"
    )

    def start_from(row: int) -> None:
        st.session_state[rows] = MixState(row, calculator.tested_mix(row))

    if rows not in st.session_state:
        start_from(calculator.usual_start)
    state: MixState = st.session_state[rows]
    _carry_over(calculator, state)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        starts, key = list(calculator.starts), f"start {state.token}"
        st.selectbox(
            "Start from a tested mix",
            starts,
            starts.index(state.start),
            calculator.starts.__getitem__,
            key=key,
            on_change=lambda: start_from(st.session_state[key]),
        )
        st.button("Reset", on_click=start_from, args=(state.start,))
    state.kept = _choose_sums(calculator)
    with st.container(gap="xsmall"):
        # The controls keep their place on the page whether or not there is a message.
        with st.container(), show_user_errors():
            while state.changes:
                name = next(iter(state.changes))
                value = state.changes.pop(name)
                state.mix = calculator.changed(state.mix, name, value, state.kept)
        for dial in _dials_to_show(calculator):
            _offer_dial(state, dial)
    return state


def _carry_over(calculator: Calculator, state: MixState) -> None:
    """Keep the mix when another target of the same table is chosen, such as its slump."""
    training, dials = calculator.training, calculator.dials
    last = st.session_state.get(key := f"last bench of {training.name}")
    st.session_state[key] = training.target, dials, state
    if last and last[0] != training.target:
        _, earlier, before = last
        shared = [n for n, dial in dials.items() if n in earlier and earlier[n].unit == dial.unit]
        usable = [n for n in shared if dials[n].tested_range or before.mix[n] in dials[n].levels]
        state.mix = {**state.mix, **{name: before.mix[name] for name in usable}}


def _choose_sums(calculator: Calculator) -> tuple[FixedSum, ...]:
    """Draw the switches for the fixed sums, and return the sums that a change must keep."""

    def is_on(title: str, usually: bool) -> bool:
        key = f"{title} {calculator.training.digest}"
        return st.toggle(title, usually, key, persist_state="session")

    kept: tuple[FixedSum, ...] = ()
    if calculator.balances:
        if is_on("Keep the table's fixed sums", True):
            kept += calculator.balances
        show.note("; ".join(map(str, calculator.balances)))
    if calculator.filling and is_on("Let the sand keep the volume", False):
        kept += calculator.filling
    return kept


def _dials_to_show(calculator: Calculator) -> list[Dial]:
    """Return every dial or, if there are very many, those that the user picks from a list."""
    dials = calculator.dials
    if len(dials) <= _MOST_DIALS:
        return list(dials.values())
    parts = calculator.training.batching.names(*BULK_CLASSES)
    usual = [name for name in dials if name in (*parts, columns.AGE)]
    names = st.multiselect("Inputs to change", list(dials), usual, lambda name: dials[name].label)
    return [dials[name] for name in names]


def _offer_dial(state: MixState, dial: Dial) -> None:
    """Draw one input's controls: a slider and a box, or a list of levels."""
    value, title = state.mix[dial.name], show.label(dial.label)

    def control(kind: str) -> dict[str, Any]:
        name = f"{kind} {state.token} {dial.name}"
        return bind_widget(name, value, lambda new: state.changes.update({dial.name: new}))

    def started(kind: str, scale: object = None) -> dict[str, Any]:
        """Return the keywords of a widget, with its starting value.

        If the widget's ``scale`` (its range of values) has changed, the widget is replaced.
        """
        if state.scales.setdefault((kind, dial.name), scale) != scale:
            state.scales[kind, dial.name] = scale
            replace_widget(f"{kind} {state.token} {dial.name}")
        wiring = control(kind)
        return wiring | {"value": first_value(wiring["key"], value)}

    if dial.tested_range is None:
        index = dial.levels.index(value) if value in dial.levels else None
        st.selectbox(title, dial.levels, index, placeholder="Not recorded", **control("list"))
        return
    left, right = st.columns([7, 3], vertical_alignment="center")
    hint = "Tested: " + " to ".join(dict.fromkeys(f"{end:.5g}" for end in dial.tested_range))
    if value is None:
        with left:
            show.text(dial.label)
    elif dial.name == columns.AGE:
        ages = _ages(dial, value)
        left.select_slider(
            title, ages, format_func="{:g}".format, help=hint, **started("slider", ages)
        )
    else:
        span = dial.span(value)
        left.slider(title, *span, step=dial.step, format="%g", help=hint, **started("slider", span))
    right.number_input(
        show.label(f"Type {dial.label}"),
        step=dial.step,
        format="%g",
        placeholder="None",
        label_visibility="collapsed",
        **started("box"),
    )


def _ages(dial: Dial, current: float) -> list[float]:
    """Return the ages at which the age slider can stop.

    They are the usual test ages: an evenly spaced slider would crowd the first days together.
    """
    assert dial.tested_range
    usual = (round_significant(age / dial.unit.factor) for age in columns.USUAL_AGES)
    return sorted({*(age for age in usual if age == round(age)), *dial.tested_range, current})
