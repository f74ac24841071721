"""Held-out scores for each age."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING

import pandas as pd

from concrete_bench import PALETTE, Comparison, Figure, Item, Metric, Result, Table, display_name
from concrete_bench_standard.reports.axes import FULL_WIDTH, MARKERS, legend_height, wrap_label
from concrete_bench_standard.reports.ranking import leading_names, shown_runs
from concrete_bench_standard.reports.words import with_unit

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Page

_CAVEAT = (
    "Pooling ages flatters r and NSE, since any model knows that concrete gains strength. "
    "An age with few mixes says little."
)
_COUNTS = {"age": "Age (days)", "rows": "Rows", "mixes": "Mixes"}


def of_run(result: Result) -> Iterator[Item]:
    """Yield the table of a run's held-out scores by age, if it has any."""
    if len(scores := result.scores_by_age):
        table, data = _for_readers(scores), result.data
        table = table.rename(columns=lambda name: display_name(Metric, name, data))
        in_unit = f", with errors in {data.unit}" if data.unit else ""
        caption = f"Held-out rows{in_unit}. {_CAVEAT}"
        yield Table("scores_by_age", "Scores by age", table, caption, detail=True)


def of_comparison(comparison: Comparison) -> Iterator[Item]:
    """Yield the table of each model's RMSE by age, and the figure of RMSE and NSE by age."""
    scores = {label: model.scores_by_age for label, model in comparison.pooled.items()}
    first = next(iter(scores.values()))
    if "rmse" not in first:
        return
    ages = [f"{row.age} days ({row.mixes:.0f} mixes)" for row in first.itertuples()]
    errors = [
        comparison.model_columns(label) | dict(zip(ages, table["rmse"], strict=False))
        for label, table in scores.items()
    ]
    means = " Scores and counts are means over the repeats." if comparison.is_repeated else ""
    yield Table(
        "rmse_by_age",
        with_unit(f"{comparison.metric_name('rmse')} by age", comparison.data),
        pd.DataFrame(errors),
        f"Held-out rows. Each run's own section has its other scores by age.{means}",
        detail=True,
    )
    yield Figure(
        "scores_by_age",
        "Scores by age",
        partial(_draw, {label: scores[label] for label in comparison.leading}, comparison),
        f"Dashed lines mark the scores of all ages pooled. {_CAVEAT}{shown_runs(comparison)}",
        (FULL_WIDTH, 3.0 + legend_height(leading_names(comparison), 3)),
        detail=True,
    )


def _for_readers(scores: pd.DataFrame) -> pd.DataFrame:
    """Return the scores by age with whole counts and display headings."""
    counts = {name: scores[name].round().astype(int) for name in ("rows", "mixes")}
    table = scores.assign(**counts).drop(columns=["from_age", "to_age"])
    return table.rename(columns=_COUNTS)


def _draw(scores: dict[str, pd.DataFrame], comparison: Comparison, page: Page) -> None:
    first = next(iter(scores.values()))
    ticks = [age.replace(" to ", "–") for age in first["age"]]
    errors, efficiency = page.subplots(1, 2)
    for axes, metric in ((errors, "rmse"), (efficiency, "nse")):
        for (label, table), colour, marker in zip(scores.items(), cycle(PALETTE), cycle(MARKERS)):
            # An NSE below 0 is worse than that age's mean, and can be low enough to ruin the scale.
            values = table[metric].clip(lower=0)
            name = wrap_label(comparison.display_names[label])
            axes.plot(values, marker=marker, ms=4, lw=1, color=colour, label=name, clip_on=False)
            pooled = comparison.pooled[label].scores.test[metric]
            axes.axhline(pooled, color=colour, lw=0.7, ls="--", alpha=0.6)
        axes.set_xticks(range(len(ticks)), ticks, size=7, rotation=90 if len(ticks) > 6 else 0)
        axes.set_xlabel(comparison.data.display_label("age"))
    errors.set(ylabel=with_unit(comparison.metric_name("rmse"), comparison.data), ylim=(0, None))
    efficiency.set(ylabel=f"{comparison.metric_name('nse')}, or 0 if below", ylim=(0, 1))
    page.legend(handles=errors.lines[::2], loc="outside lower center", ncols=3)
