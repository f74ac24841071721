"""Rewrite other tables' rows in a data set's own columns, as those of further laboratories."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.spatial import KDTree

from concrete_bench.arrays import Floats
from concrete_bench.columns import AGE, SPECIMEN, STANDARD_AGE
from concrete_bench.concrete.batch import Batch, Masses
from concrete_bench.concrete.ingredient import (
    AGGREGATE,
    BINDER,
    OF_VOLUME,
    PER_CUBIC_METRE,
    VAGUE_MATERIALS,
    Ingredient,
)
from concrete_bench.concrete.properties import COMPRESSIVE, OTHER
from concrete_bench.concrete.specimens import usual_factor
from concrete_bench.core.data.filled_in.findings import filled_in_notes
from concrete_bench.core.data.rows import Data
from concrete_bench.errors import UserError
from concrete_bench.notes import Note, Remedy

# A borrowed mix may be a rounded copy of one of the data set's own if its w/b and its binders'
# shares are this close, and its binder content within this share. Rounding to 5 kg does less.
_SAME_RATIO, _SAME_BINDER = 0.02, 0.03
# A cement may hold this share of additions, as a CEM II does. Shares within a step are one cement.
_MOST_BLENDED, _BLEND_STEP = 0.35, 0.05
# A part that is less than this share of the binder is what rounding has left over.
_TRACE = 1e-3
# Many tables leave these out, so a column that is absent does not mean that there was none.
_OFTEN_UNLISTED = ("admixture", "air")


def with_borrowed_rows(data: Data, lenders: Sequence[Data]) -> Data:
    """Return the data set with what it can use of other tables as its ``borrowed`` rows."""
    _check_has_mixes(data)
    inputs, labels, notes = zip(*(_borrow(data, lender) for lender in lenders), strict=True)
    X, rows = (pd.concat(parts, ignore_index=True) for parts in (inputs, labels))
    return replace(
        data,
        borrowed=Data(X, rows["y"], rows["mix"].to_numpy(), rows["study"].to_numpy(), notes=notes),
    )


def _borrow(data: Data, lender: Data) -> tuple[pd.DataFrame, pd.DataFrame, Note]:
    """Return a table's usable inputs, their results with mixes and studies, and a note on them."""
    _check_has_mixes(lender)
    if lender.simulated:
        raise _refusal(lender, "its results are simulated")
    if filled_in_notes(lender):
        raise _refusal(lender, "its data check finds results that do not look measured")
    y, (masses, blends, has_others) = _results(data, lender), _masses(data, lender)
    X = _inputs(data, lender, masses)
    unusable = {
        f"hold a material that {data.name} has no column for": has_others,
        "lack their water or binder": ~np.isfinite(_proportions(lender, lender.X)).all(axis=1),
        "were tested at another age or under other conditions": ~_tested_alike(data, lender),
        f"may be copies of mixes of {data.name}": _may_be_copies(data, X),
    }
    is_kept, left_out = np.ones(len(lender), bool), []
    for reason, is_unusable in unusable.items():
        if count := (is_kept & is_unusable).sum():
            left_out.append(f"{count} {reason}")
        is_kept &= ~is_unusable
    if not is_kept.any():
        raise _refusal(lender, f"of its rows, {', and '.join(left_out)}")

    # Each blended cement is that of another laboratory.
    sources = pd.DataFrame(np.rint(blends / _BLEND_STEP)).assign(study=lender.study)
    study = sources.groupby(list(sources), dropna=False, sort=False).ngroup().astype(str)
    prefix = f"(borrowed from {lender.name}) "
    labels = pd.DataFrame({"y": y, "mix": np.char.add(prefix, lender.mix.astype(str))})
    labels["study"] = prefix + study
    message = f"A pooled run also learned from {is_kept.sum()} rows of {lender.name}."
    if left_out:
        message += f" Of the rest, {', and '.join(left_out)}."
    if lender.citation:
        message += f" Cite: {lender.citation.rstrip('.')}."
    return X[is_kept], labels[is_kept], Note(message, "borrowed_rows")


def _refusal(lender: Data, cause: str) -> UserError:
    return UserError(
        f"Nothing can be borrowed from {lender.name}: {cause}.",
        Remedy("Leave it out of the pool", {"pool": None}, "run"),
        code="nothing_to_borrow",
    )


def _check_has_mixes(data: Data) -> None:
    """Raise UserError unless a table's water and binder are known, by which tables meet."""
    if not (data.batching.names(BINDER) and data.batching.names("water", "activator")):
        raise UserError(
            f"Tables are pooled by their binder and water, and {data.name} does not give both.",
            Remedy(
                "If a column holds one, name that column's material",
                {"update": True, "column": {"HEADER": "MATERIAL"}},
                "import",
            ),
            code="nothing_to_borrow",
        )


def _results(data: Data, lender: Data) -> Floats:
    """Return a table's results in the data set's unit and, by any usual factor, on its specimens.

    What a factor leaves of the difference is one more part of a laboratory's own level.
    """
    measured, units = data.target_property, data.target_property.units
    is_alike = lender.target_property is measured
    if measured is OTHER:
        is_alike &= lender.target == data.target
    if not is_alike or not (lender.unit == data.unit or {lender.unit, data.unit} <= {*units}):
        raise _refusal(lender, f"it has no {data.label(data.target)}")
    y = lender.y.to_numpy() * units.get(lender.unit, 1) / units.get(data.unit, 1)
    if measured is not COMPRESSIVE:
        return y
    tested = _specimen_of_each(lender)
    wanted = _specimen_of_each(data).mode().iloc[0]
    return (
        y
        * tested.map({name: usual_factor(name, wanted) or 1 for name in tested.unique()}).to_numpy()
    )


def _specimen_of_each(data: Data) -> pd.Series:
    """Return each row's specimen; empty where it is not known."""
    is_input = SPECIMEN in data.X and SPECIMEN not in data.numeric
    return data.X[SPECIMEN].fillna("") if is_input else pd.Series(data.specimen, data.X.index)


def _masses(data: Data, lender: Data) -> tuple[Masses, Floats, NDArray[np.bool_]]:
    """Return a table's masses as the data set's parts, their blends, and which rows do not fit.

    An addition that the data set has no column for counts as part of a blended cement. A row's
    *blend* is the share of each in that cement.
    """
    ours, theirs = data.batching, lender.batching.complete(lender.X)
    masses: Masses = {}
    blended, has_others = [], np.zeros(len(lender), bool)
    # The part that most of the data set's mixes hold stands for its material. One with no column,
    # such as the rest of the binder, counts only if most do hold it.
    own = ours.complete(data.X)
    held = {part: np.mean(own.masses[part.name] > _TRACE * own.binder) for part in ours.parts}
    parts = sorted(
        (p for p in held if held[p] > 0.5 or p.name in data.X), key=lambda part: -held[part]
    )
    cement = next((part.name for part in parts if part.material_class == "cement"), None)
    for part in lender.batching.parts:
        mass = np.broadcast_to(theirs.masses[part.name], len(lender))
        if match := _counterpart(part, parts):
            masses[match.name] = masses.get(match.name, 0) + mass
        elif cement and part.belongs_to(BINDER):
            masses[cement] = masses.get(cement, 0) + mass
            blended.append(mass)
        elif not _goes_without_saying(part, parts):
            has_others |= mass != 0
    for name in _doses(lender).difference(_shared_inputs(data, lender)):
        has_others |= lender.X[name].fillna(0).to_numpy() != 0
    for part in (part for part in ours.parts if part.name not in masses):
        is_unlisted = _goes_without_saying(part, lender.batching.parts)
        masses[part.name] = np.full(len(lender), np.nan if is_unlisted else 0.0)
    blends = np.zeros((len(lender), 1))
    if cement and blended:
        blends = np.column_stack(blended) / np.maximum(masses[cement], 1e-9)[:, None]
    return masses, blends, has_others | ~(blends.sum(axis=1) <= _MOST_BLENDED)


def _doses(data: Data) -> set[str]:
    """Return the amounts that are no part of the batch, and that a table without them lacks."""
    batching, kinds = data.batching, data.description.kinds
    known = {dose.name for dose in batching.doses if dose.material_class not in _OFTEN_UNLISTED}
    unknown = (n for n in data.numeric if n not in batching and kinds[n] == "ingredient")
    return known.intersection(data.numeric) | {n for n in unknown if data.X[n].min() == 0}


def _shared_inputs(data: Data, lender: Data) -> list[str]:
    """Return the numbers outside the batch that both tables give under one name and unit."""
    parts = {part.name for table in (data, lender) for part in table.batching.parts}
    parts |= {stated.name for table in (data, lender) for stated in table.batching.statements}
    both = (name for name in data.numeric if name in lender.numeric and name not in parts)
    return [name for name in both if data.unit_of(name) == lender.unit_of(name)]


def _counterpart(part: Ingredient, among: Sequence[Ingredient]) -> Ingredient | None:
    """Return the first of some parts that is of the same material; None if there is none."""
    alike = [p for p in among if p.material == part.material and p.material not in VAGUE_MATERIALS]
    if part.is_plain:
        # One cement stands for another, and a single aggregate for both the sand and the stone.
        alike += [p for p in among if p.is_plain and p.material_class == part.material_class]
        alike += [p for p in among if p.material == AGGREGATE and part.belongs_to(AGGREGATE)]
    return alike[0] if alike else None


def _goes_without_saying(part: Ingredient, listed: Sequence[Ingredient]) -> bool:
    """Return whether mixes may hold this part though their table lists only the given ones."""
    has_its_class = any(other.material_class == part.material_class for other in listed)
    is_natural = part.is_plain and part.belongs_to(AGGREGATE)
    return part.material_class in _OFTEN_UNLISTED or (is_natural and not has_its_class)


def _inputs(data: Data, lender: Data, masses: Masses) -> pd.DataFrame:
    """Return a table's rows as the data set's inputs, with a gap for what it does not tell."""
    batching = data.batching
    batch = Batch(batching, data.X, is_scaled=False)
    usual_binder, batch.masses = np.nanmedian(batch.binder), masses
    if batching.is_relative:
        scale = usual_binder / np.where(batch.binder > 0, batch.binder, np.nan)
        fixed = [part.name for part in batching.parts if part.basis in (PER_CUBIC_METRE, OF_VOLUME)]
        batch.masses = {name: m if name in fixed else m * scale for name, m in masses.items()}
    X = data.X.iloc[:0].reindex(lender.X.index)
    for ingredient in (i for i in batching.ingredients if i.name in data.numeric):
        if ingredient in (*batching.parts, *batching.statements) or (
            ingredient.includes and ingredient.measure
        ):
            X[ingredient.name] = batch.written(ingredient)
    X = X.assign(**dict.fromkeys(_doses(data), 0.0))
    X = X.assign(**{name: lender.X[name] for name in _shared_inputs(data, lender)})
    for relation in data.description.relations.derived:
        X[relation.name] = X[relation.name].fillna(relation.value(X))
    if AGE in X:
        X[AGE] = _age_of_each(lender)
    if SPECIMEN in X and SPECIMEN not in data.numeric:
        X[SPECIMEN] = _specimen_of_each(data).mode().iloc[0]
    return X.replace([np.inf, -np.inf], np.nan)


def _age_of_each(data: Data) -> pd.Series:
    """Return each row's age, which is 28 days if the table does not say."""
    return data.X.get(AGE, pd.Series(data.tested_age or STANDARD_AGE, data.X.index))


def _tested_alike(data: Data, lender: Data) -> NDArray[np.bool_]:
    """Return which rows are at an age that the data set can state, and were cured as usual."""
    ages = _age_of_each(lender)
    is_alike = ages.notna() if AGE in data.X else ages == _age_of_each(data).iloc[0]
    stated = {AGE, SPECIMEN, *_shared_inputs(data, lender)}
    for name in set(lender.conditions).intersection(lender.X) - stated:
        is_alike &= lender.X[name].isin(lender.X[name].mode()[:1]) | lender.X[name].isna()
    return is_alike.to_numpy()


def _may_be_copies(data: Data, X: pd.DataFrame) -> NDArray[np.bool_]:
    """Return which rows have the paste of one of the data set's mixes, test mixes included.

    The aggregates and admixtures are not compared, since compilations rework and omit them.
    """
    own, theirs = _proportions(data, data.X), _proportions(data, X)
    tree = KDTree(np.unique(own[np.isfinite(own).all(axis=1)], axis=0))
    return tree.query(np.nan_to_num(theirs, nan=-1e3, posinf=1e3, neginf=-1e3), p=np.inf)[0] <= 1


def _proportions(data: Data, X: pd.DataFrame) -> Floats:
    """Return the w/b, the binders' shares and any binder content, in steps of their rounding."""
    batch = data.batching.complete(X, is_scaled=False)
    with np.errstate(all="ignore"):
        shares = [batch.masses[name] / batch.binder for name in data.batching.names(BINDER)]
        found = [ratio / _SAME_RATIO for ratio in (batch.liquid_binder, *shares)]
        found += [] if data.batching.is_relative else [np.log(batch.binder) / _SAME_BINDER]
    return np.column_stack([np.broadcast_to(values, len(X)) for values in found])
