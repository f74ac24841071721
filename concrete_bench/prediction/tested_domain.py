"""Judge new mixes against the tested ones: impossible, outside their domain, or near which."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from concrete_bench import columns
from concrete_bench.data import limits
from concrete_bench.data.rows import Data

NEIGHBOURS = 3
_USUAL_DISTANCE_QUANTILE = 0.99


def impossibilities(X: pd.DataFrame, tested: Data) -> pd.Series:
    """Return the causes, by row, for the rows that cannot be concrete."""
    numeric, known = X.select_dtypes("number"), tested.numeric
    faults: dict[str, pd.Series] = {}
    for name in X:
        if tested.X[name].notna().all():
            faults[f"'{name}' is missing"] = X[name].isna()
    amounts = [name for name in numeric if limits.is_amount(name, tested.units)]
    for name in numeric:
        if name in limits.POSITIVE:
            problem = "its age is 0 or less" if name == columns.AGE else "it has no water"
            faults[problem] = faults.get(problem, False) | (numeric[name] <= 0)
        elif name in amounts or (tested.units.get(name) == "%" and known[name].min() >= 0):
            faults[f"'{name}' is negative"] = numeric[name] < 0
    # Where some tested mix has none of these, it was bound by something under another name.
    binders = [name for name in columns.BINDERS if name in numeric]
    if binders and (known[binders].sum(axis=1) > 0).all():
        faults["it has no binder"] = numeric[binders].sum(axis=1, skipna=False) <= 0
    if len(amounts) > 1:
        total, usual = numeric[amounts].sum(axis=1, skipna=False), known[amounts].sum(axis=1)
        low, high, margin = limits.usual_total_mass(known[amounts])
        is_odd = (total < low / margin) | (total > high * margin)
        cause = f"its total mass is far from the tested {low:.0f} to {high:.0f}: check the units"
        faults[cause] = is_odd & ~total.between(usual.min(), usual.max())
    return _join_marked_names(pd.DataFrame(faults, index=X.index)).loc[lambda causes: causes != ""]


def place_among_tested(X: pd.DataFrame, tested: Data) -> pd.DataFrame:
    """Give each row's ``outside_domain`` reasons, empty if inside, and its ``nearest_tested``."""
    outside = {}
    for name in X:
        known = tested.X[name]
        if name in tested.numeric:
            reason = f"{name} not in {known.min():g} to {known.max():g}"
            outside[reason] = (X[name] < known.min()) | (X[name] > known.max())
        else:
            outside[f"{name} not tested"] = ~X[name].isin(known) & X[name].notna()
    recipe = [name for name in X if name not in tested.conditions] or list(X)
    _, first = np.unique(tested.mix, return_index=True)
    mixes = tested.X.iloc[first]
    tree = KDTree(_coordinates(mixes[recipe], mixes[recipe]))
    count = min(NEIGHBOURS, len(mixes))
    gaps, nearest = tree.query(_coordinates(X[recipe], mixes[recipe]), k=range(1, count + 1))
    usual = np.quantile(tree.query(tree.data, k=2)[0][:, 1], _USUAL_DISTANCE_QUANTILE)
    outside["far from every tested mix"] = pd.Series(gaps[:, 0] > usual, X.index)
    specimens = pd.Series(tested.mix).groupby(tested.mix).indices
    described = [
        "; ".join(_closest_specimen(tested, specimens[mix], age) for mix in row)
        for row, age in zip(nearest, X.get(columns.AGE, [np.nan] * len(X)), strict=True)
    ]
    reasons = _join_marked_names(pd.DataFrame(outside))
    return pd.DataFrame({"outside_domain": reasons, "nearest_tested": described}, X.index)


def _join_marked_names(marks: pd.DataFrame) -> pd.Series:
    names = ["; ".join(marks.columns[row]) for row in marks.to_numpy(bool)]
    return pd.Series(names, marks.index, dtype=object)


def _coordinates(X: pd.DataFrame, mixes: pd.DataFrame) -> np.ndarray:
    """Scale each number by its tested range; another level of a text input is a whole range."""
    axes = []
    for name, known in mixes.items():
        if pd.api.types.is_numeric_dtype(known):
            spread = known.max() - known.min()
            axes.append((X[name].fillna(known.mean()) / (spread if spread > 0 else 1)).fillna(0))
        else:
            axes += [(X[name] == level) * np.sqrt(0.5) for level in known.dropna().unique()]
    return np.column_stack(axes)


def _closest_specimen(tested: Data, rows: np.ndarray, age: float) -> str:
    row, when = rows[0], ""
    if np.isfinite(age):
        ages = tested.X[columns.AGE].to_numpy()[rows]
        row = rows[np.nan_to_num(np.abs(ages - age), nan=np.inf).argmin()]
        when = f" at {tested.X[columns.AGE].iloc[row]:g} d"
    return f"line {tested.lines[row]}: {tested.y.iloc[row]:.1f} {tested.unit}{when}"
