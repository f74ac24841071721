"""Format numbers for readers."""

from __future__ import annotations

import math
from collections.abc import Sequence

_LEAST_P = 0.001
_MOST_DECIMALS = 3


def number_text(value: float) -> str:
    """Format a number to three significant digits, for a sentence.

    Parameters
    ----------
    value : float
        The number. From 100 upwards, all its whole digits are kept.

    Returns
    -------
    str
        The text; ``"undefined"`` for NaN or infinity.

    Examples
    --------
    >>> [number_text(value) for value in (4.8123, 10.5, 0.003, 1234.5, 0)]
    ['4.81', '10.5', '0.00300', '1234', '0']
    """
    if abs(value) < 1e-12 or not math.isfinite(value):
        return "0" if math.isfinite(value) else "undefined"
    return f"{value:.0f}" if 99.95 <= abs(value) < 1e9 else f"{value:#.3g}"


def p_text(p: float) -> str:
    """Format a p-value to three decimals, and a smaller one as a bound.

    A test by random draws cannot resolve a p-value below one over their number.

    Parameters
    ----------
    p : float
        The p-value.

    Returns
    -------
    str
        The text.

    Examples
    --------
    >>> p_text(1 / 2001), p_text(0.0384)
    ('< 0.001', '0.038')
    """
    return f"< {_LEAST_P}" if p < _LEAST_P else f"{p:.3f}"


def cell_text(value: int | float | str | None) -> str:
    """Format a table's cell, with four significant digits for a number and "undefined" for NaN.

    >>> [cell_text(value) for value in (5.50021, 1030, -4757103.2, math.nan, None)]
    ['5.500', '1030', '-4757103', 'undefined', '']
    """
    if not isinstance(value, float):
        return "" if value is None else str(value)
    if math.isnan(value):
        return "undefined"
    if abs(value) < 1e-9:
        return "0"
    # A short number, such as one typed from a paper, is shown whole.
    if float(f"{value:.5g}") == value and abs(value) < 1e5:
        return f"{value:g}"
    return f"{value:.0f}" if 999.5 <= abs(value) < 1e12 else f"{value:#.4g}"


def column_texts(cells: Sequence[int | float | str | None]) -> list[str]:
    """Format a column's cells, with equal decimals if all its numbers were rounded alike.

    >>> column_texts([31.0, 32.25, None]), column_texts([31.0, 2 / 3])
    (['31.00', '32.25', ''], ['31', '0.6667'])
    """
    numbers = {cell for cell in cells if isinstance(cell, float) and math.isfinite(cell)}
    for decimals in range(1, _MOST_DECIMALS + 1) if any(n % 1 for n in numbers) else ():
        if all(round(number, decimals) == number and abs(number) < 1e5 for number in numbers):
            return [
                f"{cell + 0:.{decimals}f}"
                if isinstance(cell, float) and cell in numbers
                else cell_text(cell)
                for cell in cells
            ]
    return list(map(cell_text, cells))
