"""Fit the named reference models of the benchmark again, and print the docs' accuracy table.

    python benchmarks/references.py monotone abrams

With no name nothing is fitted. Needs the downloaded data sets, and the named models' libraries.
"""

from __future__ import annotations

import re
import sys
import time
from argparse import ArgumentParser
from pathlib import Path

from threadpoolctl import threadpool_limits

from concrete_bench import Leaderboard, Model, UserError
from concrete_bench.benchmark.making import fit_reference, load_tasks
from concrete_bench.benchmark.protocol import read_references
from concrete_bench.core.registry import registry
from concrete_bench_standard.benchmark import BenchmarkV1

PAGE = Path(__file__).parents[1] / "docs" / "leaderboard.md"


def remake(names: list[str]) -> None:
    protocol = BenchmarkV1.protocol()
    if protocol.baseline in names and protocol.baseline in read_references(protocol):
        raise UserError(
            f"Every published score is relative to the stored predictions of {protocol.baseline}, "
            "so other ones need a new version of the benchmark."
        )
    for name in names:
        registry().find(Model, name)
    for name in names:
        start = time.process_time()
        with threadpool_limits(1):
            fit_reference(BenchmarkV1, name).save(protocol)
        print(f"{name}: {time.process_time() - start:.0f} CPU s", file=sys.stderr)


def accuracy_table() -> str:
    protocol = BenchmarkV1.protocol()
    observed = {task.name: data.y.to_numpy() for task, data in load_tasks(protocol).items()}
    board = Leaderboard(protocol, read_references(protocol), observed)
    table = board.table.set_index("model")[["score", *board.tasks]].T
    lines = [f"| Task | {' | '.join(table.columns)} |", "|---|" + "--:|" * len(table.columns)]
    for name, row in table.iterrows():
        cells = ["**Score**" if name == "score" else name, *row.map("{:.3f}".format)]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", metavar="MODEL")
    parser.add_argument("--write", action="store_true", help=f"put the table into {PAGE.name}")
    options = parser.parse_args()
    try:
        remake(options.models)
        table = accuracy_table()
    except UserError as error:
        sys.exit(str(error))
    print(table, end="")
    if options.write:
        page = re.sub(r"\| Task \|.*\n(\|.*\n)+", lambda _: table, PAGE.read_text("utf-8"))
        PAGE.write_text(page, "utf-8")


if __name__ == "__main__":
    main()
