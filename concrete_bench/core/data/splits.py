"""Train/test splits that keep groups of rows whole."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from concrete_bench.arrays import Ints
from concrete_bench.core.data.rows import Data
from concrete_bench.errors import UserError
from concrete_bench.notes import Remedy

# Groups count as groups of mixes only if they keep this share of the mixes whole. Ages do not.
_SHARE_OF_WHOLE_MIXES = 0.9


@dataclass(frozen=True, eq=False)
class Split:
    """One division of a data set's rows into training and test rows.

    Parameters
    ----------
    train : ndarray of int
        The positions of the training rows, from 0.
    test : ndarray of int
        The positions of the test rows.

    Examples
    --------
    >>> Split.testing(np.array([False, True, False]))
    Split(train=array([0, 2]), test=array([1]))
    """

    train: Ints
    test: Ints

    @classmethod
    def testing(cls, is_test: NDArray[np.bool_]) -> Split:
        """Return the split that tests on the marked rows and trains on the rest.

        Parameters
        ----------
        is_test : ndarray of bool
            True for each test row.

        Returns
        -------
        Split
            The positions of both sets.
        """
        return cls(np.flatnonzero(~is_test), np.flatnonzero(is_test))


def grouped_folds(groups: NDArray[Any], folds: int, seed: int) -> list[Split]:
    """Return shuffled k-fold splits that keep each group whole.

    Parameters
    ----------
    groups : ndarray
        A label for each row, such as its mix.
    folds : int
        The number of folds. With fewer groups than that, each group is a fold.
    seed : int
        The seed of the shuffle.

    Returns
    -------
    list of Split
        The folds, which test each row once.

    Raises
    ------
    UserError
        If there are fewer than two folds or two groups.

    Examples
    --------
    >>> [split.test.tolist() for split in grouped_folds(np.array([0, 0, 1, 2]), 2, seed=0)]
    [[0, 1, 3], [2]]
    """
    if folds < 2:
        raise UserError(
            f"Cross-validation needs at least 2 folds, not {folds}.", code="too_few_folds"
        )
    place = shuffled_groups(groups, seed)
    folds = min(folds, int(place.max()) + 1)
    return [Split.testing(place % folds == fold) for fold in range(folds)]


def shuffled_groups(groups: NDArray[Any], seed: int) -> Ints:
    """Shuffle the groups, and return the position of each row's group in that order.

    Parameters
    ----------
    groups : ndarray
        A label for each row, such as its mix.
    seed : int
        The seed of the shuffle.

    Returns
    -------
    ndarray of int
        A number from 0 for each row, the same for all rows of a group.

    Raises
    ------
    UserError
        If there are fewer than two groups.

    Examples
    --------
    >>> shuffled_groups(np.array(["a", "a", "b", "c"]), seed=0).tolist()
    [2, 2, 1, 0]
    """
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


def mixes_within_groups(mix: Ints, groups: NDArray[Any], study: NDArray[Any] | None) -> Ints:
    """Return mix labels under which the same recipe counts as a new mix in each group.

    Two laboratories that cast one recipe use different materials, so their mixes differ. This is
    done only if ``groups`` are studies, or otherwise larger than mixes. If they are not, ``mix`` is
    returned unchanged.
    """
    group = pd.factorize(groups)[0]
    groups_a_mix = pd.Series(group).groupby(mix).nunique()
    are_larger = group.max() < mix.max() and (groups_a_mix == 1).mean() >= _SHARE_OF_WHOLE_MIXES
    return mix * (group.max() + 1) + group if are_studies(groups, study) or are_larger else mix


def are_studies(groups: NDArray[Any], study: NDArray[Any] | None) -> bool:
    """Return whether a validator's groups are the rows' studies, under any labels."""
    return study is not None and np.array_equal(pd.factorize(study)[0], pd.factorize(groups)[0])


def seen_share(mix: Ints, splits: list[Split]) -> float:
    """Return the share of test rows whose mix is also in their training rows."""
    return float(np.concatenate([np.isin(mix[s.test], mix[s.train]) for s in splits]).mean())


def digest_splits(splits: list[Split], groups: NDArray[Any]) -> str:
    """Return a hash of the splits and of how the rows are grouped."""
    digest = hashlib.sha256(pd.factorize(np.asarray(groups))[0].astype(np.int64).tobytes())
    for rows in (part for split in splits for part in (split.train, split.test)):
        digest.update(np.r_[len(rows), rows].astype(np.int64).tobytes())
    return digest.hexdigest()


def check_splits(splits: list[Split], data: Data) -> None:
    """Raise UserError if a split is too small, or trains on a test row or a held-out row."""
    fewest, held_out = 2 if data.borrowed is None else 1, data.held_out
    if not splits or any(len(split.train) < fewest or len(split.test) == 0 for split in splits):
        raise UserError(
            "There are too few rows: a split needs two to train on and one to test.",
            code="too_few_rows",
        )
    if any(np.isin(s.test, s.train).any() or held_out[s.train].any() for s in splits):
        raise UserError("The validator puts a test row into training.", code="leaking_split")
