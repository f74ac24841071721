"""Read text files: delimited ones, and WEKA's ARFF.

SciPy's ARFF reader is not used: it takes neither strings nor sparse rows, and cannot tell which
line a cell came from.
"""

from __future__ import annotations

import csv
import io
import logging
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from concrete_bench.errors import UserError
from concrete_bench.importer.grid import MAX_LINES, MAX_ROWS, Cell, Grid, collect, refuse_beyond
from concrete_bench.notes import Remedy

NAME_THE_ENCODING = Remedy(
    "Name the file's encoding, such as gb18030 (Chinese), cp1251 (Russian), cp1254 (Turkish) or "
    "mac_roman",
    {"encoding": None},
)

_SEPARATORS = "\t;|,"

_QUOTED_CELL = re.compile(rf'(?<![^{_SEPARATORS}])"(?:[^"]|"")*"(?![^{_SEPARATORS}\r\n])')

_ARFF_START = re.compile(r"(?:\s|%[^\r\n]*+)*+@relation\b", re.IGNORECASE)
_ARFF_TOKEN = re.compile(r"""'((?:\\.|[^'\\])*)'|"((?:\\.|[^"\\])*)"|([{}%]|[^\s,{}%]+)""")


def read_text(path: Path, encoding: str | None, separator: str | None) -> Grid:
    """Read a delimited or ARFF file, detecting the encoding and separator if they are None."""
    content = path.read_bytes()
    # Twice the limit leaves room for an empty line after each row.
    refuse_beyond(content.count(b"\n"), MAX_ROWS, "rows", slack=MAX_LINES)
    text, encoding = _decode(content, encoding)
    if _ARFF_START.match(text):
        return replace(collect(_arff_rows(text)), separator=",", encoding=encoding)
    filled = (line for line in io.StringIO(text, newline="") if line.strip(f' \r\n"{_SEPARATORS}'))
    sample = list(islice(filled, 200))
    refuse_beyond(len(sample) + sum(1 for _ in filled), MAX_ROWS, "rows", MAX_LINES - MAX_ROWS)
    separator = separator or _separator(sample)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    grid = collect((reader.line_num, list(map(str.strip, row))) for row in reader)
    return replace(grid, separator=separator, encoding=encoding)


def _decode(content: bytes, encoding: str | None) -> tuple[str, str]:
    """Return a file's text and its encoding.

    A table of digits gives a detector no evidence, so only UTF-8, UTF-16 and Windows-1252 are
    recognised without being named.
    """
    if encoding is None and content:
        from bs4.dammit import UnicodeDammit

        logging.getLogger("bs4.dammit").disabled = True
        decoded = UnicodeDammit(content, user_encodings=["utf-8", "cp1252"])
        text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
        is_sound = encoding.startswith(("utf-", "cp1252"))
        if not is_sound or decoded.contains_replacement_characters or "\0" in text:
            raise UserError(
                "it is not text in UTF-8, UTF-16 or Windows-1252, nor is it ARFF, xlsx, xls, ods "
                "or Parquet.",
                NAME_THE_ENCODING,
                code="not_text",
            )
        return text, encoding
    encoding = encoding or "utf-8"
    try:
        return content.decode(encoding).lstrip("\ufeff"), encoding
    except LookupError:
        raise UserError(
            f"there is no encoding '{encoding}'.", NAME_THE_ENCODING, code="unknown_encoding"
        ) from None
    except UnicodeError:
        raise UserError(
            f"it is not text in {encoding}.", NAME_THE_ENCODING, code="wrong_encoding"
        ) from None


def _separator(sample: list[str]) -> str:
    """Return the separator that cuts the most lines into equally many cells.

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


def _arff_rows(text: str) -> Iterator[tuple[int, list[Cell]]]:
    """Yield the attribute names and then each data row of an ARFF file, with line numbers."""
    names: list[Cell] = []
    # What a sparse row means by leaving an attribute out: 0, or a nominal attribute's first level.
    omitted: list[Cell] = []
    lines = enumerate(re.split(r"\r\n?|\n", text), 1)
    for line, content in lines:
        keyword, *rest = _arff_tokens(content) or [""]
        if keyword.lower() == "@attribute" and len(rest) > 1:
            names.append(rest[0].strip())
            omitted.append(rest[2] if rest[1] == "{" and len(rest) > 2 else "0")
        elif keyword.lower() == "@data":
            yield line, names
            break
    for line, content in lines:
        tokens = _arff_tokens(content)
        row: list[Cell] = list(tokens)
        if content.lstrip().startswith("{"):
            row, pairs = list(omitted), tokens[1 : tokens.index("}")]
            for position, value in zip(pairs[::2], pairs[1::2], strict=True):
                row[int(position)] = value
        if "{" in tokens[1:]:
            raise UserError(
                f"line {line} has a weight, which no model here can use. Remove it.",
                code="weighted_rows",
            )
        if row and len(row) != len(names):
            raise UserError(
                f"line {line} has {len(row)} values for {len(names)} attributes.", code="ragged_row"
            )
        yield line, row


def _arff_tokens(content: str) -> list[str]:
    """Split an ARFF line into unquoted tokens, up to any comment."""
    tokens = []
    for single, double, bare in _ARFF_TOKEN.findall(content):
        if bare == "%":
            break
        tokens.append(bare or re.sub(r"\\(.)", r"\1", single or double))
    return tokens
