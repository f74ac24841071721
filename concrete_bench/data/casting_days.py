"""The day on which each row's batch was cast."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from concrete_bench.errors import UserError

Days = NDArray[np.datetime64]
DAY = "datetime64[D]"


def as_days(dates: Any) -> Days | None:
    """Drop the time of day. A gap becomes NaT, and nothing but gaps becomes None.

    >>> as_days(["2024-03-31 16:30", None]).tolist()
    [datetime.date(2024, 3, 31), None]
    """
    if np.ndim(dates) != 1:
        raise UserError("The data set's date must be one column, with a date for each row.")
    given = pd.Series(dates)
    if not pd.api.types.is_datetime64_dtype(given):
        # Only the year-first form leaves no doubt. Its day is the local one, in any time zone.
        text = given.astype(object).map(str, na_action="ignore").astype("str").str.strip()
        given = pd.to_datetime(text.str[:10], format="%Y-%m-%d", errors="coerce")
        if len(unread := text[given.isna() & (text.fillna("") != "")]):
            raise UserError(
                f"The date '{unread.iloc[0]}' is not written as 2024-03-31. Say how to read such "
                "dates, as in date=pd.to_datetime(table['cast'], format='%d/%m/%Y')."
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
