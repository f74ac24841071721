"""Time our learners beside WEKA 3.9, both warm, and compare their predictions on fresh splits.

Needs Java and `pip install python-weka-wrapper3`, which carries WEKA's jar.
"""

from __future__ import annotations

import shlex
import statistics
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import jpype
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from concrete_bench import build_model, load_dataset

PUK = "functions.SMOreg -K weka.classifiers.functions.supportVector.Puk"
# Our model, WEKA's, and the copies of the training rows.
CASES = [
    ("m5p", "trees.M5P", 1),
    ("m5p", "trees.M5P", 10),
    ("svr_puk", PUK, 1),
    ("rep_tree", "trees.REPTree", 10),
]
TRAINING_ROWS, FRESH_SPLITS, SECONDS = 824, 100, 4


def weka_table(table: pd.DataFrame) -> Any:
    header = "".join(f"@attribute {name} numeric\n" for name in table)
    text = f"@relation mixes\n{header}@data\n{table.to_csv(header=False, index=False)}"
    instances = jpype.JClass("weka.core.Instances")(jpype.JClass("java.io.StringReader")(text))
    instances.setClassIndex(table.shape[1] - 1)
    return instances


def weka_fit(command: str, instances: Any) -> Any:
    name, *options = shlex.split(command)
    model = jpype.JClass(f"weka.classifiers.{name}")()
    model.setOptions(options)
    model.buildClassifier(instances)
    return model


def milliseconds(fit: Callable[[], object]) -> float:
    """Return the median of the later half of the fits, by when both compilers have settled."""
    times: list[float] = []
    while sum(times) < SECONDS or len(times) < 10:
        start = time.perf_counter()
        fit()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[len(times) // 2 :])


def report_speed(table: pd.DataFrame) -> None:
    print("| Model | Rows | WEKA, ms | Ours, ms | Times faster |\n|---|--:|--:|--:|--:|")
    for name, command, copies in CASES:
        rows = pd.concat([table.sample(TRAINING_ROWS, random_state=0)] * copies)
        if copies > 1:
            # Exact copies would give far fewer cuts to try than real rows do.
            rows *= np.random.default_rng(0).normal(1, 0.01, rows.shape)
        theirs = milliseconds(partial(weka_fit, command, weka_table(rows)))
        ours = milliseconds(partial(build_model(name).fit, rows.iloc[:, :-1], rows.iloc[:, -1]))
        print(f"| `{name}` | {len(rows):,} | {theirs:.1f} | {ours:.1f} | {theirs / ours:.1f} |")


def report_agreement(table: pd.DataFrame) -> None:
    agreeing = 0
    for seed in range(FRESH_SPLITS):
        rows = table.sample(frac=1, random_state=seed)
        train, test = rows[:TRAINING_ROWS], rows[TRAINING_ROWS:]
        model = weka_fit("trees.M5P", weka_table(train))
        theirs = [model.classifyInstance(row) for row in weka_table(test)]
        ours = build_model("m5p").fit(train.iloc[:, :-1], train.iloc[:, -1])
        agreeing += np.allclose(ours.predict(test.iloc[:, :-1]), theirs, rtol=0, atol=1e-6)
    print(f"\nM5P is within 1e-6 of WEKA on {agreeing} of {FRESH_SPLITS} fresh splits.")


def main() -> None:
    wrapper = find_spec("weka")
    assert wrapper and wrapper.origin, "pip install python-weka-wrapper3"
    jars = [str(jar) for jar in Path(wrapper.origin).parent.glob("lib/*.jar")]
    jpype.startJVM("--add-opens=java.base/java.lang=ALL-UNNAMED", classpath=jars)
    yeh = load_dataset("yeh")
    with threadpool_limits(1):
        report_speed(yeh.X.join(yeh.y))
        report_agreement(yeh.X.join(yeh.y))


if __name__ == "__main__":
    main()
