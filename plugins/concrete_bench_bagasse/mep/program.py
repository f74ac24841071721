"""A formula as a plain list of steps, which can be evaluated, measured or converted to SymPy."""

from __future__ import annotations

import operator
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from concrete_bench.arrays import Floats
from concrete_bench_bagasse.mep.genes import CONSTANT, DIV, INPUT, INTERCEPT, TERM, Genes
from concrete_bench_bagasse.mep.settings import OPERATORS

if TYPE_CHECKING:
    import sympy

# ("input", column), ("constant", value), ("named", earlier step, name), or an operator's name and
# the earlier steps that it takes.
Step = tuple[Any, ...]

_ARITHMETIC = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
}
# With this many digits, every float survives a round trip through text.
_DIGITS = 17


@dataclass
class Program:
    """A formula as a list of steps, the last of which gives its value.

    Examples
    --------
    >>> square = Program([("input", 0), ("constant", 1.0), ("add", 0, 1), ("mul", 2, 2)])
    >>> square.predict(np.array([[2.0], [3.0]])).tolist(), square.size
    ([9.0, 16.0], 7)
    """

    steps: list[Step]

    @property
    def size(self) -> int:
        """The number of operators, inputs and constants, counting a shared step at every use.

        A named quantity counts as one.
        """
        count: dict[str, Callable[..., int]]
        count = dict.fromkeys(OPERATORS, lambda *operands: 1 + sum(operands))
        return self._run(count | dict.fromkeys(("input", "constant", "named"), lambda *_: 1))

    @property
    def inputs(self) -> list[int]:
        """The positions of the columns that the formula uses."""
        return sorted({step[1] for step in self.steps if step[0] == "input"})

    def predict(self, matrix: Floats) -> Floats:
        """Evaluate the formula on each row, giving NaN or infinity where it is undefined."""
        leaves: dict[str, Callable[..., Any]] = {
            "input": lambda column: matrix[:, column].copy(),
            "constant": lambda value: np.full(len(matrix), float(value)),
            "named": lambda values, _: values,
        }
        with np.errstate(all="ignore"):
            return self._run({**_ARITHMETIC, **leaves, "sqrt": np.sqrt, "log": np.log})

    def expression(self, names: Sequence[str]) -> sympy.Expr:
        """Return the formula as a SymPy expression, with its named quantities expanded."""
        return self._in_sympy(names, lambda definition, _: definition)

    def short_expression(self, names: Sequence[str]) -> tuple[sympy.Expr, dict[str, sympy.Expr]]:
        """Return the formula in its named quantities, and their definitions in dependency order."""
        import sympy

        where = {}

        def define(definition: sympy.Expr, name: str) -> sympy.Expr:
            where[name] = definition
            return sympy.Symbol(name)

        return self._in_sympy(names, define), where

    def __add__(self, other: Program | float) -> Program:
        return combine("add", self, other)

    def __radd__(self, other: float) -> Program:
        return combine("add", other, self)

    def __rsub__(self, other: float) -> Program:
        return combine("sub", other, self)

    def __mul__(self, other: Program | float) -> Program:
        return combine("mul", self, other)

    def __rmul__(self, other: float) -> Program:
        return combine("mul", other, self)

    def __truediv__(self, other: Program | float) -> Program:
        return combine("div", self, other)

    def __rtruediv__(self, other: float) -> Program:
        return combine("div", other, self)

    def with_name(self, name: str, taken: Collection[str]) -> Program:
        """Return the formula as a named quantity, with underscores added if ``name`` is taken."""
        while name in taken:
            name += "_"
        return Program([*self.steps, ("named", len(self.steps) - 1, name)])

    def substitute(self, definitions: Sequence[Program]) -> Program:
        """Return the formula with input number i replaced by ``definitions[i]``."""
        steps: list[Step] = []
        moved_to: list[int] = []
        for step in self.steps:
            if step[0] == "input":
                _append(steps, definitions[step[1]])
            else:
                steps.append(_renumbered(step, moved_to))
            moved_to.append(len(steps) - 1)
        return Program(steps)

    def _in_sympy(self, names: Sequence[str], named: Callable[..., Any]) -> sympy.Expr:
        """Convert to SymPy, with ``named(definition, name)`` standing for each named quantity."""
        import sympy

        leaves = {
            "input": lambda column: sympy.Symbol(names[column]),
            "constant": lambda value: (
                sympy.Integer(value) if isinstance(value, int) else sympy.Float(value, _DIGITS)
            ),
            "named": named,
        }
        return self._run({**_ARITHMETIC, **leaves, "sqrt": sympy.sqrt, "log": sympy.log})

    def _run(self, meanings: Mapping[str, Callable[..., Any]]) -> Any:
        """Interpret each step by its function in ``meanings``, and return the last result."""
        results: list[Any] = []
        for step in self.steps:
            name, *arguments = _renumbered(step, results)
            results.append(meanings[name](*arguments))
        return results[-1]


def combine(operator: str, *operands: Program | float) -> Program:
    """Return an operator applied to formulas and numbers. ``add`` takes any number of them."""
    programs = [o if isinstance(o, Program) else Program([("constant", o)]) for o in operands]
    if operator == "add" and len(programs) != 2:
        return reduce(partial(combine, "add"), programs)
    steps: list[Step] = []
    ends = [_append(steps, program) for program in programs]
    return Program([*steps, (operator, *ends)])


def _append(steps: list[Step], program: Program) -> int:
    """Append a program's steps to ``steps``, and return the index of its result."""
    moved_to = range(len(steps), len(steps) + len(program.steps))
    steps += [_renumbered(step, moved_to) for step in program.steps]
    return moved_to[-1]


def _renumbered(step: Step, earlier: Sequence[Any]) -> Step:
    """Replace each reference to an earlier step by that step's entry in ``earlier``."""
    name, *arguments = step
    count = len(arguments) if name in OPERATORS else int(name == "named")
    return (name, *(earlier[index] for index in arguments[:count]), *arguments[count:])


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
    """Return the steps of the genes that ``outputs`` use, and the step index of each such gene."""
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
