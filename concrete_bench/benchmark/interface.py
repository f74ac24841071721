"""The Validator whose folds are stored. Nothing heavy is imported until it splits."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from concrete_bench.core.interfaces import Validator
from concrete_bench.errors import UserError

if TYPE_CHECKING:
    from concrete_bench.arrays import Ints
    from concrete_bench.benchmark.protocol import Protocol
    from concrete_bench.core.data.rows import Data
    from concrete_bench.core.data.splits import Split


@dataclass(frozen=True)
class Benchmark(Validator):
    """The stored folds of one version of a protocol. ``seed`` numbers the repeat, from 0."""

    #: Holds ``protocol.yaml``, ``folds/`` and ``references/``.
    folder: ClassVar[Path]
    #: The saved sweep that runs the whole protocol.
    experiment: ClassVar[str]
    needs_every_run = True

    @classmethod
    def protocol(cls) -> Protocol:
        from concrete_bench.benchmark.protocol import Protocol

        return Protocol.read(cls.folder)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.seed and self.seed >= (count := self.protocol().repeats):
            raise UserError(
                f"{self.name} stores {count} repeats, which validator.seed numbers from 0 to "
                f"{count - 1}. Leave repeats and validator.seed as experiment={self.experiment} "
                "sets them.",
                code="too_many_repeats",
            )

    def groups(self, data: Data) -> Ints:
        # As stored, so that a better way of finding mixes moves no published score.
        return self.protocol().folds_for(data).mix

    def split(self, data: Data) -> list[Split]:
        return self.protocol().folds_for(data).splits(self.seed)
