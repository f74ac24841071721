"""Infer a table's batching from the names of its inputs, where no card says what they are."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

import pandas as pd

from concrete_bench import columns
from concrete_bench.concrete.batch import Batching
from concrete_bench.concrete.ingredient import BINDER, KIND, MOISTURE, Ingredient
from concrete_bench.concrete.materials import UNCLASSED, Materials, read_materials
from concrete_bench.concrete.readings import Clue, choose_reading
from concrete_bench.concrete.reference_data import plain_name
from concrete_bench.concrete.units import measure_of, unit_of
from concrete_bench.concrete.words import without_unit, words_of
from concrete_bench.errors import unknown_name

#: What the water ratios are called, as plain names.
WATER_BINDER_NAMES = ("wb", "wcm", "waterbinder", "waterbinderratio", "watertobinderratio")
WATER_CEMENT_NAMES = ("wc", "watercement", "watercementratio", "watertocementratio")
BINDER_NAMES = ("binder", "totalbinder", "bindercontent")
#: The penalty for reading a material's own name as another material, such as "limestone" as stone.
_OTHER_MEANING_PENALTY = 2.5
_UNIT = re.compile(r"\s*[(\[]([^()\[\]]*)[)\]]\s*$|[\s_]*(%|(?<![a-z])(?:percent|pct))$")
_FILLER_WORDS = re.compile(r"\b(content|dosage|replacement|natural|crushed|\d+|mm)\b")


def batching_of(
    X: pd.DataFrame,
    units: Mapping[str, str] | None = None,
    known: Mapping[str, Ingredient | str] | None = None,
    kinds: Mapping[str, str] | None = None,
    spellings: Mapping[str, Collection[str]] | None = None,
) -> Batching:
    """Return the batching of a table.

    Parameters
    ----------
    X : DataFrame
        The inputs.
    units : mapping, optional
        The units that are known, by input. An amount with none is in kg/m³.
    known : mapping, optional
        The ``Ingredient``, or just the material, of some inputs. The rest are read by name.
    kinds : mapping, optional
        What some inputs are known to be, such as ``"ingredient"`` or ``"property"``.
    spellings : mapping, optional
        Other plain names by which a laboratory's file of materials may refer to an input.

    Returns
    -------
    Batching

    Examples
    --------
    >>> X = pd.DataFrame({"OPC": [400, 360, 320], "RHA (%)": [0, 10, 20], "w/b": 0.5})
    >>> batching_of(X).complete(X).water.round().tolist()
    [200.0, 200.0, 200.0]
    """
    materials, known = read_materials(), {n: i for n, i in (known or {}).items() if n in X}
    given = {name: one for name, one in known.items() if isinstance(one, Ingredient)}
    kinds = kinds or {}
    # A card describes every ingredient, so with one, the other inputs are not read by name.
    unread = [
        n for n in X if n not in given and (not given or kinds.get(n) == "ingredient" or n in known)
    ]
    found = given | _by_names(X[unread], units or {}, known, kinds, materials)

    def density(ingredient: Ingredient) -> float:
        names = (spellings or {}).get(ingredient.name, [plain_name(ingredient.name)])
        figure = materials.density(ingredient.material, ingredient.material_class, names)
        return figure.value if figure else 1.0

    # In the order of the materials, so that the order of the columns changes no sum.
    order = {name: place for place, name in enumerate(materials.classes)}
    ingredients = sorted(
        (found[n] for n in X if n in found), key=lambda i: order.get(i.material, len(order))
    )
    return Batching.of(
        (replace(i, density=density(i)) for i in ingredients), X, materials.densities
    )


def rank_penalties(materials: Collection[str], is_own_name: bool) -> dict[str, float]:
    """Return a prior penalty for each material that a name may mean, given the likeliest first.

    If the name is the first material's own, the others are penalised more.
    """
    step = _OTHER_MEANING_PENALTY if is_own_name else 0.0
    return {name: (step + 0.3 * at if at else 0.0) for at, name in enumerate(materials)}


def _by_names(
    X: pd.DataFrame,
    units: Mapping[str, str],
    known: Mapping[str, object],
    kinds: Mapping[str, str],
    materials: Materials,
) -> dict[str, Ingredient]:
    """Return an ``Ingredient`` for each input that its name and its values identify as one."""
    found, clues = {}, []
    for name in map(str, X):
        words = words_of(name).split()
        if not pd.api.types.is_numeric_dtype(X[name]):
            if "cement" in words:
                found[name] = Ingredient(name, "cement", "cement", basis=KIND)
        elif MOISTURE in words and name not in known and kinds.get(name) != "condition":
            doubt = "it may be water that the aggregate brings"
            found[name] = Ingredient(name, "", UNCLASSED, units.get(name, ""), doubt=doubt)
        elif clue := _clue(name, units.get(name, ""), known.get(name), kinds.get(name), materials):
            clues.append(clue)
    if not clues:
        return found
    reading = choose_reading(clues, X, materials, {columns.MASS_UNIT: 0.0})
    for name, ingredient in reading.chosen.items():
        rival = next((rival for rival in reading.rivals[name] if rival and rival.measure), None)
        if ingredient and rival:
            found[name] = replace(ingredient, doubt=f"it may be {ingredient}; or {rival}")
        elif ingredient:
            found[name] = ingredient
    return found


def _clue(
    name: str, unit: str, material: object, kind: str | None, materials: Materials
) -> Clue | None:
    """Return what an input's name says about its material; None if it is no ingredient."""
    # An earlier card could make the air an input only as a property.
    if (
        kind in ("property", "condition")
        and not material
        and materials.called(without_unit(name)) != ["air"]
    ):
        return None
    stem = name
    if suffix := _UNIT.search(name):
        own = unit_of(suffix[1] or "%").symbol
        if any(measure_of(own, basis) for basis in ("m3", "share")):
            stem, unit = name[: suffix.start()], unit or own
    if material:
        if not (called := materials.called(str(material))):
            raise unknown_name("material", material, materials.classes)
        return Clue(name, {called[0]: 0.0}, unit)
    plain = plain_name(stem)
    if plain in (*WATER_BINDER_NAMES, *WATER_CEMENT_NAMES):
        bases = (BINDER,) if plain in WATER_BINDER_NAMES else (BINDER, "cement")
        return Clue(name, {"water": 0.0}, unit, bases, is_ratio=True)
    if plain in BINDER_NAMES:
        return Clue(
            name, {"cement": 0.0}, unit or columns.MASS_UNIT, includes="group", as_nothing=3
        )
    short = _FILLER_WORDS.sub(" ", words_of(stem))
    called = materials.called(stem) or materials.called(short)
    as_nothing = 2.0 if kind == "derived" else None
    if called:
        unit = unit or (columns.MASS_UNIT if name in columns.INGREDIENTS else "")
        options = rank_penalties(called, plain_name(called[0]) in (plain, plain_name(short)))
        return Clue(name, options, unit, as_nothing=as_nothing)
    is_weighed = unit in columns.AMOUNT_UNITS or unit == "%"
    return (
        Clue(name, {UNCLASSED: 0.0}, unit)
        if kind == "ingredient" or (is_weighed and not kind)
        else None
    )
