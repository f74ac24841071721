"""The report's ranking of a comparison's runs, its table of metrics, and mean ranks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING

import pandas as pd

from concrete_bench import PALETTE, Comparison, Figure, Item, Note, Table, p_text
from concrete_bench_standard.reports.axes import GREY, name_rows, rows_height, use_tight_layout
from concrete_bench_standard.reports.verdict import FEW_MIXES
from concrete_bench_standard.reports.words import listed, with_unit

if TYPE_CHECKING:
    import matplotlib.figure


def items(comparison: Comparison) -> Iterator[Item]:
    """Yield the ranking table and, for several models, the figure of their RMSE with intervals."""
    yield Table("ranking", "Ranking", _ranking(comparison), _ranking_caption(comparison))
    if len(comparison.models) > 1:
        caption = "Filled: the best run and those that the paired test cannot tell from it."
        if comparison.is_repeated:
            caption += " Dots are means, and ticks single repeats."
        yield Figure(
            "ranking",
            "Error with its 95% interval",
            partial(_draw_ranking, comparison),
            caption + shown_runs(comparison),
            (5.4, rows_height(leading_names(comparison))),
            detail=comparison.data.mix_count <= FEW_MIXES,
        )


def _ranking_caption(comparison: Comparison) -> str:
    unit = comparison.data.unit
    caption = f"Errors on held-out rows, in {unit}." if unit else "Errors on held-out rows."
    caption += " p tests each run against the best, corrected for all pairs."
    if comparison.checks:
        caption += " The percentages are of held-out mixes whose prediction breaks that rule."
    if comparison.is_repeated:
        caption += " Scores are means over the repeats, and SD is the RMSE's spread among them."
    return caption + _which_were_tuned(comparison)


def _which_were_tuned(comparison: Comparison) -> str:
    """Return the caption's sentence on which runs were tuned, or "" if none was."""
    names = comparison.display_names
    tuned = [names[label] for label, run in comparison.labelled.items() if run.spec.searched]
    if len(tuned) == len(names) > 1:
        return " All were tuned."
    return f" Tuned: {listed(tuned, most=8)}." if tuned else ""


def leading_names(comparison: Comparison) -> list[str]:
    """Return the display names of the leading runs, which the figures show."""
    return [comparison.display_names[label] for label in comparison.leading]


def shown_runs(comparison: Comparison) -> str:
    """Return a caption's sentence on how many runs a figure shows, or "" if it shows all."""
    shown, count = len(comparison.leading), len(comparison.models)
    return f" The best {shown} of {count} runs are shown." if shown < count else ""


def every_metric(comparison: Comparison) -> Table:
    """Return the table of every metric for every model, on held-out rows."""
    names = {metric.name: comparison.metric_name(metric.name) for metric in comparison.metrics()}
    rows = [
        [*comparison.model_columns(label).values(), *map(repeats.scores.test.get, names)]
        for label, repeats in comparison.pooled.items()
    ]
    frame = pd.DataFrame(rows, columns=["Model", "Plugin", *names.values()], dtype=object)
    unit = comparison.data.unit
    caption = f"Errors are in {unit}. " if unit else ""
    caption += "concrete_bench's list of plugins defines each metric."
    return Table("metrics", "Every metric on held-out rows", frame, caption, detail=True)


def _ranking(comparison: Comparison) -> pd.DataFrame:
    """Return the ranking's rows: RMSE, interval, p, verdict, headline metrics and broken rules."""
    headline = [m.name for m in comparison.metrics() if m.headline and m.name != "rmse"]
    rows, has_cautions = [], any(repeats.cautions for repeats in comparison.models)
    for place, (label, repeats) in enumerate(comparison.pooled.items()):
        standing, scores = comparison.ranking.loc[label], repeats.scores
        spread = {
            "SD": None if len(repeats.runs) == 1 else standing["sd"],
            "Repeats": len(repeats.runs),
        }
        rows.append(
            {
                **comparison.model_columns(label),
                with_unit(comparison.metric_name("rmse"), comparison.data): standing["rmse"],
                **(spread if comparison.is_repeated else {}),
                "95% from": standing["low"],
                "to": standing["high"],
                "p": p_text(standing["p"]) if place else None,
                "Verdict": _standing(comparison, label),
                **{comparison.metric_name(name): scores.test.get(name) for name in headline},
                **{
                    f"{rule.replace('_', ' ').capitalize()} (%)": (
                        round(100 * scores.broken_rules[rule])
                        if rule in scores.broken_rules
                        else None
                    )
                    for rule in comparison.checks
                },
                "Run": repeats.first.request.key[:8],
                **({"Note": _without_remedies(repeats.cautions)} if has_cautions else {}),
            }
        )
    return pd.DataFrame(rows, dtype=object)


def _standing(comparison: Comparison, label: str) -> str:
    """Return a run's entry in the Verdict column, such as "best", "tied" or "worse"."""
    run, leader = comparison.ranking.loc[label], comparison.ranking.index[0]
    if label == leader:
        is_clear = comparison.best.label == leader and comparison.data.mix_count > FEW_MIXES
        return "best" if is_clear else "least error"
    if label == comparison.best.label:
        return "tied, and safer"
    return "tied" if run["tied"] else "erratic" if run["erratic"] else "worse"


def _without_remedies(cautions: Sequence[Note]) -> str:
    """Join the cautions for a cell of the table. The page gives their remedies."""
    return "; ".join(caution.message.rstrip(".") for caution in cautions)


def _draw_ranking(comparison: Comparison, page: matplotlib.figure.Figure) -> None:
    use_tight_layout(page)
    axes, ranking = page.subplots(), comparison.ranking.loc[list(comparison.leading)]
    for place, run in enumerate(ranking.itertuples()):
        colour = PALETTE[0] if run.tied else GREY
        axes.plot([run.low, run.high], [place, place], color=colour)
        axes.plot(run.rmse, place, "o", color=colour, mfc=colour if run.tied else "white")
        if len(errors := comparison.pooled[run.Index].rmses) > 1:
            axes.plot(errors, [place + 0.25] * len(errors), "|", color=colour, ms=4, mew=0.7)
    name_rows(axes, leading_names(comparison))
    axes.set_xlabel(
        with_unit(f"{comparison.metric_name('rmse')} on held-out rows", comparison.data)
    )
    axes.set_xlim(0, min(axes.get_xlim()[1], 2 * ranking["rmse"].max()) or None)
    axes.grid(axis="x", color="#e3e7eb")


def mean_ranks(comparisons: Sequence[Comparison]) -> Iterator[Table]:
    """Yield the tables of mean rank over data sets, with measured and simulated data apart."""
    deciding = [next(group) for _, group in groupby(comparisons, key=lambda c: c.data_title)]
    # An external test does not count as another data set.
    deciding = [comparison for comparison in deciding if not comparison.data.held_out.any()]
    for simulated in (False, True):
        judged = [c for c in deciding if not c.seen_mix_share and c.data.simulated == simulated]
        if len(judged) > 1:
            yield from _mean_rank_table(judged, simulated)


def _mean_rank_table(comparisons: Sequence[Comparison], simulated: bool) -> Iterator[Table]:
    """Yield the table of mean ranks, if at least two models ran on every data set."""
    errors = pd.DataFrame(
        {
            with_unit(f"RMSE, {c.title}", c.data): c.ranking["rmse"]
            .groupby(_model_digests(c))
            .first()
            for c in comparisons
        }
    ).dropna()
    if len(errors) < 2:
        return
    first = comparisons[0]
    labels = dict(zip(_model_digests(first), first.labelled, strict=True))
    table = pd.DataFrame([first.model_columns(labels[key]) for key in errors.index], errors.index)
    table = table.assign(**{"Mean rank": errors.rank().mean(axis=1)}).join(errors)
    yield Table(
        "mean_ranks_simulated" if simulated else "mean_ranks",
        f"Leaderboard over {len(comparisons)} data sets{' (SIMULATED)' if simulated else ''}",
        table.sort_values("Mean rank"),
        "Ranks by RMSE on unseen mixes, among the models that were run on every data set.",
    )


def _model_digests(comparison: Comparison) -> list[str]:
    """Return the digest of each run's model, which identifies it across data sets."""
    return [result.spec.model_digest for result in comparison.results]
