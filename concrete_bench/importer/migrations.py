"""Bring a card that an earlier release wrote up to date as it is read. Its file stays as it is."""

from __future__ import annotations

import re
from collections.abc import Callable
from copy import deepcopy
from typing import Any, Final

Content = dict[str, Any]

#: As a card's encoding: whichever gives the headers that the card lists.
BY_HEADERS: Final = "by headers"
_BLENDED = re.compile(
    r"\b(cem ?(ii|iii|iv|v|vi)|p[ps]c|pcc|type i[lpst]|slag|pozzolana?|composite|blended)\b"
)
_NEWLY_KNOWN_UNIT = re.compile(r"k?N|(?i:gal.*|(sack|bag).*|lbs|fl\W*oz|ounces?)")


def _keep_the_rows_of_format_1(card: Content) -> None:
    columns = [column for column in card.get("columns") or [] if isinstance(column, dict)]
    targets = [column for column in columns if column.get("role") == "target"]
    for fact in ("age", "specimen"):
        if any(column.get(fact) for column in targets):
            card.setdefault("always_inputs", []).append(fact)
    card.setdefault("encoding", BY_HEADERS)
    card.setdefault("mixes_within", "table")
    card.setdefault("lone_numbers", False)
    # Its columns could be left out on purpose.
    card.setdefault("other_columns", "ignore" if card.get("url") else "warn")


def _add_materials(card: Content) -> None:
    """Materials go by the columns' names, as for any table that records none.

    Only a blended cement has lost its own name. And units that are now converted stay as they
    were, so that the rows do.
    """
    for column in (column for column in card.get("columns") or [] if isinstance(column, dict)):
        header, unit = str(column.get("header", "")).casefold(), str(column.get("unit", ""))
        if column.get("name") == "cement" and _BLENDED.search(header):
            column.setdefault("material", "blended_cement")
        if _NEWLY_KNOWN_UNIT.fullmatch(unit):
            column.setdefault("as_written", True)


#: In order: the first makes format 2 of format 1. Append a step, and never change a released one.
_MIGRATIONS: list[Callable[[Content], None]] = [_keep_the_rows_of_format_1, _add_materials]
CARD_FORMAT: Final = 3


def migrated(content: Any) -> Any:
    """What is no card at all is left for validation to describe."""
    if not isinstance(content, dict) or content.get("format") not in range(1, CARD_FORMAT):
        return content
    card = deepcopy(content)
    for migrate in _MIGRATIONS[int(card["format"]) - 1 :]:
        migrate(card)
    return card | {"format": CARD_FORMAT}
