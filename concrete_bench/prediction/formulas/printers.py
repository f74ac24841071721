"""Write a SymPy expression in each language, with any column name kept as text."""

from __future__ import annotations

import html
from collections.abc import Mapping, Sequence
from typing import Any

import sympy
from sympy.printing.jscode import JavascriptCodePrinter
from sympy.printing.latex import LatexPrinter
from sympy.printing.mathml import MathMLPresentationPrinter
from sympy.printing.str import StrPrinter

from concrete_bench.core.escaping import latex_text
from concrete_bench.prediction.formulas.steps import Steps, Variable


class _Infix(StrPrinter):
    """A printer of ordinary arithmetic, with exact floats and given spellings of the symbols."""

    def __init__(self, spellings: Mapping[str, str]) -> None:
        super().__init__({"order": "none"})
        self.spellings = spellings

    def _print_Symbol(self, symbol: Any) -> str:
        return self.spellings[symbol.name]

    def _print_Float(self, number: Any) -> str:
        return repr(float(number))


class _Python(_Infix):
    """A printer of NumPy expressions."""

    def _print_Function(self, call: Any) -> str:
        return f"np.{call.func.__name__.lower()}({self.stringify(call.args, ', ')})"

    def _print_Pow(self, power: Any, rational: bool = False) -> str:
        return super()._print_Pow(power, rational=True)

    def _print_LatticeOp(self, call: Any) -> str:
        first, *rest = (self._print(argument) for argument in call.args)
        for other in rest:
            first = f"np.{call.func.__name__.lower()}imum({first}, {other})"
        return first

    def _print_Exp1(self, _: Any) -> str:
        return "np.e"


class _Excel(_Infix):
    """A printer of spreadsheet formulas."""

    def _print_Function(self, call: Any) -> str:
        name = {"log": "LN"}.get(call.func.__name__, call.func.__name__.upper())
        return f"{name}({self.stringify(call.args, ',')})"

    _print_LatticeOp = _print_Function

    def _print_Pow(self, power: Any, rational: bool = False) -> str:
        # Not ^: in Excel, -x^2 is the square of -x.
        return f"POWER({self._print(power.base)},{self._print(power.exp)})"

    def _print_Exp1(self, _: Any) -> str:
        return "EXP(1)"


class _Latex(LatexPrinter):
    """A LaTeX printer that sets each symbol's name as escaped text."""

    def _print_Symbol(self, symbol: Any, style: str = "plain") -> str:
        return rf"\text{{{latex_text(bracketed(symbol.name))}}}"


class _MathML(MathMLPresentationPrinter):
    """A MathML printer that sets each symbol's name as escaped text."""

    def _print_Symbol(self, symbol: Any, style: str = "plain") -> Any:
        element = self.dom.createElement("mi")
        # SymPy's text nodes are written out raw.
        element.appendChild(self.dom.createTextNode(html.escape(bracketed(symbol.name))))
        return element


class _JavaScript(JavascriptCodePrinter):
    """A JavaScript printer, with exact floats and given spellings of the symbols."""

    def __init__(self, spellings: Mapping[str, str]) -> None:
        super().__init__({"strict": True})
        self.spellings = spellings

    def _print_Symbol(self, symbol: Any) -> str:
        return self.spellings[symbol.name]

    def _print_Float(self, number: Any) -> str:
        return repr(float(number))


def bracketed(name: str) -> str:
    """Put brackets round a name such as ``w/c``, which would otherwise read as arithmetic."""
    return name if name.isidentifier() else f"[{name}]"


def as_text(expression: Any) -> str:
    """Return an expression as plain text."""
    return _Infix({s.name: bracketed(s.name) for s in expression.free_symbols}).doprint(expression)


def as_python(expression: Any, variables: Mapping[str, str]) -> str:
    """Return an expression as NumPy code. ``variables`` gives each symbol's name in it."""
    return _Python(variables).doprint(expression)


def as_excel(expression: Any, cells: Mapping[str, str]) -> str:
    """Return an expression as a spreadsheet formula. ``cells`` gives each symbol's address."""
    return _Excel(cells).doprint(expression)


def as_latex(expression: Any) -> str:
    """Return an expression as LaTeX."""
    settings = {"mul_symbol": "dot", "ln_notation": True, "order": "none"}
    return _Latex(settings).doprint(expression)


def as_mathml(name: str, expression: Any) -> str:
    """Return the equation ``name = expression`` as MathML.

    Each term is an element of its own, because browsers break lines only between elements.
    """
    printer = _MathML({"mul_symbol": "dot", "ln_notation": True, "order": "none"})
    pieces = [f"{printer.doprint(sympy.Symbol(name))}<mo>=</mo>"]
    for position, term in enumerate(sympy.Add.make_args(expression)):
        is_negative = bool(term.as_coeff_Mul()[0] < 0)
        sign = "−" if is_negative else "+" if position else ""
        operator = f'<mo form="infix">{sign}</mo>' if sign else ""
        pieces.append(operator + printer.doprint(-term if is_negative else term))
    return " ".join(f'<math displaystyle="true">{piece}</math>' for piece in pieces)


def as_javascript(steps: Steps, variables: Sequence[Variable]) -> list[str]:
    """Return the body of a JavaScript function of ``x``, the array of the variables' values."""
    spellings = {variable.name: f"x[{place}]" for place, variable in enumerate(variables)}
    spellings |= {name: f"step{place}" for place, (name, _) in enumerate(steps)}
    printer = _JavaScript(spellings)
    lines = [f"const {spellings[name]} = {printer.doprint(step)};" for name, step in steps]
    return [*lines, f"return {spellings[steps[-1][0]]};"]
