"""The Report plugin, and the items that it can put on the page.

An item that is a ``detail`` is folded away until the reader opens it, or prints the page.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from concrete_bench.core.interfaces import Plugin

if TYPE_CHECKING:
    import matplotlib.figure
    import pandas as pd

    from concrete_bench.core.comparison.ranking import Comparison
    from concrete_bench.core.store.result import Result


#: Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")


@dataclass(frozen=True)
class Text:
    title: str
    body: str
    #: Keep line breaks and spacing, as for a printed tree.
    preformatted: bool = False
    detail: bool = False


@dataclass(frozen=True, eq=False)
class Table:
    """Also saved under its title, as CSV, LaTeX and a worksheet. The index is not shown."""

    name: str
    title: str
    frame: pd.DataFrame
    caption: str = ""
    detail: bool = False


@dataclass(frozen=True)
class Figure:
    """Also saved under its title, as SVG and PNG. ``draw`` is called only if none is kept."""

    name: str
    title: str
    draw: Callable[[matplotlib.figure.Figure], object]
    caption: str = ""
    #: Width and height in inches.
    size: tuple[float, float] = (5.0, 3.6)
    detail: bool = False


@dataclass(frozen=True)
class Formula:
    """A run's formula, typeset from the MathML that was stored with it."""

    title: str
    mathml: str
    caption: str = ""
    detail: bool = False


Item = Text | Table | Figure | Formula


@dataclass(frozen=True)
class Report(Plugin):
    """A part of the study report, made from stored results. It never refits.

    What it says of a run or a comparison is kept until the runs, the table or its code change.
    """

    kind: ClassVar[str] = "report"
    #: Parts appear on the page from the lowest order to the highest.
    order: ClassVar[int] = 100
    #: Shown only for the experiment of its own name, or if a report is asked to add it.
    on_request: ClassVar[bool] = False
    #: Left out along with the figures, as a part that questions the saved model should be.
    is_slow: ClassVar[bool] = False

    def for_run(self, result: Result) -> Iterable[Item]:
        """Describe one run. Its figures are also artifacts of that run."""
        return ()

    def for_best(self, result: Result) -> Iterable[Item]:
        """Add what takes too long to do for every run. A report can be asked to explain others."""
        return ()

    def for_comparison(self, comparison: Comparison) -> Iterable[Item]:
        """Describe runs that share their data and folds."""
        return ()

    def for_data(self, comparisons: Sequence[Comparison]) -> Iterable[Item]:
        """Describe one data set, given every comparison on it. Figures may show only the data."""
        return ()

    def for_study(self, comparisons: Sequence[Comparison]) -> Iterable[Item]:
        """Describe the whole results folder."""
        return ()
