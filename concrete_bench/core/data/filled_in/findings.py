"""Say which of a table's results look computed, with the evidence and without blame."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from concrete_bench.arrays import Ints
from concrete_bench.columns import AGE
from concrete_bench.core.data.filled_in.interpolation import straight_runs
from concrete_bench.core.data.filled_in.series import series_in_file, series_in_inputs
from concrete_bench.core.data.filled_in.smoothness import (
    smooth_plane,
    smooth_series,
    smooth_surface,
)
from concrete_bench.core.data.rows import Data
from concrete_bench.notes import Note, Remedy

INTERPOLATED, TOO_SMOOTH = "interpolated", "too_smooth"
# Of a larger table, only so much is looked at: half from its start and half from its end.
_MOST_ROWS, _MOST_CELLS = 20_000, 200_000
_MOST_PASSES, _VALUES_SHOWN = 5, 3
_LEAVE_OUT = Remedy("Leave them out", {"update": True, "interpolated": "drop"}, "import")


class _Findings(NamedTuple):
    notes: list[Note]
    interpolated: Ints


# By the hashes of a table, since every run of a sweep opens its own copy.
_found: dict[tuple[str, str], _Findings] = {}


def filled_in_notes(data: Data) -> list[Note]:
    """Return a note on any interpolated results, and one on any that are too smooth.

    Rows that say they are simulated are not looked at.
    """
    if data.simulated:
        return []
    if data.held_out.any() and not data.held_out.all():
        own, tested = (filled_in_notes(data.take(r)) for r in (~data.held_out, data.held_out))
        return [*own, *(note.after("In the table of test rows, ") for note in tested)]
    return list(_findings(data).notes)


def interpolated_rows(data: Data) -> Ints:
    """Return the positions of the rows that the note on interpolated results names, if any."""
    return np.zeros(0, int) if data.simulated else _findings(data).interpolated


def _findings(data: Data) -> _Findings:
    if (key := (data.digest, data.file_digest)) in _found:
        return _found[key]
    runs = _straight_runs(data, rows := _rows_to_check(data))
    # Rows on straight lines are smooth as well, and have a note of their own.
    rest = np.setdiff1d(rows, _inner_rows(runs))
    others = data.take(rest)
    if smooth := smooth_plane(data.take(rows)):
        # Nearly every row of a plane lies between others, and none is more measured than the rest.
        curves, shape, runs = rows, "one linear formula", []
    elif smooth := smooth_series(others.y.to_numpy(), series_in_inputs(others)):
        # A dense curve has nearly straight runs too, but their ends are no measurements.
        curves, shape = rest[smooth.rows], "curves through their series"
        curves = np.union1d(curves, _inner_rows([r for r in runs if np.isin(r, curves).any()]))
        runs = _straight_runs(data, np.setdiff1d(rows, curves))
    elif smooth := smooth_surface(others):
        curves, shape, runs = rest[smooth.rows], "one smooth function of the inputs", []
    notes = [_smoothness_note(data, curves, smooth.scatter, shape)] if smooth else []
    notes += [_interpolation_note(data, runs)] if runs else []
    return _found.setdefault(key, _Findings(notes, _inner_rows(runs)))


def _rows_to_check(data: Data) -> Ints:
    rows, half = np.arange(len(data)), min(_MOST_ROWS, _MOST_CELLS // data.X.shape[1]) // 2
    return rows[(rows < half) | (rows >= len(data) - half)]


def _straight_runs(data: Data, rows: Ints) -> list[Ints]:
    """Return the straight runs among some rows. Leaving those out can bring others to light."""
    runs: list[Ints] = []
    for _ in range(_MOST_PASSES if len(rows) else 0):
        y, rest = data.y.to_numpy()[rows], data.take(rows)
        kinds = series_in_file, series_in_inputs
        found = [run for series in kinds for run in straight_runs(y, series(rest))]
        if not (found := _without_crossings(found)):
            break
        runs += [rows[run] for run in found]
        rows = np.delete(rows, _inner_rows(found))
    return runs


def _without_crossings(runs: list[Ints]) -> list[Ints]:
    """Leave out each run between two filled rows that passes through the end of another run.

    Such a run crosses the filled series by chance, and would name a row that they were drawn from.
    """
    filled = set(_inner_rows(runs).tolist())
    ends = {row for run in runs for row in run[[0, -1]].tolist()}
    return [run for run in runs if not {run[0], run[-1]} <= filled or ends.isdisjoint(run[1:-1])]


def _inner_rows(runs: list[Ints]) -> Ints:
    return np.unique(np.concatenate([np.zeros(0, int), *(run[1:-1] for run in runs)]))


def _interpolation_note(data: Data, runs: list[Ints]) -> Note:
    rows, (first, *inner, last) = _inner_rows(runs), runs[0]
    values = [f"{data.y[row]:.5g}" for row in inner]
    shown = ", ".join(values[:_VALUES_SHOWN]) + (", ..." if values[_VALUES_SHOWN:] else "")
    start, end = (f"{data.y[row]:.5g} ({_place(data, row)})" for row in (first, last))
    message = (
        f"Some '{data.target}' results lie on straight lines between others, more closely than "
        f"tests scatter, such as {shown} between {start} and {end}. Such rows make scores too "
        f"good, and {len(rows)} of the {len(data)} look interpolated"
    )
    remedies = [_LEAVE_OUT] if data.card_columns else []
    return Note(message, INTERPOLATED, np.unique(data.lines[rows]), remedies)


def _place(data: Data, row: int) -> str:
    """Return a row's line, with its age if that line holds several results."""
    is_shared = AGE in data.X and (data.lines == data.lines[row]).sum() > 1
    return f"line {data.lines[row]}" + (f", {data.X[AGE][row]:g} days" if is_shared else "")


def _smoothness_note(data: Data, rows: Ints, scatter: float, shape: str) -> Note:
    size = f"{_two_digits(scatter)} {data.unit}".rstrip()
    share = _two_digits(100 * scatter / data.y.iloc[rows].abs().median())
    message = (
        f"The '{data.target}' results are too smooth for any test, so scores on them may not hold "
        f"for measured ones. Repeated tests scatter by 1% or more, but {len(rows)} rows that were "
        f"looked at scatter by only {size} ({share}%) about {shape}, as a model's output would"
    )
    return Note(message, TOO_SMOOTH, np.unique(data.lines[rows]))


def _two_digits(value: float) -> str:
    return np.format_float_positional(round(value, 6), 2, fractional=False, trim="-")
