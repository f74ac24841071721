"""A model that knows laboratories, and keeps a property's rules on water and age."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_consistent_length

from concrete_bench import PROPERTIES, Batching, Property
from concrete_bench.arrays import Floats
from concrete_bench.estimators import MixRegressor
from concrete_bench_standard.physical.earlier import migrated
from concrete_bench_standard.physical.features import Features
from concrete_bench_standard.physical.hierarchy import HierarchicalModel
from concrete_bench_standard.physical.recipes import Recipes


class MonotoneRegressor(MixRegressor):
    """What all concretes share, plus each study's own level, slopes and departure.

    A strength never falls with age, never rises with water and is never negative, and any other
    property keeps its own directions. The rules bind the age and every input that gives water, such
    as ice or a w/c; all other inputs are used freely. See ``docs/models.md``.

    Parameters
    ----------
    random_state : int or None
        Seeds the choice of tests from a long table.

    Attributes
    ----------
    studies_ : list of str
        The studies that it tells apart; empty unless it was fitted on several.
    wrong_rows_ : array of int
        The positions of the training rows that were set aside, because the rest contradict them.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"cement": 350, "water": [150, 150, 200, 200], "age": [7, 28, 7, 28]})
    >>> model = MonotoneRegressor().fit(X, [35, 50, 28, 27])
    >>> young, old = model.predict(X[2:])
    >>> bool(young <= old)
    True
    """

    __metadata_request__fit = {"study": True, "target_property": True, "is_borrowed": True}
    __metadata_request__predict = {"study": True}

    def __init__(self, random_state: int | None = 0) -> None:
        self.random_state = random_state

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        mix: Any = None,
        batching: Batching | None = None,
        study: Any = None,
        target_property: Property | None = None,
        is_borrowed: Any = None,
    ) -> Self:
        """Fit the model. ``X``, ``y``, ``mix`` and ``batching`` are as for a ``MixRegressor``.

        ``study`` labels each row's laboratory; by default, there is one. ``target_property`` is by
        default the one that ``y`` is named after, such as ``slump``, or else compressive strength.
        ``is_borrowed`` marks any rows that come from other tables than the user's.
        """
        named = PROPERTIES.get(str(getattr(y, "name", "")), PROPERTIES["compressive"])
        measured = target_property or named
        matrix, y, mix = self._learn_mixes(X, y, mix, batching)
        number, names = pd.factorize(_labels("" if study is None else study, len(y)))
        self.studies_ = names.tolist() if len(names) > 1 else []
        self.recipes_ = Recipes(self.columns_, self.batching_, matrix)
        masses = self.recipes_.to_masses(matrix)
        is_own = np.ones(len(y), bool) if is_borrowed is None else ~np.asarray(is_borrowed, bool)
        # The prior knows a binder that no training row holds.
        features = Features(self.recipes_.with_untested_binders(), masses, is_own, measured)
        y = np.maximum(y, 0) if measured.with_water else y
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        self.model_ = HierarchicalModel(features, masses, y, mix, number, is_own, seed)
        self.wrong_rows_ = self.model_.wrong_rows
        return self

    def predict(self, X: Any, study: Any = None) -> Floats:
        """Predict each row for a study: one label for all rows, or one for each.

        After a fit on several studies, no label or an unseen one means a new laboratory.
        """
        masses = self.encode(X)
        masses, number = self.recipes_.to_masses(masses), np.zeros(len(masses), int)
        if self.studies_ and study is None:
            number -= 1
        elif self.studies_:
            number = pd.Index(self.studies_).get_indexer(_labels(study, len(masses)))
        return self.model_.predict(masses, number)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(migrated(state))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags


def _labels(given: Any, rows: int) -> Any:
    """Return a label as text for each row, from one label or from one a row."""
    labels = np.asarray([given] * rows if np.ndim(given) == 0 else given, dtype=str)
    check_consistent_length(labels, np.empty(rows))
    return labels
