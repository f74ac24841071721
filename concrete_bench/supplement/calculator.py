"""A page that works out a formula model's answer, and needs nothing outside itself."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import sympy

from concrete_bench.columns import POSITIVE
from concrete_bench.concrete.quantities import WATER_BINDER
from concrete_bench.concrete.relations import Derived
from concrete_bench.core.comparison.ranking import display_name
from concrete_bench.core.comparison.repeats import Repeats
from concrete_bench.core.data.rows import Data
from concrete_bench.core.interfaces import Model
from concrete_bench.estimators import learned_levels
from concrete_bench.prediction.domain import governing_quantities
from concrete_bench.prediction.formulas.export import export_formula
from concrete_bench.prediction.formulas.printers import as_statements, bracketed
from concrete_bench.prediction.formulas.steps import split_into_steps, variables_of
from concrete_bench.prediction.predictor import Predictor
from concrete_bench.supplement.archive import render

_TITLES = {WATER_BINDER: "Water/binder ratio"}


@dataclass(frozen=True)
class _Field:
    column: str
    label: str
    #: What the formula calls it; empty if it is not there.
    symbol: str
    start: float | str
    levels: list[str]
    ends: tuple[float, float]
    must_be_positive: bool
    #: For one that is worked out: its ``of``, ``per`` and ``factor``.
    relation: dict[str, Any] | None


@dataclass(frozen=True)
class _Limit:
    """The tested range of a quantity of the batch."""

    label: str
    ends: tuple[float, float]
    #: The share by which it may pass an end.
    allowance: float
    #: The body of a function of ``x``, which lists the values of these inputs.
    statements: list[str]
    inputs: list[str]


def calculator_page(repeats: Repeats, regressor: Any) -> str:
    """The page is that of the first repeat's final model, which is the one that predicts."""
    result = repeats.first
    tested, inputs = Predictor(result, regressor=regressor).tested, list(result.record.inputs)
    expression = sympy.sympify(regressor.formula(), strict=True)
    variables = variables_of({symbol.name for symbol in expression.free_symbols}, tested.X[inputs])
    steps = split_into_steps(expression, tested.target, taken=list(tested.X))
    levels = learned_levels(regressor, tested.X[inputs])
    fields = _fields(tested, inputs, {variable.column for variable in variables}, levels)
    return render(
        "calculator.html",
        model=display_name(Model, result.spec.model.name, tested),
        data=tested,
        repeats=repeats,
        fields=[asdict(field) for field in fields],
        limits=[asdict(limit) for limit in limits_of(tested, [field.column for field in fields])],
        variables=[asdict(variable) for variable in variables],
        statements=as_statements(steps, variables),
        typeset=_typeset(regressor, tested, inputs),
    )


def _typeset(regressor: Any, tested: Data, inputs: list[str]) -> str:
    """The export also refuses a formula that does not give the model's own answers."""
    with TemporaryDirectory() as folder:
        export_formula(regressor, replace(tested, X=tested.X[inputs]), Path(folder))
        return Path(folder, "formula.mathml").read_text("utf-8")


def _fields(
    tested: Data, inputs: list[str], used: set[str], levels: dict[str, list[str]]
) -> list[_Field]:
    derived = {relation.name: relation for relation in tested.description.relations.derived}
    needed = {name for name in inputs if tested.X[name].notna().any()}
    # A ratio follows its amounts, even those that the model was not given.
    for _ in derived:
        needed |= {part for name in needed & set(derived) for part in derived[name].inputs}
    X = tested.X[[name for name in tested.X if name in needed]]
    texts = X.select_dtypes(exclude="number")
    levels = {name: levels.get(name) or sorted(texts[name].dropna().unique()) for name in texts}
    start = _typical_mix(X.assign(**{n: X[n].where(X[n].isin(levels[n])) for n in levels}))
    return [
        _Field(
            name,
            tested.display_label(name),
            bracketed(name) if name in used else "",
            start[name] if name in levels else float(start[name]),
            levels.get(name, []),
            (0, 0) if name in levels else _range(X, name, derived.get(name)),
            name in POSITIVE,
            derived[name].model_dump() if name in derived else None,
        )
        for name in sorted(X, key=lambda name: name in derived)
    ]


def _range(X: pd.DataFrame, name: str, relation: Derived | None) -> tuple[float, float]:
    return _ends(pd.concat([X[name], relation.value(X)]) if relation else X[name])


def _ends(values: pd.Series) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    return float(finite.min()), float(finite.max())


def _typical_mix(X: pd.DataFrame) -> pd.Series:
    """Give the tested row that is nearest the middle, among those with the fewest gaps."""
    numbers, gaps = X.select_dtypes("number"), X.isna().sum(axis=1)
    distance = ((numbers - numbers.median()) / numbers.std()).abs().sum(axis=1)
    return X.loc[distance[gaps == gaps.min()].idxmin()].fillna(X.mode().iloc[0])


def limits_of(tested: Data, shown: Sequence[str]) -> Iterator[_Limit]:
    """Each amount may be within its range, and the mix still be far from any that was tested."""
    symbols = {name: sympy.Symbol(name) for name in tested.numeric}
    for bounded in governing_quantities(tested):
        quantity = bounded.quantity
        expression = sympy.sympify(quantity.formula(symbols), strict=True)
        inputs = sorted(symbol.name for symbol in expression.free_symbols)
        if inputs and set(inputs) <= set(shown):
            variables = variables_of(set(inputs), tested.X)
            statements = as_statements([(quantity.name, expression)], variables)
            label = _TITLES.get(quantity.name, quantity.name[:1].upper() + quantity.name[1:])
            ends = _ends(pd.Series(quantity.value(tested.X)))
            yield _Limit(label, ends, bounded.allowance, statements, [v.column for v in variables])
