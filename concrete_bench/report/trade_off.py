"""A design's figure: CO₂ or cost against strength."""

from __future__ import annotations

import textwrap
from functools import partial
from typing import TYPE_CHECKING, Any

from concrete_bench.design.answer.design import Design
from concrete_bench.design.materials.footprints import FOOTPRINTS
from concrete_bench.prediction.bounds import LOWER_BOUND
from concrete_bench.report.items import PALETTE, Figure

if TYPE_CHECKING:
    import matplotlib.figure

_GREY = "#9aa3ab"
_LONGEST_LINE = 24


def trade_off(design: Design, footprint: str) -> Figure:
    name, origin = FOOTPRINTS[footprint], design.run.data.origin
    caption = (
        f"The line gives the least {name} that was found for each assured strength, under all the "
        f"other rules; front.csv lists its mixes. A tested mix stands at its {origin} strength, "
        "with no margin for doubt, so it may lie to the right of the line."
    )
    draw = partial(_draw, design=design, footprint=footprint)
    return Figure("trade_off", f"Trade-off between {name} and strength", draw, caption, (6.8, 4.3))


def _draw(page: matplotlib.figure.Figure, design: Design, footprint: str) -> None:
    axes, front, best = page.subplots(), design.front, design.best_tested

    def points(x: Any, y: Any, label: str, colour: str, **look: Any) -> None:
        look.setdefault("marker", "o")
        axes.plot(
            x, y, label=textwrap.fill(label, _LONGEST_LINE), color=colour, linestyle="none", **look
        )

    for meets, tested in design.tested.dropna(subset="measured").groupby("meets_request"):
        label, fill = ("tested, met the request", "full") if meets else ("tested", "none")
        points(tested["measured"], tested[footprint], label, _GREY, fillstyle=fill, markersize=3.5)
    if len(best):
        points(best["measured"], best[footprint], "best tested", PALETTE[2], marker="D")
    marker = "." if len(front) < 10 else ""
    axes.plot(front[LOWER_BOUND], front[footprint], marker=marker, label="assured, at best")
    axes.axvline(design.required, color="black", linestyle=":", linewidth=1, label="required")
    for (_, mix), marker in zip(design.mixes.iterrows(), "*os^", strict=False):
        look: dict[str, Any] = (
            {"markersize": 13, "zorder": 3} if marker == "*" else {"markerfacecolor": "white"}
        )
        points(mix[LOWER_BOUND], mix[footprint], mix.iloc[0], PALETTE[1], marker=marker, **look)
    axes.set_xlabel(
        f"Strength (MPa): assured for a design, {design.run.data.origin} for a tested mix"
    )
    axes.set_ylabel(f"{FOOTPRINTS[footprint]} ({design.footprint_units[footprint]})")
    page.legend(loc="outside right upper")
