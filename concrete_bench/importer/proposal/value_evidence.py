"""Revise the verdicts on columns from their values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
import pandas as pd

from concrete_bench import columns
from concrete_bench.concrete.properties import STRENGTHS
from concrete_bench.concrete.relations import Kind
from concrete_bench.errors import UserError
from concrete_bench.importer.headers import MATERIALS, parse_header
from concrete_bench.importer.proposal.verdicts import Verdict, having, row_groups
from concrete_bench.importer.vocabulary import find_unit

# A column changes with age if grouping by it leaves at most this share of the age series intact.
_SERIES_LEFT = 0.35
_FEW_LEVELS = 8
_RESULT_CORRELATION = 0.8
# As a share of an ingredient's greatest amount: how far a plant's batches stray from their recipe.
_BATCHING_TOLERANCE = 0.05
_ROOM, _HEATED = (18, 30), 60

# The coefficient of variation beyond which specimens are hardly of one batch.
_REPLICATE_SCATTER = 0.12
_MAX_UNITS = 8


@dataclass(frozen=True, eq=False)
class _ValueContext:
    """What is already known of the table, against which a column's values are judged."""

    #: Each row's recipe number, from the columns that surely describe the mix.
    recipe: pd.Series
    ages: pd.Series | None
    target: pd.Series
    #: The position of the last such column, and that of the first age or result.
    end_of_mix: float
    first_test: int
    #: The positions between two results, or between the mix and a result that is no target.
    among_results: set[int]


def weigh_values(verdicts: Sequence[Verdict]) -> None:
    """Revise the unsettled verdicts by how their values vary with recipe, age and target."""
    target = having(verdicts, "target", *STRENGTHS)[0].profile.values
    for verdict in verdicts:
        if verdict.is_open and verdict.is_input and _is_near_target(verdict.profile.values, target):
            verdict.revise("result", "its values are all but those of the strength")
    named = having(verdicts, *columns.INGREDIENTS, columns.WATER_BINDER)
    named += [v for v in having(verdicts, "derived") if v.terms.has("water_cement")]
    if named and not having(verdicts, columns.CEMENT):
        # With no amount of cement, the recipe is in shares and ratios.
        shares = [v for v in having(verdicts, "ingredient") if v.terms.materials]
        named += [v for v in (*shares, *having(verdicts, "derived")) if not v.doubt]
    clear = [v for v in verdicts if v.role == "input" and not (v.doubt or v.terms.unknown)]
    later = [v for v in verdicts if v.kind == "result" or v.meaning == columns.AGE]
    results = {verdict.profile.position for verdict in verdicts if verdict.kind == "result"}
    mix = [verdict.profile.position for verdict in having(verdicts, *columns.INGREDIENTS) or clear]
    tests = [verdict.profile.position for verdict in verdicts if verdict.meaning == "result"]
    table = _ValueContext(
        among_results={at + 1 for at in results if at + 2 in results}
        | {at - 1 for at in tests if at - 1 > max(mix, default=np.inf)},
        recipe=row_groups(named or clear, target.index),
        ages=next((verdict.profile.values for verdict in having(verdicts, columns.AGE)), None),
        target=target,
        end_of_mix=max(mix, default=np.inf),
        first_test=min(verdict.profile.position for verdict in later),
    )
    for verdict in verdicts:
        if verdict.is_settled or verdict in named or verdict.profile.is_empty:
            continue
        if verdict.meaning == "label" and _is_study_id(verdict, verdicts, table):
            verdict.revise("study", "each of its values spans a block of mixes, as a study does")
        elif verdict.profile.is_text:
            _weigh_text(verdict, verdicts, table.recipe, target)
        elif verdict.meaning in get_args(Kind) and (verdict.doubt or verdict.is_input):
            _weigh_numbers(verdict, table)
        elif verdict.meaning == "result" and verdict.terms.unknown and not verdict.header.strength:
            _doubt_result(verdict, table)
        if verdict.profile.is_constant and verdict.meaning in get_args(Kind):
            verdict.doubt = ""  # Whatever it is, it changes no score.
    if not (having(verdicts, "ingredient", columns.AGE) or named):
        for verdict in having(verdicts, "result"):
            if verdict.is_open and verdict.terms.has("non_destructive"):
                verdict.revise(
                    "property", "with no mix given, it may be what predicts the strength"
                )
    _keep_one_of_each(verdicts)


def place_unknown_numbers(verdicts: Sequence[Verdict]) -> None:
    """Propose a meaning for each supposed ingredient that turned out not to be in the batch."""
    parts = [v for v in verdicts if v.ingredient and v.role == "input"]
    for verdict in having(verdicts, "ingredient"):
        if verdict.ingredient or not verdict.is_open:
            continue
        values = verdict.profile.values
        recipe = row_groups(parts, values.index)
        varies_in_recipe = recipe.nunique() > 2 and values.groupby(recipe).nunique().mean() > 1.3
        if _is_mostly_unique(values):
            counts_up = values.is_monotonic_increasing and (values % 1 == 0).all()
            meaning = "label" if counts_up else "result"
        else:
            meaning = "condition" if varies_in_recipe else "property"
        doubt = "its name is not known, and its values are no part of the batch"
        verdict.revise(meaning, "" if verdict.profile.is_constant else doubt)


def find_named_recipes(verdicts: Sequence[Verdict]) -> None:
    """Mark a column of labels as the mix, if the rows of each label have nearly equal amounts.

    Batches of one named recipe are one mix, though each was weighed a little differently.
    """
    amounts = [v for v in verdicts if v.ingredient and v.role == "input" and not v.profile.is_text]
    others = [v for v in verdicts if v.role == "input" and v not in amounts and v.kind != "derived"]
    if not amounts or having(verdicts, "mix"):
        return
    weights = pd.concat([v.profile.values.fillna(0) for v in amounts], axis=1, ignore_index=True)
    labels = [
        v for v in having(verdicts, "label") if not v.is_settled and v.profile.values.notna().all()
    ]
    for verdict in sorted(labels, key=lambda verdict: len(verdict.profile.levels)):
        names = verdict.profile.values
        usual = weights.groupby(names).transform("median")
        is_alike = ((weights - usual).abs() <= _BATCHING_TOLERANCE * weights.max()).all(axis=1)
        is_one_kind = row_groups(others, names.index).groupby(names).nunique().max() == 1
        is_joining = 1 < names.nunique() < len(weights.drop_duplicates()) / 2
        if is_joining and is_one_kind and is_alike.mean() >= 0.95:
            verdict.revise("mix")
            return


def _weigh_numbers(verdict: Verdict, table: _ValueContext) -> None:
    """Revise a numeric column whose values behave like a result or a condition."""
    values, recipes = verdict.profile.values, table.recipe.nunique()
    is_stepped = _is_stepped(values)
    if verdict.is_input and not is_stepped and _follows_the_strength(verdict, table):
        verdict.revise("result", "it follows the strength, even within one recipe")
    elif table.ages is not None and _changes_with_age(values, table.recipe, table.ages):
        if verdict.role == "input" and (verdict.doubt or recipes > 2):
            meaning = "condition" if is_stepped else "result"
            verdict.revise(meaning, "it changes with age within one recipe, as no ingredient does")
        elif verdict.meaning == "result" and verdict.terms.has("measure"):
            verdict.doubt = ""
    elif (
        verdict.is_unknown
        and _is_mostly_unique(values)
        and verdict.profile.position in table.among_results
    ):
        verdict.revise("result", "it stands among the results")
    elif verdict.terms.has("dimension") and verdict.meaning == "condition":
        if not is_stepped and values.std() < 0.03 * values.mean():
            verdict.revise("result", "it seems to be measured on each specimen")
    elif verdict.is_unknown and not is_stepped and values.count() > 9:
        _weigh_unknown_measurements(verdict, table)
    elif verdict.is_input and _looks_measured(verdict, table):
        is_set = verdict.role == "condition" and not verdict.terms.unknown
        is_of_material = verdict.terms.has(*MATERIALS) and not verdict.terms.unknown
        meaning = verdict.meaning if is_set or is_of_material else "result"
        verdict.revise(meaning, "it differs in nearly every row, as a measurement does")
    elif verdict.is_unknown and verdict.is_input and not verdict.header.unit:
        is_crossed = values.groupby(table.recipe).nunique().mean() > 1.5 and recipes > 2
        if _ROOM[0] <= values.min() <= _ROOM[1] and (values.max() >= _HEATED or is_crossed):
            verdict.revise("condition", "its values look like temperatures")
        elif is_crossed and (values.min() > _ROOM[1] or _are_cycles(values)):
            verdict.revise("condition", "each recipe is tested at several of its values")


def _weigh_unknown_measurements(verdict: Verdict, table: _ValueContext) -> None:
    """Revise a many-valued column of unknown name that looks like a counter or a result."""
    values, position = verdict.profile.values, verdict.profile.position
    likeness = abs(values.corr(table.target))
    is_whole = (values.dropna() % 1 == 0).all()
    if is_whole and values.is_monotonic_increasing and values.diff().median() <= 1:
        verdict.revise("label", "it counts upwards, as a row's or a mix's number does")
    elif values.nunique() > 1.5 * table.recipe.nunique() > 3 and values.min() != 0:
        verdict.revise("result", "it has many values, even within one recipe")
    elif _looks_measured(verdict, table) or (
        position > table.end_of_mix and _is_mostly_unique(values) and likeness > _RESULT_CORRELATION
    ):
        verdict.revise("result", "it stands after the mix, and differs in nearly every row")


def _is_study_id(verdict: Verdict, verdicts: Sequence[Verdict], table: _ValueContext) -> bool:
    """Return whether a column called ID numbers blocks of several mixes, as a paper's would."""
    values = verdict.profile.values.ffill()
    if verdict.header.name.casefold() != "id" or having(verdicts, "study"):
        return False
    is_in_blocks = (values != values.shift()).sum() == values.nunique() > 1
    return is_in_blocks and table.recipe.groupby(values).nunique().mean() > 1.5


def _follows_the_strength(verdict: Verdict, table: _ValueContext) -> bool:
    """Return whether a supposed input looks measured, and correlates strongly with the target."""
    values = verdict.profile.values
    varies_in_recipe = values.nunique() > 1.5 * table.recipe.nunique() > 3
    is_among_results = verdict.profile.position in table.among_results
    is_material = verdict.terms.has(*MATERIALS) and not verdict.terms.options
    is_set = values.min() == 0 or verdict.header.standard_unit in (columns.AGE_UNIT, "°C", "°F")
    is_suspect = (varies_in_recipe or is_among_results) and not (is_material or is_set)
    return is_suspect and values.count() > 9 and abs(values.corr(table.target)) > 0.7


def _are_cycles(values: pd.Series) -> bool:
    """Return whether values look like counts of cycles, which take larger steps than doses in %."""
    return values.max() >= 100 and bool((values.dropna() % 25 == 0).all())


def _looks_measured(verdict: Verdict, table: _ValueContext) -> bool:
    """Return whether a column stands after the mix and its age or results, and seldom repeats."""
    values = verdict.profile.values
    is_past = table.end_of_mix < table.first_test < verdict.profile.position
    return is_past and values.count() > 9 and values.nunique() > 0.6 * values.count()


def _is_near_target(values: pd.Series, target: pd.Series) -> bool:
    """Return whether a column's values are nearly equal to the target's, row by row."""
    gaps = (values / target.where(target > 0) - 1).abs().dropna()
    return len(gaps) > 5 and gaps.quantile(0.9) < 0.12 and values.nunique() > 3


def _doubt_result(verdict: Verdict, table: _ValueContext) -> None:
    """Question a column whose header names a test, if it has few values or stands among the inputs.

    One known word, as in "shrinkage reducer", does not make a column a result.
    """
    values = verdict.profile.values
    if _is_stepped(values) and values.count() > 9:
        verdict.revise(
            "ingredient" if values.min() == 0 else "condition",
            "it names a test, but has only a few values",
        )
    elif verdict.profile.position < table.end_of_mix:
        verdict.doubt = "it names a test, but stands among the inputs"


def _is_mostly_unique(values: pd.Series) -> bool:
    """Return whether values seldom repeat and are never zero, as measurements are.

    A dose, in contrast, is sometimes zero.
    """
    return values.count() > 5 and values.nunique() > 0.8 * values.count() and values.min() != 0


def _is_stepped(values: pd.Series) -> bool:
    """Return whether a column has only a few levels, as a factor that was chosen has."""
    return values.nunique() <= max(_FEW_LEVELS / 2, min(_FEW_LEVELS, len(values) / 4))


def _changes_with_age(values: pd.Series, recipe: pd.Series, ages: pd.Series) -> bool:
    """Return whether a column's value differs between the ages of one recipe."""

    def share_in_series(*keys: pd.Series) -> float:
        return float((ages.groupby(list(keys)).transform("nunique") > 1).mean())

    whole = share_in_series(recipe)
    return (
        whole >= 0.3 and share_in_series(recipe, values.ffill().fillna(0)) <= _SERIES_LEFT * whole
    )


def _weigh_text(
    verdict: Verdict, verdicts: Sequence[Verdict], recipe: pd.Series, target: pd.Series
) -> None:
    """Revise a text column that bins the target, only labels rows, or tells equal rows apart."""
    _refuse_mixed_units(verdict)
    values, levels = verdict.profile.values, len(verdict.profile.levels)
    if verdict.meaning == "property" and levels > 1:
        ranges = target.groupby(values).agg(["min", "max"]).dropna().sort_values("min")
        is_binned = (ranges["min"].to_numpy()[1:] >= ranges["max"].to_numpy()[:-1]).all()
        is_of_concrete = verdict.is_unknown or verdict.terms.only("category", "label", "specimen")
        varies_in_recipe = (values.groupby(recipe).nunique() > 1).any() and recipe.nunique() > 2
        if is_of_concrete and is_binned and target.count() >= 5 * levels:
            meaning = "result" if varies_in_recipe or verdict.is_unknown else "property"
            verdict.revise(meaning, "its values cut the strengths into classes")
        elif is_of_concrete and levels >= 0.8 * recipe.nunique() >= 4 and not varies_in_recipe:
            verdict.revise("label", "it has another value for nearly every recipe")
        elif verdict.is_unknown and varies_in_recipe and not _is_balanced(values, recipe):
            verdict.revise("label", "it varies within a recipe, and to no plan")
    elif verdict.meaning == "label" and verdict.terms.has("label") and not verdict.profile.is_date:
        _weigh_label(verdict, verdicts, target)


def _keep_one_of_each(verdicts: Sequence[Verdict]) -> None:
    """Leave one column each for the study, the specimen and the test, and revise the others."""
    _keep_one_study(verdicts)
    for name in (columns.SPECIMEN, "test"):
        for verdict in sorted(having(verdicts, name), key=lambda v: not v.is_settled)[1:]:
            if not verdict.is_settled:
                verdict.revise("condition", f"another column also names the {name}")


def _refuse_mixed_units(verdict: Verdict) -> None:
    """Raise UserError if a text column lists several units of strength."""
    units = {find_unit(level) for level in verdict.profile.levels[:_MAX_UNITS]}
    stresses = sorted(u.symbol for u in units if u and u.standard == columns.STRENGTH_UNIT)
    if len(stresses) > 1:
        raise UserError(
            f"The column '{verdict.header.text}' gives the strengths in {' and '.join(stresses)}. "
            "Convert them to one unit, or write each with its unit, as in 4000 psi.",
            code="mixed_units",
        )


def _weigh_label(verdict: Verdict, verdicts: Sequence[Verdict], target: pd.Series) -> None:
    """Question a column of labels that differs between rows with equal inputs.

    It may record a condition, such as the curing, that the model should have as an input.
    """
    values = verdict.profile.values.ffill()
    tests = row_groups([other for other in verdicts if other.is_input], values.index)
    is_repeated = not verdict.profile.is_varied and values.value_counts().min() > 1
    if not is_repeated or values.groupby(tests).nunique().mean() < 1.5:
        return
    levels = [parse_header(level).terms for level in verdict.profile.levels]
    recipes = row_groups([other for other in verdicts if other.role == "input"], values.index)
    has_one_recipe_each = (recipes.groupby(values).nunique() == 1).all()
    names_mixes = has_one_recipe_each and not verdict.terms.has("specimen")
    scatter = (target.groupby(tests).std() / target.groupby(tests).mean()).median()
    if sum(terms.has("curing", "condition") for terms in levels) > len(levels) / 2:
        meaning = "condition"
    elif sum(terms.has(*MATERIALS) for terms in levels) >= len(levels) / 2 or recipes.nunique() < 2:
        meaning = "property"
    elif names_mixes or scatter > _REPLICATE_SCATTER:
        meaning = "label"
    else:
        return
    verdict.revise(meaning, "it may be all that tells some rows apart (property or condition)")


def _is_balanced(values: pd.Series, recipe: pd.Series) -> bool:
    """Return whether most recipes have their values equally often, as in a planned experiment."""
    counts = values.groupby(recipe).value_counts()
    return bool((counts.groupby(level=0).nunique() == 1).mean() > 0.7)


def _keep_one_study(verdicts: Sequence[Verdict]) -> None:
    """Keep the likeliest column of studies, and make the others labels or properties."""

    def preference(verdict: Verdict) -> tuple[bool, bool, bool]:
        return verdict.is_settled, not verdict.doubt, verdict.terms.has("study")

    studies = [verdict for verdict in having(verdicts, "study") if not verdict.profile.is_empty]
    for verdict in having(verdicts, "study"):
        if not verdict.is_settled and verdict is not max(studies, key=preference, default=None):
            is_material = verdict.terms.has("source") and verdict.doubt
            verdict.revise(
                "property" if is_material else "label", verdict.doubt if is_material else ""
            )
