"""SHAP's summary and dependence plots."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from concrete_bench import (
    Data,
    Figure,
    Item,
    Predictor,
    Result,
    ShapValues,
    Table,
    Text,
    shap_values,
)
from concrete_bench.columns import AGE
from concrete_bench_standard.reports.axes import (
    GREY,
    log_scale_if_wide,
    panels,
    panels_size,
    rows_height,
    wrap_label,
)
from concrete_bench_standard.reports.words import amount, listed, with_unit

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Page

_MAX_PANELS = 9


def items(result: Result) -> Iterator[Item]:
    """Yield a run's SHAP summary plot, dependence plots and table, if its model was saved."""
    if not result.has("model.skops"):
        return
    data, shap = result.data, shap_values(Predictor(result))
    sizes = shap.values.abs().mean().sort_values(ascending=False)
    names = {group: _name(group, shap, data) for group in shap.values}
    ties = [
        f" {names[group]} stands for {listed([*map(data.display_name, inputs)])}, which are tied."
        for group, inputs in shap.groups.items()
        if len(inputs) > 1 and group in inputs
    ]
    ties += [
        f" {data.display_name(name)} makes room for the others, and its effect is in theirs."
        for name in shap.giving_way
    ]
    if sizes.max() > data.y.max() - data.y.min():
        yield Text(
            "",
            "These SHAP values exceed the whole range of the results: some inputs move together in "
            "the table, and the model sets them against each other. Do not read them as effects.",
        )
    yield Figure(
        "shap_summary",
        "SHAP summary",
        partial(_draw_summary, shap, list(names.values()), data),
        "Each dot is a row, placed by how far that input moves its prediction from the mean, "
        f"{amount(shap.base, data)}. This describes the model, not causes.{''.join(ties)} "
        + shap.method,
        (6.0, 0.5 + 1.3 * rows_height(names.values())),
    )
    single = [group for group in sizes.index if group in data.X][:_MAX_PANELS]
    labels = [
        data.display_label(group) + (", for its group" if len(shap.groups[group]) > 1 else "")
        for group in single
    ]
    yield Figure(
        "shap_dependence",
        "SHAP dependence",
        partial(_draw_dependence, shap, single, labels, data),
        "The same values against each input. Their scatter at one place comes from the others.",
        panels_size(labels),
        detail=True,
    )
    table = {
        "Input": [names[group] for group in sizes.index],
        with_unit("Mean |SHAP|", data): sizes.to_numpy(),
        "Share (%)": 100 * (sizes / sizes.sum()).to_numpy(),
    }
    yield Table("shap", "Mean SHAP values", pd.DataFrame(table), shap.method, detail=True)


def _name(group: str, shap: ShapValues, data: Data) -> str:
    """Return the display name of a group of inputs that share one SHAP value."""
    inputs = shap.groups[group]
    if group not in inputs:
        return f"The {len(inputs)} other inputs"
    return data.display_name(group) + (" (group)" if len(inputs) > 1 else "")


def _draw_summary(shap: ShapValues, names: list[str], data: Data, page: Page) -> None:
    axes = page.subplots()
    shap.draw_summary(axes, [wrap_label(name) for name in names])
    # Match the fonts of the other figures.
    for each in page.axes:
        each.tick_params(labelsize=8.5, labelcolor="black")
    axes.tick_params("y", length=0)
    axes.set_xlabel(with_unit("SHAP value", data), size=8.5)
    page.axes[-1].set_ylabel("Input's value", size=8.5)


def _draw_dependence(
    shap: ShapValues, groups: list[str], labels: list[str], data: Data, page: Page
) -> None:
    grid = panels(page, labels, with_unit("SHAP value", data), sharey=True)
    for axes, group in zip(grid, groups, strict=True):
        values = shap.inputs[group]
        if not pd.api.types.is_numeric_dtype(values):
            values = values.fillna("not given").map(lambda level: wrap_label(level, 14))
            axes.tick_params("x", labelsize=7, labelrotation=90 if values.nunique() > 3 else 0)
        axes.axhline(0, color=GREY, linewidth=0.6)
        axes.plot(values, shap.values[group], ".", ms=5, mew=0, alpha=0.7)
        if group == AGE:
            log_scale_if_wide(axes, values)
