"""Draw a new protocol's folds, and fit its reference models. Only its maintainer needs this."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from concrete_bench.arrays import Floats, Ints
from concrete_bench.benchmark.interface import Benchmark
from concrete_bench.benchmark.protocol import Protocol, Reference, Task
from concrete_bench.core.data.rows import Data
from concrete_bench.core.data.splits import shuffled_groups
from concrete_bench.core.evaluation.folds import evaluate
from concrete_bench.core.evaluation.specification import PluginChoice, RunSpecification, Tuning
from concrete_bench.core.interfaces import Model
from concrete_bench.core.registry import load_dataset, registry
from concrete_bench.core.store.keys import model_code


def load_tasks(protocol: Protocol) -> dict[Task, Data]:
    """Load the rows of each of a protocol's tasks."""
    return {task: load_dataset(task.dataset, target=task.target) for task in protocol.tasks}


def write_folds(protocol: Protocol) -> None:
    """Deal each task's mixes into folds as ``by_mix`` does, seeded by the repeat's number."""
    tasks = load_tasks(protocol)
    # The folds of a published version are never drawn again.
    (protocol.folder / "folds").mkdir()
    for task, data in tasks.items():
        siblings = {other: rows for other, rows in tasks.items() if other.dataset == task.dataset}
        table = pd.DataFrame({"mix": data.mix, "shared_mix": _shared_mixes(siblings)[task]})
        for repeat in range(protocol.repeats):
            table[f"fold_{repeat}"] = shuffled_groups(data.mix, repeat) % protocol.folds
        path = protocol.folder / "folds" / f"{task.name}.csv"
        table.to_csv(path, index=False, lineterminator="\n")


def _shared_mixes(tasks: Mapping[Task, Data]) -> dict[Task, Ints]:
    """Return each task's mix labels, merged wherever mixes share a line of the table's file."""
    lines = np.concatenate([data.lines for data in tasks.values()])
    first_line_of_mix = np.concatenate(
        [pd.Series(data.lines).groupby(data.mix).transform("min") for data in tasks.values()]
    )
    links = coo_array((np.ones(len(lines)), (lines, first_line_of_mix)), (lines.max() + 1,) * 2)
    component = connected_components(links, directed=False)[1]
    return {task: component[data.lines] for task, data in tasks.items()}


def fit_reference(benchmark: type[Benchmark], name: str) -> Reference:
    """Fit a model at its defaults on every fold, as ``concrete-bench run`` would."""
    protocol, predictions = benchmark.protocol(), {}
    for task, data in load_tasks(protocol).items():
        repeats = [benchmark(seed=repeat) for repeat in range(protocol.repeats)]
        predictions[task.name] = np.array([held_out_predictions(name, data, v) for v in repeats])
    spec = _specification(name, data, benchmark())
    versions = model_code(registry(), spec).versions
    libraries = {key: value for key, value in versions.items() if not key.startswith("source.")}
    return Reference(name, spec.model.options, libraries, predictions)


def held_out_predictions(name: str, data: Data, validator: Benchmark) -> Floats:
    """Return each row's held-out prediction, from the named model at its defaults."""
    spec, model = _specification(name, data, validator), registry().create(Model, name)
    held_out = evaluate(spec, data, model, validator).tables["predictions"]
    return held_out.sort_values("row")["predicted"].to_numpy()


def _specification(name: str, data: Data, validator: Benchmark) -> RunSpecification:
    return RunSpecification(
        dataset=PluginChoice(name=data.name, options={"target": data.target}),
        model=PluginChoice(name=name, options=asdict(registry().create(Model, name))),
        validator=PluginChoice(name=validator.name, options=asdict(validator)),
        tuning=Tuning(name="none", trials=0, folds=3),
        seed=validator.seed,
    )
