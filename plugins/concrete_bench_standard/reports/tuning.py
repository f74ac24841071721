"""The report's account of tuning: search ranges, chosen values and the history of trials."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from concrete_bench import PALETTE, Comparison, Figure, Item, Result, Table
from concrete_bench_standard.reports.axes import GREY
from concrete_bench_standard.reports.words import with_unit

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Page


def of_comparison(comparison: Comparison) -> Iterator[Item]:
    """Yield the table of search ranges and tuned values, if any run was tuned."""
    rows = [
        comparison.model_columns(label) | setting
        for label, result in comparison.labelled.items()
        for setting in _settings(result)
    ]
    if rows:
        yield Table(
            "tuning",
            "Search ranges and tuned values",
            pd.DataFrame(rows, dtype=object),
            "The final model was tuned on all rows. Each fold, whose test rows give the scores, "
            "was tuned afresh on its own training rows.",
            detail=True,
        )


def of_run(result: Result) -> Iterator[Item]:
    """Yield the figure of a run's tuning history, if it was tuned."""
    if result.has("trials.csv"):
        chosen = (f"{name}={_text(result.record.options[name])}" for name in result.spec.searched)
        yield Figure(
            "tuning",
            "Optuna's history",
            partial(_draw_history, result),
            f"Trial 1 is the defaults. The final model has {', '.join(chosen)}.",
            (4.6, 2.9),
            detail=True,
        )


def _settings(result: Result) -> Iterator[dict[str, object]]:
    """Yield a table row for each tuned option: its range, final value and values in the folds."""
    if not result.spec.searched or (trials := result.table("trials")).empty:
        return
    scored = trials[trials["fold"].astype(str) != "final"].dropna(subset="inner_rmse")
    winners = scored.sort_values("inner_rmse", kind="stable").drop_duplicates("fold")
    for name in result.spec.searched:
        if (option := f"option.{name}") not in trials:
            continue
        # A run that was stored without its ranges still has its trials.
        ranges = trials.get(f"range.{name}", [f"tried {_spread(trials[option].dropna())}"])
        yield {
            "Setting": name,
            "Search range": ranges[0],
            "Final model": _text(result.record.options[name]),
            "In the folds": _spread(winners[option].dropna()),
            "Trials": result.spec.tuning.trials,
        }


def _spread(values: pd.Series) -> str:
    """Return the values as text: a range if over two distinct numbers, else a list."""
    if values.nunique() > 2 and pd.api.types.is_numeric_dtype(values):
        return f"{_text(float(values.min()))} to {_text(float(values.max()))}"
    return ", ".join(sorted({_text(value) for value in values.tolist()}))


def _text(value: object) -> str:
    """Format a value, with floats to three significant figures."""
    return f"{float(f'{value:.3g}'):g}" if isinstance(value, float) else str(value)


def _draw_history(result: Result, page: Page) -> None:
    axes, trials = page.subplots(), result.table("trials")
    label = "Each outer fold"
    look: dict[str, Any]
    for fold, history in trials.groupby("fold"):
        best = history["inner_rmse"].cummin().ffill()
        if fold == "final":
            look = {"color": PALETTE[0], "linewidth": 2, "label": "Final model", "zorder": 3}
        else:
            look, label = {"color": GREY, "linewidth": 0.7, "alpha": 0.6, "label": label}, ""
        axes.step(history["trial"] + 1, best, where="post", **look)
    axes.set(xlabel="Trial", ylabel=with_unit("Best inner RMSE", result.data))
    axes.locator_params(axis="x", integer=True)
    page.legend(loc="outside lower center", ncols=2)
