"""The Report plugin, and the items that it can put on the page."""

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
    """A paragraph of the report.

    Parameters
    ----------
    title : str
        The heading; empty for none.
    body : str
        Plain text. What stands between backticks is set as code.
    preformatted : bool, default False
        Whether to keep line breaks and spacing, as for a printed tree.
    detail : bool, default False
        Whether it is folded away until the reader opens it, or prints the page.

    Examples
    --------
    >>> item = Text("Curing", "All specimens were cured in water at 20 °C.")
    """

    title: str
    body: str
    preformatted: bool = False
    detail: bool = False


@dataclass(frozen=True, eq=False)
class Table:
    """A table of the report. It is also saved under its title, as CSV, LaTeX and a worksheet.

    Parameters
    ----------
    name : str
        A short name for programs and tests to go by.
    title : str
        The heading.
    frame : DataFrame
        The cells. The index is not shown.
    caption : str, optional
        The text under the table.
    detail : bool, default False
        Whether it is folded away until the reader opens it, or prints the page.

    Examples
    --------
    >>> import pandas as pd
    >>> item = Table("ages", "Rows by age", pd.DataFrame({"Age": [7, 28], "Rows": [12, 30]}))
    """

    name: str
    title: str
    frame: pd.DataFrame
    caption: str = ""
    detail: bool = False


@dataclass(frozen=True)
class Figure:
    """A figure of the report. It is also saved under its title, as SVG and PNG.

    Parameters
    ----------
    name : str
        The name of its cached drawing. It must differ from those of the other figures of the same
        run, comparison, data set or study.
    title : str
        The start of the caption.
    draw : callable
        Draws on the Matplotlib figure that it is given. It is called only if no drawing is cached.
    caption : str, optional
        The text under the figure.
    size : tuple of (float, float), default (5.0, 3.6)
        The width and height in inches.
    detail : bool, default False
        Whether it is folded away until the reader opens it, or prints the page.

    Examples
    --------
    >>> def draw(figure):
    ...     figure.subplots().plot([7, 28, 90], [21, 32, 38])
    >>> item = Figure("gain", "Strength against age", draw)
    """

    name: str
    title: str
    draw: Callable[[matplotlib.figure.Figure], object]
    caption: str = ""
    size: tuple[float, float] = (5.0, 3.6)
    detail: bool = False


@dataclass(frozen=True)
class Formula:
    """A run's formula in the report, typeset from the MathML that was stored with it.

    Parameters
    ----------
    title : str
        The heading.
    mathml : str
        The ``math`` elements. They go into the page as they are, without escaping.
    caption : str, optional
        The text under the formula.
    detail : bool, default False
        Whether it is folded away until the reader opens it, or prints the page.

    Examples
    --------
    >>> item = Formula("The law", "<math><mi>f</mi><mo>=</mo><mn>40</mn></math>")
    """

    title: str
    mathml: str
    caption: str = ""
    detail: bool = False


#: Anything that a Report plugin can put on the page.
Item = Text | Table | Figure | Formula


@dataclass(frozen=True)
class Report(Plugin):
    """A plugin that adds a part to the study report, from stored results. It never refits.

    Subclasses override any of the ``for_`` methods. The items of a run or a comparison are cached
    until the runs, the data or the plugin's code change.

    Attributes
    ----------
    name : str
        The part's name.
    display_name : str
        The heading of its items on the whole study, or of a part that is shown on request.
    order : int
        Parts appear on the page from the lowest order to the highest. The default is 100.
    on_request : bool
        Whether the part is shown only for the experiment of its own name, or if a report is asked
        to add it.
    is_slow : bool
        Whether the part is left out along with the figures, as one that calls the saved model
        should be.

    Examples
    --------
    >>> class WorstMisses(Report):
    ...     name = "worst_misses"
    ...
    ...     def for_run(self, result):
    ...         rows = result.predictions.eval("miss = abs(predicted - observed)")
    ...         yield Table("misses", "Worst misses", rows.nlargest(5, "miss"))
    """

    kind: ClassVar[str] = "report"
    order: ClassVar[int] = 100
    on_request: ClassVar[bool] = False
    is_slow: ClassVar[bool] = False

    def for_run(self, result: Result) -> Iterable[Item]:
        """Describe one run. The figures are also artifacts of that run in MLflow.

        Parameters
        ----------
        result : Result
            The run.

        Returns
        -------
        iterable of Text, Table, Figure or Formula
            The items to show; by default, none.
        """
        return ()

    def for_best(self, result: Result) -> Iterable[Item]:
        """Describe one of the best runs, with what takes too long to do for every run.

        Parameters
        ----------
        result : Result
            A data set's chosen run or its run of least error, or a run that the report was asked
            to explain.

        Returns
        -------
        iterable of Text, Table, Figure or Formula
            The items to show; by default, none.
        """
        return ()

    def for_comparison(self, comparison: Comparison) -> Iterable[Item]:
        """Describe the runs that share their data and folds.

        Parameters
        ----------
        comparison : Comparison
            Those runs, ranked.

        Returns
        -------
        iterable of Text, Table, Figure or Formula
            The items to show; by default, none.
        """
        return ()

    def for_data(self, comparisons: Sequence[Comparison]) -> Iterable[Item]:
        """Describe one data set.

        Its figures are cached until the data changes, so they must not depend on the runs.

        Parameters
        ----------
        comparisons : sequence of Comparison
            Every comparison on the data set, the one that decides ``best`` first.

        Returns
        -------
        iterable of Text, Table, Figure or Formula
            The items to show; by default, none.
        """
        return ()

    def for_study(self, comparisons: Sequence[Comparison]) -> Iterable[Item]:
        """Describe the whole results folder.

        Parameters
        ----------
        comparisons : sequence of Comparison
            Every comparison in the folder. A part that is shown on request gets only those for
            which it was requested.

        Returns
        -------
        iterable of Text, Table, Figure or Formula
            The items to show; by default, none.
        """
        return ()
