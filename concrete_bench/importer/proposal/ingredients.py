"""Choose how each column enters the batch by the physical checks, and ask where they tie."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from concrete_bench import columns
from concrete_bench.concrete.batch import Batch, Batching
from concrete_bench.concrete.ingredient import (
    AGGREGATE,
    BINDER,
    BULK_CLASSES,
    GROUPS,
    KIND,
    MOISTURE,
    PER_BATCH,
    Ingredient,
)
from concrete_bench.concrete.materials import UNCLASSED, read_materials
from concrete_bench.concrete.physics import CLOSED_VOLUME, disagreeing, typical
from concrete_bench.concrete.readings import SCALES, Clue, Reading, choose_reading
from concrete_bench.concrete.units import POUNDS, measure_of, unit_of
from concrete_bench.errors import unknown_name
from concrete_bench.importer.proposal.clues import clues_of
from concrete_bench.importer.proposal.column_materials import (
    UNKNOWN_MATERIAL,
    doubt_of_name,
    materials_named,
)
from concrete_bench.importer.proposal.questions import ADDED, EFFECTIVE, INCLUDES, Question
from concrete_bench.importer.proposal.verdicts import Verdict, row_groups

# In %. A column with larger values is not the air of a concrete that has aggregate.
_MAX_AIR = 30
_MAX_GAPS = 0.1
# In %. Stone holds little water, so more than this is typical of sand alone.
_MAX_MOISTURE = 3
_FINE, _COARSE = GROUPS[AGGREGATE]

_MAX_DISAGREEING = 0.2
_WORDS_FOR_INCLUDES = {includes: word for word, includes in INCLUDES.items()}


def weigh_batch(verdicts: Sequence[Verdict], amounts: str) -> list[Question]:
    """Set each verdict's ingredient, and return the questions that arise.

    ``amounts`` is the user's answer for the unit of amounts that name none.
    """
    questions = _ask_about_moisture(verdicts)
    _propose_air(verdicts)
    _mark_kinds_of_cement(verdicts)
    if not (clues := clues_of(verdicts)):
        return questions
    X = pd.DataFrame({clue.name: _values(verdict, clue) for verdict, clue in clues.items()})
    X = X[np.any([verdict.profile.values.notna() for verdict in clues], axis=0)]
    scales = _scales(amounts, verdicts)
    reading = choose_reading(list(clues.values()), X, read_materials(), scales)
    chosen = [ingredient for ingredient in reading.chosen.values() if ingredient]
    batch = Batching.of(chosen, X, read_materials().densities).complete(X)
    is_closed = CLOSED_VOLUME[0] < typical(batch.volume) < CLOSED_VOLUME[1]
    is_closed &= not batch.batching.is_relative
    if not is_closed and all((clue.as_nothing or 0) < 0 for clue in clues.values()):
        # No word names a material, and the values alone make no cubic metre.
        reading, chosen = replace(reading, chosen=dict.fromkeys(reading.chosen)), []
    for verdict, clue in clues.items():
        questions += _apply_reading(verdict, clue, reading, batch)
    _doubt_bare_amounts(list(clues))
    if len(scales) > 1 and (reading.scale != columns.MASS_UNIT or reading.has_rival_scale):
        amounts_only = X[[i.name for i in chosen if i.is_amount and not i.stated]]
        if not all(
            verdict.is_settled and verdict.unit
            for verdict in clues
            if verdict.header.text in amounts_only
        ):
            total = typical(amounts_only.sum(axis=1))
            reason = f"the amounts add up to {total:.4g}, in kg/m3, lb/yd3 or for a batch"
            questions.append(Question("amounts", "", reason, _typed(reading.scale)))
    return questions


def _scales(answer: str, verdicts: Sequence[Verdict]) -> dict[str, float]:
    """Return the possible units of amounts that name none, each with its prior penalty."""
    if answer:
        unit = unit_of(answer).symbol
        if unit not in SCALES and not measure_of(unit, PER_BATCH):
            raise unknown_name("unit of amounts", answer, map(_typed, SCALES))
        return {unit if unit in SCALES else PER_BATCH: 0.0}
    if any(verdict.entry and verdict.entry.basis == PER_BATCH for verdict in verdicts):
        return {PER_BATCH: 0.0}
    targets = [verdict for verdict in verdicts if verdict.role == "target"]
    is_in_psi = any(
        (v.unit or v.header.unit) in ("psi", "ksi") or v.profile.typical > 1500 for v in targets
    )
    return SCALES | ({POUNDS: 0.5} if is_in_psi else {})


def _values(verdict: Verdict, clue: Clue) -> pd.Series:
    """Return a column's values roughly as its card will read them.

    A blank is zero for an optional material, and a negative value is missing.
    """
    values = verdict.profile.values.astype(float)
    values = values.ffill() if verdict.blanks == "above" else values
    is_needed = next(iter(clue.materials), "") in ("cement", "water", "air") or clue.is_total
    return (values if is_needed else values.fillna(0)).mask(values < 0)


def _ask_about_moisture(verdicts: Sequence[Verdict]) -> list[Question]:
    """Decide whether the aggregate's moisture adds to the water, and return any questions.

    It does, unless the table's water is the effective water, which already includes it.
    """
    waters = [v for v in verdicts if v.kind == "ingredient" and not v.terms.has(MOISTURE)]
    water = next((v for v in waters if v.terms.has(columns.WATER) or _is_added(v)), None)
    wet = [v for v in verdicts if v.terms.has(MOISTURE) and not v.profile.is_text]
    # An answer about the water also revises what an earlier card says of the moisture.
    revised = (MOISTURE, "condition") if water and water.basis in (ADDED, EFFECTIVE) else ()
    wet = [
        v for v in wet if v.meaning in revised or (v.meaning == "property" and not v.is_confirmed)
    ]
    is_added = water is not None and not water.terms.has("effective") and water.basis != EFFECTIVE
    questions = []
    for verdict in wet:
        # It changes with the weather, so it is no part of a mix and no choice of a design.
        verdict.revise(MOISTURE if is_added else "condition")
        verdict.unit, verdict.entry = verdict.header.unit or "%", None
        verdict.is_settled = verdict.is_confirmed = True
        questions += _give_basis_to_moisture(verdict) if is_added else []
    if not (wet and water and is_added) or water.basis or _is_added(water):
        return questions
    reason = (
        f"'{water.header.text}' may be what was added besides the water of '{wet[0].header.text}', "
        "or the effective water, which has it"
    )
    choices, place = (ADDED, EFFECTIVE), water.profile.place
    return [*questions, Question("basis", water.header.text, reason, ADDED, choices, place)]


def _is_added(water: Verdict) -> bool:
    return materials_named(water.terms) == ["added_water"]


def _give_basis_to_moisture(verdict: Verdict) -> list[Question]:
    """Set the aggregate that a moisture is a share of, and ask if its header does not say."""
    if verdict.basis:
        return []
    if named := materials_named(verdict.terms):
        kind = read_materials().classes[named[0]]
        verdict.basis = kind if kind in GROUPS[AGGREGATE] and named[0] != AGGREGATE else AGGREGATE
        return []
    choices = (_FINE, AGGREGATE) if verdict.profile.typical > _MAX_MOISTURE else (AGGREGATE, _FINE)
    verdict.basis, header = choices[0], verdict.header.text
    reason = f"'{header}' may be that of the sand, or of all the aggregate"
    return [Question("basis", header, reason, choices[0], choices, verdict.profile.place)]


def _propose_air(verdicts: Sequence[Verdict]) -> None:
    """Propose a column of air content as an ingredient, or as a result if it cannot be one.

    Air fills its share of the cubic metre, and lowers the strength.
    """
    amounts = [v for v in verdicts if v.meaning in columns.INGREDIENTS]
    for verdict in verdicts:
        terms, values = verdict.terms, verdict.profile.values
        is_air = materials_named(terms) == ["air"] or (
            "air" in terms.options and terms.only("abbreviation", "result")
        )
        is_in_percent = verdict.header.unit in ("", "%") and verdict.profile.typical < _MAX_AIR
        if verdict.is_open and is_air and is_in_percent and not terms.has("curing", "condition"):
            if (
                not amounts
                or values.isna().mean() > _MAX_GAPS
                or any(v.meaning == "air" for v in verdicts)
            ):
                verdict.revise("result", "the air may be a result, or a part of the mix (air)")
                continue
            verdict.revise("air", "the air may be a part of the mix (air), or not be used (result)")
        if verdict.meaning == "air" and not verdict.profile.is_text:
            in_recipe = values.groupby(row_groups(amounts, values.index)).nunique()
            verdict.is_per_batch = bool(in_recipe.mean() > 1.1)
            verdict.unit = verdict.unit or verdict.header.unit or "%"


def _mark_kinds_of_cement(verdicts: Sequence[Verdict]) -> None:
    """Mark the text inputs that name the type of cement."""
    for verdict in verdicts:
        if verdict.profile.is_text and verdict.is_input and verdict.terms.has(columns.CEMENT):
            verdict.ingredient = Ingredient(verdict.header.text, "cement", "cement", basis=KIND)


def _apply_reading(verdict: Verdict, clue: Clue, reading: Reading, batch: Batch) -> list[Question]:
    """Revise a verdict to the chosen reading, and return any question about its basis."""
    chosen, batching = reading.chosen[clue.name], batch.batching
    # A ratio of materials whose amounts are not known tells nothing of the batch.
    is_idle = chosen in batching.doses and clue.is_ratio and chosen not in batching.water_ratios
    if chosen is None or (is_idle and verdict.kind == "derived"):
        if verdict.meaning == columns.WATER and batching.names("activator"):
            verdict.revise("derived", "it overfills the mixes, so it may be that in the activators")
        elif not verdict.is_settled and verdict.kind != "derived":
            verdict.revise("derived" if clue.is_total else UNCLASSED)
        return []
    rivals = [rival for rival in reading.rivals[clue.name] if rival and rival.measure]
    alike = [rival for rival in rivals if rival.material == chosen.material]
    verdict.ingredient = ingredient = _simplified(chosen, verdict, batching)
    verdict.may_be_absent = len(batching.names(chosen.material_class)) > 1
    # An earlier card's empty unit is kept, so that the rows still match those of stored runs.
    is_as_before = (verdict.is_settled and not verdict.is_confirmed) or verdict.entry is not None
    if chosen.unit != clue.unit and not (is_as_before and chosen.unit == columns.MASS_UNIT):
        verdict.unit = chosen.unit
    doubt = "" if verdict.is_confirmed else _doubt_of_material(verdict, clue, ingredient, rivals)
    if chosen.is_plain and chosen in batching.doses and not (clue.is_ratio or verdict.is_confirmed):
        doubt = doubt or "it gives no amount of its material"
    is_ratio_of_water = chosen in batching.water_ratios or chosen.inverted
    if is_ratio_of_water and not (clue.is_ratio or clue.unit or verdict.entry):
        verdict.ingredient, verdict.unit = replace(chosen, unit=""), ""
        doubt = "" if verdict.is_confirmed else "its values are those of a ratio of water"
        verdict.revise(columns.WATER_BINDER, doubt)
        return []
    if is_ratio_of_water or chosen.stated or not chosen.material:
        verdict.revise(verdict.meaning if verdict.kind == "derived" else "derived", doubt)
    elif not (verdict.is_confirmed and verdict.kind == "derived"):
        verdict.revise(ingredient.material, doubt)
    if verdict.entry:
        return []
    if not clue.is_ratio:
        _doubt_unit(verdict, chosen, alike)
    return (
        []
        if verdict.doubt or verdict.basis
        else _basis_questions(verdict, clue, chosen, alike, batch)
    )


def _simplified(chosen: Ingredient, verdict: Verdict, batching: Batching) -> Ingredient:
    """Return an equivalent ingredient that is easier to check on a card.

    An ``includes`` that covers nothing is dropped, "aggregate" beside sand becomes coarse
    aggregate, and a guessed material whose mass cannot be computed becomes unclassed.
    """
    if chosen.includes and chosen.is_amount and not (chosen.stated or batching.held_by(chosen)):
        chosen = replace(chosen, includes="")
    if chosen.material == AGGREGATE and not chosen.includes and batching.names(_FINE):
        return replace(chosen, material=_COARSE)
    if not (chosen.measure or verdict.terms.materials or verdict.is_confirmed):
        return replace(chosen, material=UNCLASSED, material_class=UNCLASSED)
    return chosen


def _typed(unit: str) -> str:
    """Return a unit as a user would type it, with 3 for ³."""
    return unit.replace("³", "3")


def _doubt_of_material(
    verdict: Verdict, clue: Clue, chosen: Ingredient, rivals: Sequence[Ingredient]
) -> str:
    """Return the reason to ask what a column is; empty if its header and values agree."""
    if chosen.stated:
        is_named_so = clue.is_total or clue.is_ratio or chosen.share_of
        return "" if is_named_so else "it is the sum of other columns, and no material of its own"
    if not chosen.measure or not verdict.profile.values.any():
        return "" if verdict.terms.meanings - {"filler"} else verdict.doubt
    if clue.is_total and not clue.is_ratio and chosen.group == BINDER and chosen.material:
        return "the material of this binder is not named: it may be cement, or an addition"
    if "air" in (chosen.material, *verdict.terms.options):
        return verdict.doubt
    if clue.is_ratio and "addition" in clue.materials and "admixture" in clue.materials:
        return UNKNOWN_MATERIAL
    if not (clue.is_ratio or clue.is_total) and (doubt := doubt_of_name(verdict)):
        return doubt
    materials = dict.fromkeys(one.material for one in [chosen, *rivals] if one.material)
    if chosen.material and not (chosen.is_plain or clue.is_ratio):
        materials[min(clue.materials, key=clue.materials.__getitem__)] = None  # Its usual meaning.
    if len(materials) > 1:
        return f"it may be {' or '.join(materials).replace('_', ' ')}"
    return verdict.doubt


def _doubt_unit(verdict: Verdict, chosen: Ingredient, alike: Sequence[Ingredient]) -> None:
    """Mark a verdict's unit as doubtful if a rival reading has another.

    ``alike`` are the rival readings that have the same material.
    """
    other = next((rival.unit for rival in alike if rival.unit != chosen.unit), None)
    if chosen.unit and other:
        doubts = [verdict.doubt, f"it may be in {chosen.unit} or {other}"]
        verdict.doubt, verdict.doubts_unit = "; ".join(filter(None, doubts)), True
        verdict.unit = chosen.unit


def _doubt_bare_amounts(verdicts: Sequence[Verdict]) -> None:
    """Mark the amounts that have no unit as doubtful, if other columns' units are converted."""
    if all(unit_of(verdict.header.unit).factor == 1 for verdict in verdicts):
        return
    for verdict in verdicts:
        is_bare = verdict.ingredient and verdict.ingredient.is_amount and not verdict.header.unit
        if is_bare and not (verdict.is_confirmed or verdict.doubts_unit):
            verdict.doubt = verdict.doubt or "it has no unit, where the others have theirs"
            verdict.doubts_unit = True


def _basis_questions(
    verdict: Verdict, clue: Clue, chosen: Ingredient, alike: Sequence[Ingredient], batch: Batch
) -> list[Question]:
    """Return a question on what a column is a share of, or what it includes, if in doubt."""
    if chosen.stated:
        return _ask_if_it_disagrees(verdict, clue, chosen, batch)
    by_basis = {one.basis: one for one in [chosen, *alike]}
    # Only a cement that stays as it is can have had an addition put on top of it.
    is_replaced = any(part.includes == "replacements" for part in batch.batching.parts)
    if len(by_basis) > 1 and (chosen.material_class != "addition" or is_replaced):
        choices = by_basis | {chosen.basis: chosen}
    else:
        same = (one for one in [chosen, *alike] if one.basis == chosen.basis and not one.stated)
        choices = {_WORDS_FOR_INCLUDES[one.includes]: one for one in same}
    if len(choices) < 2:
        return []
    readings = "; or ".join(map(_described, choices.values()))
    return [_question(verdict, f"'{clue.name}' may be {readings}", list(choices))]


def _ask_if_it_disagrees(
    verdict: Verdict, clue: Clue, stated: Ingredient, batch: Batch
) -> list[Question]:
    """Return a question about a redundant input that contradicts the amounts in many rows."""
    if stated.material_class not in BULK_CLASSES or stated not in batch.batching.statements:
        return []
    if (share := disagreeing(batch, stated).mean()) <= _MAX_DISAGREEING:
        return []
    reason = (
        f"'{clue.name}' disagrees with the amounts in {share:.0%} of the rows, so check how each "
        f"column is read. It is taken for {stated}"
    )
    of_total = [_WORDS_FOR_INCLUDES["group"], _WORDS_FOR_INCLUDES[""]]
    choices = list(dict.fromkeys([stated.basis, *clue.bases])) if stated.share_of else of_total
    return [_question(verdict, reason, choices)]


def _described(ingredient: Ingredient) -> str:
    is_bare = str(ingredient) == ingredient.material
    return f"the {ingredient} that is in the mix" if is_bare else str(ingredient)


def _question(verdict: Verdict, reason: str, choices: Sequence[str]) -> Question:
    place = verdict.profile.place
    return Question("basis", verdict.header.text, reason, choices[0], tuple(choices), place)
