"""The predictions of default CatBoost, and of `monotone` as another checkout has it."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from concrete_bench import build_model
from concrete_bench.arrays import Floats

_IN_THE_CHECKOUT = """
import pickle, sys
from concrete_bench import build_model
trials = pickle.load(sys.stdin.buffer)
answers = [build_model("monotone").fit(X, y).predict(new) for X, y, new in trials]
pickle.dump(answers, sys.stdout.buffer)
"""


class Trial(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    new: pd.DataFrame


def peer_predictions(trials: Sequence[Trial], checkout: str | None) -> dict[str, list[Floats]]:
    found = {"CatBoost": [build_model("catboost").fit(X, y).predict(new) for X, y, new in trials]}
    if checkout:
        if not (Path(checkout) / "plugins" / "concrete_bench_standard").is_dir():
            raise SystemExit(f"{checkout} is no checkout of concrete_bench.")
        paths = os.pathsep.join([checkout, str(Path(checkout, "plugins"))])
        answers = subprocess.run(
            [sys.executable, "-P", "-c", _IN_THE_CHECKOUT],
            input=pickle.dumps([tuple(trial) for trial in trials]),
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": paths, "OMP_NUM_THREADS": "1"},
            check=True,
        )
        found["the checkout's monotone"] = pickle.loads(answers.stdout)
    return found
