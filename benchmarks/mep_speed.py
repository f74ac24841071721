"""Time Table 1 of the paper in full: python benchmarks/mep_speed.py [compile] [cpu] [threads]."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict
from importlib.resources import files

import pandas as pd

from concrete_bench_bagasse.mep.regressor import MEPRegressor
from concrete_bench_bagasse.mep.settings import ClassicSettings

FIVE_INPUTS = ["cement", "slag", "water", "fine_aggregate", "age"]
FIRST_FIT = """
import time
from concrete_bench_bagasse.mep.regressor import MEPRegressor
start = time.process_time()
MEPRegressor(generations=2).fit([[1], [2]], [1, 2])
print(f"{time.process_time() - start:.1f}", end="")
"""


def time_table_1(n_rows: int, n_threads: int) -> tuple[float, float]:
    """Return the CPU and wall seconds of a fit to rows of Yeh; five inputs if the rows are few."""
    with files("concrete_bench_standard").joinpath("data/yeh.csv").open() as file:
        X = pd.read_csv(file).sample(n_rows, random_state=0)
    y = X.pop("strength")
    X = X[FIVE_INPUTS] if n_rows <= 100 else X
    MEPRegressor(**asdict(ClassicSettings(generations=2))).fit(X, y)
    model = MEPRegressor(**asdict(ClassicSettings()), n_threads=n_threads, random_state=0)
    cpu, wall = time.process_time(), time.perf_counter()
    model.fit(X, y)
    return time.process_time() - cpu, time.perf_counter() - wall


def report_compile() -> None:
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
        for stage in ("compiling, once", "loading the compiled engine"):
            command = [sys.executable, "-c", FIRST_FIT]
            print(f"{stage}: {subprocess.check_output(command, env=environment, text=True)} CPU s")


def report_cpu() -> None:
    # libmep's CPU seconds, on the machine that docs/benchmarks.md describes.
    for n_rows, n_inputs, peer in ((100, 5, 186), (824, 8, 1_237)):
        cpu, _ = time_table_1(n_rows, n_threads=1)
        print(f"{n_rows} rows x {n_inputs}: {cpu:.1f} CPU s (libmep, as recorded: {peer:,})")


def report_threads() -> None:
    one, two = (time_table_1(824, n_threads)[1] for n_threads in (1, 2))
    print(f"one thread {one:.1f} s, two {two:.1f} s: {one / two:.2f} times")


if __name__ == "__main__":
    reports = {"compile": report_compile, "cpu": report_cpu, "threads": report_threads}
    for name in sys.argv[1:] or reports:
        reports[name]()
