"""Take runs out of the results, the report and MLflow.

Their folders are moved to removed/ in the results folder, which you may delete.
"""

from argparse import ArgumentParser, Namespace

from concrete_bench.cli.common import add_plugins_argument, add_results_argument, study_of


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of ``remove`` to its parser."""
    add = parser.add_argument
    add("runs", nargs="*", metavar="RUN", help="a run's name, hash or id, or a model's name")
    add("--failed", action="store_true", help="every failed or damaged run")
    add("--superseded", action="store_true", help="every run that is no longer current")
    add_results_argument(parser)
    add_plugins_argument(parser)


def execute(options: Namespace) -> int:
    """Remove the selected runs from the study."""
    study = study_of(options)
    if not study.remove(*options.runs, failed=options.failed, superseded=options.superseded):
        print("There is no such run to remove.")
    return 0
