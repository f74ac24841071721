"""Write one archive for a journal: data, commands, versions, predictions and report.

It holds every current run of the results folder, a calculator page for each formula, and a README
with the steps that give the same scores. Data that is only downloaded is referred to, not packed.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from concrete_bench.cli.common import add_plugins_argument, add_results_argument, study_of


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of ``supplement`` to its parser."""
    task = parser.add_mutually_exclusive_group()
    task.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("supplement.zip"),
        metavar="FILE",
        help="the archive to write (default: supplement.zip)",
    )
    task.add_argument(
        "--check",
        action="store_true",
        help="in an unpacked supplement, compare the scores of your runs with its own",
    )
    add_results_argument(parser)
    add_plugins_argument(parser)
    parser.add_argument("--no-figures", action="store_true", help="leave them out of the report")


def execute(options: Namespace) -> int:
    """Write the archive, or with ``--check`` compare the scores and return 1 on a mismatch."""
    from concrete_bench.supplement.scores import SCORES, check_scores, read_expected

    if options.check:
        expected = read_expected(Path(SCORES))
        check = check_scores(expected, study_of(options).results)
        print(*check.lines, sep="\n")
        return 0 if check.has_passed else 1
    study = study_of(options)
    study.supplement(options.output, figures=not options.no_figures)
    return 0
