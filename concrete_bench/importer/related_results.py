"""Find the results that belong with a target: its single specimens, and compressive strengths.

Columns of single specimens are recognised because they average to the target. Their headers only
rule columns out.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from concrete_bench.arrays import Floats, Ints
from concrete_bench.columns import AGE, SPECIMEN, STANDARD_AGE, STRENGTH_UNIT
from concrete_bench.concrete.properties import STRENGTHS
from concrete_bench.core.data.metadata import Compressive, RelatedValues
from concrete_bench.errors import UserError
from concrete_bench.importer.card import Card, Column
from concrete_bench.importer.early_results import is_a_plain_result
from concrete_bench.importer.headers import Header, parse_header, specimen_in
from concrete_bench.importer.layout import Table
from concrete_bench.importer.stacking import Rows, read_rows
from concrete_bench.importer.values import ColumnReader

_COMPRESSIVE = STRENGTHS[0]
# The paired strengths are stored with every run, and this many score an equation well enough.
MAX_PAIRED_ROWS = 2_000
# Compressive over tensile strength. Beyond this a column is in another unit, or no such strength.
_MIN_RATIO, _MAX_RATIO = 2.0, 40.0

# Only small studies are shown specimen by specimen, and the search should slow no other.
_MAX_LINES, _MAX_COLUMNS = 1_000, 12
# The share of means that must match their specimens. The rest may be mistyped, or omit an outlier.
_SHARE_AGREEING = 2 / 3
_ROUNDING_STEPS = (10, 5, 1, 0.5, 0.1, 0.05, 0.01, 0.001)
# The largest rounding error as a share of the mean, however round the numbers happen to be.
_MAX_ROUNDING = 0.05
_OTHER_THINGS = ("result", "non_destructive", "residual", "mass", "measure", "specified")


def compressive_beside(table: Table, card: Card, rows: Rows) -> Compressive | None:
    """Return the compressive strengths that go with a splitting or flexural target, if any.

    They come from an input, from another target, or from columns that the card ignores.
    """
    if rows.y.name not in STRENGTHS[1:]:
        return None
    for column in card.columns:
        is_input = column.is_input and not column.text and _is_compressive(column)
        if is_input and _is_plausible(rows.X[column.label], rows.y):
            return Compressive(
                headers=(column.header,),
                input=column.label,
                specimen=specimen_in(column.header),
                age=parse_header(column.header).age,
            )
    targets = [column for column in card.having("target") if column.label == _COMPRESSIVE]
    if not (columns := targets or _ignored_results(table, card, rows.columns[0].unit)):
        return None
    reader = _LenientReader.following(card, table)
    try:
        tests = read_rows(reader, card, columns)
    except UserError:
        # Another column's fault must not stop a run on this one.
        return None
    step = math.ceil(len(rows.y) / MAX_PAIRED_ROWS)
    is_kept = pd.factorize(rows.y.index)[0] % step == 0
    kept = replace(rows, X=rows.X[is_kept], y=rows.y[is_kept], places=rows.places[is_kept])
    paired = _pair(kept, tests, _batches(reader, card))
    if not _is_plausible(paired["strength"], kept.y):
        return None
    entries = zip(kept.y.items(), paired["strength"], paired[SPECIMEN], strict=True)
    return Compressive(
        headers=tuple(dict.fromkeys(column.header for column in columns)),
        strengths=tuple(
            RelatedValues(line, result, () if math.isnan(strength) else (strength,), specimen)
            for (line, result), strength, specimen in entries
        ),
        is_sample=step > 1,
        is_target=bool(targets),
        conversion=tests.conversion,
    )


class _LenientReader(ColumnReader):
    """A reader that takes unreadable cells for missing values."""

    def refuse_bad_cells(self) -> None:
        """Do nothing: a cell such as "broken" only leaves its own row without a pair."""


def _is_compressive(column: Column) -> bool:
    """Return whether a column is the concrete's measured compressive strength.

    A grade, a design target and the strength of the cement are not.
    """
    header = parse_header(column.header)
    is_named = header.terms.has(_COMPRESSIVE, "cube") and is_a_plain_result(header, _COMPRESSIVE)
    return is_named or column.name == _COMPRESSIVE


def _is_plausible(compressive: pd.Series, tensile: pd.Series) -> bool:
    """Return whether the median compressive strength is a plausible multiple of the tensile one."""
    known = compressive.dropna()
    typical = tensile.median()
    return len(known) > 0 and _MIN_RATIO * typical < known.median() < _MAX_RATIO * typical


def _ignored_results(table: Table, card: Card, usual_unit: str) -> list[Column]:
    """Describe the compressive results that the card ignores, as if they were targets."""
    headers = [
        parse_header(column.header)
        for column in card.having("ignore")
        if _is_compressive(column) and table.find(column.header)
    ]
    with_mean = {header.age for header in headers if header.terms.has("mean")}
    shapes = {specimen_in(header.text) for header in headers} - {""}
    usual_shape = min(shapes) if len(shapes) == 1 else ""
    has_age = any(column.is_input and column.label == AGE for column in card.columns)
    return [
        Column(
            header=header.text,
            role="target",
            name=_COMPRESSIVE,
            unit=header.unit or usual_unit or STRENGTH_UNIT,
            age=header.age,
            specimen=specimen_in(header.text) or usual_shape,
        )
        for header in headers
        if header.terms.has("mean") or header.age not in with_mean
        if not (has_age and header.age and any(other.age != header.age for other in headers))
    ]


def _batches(reader: ColumnReader, card: Card) -> pd.Series:
    """Return a number for each line's batch, from its study, its mix and its day of casting."""
    lines = reader.table.cells.index
    labels = [reader.read(c).ffill() for c in card.columns if c.role in ("study", "mix")]
    labels += [
        pd.Series(readings.codes, lines).mask(readings.blank_rows).ffill()
        for readings in (reader.readings(column.header) for column in card.having("date"))
    ]
    if not labels:
        return pd.Series(0, lines)
    return pd.Series(0, lines).groupby(labels, dropna=False).ngroup()


def _pair(tensile: Rows, compressive: Rows, batches: pd.Series) -> pd.DataFrame:
    """Return the compressive ``strength`` and its specimen for each tensile row.

    It is taken from the same line of the file, or else from the same mix.
    """
    ours, theirs = _pairing_keys(tensile, batches), _pairing_keys(compressive, batches)
    paired = pd.DataFrame({"strength": np.nan, SPECIMEN: ""}, ours.index)
    if set(ours) != set(theirs):
        return paired  # A series of columns sets a condition for only one of the two.
    # Where only one header names an age, the other test is of that age if it is the standard one.
    if ours[AGE].isna().all() or theirs[AGE].isna().all():
        is_standard = (pd.concat([ours[AGE], theirs[AGE]]).dropna() == STANDARD_AGE).all()
        if is_standard:
            ours[AGE] = theirs[AGE] = STANDARD_AGE
    of_line = list(ours)
    theirs = theirs.assign(strength=compressive.y.to_numpy(), specimen=_specimens(compressive))
    for keys in (of_line, [key for key in of_line if key != "line"]):
        if not (is_open := paired["strength"].isna()).any():
            break
        near = theirs[theirs["line"].isin(ours["line"])] if "line" in keys else theirs
        means = near.groupby([*keys, SPECIMEN], dropna=False, as_index=False)["strength"].mean()
        # Of several shapes, a cylinder needs no factor for most equations.
        is_other = ~means[SPECIMEN].str.startswith("cylinder").to_numpy(bool)
        means = means.iloc[np.argsort(is_other, kind="stable")].drop_duplicates(keys)
        found = ours.merge(means, how="left", on=keys).fillna({SPECIMEN: ""})
        paired.loc[is_open] = found.loc[is_open, list(paired)]
    return paired


def _pairing_keys(rows: Rows, batches: pd.Series) -> pd.DataFrame:
    """Return the inputs, age, line and batch of each row, on which results are paired.

    The specimen is left out, since a beam is paired with a cube.
    """
    ages = pd.Series([column.age for column in rows.columns], dtype=float).to_numpy()[rows.places]
    if AGE in rows.X:
        ages = np.where(np.isnan(ages), rows.X[AGE].to_numpy(float, na_value=np.nan), ages)
    inputs = rows.X.drop(columns=[AGE, SPECIMEN], errors="ignore").add_prefix("X.")
    lines = rows.y.index
    facts = inputs.assign(age=ages, line=lines, batch=batches.loc[lines].to_numpy())
    return facts.reset_index(drop=True)


def _specimens(rows: Rows) -> list[str]:
    """Return the name of each row's specimen."""
    if rows.specimen or SPECIMEN not in rows.X:
        return [rows.specimen] * len(rows.y)
    codes, spellings = pd.factorize(rows.X[SPECIMEN], use_na_sentinel=False)
    return np.array([specimen_in(str(spelling)) for spelling in spellings])[codes].tolist()


@dataclass(frozen=True, eq=False)
class _Match:
    """A set of columns whose cells average to a target's values."""

    #: The single results, by line and column.
    cells: Floats
    #: For each line, the place of the line whose mean its cells belong to.
    owners: Ints
    #: The lines whose mean is that of its cells.
    agrees: NDArray[np.bool_]

    @property
    def merit(self) -> tuple[int, int]:
        """The sort key: the number of agreeing lines, and then the number of columns."""
        return int(self.agrees.sum()), self.cells.shape[1]

    def of_line(self, place: int) -> Floats:
        """Return the single results behind one line's mean; empty if they do not average to it."""
        cells = self.cells[(self.owners == place) & self.agrees[place]]
        return cells[~np.isnan(cells)]


def single_specimens(table: Table, card: Card, rows: Rows) -> tuple[RelatedValues, ...]:
    """Return the single results behind each row of a target; empty if the table has none."""
    if len(table.cells) > _MAX_LINES:
        return ()
    # A reader of its own, since a cell that is not used deserves no note and no refusal.
    reader = ColumnReader.following(card, table)
    ignored = (table.find(column.header) for column in card.having("ignore"))
    headers = [parse_header(header) for header in ignored if header]
    means = [_read(reader, card, column) for column in rows.columns]
    matches = [
        _best_match(own, _candidates(reader, card, column, headers, own), column)
        for column, own in zip(rows.columns, means, strict=True)
    ]
    if not any(matches):
        return ()
    found = []
    places = table.cells.index.get_indexer(rows.y.index)
    for (line, result), column, place in zip(rows.y.items(), rows.places, places, strict=True):
        match, written = matches[column], means[column][place]
        # A target that was converted to another specimen takes its specimens along.
        values = match.of_line(place) * (result / written) if match and written else np.empty(0)
        found.append(RelatedValues(line, result, tuple(values.tolist())))
    return tuple(found)


def _read(reader: ColumnReader, card: Card, column: Column) -> Floats:
    """Return a column's results, with NaN for merged repeats and for zeros that mean untested."""
    values = reader.read(column)
    is_merged = values.index.isin(reader.table.merged_lines.get(reader.find(column.header), []))
    return values.mask(is_merged | ((values == 0) & (card.zero_strength != "measured"))).to_numpy()


def _candidates(
    reader: ColumnReader, card: Card, target: Column, headers: list[Header], means: Floats
) -> list[Floats]:
    """Return the values of the ignored columns that could be single specimens of a target."""
    found, own = [], parse_header(target.header)
    unlike = [m for m in _OTHER_THINGS if not own.terms.has(m)] + ["mean", "spread"]
    unlike += [kind for kind in STRENGTHS if kind != target.label and not own.terms.has(kind)]
    for header in headers if np.isfinite(means).any() else ():
        is_other_age = None not in (header.age, target.age) and header.age != target.age
        is_other_unit = header.standard_unit not in ("", target.file_unit.standard)
        if is_other_age or is_other_unit or header.terms.has(*unlike):
            continue
        column = Column(header=header.text, role="ignore", unit=header.unit or target.unit)
        values = _read(reader, card, column)
        if np.isfinite(values).any() and _is_like(values, means, column):
            found.append(values)
    return found


def _is_like(values: Floats, means: Floats, column: Column) -> bool:
    """Return whether values are of the means' size, without being a copy of the means.

    Such a copy may be the same column in another unit.
    """
    size = np.nanmedian(np.abs(means))
    gaps = np.abs(values - means)[np.isfinite(values)]
    is_copy = len(gaps) > 2 and bool((gaps < _rounding(values, column) + 1e-3 * size).all())
    return bool(size / 2 < np.nanmedian(np.abs(values)) < 2 * size) and not is_copy


def _best_match(means: Floats, candidates: list[Floats], target: Column) -> _Match | None:
    """Return the run of neighbouring columns that best averages to the means, if any does.

    Every run is tried, since several ages may each have their own columns.
    """
    if not candidates:
        return None
    has_mean, every, matches = np.isfinite(means), np.column_stack(candidates), []
    layouts, of_means = list(_layouts(means)), _rounding(means, target)
    for first in range(len(candidates)):
        for last in range(first, min(first + _MAX_COLUMNS, len(candidates))):
            cells = every[:, first : last + 1]
            allowed = np.minimum(of_means + _rounding(cells, target), _MAX_ROUNDING * abs(means))
            for blocks in layouts:
                counts = np.bincount(blocks, np.isfinite(cells).sum(axis=1))[blocks]
                totals = np.bincount(blocks, np.nansum(cells, axis=1))[blocks]
                agrees = (counts > 0) & (np.abs(totals - counts * means) <= counts * allowed)
                needed = max(2, _SHARE_AGREEING * (has_mean & (counts > 0)).sum())
                if (agrees & (counts > 1)).sum() >= needed:
                    owners = np.where(has_mean, np.arange(len(means)), blocks)
                    matches.append(_Match(cells, owners, agrees))
    return max(matches, key=lambda match: match.merit, default=None)


def _layouts(means: Floats) -> Iterator[Ints]:
    """Yield, for each layout that a sheet may have, the position of each line's mean.

    A mean may be on every line, or beside the first, last or middle of its specimens.
    """
    own = np.arange(len(means))
    yield own
    written = pd.Series(own).where(np.isfinite(means))
    if written.hasnans:
        above, below = written.ffill().bfill(), written.bfill().ffill()
        nearest = above.where(abs(own - above) <= abs(below - own), below)
        # Beside the first of its specimens, the last, or the middle one.
        yield from (places.to_numpy(int) for places in (above, below, nearest))
    is_repeat = np.r_[False, means[1:] == means[:-1]]
    if is_repeat.mean() > 1 / 3:
        yield np.maximum.accumulate(np.where(is_repeat, 0, own))


def _rounding(values: Floats, column: Column) -> float:
    """Return half the step to which the file has rounded some values."""
    factor = column.file_unit.factor
    written = values[np.isfinite(values)] / factor
    fitting = (s for s in _ROUNDING_STEPS if np.abs((written / s + 0.5) % 1 - 0.5).max() < 1e-6)
    return factor * (next(fitting, _ROUNDING_STEPS[-1]) / 2 + 1e-9)
