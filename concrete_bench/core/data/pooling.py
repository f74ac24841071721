"""Add another data set's rows, to be tested on and never fitted."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from concrete_bench.columns import AGE, SPECIMEN
from concrete_bench.concrete.mixes import join_mixes
from concrete_bench.concrete.specimens import are_unlike
from concrete_bench.core.data.metadata import DAY, Days
from concrete_bench.core.data.rows import Data
from concrete_bench.core.data.studies import NEW_STUDY
from concrete_bench.errors import UserError
from concrete_bench.notes import CAUTION, Note, Remedy


def with_test_rows(data: Data, other: Data) -> Data:
    """Append another data set's rows, to be tested on and never fitted.

    Parameters
    ----------
    data : Data
        The rows to train on.
    other : Data
        The rows to test on. If ``data`` has a single age, only rows of that age are taken.

    Returns
    -------
    Data
        Both, with the rows of ``other`` marked in ``held_out``, and a note on each doubt.

    Raises
    ------
    UserError
        If ``other`` lacks an input, or its units, ages or specimens cannot be compared.

    Examples
    --------
    >>> ours = Data(pd.DataFrame({"cement": [300, 400], "age": 28}), [30, 45])
    >>> theirs = Data(pd.DataFrame({"cement": [350], "age": 28}), [38])
    >>> with_test_rows(ours, theirs).held_out.tolist()
    [False, False, True]
    """
    other, notes = _match_ages(data, other)
    other, doubts = _match_specimens(data, other)
    if absent := [name for name in data.X if name not in other.X]:
        raise UserError(
            f"{other.name} lacks the inputs {', '.join(absent)}. Add them to its file, or give "
            f"them the role ignore in the card of {data.name}.",
            code="missing_inputs",
        )
    for name in [*data.X, data.target]:
        units = {source.units.get(name) for source in (data, other)} - {None, ""}
        if len(units) > 1 or (name in data.numeric) != (name in other.numeric):
            raise UserError(
                f"'{name}' has another unit or type in {other.name}.", code="unlike_units"
            )
    X = pd.concat([data.X, other.X[list(data.X)]], ignore_index=True)
    held_out = np.arange(len(X)) >= len(data)
    own_mixes = np.concatenate([data.mix, other.mix + data.mix_count])
    notes += doubts + [caution.after(f"{other.name}: ") for caution in other.noted_cautions]
    kinds = other.description.kinds
    unused = [
        n for n in other.X if n not in data.X and kinds[n] != "derived" and other.X[n].nunique() > 1
    ]
    if unused:
        message = f"{other.name} also varies what the model cannot see: {', '.join(unused)}"
        notes.append(Note(message, CAUTION))
    return replace(
        data.without([]),
        X=X,
        y=pd.concat([data.y, other.y]).rename(data.target),
        mix=join_mixes(X, data.conditions, own_mixes, source=held_out),
        study=_studies(data, other),
        lines=np.concatenate([data.lines, other.lines]),
        held_out=held_out,
        date=np.concatenate([_dates(data), _dates(other)]),
        origin="simulated" if other.simulated else data.origin,
        name=f"{data.name} (tested on {other.name})",
        citation="; ".join(filter(None, [data.citation, other.citation])),
        notes=(*data.notes, *notes),
        relations=data.description.relations,
    )


def _studies(data: Data, other: Data) -> NDArray[Any] | None:
    """Return the study of each row of both; None if ``data`` has none.

    The other table's rows are of a new laboratory, unless it names one of the same studies.
    """
    if data.study is None:
        return None
    return np.r_[data.study, np.full(len(other), NEW_STUDY) if other.study is None else other.study]


def _dates(data: Data) -> Days:
    """Return each row's day of casting, all NaT if the data set has no dates."""
    return np.full(len(data), "NaT", DAY) if data.date is None else data.date


def _match_ages(data: Data, other: Data) -> tuple[Data, list[Note]]:
    """Return ``other`` at ages that a model of ``data`` can predict, with any cautions."""
    if AGE in data.X or data.tested_age is None:
        is_known = AGE not in other.X and other.tested_age is not None
        return replace(other, X=other.X.assign(age=other.tested_age)) if is_known else other, []
    if AGE not in other.X and other.tested_age is None:
        message = f"The age of {other.name} is not known, and is taken to be {data.name}'s"
        return other, [Note(message, CAUTION)]
    is_like = other.X.get(AGE, pd.Series(other.tested_age, other.X.index)) == data.tested_age
    age = f"{data.tested_age:g} days, the only age of {data.name}"
    if not is_like.any():
        raise UserError(f"{other.name} has no result at {age}.", code="unlike_ages")
    notes = [] if is_like.all() else [Note(f"{other.name} is tested only at {age}", CAUTION)]
    return other.take(is_like.to_numpy()), notes


def _match_specimens(data: Data, other: Data) -> tuple[Data, list[Note]]:
    """Return ``other`` with any cautions on its specimens, or raise UserError if they differ."""
    if SPECIMEN in data.X and SPECIMEN not in other.X and other.specimen:
        other = replace(other, X=other.X.assign(specimen=other.specimen))
    ours, theirs = data.specimens, other.specimens
    if not (ours and theirs):
        known, unknown = (data, other) if ours else (other, data)
        doubt = (
            f"{known.name} was tested on {', '.join(ours or theirs)} specimens, and those of "
            f"{unknown.name} are not known. If they differ, so do the strengths"
        )
        return other, [Note(doubt, CAUTION)] if ours or theirs else []
    if unlike := [s for s in theirs if all(are_unlike(s, own) for own in ours)]:
        raise UserError(
            f"{data.name} was tested on {', '.join(ours)} specimens, and {other.name} on "
            f"{', '.join(unlike)}.",
            Remedy(
                "Convert one of them to cylinder or cube",
                {"update": True, "convert_to": "cylinder"},
                "import",
            ),
            code="unlike_specimens",
        )
    return other, []
