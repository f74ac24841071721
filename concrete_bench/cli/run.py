"""Fit and score models: one run, or with -m a sweep.

Settings are Hydra overrides:

  concrete-bench run dataset=yeh model=m5p
  concrete-bench run -m model=linear,m5p,lightgbm tuning=quick hydra/launcher=joblib
  concrete-bench run experiment=bacterial dataset=yeh

Groups: dataset, model, validator, tuning, experiment (`concrete-bench list` has the choices).
Keys: seed, metrics, drop, sensitivity, intervals, time_limit, figures, report, output_dir, and
each plugin's options, such as model.min_samples or dataset.target.
"""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from concrete_bench.cli.common import console

if TYPE_CHECKING:
    from concrete_bench.config.command import Command
    from concrete_bench.results.store import FailedRun, Store


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    parser.add_argument("-m", "--multirun", action="store_true", help="run every combination")
    parser.add_argument("-c", "--cfg", choices=("job", "hydra", "all"), help="show the config")
    parser.add_argument("--resolve", action="store_true", help="with --cfg, fill in ${...}")
    parser.add_argument("-i", "--info", nargs="?", const="all", help="show Hydra's own details")


def execute(options: Namespace) -> int:
    from concrete_bench.config.command import compose_command, show_hydra_information

    if options.cfg or options.info:
        flags = ["--cfg", options.cfg] if options.cfg else ["--info", options.info]
        sys.argv[1:] = [*options.overrides, *flags, *["--resolve"] * options.resolve]
        show_hydra_information()
        return 0
    with compose_command(options.overrides, options.multirun) as command:
        return _sweep(command)


def _sweep(command: Command) -> int:
    from concrete_bench.cli.report import publish
    from concrete_bench.report.terminal import print_leaderboards
    from concrete_bench.results.comparison import compare
    from concrete_bench.results.result import Result
    from concrete_bench.results.store import FailedRun, Store
    from concrete_bench.sweep import execute, plan
    from concrete_bench.tracking.background import BackgroundTracker

    out, settings = console(), command.settings
    store = Store(Path(settings.output_dir).expanduser().absolute())
    planned = plan.make_plan(command.jobs, store, settings.mlflow_experiment)
    reused = len(planned.requests) - len(planned.pending) - len(planned.refused)
    out.print(f"{len(planned.requests)} run(s): {len(planned.pending)} to fit, {reused} finished.")
    with BackgroundTracker(store) as background:
        outcomes = execute.execute(planned, store, command, background, out)
    comparisons = compare(outcome for outcome in outcomes if isinstance(outcome, Result))
    print_leaderboards(comparisons, out)
    failures = [outcome for outcome in outcomes if isinstance(outcome, FailedRun)]
    try:
        best = comparisons[0].results[0] if comparisons else None
        publish(store, outcomes, best, settings.report, settings.figures, out)
    finally:
        _name_failures(failures, store)
    return 1 if failures else 0


def _name_failures(failures: list[FailedRun], store: Store) -> None:
    for failure in failures:
        name, log = failure.request.name, store.log(failure.request.name)
        details = f" Details: {log}" if log.exists() and log.stat().st_size else ""
        print(f"FAILED {name}: {failure.cause}{details}", file=sys.stderr)
