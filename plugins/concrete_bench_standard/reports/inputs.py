"""The report's description of a data set: statistics, data check, histograms and correlations."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from concrete_bench import Data, Figure, Item, Result, Table, Text
from concrete_bench_standard.reports.axes import (
    FULL_WIDTH,
    MAX_INPUTS,
    heat_map,
    name_rows,
    panels,
    panels_size,
    rows_height,
    use_tight_layout,
    wrap_label,
)
from concrete_bench_standard.reports.verdict import FEW_MIXES

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Page

_MAX_LEVELS = 8
_MAX_LINE_LENGTH = 220


def items(result: Result) -> Iterator[Item]:
    """Yield the statistics, data check, histograms and correlations of a run's data set."""
    data = result.data
    yield Table(
        "statistics",
        "Descriptive statistics",
        descriptive_statistics(data),
        f"{len(data):,} rows of {data.mix_count:,} mixes. Skewness and excess kurtosis are those "
        "of a sample, as in Excel. A variance inflation factor (VIF) over 10 means that the other "
        "inputs nearly determine this one, and “tied” that they do.",
        detail=data.mix_count <= FEW_MIXES or data.X.shape[1] > MAX_INPUTS,
    )
    lines = result.data_check.splitlines()
    check = [
        line if len(line) < _MAX_LINE_LENGTH else f"{line[:_MAX_LINE_LENGTH]}..." for line in lines
    ]
    yield Text("Data check", "\n".join(check), preformatted=True, detail=True)
    varied = data.X.loc[:, data.X.nunique() > 1]
    table = varied.iloc[:, : MAX_INPUTS - 1].join(data.y)
    caption = ""
    if varied.shape[1] >= MAX_INPUTS:
        caption += f"Only the first {MAX_INPUTS - 1} inputs. "
    if varied.shape[1] < data.X.shape[1]:
        caption += "Inputs that never change are left out."
    labels = list(map(data.display_label, table))
    draw = partial(_draw_histograms, table, labels)
    yield Figure("histograms", "Histograms", draw, caption, panels_size(labels, 1.4), detail=True)
    numbers = table.select_dtypes("number")
    names = [f"{data.display_name(name)} [{n}]" for n, name in enumerate(numbers, 1)]
    size = min(FULL_WIDTH, 2.4 + 0.4 * len(names)), rows_height(names) + 0.06 * len(names)
    draw = partial(_draw_correlations, numbers, names)
    yield Figure("correlations", "Correlations (Pearson's r)", draw, caption, size, detail=True)


def descriptive_statistics(data: Data) -> pd.DataFrame:
    """Return the summary statistics of each numeric input and the target, with the inputs' VIF."""
    values = data.numeric.join(data.y)
    inflation, varies = _variance_inflation(data.numeric), values.nunique() > 1
    columns = {
        "Variable": values.columns.map(data.display_label).to_series(values.columns),
        "Rows": values.count(),
        "Mean": values.mean(),
        "SD": values.std(),
        "Minimum": values.min(),
        "Median": values.median(),
        "Maximum": values.max(),
        "Skewness": values.skew().astype(object).where(varies, None),
        "Kurtosis": values.kurt().astype(object).where(varies, None),
        "VIF": pd.Series([inflation.get(name) for name in values], values.columns, dtype=object),
    }
    return pd.DataFrame(columns)


def _variance_inflation(inputs: pd.DataFrame) -> dict[str, float | str]:
    """Return each input's variance inflation factor, or "tied" if it is exactly collinear.

    The factor is 1 / (1 − R²) of the input on the others: the diagonal of the inverse of the
    correlation matrix.
    """
    inputs = inputs.loc[:, inputs.nunique() > 1]
    standard = ((inputs - inputs.mean()) / inputs.std()).fillna(0).to_numpy()
    standard = standard / np.linalg.norm(standard, axis=0)
    eigenvalues, eigenvectors = np.linalg.eigh(standard.T @ standard)
    is_null = eigenvalues < 1e-11
    factors = (eigenvectors[:, ~is_null] ** 2 / eigenvalues[~is_null]).sum(axis=1)
    is_tied = (eigenvectors[:, is_null] ** 2).sum(axis=1) > 1e-6
    return {n: "tied" if t else float(f) for n, t, f in zip(inputs, is_tied, factors, strict=True)}


def _draw_histograms(table: pd.DataFrame, labels: list[str], page: Page) -> None:
    for axes, (_, values) in zip(panels(page, labels, "Rows"), table.items(), strict=True):
        if pd.api.types.is_numeric_dtype(values):
            axes.stairs(*np.histogram(values.dropna(), bins=20), fill=True)
        else:
            counts = values.value_counts().head(_MAX_LEVELS)
            axes.bar(range(len(counts)), counts)
            levels = [wrap_label(str(level), 14) for level in counts.index]
            axes.set_xticks(
                range(len(counts)), levels, rotation=90 if len(counts) > 2 else 0, size=7
            )


def _draw_correlations(numbers: pd.DataFrame, names: list[str], page: Page) -> None:
    use_tight_layout(page)
    axes = page.subplots()
    heat_map(axes, numbers.corr().to_numpy(), "RdBu", (-1, 1), ".2f")
    name_rows(axes, names)
    axes.set_xticks(range(len(names)), [f"[{n + 1}]" for n in range(len(names))])
