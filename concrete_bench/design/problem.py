"""The optimisation problem of a design: its rules, and the measures that they limit.

A *measure* is any number that is computed for a mix, such as its w/c, CO₂ or assured strength.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from concrete_bench import columns
from concrete_bench.arrays import Ints
from concrete_bench.concrete.materials import read_materials
from concrete_bench.concrete.properties import COMPRESSIVE
from concrete_bench.concrete.quantities import VOLUME
from concrete_bench.design import preconditions
from concrete_bench.design.conditions import checked_age, choose_conditions
from concrete_bench.design.footprints import FOOTPRINTS, LEAST_CO2, Footprints, check_cement
from concrete_bench.design.ingredients import Ingredients
from concrete_bench.design.request import DesignRequest, in_unit
from concrete_bench.design.rules.durability import (
    CountedCement,
    air_rules,
    check_exposure_inputs,
    durability_rules,
)
from concrete_bench.design.rules.exposure import Exposure
from concrete_bench.design.rules.rule import YOUR_LIMIT, Rule, linear_measures, linear_rules
from concrete_bench.design.rules.standards import read_standards
from concrete_bench.design.rules.strength import (
    StrengthClass,
    early_mean,
    highest_class,
    read_strength,
    required_mean,
    standard_specimen,
)
from concrete_bench.design.rules.user_limits import read_user_limits
from concrete_bench.design.rules.workability import COMBINATION, WorkabilitySpace, volume_rules
from concrete_bench.design.tested_mixes import TestedMixes
from concrete_bench.errors import UserError
from concrete_bench.notes import Remedy
from concrete_bench.prediction.answers import LOWER_BOUND
from concrete_bench.prediction.predictor import Predictor

#: The columns of a table of measures, beside those of the rules on inputs.
PREDICTED, ASSURED = "predicted strength", "assured strength"
EARLY, ASSURED_EARLY = "predicted early strength", "assured early strength"
SLUMP, ASSURED_SLUMP = "predicted slump", "assured slump"
DOMAIN = "margin in the tested domain"


class Problem:
    """A design request, checked against a run and turned into rules.

    Attributes
    ----------
    strength : Rule
        The rule on the strength at the design's age.
    rules : list of Rule
        All the rules, that one included.
    asked_rules : list of Rule
        The rules on the inputs that come from the user or from a standard.
    table_rules : list of Rule
        The rules that keep a mix like the tested ones.
    tested : TestedMixes
        The tested mixes.
    parents : ndarray of int
        The positions in ``tested`` of the mixes that a design may be blended from.
    stand_ins : list of str
        The usable ingredients whose CO₂ factors are not known. ``check_factors`` sets it.
    notes : list of str
        The notes for the user so far. Later steps add to it.
    """

    def __init__(
        self,
        predictor: Predictor,
        request: DesignRequest,
        slump: Predictor | None = None,
        has_candidates: bool = False,
    ) -> None:
        self.predictor, self.request, self.slump = predictor, request, slump
        rows, standards = predictor.tested, read_standards()
        preconditions.check_strength(predictor.result)
        self.ingredients = ingredients = Ingredients(rows, read_materials(bool(request.price)))
        self.footprints = Footprints(ingredients, request.co2, request.price)

        asked = read_strength(request.strength, standards)
        self.exposure = exposure = Exposure.named(
            request.exposure, asked, standards, request.aggregate_size
        )
        if isinstance(asked, StrengthClass) and rows.target_property is not COMPRESSIVE:
            raise UserError(
                f"{asked.name} is a class of compressive strength, and this run predicts "
                f"{rows.target}. Give a mean in MPa, or name a run for compressive strength.",
                code="not_compressive",
            )
        if not request.trials or exposure.classes:
            preconditions.check_amounts(ingredients, predictor.result)
        check_exposure_inputs(exposure, ingredients, predictor.result)
        if not request.trials:
            preconditions.check_model(predictor.laboratory)
        self.has_amounts = not ingredients.lacking
        self.counted = CountedCement(exposure, request.additions, ingredients)
        own = read_user_limits(request, rows, ingredients, self.counted)
        self.fixed_conditions, self.levels = list(own.conditions), own.levels
        specimen = request.specimen or standard_specimen(asked, rows.specimens)
        self.conditions = choose_conditions(
            predictor.laboratory, request.age, specimen, own.conditions
        )
        governing, notes = exposure.governing(asked)
        self._asked = asked
        self.stand_ins: list[str] = []
        mean = required_mean(governing, self.conditions.specimen, request, standards)
        source = (
            mean.source if governing == asked else f"{mean.source}; the exposure needs that class"
        )
        self.strength = Rule(ASSURED, "at least", mean.value, rows.unit, source)
        for_air, air_notes = air_rules(exposure, predictor.result, ingredients, request.air)
        self.asked_rules = [
            *durability_rules(exposure, self.counted, ingredients),
            *for_air,
            *own.rules,
        ]

        self.tested = TestedMixes(predictor, self.conditions)
        self.parents = self._choose_parents()
        mixes = self.tested.X.iloc[self.parents]
        self._workability = WorkabilitySpace(ingredients, mixes) if self.has_amounts else None
        self.table_rules = list(self._table_rules(mixes, has_candidates))
        self.rules = [
            self.strength,
            *self._early_rules(),
            *self._slump_rules(),
            *self.asked_rules,
            *self.table_rules,
        ]
        self.notes: list[str] = [*notes, *air_notes, *self.conditions.notes, *exposure.notes()]
        if self.has_amounts:
            self.notes += ingredients.cautions()

    @property
    def objective(self) -> str | None:
        """The measure to minimise; None where the strongest mix is sought."""
        return FOOTPRINTS.get(self.request.minimise)

    def ingredients_of(self, mixes: pd.DataFrame) -> list[str]:
        """Return the ingredients that the mixes hold, except those that a rule excludes."""
        absent = {r.name for r in self.asked_rules if r.sense != "at least" and r.limit <= 0}
        amounts, label = self.ingredients.amounts(mixes), self.ingredients.label
        return [
            n for n in amounts if absent.isdisjoint([n, f"mass of {label(n)}"]) and amounts[n].any()
        ]

    def check_factors(self, mixes: pd.DataFrame) -> None:
        """Check the factors of the mixes that the answer will be chosen or blended from.

        Add notes on their cement and their CO₂ factors, and set ``stand_ins``. Raise UserError if
        the cost is minimised and a price is missing.
        """
        minimise, used = self.request.minimise, self.ingredients_of(mixes)
        is_counted = self.counted.has_k_values_for(used) and bool(self.exposure.classes)
        takes_k_values = is_counted and not self.request.additions
        self.notes += check_cement(mixes, self.ingredients, self.footprints, takes_k_values)
        self.notes += self.footprints.cautions(used)
        self.stand_ins = [name for name in used if name in self.footprints.stand_ins]
        if minimise == "cost":
            self.footprints.require_prices(used)

    def describe_class_for(self, mean: float) -> str:
        """Return a sentence on the highest class that ``mean`` meets, if a class was asked for."""
        if not isinstance(self._asked, StrengthClass):
            return ""
        standards, specimen = self.exposure.standards, self.conditions.specimen
        found = highest_class(self._asked, mean, specimen, self.request, standards)
        if found is None or self.exposure.governing(found)[0] is not found:
            return f"{mean:g} MPa is too little for any class that may be used here."
        return f"{mean:g} MPa is enough for {found.name}."

    def domain_margins(self, X: pd.DataFrame) -> pd.DataFrame:
        """Return how far inside each limit of the tested domain each mix lies.

        A condition, such as the age, gets the full margin of 1 if it is within its range. The
        design does not vary it, so being at the end of its range must not count against a mix.
        """
        margins = self.predictor.margins(X)
        given = margins.filter(list(self.conditions.values))
        return margins.assign(**given.mask(given >= 0, 1))

    def measure_inputs(self, X: pd.DataFrame) -> pd.DataFrame:
        """Return the measures that need no model, with a row for each mix."""
        measures = linear_measures(linear_rules(self.rules), X)
        for footprint, name in FOOTPRINTS.items():
            measures[name] = self.footprints.of(X, footprint)
        if self.footprints.stand_ins:
            measures[LEAST_CO2] = self.footprints.of(X, "co2", has_stand_ins=False)
        if self._workability:
            measures[COMBINATION] = self._workability.distance(X)
        return measures

    def measure(self, X: pd.DataFrame) -> pd.DataFrame:
        """Return every measure, the predictions included, with a row for each mix."""
        request, measures = self.request, self.measure_inputs(X)
        level = request.confidence if self.has_bounds else None
        strength = self.predictor.bounds(X, level)
        measures[PREDICTED], measures[ASSURED] = strength["predicted"], strength.get(LOWER_BOUND)
        if request.early_age:
            early = self.predictor.bounds(X.assign(**{columns.AGE: request.early_age}), level)
            measures[EARLY], measures[ASSURED_EARLY] = early["predicted"], early.get(LOWER_BOUND)
        measures[DOMAIN] = self.domain_margins(X).min(axis=1)
        if self.slump:
            # Slump does not depend on age, but a table may record it on the rows of one age only.
            ages = self.slump.tested.X.get(columns.AGE)
            fresh = X if ages is None else X.assign(**{columns.AGE: ages.mode().iloc[0]})
            slump = self.slump.bounds(fresh, request.slump_confidence or request.confidence)
            measures[SLUMP], measures[ASSURED_SLUMP] = slump["predicted"], slump[LOWER_BOUND]
            measures[DOMAIN] = np.minimum(measures[DOMAIN], self.slump.margins(fresh).min(axis=1))
        return measures.astype(float)

    @property
    def has_bounds(self) -> bool:
        """Whether the run can give a lower bound."""
        calibration = self.predictor.laboratory.calibration
        return calibration is not None and calibration.shortfalls is not None

    def _choose_parents(self) -> Ints:
        """Return the positions of the tested mixes that new mixes may be blended from.

        They have no missing amounts, and have the required conditions and kinds of material.
        """
        X = self.tested.X
        amounts = self.ingredients.amounts(X).assign(
            air=self.ingredients.batching.complete(X).total("air")
        )
        is_usable = self.tested.is_comparable & (np.isfinite(amounts) & (amounts > -1)).all(axis=1)
        for name, level in self.levels.items():
            is_usable &= X[name] == level
        # The standards are for concrete, and a mortar is another material.
        if self.exposure.standard and (is_usable & self.ingredients.has_coarse_aggregate(X)).any():
            is_usable &= self.ingredients.has_coarse_aggregate(X)
        if not is_usable.any():
            fixed = {**self.levels, **self.conditions.values}
            listed = ", ".join(f"{n} {v}" for n, v in fixed.items() if n != columns.AGE)
            also = f" and {listed}" if listed else ""
            raise UserError(f"No tested mix has all its amounts{also}.", code="incomplete_mixes")
        return np.flatnonzero(is_usable)

    def _early_rules(self) -> Iterator[Rule]:
        request, rows = self.request, self.predictor.tested
        if request.early_strength is not None:
            age = checked_age(self.predictor.laboratory, request.early_age, "early_age") or 0
            if age >= (self.conditions.age or 0):
                raise UserError(
                    f"The early age must be under {self.conditions.age:g} days.",
                    Remedy("Correct it", {"early_age": None}),
                    code="early_age_too_late",
                )
            source = f"the mean that you asked for at {age:g} days"
            yield Rule(
                ASSURED_EARLY, "at least", early_mean(request.early_strength), rows.unit, source
            )

    def _slump_rules(self) -> Iterator[Rule]:
        if self.slump is None:
            return
        preconditions.check_model(self.slump.laboratory)
        unit, request = self.slump.tested.unit, self.request
        if absent := [n for n in self.slump.result.record.inputs if n not in self.tested.X]:
            raise UserError(
                f"{self.slump.result.name} is not on the same table: it needs {', '.join(absent)}.",
                code="other_table",
            )
        if request.slump is not None:
            limit = in_unit(request.slump, unit, "slump")
            yield Rule(ASSURED_SLUMP, "at least", limit, unit, YOUR_LIMIT, setting="slump")
        if request.max_slump is not None:
            limit = in_unit(request.max_slump, unit, "max_slump")
            yield Rule(SLUMP, "at most", limit, unit, YOUR_LIMIT, setting="max_slump")

    def _table_rules(self, mixes: pd.DataFrame, has_candidates: bool) -> Iterator[Rule]:
        """Yield the rules that keep a mix like the tested ones: volume, workability and domain."""
        if self._workability:
            own = {rule.sense for rule in self.asked_rules if rule.name == VOLUME}
            for rule in volume_rules(self.ingredients, mixes, not has_candidates):
                if own.isdisjoint({rule.sense, "exactly"}):
                    yield rule
            yield self._workability.rule
        yield Rule(DOMAIN, "at least", 0, "", "the tested mixes", can_be_relaxed=False)
