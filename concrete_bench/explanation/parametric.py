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
from concrete_bench.explanation.factors import Factor, MixVariation
from concrete_bench.explanation.series import SeriesFinder, fullest_exact_series, levels_of
from concrete_bench.measures import rmse
from concrete_bench.prediction.predictor import Predictor

_MOST_LINES, _MOST_SERIES, _MOST_CURVES = 6, 4, 9

#: A table of up to this many mixes is taken for one designed study, and searched for its series.
DESIGNED_MIXES = 40
_POINTS, _FEW_LEVELS = 41, 4
_MOST_MIXES, _CENTRAL_MIXES = 2_000, 12
#: The least change that counts, as a share of an input's largest value.
_NOTICEABLE = 0.02


@dataclass(frozen=True, eq=False)
class Curves:
    """One panel of a parametric study: the prediction against one factor.

    It has a line for each age or other condition. ``parametric_study`` returns a list of them.

    Attributes
    ----------
    factor : Factor
        What is varied. It has a ``name``, a ``label``, the ``inputs`` that it sets, and
        ``is_dose``, which is true for an addition to plain concrete.
    mixes : DataFrame
        A row for each point of each line, with every input and the factor.
    points : DataFrame
        For each of those rows: its ``line``, the factor's ``value``, ``predicted``, and ``lower``
        and ``upper`` if the run has intervals. The predictions are NaN outside the tested domain.
    measured : DataFrame
        The ``mean`` and the ``count`` of the results at each tested ``value`` on each ``line``.
    best : DataFrame
        For a dose, a row for each ``line``: the ``value`` with the highest ``predicted``, and the
        range ``from`` and ``to`` of the doses that are as good within the model's error. A flat
        line has NaN for its ``value``. For any other factor, the table is empty.
    is_series : bool
        Whether the lines join tested mixes. If not, one mix is changed, and all else is held.
    setting : tuple of str
        Phrases that set the series apart from the table's other mixes.
    adjusted : tuple of str
        The other inputs that change along the series.
    series_count : int
        How many series the table has for this factor, drawn or not.

    Examples
    --------
    Tabulate the first panel, with a column for each line::

        import concrete_bench as cb

        predictor = cb.run_study(dataset="yeh", model="abrams").predictor()
        curves = cb.parametric_study(predictor)[0]
        print(curves.points.pivot(index="value", columns="line", values="predicted"))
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
    """Vary each factor of a run's mixes in turn, and predict the strength along the way.

    The other inputs follow as they would in a laboratory: an addition replaces cement, for
    instance.

    Parameters
    ----------
    predictor : Predictor
        The run's final model.

    Returns
    -------
    list of Curves
        Up to nine panels, the doses first. Every factor gets a panel before any gets one for a
        further series.

    Examples
    --------
    List the factors that were varied::

        import concrete_bench as cb

        predictor = cb.run_study(dataset="yeh", model="abrams").predictor()
        for curves in cb.parametric_study(predictor):
            print(curves.factor.label, curves.points["predicted"].max())
    """
    paths, inputs = PathFinder(predictor), list(predictor.result.record.inputs)
    # The run may have dropped all that a factor moves.
    seen = (found for found in paths if (found[0].mixes[inputs].nunique() > 1).any())
    factors = list(islice(seen, _MOST_CURVES))
    counts = [1] * len(factors)
    for place in [*range(len(factors))] * (_MOST_SERIES - 1):
        if counts[place] < len(factors[place]) and sum(counts) < _MOST_CURVES:
            counts[place] += 1
    study = [
        _curves(found[place], len(found), paths, predictor)
        for found, count in zip(factors, counts, strict=True)
        for place in np.linspace(0, len(found) - 1, count).round().astype(int)
    ]
    return [curves for curves in study if curves.points.dropna()["value"].nunique() > 1]


def _curves(path: MixPath, series_count: int, paths: PathFinder, predictor: Predictor) -> Curves:
    """Predict along one path at each chosen condition, and gather the results on that path."""
    training, factor = predictor.tested, path.factor
    varied = [n for n in training.conditions if n in predictor.result.record.inputs]
    others = [name for name in varied if name != factor.name and training.X[name].nunique() > 1]
    is_own = np.isin(training.mix, path.tested.index)
    rows = training.X.loc[is_own, varied]
    doses = pd.Series(training.mix[is_own], rows.index).map(path.tested[factor.name])
    results = pd.DataFrame(
        {
            "line": _line_names(rows[others], training),
            "value": rows.get(factor.name, doses),
            "y": predictor.laboratory.results[is_own],
        }
    )
    lines = _lines(rows[others], results, training)
    names, values = _line_names(lines, training), path.mixes[factor.name].to_numpy()
    mixes = pd.concat(
        [path.mixes.assign(**line) for line in lines.to_dict("records") or [{}]], ignore_index=True
    ).astype(path.mixes.dtypes)
    points = pd.DataFrame(
        {"line": names.to_numpy().repeat(len(values)), "value": np.tile(values, len(names))}
    )
    inside = mixes if path.is_series else mixes[paths.are_in_domain(mixes)]
    points = points.join(predictor.bounds(inside) if len(inside) else pd.Series(name="predicted"))
    by_point = (
        results[results["line"].isin(names)].dropna(subset="y").groupby(["line", "value"])["y"]
    )
    measured = by_point.agg(["mean", "count"]).reset_index()
    has_best = factor.is_dose and training.unit == columns.STRENGTH_UNIT and len(values) > 2
    best = _best(points.dropna(), measured["value"], predictor) if has_best else pd.DataFrame()
    facts = path.is_series, path.setting, path.adjusted, series_count
    return Curves(factor, mixes, points, measured, best, *facts)


def _lines(conditions: pd.DataFrame, results: pd.DataFrame, training: Data) -> pd.DataFrame:
    """Return the conditions to draw lines for: those with most points, then nearest 28 days.

    A large table gets its usual ages instead.
    """
    lines = conditions[~results["line"].duplicated()]
    if columns.AGE in lines:
        lines = lines.sort_values(columns.AGE, key=_from_standard_age, kind="stable")
    counts = results.groupby("line")["value"].transform("nunique")[lines.index]
    lines = lines.loc[counts.nlargest(_MOST_LINES).index]
    if columns.AGE in lines and training.mix_count > DESIGNED_MIXES:
        usual = _usual_ages(training.X[columns.AGE])
        lines = pd.concat([lines.head(1).assign(age=age) for age in usual], ignore_index=True)
    return lines.sort_values(list(lines))


def _usual_ages(ages: pd.Series) -> list[float]:
    """Return a common age at or near 28 days, and the commonest ages before and after it."""
    counts = ages.value_counts().sort_index(key=_from_standard_age, kind="stable")
    main = (counts >= counts.max() / 2).idxmax()
    return counts.groupby(np.sign(counts.index - main)).idxmax().tolist()


def _from_standard_age(ages: pd.Series | pd.Index) -> pd.Series | pd.Index:
    """Return each age's distance from 28 days, on a logarithmic scale."""
    return abs(np.log(np.maximum(ages, 0.01) / columns.STANDARD_AGE))


def _line_names(conditions: pd.DataFrame, training: Data) -> pd.Series:
    """Return a legend's label for each row of conditions, such as "28 days"."""
    units = [training.unit_of(name) for name in training.conditions]

    def named(name: str, value: object) -> str:
        if not isinstance(value, float):
            return str(value)
        unit = columns.AGE_UNIT if name == columns.AGE else training.unit_of(name)
        amount = f"{value:g} {unit}".rstrip().replace("nan", "not given")
        is_plain = name == columns.AGE or (unit and units.count(unit) == 1)
        return amount if is_plain else f"{training.display_name(name)} {amount}"

    rows = conditions.to_numpy(object)
    return pd.Series([", ".join(map(named, conditions, row)) for row in rows], conditions.index)


def _best(points: pd.DataFrame, doses: pd.Series, predictor: Predictor) -> pd.DataFrame:
    """Return each line's best dose, and the range of the doses within its interval.

    In a run without intervals, the held-out RMSE stands in for their half-width.
    """
    held_out, rows = predictor.result.predictions, []
    error = rmse(held_out["observed"], held_out["predicted"])
    for line, curve in points.groupby("line", sort=False):
        # A tree's curve has a flat top, on which a tested dose is the one to name.
        top = curve[curve["predicted"] >= curve["predicted"].max() - 1e-9]
        peak = top.loc[top["value"].isin(doses).idxmax()]
        least = min(peak.get("lower", peak["predicted"] - error), peak["predicted"])
        as_good = curve.loc[curve["predicted"] >= least, "value"]
        value = peak["value"] if len(top) < len(curve) else np.nan
        span = {"from": as_good.min(), "to": as_good.max()}
        rows.append(peak.to_dict() | {"line": line, "value": value} | span)
    return pd.DataFrame(rows)


@dataclass(frozen=True, eq=False)
class MixPath:
    """A sequence of mixes along which one factor changes."""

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


class PathFinder:
    """The paths of a run's parametric study. Iterating gives a list of them for each factor."""

    def __init__(self, predictor: Predictor) -> None:
        training = predictor.tested
        self._predictor, self._training, self._laboratory = (
            predictor,
            training,
            MixVariation(training),
        )
        first_rows = np.unique(training.mix, return_index=True)[1]
        first_rows = first_rows[:: 1 + len(first_rows) // _MOST_MIXES]
        mixes = training.X.iloc[first_rows].set_axis(training.mix[first_rows])
        self._mixes = self._laboratory.with_ratios(mixes)
        self._factors = self._varied_factors()

    def __iter__(self) -> Iterator[list[MixPath]]:
        """Yield each factor's paths, the doses first.

        A factor is left out if an earlier path varies it too: a path of rising ash also shows the
        effect of falling cement.
        """
        earlier: list[MixPath] = []
        for factor in self._factors:
            if factor.name in self._training.conditions:
                yield [self._against_condition(factor)]
            elif not any(self._has_shown(path, factor) for path in earlier):
                # A table's relations may leave no way to change this one alone.
                with suppress(UserError):
                    earlier += (found := self._of_factor(factor))
                    yield found

    def are_in_domain(self, mixes: pd.DataFrame) -> np.ndarray:
        """Return which mixes can be cast and lie inside the tested domain."""
        is_possible = self._training.description.can_be_cast(mixes).to_numpy().copy()
        if is_possible.any():
            margins = self._predictor.domain.margins(mixes.loc[is_possible, list(self._training.X)])
            is_possible[is_possible] = ~(margins < 0).any(axis=1).to_numpy()
        return is_possible

    def _varied_factors(self) -> list[Factor]:
        """Return the factors that vary: doses first, and in a large table by importance."""
        training, factors = self._training, []
        for factor in self._laboratory.factors():
            values = (training.X if factor.name in training.conditions else self._mixes)[
                factor.name
            ]
            if (count := len(set(levels_of(values.dropna()))) if values.count() else 0) > 1:
                is_code = count == 2 and values.min() > 0  # As in sand 1 and sand 2.
                factors.append(replace(factor, is_dose=factor.is_dose and not is_code))
        importance = self._predictor.result.importance

        def rank(factor: Factor) -> tuple[bool, float]:
            weight = importance.reindex([factor.name, *factor.inputs]).fillna(0).max()
            return not factor.is_dose, -weight if training.mix_count > DESIGNED_MIXES else 0.0

        return sorted(factors, key=rank)

    def _has_shown(self, path: MixPath, factor: Factor) -> bool:
        """Return whether an earlier path already shows the effect of a factor."""
        if path.is_series:
            return self._moves(path.tested[factor.name])
        pair = self._mixes[[path.factor.name, factor.name]]
        return bool(abs(pair.corr("spearman").iloc[0, 1]) > 0.999)

    def _moves(self, values: pd.Series) -> bool:
        """Return whether an input's values span a noticeable share of its largest value."""
        largest = self._mixes[values.name].abs().max()
        return bool(values.max() - values.min() > _NOTICEABLE * largest)

    def _of_factor(self, factor: Factor) -> list[MixPath]:
        """Return a path through each series of a small table, or else one from a single mix."""
        mixes = self._mixes.dropna(subset=factor.name)
        if self._training.mix_count > DESIGNED_MIXES:
            return [self._from_one_mix(mixes, factor)]
        finder = SeriesFinder(mixes, factor, self._laboratory)
        found = finder.series(fewest=3)[: None if factor.is_dose else 1]
        if not found and levels_of(mixes[factor.name]).max() < _FEW_LEVELS:
            found = finder.series(fewest=2)[:1]
        return [self._through(s, factor) for s in found] or [self._from_one_mix(mixes, factor)]

    def _through(self, series: pd.DataFrame, factor: Factor) -> MixPath:
        """Return the path that interpolates between the tested mixes of a series."""
        levels = series[factor.name]
        # Two levels say nothing of the shape between them.
        values = _grid(levels) if len(levels) > 2 else levels.to_numpy()
        places = np.interp(values, levels, range(len(levels)))
        if (series.select_dtypes(exclude="number").nunique(dropna=False) > 1).any():
            places = places[(places == 0) | (places >= 1)]  # Nor between no fibre and some kind.
        mixes = self._laboratory.between(series, places)
        training, unit = self._training, self._training.unit_of(factor.name)
        # The factor's own amount in kg does not count as adjusted, but another addition in % does.
        own = {n for n in factor.inputs if not factor.is_dose or training.unit_of(n) != unit}
        derived = {r.name for r in training.description.relations.derived if r.per or len(r.of) > 1}
        others = set(training.numeric) - {factor.name, *own, *derived, *training.conditions}
        adjusted = [name for name in training.X if name in others and self._moves(series[name])]
        confounded = [
            f"{training.display_name(name)} rising too"
            for name in adjusted
            if series[name].iloc[0] == 0 and not self._laboratory.is_plain(name)
            if not self._laboratory.is_admixture(name)
        ]
        wetness = [n for n in adjusted if self._laboratory.is_of(n, "water") and factor.is_dose]
        confounded += [f"{training.display_name(name)} changing too" for name in wetness[:1]]
        setting = (*confounded, *self._setting(series))
        return MixPath(factor, mixes, series, True, setting, tuple(adjusted))

    def _setting(self, series: pd.DataFrame) -> Iterator[str]:
        """Yield a phrase for each value that is fixed in a series and sets it apart from others."""
        training, mixes, rest = self._training, self._mixes, self._mixes.drop(index=series.index)
        labels = {n: training.display_name(n) for n in training.X if n not in training.numeric}
        labels |= {factor.name: factor.label for factor in self._factors}
        facts = {labels[name]: mixes[name] for name in labels if name not in training.conditions}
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
        """Return the path of one typical mix along a condition, such as the age."""
        levels = self._training.X[factor.name].groupby(self._training.mix)
        counts = levels.nunique().reindex(self._mixes.index)
        mix = self._central(self._mixes[counts == counts.max()]).head(1)
        own = levels.get_group(mix.index[0]) if counts.max() > 2 else self._training.X[factor.name]
        is_age = factor.name == columns.AGE and own.min() > 0
        return MixPath(factor, self._changed(mix, factor, _grid(own.dropna(), is_age)), mix)

    def _from_one_mix(self, mixes: pd.DataFrame, factor: Factor) -> MixPath:
        """Return a path made by changing the factor in one tested mix.

        Of several starting mixes, the one that stays longest in the tested domain is used. They
        come from a series that varies only this factor if there is one, and are otherwise typical
        mixes.
        """
        series = fullest_exact_series(mixes, factor, self._laboratory)
        starts = self._central(mixes if series is None else series)
        values = _grid(mixes[factor.name].agg(["min", "max"]))
        inside = self.are_in_domain(self._changed(starts, factor, values)).reshape(len(starts), -1)
        start = starts.iloc[[chosen := inside.sum(axis=1).argmax()]]
        shown = start if series is None else series
        reach = [*values[inside[chosen]], *shown[factor.name]]
        levels = pd.Series([min(reach), *shown[factor.name], max(reach)])
        known = np.unique(mixes[factor.name])
        steps = _grid(levels) if len(known) > 2 else known
        return MixPath(factor, self._changed(start, factor, steps), shown)

    def _changed(self, mixes: pd.DataFrame, factor: Factor, values: Floats) -> pd.DataFrame:
        """Return each mix at each of the factor's values."""
        repeated = mixes.iloc[np.arange(len(mixes)).repeat(len(values))].reset_index(drop=True)
        changed = self._laboratory.change(repeated, factor, np.tile(values, len(mixes)))
        numbers = changed.select_dtypes("number")
        # Rounding can leave a trace of an ingredient that is absent, or less than none.
        return changed.assign(**numbers.mask(numbers.abs() < 1e-9, 0.0))

    def _central(self, mixes: pd.DataFrame) -> pd.DataFrame:
        """Return the few mixes that lie nearest to the table's mean mix."""
        numbers = self._mixes.select_dtypes("number")
        numbers = numbers.drop(columns=list(self._training.conditions), errors="ignore")
        offsets = (mixes[numbers.columns] - numbers.mean()) / numbers.std()
        return mixes.iloc[np.argsort((offsets**2).sum(axis=1), kind="stable")[:_CENTRAL_MIXES]]


def _grid(levels: pd.Series, is_logarithmic: bool = False) -> Floats:
    """Return even steps from the lowest level to the highest, and the levels themselves."""
    space = np.geomspace if is_logarithmic else np.linspace
    steps, known = space(levels.min(), levels.max(), _POINTS)[1:-1], np.unique(levels)
    is_new = ~np.isclose(steps[:, None], known, rtol=1e-6).any(axis=1)
    return np.union1d(steps[is_new], known)
