"""Which run wins a comparison, and by how much."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from concrete_bench import PALETTE, Comparison, Figure, Item, Table
from concrete_bench_standard.reports.axes import GREY, name_rows, rows_height

if TYPE_CHECKING:
    import matplotlib.figure


def items(comparison: Comparison) -> Iterator[Item]:
    unit = comparison.data.unit
    yield Table(
        "ranking",
        "Ranking",
        _ranking(comparison),
        f"Errors on held-out rows, in {unit}. p tests each run against the best, corrected for all "
        "pairs. The percentages are of held-out mixes whose prediction breaks that rule."
        + " Scores are means over the repeats, and SD is the RMSE's spread among them."
        * comparison.is_repeated,
    )
    yield Figure(
        "ranking",
        "Error with its 95% interval",
        partial(_draw_ranking, comparison),
        "Filled: the best run and those that the paired test cannot tell from it."
        + " Dots are means, and ticks single repeats." * comparison.is_repeated,
        (5.0, rows_height(len(comparison.leading))),
    )


def every_metric(comparison: Comparison) -> Table:
    names = [metric.name for metric in comparison.metrics()]
    scores = {
        label: pd.Series([repeats.scores.test.get(name) for name in names], dtype=object)
        for label, repeats in comparison.pooled_leading.items()
    }
    frame = pd.DataFrame({"metric": names, **scores})
    return Table("metrics", "Every metric on held-out rows", frame)


def _ranking(comparison: Comparison) -> pd.DataFrame:
    headline = [m.name for m in comparison.metrics() if m.headline and m.name != "rmse"]
    rows, has_cautions = [], any(repeats.cautions for repeats in comparison.models)
    for place, (label, repeats) in enumerate(comparison.pooled.items()):
        standing, scores = comparison.ranking.loc[label], repeats.scores
        spread = {
            "SD": None if len(repeats.runs) == 1 else standing["sd"],
            "repeats": len(repeats.runs),
        }
        rows.append(
            {
                "model": label,
                "rmse": standing["rmse"],
                **(spread if comparison.is_repeated else {}),
                "95% from": standing["low"],
                "to": standing["high"],
                "p": round(standing["p"], 4) if place else None,
                "verdict": _standing(comparison, label),
                **{name: scores.test.get(name) for name in headline},
                **{
                    f"{rule.replace('_', ' ')} (%)": round(100 * share)
                    for rule, share in scores.broken_rules.items()
                },
                "run": repeats.first.request.key[:8],
                **({"note": _first_sentences(repeats.cautions)} if has_cautions else {}),
            }
        )
    return pd.DataFrame(rows, dtype=object)


def _standing(comparison: Comparison, label: str) -> str:
    run, leader = comparison.ranking.loc[label], comparison.ranking.index[0]
    if label == leader:
        return "best" if comparison.best.label == leader else "least error"
    if label == comparison.best.label:
        return "tied, and safer"
    return "tied" if run["tied"] else "erratic" if run["erratic"] else "worse"


def _first_sentences(cautions: list[str]) -> str:
    """Enough for the table to be understood away from its page, which gives the rest."""
    return "; ".join(caution.split(". ")[0].rstrip(".") for caution in cautions)


def _draw_ranking(comparison: Comparison, page: matplotlib.figure.Figure) -> None:
    axes, ranking = page.subplots(), comparison.ranking.loc[list(comparison.leading)]
    for place, run in enumerate(ranking.itertuples()):
        colour = PALETTE[0] if run.tied else GREY
        axes.plot([run.low, run.high], [place, place], color=colour)
        axes.plot(run.rmse, place, "o", color=colour, mfc=colour if run.tied else "white")
        if len(errors := comparison.pooled[run.Index].rmses) > 1:
            axes.plot(errors, [place + 0.25] * len(errors), "|", color=colour, ms=4, mew=0.7)
    name_rows(axes, ranking.index)
    axes.set_xlabel(f"RMSE on held-out rows ({comparison.data.unit})")
    axes.set_xlim(0, min(axes.get_xlim()[1], 2 * ranking["rmse"].max()) or None)
    axes.grid(axis="x", color="#e3e7eb")
