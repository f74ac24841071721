"""Ask about blank cells, and about cells that cannot be read or may not mean what they say."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import get_args

import numpy as np
import pandas as pd

from concrete_bench import columns
from concrete_bench.importer.card import Card, Decimal
from concrete_bench.importer.cells import read_cell
from concrete_bench.importer.layout import Table
from concrete_bench.importer.proposal.questions import BLANKS, MISSING, Question
from concrete_bench.importer.proposal.verdicts import Verdict
from concrete_bench.importer.stacking import read_inputs, read_targets
from concrete_bench.importer.values import BadCell, ColumnReader

# With more unreadable spellings than this, a column is better mended in the spreadsheet.
_MAX_SPELLINGS = 40
_NUMBER = r"\d+(?:[.,]\d+)?"
_RANGE = re.compile(rf"({_NUMBER})\s*(?:[-–—~～]|to)\s*({_NUMBER})\s*\D{{0,6}}")
_WORDED = re.compile(
    rf"(?:[~≈约]|ca\.?|approx\.?|about|days?|d)?\s*({_NUMBER})(?:\s*\(.*\)|\D*)", re.IGNORECASE
)
_WORDS_FOR_ZERO = ("nil", "no", "zero", "without", "无")
_SENTINELS = (-1, -9, -99, -999, -9999)
_SHARE_OF_ZEROS = 0.02

_MIN_BLOCKS = 2
_MANY_BLANK_DATES = 0.25


def ask_about_cells(table: Table, card: Card) -> tuple[list[Question], pd.DataFrame]:
    """Return the questions about doubtful cells, and the inputs as they can be read so far."""
    reader, questions = ColumnReader.following(card, table), []
    rows, used = pd.Index([], dtype=int), []
    for name in card.targets:
        targets = card.target_columns(name)
        stacked = read_targets(reader, card, targets)
        rows = rows.union(stacked.index.unique())
        if targets[0].file_unit.standard == columns.STRENGTH_UNIT:
            used += [
                stacked["y"][stacked["place"] == at] / c.file_unit.factor
                for at, c in enumerate(targets)
            ]
            if not card.zero_strength and (stacked["y"] == 0).mean() > _SHARE_OF_ZEROS:
                reason = f"{(stacked['y'] == 0).sum()} {name} strength(s) are 0: perhaps not tested"
                questions.append(
                    Question("zero_strength", "", reason, MISSING, (MISSING, "measured"))
                )
    inputs = [column for column in card.columns if column.is_input]
    # A row whose strength is still in question may yet be used.
    rows = rows.union([line for cell in reader.bad_cells for line in cell.lines]).unique()
    X = read_inputs(reader, inputs, rows)
    amounts = [c for c in inputs if not c.text and (c.kind != "condition" or c.name == columns.AGE)]
    used += [X[column.label] / column.file_unit.factor for column in amounts]
    for marker in _SENTINELS:
        if any(_is_sentinel(marker, values.round(6)) for values in used):
            reason = f"{marker} stands where nothing can be negative, so it may mean not measured"
            questions.append(Question("missing", "", reason, str(marker)))

    spellings = Counter(cell.header for cell in set(reader.bad_cells))
    for cell in reader.bad_cells:
        if cell.cause == "decimal":
            is_large = "," in cell.text and table.separator != ";"
            proposal = "point" if is_large else "comma"
            questions.append(Question("decimal", "", str(cell), proposal, get_args(Decimal)))
        elif cell.cause == "text" and spellings[cell.header] <= _MAX_SPELLINGS:
            place = f"line {cell.lines[0]} column {list(table.cells).index(cell.header) + 1}"
            questions.append(
                Question("read_as", cell.text, str(cell), _proposed_value(cell), place=place)
            )
        else:
            reader.refuse_bad_cells()
    distinct = {
        (q.option, q.key, q.proposal if q.option == "missing" else ""): q
        for q in reversed(questions)
    }
    return list(reversed(distinct.values())), X


def _is_sentinel(marker: float, values: pd.Series) -> bool:
    """Return whether ``marker`` is a column's only negative value, and so may mean missing."""
    negative = values[values < 0]
    # Coded levels run from -1 to 1.
    return len(negative) > 0 and bool((negative == marker).all()) and values.max() != -marker


def _proposed_value(cell: BadCell) -> str:
    """Return the answer to propose for an unreadable cell: a number, or "missing"."""

    def number(text: str) -> float:
        return read_cell(text).value("point")

    if cell.text.casefold() in _WORDS_FOR_ZERO:
        return "0"
    if match := _RANGE.fullmatch(cell.text):
        return f"{(number(match[1]) + number(match[2])) / 2:g}"
    # A letter is a footnote only after a number with decimals: "17S" is a typing error.
    is_slip = re.fullmatch(r"\d+[A-Za-z]|[OoIl]\d.*", cell.text)
    if not is_slip and (match := _WORDED.fullmatch(cell.text)):
        return f"{number(match[1]):g}"
    return MISSING


def weigh_blanks(verdicts: Sequence[Verdict], table: Table) -> list[Question]:
    """Mark the columns whose blanks repeat the value above, and ask where they might be 0."""
    blanks = {verdict: table.readings[verdict.header.text].blank_rows for verdict in verdicts}
    recipe = [verdict for verdict in verdicts if verdict.role == "input"]
    # A row with no mix at all is known to continue the one above.
    continues = np.all([blanks[verdict] for verdict in recipe], axis=0) & (len(recipe) > 1)
    headings = [blanks[v] for v in verdicts if v.kind == "label" and _in_blocks(blanks[v])]
    questions = []
    for verdict in verdicts:
        is_blank = blanks[verdict]
        if verdict.role == "date" and not verdict.blanks:
            questions += _ask_about_dates(verdict, is_blank & ~continues)
        if verdict.blanks or not verdict.is_input or not _in_blocks(is_blank):
            continue
        if verdict in recipe and not (is_blank & ~continues).any():
            continue
        sizes = np.diff(np.flatnonzero(np.r_[~is_blank, True]))
        is_regular = pd.Series(sizes).value_counts(normalize=True).iloc[0] >= 0.75
        is_regular |= any(np.array_equal(is_blank, heading) for heading in headings)
        if is_regular or not (is_blank & ~continues).any():
            verdict.blanks = "above"
            could_be_none = verdict.kind == "ingredient" and 0 not in verdict.profile.levels
            if could_be_none and verdict.meaning not in (columns.CEMENT, columns.WATER):
                reason = (
                    f"the blanks of '{verdict.header.text}' may repeat the value above, or be zero"
                )
                place = verdict.profile.place
                questions.append(
                    Question("blanks", verdict.header.text, reason, "above", BLANKS, place)
                )
    return questions


def _ask_about_dates(verdict: Verdict, is_blank: np.ndarray) -> list[Question]:
    """Return a question on whether blank dates repeat the one above, if there are many.

    A day's batches often stand under one date. A few blanks are more likely gaps.
    """
    if is_blank[0] or is_blank.mean() < _MANY_BLANK_DATES:
        return []
    header = verdict.header.text
    reason = f"the blanks of '{header}' may repeat the date above, or be missing"
    return [Question("blanks", header, reason, "above", ("above", MISSING), verdict.profile.place)]


def _in_blocks(is_blank: np.ndarray) -> bool:
    """Return whether the first row is filled, and most filled cells have a blank below them."""
    heads = np.sum(~is_blank[:-1] & is_blank[1:])
    return not is_blank[0] and heads >= max(_MIN_BLOCKS, 0.75 * np.sum(~is_blank))
