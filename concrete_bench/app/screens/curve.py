"""The prediction along the age, or along another input, with its interval."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pandas as pd
import streamlit as st

from concrete_bench import columns
from concrete_bench.app.calculator import Calculator
from concrete_bench.app.screens import show
from concrete_bench.app.screens.sliders import Bench
from concrete_bench.report.items import PALETTE

#: A point's name, its age and its strength.
Mark = tuple[str, float | None, float]


def show_curve(calculator: Calculator, bench: Bench, marks: Sequence[Mark]) -> None:
    dials, mix, tested = calculator.dials, bench.mix, calculator.tested
    names = [n for n, d in dials.items() if d.tested and d.tested[0] < d.tested[1]]
    if not (names := [name for name in names if mix[name] is not None]):
        return
    chart, below = st.container(), st.columns([2, 3], vertical_alignment="bottom")
    names.sort(key=lambda name: name != columns.AGE)
    name = below[0].selectbox(
        "Curve against",
        names,
        format_func=lambda name: dials[name].label,
        key=f"curve of {tested.name} {names}",
        persist_state="session",
    )
    curve = calculator.curve(mix, name, bench.kept)
    is_age = name == columns.AGE
    points = [
        {"point": title, "x": age if is_age else mix[name], "predicted": strength}
        for title, age, strength in (marks if is_age else marks[:1])
    ]
    symbol = f" ({calculator.unit.symbol})" * bool(calculator.unit.symbol)
    strength = tested.display_name(tested.target) + symbol
    x: dict[str, Any] = {"title": dials[name].label, "scale": {"zero": False, "nice": False}}
    if is_age and curve["x"].min() > 0:
        x["scale"] |= {"type": "log"}
        x["axis"] = {"values": [1, 3, 7, 14, 28, 56, 90, 180, 365], "format": "g"}
        x["axis"] = x["axis"] if dials[name].unit.factor == 1 else {}
    mark = {"title": "From SIMULATED data"} if tested.simulated else {}
    chart.vega_lite_chart(
        curve.assign(inside=curve["predicted"].where(curve["is_inside"])),
        _specification(x, strength, "lower" in curve, pd.DataFrame(points)) | mark,
        height=310,
        alt=f"{strength} against {dials[name].label}",
    )
    with below[1]:
        band = " The band is its interval." * ("lower" in curve)
        show.note(f"The line is from the mix alone, and is dashed outside the tested domain.{band}")


def _specification(
    x: dict[str, Any], strength: str, has_interval: bool, points: pd.DataFrame
) -> dict[str, Any]:
    def layer(field: str, mark: dict[str, Any], **more: Any) -> dict[str, Any]:
        y = {"field": field, "type": "quantitative", "title": strength}
        return {"mark": {"color": PALETTE[0]} | mark, "encoding": {"y": y} | more}

    band = layer("lower", {"type": "area", "opacity": 0.15}, y2={"field": "upper"})
    dashed = layer("predicted", {"type": "line", "strokeDash": [4, 4], "strokeWidth": 1.5})
    solid = layer(
        "inside", {"type": "line", "strokeWidth": 3, "invalid": "break-paths-show-domains"}
    )
    dots = layer("predicted", {"type": "circle", "size": 110, "opacity": 1, "color": PALETTE[1]})
    names = layer(
        "predicted", {"type": "text", "dy": -14, "color": "black"}, text={"field": "point"}
    )
    marks = {"data": {"values": points.to_dict("records")}, "layer": [dots, names]}
    return {
        "encoding": {"x": {"field": "x", "type": "quantitative"} | x},
        "layer": [*[band] * has_interval, dashed, solid, marks],
    }
