"""Search spaces as plain records, so that plugins never import Optuna."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class FloatRange:
    low: float
    high: float
    log: bool = False


@dataclass(frozen=True)
class IntRange:
    low: int
    high: int
    log: bool = False


@dataclass(frozen=True)
class Choice:
    values: tuple[bool | int | float | str | None, ...]


Dimension = FloatRange | IntRange | Choice
SearchSpace = Mapping[str, Dimension]
