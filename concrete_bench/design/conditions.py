"""The age, specimen and curing at which a design's strength holds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from concrete_bench import columns
from concrete_bench.concrete.specimens import are_unlike
from concrete_bench.core.data.rows import Data
from concrete_bench.core.data.studies import NEW
from concrete_bench.design.request import in_unit
from concrete_bench.errors import UserError, unknown_name
from concrete_bench.importer.headers import specimen_in
from concrete_bench.notes import Note, Remedy
from concrete_bench.prediction.laboratory import Laboratory

# A numeric input with at most this many values is taken as categorical, and is not interpolated.
_MOST_LEVELS = 8


@dataclass(frozen=True)
class Conditions:
    """The values at which a design holds the age, the specimen and the curing."""

    #: Each condition's value, by input. The age and the specimen are here only if they are inputs.
    values: Mapping[str, float | str]
    #: In days; None if the table gives no age.
    age: float | None
    specimen: str
    notes: tuple[Note, ...]

    def apply_to(self, mixes: pd.DataFrame, age: float | None = None) -> pd.DataFrame:
        """Return the mixes under these conditions, at ``age`` if that is given."""
        other_age = {columns.AGE: age} if age and columns.AGE in self.values else {}
        return mixes.assign(**{**self.values, **other_age})


def choose_conditions(
    laboratory: Laboratory, age: float | None, specimen: str | None, fixed: Mapping[str, str]
) -> Conditions:
    """Return a design's conditions: as in ``fixed``, and otherwise as in most tests.

    The search never varies them, because a design must not gain its strength by curing.
    """
    training = laboratory.tested
    chosen_age, notes = checked_age(laboratory, age, "age"), list[Note]()
    values: dict[str, float | str] = {}
    if chosen_age is None:
        message = "The table has no age. Every strength is for the age of its own tests."
        notes.append(Note(message, "no_age"))
    elif columns.AGE in training.X:
        values[columns.AGE] = chosen_age
    rows, names = training.X, [name for name in condition_names(training) if name != columns.AGE]
    given = dict(fixed)
    if specimen and columns.SPECIMEN in names and columns.SPECIMEN not in training.numeric:
        given[columns.SPECIMEN] = _specimen_level(training, _specimen_name(specimen))
    for name in sorted(names, key=lambda name: name not in given):
        if name in given:
            values[name] = _checked_value(training, name, given[name])
        elif (known := rows[name].dropna()).empty:
            values[name] = float("nan")
        else:
            values[name] = _usual_value(training, known)
            if training.X[name].nunique() > 1:
                message = (
                    f"{training.label(name)} is {_shown(values[name])}, as is usual in the table."
                )
                remedy = Remedy("You can choose another", {"fix": {name: "VALUE"}})
                notes.append(Note(message, "usual_condition", remedies=[remedy]))
        if (alike := rows[name] == values[name]).any():
            rows = rows[alike]
    own = training.specimen or specimen_in(str(values.get(columns.SPECIMEN, "")))
    return Conditions(values, chosen_age, _agreed_specimen(own, specimen), tuple(notes))


def condition_names(training: Data) -> list[str]:
    """Return the inputs that a design holds fixed.

    Air is not among them: it may be recorded as a condition, but the design still chooses it.
    """
    given = {*training.conditions, columns.SPECIMEN} - {*training.batching.names("air")}
    return [name for name in training.X if name in given]


def has_levels(values: pd.Series) -> bool:
    """Return whether a column is categorical: text, or a number with few distinct values."""
    return not pd.api.types.is_numeric_dtype(values) or values.nunique() <= _MOST_LEVELS


def checked_age(laboratory: Laboratory, asked: float | None, setting: str) -> float | None:
    """Return the age asked for, 28 days by default, or None if the table has no age.

    Raise UserError, which points to ``setting``, if the age is outside the tested range, or in a
    wide gap within it, in the table or in the laboratory's own tests.
    """
    training = laboratory.tested
    ages = training.X.get(columns.AGE, pd.Series([training.tested_age], dtype=float)).dropna()
    if ages.empty:
        if asked is not None:
            raise UserError(
                "No age can be asked for, since the table does not say when it was tested.",
                Remedy("Give its age", {"update": True, "tested_at": "DAYS"}, "import"),
                code="no_age",
            )
        return None
    age = asked or columns.STANDARD_AGE
    if not ages.min() <= age <= ages.max():
        span = " to ".join(f"{end:g}" for end in dict.fromkeys([ages.min(), ages.max()]))
        raise UserError(
            f"The table's tests are at {span} days, so it cannot tell the strength at {age:g}.",
            Remedy("Name a tested age", {setting: None}),
            code="untested_age",
        )
    if (tested := laboratory.domain.ages).are_in_a_gap(np.array([age])).any():
        raise UserError(
            f"The table has {tested.describe_gap(age)}, so it cannot tell the strength at {age:g}.",
            Remedy("Test some mixes at that age, or name a tested one", {setting: None}),
            code="untested_age",
        )
    if laboratory.ages.are_untested(np.array([age])).any():
        listed = ", ".join(f"{own:g}" for own in laboratory.ages.ages)
        raise UserError(
            f"The tests of {laboratory.study} are at {listed} days, so they cannot tell its "
            f"strength at {age:g}.",
            Remedy("Name such an age", {setting: None}),
            Remedy("Or design as for a new laboratory", {"study": NEW}),
            code="untested_age",
        )
    return age


def find_level(training: Data, name: str, typed: str) -> str:
    """Return the level of a text input that ``typed`` means, ignoring case."""
    levels = {level.casefold(): level for level in training.X[name].dropna().unique()}
    if typed.strip().casefold() not in levels:
        raise unknown_name(f"tested {name} called", typed, levels.values())
    return levels[typed.strip().casefold()]


def _usual_value(training: Data, known: pd.Series) -> float | str:
    """Return the usual value of a condition, whose non-missing values are ``known``.

    That is the mode of a categorical one. A continuous one often has a value at which most mixes
    were tested, such as unheated; failing that, it is the median.
    """
    mixes = pd.Series(training.mix, training.X.index)[known.index]
    counts = mixes.groupby(known, observed=True).nunique()
    if has_levels(training.X[known.name]):
        return known.mode().iloc[0]
    return counts.idxmax() if 2 * counts.max() > mixes.nunique() else known.median()


def _checked_value(training: Data, name: str, typed: str) -> float | str:
    """Parse a condition's value, and raise UserError if it is outside what was tested."""
    if name not in training.numeric:
        return find_level(training, name, typed)
    value, known = in_unit(typed, training.units.get(name, ""), "fix", name), training.X[name]
    if not known.min() <= value <= known.max():
        raise UserError(
            f"{training.label(name)} cannot be {value:g}: it was tested from {known.min():g} to "
            f"{known.max():g}.",
            code="untested_condition",
        )
    return value


def _specimen_name(specimen: str) -> str:
    """Return a specimen's standard name, or raise UserError if it is not recognised."""
    if not (name := specimen_in(specimen)):
        raise UserError(
            f"The specimen cannot be '{specimen}'.",
            Remedy(
                "Write cube or cylinder, with the size in mm if you like", {"specimen": "cube 100"}
            ),
            code="unknown_specimen",
        )
    return name


def _specimen_level(training: Data, wanted: str) -> str:
    """Return the commonest level of the specimen column that fits ``wanted``."""
    for level in training.X[columns.SPECIMEN].value_counts().index:
        if (name := specimen_in(level)) and not are_unlike(name, wanted):
            return level
    raise unknown_name("tested specimen like", wanted, training.specimens)


def _agreed_specimen(own: str, typed: str | None) -> str:
    """Return the more precise of the table's specimen and the user's, which must agree."""
    said = _specimen_name(typed) if typed else ""
    if are_unlike(own, said):
        raise UserError(
            f"The table was tested on {own} specimens, not {said}. A class is put into the "
            "table's terms.",
            Remedy("Leave out the specimen", {"specimen": None}),
            code="unlike_specimens",
        )
    return max(own, said, key=len)


def _shown(value: float | str) -> str:
    return value if isinstance(value, str) else f"{value:.4g}"
