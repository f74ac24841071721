"""The hook that writes a model's entry when it has run a whole benchmark."""

from __future__ import annotations

from typing import TYPE_CHECKING

from concrete_bench.benchmark.interface import benchmarks
from concrete_bench.core.interfaces import hookimpl

if TYPE_CHECKING:
    from concrete_bench.core.sweep.execute import Sweep


@hookimpl
def concrete_bench_after_sweep(sweep: Sweep) -> None:
    """Write a file under ``entries/`` for each model that has followed a protocol in full."""
    for name, benchmark in benchmarks().items():
        if results := [r for r in sweep.results if r.spec.validator.name == name]:
            from concrete_bench.benchmark.from_runs import write_entries

            write_entries(benchmark.protocol(), results, sweep.folder / "entries", sweep.emit)
