"""The limits that a user puts on inputs, and on sums and ratios of them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from concrete_bench import columns
from concrete_bench.concrete.batch import Amount, Batch
from concrete_bench.concrete.ingredient import BINDER
from concrete_bench.concrete.names import BINDER_NAMES, WATER_BINDER_NAMES, WATER_CEMENT_NAMES
from concrete_bench.concrete.quantities import (
    WATER_BINDER,
    Quantity,
    governing,
    mass_of,
    share_of_group,
)
from concrete_bench.concrete.reference_data import plain_name
from concrete_bench.concrete.words import without_unit
from concrete_bench.core.data.rows import Data
from concrete_bench.design.conditions import condition_names, find_level
from concrete_bench.design.ingredients import Ingredients
from concrete_bench.design.request import DesignRequest, in_unit, number_and_unit
from concrete_bench.design.rules.durability import CountedCement
from concrete_bench.design.rules.rule import YOUR_LIMIT, Rule, Sense
from concrete_bench.errors import UserError, unknown_name
from concrete_bench.notes import Remedy

_SENSES: dict[str, Sense] = {"at_least": "at least", "at_most": "at most", "fix": "exactly"}


@dataclass
class UserLimits:
    """The user's limits, sorted into rules, fixed conditions and fixed text inputs."""

    rules: list[Rule] = field(default_factory=list)
    #: The conditions of the test that are fixed, as they were typed.
    conditions: dict[str, str] = field(default_factory=dict)
    #: The text inputs that are fixed.
    levels: dict[str, str] = field(default_factory=dict)


def read_user_limits(
    request: DesignRequest, training: Data, ingredients: Ingredients, counted: CountedCement
) -> UserLimits:
    """Parse a request's ``at_least``, ``at_most``, ``fix`` and ``without``."""
    found, named = UserLimits(), _named_quantities(ingredients, counted)
    for setting, sense in _SENSES.items():
        for typed, text in getattr(request, setting).items():
            # A table's own "w/c" may be any ratio, so these names always mean the computed one.
            computed = _called(typed, named) or _of_part(typed, training, ingredients)
            name = None if computed else ingredients.find(typed, training.X)
            if name == columns.AGE:
                raise UserError(
                    "The age cannot have a limit.",
                    Remedy("Give the age of the design", {"age": None}),
                    code="limit_on_age",
                )
            if name and (name in condition_names(training) or name not in training.numeric):
                if sense != "exactly":
                    raise UserError(
                        f"{name} cannot have a limit.",
                        Remedy("Choose its value", {"fix": {name: "VALUE"}}),
                        code="limit_on_level",
                    )
                if name in condition_names(training):
                    found.conditions[name] = text
                else:
                    found.levels[name] = find_level(training, name, text)
                continue
            quantity = _of_input(name, training, ingredients) if name else computed
            quantity = quantity or _share(typed, training, ingredients, named)
            limit = _limit(text, quantity, ingredients, setting, typed)
            found.rules.append(_rule(quantity, sense, limit, setting, training))
    for typed in request.without:
        for name in _ruled_out(typed, training, ingredients):
            is_itself = ingredients.batching.is_weighed(name) or not ingredients.has_mass(name)
            quantity = (
                _of_input(name, training, ingredients) if is_itself else _mass(name, ingredients)
            )
            found.rules.append(_rule(quantity, "at most", 0, "without", training))
    return found


def _ruled_out(typed: str, training: Data, ingredients: Ingredients) -> list[str]:
    """Return every ingredient that is of the material which ``typed`` names.

    A known material that the table lacks gives none and is no error, since no design can hold it.
    """
    own, materials = ingredients.find(typed, ingredients.names), ingredients.table.called(typed)
    unused = [name for name, values in training.numeric.items() if not values.any()]
    if not (own or materials or ingredients.find(typed, unused)):
        raise unknown_name("ingredient", typed, map(ingredients.label, ingredients.names))
    alike = [
        name
        for name in ingredients.names
        if materials and ingredients.batching[name].belongs_to(materials[0])
    ]
    return list(dict.fromkeys([*filter(None, [own]), *alike]))


def _named_quantities(ingredients: Ingredients, counted: CountedCement) -> dict[str, Quantity]:
    """Return w/b, binder, volume and w/c by name, as far as the table gives them."""
    if ingredients.lacking:
        return {}
    of_cement = {"w/c": counted.water_cement} if ingredients.of("cement") else {}
    return governing(ingredients.batching) | of_cement


def _of_input(name: str, training: Data, ingredients: Ingredients) -> Quantity:
    """Return an input as a quantity. A derived input is computed from its terms."""
    unit, batching = ingredients.unit(name), ingredients.batching
    for r in training.description.relations.derived:
        if r.name == name and not (name in batching and batching[name] in batching.parts):
            above, below = partial(_total, r.of, r.factor), partial(_total, r.per, 1)
            return Quantity(name, unit, batching, above, below)
    return Quantity.of_input(name, unit, batching)


def _total(names: Sequence[str], factor: float, batch: Batch) -> Amount:
    return factor * sum(map(batch.figure, names)) if names else 1


def _of_part(typed: str, training: Data, ingredients: Ingredients) -> Quantity | None:
    """Return the mass of the material that a user's limit names, as a quantity.

    Return None if the limit should apply to the material's column as it is written. That is not so
    if the user names the material and its column is a ratio, or includes other materials.
    """
    name = None if "%" in typed else ingredients.find(typed, ingredients.names)
    if name is None or not ingredients.has_mass(name) or ingredients.batching.is_weighed(name):
        return None
    is_its_column = plain_name(typed) in training.spellings(name) and name in training.X
    is_dosed = not ingredients.batching[name].includes and not ingredients.batching.is_relative
    is_share = not ingredients.batching[name].is_amount
    return None if is_its_column and (is_dosed or is_share) else _mass(name, ingredients)


def _mass(name: str, ingredients: Ingredients) -> Quantity:
    return mass_of(ingredients.batching, f"mass of {ingredients.label(name)}", [name])


def _called(typed: str, named: dict[str, Quantity]) -> Quantity | None:
    """Return the named quantity that ``typed`` spells, or None."""
    spellings = {WATER_BINDER: WATER_BINDER_NAMES, "w/c": WATER_CEMENT_NAMES, BINDER: BINDER_NAMES}
    plain = plain_name(typed).removesuffix("ratio")
    return next(
        (q for name, q in named.items() if plain in spellings.get(name, [plain_name(name)])), None
    )


def _share(
    typed: str, training: Data, ingredients: Ingredients, named: dict[str, Quantity]
) -> Quantity:
    """Return the share that a name such as ``slag%`` means. Any other name raises UserError."""
    parts = list(filter(ingredients.has_mass, ingredients.names))
    if "%" in typed and (part := ingredients.find(without_unit(typed), parts)):
        return share_of_group(ingredients.batching, part)
    binders = ingredients.of(BINDER)
    shares = [f"{ingredients.label(name)}%" for name in binders if len(binders) > 1]
    raise unknown_name("input", typed, {*training.X, *named, *shares})


def _limit(
    text: str, quantity: Quantity, ingredients: Ingredients, setting: str, key: str
) -> float:
    """Parse a limit in the quantity's unit. Raise UserError if its own unit is in doubt."""
    unit = number_and_unit(text, setting, key)[1]
    if unit and unit.symbol == "%" and quantity.unit == columns.MASS_UNIT:
        raise UserError(
            f"The limit on {key} is in kg/m³.",
            Remedy(
                "To limit its share of the binder, put the % after its name",
                {setting: {f"{key}%": text.replace("%", "").strip()}},
            ),
            code="share_or_mass",
        )
    limit = in_unit(text, quantity.unit, setting, key)
    like = [quantity.name] if quantity.is_an_input else ingredients.of(BINDER)
    own = ingredients.file_unit(next(iter(like), ""))
    if limit and unit is None and own.factor != 1 and own.standard == quantity.unit:
        raise UserError(
            f"The limit of {text} on {key} could be in {own.symbol}, as in the table, or in "
            f"{own.standard}.",
            Remedy(
                "Write the unit after it", {setting: {key: f"{text}{own.symbol.replace('³', '3')}"}}
            ),
            code="ambiguous_unit",
        )
    return limit


def _rule(quantity: Quantity, sense: Sense, limit: float, setting: str, training: Data) -> Rule:
    """Return a rule whose ``span`` is the quantity's largest value in the training rows."""
    span = np.nanmax(np.abs(np.nan_to_num(quantity.value(training.X), posinf=0)))
    return replace(Rule.on(quantity, sense, limit, YOUR_LIMIT, float(span) or 1.0), setting=setting)
