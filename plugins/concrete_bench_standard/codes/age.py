"""Compressive strength at other ages, from the same mix's at 28 days."""

from __future__ import annotations

import numpy as np

from concrete_bench import Data
from concrete_bench.columns import AGE, STANDARD_AGE
from concrete_bench_standard.codes import equations
from concrete_bench_standard.codes.baselines import Baseline, Baselines, outside_scope

_GIVEN = "fc28 and the age"


def gain_with_age(data: Data) -> Baselines | None:
    """Return the codes' predictions of each row from the same mix's 28-day strength.

    Return None unless the target is compressive strength and some mix has results both at 28 days
    and at another age.
    """
    if data.target != "compressive" or AGE not in data.X:
        return None
    ages = data.X[AGE].to_numpy()
    is_standard = np.isclose(ages, STANDARD_AGE)
    # `data.mix` merges near-identical recipes, so rows must also match on every other input.
    same = [data.X[name] for name in data.X if name != AGE] + [data.mix, data.held_out]
    same += [labels for labels in (data.study, data.date) if labels is not None]
    at_28 = data.y.where(is_standard).groupby(same, dropna=False).transform("mean").to_numpy()
    is_scored = ~is_standard & (ages > 0) & (at_28 > 0)
    if not is_scored.any():
        return None
    is_outside, scope = outside_scope(data, is_scored)
    ages = np.where(is_scored & ~is_outside, ages, np.nan)
    every = [
        Baseline(
            f"Eurocode 2, cement class {name}",
            f"fc28 exp({s:.2f} (1 − √(28/t)))",
            _GIVEN,
            at_28 * equations.ec2_beta_cc(ages, s),
        )
        for name, s in equations.CEMENT_CLASSES.items()
    ]
    every += [
        Baseline(
            f"ACI 209R, {name} cement",
            f"fc28 t/({a:g} + {b:g} t)",
            _GIVEN,
            at_28 * equations.aci209_strength_ratio(ages, a, b),
        )
        for name, (a, b) in equations.ACI_CEMENTS.items()
    ]
    notes = [
        "fc28 is the mean of the mix's 28-day results on the same kind of specimen, so no factor "
        "between cubes and cylinders is needed. The 28-day rows themselves, and mixes with none, "
        "are not scored.",
        "Each class of cement is listed, since none was chosen: read the line for yours. The laws "
        "are for moist curing at ordinary temperatures, and make no allowance for additions.",
        scope,
    ]
    advantage = "the measured 28-day strength of the very mix"
    return Baselines("Design codes: gain with age", every, advantage, notes)
