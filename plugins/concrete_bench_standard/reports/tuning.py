"""The report's account of tuning: search ranges, chosen values and the history of trials."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from concrete_bench import PALETTE, Comparison, Figure, Item, Metric, Result, Table, display_name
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
    """Yield the figure of a run's tuning: its history, or its front if it had two objectives."""
    if not result.has("trials.csv"):
        return
    chosen = (f"{name}={_text(result.record.options[name])}" for name in result.spec.searched)
    outcome, tuning = f"The final model has {', '.join(chosen)}.", result.spec.tuning
    title, draw = "Optuna's history", _draw_history
    if len(tuning.metric) > 1:
        title, draw = "Tuning's Pareto front", _draw_front
        outcome = f"The final search took {choice_text(result)}. {outcome}"
    yield Figure("tuning", title, partial(draw, result), outcome, (4.6, 2.9), detail=True)


def choice_text(result: Result) -> str:
    """Return which trial a run's searches choose, as the object of a sentence."""
    tuning = result.spec.tuning
    first, *others = (display_name(Metric, name, result.data) for name in tuning.metric)
    if not others:
        return f"the trial with the best {first}"
    return (
        f"the trial with the best {others[0]} of those within {100 * tuning.tolerance:g}% of the "
        f"best {first}"
    )


def _settings(result: Result) -> Iterator[dict[str, object]]:
    """Yield a table row for each tuned option: its range, final value and values in the folds."""
    if not result.spec.searched or (trials := result.table("trials")).empty:
        return
    winners = trials[trials["fold"].astype(str) != "final"]
    if "chosen" in trials:
        winners = winners[winners["chosen"]]
    else:  # Format 1 did not mark them.
        winners = winners.dropna(subset="inner_rmse").sort_values("inner_rmse", kind="stable")
        winners = winners.drop_duplicates("fold")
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
            "Trials": _spread(trials.groupby("fold").size()),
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
    label, objective = "Each outer fold", result.spec.tuning.metric[0]
    look: dict[str, Any]
    for fold, history in trials.groupby("fold"):
        scores = history[f"inner_{objective}"]
        losses = history.get("loss", scores)
        best = scores.where(losses == losses.cummin()).ffill()
        if fold == "final":
            look = {"color": PALETTE[0], "linewidth": 2, "label": "Final model", "zorder": 3}
        else:
            look, label = {"color": GREY, "linewidth": 0.7, "alpha": 0.6, "label": label}, ""
        axes.step(history["trial"] + 1, best, where="post", **look)
    axes.set(xlabel="Trial", ylabel=_axis_label("Best inner", objective, result))
    axes.locator_params(axis="x", integer=True)
    page.legend(loc="outside lower center", ncols=2)


def _draw_front(result: Result, page: Page) -> None:
    axes, trials = page.subplots(), result.table("trials")
    first, second = result.spec.tuning.metric
    x, y = f"inner_{second}", f"inner_{first}"
    final = trials[trials["fold"].astype(str) == "final"].sort_values(x)
    front, chosen = final[final["on_front"]], final[final["chosen"]]
    axes.plot(final[x], final[y], ".", color=GREY, label="Trials")
    axes.plot(front[x], front[y], ".-", color=PALETTE[0], linewidth=1, label="Front")
    axes.plot(
        chosen[x], chosen[y], "o", color=PALETTE[1], mfc="none", mew=1.5, ms=9, label="Chosen"
    )
    axes.set(
        xlabel=_axis_label("Inner", second, result), ylabel=_axis_label("Inner", first, result)
    )
    page.legend(loc="outside lower center", ncols=3)


def _axis_label(opening: str, objective: str, result: Result) -> str:
    label = f"{opening} {display_name(Metric, objective, result.data)}"
    return with_unit(label, result.data) if objective in ("rmse", "mae", "bias") else label
