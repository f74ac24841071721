"""Train/test splits that keep groups of rows whole."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from concrete_bench.arrays import Ints
from concrete_bench.errors import UserError
from concrete_bench.notes import Remedy

# Groups that cut through more mixes than this, as ages do, are no groups of mixes.
_SHARE_OF_WHOLE_MIXES = 0.9


@dataclass(frozen=True, eq=False)
class Split:
    """Row positions, from 0."""

    train: Ints
    test: Ints

    @classmethod
    def testing(cls, is_test: NDArray[np.bool_]) -> Split:
        """Test on the marked rows and train on the rest."""
        return cls(np.flatnonzero(~is_test), np.flatnonzero(is_test))


def grouped_folds(groups: NDArray[Any], folds: int, seed: int) -> list[Split]:
    """Deal shuffled groups into ``folds`` folds, or one a group where groups are fewer."""
    if folds < 2:
        raise UserError(
            f"Cross-validation needs at least 2 folds, not {folds}.", code="too_few_folds"
        )
    place = shuffled_groups(groups, seed)
    folds = min(folds, int(place.max()) + 1)
    return [Split.testing(place % folds == fold) for fold in range(folds)]


def shuffled_groups(groups: NDArray[Any], seed: int) -> Ints:
    """Give each row the place of its group in a seeded order."""
    codes, names = pd.factorize(groups)
    if len(names) < 2:
        raise UserError(
            "These rows are all one mix or study, so none can be held out.",
            Remedy(
                "Add more data, or choose a validator that tests other specimens of the same mix",
                {"validator": None},
                "run",
            ),
            code="one_group",
        )
    # RandomState's stream is frozen, so a seed gives the same folds under every NumPy.
    return np.random.RandomState(seed).permutation(len(names))[codes]


def mixes_apart(mix: Ints, groups: NDArray[Any], study: NDArray[Any] | None) -> Ints:
    """Number the mixes anew where a validator holds out studies, or other groups of whole mixes.

    Another laboratory's mix is a new one even if its recipe recurs, as its materials differ.
    """
    group = pd.factorize(groups)[0]
    groups_a_mix = pd.Series(group).groupby(mix).nunique()
    are_studies = study is not None and (pd.factorize(study)[0] == group).all()
    are_larger = group.max() < mix.max() and (groups_a_mix == 1).mean() >= _SHARE_OF_WHOLE_MIXES
    return mix * (group.max() + 1) + group if are_studies or are_larger else mix


def seen_share(mix: Ints, splits: list[Split]) -> float:
    """Return the share of test rows whose mix is also in their training rows."""
    return float(np.concatenate([np.isin(mix[s.test], mix[s.train]) for s in splits]).mean())


def digest_splits(splits: list[Split], groups: NDArray[Any]) -> str:
    digest = hashlib.sha256(pd.factorize(np.asarray(groups))[0].astype(np.int64).tobytes())
    for rows in (part for split in splits for part in (split.train, split.test)):
        digest.update(np.r_[len(rows), rows].astype(np.int64).tobytes())
    return digest.hexdigest()


def check_splits(splits: list[Split], held_out: NDArray[np.bool_]) -> None:
    """Refuse splits that would make the scores meaningless."""
    if not splits or any(len(split.train) < 2 or len(split.test) == 0 for split in splits):
        raise UserError(
            "There are too few rows: a split needs two to train on and one to test.",
            code="too_few_rows",
        )
    if any(np.isin(s.test, s.train).any() or held_out[s.train].any() for s in splits):
        raise UserError("The validator puts a test row into training.", code="leaking_split")
