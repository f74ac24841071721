"""The validator whose folds are stored. It imports nothing heavy until it splits."""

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
    """A validator that gives the stored folds of one version of a benchmark's protocol.

    A subclass sets ``name``, ``folder`` and ``experiment``.

    Parameters
    ----------
    seed : int, default 0
        The number of the stored repeat, from 0.

    Attributes
    ----------
    folder : Path
        The folder that holds ``protocol.yaml``, ``folds/`` and ``references/``.
    experiment : str
        The name of the saved sweep that runs the whole protocol.

    Raises
    ------
    UserError
        If the protocol stores no repeat with that number.

    Examples
    --------
    >>> from concrete_bench import load_dataset
    >>> from concrete_bench_standard.benchmark import BenchmarkV1
    >>> BenchmarkV1.protocol().repeats
    3
    >>> len(BenchmarkV1(seed=2).split(load_dataset("yeh")))
    5
    """

    folder: ClassVar[Path]
    experiment: ClassVar[str]
    needs_every_run = True

    @classmethod
    def protocol(cls) -> Protocol:
        """Read the protocol from ``folder``.

        Returns
        -------
        Protocol
            Its ``title``, ``tasks``, ``baseline``, and numbers of ``folds`` and ``repeats``.
        """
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
        """Return each row's mix, as the protocol stores it.

        Parameters
        ----------
        data : Data
            The rows of one of the protocol's tasks.

        Returns
        -------
        ndarray of int
            A label for each row.

        Raises
        ------
        UserError
            If the rows are not exactly those of a task.
        """
        # As stored, so that a better way of finding mixes moves no published score.
        return self.protocol().folds_for(data).mix

    def split(self, data: Data) -> list[Split]:
        """Return the stored folds of the repeat that ``seed`` numbers.

        Parameters
        ----------
        data : Data
            The rows of one of the protocol's tasks.

        Returns
        -------
        list of Split
            The training and test rows of each fold.

        Raises
        ------
        UserError
            If the rows are not exactly those of a task.
        """
        return self.protocol().folds_for(data).splits(self.seed)
