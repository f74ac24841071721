"""The Benchmark plugin of each version of the benchmark, and the Report of its leaderboard."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from concrete_bench import Benchmark, Item, Report

if TYPE_CHECKING:
    from concrete_bench import Comparison

PACKAGE = Path(__file__).parent


class BenchmarkV1(Benchmark):
    """The stored folds of experiment=benchmark, version 1; seed numbers the repeat."""

    name = "benchmark_v1"
    folder = PACKAGE / "benchmark_v1"
    experiment = "benchmark"


# Declared in the same module as PACKAGE, so that a cached figure depends on the stored references.
class BenchmarkLeaderboard(Report):
    """The leaderboard of experiment=benchmark, its paired tests, and the sentence to cite."""

    name = "benchmark"
    order = -10

    def for_study(self, comparisons: Sequence[Comparison]) -> Iterable[Item]:
        from concrete_bench_standard.reports import leaderboard

        return leaderboard.items(comparisons)


BENCHMARK = (BenchmarkV1, BenchmarkLeaderboard)
