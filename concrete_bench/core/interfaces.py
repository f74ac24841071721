"""The four kinds of plugin: Dataset, Model, Metric and Validator.

A plugin is a frozen dataclass with a ``name``. Its fields are its options: one declaration gives
the Hydra defaults, the MLflow parameters and part of the run's key. Nothing heavy is imported
here, so that listing plugins stays quick.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import pluggy

from concrete_bench.errors import UserError

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from pandas import DataFrame

    from concrete_bench.arrays import Floats
    from concrete_bench.core.data.rows import Data, Origin
    from concrete_bench.core.data.splits import Split


PROJECT = "concrete_bench"
#: Where a working folder keeps the files that define its own data sets. Hydra does not read them.
DATASET_FOLDER = Path("conf", "dataset")
hookimpl = pluggy.HookimplMarker(PROJECT)


@dataclass(frozen=True)
class FloatRange:
    low: float
    high: float
    log: bool = False


@dataclass(frozen=True)
class IntRange:
    low: int
    high: int
    log: bool = False


@dataclass(frozen=True)
class Choice:
    values: tuple[bool | int | float | str | None, ...]


Dimension = FloatRange | IntRange | Choice
SearchSpace = Mapping[str, Dimension]


@dataclass(frozen=True)
class Plugin:
    """What all kinds share. The first line of a plugin's docstring describes it in lists."""

    name: ClassVar[str]
    kind: ClassVar[str]
    #: What a paper would call it. A subclass does not inherit it.
    display_name: ClassVar[str] = ""


@dataclass(frozen=True)
class About:
    """What can be said of a data set without loading it."""

    size: str = ""
    origin: Origin = "measured"
    licence: str = ""
    citation: str = ""
    targets: tuple[str, ...] = ()


@dataclass(frozen=True)
class Dataset(Plugin):
    """A source of rows."""

    kind: ClassVar[str] = "dataset"

    @classmethod
    def about(cls) -> About:
        return About()

    @classmethod
    def files(cls) -> Sequence[Path]:
        """Return the files that alone decide the rows, if any do. A change in them is noticed."""
        return ()

    def load(self) -> Data:
        raise NotImplementedError


@dataclass(frozen=True)
class Model(Plugin):
    """A recipe for a scikit-learn regressor, preprocessing included.

    If the fitted regressor has a ``formula()`` that gives a SymPy expression, each run exports it.
    """

    kind: ClassVar[str] = "model"
    #: The publications that a methods section should cite, each as "Author (year). Title. ...".
    references: ClassVar[tuple[str, ...]] = ()
    #: The options that Optuna may search.
    space: ClassVar[SearchSpace] = {}
    #: Importable packages behind the regressor. They must be installed, their versions join the
    #: run's key, and their estimators may appear in a saved model.
    libraries: ClassVar[tuple[str, ...]] = ()
    #: The full names of any other classes of theirs that the fitted regressor holds.
    saved_classes: ClassVar[tuple[str, ...]] = ()
    #: For models whose cost grows faster than the rows do.
    max_rows: ClassVar[int | None] = None

    def build(self, seed: int) -> Any:
        raise NotImplementedError

    def blind_to(self, X: DataFrame) -> Model:
        """Return this model without anything that it learned beforehand from these rows.

        A run calls this with all its inputs, test rows included, and never with a result.
        """
        return self

    def artifacts(self, fitted: Any) -> Mapping[str, str]:
        """Return text files to keep with the run, such as a printed tree, by file name."""
        return {}

    def cautions(self, fitted: Any) -> Sequence[str]:
        """Return sentences that must be shown wherever this fit's scores are."""
        return ()

    def rows_set_aside(self, fitted: Any) -> Sequence[int]:
        """Return the positions of the training rows that this fit took for mistakes."""
        return ()


@dataclass(frozen=True)
class Part:
    """The training or the test rows of a run or fold, as a metric sees them."""

    observed: Floats
    predicted: Floats
    #: Rows in one pass over this part: the training parts of several folds overlap.
    rows: float
    inputs: int
    lower: Floats | None = None
    upper: Floats | None = None
    #: The training part of the same fits; given with test parts only.
    training: Part | None = None


@dataclass(frozen=True)
class Metric(Plugin):
    """A number from observed and predicted values; NaN where it is undefined."""

    kind: ClassVar[str] = "metric"
    ideal: ClassVar[float] = 0.0
    #: An open interval. Having one makes the metric a check that passes or fails.
    accepted: ClassVar[tuple[float, float] | None] = None
    #: Whether leaderboards have a column for it.
    headline: ClassVar[bool] = False

    def compute(self, observed: Floats, predicted: Floats) -> float:
        raise NotImplementedError

    def score(self, part: Part) -> float | None:
        """Override this instead of ``compute`` to use more of the part; None if not applicable."""
        return self.compute(part.observed, part.predicted)

    def verdict(self, value: float) -> str:
        if self.accepted is None or math.isnan(value):
            return "undefined"
        return "pass" if self.accepted[0] < value < self.accepted[1] else "fail"


@dataclass(frozen=True)
class Validator(Plugin):
    """A rule for splitting rows. Its seed is its own, so that all models meet the same folds."""

    kind: ClassVar[str] = "validator"
    #: Whether one run that cannot start should stop all, as for a score over fixed tasks.
    needs_every_run: ClassVar[bool] = False
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.seed < 2**32:
            raise UserError(
                f"validator.seed cannot be {self.seed}: it should be 0 to 2³² − 1.",
                code="invalid_value",
            )

    def extend(self, data: Data) -> Data:
        """Add rows that come from elsewhere, before splitting."""
        return data

    def groups(self, data: Data) -> NDArray[Any]:
        """Label the rows that belong together. Tuning's inner folds keep each group whole."""
        return data.mix

    def split(self, data: Data) -> list[Split]:
        raise NotImplementedError


def packages_of(cls: type[Plugin]) -> set[str]:
    """Name the top-level packages that define a plugin and its bases."""
    return {base.__module__.partition(".")[0] for base in cls.__mro__ if issubclass(base, Plugin)}
