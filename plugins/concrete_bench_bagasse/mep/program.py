"""A formula that the search found, in plain data: evaluate it, measure it, or hand it to SymPy."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from concrete_bench.arrays import Floats
from concrete_bench_bagasse.mep.genes import CONSTANT, DIV, INPUT, INTERCEPT, TERM, Genes
from concrete_bench_bagasse.mep.settings import OPERATORS

if TYPE_CHECKING:
    import sympy

# ("input", column), ("constant", value), or an operator's name and the earlier steps that it takes.
Step = tuple[Any, ...]

_ARITHMETIC = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
}
# This many digits bring every float back unchanged from text.
_DIGITS = 17


@dataclass
class Program:
    """A list of steps, the last of which is the formula.

    Examples
    --------
    >>> square = Program([("input", 0), ("constant", 1.0), ("add", 0, 1), ("mul", 2, 2)])
    >>> square.predict(np.array([[2.0], [3.0]])).tolist(), square.size
    ([9.0, 16.0], 7)
    """

    steps: list[Step]

    @property
    def size(self) -> int:
        """Count operators, inputs and constants, a shared step once for every use."""
        count = dict.fromkeys(OPERATORS, lambda *operands: 1 + sum(operands))
        return self._run({**count, "input": lambda _: 1, "constant": lambda _: 1})

    def predict(self, matrix: Floats) -> Floats:
        """Evaluate with ordinary arithmetic: where the formula is undefined, so is the result."""
        leaves = {
            "input": lambda column: matrix[:, column].copy(),
            "constant": lambda value: np.full(len(matrix), value),
        }
        with np.errstate(all="ignore"):
            return self._run({**_ARITHMETIC, **leaves, "sqrt": np.sqrt, "log": np.log})

    def expression(self, names: Sequence[str]) -> sympy.Expr:
        import sympy

        leaves = {
            "input": lambda column: sympy.Symbol(names[column]),
            "constant": lambda value: sympy.Float(value, _DIGITS),
        }
        return self._run({**_ARITHMETIC, **leaves, "sqrt": sympy.sqrt, "log": sympy.log})

    def _run(self, meanings: dict[str, Callable[..., Any]]) -> Any:
        results: list[Any] = []
        for name, *arguments in self.steps:
            if name in OPERATORS:
                arguments = [results[step] for step in arguments]
            results.append(meanings[name](*arguments))
        return results[-1]


def decode_last(genes: Genes) -> Program:
    """Return the formula of the last gene."""
    steps, _ = _decode(genes, [len(genes) - 1])
    return Program(steps)


def decode_sum(genes: Genes, mean: float, scale: float) -> Program:
    """Return the sum of the terms, for a target that was standardised by ``mean`` and ``scale``."""
    terms = genes[genes["symbol"] == TERM]
    steps, step_of = _decode(genes, terms["left"].tolist())
    intercept = genes[genes["symbol"] == INTERCEPT]["constant"].item()
    steps.append(("constant", mean + scale * intercept))
    for _, operand, _, weight in terms.tolist():
        total = len(steps) - 1
        steps.append(("constant", scale * weight))
        steps.append(("mul", total + 1, step_of[operand]))
        steps.append(("add", total, total + 2))
    return Program(steps)


def _decode(genes: Genes, outputs: list[int]) -> tuple[list[Step], dict[int, int]]:
    """Turn the genes that ``outputs`` use into steps, and say which step each became."""
    records = genes.tolist()
    used = set(outputs)
    for position in reversed(range(len(records))):
        if position in used:
            used.update(_operands(*records[position][:3]))
    step_of = {position: step for step, position in enumerate(sorted(used))}
    steps: list[Step] = []
    for position in step_of:
        symbol, left, right, constant = records[position]
        if symbol >= INPUT:
            steps.append(("input", symbol - INPUT))
        elif symbol == CONSTANT:
            steps.append(("constant", constant))
        else:
            operands = [step_of[operand] for operand in _operands(symbol, left, right)]
            steps.append((OPERATORS[symbol], *operands))
    return steps, step_of


def _operands(symbol: int, left: int, right: int) -> list[int]:
    if symbol > TERM:
        return []
    return [left, right] if symbol <= DIV else [left]
