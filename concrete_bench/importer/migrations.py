"""Migrate cards of earlier formats as they are read. Their files are not changed."""

from __future__ import annotations

import re
from collections.abc import Callable
from copy import deepcopy
from typing import Any, Final

Content = dict[str, Any]

#: The value of a card's encoding that means whichever one gives the headers that the card lists.
BY_HEADERS: Final = "by headers"
_BLENDED = re.compile(
    r"\b(cem ?(ii|iii|iv|v|vi)|p[ps]c|pcc|type i[lpst]|slag|pozzolana?|composite|blended)\b"
)
_NEWLY_KNOWN_UNIT = re.compile(r"k?N|(?i:gal.*|(sack|bag).*|lbs|fl\W*oz|ounces?)")


def _keep_the_rows_of_format_1(card: Content) -> None:
    """Migrate format 1 to 2, with the settings under which a table gives the same rows."""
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
    """Migrate format 2 to 3, in which cards record materials.

    Most materials are inferred from the columns' names, as for any table that records none. Only a
    blended cement needs recording, since its name is just "cement". Units that format 3 converts
    are left as written, so that the rows do not change.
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
    """Return a card's parsed YAML in the current format.

    Anything that is not a card of an earlier format is returned as it is, for validation to judge.
    """
    if not isinstance(content, dict) or content.get("format") not in range(1, CARD_FORMAT):
        return content
    card = deepcopy(content)
    for migrate in _MIGRATIONS[int(card["format"]) - 1 :]:
        migrate(card)
    return card | {"format": CARD_FORMAT}
