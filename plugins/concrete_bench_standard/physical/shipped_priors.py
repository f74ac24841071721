"""Choose, among the priors that come with the package, one that has not seen a table's mixes."""

from __future__ import annotations

import json
import zlib
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from concrete_bench.columns import CEMENT, WATER
from concrete_bench_standard.physical.prior import LEVELS, TERMS, Prior

#: One column for each prior, headed by the sources that it was learned from.
PRIORS_FILE = Path(__file__).parents[1] / "data" / "priors.csv"
#: The checksums of each source's mixes.
SOURCES_FILE = PRIORS_FILE.with_name("prior_sources.json")
_PRIORS = pd.read_csv(PRIORS_FILE, index_col="number")
CHECKSUMS: dict[str, str] = json.loads(SOURCES_FILE.read_bytes())
JOINER, NO_SOURCE = "+", "textbook"
LABELS = (
    *(f"{what} of {term}" for what in ("mean", "spread") for term in TERMS),
    *(f"chance of {kind} {level:g}" for kind, levels in LEVELS.items() for level in levels),
)
_CHECKSUM_COLUMNS = [CEMENT, WATER, "fine_aggregate"]


def checksums_of(X: pd.DataFrame) -> list[str]:
    """Return a checksum of each row's cement, water and sand, to recognise copies of a mix.

    Amounts are rounded to the kilogram. The list is empty if any of those columns is missing.
    """
    if not set(_CHECKSUM_COLUMNS) <= set(X.select_dtypes("number")):
        return []
    amounts = np.rint(X[_CHECKSUM_COLUMNS].fillna(0).to_numpy(float)).clip(0, 1e6).astype("<i4")
    return [f"{zlib.crc32(row.tobytes()):08x}" for row in amounts]


def sources_of(X: pd.DataFrame) -> set[str]:
    """Return the names of the priors' sources that contain any mix of ``X``."""
    checksums = set(checksums_of(X))
    return {
        source for source, known in CHECKSUMS.items() if not checksums.isdisjoint(known.split())
    }


def prior_without(sources: Collection[str]) -> tuple[str, Prior]:
    """Return the name and values of the first prior that was learned from none of ``sources``."""
    barred = {source for asked in sources for source in _sources_called(asked)}
    name = next(name for name in _PRIORS if barred.isdisjoint(name.split(JOINER)))
    sizes = [len(TERMS), len(TERMS), *map(len, LEVELS.values())]
    numbers = np.array(_PRIORS.loc[list(LABELS), name])
    means, spreads, *probabilities = np.split(numbers, np.cumsum(sizes)[:-1])
    return name, Prior(means, spreads, probabilities)


def _sources_called(name: str) -> list[str]:
    """Return the sources that a name stands for. A data set's name stands for all of its parts."""
    if found := [source for source in CHECKSUMS if name in (source, source.split()[0])]:
        return found
    raise ValueError(f"The prior has no source '{name}'. Its sources: {', '.join(CHECKSUMS)}.")
