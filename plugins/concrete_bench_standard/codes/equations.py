"""The codes' equations, in MPa, mm and days. docs/report.md lists them."""

from __future__ import annotations

import numpy as np

from concrete_bench.arrays import Floats

#: Eurocode 2's mean cylinder strength less its characteristic one.
MARGIN = 8.0
#: The characteristic cylinder strengths of the classes that Eurocode 2 covers, C12/15 to C90/105.
MIN_FCK, MAX_FCK = 12.0, 90.0
#: Eurocode 2's s, by the class of cement.
CEMENT_CLASSES = {"N": 0.25, "R": 0.20, "S": 0.38}
#: ACI 209R's a and b for moist curing, by the kind of cement.
ACI_CEMENTS = {"ordinary": (4.0, 0.85), "rapid": (2.3, 0.92)}


def ec2_fctm(mean_cylinder: Floats) -> Floats:
    """Return the mean axial tensile strength fctm, by EN 1992-1-1:2004, Table 3.1.

    The equation has another branch above C50/60.
    """
    characteristic = np.where(mean_cylinder > MARGIN, mean_cylinder - MARGIN, np.nan)
    high = 2.12 * np.log1p((characteristic + MARGIN) / 10)
    return np.where(characteristic > 50, high, 0.30 * characteristic ** (2 / 3))


def ec2_fct_sp(mean_cylinder: Floats) -> Floats:
    """Return the splitting strength fct,sp, by solving Eurocode 2's expression (3.3)."""
    return ec2_fctm(mean_cylinder) / 0.9


def ec2_fctm_fl(mean_cylinder: Floats, depth: Floats) -> Floats:
    """Return the mean flexural strength fctm,fl, by Eurocode 2's expression (3.23)."""
    return ec2_fctm(mean_cylinder) * np.maximum(1.6 - depth / 1000, 1)


def aci318_fct(cylinder: Floats) -> Floats:
    """Return ACI 318's mean splitting strength fct."""
    return 0.56 * np.sqrt(cylinder)


def aci318_fr(cylinder: Floats) -> Floats:
    """Return ACI 318's modulus of rupture fr, by 19.2.3.1."""
    return 0.62 * np.sqrt(cylinder)


def is456_fcr(cube: Floats) -> Floats:
    """Return IS 456's flexural strength fcr."""
    return 0.7 * np.sqrt(cube)


def ec2_beta_cc(age: Floats, s: float) -> Floats:
    """Return βcc(t), the strength at ``age`` over that at 28 days, by Eurocode 2's (3.2)."""
    return np.exp(s * (1 - np.sqrt(28 / age)))


def aci209_strength_ratio(age: Floats, a: float, b: float) -> Floats:
    """Return the strength at ``age`` over that at 28 days, by ACI 209R-92.

    The ratio is not exactly 1 at 28 days.
    """
    return age / (a + b * age)
