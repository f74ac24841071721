"""The report's opening words."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

import pandas as pd

from concrete_bench import Comparison, Item, Table, Text

_MOST_NAMED = 8
_LATER = "On batches that were cast after all its training rows"


def items(comparisons: Sequence[Comparison]) -> Iterator[Item]:
    if not comparisons:
        yield Text("Verdict", "There is no current, finished run.")
    judged = []
    for title, grouped in groupby(comparisons, key=lambda comparison: comparison.data_title):
        main, *others = grouped
        if main.is_flattered:
            sentences = [_not_on_unseen_mixes(main), _winner(main, "On those rows"), _ties(main)]
        else:
            judged += [] if main.seen_mix_share else [main]
            where = _LATER if main.tests_later_batches else "On mixes that it had never seen"
            sentences = [_winner(main, where), _ties(main), _cast_before(main)]
            if main.best.label != main.ranking.index[0]:
                sentences.append(f"`predict best` takes the safer choice: {main.best.reason}")
            sentences += [_other_repeats(main, other) for other in others]
            sentences += [_later(main, other) for other in others if other.tests_later_batches]
            sentences += [_flattery(main, other) for other in others if other.is_flattered]
        sentences += [f"Note: {text}" for text in main.models[0].cautions]
        yield Text(f"Verdict for {title}", " ".join(filter(None, sentences)))
    for simulated in (False, True):
        yield from _mean_ranks([c for c in judged if c.data.simulated == simulated], simulated)


def _not_on_unseen_mixes(comparison: Comparison) -> str:
    return (
        f"No run was tested on unseen mixes only: under {comparison.split_title}, "
        f"{comparison.seen_mix_share:.0%} of the test rows have their mix in training. Use "
        "validator=by_mix to learn which model is best for a new mix."
    )


def _cast_before(comparison: Comparison) -> str:
    if not comparison.seen_mix_share:
        return ""
    return (
        f"{comparison.seen_mix_share:.0%} of those rows are of a mix that had been cast before, so "
        "this is the verdict for continued production. Use validator=by_mix to learn which model "
        "is best for a new mix."
    )


def _later(main: Comparison, later: Comparison) -> str:
    """A plant's question has an answer of its own, though it does not decide."""
    if not set(main.runs).isdisjoint(later.runs):
        return ""
    is_another = later.pooled[later.best.label].first.spec.model_digest != (
        main.pooled[main.best.label].first.spec.model_digest
    )
    advice = f" To predict further batches, name the run {later.labelled[later.best.label].name}."
    return _winner(later, _LATER) + advice * (is_another and not main.tests_later_batches)


def _winner(comparison: Comparison, where: str) -> str:
    best, unit = comparison.ranking.iloc[0], comparison.data.unit
    interval = f"95% interval {best['low']:.2f} to {best['high']:.2f}"
    if math.isnan(best["low"]):
        interval = "too few were tested for an interval"
    claim = (
        "is the best model, with"
        if len(comparison.results) > 1
        else "is the only model run here, with"
    )
    if comparison.best.label != best.name:
        claim = "has the least error, with"
    error = f"an RMSE of {best['rmse']:.2f} {unit} ({interval})"
    if (count := len(comparison.models[0].runs)) > 1:
        spread = f"SD {best['sd']:.2f} over {count} repeats"
        error = f"a mean RMSE of {best['rmse']:.2f} {unit} ({spread}; {interval})"
    return f"{where} ({comparison.split_title}), {best.name} {claim} {error}."


def _ties(comparison: Comparison) -> str:
    return " ".join(filter(None, [*comparison.erratic_notes, _tested_rivals(comparison)]))


def _tested_rivals(comparison: Comparison) -> str:
    others = comparison.ranking.iloc[1:].query("not erratic")
    tied = list(others.index[others["tied"]])
    if others.empty:
        return ""
    if not tied:
        return "Every other model is clearly worse."
    names = (
        tied
        if len(tied) <= _MOST_NAMED
        else [*tied[:_MOST_NAMED], f"{len(tied) - _MOST_NAMED} more"]
    )
    listed = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
    rest = " The others are clearly worse." if len(tied) < len(others) else ""
    leader = comparison.ranking.index[0] if comparison.erratic_notes else "it"
    return f"These data cannot tell {leader} from {listed}.{rest}"


def _other_repeats(main: Comparison, other: Comparison) -> str:
    """Say where some of the same runs are ranked over more repeats, or over fewer."""
    counted = set(main.runs)
    if counted.isdisjoint(other.runs):
        return ""
    absent = [label for label, model in other.pooled.items() if counted.isdisjoint(model.runs)]
    if absent:
        return f"Repeated less often, and so ranked under {other.split_title}: {', '.join(absent)}."
    return (
        f"Only the folds that all these models met count here; {', '.join(other.pooled)} also ran "
        f"under {other.split_title}."
    )


def _flattery(honest: Comparison, shuffled: Comparison) -> str:
    flattered = dict(zip(_identities(shuffled), shuffled.ranking["rmse"], strict=True))
    pairs = [
        (label, rmse, flattered[identity])
        for identity, (label, rmse) in zip(
            _identities(honest), honest.ranking["rmse"].items(), strict=True
        )
        if identity in flattered and rmse > 0
    ]
    if not pairs:
        return ""
    label, unseen, seen = pairs[0]
    changes = [100 * (seen / unseen - 1) for _, unseen, seen in pairs]
    effect = "flatters it by" if seen < unseen else "is worse, by"
    text = (
        f"Under {shuffled.split_title}, where {shuffled.seen_mix_share:.0%} of the test rows have "
        f"their mix in training, {label} scores {seen:.2f} instead of {unseen:.2f} "
        f"{honest.data.unit}, which {effect} {abs(changes[0]):.0f}%"
    )
    moves = f"{min(changes):+.0f}% to {max(changes):+.0f}%"
    spread = f" (the RMSE of all {len(pairs)} models moves by {moves})"
    return f"{text}{spread if len(pairs) > 1 else ''}."


def _identities(comparison: Comparison) -> list[str]:
    return [result.spec.model_digest for result in comparison.results]


def _mean_ranks(comparisons: Sequence[Comparison], simulated: bool) -> Iterator[Table]:
    if len(comparisons) < 2:
        return
    errors = pd.DataFrame(
        {c.title: c.ranking["rmse"].groupby(_identities(c)).first() for c in comparisons}
    ).dropna()
    if len(errors) < 2:
        return
    labels = dict(zip(_identities(comparisons[0]), comparisons[0].labelled, strict=True))
    table = errors.add_prefix("RMSE, ").assign(**{"mean rank": errors.rank().mean(axis=1)})
    table = table.rename(index=labels).sort_values("mean rank").rename_axis("model").reset_index()
    mark = " (SIMULATED)" if simulated else ""
    yield Table(
        f"mean_ranks{'_simulated' * simulated}",
        f"Leaderboard over {len(comparisons)} data sets{mark}",
        table[["model", "mean rank", *table.columns[1:-1]]],
        "Ranks by RMSE on unseen mixes, among the models that were run on every data set.",
    )
