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
    """``name = factor × Σ of / Σ per``, such as w/b, the total binder, or ash in %."""

    name: str
    of: tuple[str, ...] = Field(min_length=1)
    per: tuple[str, ...] = ()
    factor: float = Field(default=1.0, gt=0)

    @property
    def inputs(self) -> set[str]:
        return {self.name, *self.of, *self.per}

    @property
    def is_share(self) -> bool:
        return set(self.of) < set(self.per)

    def value(self, X: pd.DataFrame) -> pd.Series:
        return self.factor * total(X, self.of) / (total(X, self.per) if self.per else 1)

    def __str__(self) -> str:
        def grouped(names: tuple[str, ...]) -> str:
            is_bare = len(names) == 1 or (not self.per and self.factor == 1)
            return " + ".join(names) if is_bare else f"({' + '.join(names)})"

        factor = f"{self.factor:.4g} × " if self.factor != 1 else ""
        per = f" / {grouped(self.per)}" if self.per else ""
        return f"{self.name} = {factor}{grouped(self.of)}{per}"


class Balance(_Relation):
    """A weighted sum that stays as it is when its terms change, as where ash replaces cement.

    The first term gives way to the others.
    """

    weights: dict[str, float] = Field(min_length=2)
    #: None if it differs between series of mixes.
    total: float | None = None

    @property
    def inputs(self) -> set[str]:
        return set(self.weights)

    def value(self, X: pd.DataFrame) -> pd.Series:
        return X[list(self.weights)] @ list(self.weights.values())

    def __str__(self) -> str:
        text = " ".join(
            f"{'+' if weight > 0 else '−'} {f'{abs(weight):.4g} × ' * (abs(weight) != 1)}{name}"
            for name, weight in self.weights.items()
        ).removeprefix("+ ")
        return (
            f"{text} is fixed within each series"
            if self.total is None
            else f"{text} = {self.total:g}"
        )


class Relations(_Relation):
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

    def workable_from(self, inputs: Collection[str]) -> list[Derived]:
        return [r for r in self.derived if {*r.of, *r.per} <= set(inputs)]

    def among(self, inputs: Collection[str]) -> Relations:
        return self.without([r for r in self.every if not r.inputs <= set(inputs)])


def total(X: pd.DataFrame, names: Collection[str]) -> pd.Series:
    return X[list(names)].sum(axis=1, skipna=False)
