"""Read and write tuning's ranges and choices in Hydra's grammar, such as ``interval(1,10)``."""

from __future__ import annotations

import re
from itertools import islice
from typing import Any

from hydra.core.override_parser.types import Override

from concrete_bench.core.config import overrides
from concrete_bench.core.search_space import Choice, Dimension, FloatRange, IntRange
from concrete_bench.errors import UserError, unknown_name

_FUNCTION = re.compile(r"\s*((tag|int|float)\(.*)?\b(interval|range|choice)\(.*\)\s*")
_MODEL_OPTIONS = ("model.", "options.model.")
_MOST_CHOICES, _ENOUGH_WHOLE_NUMBERS = 1_000, 10
# Hydra's choice() refuses null.
_NONE = "None"


def is_range(value: object) -> bool:
    """Return whether an option's value is the text of a range or a choice.

    >>> is_range("tag(log,interval(1,1000))"), is_range("relu"), is_range(3)
    (True, False, False)
    """
    return isinstance(value, str) and bool(_FUNCTION.fullmatch(value))


def range_in(override: Override) -> str | None:
    """Return the text of the range that an override gives a model's option, if it gives one."""
    text = str(override.input_line).partition("=")[2]
    is_of_model = override.key_or_group.startswith(_MODEL_OPTIONS)
    return text if is_of_model and override.is_sweep_override() and is_range(text) else None


def read_range(option: str, text: str, kind: type | None) -> Dimension:
    """Return the range or the choice that a text describes.

    ``kind`` is ``int`` or ``float`` if the option is known to take such numbers.
    """
    (override,) = overrides.parse([f"{option}={text.strip()}"]).values()
    sweep: Any = override.value()
    for tag in sweep.tags - {"log"}:
        raise unknown_name("tag of a range called", tag, ["log"])
    log = "log" in sweep.tags
    if override.is_interval_sweep():
        low, high = sweep.start, sweep.end
        is_whole = isinstance(low, int) or _is_of_whole_numbers(option, text, low, high, kind)
        return IntRange(int(low), int(high), log) if is_whole else FloatRange(low, high, log)
    if override.is_range_sweep() and isinstance(sweep.range(), range) and sweep.step == 1:
        return IntRange(int(sweep.start), int(sweep.stop) - 1, log)
    values: list[Any] = list(islice(override.sweep_iterator(_as_value), _MOST_CHOICES + 1))
    if log or len(values) > _MOST_CHOICES:
        raise UserError(
            f"{option}={text} lists its values, so it cannot be logarithmic, nor have more than "
            f"{_MOST_CHOICES:,}. Use interval(LOW,HIGH).",
            code="invalid_range",
        )
    return Choice(tuple(None if value in (_NONE, "null") else value for value in values))


def _is_of_whole_numbers(
    option: str, text: str, low: float, high: float, kind: type | None
) -> bool:
    """Return whether an interval is of whole numbers, or raise UserError if that is in doubt."""
    if kind is float or low % 1 or high % 1 or "float(" in text:
        return False
    if kind is int or "." in text:
        return kind is int
    # So many whole numbers would serve a real option nearly as well.
    if high - low >= _ENOUGH_WHOLE_NUMBERS or high < low:
        return True
    raise UserError(
        f"Is {option} a whole number? Write int(interval({low:g},{high:g})) if it is, and "
        f"float(interval({low:g},{high:g})) if not.",
        code="ambiguous_range",
    )


def _as_value(element: Any) -> Any:
    """Return what Hydra has parsed without its wrapper for quoted text."""
    return (
        [*map(_as_value, element)]
        if isinstance(element, list)
        else getattr(element, "text", element)
    )


def write_range(dimension: Dimension) -> str:
    """Return the text that ``read_range`` turns back into this range or choice.

    >>> write_range(IntRange(2, 64, log=True)), write_range(Choice(("relu", 2, None)))
    ('tag(log,int(interval(2,64)))', "choice('relu',2,'None')")
    """
    if isinstance(dimension, Choice):
        values = (_NONE if value is None else value for value in dimension.values)
        return f"choice({','.join(overrides.as_literal('A choice', value) for value in values)})"
    kind = int if isinstance(dimension, IntRange) else float
    text = f"{kind.__name__}(interval({kind(dimension.low)!r},{kind(dimension.high)!r}))"
    return f"tag(log,{text})" if dimension.log else text
