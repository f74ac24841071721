"""Delimited text."""

from __future__ import annotations

import csv
import io
import logging
import re
from collections import Counter
from dataclasses import replace
from itertools import islice
from pathlib import Path

from concrete_bench.errors import UserError
from concrete_bench.tables.files.arff import is_arff, read_arff
from concrete_bench.tables.grid import MAX_LINES, MAX_ROWS, Grid, collect, refuse_beyond

ENCODING_ADVICE = (
    "name the file's encoding with --encoding, such as gb18030 (Chinese), cp1251 (Russian), "
    "cp1254 (Turkish) or mac_roman"
)

_SEPARATORS = "\t;|,"

_QUOTED_CELL = re.compile(rf'(?<![^{_SEPARATORS}])"(?:[^"]|"")*"(?![^{_SEPARATORS}\r\n])')


def read_text(path: Path, encoding: str | None, separator: str | None) -> Grid:
    content = path.read_bytes()
    # Twice the limit leaves room for an empty line after each row.
    refuse_beyond(content.count(b"\n"), MAX_ROWS, "rows", slack=MAX_LINES)
    text, encoding = _decode(content, encoding)
    if is_arff(text):
        return replace(read_arff(text), separator=",", encoding=encoding)
    filled = (line for line in io.StringIO(text, newline="") if line.strip(f' \r\n"{_SEPARATORS}'))
    sample = list(islice(filled, 200))
    refuse_beyond(len(sample) + sum(1 for _ in filled), MAX_ROWS, "rows", MAX_LINES - MAX_ROWS)
    separator = separator or _separator(sample)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    grid = collect((reader.line_num, list(map(str.strip, row))) for row in reader)
    return replace(grid, separator=separator, encoding=encoding)


def _decode(content: bytes, encoding: str | None) -> tuple[str, str]:
    """A table of digits gives a detector no evidence, so only three encodings are recognised."""
    if encoding is None and content:
        from bs4.dammit import UnicodeDammit

        logging.getLogger("bs4.dammit").disabled = True
        decoded = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"])
        text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
        is_sound = encoding.startswith(("utf-", "cp1252"))
        if not is_sound or decoded.contains_replacement_characters or "\0" in text:
            raise UserError(
                f"it is not text in UTF-8, UTF-16 or Windows-1252. If it is a CSV file, "
                f"{ENCODING_ADVICE}. Tables are also read from ARFF, xlsx, xls, ods and Parquet."
            )
        return text, encoding
    encoding = encoding or "utf-8"
    try:
        return content.decode(encoding).lstrip("\ufeff"), encoding
    except LookupError:
        raise UserError(f"there is no encoding '{encoding}': {ENCODING_ADVICE}.") from None
    except UnicodeError:
        raise UserError(f"it is not text in {encoding}: {ENCODING_ADVICE}.") from None


def _separator(sample: list[str]) -> str:
    """Choose the character that cuts the most lines into equally many cells.

    ``csv.Sniffer`` is misled by titles and by decimal commas.
    """

    sample = [_QUOTED_CELL.sub("x", line) for line in sample]

    def agreeing_lines(separator: str) -> int:
        rows = csv.reader(sample, delimiter=separator, skipinitialspace=True)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return max(widths.values(), default=0)

    counts = {separator: agreeing_lines(separator) for separator in _SEPARATORS}
    best = max(counts.values())
    # Commas also stand inside numbers and titles, so any other separator wins a close contest.
    return next(s for s, count in counts.items() if count >= 0.6 * best) if best else " "
