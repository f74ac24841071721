"""Keep a laboratory's own factors in ``conf/materials.yaml``, for every later design."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import yaml

from concrete_bench.design.figures import OWN_FOLDER, own_figures
from concrete_bench.design.materials.catalogue import MATERIALS_FILE
from concrete_bench.errors import UserError
from concrete_bench.system.atomic import write_text

_PREFACE = "# Your own figures: co2 in kg CO₂e a kg, and price for a kg. See docs/design.md.\n"


def keep_factors(co2: Mapping[str, float], price: Mapping[str, float]) -> None:
    """Add to those that were kept before. A file that someone has written is never rewritten."""
    path, figures = OWN_FOLDER / MATERIALS_FILE, own_figures(MATERIALS_FILE) or {"format": 1}
    if path.exists() and path.read_text("utf-8", "replace") != _as_text(figures):
        raise UserError(
            f"{path} was written or edited by hand, so it is left as it is. Add your figures there."
        )
    materials = figures.setdefault("materials", {})
    for figure, factors in (("co2", co2), ("price", price)):
        for name, value in factors.items():
            materials.setdefault(name, {})[figure] = value
    write_text(path, _as_text(figures))


def _as_text(figures: Mapping[str, Any]) -> str:
    return _PREFACE + yaml.safe_dump(figures, allow_unicode=True, sort_keys=False)
