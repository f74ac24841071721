"""Notice the columns that a file has gained since its card was written."""

from __future__ import annotations

from concrete_bench.errors import UserError
from concrete_bench.tables.card import Card
from concrete_bench.tables.layout import Table
from concrete_bench.tables.proposal.cards import propose_card
from concrete_bench.tables.proposal.questions import Answers


def unlisted_columns(table: Table, card: Card) -> tuple[list[str], list[str]]:
    """Name those that could change a score, and those that are plainly labels or other results."""
    headers = [header for column in card.columns for header in (column.header, column.since)]
    listed = set(map(table.find, filter(None, headers)))
    new = [
        header
        for header, readings in table.readings.items()
        if header not in listed and {"text", "number"} & set(readings.kind)
    ]
    if not new:
        return [], []
    try:
        proposal = propose_card(table, Answers(), card)
    except UserError:
        return new, []
    weighty = {question.key for question in proposal.questions}
    weighty |= {column.header for column in proposal.card.columns if column.role != "ignore"}
    # Only by_date would miss them, and it says how to add them.
    weighty -= {column.header for column in proposal.card.having("date")}
    return [h for h in new if h in weighty], [h for h in new if h not in weighty]
