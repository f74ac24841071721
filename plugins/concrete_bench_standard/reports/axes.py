"""Layout and drawing helpers that the report's figures share."""

from __future__ import annotations

import math
import textwrap
import unicodedata
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MARKERS = "osD^vP<>Xph"
GREY = "#6b7480"
#: The text width of a journal's page, in inches.
FULL_WIDTH = 7.0
PANELS_ACROSS = 3
MAX_INPUTS = 15
_LINE_INCHES = 0.145


def wrap_label(label: str, width: int = 32) -> str:
    """Wrap a label into lines of about ``width`` characters.

    It is never truncated, as two labels may differ only at their ends.
    """
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in label)
    return textwrap.fill(label, round(width / (1 + 0.8 * wide / max(len(label), 1))))


def _lines_height(labels: Iterable[str], width: int = 32) -> float:
    """Return the height in inches of the tallest label, once wrapped."""
    return _LINE_INCHES * max(
        (wrap_label(label, width).count("\n") + 1 for label in labels), default=1
    )


def rows_height(labels: Iterable[str]) -> float:
    """Return the height in inches of a figure with one row for each label."""
    names = list(labels)
    return 0.8 + (0.1 + _lines_height(names)) * max(len(names), 3)


def legend_height(labels: Iterable[str], across: int) -> float:
    """Return the height in inches of a legend with ``across`` columns."""
    names = list(labels)
    return math.ceil(len(names) / across) * (0.04 + _lines_height(names))


def name_rows(axes: Axes, labels: Iterable[str]) -> None:
    """Label the y axis at 0, 1, ..., from the top down."""
    names = [wrap_label(label) for label in labels]
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)


def use_tight_layout(page: Figure) -> None:
    """Use the tight layout engine, which takes one pass instead of two.

    That is enough for a plain grid with no legend outside it.
    """
    page.set_layout_engine("tight", pad=0.4, h_pad=0.8, w_pad=0.8)


def panels_size(labels: Sequence[str], height: float = 1.7) -> tuple[float, float]:
    """Return the width and height in inches of the grid that ``panels`` makes."""
    across = _across(len(labels))
    width = FULL_WIDTH if across > 1 else 4.4
    return width, 0.2 + (height + _lines_height(labels)) * math.ceil(len(labels) / across)


def panels(page: Figure, labels: Sequence[str], y_label: str, **shared: Any) -> Sequence[Axes]:
    """Create a grid with one panel for each x-axis label, and return its axes."""
    use_tight_layout(page)
    count, across = len(labels), _across(len(labels))
    grid = list(page.subplots(math.ceil(count / across), across, squeeze=False, **shared).flat)
    for unused in grid[count:]:
        unused.remove()
    for axes, label in zip(grid, labels, strict=False):
        axes.locator_params(nbins=5)
        axes.set_xlabel(wrap_label(label))
    for first in grid[:count:across]:
        first.set_ylabel(wrap_label(y_label, 22))
    return grid[:count]


def _across(count: int) -> int:
    """Return the number of columns in a grid of ``count`` panels."""
    return 2 if count == 4 else min(count, PANELS_ACROSS)


def log_scale_if_wide(axes: Axes, ages: Any) -> None:
    """Put the x axis on a log scale if the ages span more than a factor of 20.

    A year on a linear axis would squeeze the first week into a dot.
    """
    if ages.max() > 20 * ages.min() > 0:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()


def heat_map(axes: Axes, values: Any, colours: str, limits: tuple[float, float], form: str) -> None:
    """Draw a heat map with each value written in its cell, in black or white for contrast."""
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
