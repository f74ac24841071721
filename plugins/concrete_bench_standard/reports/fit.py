"""One run's fit: its predictions, its model and its permutation importance."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from concrete_bench import PALETTE, Data, Figure, Formula, Item, Result, Text, number_text
from concrete_bench.measures import correlation, ratio, rmse, sum_of_products, sum_of_squares
from concrete_bench_standard.reports import ages
from concrete_bench_standard.reports.axes import (
    GREY,
    MAX_INPUTS,
    name_rows,
    rows_height,
    use_tight_layout,
)
from concrete_bench_standard.reports.words import amount, with_unit

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Page


_MAX_POINTS = 4_000
# More points than this make an SVG slow, so they are rasterised.
_MAX_VECTOR_POINTS = 300
# In lines. Enough for a model tree and its equations; an unpruned tree has two lines for each row.
_MAX_TREE_LINES = 5_000


def items(result: Result) -> Iterator[Item]:
    """Yield a run's formula, its parity and error plots, its scores by age and its tree."""
    if result.has("formula.mathml"):
        marked = "Fitted to SIMULATED data. " if result.request.simulated else ""
        where = f"Exact forms, units and valid ranges: runs/{result.name}/formula.*"
        yield Formula("Formula", result.text("formula.mathml"), marked + where)
    yield Figure(
        "predicted_against_observed",
        "Predicted against observed",
        partial(_draw_parity, result),
        f"{result.data.display_label(result.data.target)}. R² is the square of Pearson's r. Bands "
        "mark errors of 15% and 30%. The training rows are those of the first fold.",
        (6.0, 3.3),
    )
    yield Figure(
        "errors_by_specimen",
        "Errors by specimen",
        partial(_draw_errors, result),
        "Held-out rows, in the order of the data set.",
        (4.2, 3.3),
        detail=True,
    )
    yield from ages.of_run(result)
    if result.has("tree.txt"):
        tree = result.text("tree.txt")
        if (count := tree.count("\n")) > _MAX_TREE_LINES:
            tree = f"Its {count:,} lines are in runs/{result.name}/tree.txt."
        yield Text("Tree", tree, preformatted=True, detail=True)


def _draw_parity(result: Result, page: Page) -> None:
    """Plot predicted against observed values, for training and held-out rows side by side."""
    data, trained = result.data, result.training_predictions
    parts = {"Training": trained[trained["fold"] == 0], "Held out": result.predictions}
    observed, predicted = result.predictions["observed"], result.predictions["predicted"]
    top = 1.05 * max(data.y.max(), min(predicted.max(), 1.5 * data.y.max()), 1e-9)
    ends = np.array([min(0, data.y.min(), max(predicted.min(), -observed.max() / 2)), top])
    use_tight_layout(page)
    grid = page.subplots(1, 2, sharey=True)
    for axes, (title, rows), colour in zip(grid, parts.items(), PALETTE[2::-2], strict=True):
        for share in (0.3, 0.15):
            band = [0, top * (1 - share)], [0, top * (1 + share)]
            axes.fill_between([0, top], *band, color=GREY, alpha=0.1, linewidth=0)
        axes.plot(ends, ends, color=GREY, linewidth=0.7)
        x, y = rows["observed"].to_numpy(), rows["predicted"].to_numpy()
        step = 1 + len(x) // _MAX_POINTS
        dots = {"ms": 4 if len(x) > 200 else 7, "rasterized": len(x) > _MAX_VECTOR_POINTS}
        axes.plot(x[::step], y[::step], ".", color=colour, mew=0, alpha=0.7, **dots)
        slope = ratio(sum_of_products(x, y), sum_of_squares(x))
        if np.isfinite(slope):
            offset = y.mean() - slope * x.mean()
            line = f"y = {slope:.2f} x {'+' if offset >= 0 else '−'} {number_text(abs(offset))}"
            line += f"\nR² = {correlation(x, y) ** 2:.3f}".replace("nan", "undefined")
            axes.plot(ends, offset + slope * ends, "--", color=PALETTE[1], linewidth=1, label=line)
            axes.legend(loc="upper left")
        beyond = int(((y < ends[0]) | (y > ends[1])).sum())
        title += f": RMSE {amount(rmse(x, y), data)}"
        if beyond:
            title += f"\n{beyond} off the scale"
        axes.set(xlim=ends, ylim=ends, title=title, xlabel=with_unit("Observed", data))
        axes.locator_params(nbins=5)
    grid[0].set_ylabel(with_unit("Predicted", data))


def _draw_errors(result: Result, page: Page) -> None:
    """Plot the held-out rows' observed and predicted values, and their errors, in row order."""
    rows, data = result.predictions.sort_values("row"), result.data
    rows = rows.iloc[:: 1 + len(rows) // _MAX_POINTS]
    use_tight_layout(page)
    values, errors = page.subplots(2, sharex=True)
    dots = {"ms": 3.5 if len(rows) > 200 else 6, "rasterized": len(rows) > _MAX_VECTOR_POINTS}
    values.plot(
        rows["row"] + 1, rows["observed"], ".", color="black", mew=0, label="Observed", **dots
    )
    values.plot(rows["row"] + 1, rows["predicted"], "+", mew=0.6, label="Predicted", **dots)
    values.set_ylabel(with_unit("Value", data))
    values.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, borderaxespad=0)
    gaps = rows["predicted"] - rows["observed"]
    errors.vlines(
        rows["row"] + 1, 0, gaps, color=PALETTE[1], linewidth=0.7, rasterized=dots["rasterized"]
    )
    errors.axhline(0, color=GREY, linewidth=0.6)
    values.locator_params(axis="y", nbins=4)
    errors.locator_params(axis="y", nbins=4)
    errors.locator_params(axis="x", integer=True)
    errors.set(xlabel="Row", ylabel=with_unit("Error", data))


def importance_items(result: Result) -> Iterator[Item]:
    """Yield bar charts of a run's permutation importance and sensitivity, if it has them."""
    if len(result.importance):
        inputs = result.table("importance").drop_duplicates("input")
        groups = inputs.groupby(inputs.get("group", inputs["input"]))["input"].agg(" + ".join)
        rises = result.importance[lambda rises: rises.index.isin(groups.index)].rename(groups)
        caption = "On held-out rows, with an input, or tied ones, taken from other mixes."
        yield _bars("importance", "Permutation importance", rises, result.data, caption)
    if not (sensitivity := result.table("sensitivity")).empty:
        errors = sensitivity.set_index("without")["rmse"]
        rises = (errors.iloc[1:] - errors.iloc[0]).sort_values(ascending=False)
        caption = "After refitting without each input, or without a group of collinear ones."
        yield _bars("sensitivity", "Sensitivity", rises, result.data, caption)


def _bars(name: str, title: str, rises: pd.Series, data: Data, caption: str) -> Figure:
    """Return a horizontal bar chart of the rise in RMSE for each input."""
    shown = rises.head(MAX_INPUTS)
    names = [
        " + ".join(map(data.display_name, [label] if label in data.X else label.split(" + ")))
        for label in shown.index
    ]

    def draw(page: Page) -> None:
        use_tight_layout(page)
        axes = page.subplots()
        axes.barh(range(len(shown)), shown.where(np.isfinite(shown), 0), height=0.65)
        name_rows(axes, names)
        axes.axvline(0, color=GREY, linewidth=0.6)
        axes.set_xlabel(with_unit("Rise in RMSE", data))

    if len(shown) < len(rises):
        caption += f" The first {len(shown)} of {len(rises)}."
    return Figure(name, title, draw, caption, (4.8, rows_height(names)), detail=True)
