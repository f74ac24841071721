"""Draw a figure once, and keep it as SVG and PNG."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import Any

from concrete_bench.report.items import PALETTE, Figure
from concrete_bench.system.atomic import replacing

DPI = 300
_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={list(PALETTE)})",
    "font.size": 8.5,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
    # A column called $x_1$ is text, not mathematics.
    "text.parse_math": False,
    "svg.hashsalt": "concrete_bench",
}
_MARK_INCHES = 0.22


def draw_once(figure: Figure, folder: Path, simulated: bool) -> Path:
    """Return the path of the SVG; the PNG is beside it."""
    svg = folder / f"{figure.name}.svg"
    if svg.exists() and svg.with_suffix(".png").exists():
        return svg

    import matplotlib.figure
    from matplotlib import rc_context
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    with rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
        width, height = figure.size[0], figure.size[1] + simulated * _MARK_INCHES
        page = matplotlib.figure.Figure((width, height))
        FigureCanvasAgg(page)
        page.set_layout_engine("constrained")
        figure.draw(page)
        if simulated:
            look = {"ha": "center", "va": "top", "color": PALETTE[1], "weight": "bold"}
            page.text(0.5, 1 - 0.05 / height, "SIMULATED DATA", look)
        # Laying out is most of the cost, and both files can share it.
        engine: Any = page.get_layout_engine()
        if engine is not None:
            engine.set(rect=(0, 0, 1, figure.size[1] / height))
            engine.execute(page)
        page.set_layout_engine(None)
        with replacing(svg.with_suffix(".png")) as draft:
            page.savefig(draft, format="png", dpi=DPI, pil_kwargs={"compress_level": 1})
        with replacing(svg) as draft:
            page.savefig(draft, format="svg", dpi=150, metadata={"Date": None})
    return svg
