"""Write the sentences of a design's summary, and gather its notes."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from concrete_bench.design.footprints import FOOTPRINTS, LEAST_CO2
from concrete_bench.design.problem import ASSURED, Problem
from concrete_bench.design.rules.rule import is_feasible
from concrete_bench.design.search.choosing import MEASURED, MEETS, Selection
from concrete_bench.design.search.evolution import Pool
from concrete_bench.notes import Note, Remedy

# A smaller saving is noise: another seed moves a design's CO₂ by about this share.
_WORTH_CHANGING = 0.02


def describe_recommendation(problem: Problem, choice: Selection) -> Iterator[str]:
    """Yield the required strength, and the recommended mix's footprint and assured strength."""
    assured, footprint = choice.mixes.measures[ASSURED].iloc[0], _footprint(problem, choice.mixes)
    yield f"Required: {_requirement(problem)}."
    footprint_and = f"{footprint} and " if footprint else ""
    yield (
        f"The recommended mix has {footprint_and}an assured strength of "
        f"{assured:.1f} MPa, which is the model's one-sided {100 * problem.request.confidence:g}% "
        "lower bound."
    )


def describe_stand_ins(problem: Problem, choice: Selection) -> Iterator[str]:
    """Yield a sentence on whether the recommended mix depends on any assumed CO₂ factor.

    A factor is assumed for an ingredient that has none. If there is no such, nothing is yielded.
    """
    if not problem.stand_ins or problem.objective != FOOTPRINTS["co2"]:
        return
    ingredients, tried = problem.ingredients, choice.tried
    least = tried.measures[LEAST_CO2].where(is_feasible(problem.rules, tried.measures))
    rival, own = tried.take([int(least.idxmin())]), choice.mixes.measures[LEAST_CO2].iloc[0]
    theirs, ours = (pool.amounts(ingredients).iloc[0] for pool in (rival, choice.mixes))
    listed = ", ".join(map(ingredients.label, problem.stand_ins))
    saving = 1 - least.min() / own
    if saving < _WORTH_CHANGING:
        yield (
            f"A lower CO₂ factor for {listed} would not change the mix. At 0, it has {own:.4g} "
            f"{problem.footprints.unit('co2')}."
        )
        return
    most = (theirs - ours)[problem.stand_ins].idxmax()
    yield Note(
        f"A lower CO₂ factor for {listed} would change the mix. At 0, one with {theirs[most]:.3g} "
        f"kg/m³ of {ingredients.label(most)} has {saving:.0%} less CO₂.",
        "stand_in_factor",
        remedies=[Remedy("Give yours", {"co2": None})],
    )


def describe_trials(problem: Problem, seeks_saving: bool, count: int) -> Iterator[str]:
    """Yield the required strength, and what the trials were chosen for."""
    yield f"Required: {_requirement(problem)}."
    aim = (
        f"the {problem.objective} that each may save" if seeks_saving else "how strong each may be"
    )
    if cast := problem.predictor.tested.in_file.cast_specimen:
        yield f"The sheet is for results on {cast} specimens. Convert them on import."
    yield f"These {count} trial(s) are chosen for {aim}, and to differ from one another."


def describe_binding_rules(rules: pd.DataFrame, is_a_blend: bool) -> str:
    """Return a sentence that names the binding rules of a ``rules_table``."""
    binding = rules.loc[rules["binds"], "rule"].drop_duplicates()
    if len(binding):
        return f"What binds: {'; '.join(binding)}."
    reach = "blend of the tested mixes" if is_a_blend else "other candidate that keeps the rules"
    return f"No rule binds: no {reach} was found to do better."


def describe_best_tested(
    problem: Problem, tested: Pool, best: Pool, names: list[str]
) -> Iterator[str]:
    """Yield what the best tested mix reached, and any rule that it would break as a design."""
    if not names:
        if not tested.measures[MEETS].any():
            yield "No tested mix is known to meet the request."
        return
    footprint, result = _footprint(problem, best), best.measures[MEASURED].iloc[0]
    with_footprint = f" with {footprint}" if footprint else ""
    level = " at the present level" if problem.predictor.result.record.production_changes else ""
    yield (
        f"The best tested mix that met the request is {names[0]}: it reached {result:.1f} MPa"
        f"{level}{with_footprint}."
    )
    if not problem.request.trials:
        measures = problem.measure(problem.conditions.apply_to(best.X))
        broken = [rule for rule in problem.rules if rule.violation(measures).any()]
        values = [f"its {r.name} is {measures[r.name].item():.4g} {r.unit}".strip() for r in broken]
        if values:
            yield f"It would not do as a design: {', and '.join(values)}."


def notes(problem: Problem) -> Iterator[str]:
    """Yield every note that goes with a design. A note may come twice."""
    predictor, request = problem.predictor, problem.request
    for source in filter(None, [predictor, problem.slump]):
        yield from source.cautions
    yield from predictor.laboratory.notes()
    if problem.slump:
        yield Note(f"The slump is predicted by {problem.slump.result.name}.", "slump_run")
    if problem.has_amounts and problem.ingredients.of("cement"):
        yield from problem.counted.statements()
    yield from problem.notes
    rows = predictor.tested
    kinds, given = rows.description.kinds, {*problem.conditions.values, *problem.levels}
    given |= {rule.name for rule in problem.asked_rules if rule.sense == "exactly"}
    free = [n for n in rows.X if kinds[n] == "property" and rows.X[n].nunique() > 1]
    if free := [name for name in free if name not in given]:
        remedy = Remedy("If you cannot, give yours", {"fix": None})
        yield Note(f"The design also chooses {', '.join(free)}.", "free_inputs", remedies=[remedy])
    calibration = predictor.laboratory.calibration
    if calibration and not request.trials:
        method = calibration.method(request.confidence)
        yield Note(f"The lower bound comes {method}.", "lower_bound_method")
        message = "This is a proposal for trial batches, with the materials that were tested."
        yield Note(message, "needs_trial_batches")


def _requirement(problem: Problem) -> str:
    conditions, rule = problem.conditions, problem.strength
    when = f" at {conditions.age:g} days" if conditions.age else ""
    specimen = f" on {conditions.specimen} specimens" if conditions.specimen else ""
    laboratory = problem.predictor.laboratory
    where = f", in the laboratory of {laboratory.study}" if laboratory.is_one_of_several else ""
    where = ", in a new laboratory" if laboratory.is_new else where
    return f"a mean of {rule.limit:.4g} {rule.unit}{when}{specimen}{where}"


def _footprint(problem: Problem, mix: Pool) -> str:
    """Return the first mix's footprint with its unit, or "" if it is not known."""
    footprint = problem.request.minimise if problem.objective else "co2"
    value = mix.measures[FOOTPRINTS[footprint]].iloc[0]
    return f"{value:.4g} {problem.footprints.unit(footprint)}" if np.isfinite(value) else ""
