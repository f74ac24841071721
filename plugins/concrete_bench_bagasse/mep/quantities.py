"""What a formula is built from: the quantities of concrete technology, and the other inputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from concrete_bench import DENSITIES
from concrete_bench.arrays import Floats
from concrete_bench.columns import AGE, AGGREGATES, BINDERS, CEMENT, WATER, WATER_BINDER
from concrete_bench_bagasse.mep.program import Program, combine

SUPERPLASTICIZER, SAND = "superplasticizer", "fine_aggregate"
# The cement that a kilogram of each addition is worth, as in the k-value concept.
K_VALUES = {"slag": 0.8, "fly_ash": 0.4, "silica_fume": 2}
# The hyperbolic law of strength gain, age / (age + this), for ordinary cement.
HALF_STRENGTH_DAYS = 4.7
# In litres. Outside this, the amounts are not all those of a cubic metre.
WHOLE_VOLUME = (900, 1100)


def building_blocks(columns: Sequence[str], matrix: Floats, box: Floats) -> list[Program]:
    """List the quantities that vary and are finite all over ``box``, and the remaining inputs.

    An amount gives way to its proportion: offered both, the search fits more of the noise.
    """
    inputs = plain_inputs(len(columns))
    amounts = {
        name: inputs[position]
        for position, name in enumerate(columns)
        if matrix[:, position].min() >= 0 and matrix[:, position].any()
    }
    binders = {name: amounts[name] for name in BINDERS if name in amounts}
    candidates = _of_age(amounts) | _of_binders(amounts, binders, columns)
    candidates |= _volume(amounts, matrix)
    found, known = {}, list(matrix.T)
    for name, quantity in candidates.items():
        if np.isfinite(value_range(quantity, box)).all():
            values = quantity.predict(matrix)
            if not any(np.allclose(values, other, atol=0) for other in [values[0], *known]):
                found[name] = quantity.called(name, columns)
                known.append(values)
    successors = {name: f"{name}_share" for name in binders}
    successors |= {SUPERPLASTICIZER: "sqrt_dosage", **dict.fromkeys(AGGREGATES, "volume")}
    kept = (inputs[at] for at, name in enumerate(columns) if successors.get(name) not in found)
    return [*kept, *found.values()]


def plain_inputs(count: int) -> list[Program]:
    return [Program([("input", position)]) for position in range(count)]


def values_of(blocks: Sequence[Program], matrix: Floats) -> Floats:
    return np.column_stack([block.predict(matrix) for block in blocks])


def value_range(block: Program, box: Floats) -> Floats:
    """Return a block's least and greatest value in the box.

    Each is a monotone function of a ratio of sums of amounts that are never negative, so its
    extremes and its poles are at corners.
    """
    used = block.inputs
    corners = np.zeros((2 ** len(used), len(box)))
    corners[:, used] = list(product(*box[used]))
    values = block.predict(corners)
    return np.array([values.min(), values.max()])


def _of_age(amounts: Mapping[str, Program]) -> dict[str, Program]:
    if not (age := amounts.get(AGE)):
        return {}
    return {
        "ln_age": combine("log", age),
        "inv_sqrt_age": combine("div", 1, combine("sqrt", age)),
        "age_factor": combine("div", age, combine("add", age, HALF_STRENGTH_DAYS)),
    }


def _of_binders(
    amounts: Mapping[str, Program], binders: Mapping[str, Program], taken: Sequence[str]
) -> dict[str, Program]:
    found, water = {}, amounts.get(WATER)
    if WATER_BINDER in amounts:
        found["binder_water"] = combine("div", 1, amounts[WATER_BINDER])
    if not binders:
        return found
    binder = combine("add", *binders.values())
    if len(binders) > 1:
        found["binder"], binder = binder, binder.called("binder", taken)
        found |= {f"{name}_share": combine("div", part, binder) for name, part in binders.items()}
    if water and WATER_BINDER not in amounts:
        found[WATER_BINDER] = combine("div", water, binder)
        found["binder_water"] = combine("div", binder, water)
    if water and CEMENT in binders and len(binders) > 1:
        worth = (
            combine("mul", k, binders[name]) for name, k in K_VALUES.items() if name in binders
        )
        found["cement_water"] = combine("div", binders[CEMENT], water)
        found["eq_cement_water"] = combine("div", combine("add", binders[CEMENT], *worth), water)
    if SUPERPLASTICIZER in amounts:
        found["sqrt_dosage"] = combine("sqrt", combine("div", amounts[SUPERPLASTICIZER], binder))
    return found


def _volume(amounts: Mapping[str, Program], matrix: Floats) -> dict[str, Program]:
    """The ingredients' absolute volume: what it lacks of a cubic metre is air."""
    parts = [
        combine("div", amounts[name], DENSITIES[name]) for name in DENSITIES if name in amounts
    ]
    if not parts:
        return {}
    volume = combine("add", *parts)
    is_whole = WHOLE_VOLUME[0] < np.median(volume.predict(matrix)) < WHOLE_VOLUME[1]
    return {"volume": volume} if is_whole else {}
