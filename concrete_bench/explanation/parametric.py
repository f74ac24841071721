"""A parametric study: vary one factor as a laboratory would, and only where mixes were tested."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd

from concrete_bench import columns
from concrete_bench.arrays import Floats
from concrete_bench.core.data.rows import Data
from concrete_bench.errors import UserError
from concrete_bench.explanation.factors import Factor, Laboratory
from concrete_bench.explanation.series import SeriesFinder, fullest_exact_series, levels_of
from concrete_bench.measures import rmse
from concrete_bench.prediction.predictor import Predictor

_MOST_LINES, _MOST_SERIES, _MOST_CURVES = 6, 4, 9

#: A table of so few mixes is one study, and each of its series is worth a look.
DESIGNED_MIXES = 40
_POINTS, _FEW_LEVELS = 41, 4
_MOST_MIXES, _CENTRAL_MIXES = 2_000, 12
#: As a share of an input's largest value.
_NOTICEABLE = 0.02


@dataclass(frozen=True, eq=False)
class Curves:
    """The prediction against one factor, with a line for each age or other condition.

    Attributes
    ----------
    factor : Its ``name``, its ``label``, and whether it ``is_dose``.
    mixes : A row for each point of each line, with every input and the factor.
    points : For each of those, its ``line``, the factor's ``value``, ``predicted``, and ``lower``
        and ``upper`` if the run has intervals. They are NaN outside the tested domain.
    measured : The ``mean`` of the ``count`` results at each tested ``value`` on each ``line``.
    best : For a dose, by ``line``: the ``value`` with the highest ``predicted``, and the doses
        ``from`` and ``to`` which the model's error cannot tell from it. Otherwise empty.
    is_series : Whether the lines join tested mixes. If not, one mix is changed, and all else held.
    setting : What sets the series apart from the table's other mixes.
    adjusted : The other inputs that change along the series.
    series_count : How many the table has for this factor, drawn or not.
    """

    factor: Factor
    mixes: pd.DataFrame
    points: pd.DataFrame
    measured: pd.DataFrame
    best: pd.DataFrame
    is_series: bool
    setting: tuple[str, ...]
    adjusted: tuple[str, ...]
    series_count: int


def parametric_study(predictor: Predictor) -> list[Curves]:
    """Give the curves of a run's final model, the doses first.

    Every factor gets a panel before any gets one for a further series.
    """
    paths, inputs = Paths(predictor), list(predictor.result.record.inputs)
    # The run may have dropped all that a factor moves.
    seen = (found for found in paths if (found[0].mixes[inputs].nunique() > 1).any())
    factors = list(islice(seen, _MOST_CURVES))
    counts = [1] * len(factors)
    for place in [*range(len(factors))] * (_MOST_SERIES - 1):
        counts[place] += counts[place] < len(factors[place]) and sum(counts) < _MOST_CURVES
    study = [
        _curves(found[place], len(found), paths, predictor)
        for found, count in zip(factors, counts, strict=True)
        for place in np.linspace(0, len(found) - 1, count).round().astype(int)
    ]
    return [curves for curves in study if curves.points.dropna()["value"].nunique() > 1]


def _curves(path: MixPath, series_count: int, paths: Paths, predictor: Predictor) -> Curves:
    tested, factor = predictor.tested, path.factor
    varied = [n for n in tested.conditions if n in predictor.result.record.inputs]
    others = [name for name in varied if name != factor.name and tested.X[name].nunique() > 1]
    is_own = np.isin(tested.mix, path.tested.index)
    rows = tested.X.loc[is_own, varied]
    doses = pd.Series(tested.mix[is_own], rows.index).map(path.tested[factor.name])
    results = pd.DataFrame(
        {
            "line": _line_names(rows[others], tested),
            "value": rows.get(factor.name, doses),
            "y": tested.y[is_own],
        }
    )
    lines = _lines(rows[others], results, tested)
    names, values = _line_names(lines, tested), path.mixes[factor.name].to_numpy()
    mixes = pd.concat(
        [path.mixes.assign(**line) for line in lines.to_dict("records") or [{}]], ignore_index=True
    ).astype(path.mixes.dtypes)
    points = pd.DataFrame(
        {"line": names.to_numpy().repeat(len(values)), "value": np.tile(values, len(names))}
    )
    inside = mixes if path.is_series else mixes[paths.are_tested(mixes)]
    points = points.join(predictor.bounds(inside) if len(inside) else pd.Series(name="predicted"))
    by_point = results[results["line"].isin(names)].groupby(["line", "value"])["y"]
    measured = by_point.agg(["mean", "count"]).reset_index()
    has_best = factor.is_dose and tested.unit == columns.STRENGTH_UNIT and len(values) > 2
    best = _best(points.dropna(), measured["value"], predictor) if has_best else pd.DataFrame()
    facts = path.is_series, path.setting, path.adjusted, series_count
    return Curves(factor, mixes, points, measured, best, *facts)


def _lines(conditions: pd.DataFrame, results: pd.DataFrame, tested: Data) -> pd.DataFrame:
    """Choose those with the most points; among equals, the ages nearest to 28 days."""
    lines = conditions[~results["line"].duplicated()]
    if columns.AGE in lines:
        lines = lines.sort_values(columns.AGE, key=_from_standard_age, kind="stable")
    counts = results.groupby("line")["value"].transform("nunique")[lines.index]
    lines = lines.loc[counts.nlargest(_MOST_LINES).index]
    if columns.AGE in lines and tested.mix_count > DESIGNED_MIXES:
        usual = _usual_ages(tested.X[columns.AGE])
        lines = pd.concat([lines.head(1).assign(age=age) for age in usual], ignore_index=True)
    return lines.sort_values(list(lines))


def _usual_ages(ages: pd.Series) -> list[float]:
    """A common age at or near 28 days, and the commonest before and after it."""
    counts = ages.value_counts().sort_index(key=_from_standard_age, kind="stable")
    main = (counts >= counts.max() / 2).idxmax()
    return counts.groupby(np.sign(counts.index - main)).idxmax().tolist()


def _from_standard_age(ages: pd.Series | pd.Index) -> pd.Series | pd.Index:
    return abs(np.log(np.maximum(ages, 0.01) / columns.STANDARD_AGE))


def _line_names(conditions: pd.DataFrame, tested: Data) -> pd.Series:
    units = [tested.unit_of(name) for name in tested.conditions]

    def named(name: str, value: object) -> str:
        if not isinstance(value, float):
            return str(value)
        unit = columns.AGE_UNIT if name == columns.AGE else tested.unit_of(name)
        amount = f"{value:g} {unit}".rstrip().replace("nan", "not given")
        is_plain = name == columns.AGE or (unit and units.count(unit) == 1)
        return amount if is_plain else f"{tested.display_name(name)} {amount}"

    rows = conditions.to_numpy(object)
    return pd.Series([", ".join(map(named, conditions, row)) for row in rows], conditions.index)


def _best(points: pd.DataFrame, doses: pd.Series, predictor: Predictor) -> pd.DataFrame:
    """A run without intervals has its RMSE stand in for their half-width."""
    held_out, rows = predictor.result.predictions, []
    error = rmse(held_out["observed"], held_out["predicted"])
    for line, curve in points.groupby("line", sort=False):
        # A tree's curve has a flat top, on which a tested dose is the one to name.
        top = curve[curve["predicted"] >= curve["predicted"].max() - 1e-9]
        peak = top.loc[top["value"].isin(doses).idxmax()]
        least = min(peak.get("lower", peak["predicted"] - error), peak["predicted"])
        as_good = curve.loc[curve["predicted"] >= least, "value"]
        rows.append(peak.to_dict() | {"line": line, "from": as_good.min(), "to": as_good.max()})
    return pd.DataFrame(rows)


@dataclass(frozen=True, eq=False)
class MixPath:
    factor: Factor
    mixes: pd.DataFrame
    #: The tested mixes on it, by their numbers.
    tested: pd.DataFrame
    #: Whether it joins those, or else changes just one of them.
    is_series: bool = False
    #: What sets it apart from the rest of the table.
    setting: tuple[str, ...] = ()
    #: The other inputs that change along a series.
    adjusted: tuple[str, ...] = ()


class Paths:
    def __init__(self, predictor: Predictor) -> None:
        tested = predictor.tested
        self._predictor, self._tested, self._laboratory = predictor, tested, Laboratory(tested)
        first_rows = np.unique(tested.mix, return_index=True)[1]
        first_rows = first_rows[:: 1 + len(first_rows) // _MOST_MIXES]
        mixes = tested.X.iloc[first_rows].set_axis(tested.mix[first_rows])
        self._mixes = self._laboratory.with_ratios(mixes)
        self._factors = self._varied_factors()

    def __iter__(self) -> Iterator[list[MixPath]]:
        """Each factor's, doses first. One that repeats another, as cement does ash, is left out."""
        earlier: list[MixPath] = []
        for factor in self._factors:
            if factor.name in self._tested.conditions:
                yield [self._against_condition(factor)]
            elif not any(self._has_shown(path, factor) for path in earlier):
                # A table's relations may leave no way to change this one alone.
                with suppress(UserError):
                    earlier += (found := self._of_factor(factor))
                    yield found

    def are_tested(self, mixes: pd.DataFrame) -> np.ndarray:
        is_possible = self._tested.description.can_be_cast(mixes).to_numpy().copy()
        if is_possible.any():
            margins = self._predictor.domain.margins(mixes.loc[is_possible, list(self._tested.X)])
            is_possible[is_possible] = ~(margins < 0).any(axis=1).to_numpy()
        return is_possible

    def _varied_factors(self) -> list[Factor]:
        tested, factors = self._tested, []
        for factor in self._laboratory.factors():
            values = (tested.X if factor.name in tested.conditions else self._mixes)[factor.name]
            if (count := len(set(levels_of(values.dropna()))) if values.count() else 0) > 1:
                is_code = count == 2 and values.min() > 0  # As in sand 1 and sand 2.
                factors.append(replace(factor, is_dose=factor.is_dose and not is_code))
        importance = self._predictor.result.importance

        def rank(factor: Factor) -> tuple[bool, float]:
            weight = importance.reindex([factor.name, *factor.inputs]).fillna(0).max()
            return not factor.is_dose, -weight * (tested.mix_count > DESIGNED_MIXES)

        return sorted(factors, key=rank)

    def _has_shown(self, path: MixPath, factor: Factor) -> bool:
        if path.is_series:
            return self._moves(path.tested[factor.name])
        pair = self._mixes[[path.factor.name, factor.name]]
        return bool(abs(pair.corr("spearman").iloc[0, 1]) > 0.999)

    def _moves(self, values: pd.Series) -> bool:
        largest = self._mixes[values.name].abs().max()
        return bool(values.max() - values.min() > _NOTICEABLE * largest)

    def _of_factor(self, factor: Factor) -> list[MixPath]:
        mixes = self._mixes.dropna(subset=factor.name)
        if self._tested.mix_count > DESIGNED_MIXES:
            return [self._from_one_mix(mixes, factor)]
        finder = SeriesFinder(mixes, factor, self._laboratory)
        found = finder.series(fewest=3)[: None if factor.is_dose else 1]
        if not found and levels_of(mixes[factor.name]).max() < _FEW_LEVELS:
            found = finder.series(fewest=2)[:1]
        return [self._through(s, factor) for s in found] or [self._from_one_mix(mixes, factor)]

    def _through(self, series: pd.DataFrame, factor: Factor) -> MixPath:
        levels = series[factor.name]
        # Nothing is known of what lies between only two.
        values = _grid(levels) if len(levels) > 2 else levels.to_numpy()
        places = np.interp(values, levels, range(len(levels)))
        if (series.select_dtypes(exclude="number").nunique(dropna=False) > 1).any():
            places = places[(places == 0) | (places >= 1)]  # Nor between no fibre and some kind.
        mixes = self._laboratory.between(series, places)
        tested, unit = self._tested, self._tested.unit_of(factor.name)
        # Its own amount in kg is no other input, but another addition in % is.
        own = {n for n in factor.inputs if not factor.is_dose or tested.unit_of(n) != unit}
        derived = {r.name for r in tested.description.relations.derived if r.per or len(r.of) > 1}
        others = set(tested.numeric) - {factor.name, *own, *derived, *tested.conditions}
        adjusted = [name for name in tested.X if name in others and self._moves(series[name])]
        confounded = [
            f"{tested.display_name(name)} rising too"
            for name in adjusted
            if series[name].iloc[0] == 0 and not self._laboratory.is_plain(name)
            if not self._laboratory.is_admixture(name)
        ]
        wetness = [n for n in adjusted if self._laboratory.is_of(n, "water") and factor.is_dose]
        confounded += [f"{tested.display_name(name)} changing too" for name in wetness[:1]]
        setting = (*confounded, *self._setting(series))
        return MixPath(factor, mixes, series, True, setting, tuple(adjusted))

    def _setting(self, series: pd.DataFrame) -> Iterator[str]:
        """Name what is fixed in this series, and tells it from other mixes."""
        tested, mixes, rest = self._tested, self._mixes, self._mixes.drop(index=series.index)
        labels = {n: tested.display_name(n) for n in tested.X if n not in tested.numeric}
        labels |= {factor.name: factor.label for factor in self._factors}
        facts = {labels[name]: mixes[name] for name in labels if name not in tested.conditions}
        for label, values in (facts | self._laboratory.totals(mixes)).items():
            levels = pd.Series(levels_of(values), mixes.index)
            own = levels[series.index[1:]]
            is_fixed = own.nunique() == 1 and (len(own) > 1 or levels[series.index].nunique() == 1)
            if is_fixed and (is_other := levels[rest.index] != own.iloc[0]).any():
                rest, value = rest[~is_other], values[series.index[-1]]
                if value == 0:
                    yield f"no {label.split(' (')[0]}"
                elif not pd.isna(value):
                    yield f"{label} {value:.3g}" if isinstance(value, float) else value

    def _against_condition(self, factor: Factor) -> MixPath:
        levels = self._tested.X[factor.name].groupby(self._tested.mix)
        counts = levels.nunique().reindex(self._mixes.index)
        mix = self._central(self._mixes[counts == counts.max()]).head(1)
        own = levels.get_group(mix.index[0]) if counts.max() > 2 else self._tested.X[factor.name]
        is_age = factor.name == columns.AGE and own.min() > 0
        return MixPath(factor, self._changed(mix, factor, _grid(own.dropna(), is_age)), mix)

    def _from_one_mix(self, mixes: pd.DataFrame, factor: Factor) -> MixPath:
        """Take the mix of a series, or else a typical one, that can be changed furthest."""
        series = fullest_exact_series(mixes, factor, self._laboratory)
        starts = self._central(mixes if series is None else series)
        values = _grid(mixes[factor.name].agg(["min", "max"]))
        inside = self.are_tested(self._changed(starts, factor, values)).reshape(len(starts), -1)
        start = starts.iloc[[chosen := inside.sum(axis=1).argmax()]]
        shown = start if series is None else series
        reach = [*values[inside[chosen]], *shown[factor.name]]
        levels = pd.Series([min(reach), *shown[factor.name], max(reach)])
        known = np.unique(mixes[factor.name])
        steps = _grid(levels) if len(known) > 2 else known
        return MixPath(factor, self._changed(start, factor, steps), shown)

    def _changed(self, mixes: pd.DataFrame, factor: Factor, values: Floats) -> pd.DataFrame:
        repeated = mixes.iloc[np.arange(len(mixes)).repeat(len(values))].reset_index(drop=True)
        changed = self._laboratory.change(repeated, factor, np.tile(values, len(mixes)))
        numbers = changed.select_dtypes("number")
        # Rounding can leave a trace of an ingredient that is absent, or less than none.
        return changed.assign(**numbers.mask(numbers.abs() < 1e-9, 0.0))

    def _central(self, mixes: pd.DataFrame) -> pd.DataFrame:
        numbers = self._mixes.select_dtypes("number")
        numbers = numbers.drop(columns=list(self._tested.conditions), errors="ignore")
        offsets = (mixes[numbers.columns] - numbers.mean()) / numbers.std()
        return mixes.iloc[np.argsort((offsets**2).sum(axis=1), kind="stable")[:_CENTRAL_MIXES]]


def _grid(levels: pd.Series, is_logarithmic: bool = False) -> Floats:
    """Even steps between the ends, and the levels themselves."""
    space = np.geomspace if is_logarithmic else np.linspace
    steps, known = space(levels.min(), levels.max(), _POINTS)[1:-1], np.unique(levels)
    is_new = ~np.isclose(steps[:, None], known, rtol=1e-6).any(axis=1)
    return np.union1d(steps[is_new], known)
