"""The limits that a user puts on inputs, and on sums and ratios of them."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from concrete_bench import columns
from concrete_bench.data.rows import Data
from concrete_bench.design.conditions import condition_names, tested_level
from concrete_bench.design.figures import plain_name
from concrete_bench.design.limits.exposure import CountedCement
from concrete_bench.design.materials.ingredients import Ingredients
from concrete_bench.design.quantities import ONE, Quantity, Sum
from concrete_bench.design.request import DesignRequest
from concrete_bench.design.rules import Rule, Sense
from concrete_bench.design.typed import in_unit, number_and_unit
from concrete_bench.errors import UserError, unknown_name
from concrete_bench.system.shell import option
from concrete_bench.tables.headers import parse_header

_SENSES: dict[str, Sense] = {"at_least": "at least", "at_most": "at most", "fix": "exactly"}


@dataclass
class OwnLimits:
    rules: list[Rule] = field(default_factory=list)
    #: The conditions of the test that are fixed, as they were typed.
    conditions: dict[str, str] = field(default_factory=dict)
    #: The text inputs that are fixed.
    levels: dict[str, str] = field(default_factory=dict)


def own_limits(
    request: DesignRequest, tested: Data, ingredients: Ingredients, counted: CountedCement
) -> OwnLimits:
    found, named = OwnLimits(), _named_quantities(ingredients, counted)
    for setting, sense in _SENSES.items():
        for typed, text in getattr(request, setting).items():
            # A table's own "w/c" may be any ratio, so these names always mean what we work out.
            ours = _called(typed, named)
            name = None if ours else ingredients.find(typed, tested.X)
            if name == columns.AGE:
                raise UserError("Give the age with --age.")
            if name and (name in condition_names(tested) or name not in tested.numeric):
                if sense != "exactly":
                    raise UserError(f"{name} cannot have a limit. Choose it with --fix.")
                if name in condition_names(tested):
                    found.conditions[name] = text
                else:
                    found.levels[name] = tested_level(tested, name, text)
                continue
            quantity = _of_input(name, tested, ingredients) if name else ours
            quantity = quantity or _share(typed, tested, ingredients, named)
            limit = _limit(text, quantity, ingredients, f"{option(setting)} {typed}")
            found.rules.append(_rule(quantity, sense, limit, option(setting), tested))
    for typed in request.without:
        for name in _ruled_out(typed, tested, ingredients):
            quantity = _of_input(name, tested, ingredients)
            found.rules.append(_rule(quantity, "at most", 0, "--without", tested))
    return found


def _ruled_out(typed: str, tested: Data, ingredients: Ingredients) -> list[str]:
    """A material that the table lacks is in no design, unless it is there under a longer name."""
    own = ingredients.find(typed, ingredients.names)
    unused = [name for name, values in tested.numeric.items() if not values.any()]
    usual = ingredients.find(typed, [*columns.INGREDIENTS, *unused])
    if not (own or usual):
        raise unknown_name("ingredient", typed, ingredients.names)
    alike = [n for n in ingredients.names if usual and parse_header(n).terms.has(usual)]
    return list(dict.fromkeys([*filter(None, [own]), *alike]))


def _named_quantities(ingredients: Ingredients, counted: CountedCement) -> dict[str, Quantity]:
    if ingredients.why_not_per_cubic_metre:
        return {}
    binder, water = ingredients.mass(ingredients.binders), ingredients.mass([columns.WATER])
    return {
        "w/b": Quantity("w/b", "", (water,), (binder,)),
        "w/c": counted.water_cement,
        "binder": Quantity("binder", columns.MASS_UNIT, (binder,)),
        "volume": ingredients.volume,
    }


def _of_input(name: str, tested: Data, ingredients: Ingredients) -> Quantity:
    unit = ingredients.unit(name)
    for relation in tested.description.relations.derived:
        if relation.name == name:
            per = Sum.of(relation.per) if relation.per else ONE
            return Quantity(name, unit, (Sum.of(relation.of, relation.factor),), (per,))
    return Quantity(name, unit, (Sum.of([name]),))


def _called(typed: str, named: dict[str, Quantity]) -> Quantity | None:
    terms = parse_header(typed).terms
    meanings = {"w/b": columns.WATER_BINDER, "w/c": "water_cement", "binder": "total_binder"}
    for name, quantity in named.items():
        meaning = meanings.get(name, "")
        is_meant = terms.has(meaning) and terms.only(meaning, "ratio", "total")
        if is_meant or plain_name(typed) == plain_name(name):
            return quantity
    return None


def _share(
    typed: str, tested: Data, ingredients: Ingredients, named: dict[str, Quantity]
) -> Quantity:
    if "%" in typed and (part := ingredients.find(parse_header(typed).name, ingredients.weighed)):
        binder = ingredients.mass(ingredients.binders)
        return Quantity(f"{part} in % of binder", "%", (ingredients.mass([part], 100),), (binder,))
    shares = [f"{name}%" for name in ingredients.binders if len(ingredients.binders) > 1]
    raise unknown_name("input", typed, {*tested.X, *named, *shares})


def _limit(text: str, quantity: Quantity, ingredients: Ingredients, setting: str) -> float:
    unit = number_and_unit(text, setting)[1]
    if unit and unit.symbol == "%" and quantity.unit == columns.MASS_UNIT:
        raise UserError(
            f"{setting} is in kg/m³. For its share of the binder, write {quantity.name}%="
            f"{text.replace('%', '').strip()}."
        )
    limit = in_unit(text, quantity.unit, setting)
    own = ingredients.own_unit(next(iter(quantity.of[0].weights), ""))
    if limit and unit is None and own.factor != 1 and own.standard == quantity.unit:
        raise UserError(
            f"{setting}={text} could be in {own.symbol}, as in the table, or in {own.standard}. "
            f"Write the unit after it, as in {text}{own.symbol.replace('³', '3')}."
        )
    return limit


def _rule(quantity: Quantity, sense: Sense, limit: float, source: str, tested: Data) -> Rule:
    span = np.nanmax(np.abs(np.nan_to_num(quantity.value(tested.X), posinf=0)))
    return Rule.on(quantity, sense, limit, source, float(span) or 1.0)
