"""A model's summary score on a benchmark, as a metric of each run that it rests on."""

from __future__ import annotations

import math
from collections.abc import Sequence

from mlflow import MlflowClient
from mlflow.entities import Run

from concrete_bench.benchmark.leaderboard import Leaderboard
from concrete_bench.results.currency import Outcome, current
from concrete_bench.results.result import Result

BENCHMARK_SCORE = "benchmark_score"


def benchmark_scores(outcomes: Sequence[Outcome]) -> dict[str, float]:
    """By the run's key."""
    boards = Leaderboard.of(o for o in current(outcomes) if isinstance(o, Result))
    scored = ((e, board.score(e)) for board in boards for e in board.entries if not e.flaw)
    return {result.request.key: score for entry, score in scored for result in entry.results}


def log_score(client: MlflowClient, run: Run, score: float | None) -> None:
    """MLflow cannot delete a metric, so a score that no longer stands becomes NaN."""
    logged = run.data.metrics.get(BENCHMARK_SCORE, math.nan)
    if score is None and not math.isnan(logged):
        client.log_metric(run.info.run_id, BENCHMARK_SCORE, math.nan, synchronous=True)
    elif score is not None and score != logged:
        client.log_metric(run.info.run_id, BENCHMARK_SCORE, score, synchronous=True)
