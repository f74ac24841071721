"""An entry's file: one model's predictions on a benchmark, and what made them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, FiniteFloat, NonNegativeInt, StringConstraints, ValidationError

from concrete_bench.arrays import Floats
from concrete_bench.benchmark.protocol import Protocol, StoredFolds
from concrete_bench.core.evaluation.specification import Frozen
from concrete_bench.errors import UserError, first_problem
from concrete_bench.measures import rmse

#: An entry of version 2 has about 0.3 MB.
MOST_BYTES = 50_000_000
# The tests square the squared errors, which must not overflow at a formula's pole.
LARGEST_PREDICTION = 1e50

Seconds = Annotated[FiniteFloat, Field(ge=0)]
Prediction = Annotated[float, Field(ge=-LARGEST_PREDICTION, le=LARGEST_PREDICTION)]


class TaskPredictions(Frozen):
    """A model's predictions for the tested rows of one task on one track, in the data's order."""

    #: The fingerprint of the task's rows, and the hash of its folds.
    rows: str
    folds: str
    rmse: float
    #: The share of results within their intervals; None if the run made none.
    coverage: float | None
    #: The median processor time of a fold: to tune and fit, and to predict its test rows.
    fit_seconds: Seconds
    predict_seconds: Seconds
    predicted: tuple[Prediction, ...]
    lower: tuple[Prediction, ...] | None
    upper: tuple[Prediction, ...] | None
    #: The places in ``predicted`` whose mix breaks a physical rule; None if no rule applies.
    unphysical: tuple[NonNegativeInt, ...] | None

    def scores(self, observed: Floats) -> dict[str, float | None]:
        """Work out ``rmse`` and ``coverage`` from the predictions."""
        coverage = None
        if self.lower is not None and self.upper is not None:
            coverage = float(np.mean((self.lower <= observed) & (observed <= self.upper)))
        return {"rmse": rmse(observed, np.array(self.predicted)), "coverage": coverage}

    def objection(self, stored: StoredFolds) -> str:
        """Return why these are not predictions on the stored folds; empty if they are."""
        count = len(stored.tested)
        if self.rows != stored.rows:
            return "was run on other rows than the protocol's"
        if self.folds != stored.digest:
            return "was run on other folds than the protocol's"
        if self.lower is None or self.upper is None:
            return "has no intervals"
        if {len(self.predicted), len(self.lower), len(self.upper)} != {count}:
            return f"does not have one prediction and interval for each of its {count} test rows"
        if max(self.unphysical or [0]) >= count:
            return f"marks a row as unphysical that is not among its {count} test rows"
        return ""


class LeaderboardEntry(Frozen):
    """The contents of an entry's file."""

    format: Literal[1] = 1
    #: The title of the protocol.
    benchmark: str
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
    authors: str = ""
    description: str
    #: The data sets on which its design or defaults were chosen; None until its author has said.
    developed_on: tuple[str, ...] | None = None
    options: dict[str, Any]
    #: The options that were searched in each training fold, and the number of trials.
    tuned: tuple[str, ...]
    trials: NonNegativeInt
    #: Of Python and of the libraries that fitted it.
    versions: dict[str, str]
    #: By track, the predictions for each task.
    tracks: dict[str, dict[str, TaskPredictions]]

    def objections(self, protocol: Protocol) -> Iterator[str]:
        """Yield whatever sets the entry apart from one that followed the whole protocol."""
        if self.benchmark != protocol.title:
            yield f"it is for the {self.benchmark}, not the {protocol.title}"
        yield from (
            f"{t} is no track of the protocol" for t in self.tracks if t not in protocol.folds
        )
        given = {(track, task) for track, tasks in self.tracks.items() for task in tasks}
        for track, tasks in protocol.folds.items():
            for task, stored in tasks.items():
                if (track, task) not in given:
                    yield f"it lacks {task} on {track}"
                elif objection := self.tracks[track][task].objection(stored):
                    yield f"{task} on {track} {objection}"
                given.discard((track, task))
        yield from (
            f"{task} on {track} is no task of the protocol" for track, task in sorted(given)
        )

    def wrong_scores(self, protocol: Protocol, observed: Mapping[str, Floats]) -> Iterator[str]:
        """Yield each stated score that the predictions do not give, on the tasks at hand."""
        for track, tasks in self.tracks.items():
            for task in filter(observed.__contains__, tasks):
                tested = observed[task][protocol.folds[track][task].tested]
                for name, value in tasks[task].scores(tested).items():
                    stated = getattr(tasks[task], name)
                    if stated is None or not math.isclose(stated, value or 0, rel_tol=1e-6):
                        yield (
                            f"{task} on {track} states the {name} {stated}, but its predictions "
                            f"give {value:.7g}"
                        )


def read_entry(path: Path, protocol: Protocol, observed: Mapping[str, Floats]) -> LeaderboardEntry:
    """Read an entry's file and score it again, or raise UserError with the first fault.

    ``observed`` has the measured values of those tasks that are at hand.
    """
    if path.stat().st_size > MOST_BYTES:
        raise _refusal(path, f"it is larger than {MOST_BYTES // 10**6} MB")
    try:
        # Notepad may add a byte order mark.
        entry = LeaderboardEntry.model_validate_json(path.read_text("utf-8-sig"))
    except UnicodeError:
        raise _refusal(path, "it is not text in UTF-8") from None
    except ValidationError as error:
        raise _refusal(path, f"it is wrong {first_problem(error)}") from None
    fault = next(entry.objections(protocol), "") or next(entry.wrong_scores(protocol, observed), "")
    if fault:
        raise _refusal(path, fault)
    return entry


def _refusal(path: Path, cause: str) -> UserError:
    return UserError(f"{path} is refused: {cause}.", code="invalid_entry")
