"""Held-out scores for each age."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING

import pandas as pd

from concrete_bench import PALETTE, Comparison, Figure, Item, Result, Table
from concrete_bench_standard.reports.axes import MARKERS, short

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Page

_WHY = (
    "Pooling ages flatters r and NSE, since any model knows that concrete gains strength. "
    "An age with few mixes says little."
)


def of_run(result: Result) -> Iterator[Item]:
    if len(scores := result.scores_by_age):
        caption = f"Held-out rows, with errors in {result.data.unit}. {_WHY}"
        yield Table("scores_by_age", "Scores by age", _for_readers(scores), caption)


def of_comparison(comparison: Comparison) -> Iterator[Item]:
    scores = {label: model.scores_by_age for label, model in comparison.pooled_leading.items()}
    first = next(iter(scores.values()))
    if "rmse" not in first:
        return
    errors = pd.DataFrame({label: table["rmse"] for label, table in scores.items()})
    means = " Scores and counts are means over the repeats." * comparison.is_repeated
    yield Table(
        "rmse_by_age",
        f"RMSE by age ({comparison.data.unit})",
        pd.concat([_for_readers(first)[["age (days)", "rows", "mixes"]], errors], axis=1),
        f"Held-out rows. Each run's own section has its other scores by age.{means}",
    )
    yield Figure(
        "scores_by_age",
        "Scores by age",
        partial(_draw, scores, comparison),
        f"Dashed lines mark the scores of all ages pooled. {_WHY}",
        (9.6, 3.3 + 0.17 * ((len(scores) + 2) // 3)),
    )


def _for_readers(scores: pd.DataFrame) -> pd.DataFrame:
    counts = {name: scores[name].round().astype(int) for name in ("rows", "mixes")}
    table = scores.assign(**counts).drop(columns=["from_age", "to_age"])
    return table.rename(columns={"age": "age (days)"})


def _draw(scores: dict[str, pd.DataFrame], comparison: Comparison, page: Page) -> None:
    first = next(iter(scores.values()))
    ticks = [f"{row.age.replace(' to ', '–')}\n({row.mixes:.0f})" for row in first.itertuples()]
    errors, efficiency = page.subplots(1, 2)
    for axes, metric in ((errors, "rmse"), (efficiency, "nse")):
        for (label, table), colour, marker in zip(scores.items(), cycle(PALETTE), cycle(MARKERS)):
            # Below 0, the mean of that age would have done better. One such age can be far below.
            values = table[metric].clip(lower=0)
            axes.plot(
                values, marker=marker, ms=4, lw=1, color=colour, label=short(label), clip_on=False
            )
            pooled = comparison.pooled[label].scores.test[metric]
            axes.axhline(pooled, color=colour, lw=0.7, ls="--", alpha=0.6)
        axes.set_xticks(range(len(ticks)), ticks, size=7)
        axes.set_xlabel("age in days (mixes)")
    errors.set(ylabel=f"RMSE ({comparison.data.unit})", ylim=(0, None))
    efficiency.set(ylabel="NSE, or 0 if below", ylim=(0, 1))
    page.legend(handles=errors.lines[::2], loc="outside lower center", ncols=3)
