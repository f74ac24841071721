"""Figures that show the leading runs of a comparison together."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from concrete_bench import PALETTE, Comparison, Figure, Item
from concrete_bench.measures import correlation
from concrete_bench_standard.reports.axes import (
    FULL_WIDTH,
    GREY,
    MARKERS,
    heat_map,
    legend_height,
    name_rows,
    rows_height,
    use_tight_layout,
    wrap_label,
)
from concrete_bench_standard.reports.ranking import leading_names, shown_runs
from concrete_bench_standard.reports.words import with_unit

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Page

_MAX_FOLDS = 12


def items(comparison: Comparison) -> Iterator[Item]:
    """Yield the Taylor diagram, the box plots and, for several folds, the scores by fold."""
    names, shown = leading_names(comparison), shown_runs(comparison)
    yield Figure(
        "taylor",
        "Taylor diagram",
        partial(_draw_taylor, comparison),
        "The nearer the star, the better. Dashed arcs give the "
        f"{with_unit('RMSE', comparison.data)} once bias is removed.{shown}",
        (5.4, 3.8 + legend_height(["Observed", *names], 2)),
        detail=True,
    )
    yield Figure(
        "box_plots",
        "Spread of predictions and of errors",
        partial(_draw_boxes, comparison),
        f"Held-out rows. Boxes span the quartiles, and whiskers the extremes.{shown}",
        (FULL_WIDTH, rows_height(["Observed", *names])),
        detail=True,
    )
    if (folds := len(comparison.results[0].scores.folds)) > 1:
        caption = "Darker is worse."
        if folds > _MAX_FOLDS:
            caption += f" The first {_MAX_FOLDS} of {folds} folds are shown."
        if comparison.is_repeated:
            caption += " These are the first repeat's."
        yield Figure(
            "folds",
            "Scores by fold",
            partial(_draw_folds, comparison),
            caption + shown,
            (FULL_WIDTH, 2 * rows_height(names) - 0.4),
            detail=True,
        )


def _draw_boxes(comparison: Comparison, page: Page) -> None:
    data, held_out = comparison.data, [r.predictions for r in comparison.pooled_leading.values()]
    use_tight_layout(page)
    values, errors = page.subplots(1, 2, sharey=True)
    look: dict[str, Any] = {
        "orientation": "horizontal",
        "whis": (0, 100),
        "widths": 0.6,
        "manage_ticks": False,
        "medianprops": {"color": PALETTE[1]},
    }
    places = range(len(held_out) + 1)
    spreads = [held_out[0]["observed"], *(rows["predicted"] for rows in held_out)]
    values.boxplot(spreads, positions=places, **look)
    errors.boxplot([r["predicted"] - r["observed"] for r in held_out], positions=places[1:], **look)
    errors.axvline(0, color=GREY, linewidth=0.6)
    name_rows(values, ["Observed", *leading_names(comparison)])
    values.set_xlabel(wrap_label(data.display_label(data.target)))
    errors.set_xlabel(with_unit("Predicted − observed", data))


def _draw_folds(comparison: Comparison, page: Page) -> None:
    titles = {"rmse": with_unit(comparison.metric_name("rmse"), comparison.data)}
    titles["r"] = f"Correlation, {comparison.metric_name('r')}"
    use_tight_layout(page)
    for axes, (metric, title) in zip(page.subplots(2), titles.items(), strict=True):
        folds = [result.scores.folds[:_MAX_FOLDS] for result in comparison.leading.values()]
        scores = np.array([[fold[metric] for fold in run] for run in folds])
        if metric == "r":
            heat_map(axes, scores, "Blues_r", (0, 1), ".2f")
        else:
            heat_map(axes, scores, "Blues", (0, scores.max()), _digits_for(scores.max()))
        name_rows(axes, leading_names(comparison))
        axes.set_xticks(range(scores.shape[1]), [str(n + 1) for n in range(scores.shape[1])])
        axes.set_title(title)
    axes.set_xlabel("Fold")


def _digits_for(largest: float) -> str:
    """Return a format specification that suits numbers up to ``largest``."""
    return ".0f" if largest > 100 else ".1f" if largest > 3 else ".2f" if largest > 0.1 else ".2g"


def _draw_taylor(comparison: Comparison, page: Page) -> None:
    axes, spread = page.subplots(), with_unit("Standard deviation", comparison.data)
    reference, points = comparison.models[0].predictions["observed"].std(ddof=0), {}
    for label, repeats in comparison.pooled_leading.items():
        observed, predicted = repeats.predictions[["observed", "predicted"]].to_numpy().T
        r = np.clip(np.nan_to_num(correlation(observed, predicted)), -1, 1)
        points[label] = predicted.std() * np.array([r, np.sqrt(1 - r * r)])
    # A wild model must not squeeze the others into a dot.
    spreads = [np.hypot(*point) for point in points.values()]
    reach = 1.15 * (max([reference, *(s for s in spreads if s < 2 * reference)]) or 1)
    left = -reach if any(x < 0 and np.hypot(x, y) < reach for x, y in points.values()) else 0
    _draw_taylor_grid(axes, reference, reach, left)
    axes.plot(reference, 0, "k*", markersize=12, clip_on=False, label="Observed")
    for (label, point), marker, colour in zip(points.items(), cycle(MARKERS), cycle(PALETTE)):
        is_shown = np.hypot(*point) < reach
        name = wrap_label(
            comparison.display_names[label] + ("" if is_shown else " (off the scale)")
        )
        x, y = point if is_shown else ([], [])
        axes.plot(x, y, marker, color=colour, mfc="none", mew=1.3, clip_on=False, label=name)
    axes.set(xlim=(left, reach), ylim=(0, reach), aspect="equal")
    axes.set_xlabel(spread)
    if left:
        axes.yaxis.set_visible(False)
        axes.spines["left"].set_visible(False)
        axes.xaxis.set_major_formatter(lambda value, _: f"{abs(value):g}")
    else:
        axes.set_ylabel(spread)
    page.legend(loc="outside lower center", ncols=2)


def _draw_taylor_grid(axes: Any, reference: float, reach: float, left: float) -> None:
    """Draw a Taylor diagram's arcs of equal deviation and equal RMSE, and rays of correlation."""
    from matplotlib.ticker import MaxNLocator

    angles = np.linspace(0, np.pi, 181)
    arc = np.array([np.cos(angles), np.sin(angles)])
    axes.plot(*reach * arc, color="black", linewidth=0.8)
    axes.plot(*reference * arc, color=GREY, linewidth=0.6)
    steps = MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]).tick_values(0, reference or 1)
    for error in (step for step in steps if 0 < step <= 1.05 * reference):
        ring = error * arc + [[reference], [0]]
        axes.plot(*np.where(np.hypot(*ring) < reach, ring, np.nan), "--", color=GREY, linewidth=0.5)
        look = {"size": 7, "color": GREY, "ha": "center", "va": "center"}
        axes.text(*ring[:, 165], f"{error:g}", look, bbox={"fc": "white", "lw": 0, "pad": 1})
    for r in (*((-0.9, -0.6, -0.3) if left else ()), 0.3, 0.6, 0.8, 0.9, 0.95, 0.99):
        end = reach * np.array([r, np.sqrt(1 - r * r)])
        axes.plot([0, end[0]], [0, end[1]], color="#d5dae0", linewidth=0.5, zorder=0)
        axes.text(*1.02 * end, f"{r:g}", ha="left" if r > 0 else "right", va="bottom", size=7.5)
    axes.text(0.86 * reach, 0.86 * reach, "Correlation", rotation=-45, ha="center", va="center")
