"""Find the mixes that get no prediction at all, and collect the reasons row by row."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping

import numpy as np
import pandas as pd

from concrete_bench import columns
from concrete_bench.concrete.ingredient import AGGREGATE, BINDER
from concrete_bench.concrete.relation_search import breaks_relation
from concrete_bench.core.data.rows import Data

# Wrong units scale a mix by 0.59 or 1.69 (lb/yd³) at the least; real mixes vary far less.
_MASS_MARGIN = 1.25
_ROUNDING_KG = 1.0


def impossibilities(
    X: pd.DataFrame,
    training: Data,
    needed: Collection[str] = (),
    headers: Mapping[str, str] | None = None,
) -> pd.Series:
    """Return the causes, by row, for the rows that cannot be concrete.

    Gaps are refused only in the ``needed`` inputs; by default, in all.
    """
    numeric, known = X.select_dtypes("number"), training.numeric
    faults: dict[str, pd.Series] = {}
    for name in X:
        if name in (needed or X) and training.X[name].notna().all():
            faults[f"'{name}' is missing"] = X[name].isna()
    batching = training.batching
    for name in numeric:
        if name in columns.POSITIVE:
            problem = "its age is 0 or less" if name == columns.AGE else "it has no water"
            faults[problem] = faults.get(problem, False) | (numeric[name] <= 0)
        elif name in batching or (training.units.get(name) == "%" and known[name].min() >= 0):
            faults[f"'{name}' is negative"] = numeric[name] < 0
    faults |= _faults_of_the_batch(X, training)
    reasons = reasons_by_row(faults)
    reasons += _contradictions(X, training, headers or {})
    return join_reasons(reasons, X.index).loc[lambda causes: causes != ""]


def _faults_of_the_batch(X: pd.DataFrame, training: Data) -> dict[str, pd.Series]:
    """Return, by cause, which rows have no binder, a negative part or an implausible mass."""
    batching, faults = training.batching, {}
    batch, usual = (batching.complete(mixes, is_scaled=False) for mixes in (X, training.X))
    # If a training mix has no binder, the table leaves a binder out, and none is required.
    if batching.names(BINDER) and not np.any(usual.binder <= 0):
        faults["it has no binder"] = batch.binder <= 0
    for name in (part.name for part in batching.parts if batching.held_by(part)):
        is_short = (batch.masses[name] < -_ROUNDING_KG) & (
            np.nanmin(usual.masses[name]) >= -_ROUNDING_KG
        )
        faults[f"its other inputs leave less than no {batching.label(name)}"] = is_short
    parts = [part.name for part in batching.parts if part.material_class != "air"]
    if len(parts) > 1 and not batching.is_relative:
        total, known = batch.mass(parts), pd.Series(usual.mass(parts)).replace(np.inf, np.nan)
        low, high = known.quantile([0.01, 0.99])
        # Without the aggregates, a total varies too much from mix to mix to show wrong units.
        margin = _MASS_MARGIN if batching.names(AGGREGATE) or low >= 1000 else 10
        is_odd = (total < min(low / margin, known.min())) | (
            total > max(high * margin, known.max())
        )
        faults[
            f"its total mass is far from the tested {low:.0f} to {high:.0f}: check the units"
        ] = is_odd
    return {cause: pd.Series(marks, X.index) for cause, marks in faults.items()}


def at_other_ages(ages: pd.Series, tested_age: float) -> pd.Series:
    """Return a cause for each row whose age is not the only one that was tested.

    The model would give the tested age's strength for any age.
    """
    other = ages[(ages - tested_age).abs() > 1e-6 * tested_age]
    knows = f"the model knows {tested_age:g} days only"
    return pd.Series([f"its age is {age:g}, and {knows}" for age in other], other.index, object)


def _contradictions(
    X: pd.DataFrame, training: Data, headers: Mapping[str, str]
) -> Iterator[pd.Series]:
    """Yield, for each derived input, a cause for each row where it contradicts its terms."""
    for relation in training.description.relations.among(list(X)).derived:
        names, header = sorted(relation.inputs), headers.get(relation.name, relation.name)
        off = X.loc[breaks_relation(relation, X, training.X), names]
        # The table's own inconsistent rows pass: its data check reports them, and the model has
        # learned from them.
        off = off[~pd.MultiIndex.from_frame(off).isin(pd.MultiIndex.from_frame(training.X[names]))]
        causes = [
            f"'{header}' is {given:.4g}, but {relation} gives {value:.4g}: correct one, "
            f"or leave '{header}' out"
            for given, value in zip(off[relation.name], relation.value(off), strict=True)
        ]
        yield pd.Series(causes, off.index, dtype=object)


def reasons_by_row(marks: Mapping[str, pd.Series]) -> list[pd.Series]:
    """Turn masks, each keyed by a reason, into Series of that reason on the marked rows."""
    return [pd.Series(reason, is_so.index[is_so], dtype=object) for reason, is_so in marks.items()]


def join_reasons(reasons: Iterable[pd.Series], index: pd.Index) -> pd.Series:
    """Join each row's reasons with semicolons. A row that has none gets an empty text."""
    texts = np.full(len(index), "", dtype=object)
    for reason in reasons:
        rows = index.get_indexer(reason.index)
        texts[rows] += np.where(texts[rows] == "", "", "; ").astype(object) + reason.to_numpy(
            object
        )
    return pd.Series(texts, index, dtype=object)
