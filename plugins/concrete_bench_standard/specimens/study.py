"""A small study: each mix's specimens at each age, compared with those of its control."""

from __future__ import annotations

import re
import statistics
import warnings
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import pandas as pd

from concrete_bench import Data
from concrete_bench.arrays import Ints
from concrete_bench.columns import AGE, STRENGTH_UNIT
from concrete_bench_standard.specimens.controls import Controls, find_controls

MAX_MIXES = 16
# Beyond these, a table is a record of production, or its conditions are measured and not set.
_MAX_ROWS, _MAX_AGES, _MAX_SETTINGS = 1_000, 12, 12


class Conditions(NamedTuple):
    """The age and other conditions under which a specimen was tested."""

    #: The conditions other than age, in words, such as "Curing: water". Empty if they never vary.
    setting: str
    age: float | None


@dataclass(frozen=True)
class Difference:
    """The confidence interval and p-value of a mean minus the control's, by Dunnett's test.

    The intervals of one test are simultaneous, at 95%.
    """

    low: float
    high: float
    p: float


@dataclass(frozen=True)
class SpecimenGroup:
    """The specimens of one mix under the same conditions."""

    mix: str
    conditions: Conditions
    values: tuple[float, ...]
    #: False if a value may itself be a mean, whose specimens are not known.
    are_specimens: bool
    #: The control's mean under the same conditions, if it was tested under them.
    control_mean: float | None = None
    difference: Difference | None = None

    @property
    def mean(self) -> float:
        return statistics.fmean(self.values)

    @property
    def has_scatter(self) -> bool:
        """Whether the values are two or more single specimens, and so give a deviation."""
        return self.are_specimens and len(self.values) > 1

    @property
    def sd(self) -> float | None:
        return statistics.stdev(self.values) if self.has_scatter else None

    @property
    def change(self) -> float | None:
        """The mean minus the control's, or None if there is no control."""
        return None if self.control_mean is None else self.mean - self.control_mean

    @property
    def percent(self) -> float | None:
        """The change as a percentage of the control's mean, or None if that is not positive."""
        base = self.control_mean
        return 100 * (self.mean / base - 1) if base is not None and base > 0 else None

    @property
    def direction(self) -> int | None:
        """The sign of a significant change, 0 if it is not significant, or None if untested."""
        test = self.difference
        return None if test is None else (test.low > 0) - (test.high < 0)


@dataclass(frozen=True, eq=False)
class SmallStudy:
    """The mixes of one small study, their controls, and their groups of specimens."""

    data: Data
    #: The inputs of each mix, by its name.
    recipes: pd.DataFrame
    controls: Controls
    #: By setting, then by age, then in the order of the mixes.
    groups: tuple[SpecimenGroup, ...]

    @property
    def ages(self) -> list[float | None]:
        return sorted({group.conditions.age for group in self.groups}, key=_age_order)

    @property
    def settings(self) -> list[str]:
        return list(dict.fromkeys(group.conditions.setting for group in self.groups))

    @property
    def compared(self) -> list[SpecimenGroup]:
        """The groups that have a control under the same conditions."""
        return [group for group in self.groups if group.control_mean is not None]

    @property
    def words(self) -> dict[int, str]:
        """The word for each direction: "stronger" for a strength, "higher" for slump and such."""
        name = self.data.target.casefold()
        is_strength = self.data.target_property.unit == STRENGTH_UNIT or (
            name.endswith("strength") and self.data.unit == STRENGTH_UNIT
        )
        more, less = ("stronger", "weaker") if is_strength else ("higher", "lower")
        return {1: more, -1: less, 0: "not distinguishable"}

    @property
    def decimals(self) -> int:
        """The number of decimals that gives a typical result three significant figures."""
        typical = abs(statistics.median(group.mean for group in self.groups))
        return sum(typical < limit for limit in (100, 10, 1, 0.1, 0.01)) if typical else 2


@lru_cache(maxsize=4)
def small_study(data: Data) -> SmallStudy | None:
    """Return the data as a ``SmallStudy``, or None unless it is one study of a few mixes."""
    if data.held_out.any():  # Those rows are another data set's.
        data = data.take(~data.held_out)
    is_pooled = data.study is not None and len(set(data.study)) > 1
    if data.mix_count > MAX_MIXES or len(data) > _MAX_ROWS or is_pooled:
        return None
    conditions = _conditions(data)
    settings = list(dict.fromkeys(own.setting for own in conditions))
    if len(settings) > _MAX_SETTINGS or len({own.age for own in conditions}) > _MAX_AGES:
        return None
    results = data.y.tolist()
    beside = data.in_file.specimens_of(data.lines.tolist(), results)
    singles = [found.values if found else () for found in beside]
    mix_of_row, recipes = _named_mixes(data, conditions, [len(own) > 1 for own in singles])
    if not 2 <= len(recipes) <= MAX_MIXES:
        return None
    rows: dict[tuple[Conditions, int], list[int]] = {}
    for row, key in enumerate(zip(conditions, mix_of_row.tolist(), strict=True)):
        rows.setdefault(key, []).append(row)
    groups, has_means = [], any(singles)
    for own, mix in sorted(
        rows, key=lambda k: (settings.index(k[0].setting), _age_order(k[0].age), k[1])
    ):
        are_specimens = not has_means or all(singles[row] for row in rows[own, mix])
        values = [
            v for row in rows[own, mix] for v in (are_specimens and singles[row]) or [results[row]]
        ]
        groups.append(SpecimenGroup(recipes.index[mix], own, tuple(values), are_specimens))
    controls = find_controls(data, recipes)
    return SmallStudy(data, recipes, controls, _against_controls(groups, controls))


def _age_order(age: float | None) -> float:
    """Return a sort key that puts an unknown age last."""
    return float("inf") if age is None else age


def _conditions(data: Data) -> list[Conditions]:
    """Return each row's conditions of testing."""

    def said(name: str, value: object) -> str:
        if pd.isna(value):
            return f"{data.display_name(name)}: not given"
        shown = f"{value:g}" if isinstance(value, float) else value
        return f"{data.display_label(name)}: {shown}"

    others = [n for n in data.conditions if n != AGE and n in data.X]
    varying = [n for n in others if data.X[n].nunique(dropna=False) > 1]
    parts = [[said(name, value) for value in data.X[name]] for name in varying]
    ages = data.X[AGE].round(2).tolist() if AGE in data.X else [data.tested_age] * len(data)
    return [
        Conditions(", ".join(setting), None if pd.isna(age) else age)
        for age, *setting in zip(ages, *parts, strict=True)
    ]


def _against_controls(groups: list[SpecimenGroup], controls: Controls) -> tuple[SpecimenGroup, ...]:
    """Return the groups with their controls' means and the results of Dunnett's test.

    Each control, age and setting has a test of its own.
    """
    found = {(group.mix, group.conditions): group for group in groups}
    for control in (group for group in groups if group.mix in controls.names):
        series = [
            replace(group, control_mean=control.mean)
            for group in groups
            if group.conditions == control.conditions and group is not control
            if controls.of.get(group.mix) == control.mix
        ]
        testable = [group for group in series if group.has_scatter and control.has_scatter]
        if testable and (tests := _dunnett(control.values, [group.values for group in testable])):
            series += [replace(g, difference=d) for g, d in zip(testable, tests, strict=True)]
        found |= {(group.mix, group.conditions): group for group in series}
    return tuple(found.values())


def _dunnett(
    control: Sequence[float], groups: Sequence[Sequence[float]]
) -> list[Difference] | None:
    """Compare each group with the control by Dunnett's test; None if no values have any scatter."""
    from scipy import stats

    if not any(np.ptp(values) > 1e-9 * np.abs(values).max() for values in (control, *groups)):
        return None
    with warnings.catch_warnings():
        # SciPy warns of a group whose specimens are equal, as rounded results often are.
        warnings.filterwarnings("ignore", "Precision loss", RuntimeWarning)
        # Seeded, as SciPy integrates at random.
        test = stats.dunnett(*groups, control=control, rng=0)
    interval = test.confidence_interval()
    return [Difference(*map(float, ends)) for ends in zip(*interval, test.pvalue, strict=True)]


def _named_mixes(
    data: Data, tests: Sequence[Hashable], is_mean: Sequence[bool]
) -> tuple[Ints, pd.DataFrame]:
    """Return each row's mix number, and the mixes' inputs indexed by name, in the file's order.

    ``tests`` says under which conditions each row was tested, and ``is_mean`` whether it is known
    to be the mean of several specimens.
    """
    written = [data.in_file.mix_names.get(line, "") for line in data.lines.tolist()]
    labels = [(0, "")] * len(data)
    for mix in range(data.mix_count):
        rows = np.flatnonzero(data.mix == mix).tolist()
        own = pd.Series([written[row] or None for row in rows]).ffill().bfill().fillna("").tolist()
        spelling = {name.casefold(): name for name in reversed(own)}
        own = [spelling[name.casefold()] for name in own]
        if not _are_mix_names(own, [tests[r] for r in rows], [is_mean[r] for r in rows]):
            own = [_shared_name(own)] * len(rows)
        for row, name in zip(rows, own, strict=True):
            labels[row] = mix, name
    places = {label: place for place, label in enumerate(dict.fromkeys(labels))}
    mix_of_row = np.array([places[label] for label in labels])
    first_rows = np.unique(mix_of_row, return_index=True)[1]
    recipes = data.X.drop(columns=list(data.conditions), errors="ignore").iloc[first_rows]
    names = [f"Mix {name}" if name.isdigit() else name for _, name in places]
    names = names if len(set(names)) > 1 else _by_dose(data, recipes)
    return mix_of_row, recipes.set_axis(_distinct(names, data.lines[first_rows]))


def _by_dose(data: Data, recipes: pd.DataFrame) -> list[str]:
    """Return names such as "Fly ash 10%" for mixes that the file does not name; "" if none fits."""
    numbers = recipes.select_dtypes("number").dropna(axis=1)
    doses = [name for name, values in numbers.items() if values.min() == 0 < values.max()]
    doses = doses if len(doses) == 1 else [name for name in doses if numbers[name].is_unique]
    if not doses:
        return [""] * len(recipes)
    dose = min(doses, key=lambda name: data.unit_of(name) != "%")
    name, unit = data.display_name(dose).split(" (")[0], data.unit_of(dose)
    suffix = unit if unit == "%" else f" {unit}"
    return [f"{name} {value:,.10g}{suffix}".strip() for value in numbers[dose]]


def _distinct(names: list[str], lines: Ints) -> list[str]:
    """Return the names made unique, by their line numbers or else their positions."""
    counts = Counter(names)
    distinct = [
        f"Line {line}" if not name else name if counts[name] == 1 else f"{name} (line {line})"
        for name, line in zip(names, lines, strict=True)
    ]
    if len(set(distinct)) < len(distinct):  # One line holds a series of mixes.
        return [f"{name or 'Mix'} #{place}" for place, name in enumerate(names, 1)]
    return distinct


def _are_mix_names(names: list[str], tests: list[Hashable], is_mean: list[bool]) -> bool:
    """Return whether the names on one recipe's rows denote different mixes, and not specimens."""
    rows = Counter(zip(names, tests, strict=True))
    if len(rows) == len(set(tests)):  # No two names meet at one age, so they may well name the age.
        return False
    replicated = {name for (name, _), count in rows.items() if count > 1}
    if all(is_mean) or replicated == set(names):
        return True
    # "A-1" and "A-2", or "1" and "2", are specimens even if they are used again at each age.
    are_words = all(len(name) > 1 and not name.isdigit() for name in names)
    return are_words and not _shared_name(list(set(names))) and min(Counter(names).values()) > 1


def _shared_name(names: list[str]) -> str:
    """Return the name that one mix's specimens share: the majority's, or their common prefix.

    >>> _shared_name(["FA10-7a", "FA10-7b", "FA10-28a"]), _shared_name(["11", "12", "13"])
    ('FA10', '')
    """
    usual, count = Counter(names).most_common(1)[0]
    if count > len(names) / 2:  # Any other name is a typing mistake.
        return usual
    shared = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    start = "".join(letters[0] for letters in shared)
    # The digits that FA10-11 and FA10-12 share are still part of the specimen's number.
    if any(name[len(start) :][:1].isdigit() for name in names):
        start = start.rstrip("0123456789")
    return re.sub(r"[\s_./(#-]+$", "", start)
