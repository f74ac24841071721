"""Say which of a table's results look computed, with the evidence and without blame."""

from __future__ import annotations

from weakref import WeakKeyDictionary

import numpy as np

from concrete_bench.arrays import Ints
from concrete_bench.core.data.filled_in.interpolation import straight_runs
from concrete_bench.core.data.filled_in.series import series_in_file, series_in_inputs
from concrete_bench.core.data.filled_in.smoothness import smooth_series, smooth_surface
from concrete_bench.core.data.rows import Data
from concrete_bench.notes import Note, Remedy

INTERPOLATED, TOO_SMOOTH = "interpolated", "too_smooth"
#: Of a longer table, only so many rows are looked at: half from its start and half from its end.
MOST_ROWS = 20_000
_MOST_PASSES, _VALUES_SHOWN = 5, 3
_LEAVE_OUT = Remedy("Leave them out", {"update": True, "interpolated": "drop"}, "import")

_found: WeakKeyDictionary[Data, list[Note]] = WeakKeyDictionary()


def filled_in_notes(data: Data) -> list[Note]:
    """Return a note on any interpolated results, and one on any that are too smooth.

    Rows that say they are simulated are not looked at.
    """
    if data.simulated:
        return []
    if data.held_out.any() and not data.held_out.all():
        own, tested = (filled_in_notes(data.take(r)) for r in (~data.held_out, data.held_out))
        return [*own, *(note.after("In the table of test rows, ") for note in tested)]
    if data not in _found:
        runs, rows = _straight_runs(data), _rows_to_check(data)
        # A dense curve has nearly straight runs too, but their ends are no measurements.
        smooth = _smoothness_notes(data.take(np.setdiff1d(rows, _inner_rows(runs))))
        if smooth and runs:
            smooth = _smoothness_notes(data.take(rows)) or smooth
        _found[data] = smooth or _interpolation_notes(data, runs)
    return list(_found[data])


def interpolated_rows(data: Data) -> Ints:
    """Return the positions of the rows that the note on interpolated results names, if any."""
    if not any(note.code == INTERPOLATED for note in filled_in_notes(data)):
        return np.zeros(0, int)
    return _inner_rows(_straight_runs(data))


def _rows_to_check(data: Data) -> Ints:
    rows = np.arange(len(data))
    return rows[(rows < MOST_ROWS // 2) | (rows >= len(data) - MOST_ROWS // 2)]


def _straight_runs(data: Data) -> list[Ints]:
    """Return the straight runs. Leaving out their rows can bring others to light."""
    rows, runs = _rows_to_check(data), list[Ints]()
    for _ in range(_MOST_PASSES):
        y, rest = data.y.to_numpy()[rows], data.take(rows)
        found = straight_runs(y, series_in_file(rest)) + straight_runs(y, series_in_inputs(rest))
        if not found:
            break
        runs += [rows[run] for run in found]
        rows = np.delete(rows, _inner_rows(found))
    return runs


def _inner_rows(runs: list[Ints]) -> Ints:
    return np.unique(np.concatenate([np.zeros(0, int), *(run[1:-1] for run in runs)]))


def _interpolation_notes(data: Data, runs: list[Ints]) -> list[Note]:
    if not runs:
        return []
    rows, (first, *inner, last) = _inner_rows(runs), runs[0]
    values = [f"{data.y[row]:.5g}" for row in inner]
    shown = ", ".join(values[:_VALUES_SHOWN]) + (", ..." if values[_VALUES_SHOWN:] else "")
    start, end = (f"{data.y[row]:.5g} (line {data.lines[row]})" for row in (first, last))
    message = (
        f"Some '{data.target}' results lie on straight lines between others, more closely than "
        f"tests scatter, such as {shown} between {start} and {end}. Such rows make scores too "
        f"good, and {len(rows)} of the {len(data)} look interpolated"
    )
    remedies = [_LEAVE_OUT] if data.card_columns else []
    return [Note(message, INTERPOLATED, np.unique(data.lines[rows]), remedies)]


def _smoothness_notes(data: Data) -> list[Note]:
    y = data.y.to_numpy()
    if found := smooth_series(y, series_in_inputs(data)):
        how = "a curve through its neighbours in a series"
    elif found := smooth_surface(data):
        how = "a smooth function fitted to the others"
    else:
        return []
    error = f"{_two_digits(found.error)} {data.unit}".rstrip()
    share = _two_digits(100 * found.error / np.median(np.abs(y[found.rows])))
    message = (
        f"The '{data.target}' results are too smooth for any test, so scores on them may not hold "
        f"for measured ones. Of {len(found.rows)} rows, each is predicted by {how}, with a "
        f"median error of {error} ({share}%), where repeated tests differ by 1% or more. "
        "A curve or a model may have produced them"
    )
    return [Note(message, TOO_SMOOTH, np.unique(data.lines[found.rows]))]


def _two_digits(value: float) -> str:
    return np.format_float_positional(round(value, 6), 2, fractional=False, trim="-")
