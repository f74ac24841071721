"""What a sweep reports as it goes. Each interface puts these events into its own words."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from concrete_bench.notes import Note, Remedy

if TYPE_CHECKING:
    from concrete_bench.core.store.result import Result
    from concrete_bench.core.store.store import FailedRun


@dataclass(frozen=True)
class Planned:
    """The runs are known: how many there are, how many must be fitted, and how many are reused."""

    runs: int
    to_fit: int
    reused: int


@dataclass(frozen=True)
class Progressed:
    """What each run that is being fitted is doing, by its name. It comes four times a second."""

    activities: Mapping[str, str]


@dataclass(frozen=True)
class RunEnded:
    """A run has ended. Its ``outcome`` is a ``Result``, or has the ``cause`` of its failure."""

    outcome: Result | FailedRun


@dataclass(frozen=True)
class FittingEnded:
    """No run is being fitted any more, even if that is because the sweep was interrupted."""


@dataclass(frozen=True)
class Scored:
    """Every run has ended. ``results`` are those that finished or were reused, for ranking."""

    results: Sequence[Result]


@dataclass(frozen=True)
class Noted:
    """There is a ``note`` for the user."""

    note: Note


@dataclass(frozen=True)
class Published:
    """Something with this ``title`` is up to date at a ``place``, which is a path or an address."""

    title: str
    place: str
    how_to_open: Remedy | None = None


@dataclass(frozen=True)
class RunFailed:
    """The run of this ``name`` failed, for a ``cause``. These come last, with any ``log``."""

    name: str
    cause: Note
    log: Path | None


Event = Planned | Progressed | RunEnded | FittingEnded | Scored | Noted | Published | RunFailed
#: Is called with each event, at times from another thread.
Listener = Callable[[Event], None]
