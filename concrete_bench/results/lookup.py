"""Find the run that a user means."""

from __future__ import annotations

from collections.abc import Sequence

from concrete_bench.errors import UserError, unknown_name
from concrete_bench.results.best import broken_rules
from concrete_bench.results.comparison import Comparison, compare
from concrete_bench.results.currency import Outcome, current, without_successor
from concrete_bench.results.repeats import pool
from concrete_bench.results.result import MODEL, Result

_MOST_NAMED = 6


def find_run(wanted: str, outcomes: Sequence[Outcome]) -> tuple[Result, list[str]]:
    """Take a model's name, a run's name with or without its hash, or the hash.

    A name without a hash means a current run, if there is one. Of repeats, the first is taken.
    It comes with what must be said of it.
    """
    named = runs_called(wanted, outcomes)
    results = [outcome for outcome in named if isinstance(outcome, Result)]
    if not results and named:
        raise UserError(f"{named[-1].name} has no model. {getattr(named[-1], 'cause', '')}")
    if not results:
        finished = [outcome.name for outcome in outcomes if isinstance(outcome, Result)]
        raise unknown_name("finished run", wanted, ["best", *finished[-30:]])
    matches = pool(current(results) or results)
    if len(matches) > 1:
        raise UserError(f"'{wanted}' could be {' or '.join(m.first.name for m in matches)}.")
    broken = broken_rules(matches[0])
    return matches[0].first, [f"In its tests, this model's {broken}."] if broken else []


def runs_called(wanted: str, outcomes: Sequence[Outcome]) -> list[Outcome]:
    exact = [o for o in outcomes if wanted in (o.name, o.request.key, o.request.key[:8])]
    exact += [o for o in outcomes if isinstance(o, Result) and o.folder.name == wanted != o.name]
    return exact or [
        o for o in outcomes if wanted in (o.name.rpartition("-")[0], o.request.spec.model.name)
    ]


def deciding(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """Give each data set's main comparison. A shuffled split would crown the best memoriser."""
    found: dict[str, Comparison] = {}
    for comparison in comparisons:
        if not comparison.is_flattered:
            found.setdefault(comparison.data_title, comparison)
    return list(found.values())


def best_of(comparison: Comparison) -> Result:
    is_alone = len(comparison.models) == 1
    return comparison.results[0] if is_alone else comparison.labelled[comparison.best.label]


def find_best(outcomes: Sequence[Outcome]) -> tuple[Result, list[str]]:
    """Return the run, with why it was chosen and which runs were passed over."""
    results = [outcome for outcome in current(outcomes) if isinstance(outcome, Result)]
    every, stale = compare(results), without_successor(outcomes)
    comparisons = deciding(every)
    choices = {comparison.data_title: best_of(comparison).name for comparison in comparisons}
    judged = {(c.data.name, c.data.target) for c in comparisons}
    # Were these forgotten, `best` would quietly turn to another data set.
    waiting = [result for result in stale if (result.data.name, result.data.target) not in judged]
    if waiting and not comparisons:
        raise UserError(
            f"No run is `best`, as {waiting[-1].superseded}. Repeat the `run` command. To have "
            f"an old answer all the same, name its run, such as {waiting[-1].name}."
        )
    if not results:
        raise UserError(" ".join(["There is no finished run to predict with.", *_failed(outcomes)]))
    if not comparisons:
        raise UserError(
            "No finished run was tested on unseen mixes, so none is `best`. Name a run, or make "
            "one with validator=by_mix." + "".join(f" {note}" for note in _failed(outcomes))
        )
    for result in waiting:
        choices[f"{result.data.name} {result.data.target}"] = "none, as its data has changed"
    if len(choices) > 1:
        listed = "".join(f"\n  {title}: {name}" for title, name in choices.items())
        raise UserError(f"Each data set has its own best run. Name one:{listed}")
    (comparison,) = comparisons
    best = best_of(comparison)
    if not best.has(MODEL) and (saved := [r.name for r in comparison.results if r.has(MODEL)]):
        raise UserError(
            f"The best model, {best.spec.model.name}, could not be saved safely, so it cannot "
            f"predict. The best run that can is {saved[0]}."
        )
    notes = [f"`best` under {comparison.split_title}: {comparison.best.reason}"]
    notes += _on_other_splits(comparison, every)
    if stale:
        notes.append(f"Passed over, as SUPERSEDED and not fitted again: {listed_runs(stale)}.")
    return best, notes + _failed(outcomes)


def _on_other_splits(main: Comparison, every: Sequence[Comparison]) -> list[str]:
    """Other folds are easier or harder, so these cannot be ranked with the chosen one."""
    ranked, others = {result.spec.model_digest for result in main.results}, []
    for comparison in (other for other in every if other.data_title == main.data_title):
        for label, model in comparison.pooled.items():
            if (identity := model.first.spec.model_digest) not in ranked:
                ranked.add(identity)
                others.append(f"{label} ({comparison.split_title}, RMSE {model.rmse:.3g})")
    listed = ", ".join(others[:_MOST_NAMED] + ["and more"] * (len(others) > _MOST_NAMED))
    cure = "Run them with the same validator to compare."
    return [f"Passed over, as tested on other splits: {listed}. {cure}"] if others else []


def listed_runs(outcomes: Sequence[Outcome]) -> str:
    rest = [f"{len(outcomes) - _MOST_NAMED} more"] * (len(outcomes) > _MOST_NAMED)
    return ", ".join([*(outcome.name for outcome in outcomes[:_MOST_NAMED]), *rest])


def _failed(outcomes: Sequence[Outcome]) -> list[str]:
    failed = [outcome for outcome in current(outcomes) if not isinstance(outcome, Result)]
    return [f"Passed over, as failed or damaged: {listed_runs(failed)}."] if failed else []
