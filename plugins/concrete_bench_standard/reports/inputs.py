"""What is in a data set."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from concrete_bench import Data, Figure, Item, Result, Text
from concrete_bench_standard.reports.axes import (
    MOST_INPUTS,
    folded,
    heat_map,
    name_rows,
    panels,
    panels_size,
    short,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Page

_MOST_LEVELS = 8
_LONGEST_LINE = 220


def items(result: Result) -> Iterator[Item]:
    data = result.data
    lines = result.data_check.splitlines()
    check = [line if len(line) < _LONGEST_LINE else f"{line[:_LONGEST_LINE]}..." for line in lines]
    yield Text("Data check", "\n".join(check), preformatted=True)
    table = data.X.iloc[:, : MOST_INPUTS - 1].join(data.y)
    caption = f"Only the first {MOST_INPUTS - 1} inputs." * (data.X.shape[1] >= MOST_INPUTS)
    draw = partial(_draw_histograms, data, table)
    yield Figure("histograms", "Histograms", draw, caption, panels_size(table.shape[1]))
    numbers = table.select_dtypes("number")
    side = 2.2 + 0.36 * numbers.shape[1]
    draw = partial(_draw_correlations, numbers)
    yield Figure("correlations", "Correlations (Pearson's r)", draw, caption, (side, side - 0.4))


def _draw_histograms(data: Data, table: pd.DataFrame, page: Page) -> None:
    grid = panels(page, table.shape[1], "rows")
    for axes, (name, values) in zip(grid, table.items(), strict=True):
        if pd.api.types.is_numeric_dtype(values):
            axes.stairs(*np.histogram(values.dropna(), bins=20), fill=True)
        else:
            counts = values.value_counts().head(_MOST_LEVELS)
            axes.bar(range(len(counts)), counts)
            levels = [short(str(level), 18) for level in counts.index]
            axes.set_xticks(
                range(len(counts)), levels, rotation=90 if len(counts) > 2 else 0, size=7
            )
        axes.set_xlabel(folded(data.label(name)))


def _draw_correlations(numbers: pd.DataFrame, page: Page) -> None:
    axes, names = page.subplots(), [short(name, 24) for name in numbers]
    heat_map(axes, numbers.corr().to_numpy(), "RdBu", (-1, 1), ".2f")
    name_rows(axes, names)
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
