"""Physical checks on a batch, and the misfit that scores a reading of a table's inputs.

A batch must hold usual amounts, fill a cubic metre, and agree with its table's own totals and
ratios.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from concrete_bench.arrays import Floats
from concrete_bench.concrete.batch import ENTRAPPED_AIR, REST, Amount, Batch, Batching
from concrete_bench.concrete.ingredient import (
    AGGREGATE,
    BINDER,
    BULK_CLASSES,
    GROUPS,
    VAGUE_MATERIALS,
    Ingredient,
)
from concrete_bench.concrete.units import FRACTION

#: The usual range of one material's median amount where it is used, in kg/m³. Air is in litres.
_USUAL_PARTS = {
    "cement": (20, 1400),
    "addition": (4, 750),
    "water": (2, 380),
    "fine_aggregate": (8, 1900),
    "coarse_aggregate": (40, 2200),
    "admixture": (0.01, 45),
    "activator": (3, 400),
    "fibre": (0.2, 250),
    "air": (5, 400),
}
#: The same for the total of a group.
_USUAL_TOTALS = {
    BINDER: (150, 1500),
    "water": (80, 380),
    "fine_aggregate": (300, 1650),
    "coarse_aggregate": (150, 2200),
}
#: A plain concrete, in kg/m³.
USUAL_MIX = {"coarse_aggregate": 1050, "fine_aggregate": 750, "cement": 400, "water": 175}
_USUAL_BINDER, _USUAL_WATER = USUAL_MIX["cement"], USUAL_MIX["water"]
_USUAL_WATER_BINDER = (0.15, 1.0)
#: In litres. Beyond these a table is not of cubic metres; pervious concrete has the least.
LEAST_PASTE, LEAST_VOLUME, MOST_VOLUME = 100, 700, 1300
#: In litres: the computed volumes of a true cubic metre, given other densities and unlisted air.
CLOSED_VOLUME = (900, 1050)
_POSSIBLE_WATER_BINDER = (0.12, 2.5)

# A misfit is the sum of these penalties. A difference of about 1.5 tells two readings apart.
_OUT_OF_RANGE, _FOR_EACH_E_FOLD, _ABSENT, _IMPOSSIBLE = 1.0, 4.0, 4.0, 20.0
_DISAGREEMENT, _AGREEMENT, _NOT_COMPLETED, _SELDOM = 6.0, -1.5, 1.5, 2.0
_LITRES_PER_PENALTY, _VOLUME_TOLERANCE, _MAX_VOLUME_PENALTY = 30, 12, 2.5
# Totals and ratios are rounded, by a share or by half of their last digit.
_ROUNDING, _LAST_DIGIT = 0.025, {"": 0.0051, FRACTION: 0.0051, "%": 0.51}


def typical(values: Amount) -> float:
    """Return the median of the finite, positive values; 0 if there are none."""
    known = np.atleast_1d(values)
    known = np.sort(known[np.isfinite(known) & (known > 0)])
    return float(known[len(known) // 2]) if len(known) else 0.0


def why_incomplete(batching: Batching, inputs: Any) -> str:
    """Return the reason why a table's rows are not plausible batches; empty if they are."""
    batch = batching.complete(inputs)
    if not _has_binder(batch):
        return "it has no amount of cement or other binder"
    for dose in batching.doses:
        if dose.belongs_to(BINDER) or dose.material_class == "water":
            return f"'{dose.name}' is in {dose.unit or 'no known unit'}, which gives no amount"
    if not batching.names("water", "activator"):
        return "it has no water, and no w/c or w/b"
    least, most = _POSSIBLE_WATER_BINDER
    water_binder = typical(batch.water_binder)
    if not (batching.names("activator") or least <= water_binder <= most):
        return f"its typical mix would have a w/b of {water_binder:.2g}"
    paste, volume = typical(batch.paste), typical(batch.volume)
    if not (paste >= LEAST_PASTE and volume <= MOST_VOLUME):
        return f"its typical mix would have {paste:.0f} litres of paste, and {volume:.0f} in all"
    return ""


def _has_binder(batch: Batch) -> bool:
    """Return whether at least three quarters of the mixes have some binder.

    Where many have none, the main binder is not in the table.
    """
    return bool(typical(batch.binder) and np.mean(np.atleast_1d(batch.binder) <= 0) <= 0.25)


def disagreeing(batch: Batch, statement: Ingredient) -> NDArray[np.bool_]:
    """Return a mask of the mixes whose amounts contradict a total or ratio in the table."""
    figure = batch.figure(statement.name)
    allowed = _ROUNDING * np.abs(figure) + np.minimum(
        _LAST_DIGIT.get(statement.unit, 0), 0.1 * np.abs(figure)
    )
    with np.errstate(invalid="ignore"):
        return np.abs(batch.written(statement) - figure) > allowed


def misfit(batching: Batching, inputs: dict[str, Floats]) -> float:
    """Return how implausible a batching makes some mixes: about 0 if sound, and more if not."""
    batch = batching.complete(inputs)
    checks = (
        _structure_penalties,
        _amount_penalties,
        _volume_penalties,
        _statement_penalties,
        _replacement_penalties,
    )
    with np.errstate(all="ignore"):
        return float(sum(penalty for check in checks for penalty in check(batch)))


def _structure_penalties(batch: Batch) -> Iterator[float]:
    """Yield penalties for a material given twice, or a lack of binder, liquid or sand."""
    batching = batch.batching
    sources = [i for i in batching.ingredients if not i.stated]
    totals = [ingredient.group for ingredient in sources if ingredient.includes]
    yield _IMPOSSIBLE * (len(totals) - len(set(totals)))
    # What is given before replacement has something that replaces it.
    yield _ABSENT * sum(i.includes == "replacements" and not batching.held_by(i) for i in sources)
    amounts = [i for i in sources if i.measure and i.is_amount]
    shares = [i for i in sources if i.measure and not i.is_amount]
    yield _IMPOSSIBLE * sum(_are_one_material(batch, *pair) for pair in product(amounts, shares))
    yield _IMPOSSIBLE * (len(batching.ingredients) - len(sources) - len(batching.statements))
    yield _NOT_COMPLETED * sum(bool(dose.basis) for dose in batching.doses)
    is_wetted = batching.names("water", "activator") or batching.water_ratios
    yield 0 if is_wetted else _ABSENT
    yield 0 if _has_binder(batch) and (is_wetted or REST not in batching) else _ABSENT
    # Portland concrete is seldom activated, and other binders nearly always are.
    if batching.names("activator"):
        yield _SELDOM if typical(batch.total("cement")) > typical(batch.binder) / 2 else 0
    elif _has_binder(batch) and not batching.names("cement"):
        yield _SELDOM
    plain = [part.material for part in batching.parts if part.is_plain]
    yield _SELDOM / 2 * (len(plain) - len(set(plain)))
    # A table that gives amounts seldom leaves out the sand.
    has_sand = typical(batch.total("fine_aggregate")) or AGGREGATE in plain
    yield 0 if has_sand or REST in batching else _SELDOM


def _are_one_material(batch: Batch, one: Ingredient, other: Ingredient) -> bool:
    """Return whether an amount and a share are of one material, by name or by their zeros."""
    materials = {one.material, other.material}
    if materials.isdisjoint(VAGUE_MATERIALS):
        return len(materials) == 1
    classes = {one.material_class, other.material_class}
    if REST in (one.name, other.name) or not (len(classes) == 1 or classes <= set(BULK_CLASSES)):
        return False
    ours, theirs = (batch.figure(ingredient.name) == 0 for ingredient in (one, other))
    agreeing, none = np.count_nonzero(ours == theirs), np.count_nonzero(ours)
    return bool(agreeing > 0.95 * len(ours) and 0 < none < len(ours))


def _amount_penalties(batch: Batch) -> Iterator[float]:
    """Yield penalties for masses and ratios that are impossible or outside their usual ranges."""
    batching = batch.batching
    scale = _USUAL_BINDER / (typical(batch.binder) or 1) if batching.is_of_paste else 1
    is_known = np.isfinite(
        sum(batch.inputs[i.name] for i in batching.ingredients if i.name in batch.inputs)
    )
    for part in batching.parts:
        mass = scale * batch.masses[part.name]
        if usual := _USUAL_PARTS.get(part.material_class):
            yield _range_penalty(typical(mass), usual)
        if not batching.is_weighed(part.name):
            yield _DISAGREEMENT * np.mean(is_known & ~(np.isfinite(mass) & (mass > -1)))
        if part.includes == "group" and typical(batch.masses[part.name]) < 0.03 * typical(
            batch.total(part.group)
        ):
            yield _DISAGREEMENT  # The others make up the whole, so nothing is left for it.
    for group, usual in _USUAL_TOTALS.items():
        is_beside_activator = group == "water" and batching.names("activator")
        is_absent = group == BINDER and not _has_binder(batch)
        yield (
            0
            if is_beside_activator or is_absent
            else _range_penalty(scale * typical(batch.total(group)), usual)
        )
    fine, coarse = (typical(batch.total(group)) for group in GROUPS[AGGREGATE])
    yield 0.3 if fine > coarse > 0 else 0  # Little else tells the two apart.
    if (water := scale * typical(batch.water)) and not batching.names("activator"):
        yield _FOR_EACH_E_FOLD * float(np.clip(abs(math.log(water / _USUAL_WATER)) - 0.15, 0, 0.5))
    if _has_binder(batch):
        yield 0.5 * max(abs(math.log(scale * typical(batch.binder) / _USUAL_BINDER)) - 0.3, 0)
        yield _DISAGREEMENT * np.mean(batch.binder <= 0)
        yield _DISAGREEMENT * np.mean(batch.liquid <= 0) if batching.names("water") else 0
        yield _range_penalty(typical(batch.liquid_binder), _USUAL_WATER_BINDER)
    for ratio in (
        ratio for ratio in batching.water_ratios if ratio in batching.doses and ratio.measure
    ):
        yield _range_penalty(typical(batch.figure(ratio.name)) * ratio.factor, _USUAL_WATER_BINDER)


def _volume_penalties(batch: Batch) -> Iterator[float]:
    """Yield penalties for mixes that do not fill a cubic metre, and a bonus for a steady volume."""
    batching = batch.batching
    full = 1000 - (0 if batching.names("air") else ENTRAPPED_AIR)
    volumes = np.atleast_1d(0.3 * full if batching.is_of_paste else batch.volume)
    if not len(volumes := volumes[np.isfinite(volumes) & (volumes > 0)]):
        yield _MAX_VOLUME_PENALTY
        return
    gaps = np.maximum(np.abs(volumes - full) - _VOLUME_TOLERANCE, 0)
    penalties = np.minimum(gaps / _LITRES_PER_PENALTY, _MAX_VOLUME_PENALTY)
    penalties += 1.5 * _FOR_EACH_E_FOLD * np.clip(np.abs(np.log(volumes / full)) - 0.2, 0, 3)
    if not (_has_binder(batch) and all(map(batching.names, ["water", *GROUPS[AGGREGATE]]))):
        # A table may leave a material out, and so fall short.
        penalties = np.where(volumes < full, _MAX_VOLUME_PENALTY * gaps / full, penalties)
    elif not batching.is_relative and len(volumes) > 2:
        # A laboratory designs each mix to the same volume, which a wrong reading spoils.
        scatter = min(np.mean(np.abs(volumes - np.median(volumes))), _VOLUME_TOLERANCE)
        yield 0.8 * np.log((scatter + 1) / (_VOLUME_TOLERANCE + 1))
        # A compilation's mixes scatter, but around a cubic metre.
        yield _SELDOM if np.median(volumes) > CLOSED_VOLUME[1] else 0
    yield penalties.mean()


def _statement_penalties(batch: Batch) -> Iterator[float]:
    """Yield a bonus for each redundant input that fits the amounts, and a penalty otherwise."""
    batching = batch.batching
    for statement in batching.statements:
        figure = batch.figure(statement.name)
        # A dose of zero agrees with any reading.
        is_telling = np.isfinite(figure) & ((figure != 0) | (batch.written(statement) > 0))
        share = disagreeing(batch, statement)[is_telling].mean() if is_telling.any() else 1
        yield _AGREEMENT + _DISAGREEMENT * share
        yield _IMPOSSIBLE if statement.is_amount and share > 0.75 else 0  # It is no such sum.
    for total in batching.ingredients:
        if not (total.material or total.stated):
            yield _AGREEMENT + _DISAGREEMENT * np.mean(disagreeing(batch, total))


def _replacement_penalties(batch: Batch) -> Iterator[float]:
    """Yield a bonus for each group whose total varies less than its main part, or a penalty.

    Where one material replaces another, their sum is steadier than the replaced one.
    """
    batching = batch.batching
    for group in (BINDER, *GROUPS[AGGREGATE]):
        parts = [batching[name] for name in batching.names(group)]
        parts = [part for part in parts if part.is_amount or part.is_replacement]
        amounts = [part for part in parts if part.is_amount and part.name in batch.inputs]
        if len(parts) < 2 or not amounts:
            continue
        main = max(amounts, key=lambda part: np.nansum(batch.masses[part.name]))
        unscaled = (
            batching.complete(batch.inputs, is_scaled=False) if batching.is_relative else batch
        )
        alone = unscaled.mass(
            [main.name, *(n for n in batching.held_by(main) if n in batch.masses)]
        )
        together = unscaled.mass(part.name for part in parts)
        is_known = np.isfinite(alone + together)
        if is_known.sum() > 2:
            gain = _variability(together[is_known]) - _variability(alone[is_known])
            yield float(np.clip(np.nan_to_num(gain), -4, 2))


def _variability(amounts: Floats) -> float:
    """Return a score that grows with the number of distinct amounts and with their scatter."""
    ordered = np.sort(amounts)
    levels = 1 + np.sum(np.diff(ordered) > 0.004 * ordered.mean())
    return 1.2 * np.log(levels) + 1.5 * np.log(ordered.std() + 0.03 * ordered.mean())


def _range_penalty(value: float, usual: tuple[float, float]) -> float:
    """Return the penalty for a value outside its usual range; 0 for a value of 0."""
    if not value or usual[0] <= value <= usual[1]:
        return 0.0
    return _OUT_OF_RANGE + _FOR_EACH_E_FOLD * min(abs(math.log(value / end)) for end in usual)
