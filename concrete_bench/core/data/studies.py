"""The laboratories that a data set's rows come from, and the one that an answer is for."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from concrete_bench.arrays import Ints
from concrete_bench.core.data.rows import Data
from concrete_bench.core.data.splits import Split
from concrete_bench.errors import UserError, unknown_name
from concrete_bench.notes import Remedy

#: What users type for a laboratory that is not in the table.
NEW = "new"
#: The labels that a regressor is given for such a laboratory, and for that of a table without
#: studies beside borrowed ones.
NEW_STUDY, OWN_STUDY = "(a new laboratory)", "(this laboratory)"
_MOST_LISTED = 6


def studies_of(data: Data) -> NDArray[Any] | None:
    """Return each row's study as a regressor is told it; None if it is told of none."""
    is_unnamed = data.study is None and data.borrowed is not None
    return np.full(len(data), OWN_STUDY) if is_unnamed else data.study


def studies_at(data: Data, rows: Ints) -> Any:
    """Return ``studies_of`` for some of the rows."""
    return None if (study := studies_of(data)) is None else study[rows]


def study_names(data: Data) -> list[str]:
    """Return the studies of the training rows in the table's order, if there are several."""
    names = [] if data.study is None else pd.unique(data.study[~data.held_out]).tolist()
    return names if len(names) > 1 else []


def mixes_of_study(data: Data, study: str) -> int:
    """Return how many mixes a study has."""
    return len(np.unique(data.mix[data.study == study]))


def are_of_new_studies(data: Data, split: Split) -> NDArray[np.bool_]:
    """Return which of a split's test rows are of a study that has no training row."""
    if data.study is None:
        return np.zeros(len(split.test), bool)
    return ~pd.Index(data.study[split.test]).isin(pd.unique(data.study[split.train]))


def find_study(data: Data, typed: str) -> str:
    """Return the study that a user means, which may be ``NEW_STUDY``.

    Case and spacing are ignored, and any part of a name will do that no other has.
    """
    names = [] if data.study is None else pd.unique(data.study).tolist()
    keys, wanted = {name: study_key(name) for name in names}, study_key(typed)
    same = [typed] if typed in keys else [name for name, key in keys.items() if key == wanted]
    if not same and (wanted == NEW or typed == NEW_STUDY):
        return NEW_STUDY
    if not names:
        raise UserError(
            f"{data.name} has no studies, so every answer is for the laboratory that tested it.",
            Remedy("Leave out the study", {"study": None}),
            code="no_studies",
        )
    found = same or [name for name, key in keys.items() if wanted and wanted in key]
    if len(found) > 1:
        listed = "; ".join(found[:_MOST_LISTED]) + ("; and more" if found[_MOST_LISTED:] else "")
        raise UserError(
            f"'{typed}' could be any of these studies: {listed}.", code="ambiguous_study"
        )
    if not found:
        raise unknown_name(f"study in {data.name} called", typed, [NEW, *names])
    return found[0]


def study_key(name: str) -> str:
    """Return a study's name without its case and spacing."""
    return "".join(name.casefold().split())
