"""Find the header among a file's first rows, and join it with the rows above and below it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from concrete_bench import columns
from concrete_bench.concrete.properties import STRENGTHS
from concrete_bench.concrete.specimens import SHAPES
from concrete_bench.importer.cells import as_text, read_cell
from concrete_bench.importer.grid import UNCALCULATED, Cell
from concrete_bench.importer.headers import MATERIALS, parse_header
from concrete_bench.importer.vocabulary import find_unit

# The meanings that only complete a heading: "28 days", "Average", "Cube 2", "strength (MPa)".
_DETAILS = ("time", "age", "mean", "spread", "specimen", "label", "strength", *SHAPES)


@dataclass(frozen=True)
class Caption:
    """The header of one column, joined from the rows above its data."""

    #: Empty if the column has none.
    header: str
    #: The label of its group of columns.
    heading: str = ""
    #: Other ways to join the same rows, for cards that were written under another vocabulary.
    aliases: tuple[str, ...] = ()


def padded(rows: list[list[Cell]], width: int) -> list[list[Cell]]:
    """Return the rows, each padded with empty cells or cut to ``width``."""
    return [row if len(row) == width else [*row, *[""] * width][:width] for row in rows]


def find_header_row(rows: list[list[Cell]]) -> int | None:
    """Return the index of the row with the most distinct texts above numbers; None if none fits."""
    if not rows:
        return None
    kinds = np.array([list(map(_kind, row)) for row in padded(rows, max(map(len, rows)))])
    balance = (kinds == "number").astype(int) - (kinds == "text")
    numbers_below = np.cumsum(balance[::-1], axis=0)[::-1] - balance > 0
    scores = []
    for index, row in enumerate(rows):
        words = {
            cell for at, cell in enumerate(row) if balance[index, at] < 0 < numbers_below[index, at]
        }
        is_empty = not words or len(row) - row.count("") < 2
        scores.append(0 if is_empty or is_unit_row(row) else len(words))
    best = int(np.argmax(scores))
    is_data = (balance[best] > 0).sum() > 4 * scores[best] or scores[best] == 0
    return None if is_data else best


def is_subheader(header: list[Cell], row: list[Cell]) -> bool:
    """Return whether the row under the header holds units, or the ages under a merged heading."""
    filled = [at for at, cell in enumerate(row) if cell != ""]
    if all(_kind(row[at]) != "number" for at in filled):
        return len(filled) > 1 or is_unit_row(row)
    over = [*header, *[""] * (len(row) + 1)]
    numbered = [at for at in filled if _kind(row[at]) == "number"]
    under_merged = all(over[at] == "" or over[at + 1] == "" for at in numbered)
    series = [at for at in filled if at in numbered or at + 1 in numbered or at - 1 in numbered]
    return under_merged and numbered[0] > 0 and any(over[at] == "" for at in series[1:3])


def captions(
    above: list[Cell], header: list[Cell], below: list[Cell], body: list[list[Cell]]
) -> list[Caption]:
    """Return a caption for each column, from the header row and its neighbours.

    ``above`` is the row of group labels and ``below`` the subheader, if any. ``body`` is some rows
    of data.
    """
    width = max(len(header), len(below))
    over, main, under = (list(map(as_text, row)) for row in padded([above, header, below], width))
    is_title = len(above) - above.count("") < 2 and bool(over[0])
    found: list[Caption] = []
    group = heading = ""
    for label, own, sub, *cells in zip(over, main, under, *padded(body, width), strict=True):
        group, heading = str(label or group), str(own or heading)
        text, parts = str(own), [own]
        has_sub = read_cell(sub).kind not in ("blank", "dash")
        if has_sub:
            sub = str(sub)
            with_unit = f"{heading} ({sub.strip('()[]')})"
            is_unit = find_unit(sub) or sub.startswith("(") or _is_a_unit(sub)
            if is_unit:
                text = with_unit
            elif _is_counted(under, main, len(found)):
                text = f"{heading} {sub}"
            else:
                text = _join_with_label(heading, sub, cells, is_direct=True)
            parts += [with_unit, *_joinings(heading, sub)]
        elif not text and not is_title:
            text = str(label)
        is_repeated = main.count(text) > 1 and not is_title
        aliases = [alias for part in (text, *parts) for alias in _joinings(group, str(part))]
        found.append(
            Caption(
                _join_with_label(group, text, cells, is_repeated=is_repeated) if text else "",
                heading if has_sub and heading not in text else "" if is_title else group,
                tuple(dict.fromkeys(filter(None, aliases))) if text else (),
            )
        )
    return found


def joined_rows(header: list[Cell], below: list[Cell]) -> list[Cell]:
    """Return a header and its subheader as one row, for a further subheader to stand under."""
    return [caption.header for caption in captions([], header, below, [])]


def _is_a_unit(text: str) -> bool:
    """Return whether a subheader would be read as a unit if it stood in brackets."""
    is_worded = text[0].isdigit() or parse_header(text).terms.has(*MATERIALS, *STRENGTHS)
    return bool(parse_header(f"x ({text})").unit) and not is_worded


def _is_counted(under: Sequence[Cell], main: Sequence[Cell], position: int) -> bool:
    """Return whether a column is one of several numbered 1, 2, 3 under a shared heading.

    Such numbers count specimens, and are not ages in days.
    """
    start = max((at for at in range(position + 1) if main[at]), default=0)
    end = next((at for at in range(position + 1, len(main)) if main[at]), len(main))
    numbers = [text for text in under[start:end] if str(text).isdecimal()]
    return (
        len(numbers) > 1
        and under[position] in numbers
        and numbers == [str(n + 1) for n in range(len(numbers))]
    )


def _kind(cell: Cell) -> str:
    return "number" if cell == UNCALCULATED else read_cell(cell).kind


def is_unit_row(row: list[Cell]) -> bool:
    """Return whether most of a row's filled cells are units."""
    words = [as_text(cell) for cell in row if read_cell(cell).kind not in ("blank", "dash")]
    return sum(find_unit(word) is not None for word in words) > len(words) / 2


def _joinings(label: str, text: str) -> list[str]:
    """Return ``text``, and each way in which a label above it could be joined to it."""
    joined = [f"{label} {text}", f"{label} {text} days", f"{text} ({parse_header(label).unit})"]
    return [text, *joined] if label and text else [text]


def _join_with_label(
    label: str, text: str, cells: list[Cell], is_repeated: bool = False, is_direct: bool = False
) -> str:
    """Return a header, completed from the label above it if it needs that to be understood.

    A label ``is_direct`` if it surely spans this column; one in a row above may have ended.
    """
    if not label or label == text:
        return text
    group, own, reading = parse_header(label), parse_header(text), read_cell(text)
    is_result = group.strength is not None or group.terms.has("result", "measure")
    if is_result and reading.kind == "number":
        is_age = not (reading.unit or group.terms.has("condition"))
        is_age &= group.age is None or not is_direct
        units = [find_unit(word) for word in re.findall(r"[^\W\d]+", label)]
        unit = next((u.symbol for u in units if u and u.standard == columns.AGE_UNIT), "days")
        return f"{label} {text} {unit}" if is_age else f"{label} {text}"
    is_detail = own.terms.only(*_DETAILS) and (bool(own.terms.meanings) or own.age is not None)
    is_detail &= not own.terms.has("age", "time", "label") or own.age is not None or is_direct
    if own.terms.has("strength") and not is_direct:
        # A title may speak of strength too, but it would not say "Flexural" and no more.
        is_detail &= group.terms.has(*STRENGTHS) and group.terms.only(*STRENGTHS, *_DETAILS)
    is_fragment = is_direct and not own.terms.has(*MATERIALS, *STRENGTHS, "age", "result", "ratio")
    is_of_material = is_fragment and group.terms.has(*MATERIALS)
    is_of_result = is_detail or (is_direct and (len(text) < 3 or text[0].isdigit()))
    is_a_way = is_fragment or (is_direct and own.terms.has("curing"))
    is_of_strength = is_a_way and group.strength and not own.terms.has("measure", "mass")
    if is_repeated or is_of_material or is_of_strength or (is_result and is_of_result):
        return f"{label} {text}"
    if own.unit or any(read_cell(cell).unit for cell in cells):
        return text
    is_amount = own.terms.has(*MATERIALS) and own.terms.only(*MATERIALS, "natural")
    takes_unit = {columns.STRENGTH_UNIT: own.strength, columns.MASS_UNIT: is_amount, "%": is_amount}
    return f"{text} ({group.unit})" if takes_unit.get(group.standard_unit) else text
