"""What changes on a logged run: its standing, its warnings and its benchmark score."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from textwrap import TextWrapper

from mlflow import MlflowClient
from mlflow.entities import Run

from concrete_bench.benchmark.leaderboard import Leaderboard
from concrete_bench.core.comparison.lookup import best_of, main_comparisons
from concrete_bench.core.comparison.ranking import compare
from concrete_bench.core.store.result import Result, superseded_note
from concrete_bench.core.store.staleness import Outcome, current

STANDING, WARNINGS = "standing", "warnings"
BEST, SUPERSEDED, TRIAL = "best", "superseded", "trial"
_NOTE, _EXPERIMENT = "mlflow.note.content", "experiment"
# The user's tags as they were last set, by which those that they have since edited are known.
_GIVEN = "concrete_bench.tags"
#: The links to a run's trials, with which its description begins.
LINKS = "concrete_bench.links"
_LONGEST_TAG, _LONGEST_NOTE = 4_000, 8_000
_LINE_WIDTH = 100

BENCHMARK_SCORE = "benchmark_score"


def best_runs(outcomes: Sequence[Outcome]) -> list[Result]:
    """Return the run that ``best`` means on each data set."""
    results = [outcome for outcome in current(outcomes) if isinstance(outcome, Result)]
    return [best_of(comparison) for comparison in main_comparisons(compare(results))]


def marks_of(outcome: Outcome, is_best: bool) -> dict[str, str]:
    """Return the tags that a run should have now: its standing, warnings and the like."""
    if isinstance(outcome, Result):
        standing, lines = BEST if is_best else "current", outcome.warnings
    else:
        superseded = [superseded_note(outcome.superseded)] if outcome.superseded else []
        standing, lines = "failed", [*superseded, outcome.cause]
    return {
        STANDING: SUPERSEDED if outcome.superseded else standing,
        WARNINGS: "\n".join(lines)[:_LONGEST_TAG],
        _EXPERIMENT: ", ".join(outcome.request.experiments),
        _GIVEN: json.dumps(outcome.request.tags) if outcome.request.tags else "",
    }


def marks_of_removed() -> dict[str, str]:
    """Return the tags for a logged run whose folder is gone."""
    return {STANDING: SUPERSEDED, WARNINGS: "SUPERSEDED: it is no longer in the results folder."}


def changes(marks: Mapping[str, str], tags: Mapping[str, str]) -> dict[str, str]:
    """Return the tags that must be set on a run whose tags are ``tags`` and should be ``marks``.

    A description or a tag that the user has edited in MLflow is left alone, as is a list of
    experiments that they have added to.
    """
    wanted, note = dict(marks), tags.get(_NOTE, "")
    if STANDING in tags:
        is_note_ours = note.split() == _as_note(tags).split()
    else:  # Format 1 and 2 kept the warnings in the note alone.
        is_note_ours = all(line.startswith("    ") for line in note.splitlines())
    if is_note_ours or note == _as_note(tags):
        wanted[_NOTE] = _as_note({**tags, **marks})
    listed = set(filter(None, tags.get(_EXPERIMENT, "").split(", ")))
    if not listed <= set(marks.get(_EXPERIMENT, "").split(", ")):
        wanted.pop(_EXPERIMENT, None)
    given, earlier = (json.loads(side.get(_GIVEN) or "{}") for side in (marks, tags))
    wanted |= {name: value for name, value in given.items() if earlier.get(name) != value}
    return {key: value for key, value in wanted.items() if tags.get(key, "") != value}


def _as_note(tags: Mapping[str, str]) -> str:
    """Return a run's description: any links to its trials, and then its warnings.

    Those are an indented block, so that users' text in them is not read as Markdown.
    """
    wrapper = TextWrapper(
        _LINE_WIDTH, "    ", "    ", break_long_words=False, break_on_hyphens=False
    )
    block = "".join(f"{wrapper.fill(line)}\n" for line in tags.get(WARNINGS, "").splitlines())
    return "\n\n".join(filter(None, [tags.get(LINKS), block]))[:_LONGEST_NOTE]


def benchmark_scores(outcomes: Sequence[Outcome]) -> dict[str, float]:
    """Return the score on its track of each current benchmark run that counts, by its key."""
    boards = Leaderboard.of(o for o in current(outcomes) if isinstance(o, Result))
    scored = (
        (runs, board.score(contender, track))
        for board in boards
        for contender in board.contenders
        for track, runs in contender.runs.items()
    )
    return {r.request.key: score for runs, score in scored for r in runs if not math.isnan(score)}


def log_score(client: MlflowClient, run: Run, score: float | None) -> None:
    """Log a run's benchmark score if it has changed.

    MLflow cannot delete a metric, so a score that no longer stands becomes NaN.
    """
    logged = run.data.metrics.get(BENCHMARK_SCORE, math.nan)
    if score is None and not math.isnan(logged):
        client.log_metric(run.info.run_id, BENCHMARK_SCORE, math.nan, synchronous=True)
    elif score is not None and score != logged:
        client.log_metric(run.info.run_id, BENCHMARK_SCORE, score, synchronous=True)
