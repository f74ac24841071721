"""Several reasons a row, as one text."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd


def where_marked(marks: Mapping[str, pd.Series]) -> list[pd.Series]:
    """Give each reason to the rows that are marked for it."""
    return [pd.Series(reason, is_so.index[is_so], dtype=object) for reason, is_so in marks.items()]


def joined(reasons: Iterable[pd.Series], index: pd.Index) -> pd.Series:
    """Each series holds a text for some of the rows. A row that is in none gets an empty text."""
    texts = np.full(len(index), "", dtype=object)
    for reason in reasons:
        rows = index.get_indexer(reason.index)
        texts[rows] += np.where(texts[rows] == "", "", "; ").astype(object) + reason.to_numpy(
            object
        )
    return pd.Series(texts, index, dtype=object)
