"""What a data set keeps beside its rows: its file's names and units, and the days of casting."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from concrete_bench.errors import UserError

Days = NDArray[np.datetime64]
DAY = "datetime64[D]"


class RelatedValues(NamedTuple):
    """Values that accompany one result in a file, such as the single specimens behind a mean.

    A line may hold several results, so ``line`` and ``result`` together identify the row.
    """

    line: int
    result: float
    values: tuple[float, ...]
    #: What the values were measured on, if that is known and matters.
    specimen: str = ""


class Compressive(BaseModel):
    """The compressive strengths that go with a splitting or flexural target."""

    model_config = ConfigDict(frozen=True)

    headers: tuple[str, ...]
    #: The input that holds the strengths, if any, and the specimen and age in its header.
    input: str = ""
    specimen: str = ""
    age: float | None = None
    #: If no input does, the strength in MPa of each row's own mix and age.
    strengths: tuple[RelatedValues, ...] = ()
    #: Whether the table is so large that only evenly spread lines are in ``strengths``.
    is_sample: bool = False
    #: Whether the strengths are a target of the card, whose specimen ``import`` can set.
    is_target: bool = False
    #: How the card has converted the strengths, in words.
    conversion: str = ""


class InFile(BaseModel):
    """What the source file says beyond the rows: names, units, conversions and related results."""

    model_config = ConfigDict(frozen=True)

    #: The name of the mix on each line that has one.
    mix_names: dict[int, str] = {}
    #: The unit in which the target is written.
    target_unit: str = ""
    #: The factor that converted the target's results, by the specimen that was cast.
    factors: dict[str, float] = {}
    #: The headers of the file's columns that are not inputs.
    other_headers: tuple[str, ...] = ()
    #: The one of those that names each row's study, if any does.
    study_header: str = ""
    #: What the report calls a column, a model or a metric, by its name.
    display_names: dict[str, str] = {}
    #: Where the target is a mean, its single specimens, in the target's own terms.
    specimens: tuple[RelatedValues, ...] = ()
    compressive: Compressive | None = None

    @property
    def cast_specimen(self) -> str:
        """The one specimen that the laboratory casts, if its results were converted."""
        return next(iter(self.factors)) if len(self.factors) == 1 else ""

    def specimens_of(
        self, lines: Iterable[int], results: Iterable[float]
    ) -> list[RelatedValues | None]:
        """Return the single specimens behind each row's result; None where there are none."""
        return _beside_each(self.specimens, lines, results)

    def compressive_of(
        self, lines: Iterable[int], results: Iterable[float]
    ) -> list[RelatedValues | None]:
        """Return the compressive strength that goes with each row; None where there is none."""
        return _beside_each(self.compressive.strengths if self.compressive else (), lines, results)


def _beside_each(
    found: Iterable[RelatedValues], lines: Iterable[int], results: Iterable[float]
) -> list[RelatedValues | None]:
    """Match each row to its entry by line and result, which still works if rows were left out.

    >>> _beside_each([RelatedValues(2, 30.0, (29.0, 31.0))], [2, 2], [21.0, 30.0])
    [None, RelatedValues(line=2, result=30.0, values=(29.0, 31.0), specimen='')]
    """
    waiting: dict[tuple[int, float], deque[RelatedValues]] = defaultdict(deque)
    for beside in found:
        waiting[beside.line, beside.result].append(beside)
    queues = map(waiting.get, zip(lines, results, strict=True))
    return [queue.popleft() if queue else None for queue in queues]


def as_days(dates: Any) -> Days | None:
    """Return dates without their time of day, with NaT for a gap; None if all are gaps.

    >>> as_days(["2024-03-31 16:30", None]).tolist()
    [datetime.date(2024, 3, 31), None]
    """
    if np.ndim(dates) != 1:
        raise UserError(
            "The data set's date must be one column, with a date for each row.", code="date_shape"
        )
    given = pd.Series(dates)
    if not pd.api.types.is_datetime64_dtype(given):
        # Only the year-first form leaves no doubt. Its day is the local one, in any time zone.
        text = given.astype(object).map(str, na_action="ignore").astype("str").str.strip()
        given = pd.to_datetime(text.str[:10], format="%Y-%m-%d", errors="coerce")
        if len(unread := text[given.isna() & (text.fillna("") != "")]):
            raise UserError(
                f"The date '{unread.iloc[0]}' is not written as 2024-03-31. Say how to read such "
                "dates, as in date=pd.to_datetime(table['cast'], format='%d/%m/%Y').",
                code="date_format",
            )
    return given.to_numpy().astype(DAY) if given.notna().any() else None


def are_tested_later(days: Days, held_out: pd.DataFrame, training: pd.DataFrame) -> bool:
    """Return whether, in every fold, each held-out row was cast after each training row.

    Both tables have the columns ``row`` and ``fold``. ``days`` has the whole data set's dates.
    """
    test_days, training_days = (
        pd.Series(days[part["row"]], part["fold"]) for part in (held_out, training)
    )
    if test_days.hasnans or training_days.hasnans:
        return False
    return bool((training_days.groupby("fold").max() < test_days.groupby("fold").min()).all())
