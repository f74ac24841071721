"""Notice a value that is written once, at the top of its block of rows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from concrete_bench import columns
from concrete_bench.tables.layout import Table
from concrete_bench.tables.proposal.questions import BLANKS, MISSING, Question
from concrete_bench.tables.proposal.verdicts import Verdict

_LEAST_BLOCKS = 2
_MANY_BLANK_DATES = 0.25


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
    """A day's batches often stand under one date. A few blanks are more likely gaps."""
    if is_blank[0] or is_blank.mean() < _MANY_BLANK_DATES:
        return []
    header = verdict.header.text
    reason = f"the blanks of '{header}' may repeat the date above, or be missing"
    return [Question("blanks", header, reason, "above", ("above", MISSING), verdict.profile.place)]


def _in_blocks(is_blank: np.ndarray) -> bool:
    """Whether the first row is filled, and most filled cells have a blank below them."""
    heads = np.sum(~is_blank[:-1] & is_blank[1:])
    return not is_blank[0] and heads >= max(_LEAST_BLOCKS, 0.75 * np.sum(~is_blank))
