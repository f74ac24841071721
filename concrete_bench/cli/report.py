"""Rebuild the report from stored results, without refitting."""

from argparse import ArgumentParser, Namespace

from concrete_bench.cli.common import add_plugins_argument, add_results_argument


def add_arguments(parser: ArgumentParser) -> None:
    add_results_argument(parser)
    add_plugins_argument(parser)
    parser.add_argument("--no-figures", action="store_true", help="write text and tables only")


def execute(options: Namespace) -> int:
    from concrete_bench.study import open_study

    open_study(options.output_dir, options.plugins).write_report(figures=not options.no_figures)
    return 0
