"""The held-out predictions that a protocol ships for its reference models."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import yaml

from concrete_bench.arrays import Floats
from concrete_bench.benchmark.protocol import Protocol


@dataclass(frozen=True, eq=False)
class Reference:
    name: str
    options: Mapping[str, Any]
    #: Of Python and of the libraries that fitted it.
    versions: Mapping[str, str]
    #: By task: a line for each repeat, in the order of the rows. Kept in single precision.
    predictions: Mapping[str, Floats]

    def save(self, protocol: Protocol) -> None:
        stem = protocol.folder / "references" / self.name
        stem.parent.mkdir(exist_ok=True)
        arrays: dict[str, Any] = {k: v.astype("<f4") for k, v in self.predictions.items()}
        np.savez_compressed(stem.with_suffix(".npz"), **arrays)
        made_by = {"options": dict(self.options), "versions": dict(self.versions)}
        stem.with_suffix(".yaml").write_text(yaml.safe_dump(made_by), encoding="utf-8")


def read_references(protocol: Protocol) -> dict[str, Reference]:
    found = {}
    for path in sorted(protocol.folder.glob("references/*.yaml")):
        with np.load(path.with_suffix(".npz")) as arrays:
            predictions = {task.name: arrays[task.name].astype(float) for task in protocol.tasks}
        made_by = yaml.safe_load(path.read_text("utf-8"))
        found[path.stem] = Reference(path.stem, **made_by, predictions=predictions)
    return found
