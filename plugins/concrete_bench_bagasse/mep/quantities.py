"""The building blocks of formulas: derived quantities such as w/b, and the remaining inputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np

from concrete_bench import Batch, Batching
from concrete_bench.arrays import Floats
from concrete_bench.columns import AGE, AGGREGATES, CEMENT, SUPERPLASTICIZER, WATER, WATER_BINDER
from concrete_bench_bagasse.mep.program import Program, combine

# The cement that a kilogram of each addition is worth, as in the k-value concept.
K_VALUES = {"slag": 0.8, "fly_ash": 0.4, "silica_fume": 2}
# The hyperbolic law of strength gain, age / (age + this), for ordinary cement.
HALF_STRENGTH_DAYS = 4.7
# In litres. Outside this, the amounts are not all those of a cubic metre.
WHOLE_VOLUME = (900, 1100)
# A quantity of n inputs is evaluated at all 2ⁿ corners of their box, to find its range.
_MAX_INPUTS = 14


def building_blocks(
    columns: Sequence[str], batching: Batching, matrix: Floats, box: Floats
) -> list[Program]:
    """Return the plain inputs and the derived quantities that the search may use.

    A quantity must vary, differ from the others, and be finite all over ``box``. An amount is
    dropped in favour of its proportion: offered both, the search fits more of the noise.
    """
    inputs = plain_inputs(len(columns))
    amounts = {
        name: inputs[position]
        for position, name in enumerate(columns)
        if matrix[:, position].min() >= 0 and matrix[:, position].any()
    }
    batching = batching.among(amounts)
    batch = batching.complete(amounts, is_scaled=False)
    candidates = (
        _age_quantities(amounts) | _binder_quantities(batch, columns) | _volume(batch, matrix)
    )
    found, known = {}, list(matrix.T)
    for name, quantity in candidates.items():
        if len(quantity.inputs) <= _MAX_INPUTS and np.isfinite(value_range(quantity, box)).all():
            values = quantity.predict(matrix)
            if not any(np.allclose(values, other, atol=0) for other in [values[0], *known]):
                found[name] = quantity.with_name(name, columns)
                known.append(values)
    replacements = {name: _share_name(name, batching) for name in batching.names("binder")}
    replacements |= dict.fromkeys(batching.names(SUPERPLASTICIZER), "sqrt_dosage")
    # The volume cannot tell one aggregate from another, so it takes the place of the main two.
    replacements |= {name: "volume" for kind in AGGREGATES for name in batching.names(kind)[:1]}
    replacements = {
        name: next_ for name, next_ in replacements.items() if batching.is_weighed(name)
    }
    kept = (inputs[at] for at, name in enumerate(columns) if replacements.get(name) not in found)
    return [*kept, *found.values()]


def plain_inputs(count: int) -> list[Program]:
    """Return one program for each input column."""
    return [Program([("input", position)]) for position in range(count)]


def values_of(blocks: Sequence[Program], matrix: Floats) -> Floats:
    """Evaluate the blocks on ``matrix``, and return one column for each."""
    return np.column_stack([block.predict(matrix) for block in blocks])


def value_range(block: Program, box: Floats) -> Floats:
    """Return a block's least and greatest value in the box.

    A block is a monotone function of a ratio of sums of amounts that are never negative, so its
    extremes and its poles are at corners.
    """
    used = block.inputs
    corners = np.zeros((2 ** len(used), len(box)))
    corners[:, used] = list(product(*box[used]))
    values = block.predict(corners)
    return np.array([values.min(), values.max()])


def _age_quantities(amounts: Mapping[str, Program]) -> dict[str, Program]:
    """Return the candidate functions of age, by name."""
    if not (age := amounts.get(AGE)):
        return {}
    return {
        "ln_age": combine("log", age),
        "inv_sqrt_age": combine("div", 1, combine("sqrt", age)),
        "age_factor": combine("div", age, combine("add", age, HALF_STRENGTH_DAYS)),
    }


def _share_name(name: str, batching: Batching) -> str:
    return f"{batching.label(name)}_share"


def _binder_quantities(batch: Batch, taken: Sequence[str]) -> dict[str, Program]:
    """Return the candidate ratios of binders, water and superplasticizer, by name."""
    batching, found = batch.batching, dict[str, Program]()
    ratios = [
        r for r in batching.water_ratios if r.share_of == "binder" or not batching.names(WATER)
    ]
    if ratios:
        found["binder_water"] = 1 / batch.figure(ratios[0].name)
    if not (binders := batching.names("binder")):
        return found
    binder, water = batch.binder, batch.water if batching.names(WATER) else None
    if len(binders) > 1 and isinstance(binder, Program):
        found["binder"], binder = binder, binder.with_name("binder", taken)
    if len(binders) > 1:
        found |= {_share_name(name, batching): batch.masses[name] / binder for name in binders}
    if water and not ratios:
        found[WATER_BINDER], found["binder_water"] = water / binder, binder / water
    if water and batching.names(CEMENT) and len(binders) > 1:
        cement = batch.total(CEMENT)
        worth = (k * batch.total(name) for name, k in K_VALUES.items() if batching.names(name))
        found["cement_water"] = cement / water
        found["eq_cement_water"] = combine("add", cement, *worth) / water
    if batching.names(SUPERPLASTICIZER):
        found["sqrt_dosage"] = combine("sqrt", batch.total(SUPERPLASTICIZER) / binder)
    return {name: quantity for name, quantity in found.items() if isinstance(quantity, Program)}


def _volume(batch: Batch, matrix: Floats) -> dict[str, Program]:
    """Return the ingredients' absolute volume as a candidate, if it is near a cubic metre.

    The shortfall from a cubic metre is air.
    """
    if not isinstance(volume := batch.volume, Program):
        return {}
    is_whole = WHOLE_VOLUME[0] < np.median(volume.predict(matrix)) < WHOLE_VOLUME[1]
    return {"volume": volume} if is_whole else {}
