"""The benchmark whose leaderboard is in the manual."""

from pathlib import Path

from concrete_bench import Benchmark


class BenchmarkV2(Benchmark):
    """Every task and track of the leaderboard, version 2, on their stored folds."""

    name = "benchmark_v2"
    folder = Path(__file__).with_name("benchmark_v2")
