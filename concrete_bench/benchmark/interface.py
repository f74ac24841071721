"""The validator whose folds are stored. It imports nothing heavy until it is used."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from concrete_bench.core.interfaces import Validator
from concrete_bench.errors import UserError, unknown_name

if TYPE_CHECKING:
    from concrete_bench.arrays import Ints
    from concrete_bench.benchmark.protocol import Protocol, StoredFolds
    from concrete_bench.core.data.rows import Data
    from concrete_bench.core.data.splits import Split
    from concrete_bench.core.store.result import Result


@dataclass(frozen=True)
class Benchmark(Validator):
    """A validator that stands for every task of a fixed protocol, on its stored folds.

    A subclass sets ``name`` and ``folder``.

    Parameters
    ----------
    track : str, optional
        The track whose folds it gives. Without one, choosing the validator runs them all.

    Attributes
    ----------
    folder : Path
        The folder that holds ``protocol.yaml``, ``folds.json``, ``references/`` and ``entries/``.

    Raises
    ------
    UserError
        If ``seed`` is not 0, as the folds are drawn only once.

    Examples
    --------
    >>> from concrete_bench import load_dataset
    >>> from concrete_bench_standard.benchmark import BenchmarkV2
    >>> list(BenchmarkV2.protocol().tracks)
    ['unseen_mixes', 'unseen_laboratory', 'three_mixes_known']
    >>> len(BenchmarkV2(track="unseen_mixes").split(load_dataset("yeh")))
    5
    """

    folder: ClassVar[Path]
    needs_every_run = True
    track: str | None = None

    @classmethod
    def protocol(cls) -> Protocol:
        """Read the protocol from ``folder``.

        Returns
        -------
        Protocol
            Its ``title``, ``baseline``, ``tracks``, ``tasks`` and ``folds``.
        """
        from concrete_bench.benchmark.protocol import Protocol

        return Protocol.read(Path(cls.folder))

    def __post_init__(self) -> None:
        if self.seed:
            raise UserError(
                f"{self.name} has one set of folds, so it takes no repeats or validator.seed.",
                code="too_many_repeats",
            )

    def runs(self) -> list[dict[str, str]]:
        """List each task of each track, with the settings that all entries share.

        Returns
        -------
        list of dict
            The settings of each run; none if ``track`` is set.
        """
        if self.track is not None:
            return []
        from concrete_bench.benchmark.protocol import INTERVAL_LEVEL

        protocol = self.protocol()
        # They win over a conf/config.yaml, which was written for the user's own studies.
        shared = {"seed": "0", "repeats": "1", "drop": "[]", "pool": "[]", "sensitivity": "false"}
        shared |= {"intervals": "true", "interval_level": str(INTERVAL_LEVEL)}
        shared |= {"study_as_input": "true"}
        return [
            {"dataset": task.dataset, "dataset.target": task.target, "validator.track": track}
            | shared
            for task in protocol.tasks.values()
            for track, tasks in protocol.folds.items()
            if task.name in tasks
        ]

    def groups(self, data: Data) -> Ints:
        """Return each row's mix or study, as the protocol stores it.

        Parameters
        ----------
        data : Data
            The rows of one of the track's tasks.

        Returns
        -------
        ndarray of int
            A label for each row.

        Raises
        ------
        UserError
            If the rows are not exactly those of a task.
        """
        import numpy as np

        # As stored, so that a better way of finding mixes moves no published score.
        return np.array(self._folds(data).group)

    def split(self, data: Data) -> list[Split]:
        """Return the stored folds.

        Parameters
        ----------
        data : Data
            The rows of one of the track's tasks.

        Returns
        -------
        list of Split
            The training and test rows of each fold.

        Raises
        ------
        UserError
            If the rows are not exactly those of a task.
        """
        return self._folds(data).splits()

    def _folds(self, data: Data) -> StoredFolds:
        protocol = self.protocol()
        if self.track not in protocol.tracks:
            raise unknown_name(f"track of {self.name} called", str(self.track), protocol.tracks)
        return protocol.folds_for(data, self.track)


def benchmarks() -> dict[str, type[Benchmark]]:
    """Return the benchmarks among the validators in use, by name."""
    from concrete_bench.core.registry import registry

    return {v.name: type(v) for v in registry().every(Validator) if isinstance(v, Benchmark)}


def is_benchmark_run(result: Result) -> bool:
    """Return whether a run is on a benchmark that is in use. One on a withdrawn version is not."""
    return result.spec.validator.name in benchmarks()
