"""Find the runs that a design needs, and refuse those that cannot support one."""

from __future__ import annotations

import os
from collections.abc import Sequence

import numpy as np
import pandas as pd

from concrete_bench import columns
from concrete_bench.columns import STRENGTH_UNIT
from concrete_bench.concrete.materials import UNCLASSED
from concrete_bench.concrete.properties import COMPRESSIVE
from concrete_bench.core.comparison.lookup import runs_called
from concrete_bench.core.evaluation.intervals import FEWEST_MIXES
from concrete_bench.core.interfaces import Dataset
from concrete_bench.core.registry import registry
from concrete_bench.core.store.result import Result
from concrete_bench.core.store.staleness import Outcome
from concrete_bench.core.store.store import Store
from concrete_bench.design.conditions import condition_names, has_levels
from concrete_bench.design.ingredients import Ingredients
from concrete_bench.errors import UserError
from concrete_bench.importer.card import read_card
from concrete_bench.importer.card_dataset import own_card
from concrete_bench.notes import Remedy
from concrete_bench.prediction.laboratory import Laboratory

#: The least skill score: the share of the variance among mixes of one age that a model explains.
LEAST_SKILL = 0.1
MORE_TRIALS = Remedy("More tests may help, and a design can propose them", {"trials": 4})
_ADVISED_MODEL, _ADVISED_VALIDATOR = "monotone", "by_mix"


def check_strength(result: Result) -> None:
    """Raise UserError unless the run predicts a strength in MPa."""
    if result.data.unit != columns.STRENGTH_UNIT or result.data.target_property.name == "modulus":
        raise UserError(
            f"{result.name} predicts {result.data.label(result.data.target)}, and a design starts "
            "from a strength in MPa.",
            _new_run("Name a run for strength, or make one", result),
            code="not_a_strength",
        )


def check_amounts(ingredients: Ingredients, result: Result) -> None:
    """Raise UserError if the rows give no whole batch, or a column's meaning is in doubt."""
    data, batching = result.data, ingredients.batching
    doubts = {i.name: i.doubt for i in batching.ingredients if i.doubt}
    if is_earlier := bool(data.card_columns) and not any(c.get("basis") for c in data.card_columns):
        unclassed = (n for n in ingredients.names if batching[n].material_class == UNCLASSED)
        doubts |= dict.fromkeys(unclassed, "its material is not known")
    if doubts:
        name = next(iter(doubts))
        problem = f"A design needs to know what '{data.header(name)}' is, and {doubts[name]}."
    elif ingredients.lacking:
        problem = (
            f"A design needs a whole recipe, and {data.name} has none, as {ingredients.lacking}."
        )
    else:
        return
    if not data.card_columns:
        advice = "Give Data its materials and units, or import the table's file, which asks"
        remedy = Remedy(advice)
    elif is_earlier:
        remedy = reimport("Its card has no materials. Bring it up to date", result, "")
    else:
        remedy = reimport("Add that to its file, or correct a column", result, "WHAT", "HEADER")
    raise UserError(problem, remedy, _rerun("Then run a model on it", result), code="no_recipe")


def check_model(laboratory: Laboratory) -> None:
    """Raise UserError unless the run has a lower bound for new mixes there, and enough skill."""
    result, calibration = laboratory.result, laboratory.calibration
    name, data = result.name, result.data
    if data.mix_count < FEWEST_MIXES:
        raise UserError(
            f"{name} has no intervals, which need {FEWEST_MIXES} mixes.",
            MORE_TRIALS,
            code="too_few_mixes",
        )
    kinds = data.description.kinds
    unseen = [n for n in result.spec.drop if kinds[n] != "derived" and data.X[n].nunique() > 1]
    if result.record.seen_mix_share:
        cause = "was tested on mixes that it had seen, so its error on a new one is not known"
    elif laboratory.is_unallowed_for:
        cause = "was stored by a release whose bounds did not allow for how laboratories differ"
    elif calibration is None and laboratory.is_new and result.record.calibration:
        raise UserError(
            laboratory.why_no_intervals().after("No bound holds for a new laboratory: ")
        )
    elif calibration is None or calibration.shortfalls is None:
        cause = "has no intervals to take a lower bound from"
    elif unseen:
        cause = f"was fitted without {', '.join(unseen)}, so it cannot see what they do"
    else:
        cause = ""
    if cause:
        raise UserError(
            f"{name} {cause}.",
            _rerun("Make another run, and design with that", result),
            code="unsuitable_run",
        )
    if (share := skill(result)) < LEAST_SKILL:
        remedies = [MORE_TRIALS]
        if result.spec.model.name != _ADVISED_MODEL:
            remedies.insert(0, _rerun("Try another model", result))
        raise UserError(
            f"{name} has no skill on unseen mixes: it explains {max(share, 0):.0%} of how those of "
            f"one age differ, and a design needs {LEAST_SKILL:.0%}.",
            *remedies,
            code="no_skill",
        )


def skill(result: Result) -> float:
    """Return the skill score, 1 − SSE / SSE₀, of the run's held-out predictions.

    The baseline is the mean of the other mixes at the same age and conditions. Age alone explains
    much of a table's strength, and says nothing about which mix to cast.
    """
    data, held_out = result.data, result.predictions
    alike = [pd.Series(0, data.X.index)]
    for name, values in data.X[condition_names(data)].items():
        if has_levels(values):
            alike.append(values)
        elif name == columns.AGE:
            alike.append(_by_half_octave(values))
    group, own = (
        data.y.groupby(alike, dropna=False),
        data.y.groupby([*alike, data.mix], dropna=False),
    )
    others = group.transform("size") - own.transform("size")
    baseline = (
        (group.transform("sum") - own.transform("sum")) / others.where(others > 0)
    ).to_numpy()
    baseline_errors = baseline[held_out["row"]] - held_out["observed"]
    errors = (held_out["predicted"] - held_out["observed"])[baseline_errors.notna()]
    spread = (baseline_errors**2).sum()
    return float(1 - (errors**2).sum() / spread) if spread > 0 else 0.0


def _by_half_octave(ages: pd.Series) -> pd.Series:
    """Bin ages on a logarithmic scale, with two bins for each doubling."""
    return np.round(2 * np.log2(ages.clip(lower=0.01)))


def reimport(advice: str, result: Result, meaning: str, *headers: str) -> Remedy:
    """Return the remedy that gives columns of the run's table another meaning."""
    table, changes = result.spec.dataset.name, dict.fromkeys(headers, meaning)
    if headers and not result.data.card_columns:
        return Remedy(f"{advice}, as in Data(..., materials={changes})")
    card = own_card(table)
    file = os.path.normpath(card.parent / read_card(card).file) if card.is_file() else ""
    settings = {"name": table, "update": True} | ({"column": changes} if changes else {})
    return Remedy(advice, settings, "import", file)


def _new_run(advice: str, beside: Result, target: str | None = None) -> Remedy:
    """Return the remedy of running the advised model and validator on another run's table."""
    chosen = {"dataset": beside.spec.dataset.name} | ({"dataset.target": target} if target else {})
    chosen |= {"model": _ADVISED_MODEL, "validator": _ADVISED_VALIDATOR}
    return Remedy(advice, chosen | Store(beside.folder.parents[1]).command_settings, "run")


def _rerun(advice: str, result: Result) -> Remedy:
    return _new_run(advice, result, result.spec.dataset.options.get("target"))


def strength_runs(run: str, outcomes: Sequence[Outcome]) -> Sequence[Outcome]:
    """Return the runs for compressive strength, or all runs if ``run`` names none of those."""
    results = [outcome for outcome in outcomes if isinstance(outcome, Result)]
    others = {
        result.spec.dataset.model_dump_json()
        for result in results
        if not (result.data.unit == STRENGTH_UNIT and result.data.target_property is COMPRESSIVE)
    }
    among = [o for o in outcomes if o.request.spec.dataset.model_dump_json() not in others]
    return among if (among if run == "best" else runs_called(run, among)) else outcomes


def slump_runs(strength: Result, is_named: bool, outcomes: Sequence[Outcome]) -> Sequence[Outcome]:
    """Return the runs that may predict the slump of the mixes of the ``strength`` run.

    They are on the same table, for another target. That must be slump, unless the user has named
    the run. Raise UserError if there is none.
    """
    table = strength.spec.dataset.name
    results = [o for o in outcomes if isinstance(o, Result) and o.spec.dataset.name == table]
    results = [result for result in results if result.data.target != strength.data.target]
    found = [
        result for result in results if is_named or result.data.target_property.name == "slump"
    ]
    if not found:
        raise UserError(
            f"No run predicts the slump of {table}.",
            _slump_run_remedy(strength),
            code="no_slump_run",
        )
    return found


def is_slump(name: str) -> bool:
    """Guess from its name whether a target or a column is the slump."""
    return "slump" in name.casefold()


def _slump_run_remedy(strength: Result) -> Remedy:
    table, plugins = strength.spec.dataset.name, registry()
    is_at_hand = table in plugins.names(Dataset)
    targets = plugins.find(Dataset, table).about().targets if is_at_hand else ()
    if target := next(filter(is_slump, targets), ""):
        return _new_run("Make one", strength, target)
    header = next(filter(is_slump, strength.data.in_file.other_headers), "HEADER")
    advice = "If its file has slumps, first make them a target, and run a model on that"
    return reimport(advice, strength, "target", header)
