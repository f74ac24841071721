"""The exact relations that may hold between a table's inputs."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, Literal

from pydantic import BaseModel, ConfigDict, Field

if TYPE_CHECKING:
    import pandas as pd

#: What a column is.
Kind = Literal["ingredient", "property", "derived", "condition", "result", "label"]


class _Relation(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Derived(_Relation):
    """The formula ``name = factor × Σ of / Σ per``, as for w/b, the total binder, or ash in %."""

    name: str
    of: tuple[str, ...] = Field(min_length=1)
    per: tuple[str, ...] = ()
    factor: float = Field(default=1.0, gt=0)

    @property
    def inputs(self) -> set[str]:
        return {self.name, *self.of, *self.per}

    @property
    def is_share(self) -> bool:
        """Whether the numerator is a part of the denominator."""
        return set(self.of) < set(self.per)

    def value(self, X: pd.DataFrame) -> pd.Series:
        """Return the formula's value for each row of ``X``."""
        return self.factor * total(X, self.of) / (total(X, self.per) if self.per else 1)

    def __str__(self) -> str:
        def grouped(names: tuple[str, ...]) -> str:
            is_bare = len(names) == 1 or (not self.per and self.factor == 1)
            return " + ".join(names) if is_bare else f"({' + '.join(names)})"

        factor = f"{self.factor:.4g} × " if self.factor != 1 else ""
        per = f" / {grouped(self.per)}" if self.per else ""
        return f"{self.name} = {factor}{grouped(self.of)}{per}"


class Balance(_Relation):
    """A weighted sum of inputs that stays constant, as where ash replaces cement.

    The first term is the one that is adjusted when the others change.
    """

    weights: dict[str, float] = Field(min_length=2)
    #: None if it differs between series of mixes.
    total: float | None = None

    @property
    def inputs(self) -> set[str]:
        return set(self.weights)

    def value(self, X: pd.DataFrame) -> pd.Series:
        """Return the weighted sum for each row of ``X``."""
        return X[list(self.weights)] @ list(self.weights.values())

    def __str__(self) -> str:
        def term(name: str, weight: float) -> str:
            factor = f"{abs(weight):.4g} × " if abs(weight) != 1 else ""
            return f"{'+' if weight > 0 else '−'} {factor}{name}"

        text = " ".join(term(*item) for item in self.weights.items()).removeprefix("+ ")
        return (
            f"{text} is fixed within each series"
            if self.total is None
            else f"{text} = {self.total:g}"
        )


class Relations(_Relation):
    """All the formulas and fixed sums that hold between a table's inputs."""

    derived: tuple[Derived, ...] = ()
    balances: tuple[Balance, ...] = ()

    @property
    def every(self) -> list[Derived | Balance]:
        return [*self.derived, *self.balances]

    def without(self, unwanted: Collection[Derived | Balance]) -> Relations:
        return Relations(
            derived=tuple(r for r in self.derived if r not in unwanted),
            balances=tuple(r for r in self.balances if r not in unwanted),
        )

    def computable_from(self, inputs: Collection[str]) -> list[Derived]:
        """Return the formulas that can be computed from the given inputs."""
        return [r for r in self.derived if {*r.of, *r.per} <= set(inputs)]

    def among(self, inputs: Collection[str]) -> Relations:
        """Return the relations that involve only the given inputs."""
        return self.without([r for r in self.every if not r.inputs <= set(inputs)])


def total(X: pd.DataFrame, names: Collection[str]) -> pd.Series:
    """Return each row's sum of the named columns; NaN if any is missing."""
    return X[list(names)].sum(axis=1, skipna=False)
