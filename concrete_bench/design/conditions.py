"""The age, specimen and curing at which a design's strength holds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from concrete_bench import columns
from concrete_bench.concrete.specimens import are_unlike
from concrete_bench.core.data.rows import Data
from concrete_bench.design.request import in_unit
from concrete_bench.errors import UserError, unknown_name
from concrete_bench.importer.headers import specimen_in
from concrete_bench.notes import Note, Remedy

# A number with no more values than this names a kind of something, and has no in-between.
_MOST_LEVELS = 8


@dataclass(frozen=True)
class Conditions:
    #: By input; the age and the specimen are among them only if they are inputs.
    values: Mapping[str, float | str]
    #: None if the table does not say.
    age: float | None
    specimen: str
    notes: tuple[str, ...]

    def applied(self, mixes: pd.DataFrame, age: float | None = None) -> pd.DataFrame:
        other_age = {columns.AGE: age} if age and columns.AGE in self.values else {}
        return mixes.assign(**{**self.values, **other_age})


def condition_names(tested: Data) -> list[str]:
    """Name what a design holds fixed. Air differs between batches, and is still chosen."""
    given = {*tested.conditions, columns.SPECIMEN} - {*tested.batching.names("air")}
    return [name for name in tested.X if name in given]


def has_levels(values: pd.Series) -> bool:
    return not pd.api.types.is_numeric_dtype(values) or values.nunique() <= _MOST_LEVELS


def _usual(tested: Data, known: pd.Series) -> float | str:
    """A series of many levels often has one at which most mixes were tested, such as unheated."""
    mixes = pd.Series(tested.mix, tested.X.index)[known.index]
    counts = mixes.groupby(known, observed=True).nunique()
    if has_levels(tested.X[known.name]):
        return known.mode().iloc[0]
    return counts.idxmax() if 2 * counts.max() > mixes.nunique() else known.median()


def choose_conditions(
    tested: Data, age: float | None, specimen: str | None, fixed: Mapping[str, str]
) -> Conditions:
    """A design must not gain strength by curing, so what is not fixed is as in most tests."""
    chosen_age, notes = tested_age(tested, age, "age"), list[str]()
    values: dict[str, float | str] = {}
    if chosen_age is None:
        notes.append("The table has no age. Every strength is for the age of its own tests.")
    elif columns.AGE in tested.X:
        values[columns.AGE] = chosen_age
    rows, names = tested.X, [name for name in condition_names(tested) if name != columns.AGE]
    given = dict(fixed)
    if specimen and columns.SPECIMEN in names and columns.SPECIMEN not in tested.numeric:
        given[columns.SPECIMEN] = _tested_specimen(tested, _named(specimen))
    for name in sorted(names, key=lambda name: name not in given):
        if name in given:
            values[name] = _tested_value(tested, name, given[name])
        elif (known := rows[name].dropna()).empty:
            values[name] = float("nan")
        else:
            values[name] = _usual(tested, known)
            if tested.X[name].nunique() > 1:
                message = (
                    f"{tested.label(name)} is {_shown(values[name])}, as is usual in the table."
                )
                remedy = Remedy("You can choose another", {"fix": {name: "VALUE"}})
                notes.append(Note(message, "usual_condition", remedies=[remedy]))
        if (alike := rows[name] == values[name]).any():
            rows = rows[alike]
    own = tested.specimen or specimen_in(str(values.get(columns.SPECIMEN, "")))
    return Conditions(values, chosen_age, _the_specimen(own, specimen), tuple(notes))


def tested_age(tested: Data, asked: float | None, setting: str) -> float | None:
    """Check an age, which is 28 days unless it is given; None if the table has none."""
    ages = tested.X.get(columns.AGE, pd.Series([tested.tested_age], dtype=float)).dropna()
    if ages.empty:
        if asked is not None:
            raise UserError(
                "No age can be asked for, since the table does not say when it was tested.",
                Remedy(
                    "Import it again with its age", {"update": True, "tested_at": "DAYS"}, "import"
                ),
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
    return age


def tested_level(tested: Data, name: str, typed: str) -> str:
    levels = {level.casefold(): level for level in tested.X[name].dropna().unique()}
    if typed.strip().casefold() not in levels:
        raise unknown_name(f"tested {name} called", typed, levels.values())
    return levels[typed.strip().casefold()]


def _tested_value(tested: Data, name: str, typed: str) -> float | str:
    if name not in tested.numeric:
        return tested_level(tested, name, typed)
    value, known = in_unit(typed, tested.units.get(name, ""), "fix", name), tested.X[name]
    if not known.min() <= value <= known.max():
        raise UserError(
            f"{tested.label(name)} cannot be {value:g}: it was tested from {known.min():g} to "
            f"{known.max():g}.",
            code="untested_condition",
        )
    return value


def _named(specimen: str) -> str:
    if not (name := specimen_in(specimen)):
        raise UserError(
            f"The specimen cannot be '{specimen}'.",
            Remedy(
                "Write cube or cylinder, with the size in mm if you like", {"specimen": "cube 100"}
            ),
            code="unknown_specimen",
        )
    return name


def _tested_specimen(tested: Data, wanted: str) -> str:
    for level in tested.X[columns.SPECIMEN].value_counts().index:
        if (name := specimen_in(level)) and not are_unlike(name, wanted):
            return level
    raise unknown_name("tested specimen like", wanted, tested.specimens)


def _the_specimen(own: str, typed: str | None) -> str:
    said = _named(typed) if typed else ""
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
