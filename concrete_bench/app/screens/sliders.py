"""The controls of one mix: a slider and a box for each number, and a list for each kind."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any
from uuid import UUID, uuid4

import streamlit as st

from concrete_bench import columns
from concrete_bench.app.calculator import Calculator, Dial, Kept, Mix, tidy
from concrete_bench.app.screens import show
from concrete_bench.app.screens.errors import show_user_errors
from concrete_bench.app.screens.state import first_value, retire, wired
from concrete_bench.concrete.ingredient import BULK_CLASSES

_MOST_DIALS = 30


@dataclass(eq=False)
class Bench:
    """The mix in hand. It stays when another model is chosen."""

    start: int
    mix: Mix
    #: The sums that a change must keep.
    kept: tuple[Kept, ...] = ()
    #: What the user has set since the screen was last drawn.
    changes: dict[str, Any] = field(default_factory=dict)
    #: The range or the steps that each control was last drawn with.
    scales: dict[tuple[str, str], object] = field(default_factory=dict)
    #: Tells its controls from those of an earlier mix.
    token: UUID = field(default_factory=uuid4)


def offer_sliders(calculator: Calculator) -> Bench:
    tested = calculator.tested
    rows = f"bench {tested.digest} {tested.file_digest} {hash(tuple(calculator.dials.values()))}"

    def start_from(row: int) -> None:
        st.session_state[rows] = Bench(row, calculator.tested_mix(row))

    if rows not in st.session_state:
        start_from(calculator.usual_start)
    bench: Bench = st.session_state[rows]
    _carry_over(calculator, bench)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        starts, key = list(calculator.starts), f"start {bench.token}"
        st.selectbox(
            "Start from a tested mix",
            starts,
            starts.index(bench.start),
            calculator.starts.__getitem__,
            key=key,
            on_change=lambda: start_from(st.session_state[key]),
        )
        st.button("Reset", on_click=start_from, args=(bench.start,))
    bench.kept = _choose_sums(calculator)
    with st.container(gap="xsmall"):
        # The controls keep their place on the page whether or not there is a message.
        with st.container(), show_user_errors():
            while bench.changes:
                name = next(iter(bench.changes))
                value = bench.changes.pop(name)
                bench.mix = calculator.changed(bench.mix, name, value, bench.kept)
        for dial in _dials_to_show(calculator):
            _offer_dial(bench, dial)
    return bench


def _carry_over(calculator: Calculator, bench: Bench) -> None:
    """Keep the mix when another result of the same table is chosen, such as its slump."""
    tested, dials = calculator.tested, calculator.dials
    last = st.session_state.get(key := f"last bench of {tested.name}")
    st.session_state[key] = tested.target, dials, bench
    if last and last[0] != tested.target:
        _, earlier, before = last
        shared = [n for n, dial in dials.items() if n in earlier and earlier[n].unit == dial.unit]
        usable = [n for n in shared if dials[n].tested or before.mix[n] in dials[n].levels]
        bench.mix = {**bench.mix, **{name: before.mix[name] for name in usable}}


def _choose_sums(calculator: Calculator) -> tuple[Kept, ...]:
    def is_on(title: str, usually: bool) -> bool:
        key = f"{title} {calculator.tested.digest}"
        return st.toggle(title, usually, key, persist_state="session")

    kept: tuple[Kept, ...] = ()
    if calculator.balances:
        kept += calculator.balances * is_on("Keep the table's fixed sums", True)
        show.note("; ".join(map(str, calculator.balances)))
    if calculator.filling:
        kept += calculator.filling * is_on("Let the sand keep the volume", False)
    return kept


def _dials_to_show(calculator: Calculator) -> list[Dial]:
    dials = calculator.dials
    if len(dials) <= _MOST_DIALS:
        return list(dials.values())
    parts = calculator.tested.batching.names(*BULK_CLASSES)
    usual = [name for name in dials if name in (*parts, columns.AGE)]
    names = st.multiselect("Inputs to change", list(dials), usual, lambda name: dials[name].label)
    return [dials[name] for name in names]


def _offer_dial(bench: Bench, dial: Dial) -> None:
    value, title = bench.mix[dial.name], show.label(dial.label)

    def control(kind: str) -> dict[str, Any]:
        name = f"{kind} {bench.token} {dial.name}"
        return wired(name, value, lambda new: bench.changes.update({dial.name: new}))

    def started(kind: str, scale: object = None) -> dict[str, Any]:
        """A slider with another scale is another widget."""
        if bench.scales.setdefault((kind, dial.name), scale) != scale:
            bench.scales[kind, dial.name] = scale
            retire(f"{kind} {bench.token} {dial.name}")
        wiring = control(kind)
        return wiring | {"value": first_value(wiring["key"], value)}

    if dial.tested is None:
        index = dial.levels.index(value) if value in dial.levels else None
        st.selectbox(title, dial.levels, index, placeholder="Not recorded", **control("list"))
        return
    left, right = st.columns([7, 3], vertical_alignment="center")
    tested = "Tested: " + " to ".join(dict.fromkeys(f"{end:.5g}" for end in dial.tested))
    if value is None:
        with left:
            show.text(dial.label)
    elif dial.name == columns.AGE:
        ages = _ages(dial, value)
        left.select_slider(
            title, ages, format_func="{:g}".format, help=tested, **started("slider", ages)
        )
    else:
        span = dial.span(value)
        left.slider(
            title, *span, step=dial.step, format="%g", help=tested, **started("slider", span)
        )
    right.number_input(
        show.label(f"Type {dial.label}"),
        step=dial.step,
        format="%g",
        placeholder="None",
        label_visibility="collapsed",
        **started("box"),
    )


def _ages(dial: Dial, current: float) -> list[float]:
    """Most of the gain comes early, where an even slider would have no room."""
    assert dial.tested
    usual = (tidy(age / dial.unit.factor) for age in columns.USUAL_AGES)
    return sorted({*(age for age in usual if age == round(age)), *dial.tested, current})
