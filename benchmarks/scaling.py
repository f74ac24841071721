"""Time and peak memory of each stage at 1, 10 and 100 times Yeh's rows."""

from __future__ import annotations

import os
import time
import tracemalloc
from collections.abc import Callable
from contextlib import chdir, redirect_stdout
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from concrete_bench import find_mixes, grouped_folds, load_dataset
from concrete_bench.cli import main as command
from concrete_bench.core.config.launch import compose_study
from concrete_bench.core.store.files_read import ReadLog
from concrete_bench.core.store.staleness import PresentRows
from concrete_bench.core.store.store import Store
from concrete_bench.core.sweep.plan import make_plan
from concrete_bench.core.sweep.run_folder import fit_and_store
from concrete_bench.report.build import build_report

COPIES = (1, 10, 100)


def write_table(copies: int) -> None:
    """Give each copy of a mix other amounts, so that mixes grow with the rows and crowd."""
    yeh, random = load_dataset("yeh"), np.random.default_rng(0)
    rows = np.tile(np.arange(len(yeh)), copies)
    table = yeh.X.join(yeh.y).iloc[rows].reset_index(drop=True)
    mix = yeh.mix[rows] + np.repeat(np.arange(copies), len(yeh)) * len(yeh)
    table.iloc[:, :7] *= random.normal(1, 0.03, (mix.max() + 1, 7))[mix]
    table.round(1).to_csv("big.csv", index=False)


def import_table() -> None:
    with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere):
        command(["import", "big.csv", "--force"])


def stages() -> dict[str, Callable[[], object]]:
    import_table()
    data, numbers, stores = load_dataset("big"), count(), list[Store]()
    sizes = np.bincount(data.mix)
    print(f"{len(data):,} rows: {len(sizes):,} mixes, the largest of {sizes.max()} rows")
    with compose_study(["dataset=big"], multirun=False) as composed:
        plan = make_plan(composed.runs, Store(Path("plan").absolute()), "scaling")
    ((name, data_file),) = plan.stage_data(Store(Path("plan").absolute())).items()

    def store_run() -> None:
        stores.append(Store(Path(f"results{next(numbers)}").absolute()))
        fit_and_store(stores[-1], plan.requests[name], data_file, (), lambda _: None, ReadLog())

    return {
        "pandas.read_csv alone": lambda: pd.read_csv("big.csv"),
        "importing": import_table,
        "reading": lambda: load_dataset("big"),
        "finding mixes": lambda: find_mixes(data.X),
        "splitting": lambda: grouped_folds(data.mix, 10, 0),
        "fitting a line and storing": store_run,
        "reporting": lambda: build_report(store := stores.pop(), PresentRows(store.root), "all"),
    }


def measure(stage: Callable[[], object]) -> str:
    """Run it twice, because tracing memory slows Python down."""
    start = time.process_time()
    stage()
    seconds = time.process_time() - start
    tracemalloc.start()
    stage()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{seconds:.3g} s, {peak / 1e6:.3g} MB"


def main() -> None:
    columns = {}
    # The first pass pays for the imports, and the second replaces it.
    for copies in (1, *COPIES):
        with TemporaryDirectory() as folder, chdir(folder):
            write_table(copies)
            columns[copies] = {title: measure(stage) for title, stage in stages().items()}
    print("| Stage |", " | ".join(f"{n} × Yeh" for n in COPIES), "|\n|---|--:|--:|--:|")
    for title in columns[1]:
        print(f"| {title} |", " | ".join(columns[n][title] for n in COPIES), "|")


if __name__ == "__main__":
    main()
