"""The ranges and choices in which tuning searches for a model's options."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real

from concrete_bench.errors import UserError


@dataclass(frozen=True)
class _Range:
    """What ranges of real and of whole numbers share."""

    low: float
    high: float
    log: bool = False

    def __post_init__(self) -> None:
        if not float("-inf") < self.low <= self.high < float("inf"):
            raise UserError(
                f"A range goes from a lower number to a higher, not from {self}.",
                code="invalid_range",
            )
        if self.log and self.low <= 0:
            raise UserError(
                f"A logarithmic range starts above 0, not at {self.low:g}.", code="invalid_range"
            )

    def __contains__(self, value: object) -> bool:
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        return is_number and self.low <= float(value) <= self.high  # type: ignore[arg-type]

    def __str__(self) -> str:
        ends = f"{self.low:g} to {self.high:g}"
        return f"{ends}, logarithmic" if self.log else ends

    @property
    def extremes(self) -> tuple[float, float]:
        return self.low, self.high


@dataclass(frozen=True)
class FloatRange(_Range):
    """A range of real numbers in which tuning searches for an option.

    Parameters
    ----------
    low, high : float
        The ends of the range, both included.
    log : bool, default False
        Whether to search on a logarithmic scale.

    Examples
    --------
    >>> space = {"alpha": FloatRange(0.001, 100, log=True)}
    """


@dataclass(frozen=True)
class IntRange(_Range):
    """A range of whole numbers in which tuning searches for an option.

    Parameters
    ----------
    low, high : int
        The ends of the range, both included.
    log : bool, default False
        Whether to search on a logarithmic scale.

    Examples
    --------
    >>> space = {"depth": IntRange(2, 12)}
    """

    low: int
    high: int

    def __contains__(self, value: object) -> bool:
        return super().__contains__(value) and isinstance(value, int)


Scalar = bool | int | float | str | None


@dataclass(frozen=True)
class Choice:
    """The values among which tuning chooses for an option.

    Parameters
    ----------
    values : tuple
        The candidates: numbers, text, True, False, None, or tuples of those.

    Examples
    --------
    >>> space = {"weights": Choice(("uniform", "distance"))}
    """

    values: tuple[Scalar | tuple[Scalar, ...], ...]

    def __post_init__(self) -> None:
        values = tuple(tuple(v) if isinstance(v, list) else v for v in self.values)
        object.__setattr__(self, "values", values)
        if not values:
            raise UserError("A choice needs at least one value.", code="invalid_range")

    def __contains__(self, value: object) -> bool:
        return repr(value) in map(repr, self.values)

    def index(self, value: object) -> int:
        """Return a value's position. 1 is not 1.0 here: to scikit-learn, only one is a share."""
        return [*map(repr, self.values)].index(repr(value))

    def __str__(self) -> str:
        return ", ".join(map(str, self.values))

    @property
    def extremes(self) -> tuple[Scalar | tuple[Scalar, ...], ...]:
        return self.values


Dimension = FloatRange | IntRange | Choice
#: Where tuning searches for each of a model's options, by the option's name.
SearchSpace = Mapping[str, Dimension]
