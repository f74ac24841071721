"""A self-contained HTML page that calculates a formula model's prediction."""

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
from concrete_bench.prediction.formulas.printers import as_javascript, bracketed
from concrete_bench.prediction.formulas.steps import split_into_steps, variables_of
from concrete_bench.prediction.predictor import Predictor
from concrete_bench.supplement.archive import render

_TITLES = {WATER_BINDER: "Water/binder ratio"}


@dataclass(frozen=True)
class _Field:
    """One input of the calculator's form."""

    column: str
    label: str
    #: The input's symbol in the formula; empty if the formula does not use it.
    symbol: str
    start: float | str
    levels: list[str]
    ends: tuple[float, float]
    must_be_positive: bool
    #: For a derived input, its relation's ``of``, ``per`` and ``factor``.
    relation: dict[str, Any] | None


@dataclass(frozen=True)
class _Limit:
    """The training range of a quantity of the batch, such as w/b, and the code that computes it."""

    label: str
    ends: tuple[float, float]
    #: The share by which the quantity may pass an end.
    allowance: float
    #: The body of a JavaScript function of ``x``, an array of the values of ``inputs``.
    statements: list[str]
    inputs: list[str]


def calculator_page(repeats: Repeats, regressor: Any) -> str:
    """Return the calculator's HTML for the first repeat's final model, the one that predicts."""
    result = repeats.first
    training, inputs = Predictor(result, regressor=regressor).tested, list(result.record.inputs)
    expression = sympy.sympify(regressor.formula(), strict=True)
    variables = variables_of(
        {symbol.name for symbol in expression.free_symbols}, training.X[inputs]
    )
    steps = split_into_steps(expression, training.target, taken=list(training.X))
    levels = learned_levels(regressor, training.X[inputs])
    fields = _fields(training, inputs, {variable.column for variable in variables}, levels)
    return render(
        "calculator.html",
        model=display_name(Model, result.spec.model.name, training),
        data=training,
        repeats=repeats,
        fields=[asdict(field) for field in fields],
        limits=[
            asdict(limit) for limit in training_limits(training, [field.column for field in fields])
        ],
        variables=[asdict(variable) for variable in variables],
        statements=as_javascript(steps, variables),
        typeset=_typeset(regressor, training, inputs),
    )


def training_limits(training: Data, shown: Sequence[str]) -> Iterator[_Limit]:
    """Yield the training range of each governing quantity that the ``shown`` inputs determine.

    Each amount may be within its own range, and the mix still be far from any training mix.
    """
    symbols = {name: sympy.Symbol(name) for name in training.numeric}
    for bounded in governing_quantities(training):
        quantity = bounded.quantity
        expression = sympy.sympify(quantity.formula(symbols), strict=True)
        inputs = sorted(symbol.name for symbol in expression.free_symbols)
        if inputs and set(inputs) <= set(shown):
            variables = variables_of(set(inputs), training.X)
            statements = as_javascript([(quantity.name, expression)], variables)
            label = _TITLES.get(quantity.name, quantity.name[:1].upper() + quantity.name[1:])
            ends = _ends(pd.Series(quantity.value(training.X)))
            yield _Limit(label, ends, bounded.allowance, statements, [v.column for v in variables])


def _typeset(regressor: Any, training: Data, inputs: list[str]) -> str:
    """Return the formula as MathML. The export refuses one that does not match the model."""
    with TemporaryDirectory() as folder:
        export_formula(regressor, replace(training, X=training.X[inputs]), Path(folder))
        return Path(folder, "formula.mathml").read_text("utf-8")


def _fields(
    training: Data, inputs: list[str], used: set[str], levels: dict[str, list[str]]
) -> list[_Field]:
    """Return the form's fields, starting at a typical mix, with the derived inputs last."""
    derived = {relation.name: relation for relation in training.description.relations.derived}
    needed = {name for name in inputs if training.X[name].notna().any()}
    # A derived input is computed from its amounts, which get fields even if they were dropped.
    for _ in derived:
        needed |= {part for name in needed & set(derived) for part in derived[name].inputs}
    X = training.X[[name for name in training.X if name in needed]]
    texts = X.select_dtypes(exclude="number")
    levels = {name: levels.get(name) or sorted(texts[name].dropna().unique()) for name in texts}
    start = _typical_mix(X.assign(**{n: X[n].where(X[n].isin(levels[n])) for n in levels}))
    return [
        _Field(
            name,
            training.display_label(name),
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
    """Return an input's training range, widened to its computed values if it is derived."""
    return _ends(pd.concat([X[name], relation.value(X)]) if relation else X[name])


def _ends(values: pd.Series) -> tuple[float, float]:
    """Return the least and the greatest of the finite values."""
    finite = values[np.isfinite(values)]
    return float(finite.min()), float(finite.max())


def _typical_mix(X: pd.DataFrame) -> pd.Series:
    """Return the training row nearest the medians, among those with the fewest gaps."""
    numbers, gaps = X.select_dtypes("number"), X.isna().sum(axis=1)
    distance = ((numbers - numbers.median()) / numbers.std()).abs().sum(axis=1)
    return X.loc[distance[gaps == gaps.min()].idxmin()].fillna(X.mode().iloc[0])
