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
    """Return the one finished run that a user names, with a note of any physical rule it breaks.

    ``wanted`` is a model's name, a run's name with or without its hash, or the hash. A name without
    a hash means a current run, if there is one. Of repeats, the first is taken.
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
    notes = [Note(f"In its tests, this model's {broken}.", "unphysical")] if broken else []
    return matches[0].first, notes


def runs_called(wanted: str, outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Return the runs with this full name, hash or folder, or else this short name or model."""
    exact = [o for o in outcomes if wanted in (o.name, o.request.key, o.request.key[:8])]
    exact += [o for o in outcomes if isinstance(o, Result) and o.folder.name == wanted != o.name]
    models = {o: (o.request.spec.model.name, o.request.spec.model.short_name) for o in outcomes}
    return exact or [o for o in outcomes if wanted in (o.name.rpartition("-")[0], *models[o])]


def main_comparisons(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """Return the comparison that decides ``best`` on each data set: its first without leakage.

    A split with leakage would favour the model that memorises best. A test on another table decides
    only where there is none on the data set's own unseen mixes.
    """
    found: dict[str, Comparison] = {}
    for comparison in comparisons:
        if not comparison.has_leakage:
            found.setdefault(comparison.data_title, comparison)
    subjects = {c: (c.results[0].spec.dataset.name, c.data.target) for c in found.values()}
    on_own_rows = {subject for c, subject in subjects.items() if not c.data.held_out.any()}
    return [
        comparison
        for comparison, subject in subjects.items()
        if not (comparison.data.held_out.any() and subject in on_own_rows)
    ]


def best_of(comparison: Comparison) -> Result:
    """Return the first repeat of the model that a comparison chooses as best."""
    is_alone = len(comparison.models) == 1
    return comparison.results[0] if is_alone else comparison.labelled[comparison.best.label]


def find_best(outcomes: Sequence[Outcome]) -> tuple[Result, list[Note]]:
    """Return the run that ``best`` means, with notes on why, and on the runs passed over."""
    results = [outcome for outcome in current(outcomes) if isinstance(outcome, Result)]
    every, stale = compare(results), without_successor(outcomes)
    comparisons = main_comparisons(every)
    choices = {comparison.data_title: best_of(comparison).name for comparison in comparisons}
    judged = {(c.data.name, c.data.target) for c in comparisons}
    # A data set with only superseded runs still counts, or `best` would quietly turn to another.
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
            " ".join(["There is no finished run to predict with.", *_failure_notes(outcomes)]),
            code="no_finished_run",
        )
    if not comparisons:
        raise UserError(
            " ".join(
                [
                    "No finished run was tested on unseen mixes, so none is `best`.",
                    *_failure_notes(outcomes),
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
            f"Each data set and target has its own best run. Name one:{listed}", code="several_best"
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
    notes += _other_split_notes(comparison, every)
    if stale:
        notes.append(
            Note(
                f"Passed over, as SUPERSEDED and not fitted again: {_listed_runs(stale)}.",
                "superseded",
            )
        )
    return best, notes + _failure_notes(outcomes)


def superseded_notes(outcomes: Sequence[Outcome]) -> list[Note]:
    """Return notes on the superseded runs that have not been fitted again, one for each reason."""
    by_reason: dict[str, list[Result]] = {}
    for result in without_successor(outcomes):
        by_reason.setdefault(result.superseded, []).append(result)
    return [
        Note(
            f"SUPERSEDED, and left out until run again: {_listed_runs(runs)}; {reason}.",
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


def runs_to_remove(
    store: Store, outcomes: Sequence[Outcome], wanted: Sequence[str], failed: bool, superseded: bool
) -> dict[str, str]:
    """Return the folder of each run to remove, by the run's name.

    Raise UserError if any name is wrong or ambiguous, so that nothing is removed.
    """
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
        # A name may match several runs only if they are repeats, which are removed together.
        if len({(o.request.spec.digest_without_seeds, bool(o.superseded)) for o in found}) > 1:
            raise UserError(
                f"'{name}' could be {' or '.join(o.name for o in found)}.", code="ambiguous_run"
            )
        chosen += found
    folders = {o.name: o.name if isinstance(o, FailedRun) else o.folder.name for o in chosen}
    return dict(
        sorted((folders | {name: name for name in strays if failed or name in wanted}).items())
    )


def _other_split_notes(main: Comparison, every: Sequence[Comparison]) -> list[Note]:
    """Return a note on the models that were tested only on other splits of the same data.

    Other folds are easier or harder, so those models cannot be ranked with the chosen one.
    """
    ranked, others = {result.spec.model_digest for result in main.results}, []
    for comparison in (other for other in every if other.data_title == main.data_title):
        for label, model in comparison.pooled.items():
            if (identity := model.first.spec.model_digest) not in ranked:
                ranked.add(identity)
                others.append(f"{label} ({comparison.split_title}, RMSE {model.rmse:.3g})")
    if not others:
        return []
    listed = ", ".join(others[:_MOST_NAMED])
    if len(others) > _MOST_NAMED:
        listed += ", and more"
    remedy = Remedy("Run them with the same validator to compare")
    return [
        Note(f"Passed over, as tested on other splits: {listed}.", "other_splits", (), [remedy])
    ]


def _listed_runs(outcomes: Sequence[Outcome]) -> str:
    """Return the names of the first few runs, and a count of the rest."""
    names = [outcome.name for outcome in outcomes[:_MOST_NAMED]]
    if len(outcomes) > _MOST_NAMED:
        names.append(f"{len(outcomes) - _MOST_NAMED} more")
    return ", ".join(names)


def _failure_notes(outcomes: Sequence[Outcome]) -> list[Note]:
    """Return a note that names the current failed or damaged runs, if there are any."""
    failed = [outcome for outcome in current(outcomes) if not isinstance(outcome, Result)]
    if not failed:
        return []
    return [Note(f"Passed over, as failed or damaged: {_listed_runs(failed)}.", "failed_runs")]
