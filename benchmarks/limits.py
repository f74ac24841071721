"""Whole commands on a very wide table, a very long file and a design, beside plain scripts."""

from __future__ import annotations

import subprocess
import sys
import time
from contextlib import chdir, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import psutil

from concrete_bench import load_dataset

COMMAND = ("-m", "concrete_bench")
PLAIN_FIT = """
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict
X = pd.read_csv("wide.csv")
cross_val_predict(Ridge(), X.iloc[:, :-1], X.iloc[:, -1], cv=10)
"""
PLAIN_PREDICT = """
import concrete_bench as cb, pandas as pd
yeh, mixes = cb.load_dataset("yeh"), pd.read_csv("many.csv")
mixes["predicted"] = cb.build_model("abrams").fit(yeh.X, yeh.y).predict(mixes)
mixes.to_csv("plain.csv")
"""


def write_tables() -> None:
    yeh, random = load_dataset("yeh"), np.random.default_rng(0)
    rows = yeh.X.join(yeh.y).sample(300, random_state=0, ignore_index=True)
    noise = (
        pd.DataFrame(random.random((300, 492)).round(3))
        .add_prefix("additive ")
        .add_suffix(" (kg/m3)")
    )
    pd.concat([rows.iloc[:, :-1], noise, rows.iloc[:, -1]], axis=1).to_csv("wide.csv", index=False)
    mixes = yeh.X.sample(100_000, replace=True, random_state=0)
    mixes.iloc[:, :7] *= random.normal(1, 0.03, (len(mixes), 7))
    mixes.round(1).to_csv("many.csv", index=False)


def take_every_column() -> None:
    """The noise differs between specimens of one mix, so ``import`` takes it for results."""
    card = Path("conf/dataset/wide.yaml")
    text = card.read_text("utf-8").replace("result, role: ignore", "property, role: input")
    card.write_text(text, "utf-8")
    if (shape := load_dataset("wide").X.shape) != (300, 500):
        raise SystemExit(f"The wide table has the shape {shape}.")


def measure(*arguments: str) -> tuple[float, float]:
    """Give the CPU seconds, and the most megabytes that all the processes held at once."""
    before, peak = psutil.Process().cpu_times(), 0
    process = psutil.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.05)
    if process.returncode:
        raise SystemExit(f"This failed: {arguments}")
    after = psutil.Process().cpu_times()
    seconds = (
        after.children_user + after.children_system - before.children_user - before.children_system
    )
    return seconds, peak / 1e6


def main() -> None:
    with TemporaryDirectory() as folder, chdir(folder):
        write_tables()
        print("500 inputs on 300 rows")
        print(f"  cross_val_predict alone: {measure('-c', PLAIN_FIT)[1]:.0f} MB")
        print(f"  import: {measure(*COMMAND, 'import', 'wide.csv', '--yes')[1]:.0f} MB")
        take_every_column()
        for model in sys.argv[1:] or ("linear",):
            _, peak = measure(
                *COMMAND, "run", "dataset=wide", f"model={model}", f"output_dir={model}"
            )
            print(f"  run, with the report, of {model}: {peak:.0f} MB")

        measure(*COMMAND, "run", "model=abrams", "report=false")
        predict = (*COMMAND, "predict", "best", "many.csv", "-o", "out.csv", "--force")
        print("100,000 mixes with abrams, the median of three")
        for title, arguments in (("strengths alone", ("-c", PLAIN_PREDICT)), ("predict", predict)):
            print(f"  {title}: {np.median([measure(*arguments)[0] for _ in range(3)]):.1f} CPU s")

        measure(*COMMAND, "run", "model=monotone", "report=false")
        request = ("--strength", "C30/37", "--specimen", "cylinder", "--exposure", "XC4")
        print("A design on Yeh with monotone")
        design = measure(*COMMAND, "design", "monotone", *request, "-o", "mixes.csv")[0]
        read_back = measure(*COMMAND, "predict", "monotone", "mixes.csv")[0]
        print(f"  predict for its mixes: {read_back:.1f} CPU s\n  design: {design:.1f} CPU s")


if __name__ == "__main__":
    main()
