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

from concrete_bench.core.search_space import SearchSpace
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
#: The decorator that marks a function as the implementation of a hook.
hookimpl = pluggy.HookimplMarker(PROJECT)


@dataclass(frozen=True)
class Plugin:
    """The base of every kind of plugin.

    The first line of a plugin's docstring describes it in lists.
    """

    name: ClassVar[str]
    kind: ClassVar[str]
    #: What a paper would call the plugin. A subclass does not inherit it.
    display_name: ClassVar[str] = ""


@dataclass(frozen=True)
class About:
    """What can be said of a data set without loading it.

    Parameters
    ----------
    size : str, optional
        The size in words, for lists.
    origin : {"measured", "simulated"}, default "measured"
        Where the results come from.
    licence : str, optional
        The terms on which the rows may be used.
    citation : str, optional
        The publication to cite.
    targets : tuple of str, optional
        The values that the data set's option ``target`` may take, the default first.

    Examples
    --------
    >>> About(size="706 rows", citation="Yeh, 1998").origin
    'measured'
    """

    size: str = ""
    origin: Origin = "measured"
    licence: str = ""
    citation: str = ""
    targets: tuple[str, ...] = ()


@dataclass(frozen=True)
class Dataset(Plugin):
    """A plugin that supplies rows. Subclasses implement ``load``.

    Attributes
    ----------
    name : str
        What to write after ``dataset=``.

    Examples
    --------
    >>> import concrete_bench as cb
    >>> class Mature(cb.Dataset):
    ...     name = "mature"
    ...
    ...     def load(self):
    ...         data = cb.load_dataset("yeh")
    ...         return data.take(data.X["age"].to_numpy() >= 28)
    >>> len(Mature().load())
    706
    """

    kind: ClassVar[str] = "dataset"

    @classmethod
    def about(cls) -> About:
        """Describe the data set without loading it.

        Returns
        -------
        About
            What ``concrete-bench list`` shows.
        """
        return About()

    @classmethod
    def files(cls) -> Sequence[Path]:
        """Return the files that alone decide the rows, so that a change in them is noticed.

        Returns
        -------
        sequence of Path
            The files; by default, none.
        """
        return ()

    def load(self) -> Data:
        """Load the rows, which must be the same every time.

        Returns
        -------
        Data
            The inputs and the target.
        """
        raise NotImplementedError


@dataclass(frozen=True)
class Model(Plugin):
    """A plugin that builds a scikit-learn regressor, preprocessing included.

    Subclasses implement ``build``. If the fitted regressor has a ``formula()`` that returns a SymPy
    expression, each run exports it.

    Attributes
    ----------
    name : str
        What to write after ``model=``.
    display_name : str
        What a paper would call the model. A subclass does not inherit it.
    references : tuple of str
        The publications that a methods section should cite, each as "Author (year). Title. ...".
    space : mapping of str to FloatRange, IntRange or Choice
        The options that Optuna may search.
    first_trials : tuple of dict
        Promising options within that space, which a search tries straight after the defaults.
    libraries : tuple of str
        Importable packages behind the regressor. They must be installed, their versions join the
        run's key, and their estimators may appear in a saved model.
    saved_classes : tuple of str
        The full names of any other classes of those packages that the fitted regressor holds.
    max_rows : int or None
        The most rows that the model takes, if its cost grows faster than the rows do.

    Examples
    --------
    >>> from dataclasses import dataclass
    >>> import concrete_bench as cb
    >>> @dataclass(frozen=True)
    ... class Shrunk(cb.Model):
    ...     name = "shrunk"
    ...     alpha: float = 1.0
    ...     space = {"alpha": cb.FloatRange(0.01, 100, log=True)}
    ...
    ...     def build(self, seed):
    ...         from sklearn.linear_model import Ridge
    ...         from concrete_bench.estimators import Encoded
    ...
    ...         return Encoded(Ridge(self.alpha))
    >>> Shrunk(alpha=3).build(0)
    Encoded(regressor=Ridge(alpha=3))
    """

    kind: ClassVar[str] = "model"
    references: ClassVar[tuple[str, ...]] = ()
    space: ClassVar[SearchSpace] = {}
    first_trials: ClassVar[tuple[Mapping[str, Any], ...]] = ()
    libraries: ClassVar[tuple[str, ...]] = ()
    saved_classes: ClassVar[tuple[str, ...]] = ()
    max_rows: ClassVar[int | None] = None

    @classmethod
    def objection(cls, data: Data) -> str:
        """Return why the model cannot be fitted on a data set, which refuses the run at once.

        Parameters
        ----------
        data : Data
            The data set, with any borrowed rows.

        Returns
        -------
        str
            A clause that follows the model's name; empty if there is no objection. By default,
            there is one only to more than ``max_rows``.
        """
        count = len(data) + len(data.borrowed or ())
        if cls.max_rows is None or count <= cls.max_rows:
            return ""
        pooled = "" if data.borrowed is None else " with its pool"
        return f"takes at most {cls.max_rows:,} rows, and {data.name} has {count:,}{pooled}"

    def build(self, seed: int) -> Any:
        """Return a new, unfitted regressor with this plugin's options.

        Parameters
        ----------
        seed : int
            The seed of all the regressor's randomness.

        Returns
        -------
        estimator
            A scikit-learn regressor. It is given a DataFrame that may hold text and gaps.
        """
        raise NotImplementedError

    def blind_to(self, X: DataFrame) -> Model:
        """Return this model without anything that it learned beforehand from some rows.

        Only a pretrained model needs to override this.

        Parameters
        ----------
        X : DataFrame
            All the inputs of a run, test rows included. The target is never given.

        Returns
        -------
        Model
            The plugin to fit; by default, this one.
        """
        return self

    def size(self, fitted: Any) -> float | None:
        """Return how large a fitted model is, for ``tuning.metric=[rmse,size]``.

        Parameters
        ----------
        fitted : estimator
            The regressor, fitted on some rows.

        Returns
        -------
        float or None
            By default, the number of operators, inputs and constants in its ``formula()``; None
            if it has none.
        """
        if not hasattr(fitted, "formula"):
            return None
        nodes = [fitted.formula()]
        for node in nodes:
            nodes += node.args
        return len(nodes)

    def artifacts(self, fitted: Any) -> Mapping[str, str]:
        """Return text files to keep with the run, such as a printed tree.

        Parameters
        ----------
        fitted : estimator
            The final regressor, fitted on all rows.

        Returns
        -------
        mapping of str to str
            The text of each file, by the file's name.
        """
        return {}

    def cautions(self, fitted: Any) -> Sequence[str]:
        """Return warnings that must be shown wherever this fit's scores are.

        Parameters
        ----------
        fitted : estimator
            The final regressor, fitted on all rows.

        Returns
        -------
        sequence of str or Note
            Whole sentences.
        """
        return ()

    def rows_set_aside(self, fitted: Any) -> Sequence[int]:
        """Return the training rows that the fit took for mistakes, and did not learn from.

        Parameters
        ----------
        fitted : estimator
            The final regressor, fitted on all rows.

        Returns
        -------
        sequence of int
            Positions among the rows that ``fit`` was given, from 0.
        """
        return ()


@dataclass(frozen=True)
class Part:
    """The training rows or the test rows of a run or a fold, as a metric sees them.

    Attributes
    ----------
    observed : ndarray
        The measured values.
    predicted : ndarray
        The predictions for the same rows.
    rows : float
        The number of rows in one pass over this part. It is less than ``len(observed)`` for the
        pooled training parts of several folds, which overlap.
    inputs : int
        The number of inputs that the model was given.
    lower, upper : ndarray or None
        The ends of each row's prediction interval, if the run has intervals.
    training : Part or None
        The training part of the same fits. Only a test part has one.

    Examples
    --------
    >>> import numpy as np
    >>> part = Part(np.array([30.0, 40]), np.array([32.0, 39]), rows=2, inputs=1)
    >>> (part.predicted - part.observed).tolist()
    [2.0, -1.0]
    """

    observed: Floats
    predicted: Floats
    rows: float
    inputs: int
    lower: Floats | None = None
    upper: Floats | None = None
    training: Part | None = None


@dataclass(frozen=True)
class Metric(Plugin):
    """A plugin that scores predictions. Subclasses implement ``compute``, or else ``score``.

    Attributes
    ----------
    name : str
        The score's name, as in ``test_NAME``.
    display_name : str
        What a paper would call the metric. A subclass does not inherit it.
    ideal : float
        The score of a perfect fit; by default, 0.
    accepted : tuple of (float, float), or None
        An open interval. Having one makes the metric a check that passes or fails.
    headline : bool
        Whether rankings have a column for the metric.

    Examples
    --------
    >>> import numpy as np
    >>> class Bias(Metric):
    ...     name = "bias"
    ...     accepted = (-1, 1)
    ...
    ...     def compute(self, observed, predicted):
    ...         return float((predicted - observed).mean())
    >>> value = Bias().compute(np.array([30.0, 40]), np.array([32.0, 39]))
    >>> value, Bias().verdict(value)
    (0.5, 'pass')
    """

    kind: ClassVar[str] = "metric"
    ideal: ClassVar[float] = 0.0
    accepted: ClassVar[tuple[float, float] | None] = None
    headline: ClassVar[bool] = False

    def compute(self, observed: Floats, predicted: Floats) -> float:
        """Return the score of some predictions.

        Parameters
        ----------
        observed : ndarray
            The measured values.
        predicted : ndarray
            The predictions for the same rows.

        Returns
        -------
        float
            The score; NaN where it is undefined.
        """
        raise NotImplementedError

    def score(self, part: Part) -> float | None:
        """Return the score of a part. Override this to use its intervals or training rows.

        Parameters
        ----------
        part : Part
            The training rows or the test rows.

        Returns
        -------
        float or None
            The score, or None if the metric does not apply. By default, that of ``compute``.
        """
        return self.compute(part.observed, part.predicted)

    def verdict(self, value: float) -> str:
        """Judge a score against the ``accepted`` interval.

        Parameters
        ----------
        value : float
            A score of this metric.

        Returns
        -------
        str
            ``"pass"`` or ``"fail"``; ``"undefined"`` for NaN, or if there is no such interval.
        """
        if self.accepted is None or math.isnan(value):
            return "undefined"
        return "pass" if self.accepted[0] < value < self.accepted[1] else "fail"


@dataclass(frozen=True)
class Validator(Plugin):
    """A plugin that splits rows into training and test rows. Subclasses implement ``split``.

    Parameters
    ----------
    seed : int, default 0
        The seed of the splits. It is apart from the model's, so all models meet the same folds.

    Attributes
    ----------
    name : str
        What to write after ``validator=``.
    display_name : str
        What a paper would call the validator. A subclass does not inherit it.
    needs_every_run : bool
        Whether one run that cannot start should stop all, as for a score over fixed tasks.

    Examples
    --------
    >>> import concrete_bench as cb
    >>> class Halves(cb.Validator):
    ...     name = "halves"
    ...
    ...     def split(self, data):
    ...         return cb.grouped_folds(data.mix, 2, self.seed)
    >>> len(Halves().split(cb.load_dataset("yeh")))
    2
    """

    kind: ClassVar[str] = "validator"
    needs_every_run: ClassVar[bool] = False
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.seed < 2**32:
            raise UserError(
                f"validator.seed cannot be {self.seed}: it should be 0 to 2³² − 1.",
                code="invalid_value",
            )

    def runs(self) -> Sequence[Mapping[str, str]]:
        """List the runs that choosing this validator stands for, as a benchmark's tasks do.

        Returns
        -------
        sequence of mapping of str to str
            Each run's settings, as on a command line. By default there are none, and the validator
            is used on whatever data set the user chooses.
        """
        return ()

    def extend(self, data: Data) -> Data:
        """Add rows that come from elsewhere, before splitting.

        Parameters
        ----------
        data : Data
            The data set's own rows.

        Returns
        -------
        Data
            The rows to split; by default, ``data`` itself. See ``with_test_rows``.
        """
        return data

    def groups(self, data: Data) -> NDArray[Any]:
        """Label the rows that belong together. Tuning's inner folds keep each group whole.

        Parameters
        ----------
        data : Data
            The rows that ``extend`` returned.

        Returns
        -------
        ndarray
            A label for each row; by default, its mix.
        """
        return data.mix

    def split(self, data: Data) -> list[Split]:
        """Divide the rows into training and test rows, once for each fold.

        Parameters
        ----------
        data : Data
            The rows that ``extend`` returned. No ``held_out`` row may be trained on.

        Returns
        -------
        list of Split
            The folds, which must be the same for the same seed.
        """
        raise NotImplementedError


def packages_of(cls: type[Plugin]) -> set[str]:
    """Return the names of the top-level packages that define a plugin and its bases."""
    return {base.__module__.partition(".")[0] for base in cls.__mro__ if issubclass(base, Plugin)}
