"""Rewrite a table's rows with their binders, water and aggregates as masses, under fixed names."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from concrete_bench import Batching
from concrete_bench.arrays import Floats
from concrete_bench.columns import (
    AGGREGATES,
    CEMENT,
    INGREDIENTS,
    SUPERPLASTICIZER,
    WATER,
    WATER_BINDER,
)


class Weighing:
    """A conversion of a table's inputs to masses, however its mixes were written.

    Inputs other than binders, water, aggregates and superplasticizer stay as they are.

    Attributes
    ----------
    columns : list of str
        The names of the new columns.
    binders, coarse, fine : list of str
        The new columns of each group. The binders are in the order of their materials.
    """

    def __init__(self, inputs: Sequence[str], batching: Batching, training: Floats) -> None:
        self.inputs, self.batching = list(inputs), batching.to_json()
        ratio = _water_binder(batching)
        #: For each new column, the parts that it sums; or the input that it is, and its factor.
        self.sums: dict[str, list[str]] = {}
        self.copies: dict[str, tuple[str, float]] = {}
        self.columns: list[str] = []
        names = _names_of_parts(batching, has_water=ratio is None or batching[ratio].stated)
        unlisted = [name for name in names if name not in inputs]
        for name in [*unlisted, *inputs]:
            if name in names:
                self.sums.setdefault(column := names[name], []).append(name)
            elif name == ratio:
                self.copies[column := WATER_BINDER] = name, batching[name].factor
            elif (
                name in batching
                and batching[name] in batching.statements
                and batching[name].material == WATER
            ):
                continue  # As a free input, it would let water escape the monotone constraint.
            else:
                is_taken = name in (*names.values(), *([WATER_BINDER] if ratio else []))
                self.copies[column := f"{name} (input)" if is_taken else name] = name, 1.0
            self.columns += [] if column in self.columns else [column]
        self.binders, self.coarse, self.fine = (
            list(dict.fromkeys(names[name] for name in batching.names(group)))
            for group in ("binder", *AGGREGATES)
        )
        known = np.ma.masked_less_equal(np.ma.masked_invalid(self._columns_of(training)), 0)
        self.stand_ins = known.mean(axis=0).filled(0)

    def apply(self, matrix: Floats) -> Floats:
        """Return the new columns for each row of inputs.

        A mass that cannot be computed, as when 100% replaces an amount of 0, takes its mean in
        training.
        """
        columns = self._columns_of(matrix)
        return np.where(np.isfinite(columns), columns, self.stand_ins)

    def formulas(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        """Return each new column as a function of ``inputs``, which are arrays or SymPy symbols."""
        batch = Batching.from_json(self.batching).complete(inputs, is_scaled=False)
        copies = {
            new: inputs[n] if k == 1 else inputs[n] * k for new, (n, k) in self.copies.items()
        }
        return copies | {new: batch.mass(parts) for new, parts in self.sums.items()}

    def _columns_of(self, matrix: Floats) -> Floats:
        found = self.formulas(dict(zip(self.inputs, matrix.T, strict=True)))
        return np.column_stack([np.broadcast_to(found[name], len(matrix)) for name in self.columns])


def _water_binder(batching: Batching) -> str | None:
    """Return the name of the input that a model can take for the w/b, if there is one."""
    usable = [ratio for ratio in batching.water_ratios if ratio.measure]
    of_binder = [ratio for ratio in usable if ratio.share_of == "binder"]
    # Where the cement is not known, its ratio is all that tells of the water.
    found = sorted(of_binder, key=lambda r: r.stated) or ([] if batching.names(WATER) else usable)
    return found[0].name if found else None


def _names_of_parts(batching: Batching, has_water: bool) -> dict[str, str]:
    """Return the new column name of each binder, aggregate, water and superplasticizer.

    The first part of a common material is named after that material. All waters share one column,
    as do all superplasticizers.
    """
    names = dict.fromkeys(batching.names(SUPERPLASTICIZER), SUPERPLASTICIZER)
    names |= dict.fromkeys(batching.names(WATER), WATER) if has_water else {}
    for name in batching.names("binder", "aggregate"):
        common = CEMENT if batching[name].material_class == CEMENT else batching[name].material
        is_free = common in INGREDIENTS and common not in names.values()
        names[name] = common if is_free else f"mass of {name}"
    return names
