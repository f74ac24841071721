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


class Beside(NamedTuple):
    """What the file has beside one result. A line may hold several, so its value tells which."""

    line: int
    result: float
    values: tuple[float, ...]
    #: What the values were measured on, if that is known and matters.
    specimen: str = ""


class Compressive(BaseModel):
    """The compressive strengths that go with a splitting or flexural target."""

    model_config = ConfigDict(frozen=True)

    headers: tuple[str, ...]
    #: The input that holds them, if one does, with the specimen and age that its header names.
    input: str = ""
    specimen: str = ""
    age: float | None = None
    #: Otherwise the strength in MPa of each row's own mix and age.
    strengths: tuple[Beside, ...] = ()
    #: Whether the table is so large that only evenly spread lines have theirs.
    is_sample: bool = False
    #: Whether they are a target of the card, whose specimen ``import`` can set.
    is_target: bool = False
    #: How the card has converted them, in words.
    conversion: str = ""


class InFile(BaseModel):
    model_config = ConfigDict(frozen=True)

    #: The name of the mix on each line that has one.
    mix_names: dict[int, str] = {}
    #: The unit in which the target is written.
    target_unit: str = ""
    #: What its results were multiplied by to convert them, by the specimen that was cast.
    factors: dict[str, float] = {}
    #: The headers of the columns that are there, and are no inputs.
    other_headers: tuple[str, ...] = ()
    #: What the report calls a column, a model or a metric, by its name.
    display_names: dict[str, str] = {}
    #: Where the target is a mean, its single specimens, in the target's own terms.
    specimens: tuple[Beside, ...] = ()
    compressive: Compressive | None = None

    @property
    def cast_specimen(self) -> str:
        """The one specimen that the laboratory casts, if its results were converted."""
        return next(iter(self.factors)) if len(self.factors) == 1 else ""

    def specimens_of(self, lines: Iterable[int], results: Iterable[float]) -> list[Beside | None]:
        return _beside_each(self.specimens, lines, results)

    def compressive_of(self, lines: Iterable[int], results: Iterable[float]) -> list[Beside | None]:
        return _beside_each(self.compressive.strengths if self.compressive else (), lines, results)


def _beside_each(
    found: Iterable[Beside], lines: Iterable[int], results: Iterable[float]
) -> list[Beside | None]:
    """Give each row what is beside it, even after other rows have been left out.

    >>> _beside_each([Beside(2, 30.0, (29.0, 31.0))], [2, 2], [21.0, 30.0])
    [None, Beside(line=2, result=30.0, values=(29.0, 31.0), specimen='')]
    """
    waiting: dict[tuple[int, float], deque[Beside]] = defaultdict(deque)
    for beside in found:
        waiting[beside.line, beside.result].append(beside)
    queues = map(waiting.get, zip(lines, results, strict=True))
    return [queue.popleft() if queue else None for queue in queues]


def as_days(dates: Any) -> Days | None:
    """Drop the time of day. A gap becomes NaT, and nothing but gaps becomes None.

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


def are_tested_later(days: Days, tested: pd.DataFrame, trained: pd.DataFrame) -> bool:
    """Say whether, in every fold, each test ``row`` was cast after each training ``row``."""
    test_days, training_days = (
        pd.Series(days[part["row"]], part["fold"]) for part in (tested, trained)
    )
    if test_days.hasnans or training_days.hasnans:
        return False
    return bool((training_days.groupby("fold").max() < test_days.groupby("fold").min()).all())
