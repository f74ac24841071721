"""Rebuild the report from stored results, without refitting."""

from argparse import ArgumentParser, Namespace

from concrete_bench.cli.common import add_plugins_argument, add_results_argument, study_of


def add_arguments(parser: ArgumentParser) -> None:
    """Add the arguments of ``report`` to its parser."""
    add_results_argument(parser)
    add_plugins_argument(parser)
    parser.add_argument("--no-figures", action="store_true", help="write text and tables only")
    for flag, dest, metavar, meaning in (
        ("--with", "parts", "PAPER", "add a paper's tables: bacterial or bagasse"),
        ("--explain", "explain", "RUN", "add SHAP figures for a model or run besides the best"),
        ("--without", "without", "NAME", "take back a --with or --explain, which otherwise stays"),
    ):
        parser.add_argument(
            flag, dest=dest, action="append", default=[], metavar=metavar, help=meaning
        )


def execute(options: Namespace) -> int:
    """Write the study's report."""
    study_of(options).write_report(
        not options.no_figures,
        parts=options.parts,
        explain=options.explain,
        without=options.without,
    )
    return 0
