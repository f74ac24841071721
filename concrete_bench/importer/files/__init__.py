"""Read a file of any supported type into a ``Grid``."""

from __future__ import annotations

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from concrete_bench.errors import UnavailableError, UserError, one_line, unknown_name
from concrete_bench.importer.files.text import read_text
from concrete_bench.importer.files.workbooks import WORKBOOKS, list_sheets, read_sheet
from concrete_bench.importer.grid import (
    MAX_BYTES,
    MAX_CELLS,
    MAX_ROWS,
    Grid,
    as_cell,
    collect,
    refuse_beyond,
)

_PARQUET = (".parquet", ".pq")


def is_text_file(path: Path) -> bool:
    """Return whether a file is read as text: its ending is not of a workbook or of Parquet."""
    return path.suffix.lower() not in (*WORKBOOKS, *_PARQUET)


def sheet_names(path: Path) -> list[str]:
    """Return the names of a workbook's sheets; an empty list for any other file."""
    if path.suffix.lower() not in WORKBOOKS:
        return []
    with _guarded_read(path):
        return list_sheets(path)


def read_grid(path: Path, sheet: str | None, encoding: str | None, separator: str | None) -> Grid:
    """Read a file's cells. None means the first sheet, or a detected encoding or separator."""
    sheets = sheet_names(path)
    if sheet is not None and sheet not in sheets:
        raise unknown_name(f"sheet in {path.name} called", sheet, sheets)
    with _guarded_read(path):
        if is_text_file(path):
            return read_text(path, encoding, separator)
        return read_sheet(path, sheet or sheets[0]) if sheets else _read_parquet(path)


@contextmanager
def _guarded_read(path: Path) -> Iterator[None]:
    """Check that a file exists and is not too large, and turn read errors into UserError."""
    if not path.is_file():
        raise UnavailableError(f"There is no file {path}.", code="no_file")
    try:
        size = path.stat().st_size
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
        refuse_beyond(size, MAX_BYTES, "bytes, unpacked")
        with warnings.catch_warnings(action="ignore"):
            yield
    except UserError as error:
        raise UserError(error.note.after(f"{path.name}: ")) from None
    except PermissionError:
        raise UnavailableError(
            f"{path.name} may not be read. If another program has it open, close it there.",
            code="file_in_use",
        ) from None
    except Exception as error:
        # Each library has its own errors for a damaged file.
        raise UnavailableError(
            f"{path.name} is damaged, or is not what its ending says ({one_line(error)[:200]}). "
            "Save it again as CSV or xlsx.",
            code="damaged_file",
        ) from None


def _read_parquet(path: Path) -> Grid:
    """Read a Parquet file, with its column names as the first row."""
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        shape = file.metadata
        refuse_beyond(shape.num_rows, MAX_ROWS, "rows")
        refuse_beyond(shape.num_rows * shape.num_columns, MAX_CELLS, "cells")
        table = file.read()
    body = zip(*(column.to_pylist() for column in table.columns), strict=True)
    rows = ([as_cell(value) for value in row] for row in chain([table.column_names], body))
    return collect(enumerate(rows, 1))
