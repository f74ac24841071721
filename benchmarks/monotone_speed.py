"""The CPU time of a fit of `monotone` on Yeh, and of a whole run on a plant's SIMULATED log.

``python benchmarks/monotone_speed.py [PYTHON]`` also times the release that another Python has.
"""

from __future__ import annotations

import os
import resource
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

BATCHES, RECIPES = 20_000, 12
_FIT = """
import time
from concrete_bench import build_model, load_dataset
data = load_dataset("yeh")
for _ in range(2):
    start = time.process_time()
    build_model("monotone").fit(data.X, data.y)
print(time.process_time() - start)
"""


def plant_log() -> pd.DataFrame:
    """Return twenty batches a day, each broken at 7 and 28 days."""
    random = np.random.default_rng(0)
    recipe = random.integers(RECIPES, size=BATCHES)
    binder, ash = np.linspace(280, 460, RECIPES)[recipe].round(), 0.15 * (recipe % 3)
    water = 165 + 5 * (recipe % 4)
    later = 110 / 7 ** (water / (binder * (1 - 0.5 * ash))) * random.normal(1, 0.05, BATCHES)
    return pd.DataFrame(
        {
            "Date cast": (np.datetime64("2022-01-01") + np.arange(BATCHES) // 20).astype(str),
            "Cement (kg/m3)": binder * (1 - ash),
            "Fly ash (kg/m3)": binder * ash,
            "Water (kg/m3)": water,
            "Coarse aggregate (kg/m3)": 1050,
            "Sand (kg/m3)": 1320 - binder - water,
            "7-day strength (MPa)": later * random.normal(0.72, 0.02, BATCHES),
            "28-day strength (MPa)": later,
        }
    ).round(1)


def report(python: str) -> str:
    with TemporaryDirectory() as folder:

        def call(*arguments: str) -> str:
            one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
            command = [python, "-P", *arguments]
            return subprocess.check_output(command, cwd=folder, env=one_thread, text=True)

        fit = float(call("-c", _FIT))
        plant_log().to_csv(Path(folder, "log.csv"), index=False)
        call("-m", "concrete_bench", "import", "log.csv", "--yes")
        start = _children_seconds()
        bare = "figures=false", "report=false"
        call("-m", "concrete_bench", "run", "dataset=log", "model=monotone", *bare)
        return f"a fit on Yeh {fit:.2f} CPU s; a run on the log {_children_seconds() - start:.1f}"


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


if __name__ == "__main__":
    for interpreter in (sys.executable, *sys.argv[1:]):
        print(f"{interpreter}: {report(interpreter)}", flush=True)
