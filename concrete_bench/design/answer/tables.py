"""Tabulate a design: its mixes or trials for programs, and its batch and rules for people."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from concrete_bench import columns
from concrete_bench.arrays import Floats
from concrete_bench.concrete.quantities import LIQUID_BINDER
from concrete_bench.concrete.units import Unit, unit_in_file
from concrete_bench.core.data.rows import Data
from concrete_bench.design.footprints import FOOTPRINTS
from concrete_bench.design.problem import (
    ASSURED,
    ASSURED_EARLY,
    ASSURED_SLUMP,
    DOMAIN,
    EARLY,
    PREDICTED,
    SLUMP,
    Problem,
)
from concrete_bench.design.rules.rule import Rule
from concrete_bench.design.search.choosing import MEASURED, MEASURED_EARLY, MEASURED_SLUMP
from concrete_bench.design.search.evolution import Pool
from concrete_bench.design.trials.proposing import CHANCE, EXPECTED
from concrete_bench.importer.card import input_columns
from concrete_bench.prediction.answers import LOWER_BOUND

_COLUMNS = {
    PREDICTED: "predicted",
    ASSURED: LOWER_BOUND,
    ASSURED_EARLY: "early_lower_bound",
    SLUMP: "predicted_slump",
    ASSURED_SLUMP: "slump_lower_bound",
    MEASURED: MEASURED,
    **{name: footprint for footprint, name in FOOTPRINTS.items()},
}


def mixes_table(problem: Problem, mixes: Pool, names: Sequence[str]) -> pd.DataFrame:
    """Return a row for each mix: its name, inputs, predictions, footprints and run."""
    measures = mixes.measures.dropna(axis=1, how="all")
    known = {
        header: measures[name].round(3) for name, header in _COLUMNS.items() if name in measures
    }
    facts = {"run": problem.predictor.result.name, "origin": _origin(problem)}
    return _with_names(_inputs(problem, mixes.X), names, known | facts)


def trials_table(problem: Problem, mixes: Pool, names: Sequence[str]) -> pd.DataFrame:
    """Return the sheet of trials: a row for each mix and age, with an empty cell for its result.

    It has only what ``import`` should read once the results are filled in.
    """
    early_age = problem.request.early_age
    early = [mixes.X.assign(**{columns.AGE: early_age})] if early_age else []
    X = pd.concat([*early, mixes.X]).sort_index(kind="stable")
    table = _inputs_to_cast(problem, _rounded_like_table(problem, X.reset_index(drop=True)))
    mark = " (from SIMULATED data)" if problem.predictor.result.request.simulated else ""
    return _with_names(
        table,
        [names[row] + mark for row in X.index],
        dict.fromkeys([_result_header(problem), *_slumps(problem)], np.nan) | _study(problem),
    )


def _study(problem: Problem) -> dict[str, object]:
    """Return the sheet's column that names the trials' laboratory, if the table has studies."""
    laboratory = problem.predictor.laboratory
    if laboratory.tested.study is None:
        return {}
    return {"study": "our laboratory" if laboratory.is_new else laboratory.study}


def tested_rows_table(problem: Problem) -> pd.DataFrame:
    """Return the training rows under the same headers as ``trials_table``."""
    rows = problem.predictor.tested
    known = pd.Series(rows.in_file.mix_names, dtype=object).reindex(rows.lines)
    names = [name if isinstance(name, str) else "" for name in known]
    facts = {"study": rows.study, "casting date": rows.date}
    known_facts = {header: values for header, values in facts.items() if values is not None}
    return _with_names(
        _inputs_to_cast(problem, rows.X),
        names,
        {_result_header(problem): _converted_to(_result_unit(problem), _results_as_cast(rows))}
        | _slumps(problem)
        | known_facts,
    )


def batch_table(problem: Problem, mixes: Pool, names: Sequence[str]) -> pd.DataFrame:
    """Return the batch weights and predictions as text, with a column for each mix."""
    rows = [(label, *map(_cell_text, values)) for label, values in _batch_rows(problem, mixes)]
    return pd.DataFrame([row for row in rows if any(row[1:])], columns=["", *names])


def rules_table(
    problem: Problem, rules: Sequence[Rule], mix: Pool, blocking: Sequence[Rule]
) -> pd.DataFrame:
    """Return each rule with one mix's value and slack. The ``blocking`` rules count as binding."""
    rows = []
    for rule in rules:
        name, value = rule.name, mix.measures[rule.name].item()
        if name == DOMAIN:
            margins = problem.domain_margins(mix.X).iloc[0]
            if margins.min() <= value:
                name += f" (least for {margins.idxmin()})"
        slack = max(0.0, rule.slack(mix.measures).item())
        binds = rule in blocking or rule.binds(mix.measures).item()
        rows.append((name, rule.sense, rule.limit, value, slack, rule.unit, binds, rule.source))
    headers = ["rule", "sense", "limit", "value", "slack", "unit", "binds", "source"]
    return pd.DataFrame(rows, columns=headers)


def _origin(problem: Problem) -> str:
    return "simulated" if problem.predictor.result.request.simulated else "predicted"


def _inputs(problem: Problem, X: pd.DataFrame) -> pd.DataFrame:
    """Return the inputs, with the unit added to each name that ``predict`` would misread.

    A bare name that is also a header of the table's file is read in the unit of that file.
    """
    rows = problem.predictor.tested
    headers = {column.header for column in input_columns(rows).values()}
    file_unit = problem.ingredients.file_unit
    unclear = [name for name in X if name in headers and file_unit(name).factor != 1]
    return X.rename(columns={name: rows.label(name) for name in unclear})


def _inputs_to_cast(problem: Problem, X: pd.DataFrame) -> pd.DataFrame:
    """Return the inputs in the units of the table's file, under headers that ``import`` reads.

    As for ``import``, only kg/m³ and days may be left out of a header.
    """
    rows, found = problem.predictor.tested, {}
    for name, values in X.items():
        own, unit = problem.ingredients.file_unit(name), problem.ingredients.unit(name)
        if name in problem.ingredients.needing_headers:
            found[rows.header(name)] = _converted_to(own, values)
        elif own.factor != 1:
            found[f"{name.removesuffix(f' ({own.symbol})')} ({own.symbol})"] = _converted_to(
                own, values
            )
        elif name == columns.AGE or (name in columns.INGREDIENTS and unit == columns.MASS_UNIT):
            found[name] = values
        else:
            found[rows.label(name)] = values
    age = {} if rows.tested_age is None else {columns.AGE: rows.tested_age}
    return pd.DataFrame(found | age)


def _rounded_like_table(problem: Problem, X: pd.DataFrame) -> pd.DataFrame:
    """Round derived and converted inputs to as many decimals as the table's file has.

    Beside more precise ratios, the table's own would look like mistakes.
    """
    rows, X = problem.predictor.tested, X.copy()
    derived = rows.description.relations.derived
    rough = [r.name for r in derived if (r.value(rows.X) - rows.X[r.name]).abs().max() > 1e-6]
    for name in (name for name in rows.numeric if name != columns.AGE):
        unit = problem.ingredients.file_unit(name)
        if name in rough or unit.factor != 1:
            stated = _converted_to(unit, rows.X[name].dropna())
            fewest = 0 if name in rough else 1
            digits = next((n for n in range(fewest, 6) if stated.round(n).equals(stated)), 6)
            X[name] = (X[name] / unit.factor).round(digits) * unit.factor
    return X


def _converted_to(unit: Unit, values: pd.Series) -> pd.Series:
    """Convert values to ``unit``, rounding away the noise of converting there and back."""
    return values if unit.factor == 1 else (values / unit.factor).round(6)


def _results_as_cast(rows: Data) -> pd.Series:
    """Return the results converted back to the specimen that the laboratory casts."""
    specimen = rows.in_file.cast_specimen
    return (rows.y / rows.in_file.factors[specimen]).round(6) if specimen else rows.y


def _result_unit(problem: Problem) -> Unit:
    rows = problem.predictor.tested
    return unit_in_file(rows.in_file.target_unit, rows.unit)


def _with_names(
    inputs: pd.DataFrame, names: Sequence[str], after: dict[str, object]
) -> pd.DataFrame:
    """Return the inputs, with a first column of the mixes' names and then the columns in ``after``.

    An added column whose header is already an input's gets a suffix.
    """

    def free(header: str) -> str:
        return f"{header} (of the design)" if header in inputs else header

    table = inputs.assign(**{free(header): values for header, values in after.items()})
    table.insert(0, free("mix"), list(names))
    return table


def _slumps(problem: Problem) -> dict[str, Floats]:
    """Return the column of each training row's measured slump, if slump is required."""
    if problem.slump is None:
        return {}
    rows = problem.slump.tested
    by_line = rows.y.groupby(rows.lines).mean()
    return {rows.label(rows.target): by_line.reindex(problem.predictor.tested.lines).to_numpy()}


def _result_header(problem: Problem) -> str:
    """Return the header for a trial's strength, with its specimen and unit."""
    rows = problem.predictor.tested
    specimen = "" if columns.SPECIMEN in rows.X else problem.conditions.specimen
    specimen = rows.in_file.cast_specimen or specimen
    specimen = f", {specimen}" if specimen else ""
    name = rows.target.removesuffix(f"({rows.unit})").strip()
    if "strength" not in name.casefold():
        name += " strength"
    return f"{name}{specimen} ({_result_unit(problem).symbol})"


def _batch_rows(problem: Problem, mixes: Pool) -> Iterator[tuple[str, Iterable[object]]]:
    """Yield each row of the batch table: its label, and a value for each mix."""
    rows, ingredients = problem.predictor.tested, problem.ingredients
    X, measures = mixes.X, mixes.measures
    recipe = [n for n in X if n not in problem.conditions.values or X[n].nunique() > 1]
    recipe = [name for name in recipe if name not in rows.numeric or rows.X[name].any()]
    batching, amounts = ingredients.batching, ingredients.amounts(X)
    is_weighed = batching.is_weighed
    parts = list(filter(ingredients.has_mass, amounts)) if problem.has_amounts else []
    for name in parts:
        yield f"{ingredients.label(name)} ({columns.MASS_UNIT})", amounts[name]
    for name in (name for name in recipe if not (name in parts and is_weighed(name))):
        is_shown = name in parts and batching[name].is_amount and batching.label(name) == name
        yield rows.label(name) + (", as the table has it" if is_shown else ""), X[name]
    for name in recipe:
        if (own := ingredients.file_unit(name)).factor != 1:
            yield f"{name} ({own.symbol})", X[name] / own.factor
    if problem.has_amounts:
        batch = batching.complete(X)
        if batching.names("activator"):
            yield LIQUID_BINDER, batch.liquid_binder
        elif batching.names("water"):
            yield "w/b, with every binder", batch.water_binder
        if ingredients.of("cement"):
            yield "w/c, as additions count", problem.counted.water_cement.value(X)
        if not batching.is_of_paste:
            yield (
                f"volume {'with' if batching.names('air') else 'without'} air (l/m³)",
                batch.volume,
            )
    for footprint, name in FOOTPRINTS.items():
        yield f"{name} ({problem.footprints.unit(footprint)})", measures[name]

    is_trial = EXPECTED in measures
    strengths = [EXPECTED, EARLY] if is_trial else [PREDICTED, ASSURED, ASSURED_EARLY]
    own = _result_unit(problem)
    for name in (name for name in [*strengths, MEASURED, MEASURED_EARLY] if name in measures):
        label = name if name.endswith("strength") else f"{name} strength"
        label = label.replace(MEASURED, rows.origin)
        yield f"{label} ({rows.unit})", measures[name].map("{:.1f}".format, na_action="ignore")
        if own.factor != 1:
            yield f"{label} ({own.symbol})", measures[name] / own.factor
    if is_trial:
        yield f"{CHANCE} (%)", (100 * measures[CHANCE]).round()
        yield (
            "inside the tested domain",
            (measures[DOMAIN] >= 0).map({True: "yes", False: "no"}).where(measures[DOMAIN].notna()),
        )
    for name in (SLUMP, ASSURED_SLUMP, MEASURED_SLUMP):
        if problem.slump and name in measures:
            label = name.replace(MEASURED, rows.origin)
            yield f"{label} ({problem.slump.tested.unit})", measures[name].round(1)


def _cell_text(value: object) -> str:
    if pd.isna(value) or value == np.inf:
        return ""
    if not isinstance(value, float):
        return str(value)
    return f"{value:.0f}" if 1000 <= abs(value) < 1e6 else f"{value:.{3 if abs(value) < 1 else 4}g}"
