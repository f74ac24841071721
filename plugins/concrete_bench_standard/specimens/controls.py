"""Find each mix's control, by its name or by what it lacks. No result is looked at."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from concrete_bench import Data

_CONTROL = re.compile(
    r"(?<![^\W\d_])(control[eo]?|ctrl|ctl|ref|r[eé]f[eé]r[eê]nc(e|ia)|referenz|kontrol+e?|plain"
    r"|conventional|patr[oó]n|t[eé]moin|контроль\w*)(?![^\W\d_])|对照|基准",
    re.IGNORECASE,
)
# These could stand for something else, as CC does for calcined clay, so the recipe outranks them.
_PERHAPS_CONTROL = re.compile(r"cm|cc|nc|opc|pc|normal|[^\d]*0+\s*%?", re.IGNORECASE)
# The relative difference within which two mixes have the same base.
_BASE_TOLERANCE = 0.01


@dataclass(frozen=True)
class Controls:
    """The control mix of each mix in a study, and how the controls were recognised."""

    #: The control of each mix that has one. A control is its own.
    of: dict[str, str] = field(default_factory=dict)
    #: The inputs that some mixes have and others lack.
    additions: tuple[str, ...] = ()
    #: Whether the controls were recognised by their names, and not only by their recipes.
    are_named: bool = False

    @property
    def names(self) -> list[str]:
        """The names of the control mixes."""
        return list(dict.fromkeys(self.of.values()))


def find_controls(data: Data, recipes: pd.DataFrame) -> Controls:
    """Return each mix's control: a mix that is named as one, or that has no additions.

    ``recipes`` has the inputs of each mix, indexed by its name.
    """
    lacks = _lacks(data, recipes)
    additions = tuple(lacks)
    plain = list(recipes.index[lacks.all(axis=1)]) if additions else []
    named = [name for name in recipes.index if _CONTROL.search(name)]
    if len(named) == len(recipes):
        named = []
    # "Control + 5% ash" is no control, where another of that name has no ash.
    named = [name for name in named if name in plain] or named
    candidates = plain if set(named) <= set(plain) else named
    hinted = [name for name in plain or recipes.index if _PERHAPS_CONTROL.fullmatch(name)]
    preferred = named or (hinted if len(hinted) == 1 else [])
    bases = recipes.drop(columns=list(additions)).assign(**_totals(data, recipes))
    controls = _by_series(bases, candidates, preferred)
    if len(set(controls.values())) < 2 and len(preferred) == 1:
        controls = dict.fromkeys(recipes.index, preferred[0])
    are_named = bool(controls) and not set(controls.values()) <= set(plain)
    return Controls(controls, additions, are_named or set(controls.values()) == set(named))


def _lacks(data: Data, recipes: pd.DataFrame) -> pd.DataFrame:
    """Return a boolean table of mixes by additions, true where the mix has none of the addition."""
    kinds, batching, marks = data.description.kinds, data.batching, {}
    for name, values in recipes.items():
        # Lacking cement or natural aggregate, which additions replace, does not make a control.
        if name in batching and batching[name].is_plain:
            continue
        if not pd.api.types.is_numeric_dtype(values):
            marks[name] = values.str.casefold().isin(["none", "no", "nil", "without"])
        elif kinds[name] in ("ingredient", "derived"):
            marks[name] = values == 0
    varying = {name: mark for name, mark in marks.items() if mark.any() and not mark.all()}
    # A superplasticizer is dosed for the slump, unless it is all that was varied.
    slump_runs = [
        n for n in varying if n in batching and batching[n].material == "superplasticizer"
    ]
    others = {name: mark for name, mark in varying.items() if name not in slump_runs}
    return pd.DataFrame(others or varying, recipes.index)


def _by_series(bases: pd.DataFrame, candidates: list[str], preferred: list[str]) -> dict[str, str]:
    """Return each mix's control: the one candidate that has the same w/b, cement type and so on."""
    if len(candidates) < 2:
        return dict.fromkeys(bases.index, candidates[0]) if candidates else {}
    others = bases.index.difference(candidates, sort=False)
    shared = []
    for _, values in bases.items():
        alike = _alike(values[others], values[candidates])
        if not alike.all():
            shared.append(alike)
    # Use the inputs on which most mixes match a candidate. Cement falls as ash replaces it, and
    # matches another series only by chance, whereas a true base stays the same within a series.
    covered = [alike.any(axis=1).mean() for alike in shared]
    best = [a for a, share in zip(shared, covered, strict=True) if 0.5 < share == max(covered)]
    if not best:
        return {}
    controls: dict[str, str] = {}
    for mix, matches in zip(others, np.all(best, axis=0), strict=True):
        found = [name for name, is_match in zip(candidates, matches, strict=True) if is_match]
        found = [name for name in found if name in preferred] or found
        if len(found) == 1:
            controls |= {found[0]: found[0], mix: found[0]}
    return controls


def _totals(data: Data, recipes: pd.DataFrame) -> dict[str, np.ndarray]:
    """Return each mix's total binder and w/b, as far as the table gives them."""
    batching = data.batching
    batch = batching.complete(recipes)
    totals = {"all binders": batch.binder} if batching.names("binder") else {}
    return totals | (
        {"all water over them": batch.water_binder} if totals and batching.names("water") else {}
    )


def _alike(mixes: pd.Series, candidates: pd.Series) -> np.ndarray:
    """Return a matrix of mixes by candidates, true where their values match."""
    ours, theirs = mixes.to_numpy()[:, None], candidates.to_numpy()
    if pd.api.types.is_numeric_dtype(mixes):
        return np.isclose(ours, theirs, rtol=_BASE_TOLERANCE, equal_nan=True)
    return ours == theirs
