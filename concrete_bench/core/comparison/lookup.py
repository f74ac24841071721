"""Find the runs that a user names, and the one that ``best`` means."""

from __future__ import annotations

from collections.abc import Sequence

from concrete_bench.core.comparison.ranking import Comparison, broken_rules, compare
from concrete_bench.core.comparison.repeats import pool
from concrete_bench.core.store.result import MODEL, Result
from concrete_bench.core.store.staleness import Outcome, current, without_successor
from concrete_bench.core.store.store import FailedRun, Store
from concrete_bench.errors import UserError, unknown_name
from concrete_bench.notes import Note, Remedy

_MOST_NAMED = 6


def find_run(wanted: str, outcomes: Sequence[Outcome]) -> tuple[Result, list[Note]]:
    """Take a model's name, a run's name with or without its hash, or the hash.

    A name without a hash means a current run, if there is one. Of repeats, the first is taken.
    It comes with what must be said of it.
    """
    named = runs_called(wanted, outcomes)
    results = [outcome for outcome in named if isinstance(outcome, Result)]
    if not results and named and isinstance(failure := named[-1], FailedRun):
        raise UserError(failure.cause.after(f"{failure.name} has no model. "), code="run_failed")
    if not results:
        finished = [outcome.name for outcome in outcomes if isinstance(outcome, Result)]
        raise unknown_name("finished run", wanted, ["best", *finished[-30:]])
    matches = pool(current(results) or results)
    if len(matches) > 1:
        raise UserError(
            f"'{wanted}' could be {' or '.join(m.first.name for m in matches)}.",
            code="ambiguous_run",
        )
    broken = broken_rules(matches[0])
    return matches[0].first, [
        Note(f"In its tests, this model's {broken}.", "unphysical")
    ] if broken else []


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
        if not comparison.has_leakage:
            found.setdefault(comparison.data_title, comparison)
    return list(found.values())


def best_of(comparison: Comparison) -> Result:
    is_alone = len(comparison.models) == 1
    return comparison.results[0] if is_alone else comparison.labelled[comparison.best.label]


def find_best(outcomes: Sequence[Outcome]) -> tuple[Result, list[Note]]:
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
            f"No run is `best`, as {waiting[-1].superseded}. To have an old answer all the same, "
            f"name its run, such as {waiting[-1].name}.",
            Remedy("Otherwise repeat the run", command="run"),
            code="superseded",
        )
    if not results:
        raise UserError(
            " ".join(["There is no finished run to predict with.", *_failed(outcomes)]),
            code="no_finished_run",
        )
    if not comparisons:
        raise UserError(
            " ".join(
                [
                    "No finished run was tested on unseen mixes, so none is `best`.",
                    *_failed(outcomes),
                ]
            ),
            Remedy(
                "Name a run, or make one whose validator holds out whole mixes",
                {"validator": None},
                "run",
            ),
            code="only_seen_mixes",
        )
    for result in waiting:
        choices[f"{result.data.name} {result.data.target}"] = "none, as its data has changed"
    if len(choices) > 1:
        listed = "".join(f"\n  {title}: {name}" for title, name in choices.items())
        raise UserError(
            f"Each data set has its own best run. Name one:{listed}", code="several_best"
        )
    (comparison,) = comparisons
    best = best_of(comparison)
    if not best.has(MODEL) and (saved := [r.name for r in comparison.results if r.has(MODEL)]):
        raise UserError(
            f"The best model, {best.spec.model.name}, could not be saved safely, so it cannot "
            f"predict. The best run that can is {saved[0]}.",
            code="model_not_saved",
        )
    notes = [Note(f"`best` under {comparison.split_title}: {comparison.best.reason}", "best")]
    notes += _on_other_splits(comparison, every)
    if stale:
        notes.append(
            Note(
                f"Passed over, as SUPERSEDED and not fitted again: {listed_runs(stale)}.",
                "superseded",
            )
        )
    return best, notes + _failed(outcomes)


def _on_other_splits(main: Comparison, every: Sequence[Comparison]) -> list[Note]:
    """Other folds are easier or harder, so these cannot be ranked with the chosen one."""
    ranked, others = {result.spec.model_digest for result in main.results}, []
    for comparison in (other for other in every if other.data_title == main.data_title):
        for label, model in comparison.pooled.items():
            if (identity := model.first.spec.model_digest) not in ranked:
                ranked.add(identity)
                others.append(f"{label} ({comparison.split_title}, RMSE {model.rmse:.3g})")
    listed = ", ".join(others[:_MOST_NAMED] + ["and more"] * (len(others) > _MOST_NAMED))
    message = f"Passed over, as tested on other splits: {listed}."
    return (
        [Note(message, "other_splits", (), [Remedy("Run them with the same validator to compare")])]
        if others
        else []
    )


def superseded_notes(outcomes: Sequence[Outcome]) -> list[Note]:
    """Return notes on the runs that are left out, and have not been fitted again."""
    by_reason: dict[str, list[Result]] = {}
    for result in without_successor(outcomes):
        by_reason.setdefault(result.superseded, []).append(result)
    return [
        Note(
            f"SUPERSEDED, and left out until run again: {listed_runs(runs)}; {reason}.",
            "superseded",
        )
        for reason, runs in by_reason.items()
    ]


def folder_notes(
    store: Store, outcomes: Sequence[Outcome], asked: Sequence[Outcome] = ()
) -> list[Note]:
    """Return notes on a folder's superseded and damaged runs, and on tables out of reach."""
    notes, asked_for = superseded_notes(outcomes), {outcome.name for outcome in asked}
    for outcome in outcomes:
        if isinstance(outcome, Result):
            if outcome.unchecked and outcome.data.card_columns:
                message = f"Whether {outcome.data.name} has changed could not be checked."
                notes.append(Note(f"{message} {outcome.unchecked}", "unchecked"))
        elif outcome.name not in asked_for and store.folder(outcome.name).exists():
            notes.append(outcome.cause.after(f"DAMAGED {outcome.name}: "))
    return list(dict.fromkeys(notes))


def listed_runs(outcomes: Sequence[Outcome]) -> str:
    rest = [f"{len(outcomes) - _MOST_NAMED} more"] * (len(outcomes) > _MOST_NAMED)
    return ", ".join([*(outcome.name for outcome in outcomes[:_MOST_NAMED]), *rest])


def _failed(outcomes: Sequence[Outcome]) -> list[Note]:
    failed = [outcome for outcome in current(outcomes) if not isinstance(outcome, Result)]
    return (
        [Note(f"Passed over, as failed or damaged: {listed_runs(failed)}.", "failed_runs")]
        if failed
        else []
    )


def runs_to_remove(
    store: Store, outcomes: Sequence[Outcome], wanted: Sequence[str], failed: bool, superseded: bool
) -> dict[str, str]:
    """Give each one's folder, by the run's name. One wrong or ambiguous name stops all."""
    if not (wanted or failed or superseded):
        raise UserError(
            "No run is named.",
            Remedy("Name some, or choose all of a kind", {"failed": True, "superseded": True}),
            code="nothing_chosen",
        )
    strays = store.strays(outcomes)
    chosen = [outcome for outcome in outcomes if superseded and outcome.superseded]
    chosen += [outcome for outcome in outcomes if failed and isinstance(outcome, FailedRun)]
    for name in set(wanted) - set(strays):
        if not (found := runs_called(name, outcomes)):
            raise unknown_name("run", name, [*strays, *(o.name for o in outcomes[-30:])])
        # Repeats go together.
        if len({(o.request.spec.digest_without_seeds, bool(o.superseded)) for o in found}) > 1:
            raise UserError(
                f"'{name}' could be {' or '.join(o.name for o in found)}.", code="ambiguous_run"
            )
        chosen += found
    folders = {o.name: o.name if isinstance(o, FailedRun) else o.folder.name for o in chosen}
    return dict(
        sorted((folders | {name: name for name in strays if failed or name in wanted}).items())
    )
