"""Small things that many figures need."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MARKERS = "osD^vP<>Xph"
GREY = "#6b7480"
PANELS_ACROSS = 4
MOST_INPUTS = 16


def short(label: str, width: int = 38) -> str:
    return label if len(label) <= width else f"{label[: width - 13]}…{label[-12:]}"


def folded(label: str, width: int = 26) -> str:
    return textwrap.fill(short(label, 2 * width), width)


def rows_height(count: int) -> float:
    """Inches for a figure with one labelled row an item."""
    return 0.9 + 0.25 * max(count, 3)


def name_rows(axes: Axes, labels: Iterable[str]) -> None:
    """Label the rows at 0, 1, ... from the top."""
    names = [short(label) for label in labels]
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)


def lay_out_quickly(page: Figure) -> None:
    """Take one pass instead of two: enough for a plain grid with no legend outside it."""
    page.set_layout_engine("tight", pad=0.4, h_pad=0.8, w_pad=0.8)


def panels_size(count: int) -> tuple[float, float]:
    return 2.4 * min(max(count, 2), PANELS_ACROSS), 0.2 + 1.9 * math.ceil(count / PANELS_ACROSS)


def panels(page: Figure, count: int, y_label: str, **shared: Any) -> Sequence[Axes]:
    lay_out_quickly(page)
    across = min(count, PANELS_ACROSS)
    grid = list(page.subplots(math.ceil(count / across), across, squeeze=False, **shared).flat)
    for unused in grid[count:]:
        unused.remove()
    for axes in grid[:count]:
        axes.locator_params(nbins=4)
    for first in grid[:count:across]:
        first.set_ylabel(y_label)
    return grid[:count]


def heat_map(axes: Axes, values: Any, colours: str, limits: tuple[float, float], form: str) -> None:
    """Colour a table and write its numbers in, in whichever of black and white shows."""
    mesh = axes.pcolormesh(
        np.arange(values.shape[1] + 1) - 0.5,
        np.arange(values.shape[0] + 1) - 0.5,
        np.ma.masked_invalid(values),
        cmap=colours,
        vmin=limits[0],
        vmax=limits[1],
    )
    for (row, column), value in np.ndenumerate(values):
        is_known = np.isfinite(value)
        is_dark = is_known and np.dot(mesh.to_rgba(value)[:3], (0.3, 0.6, 0.1)) < 0.5
        look = {"ha": "center", "va": "center", "size": 7, "color": "white" if is_dark else "black"}
        axes.text(column, row, format(value, form) if is_known else "–", look, in_layout=False)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
