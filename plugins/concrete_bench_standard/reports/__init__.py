"""The standard Report plugins. Each imports its figures' code only when it is called."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from concrete_bench import Item, Report

if TYPE_CHECKING:
    from concrete_bench import Comparison, Result


class Verdict(Report):
    """Which model wins under each validator, in plain words, and mean ranks over data sets."""

    name = "verdict"
    order = 0

    def for_study(self, comparisons: Sequence[Comparison]) -> Iterable[Item]:
        from concrete_bench_standard.reports import ranking, verdict

        yield from verdict.items(comparisons)
        yield from ranking.mean_ranks(comparisons)


class ModelComparison(Report):
    """The ranking with intervals, box plots, a Taylor diagram, and scores by fold."""

    name = "comparison"
    order = 10

    def for_comparison(self, comparison: Comparison) -> Iterable[Item]:
        from concrete_bench_standard.reports import ages, ranking, side_by_side, tuning

        yield from ranking.items(comparison)
        yield from side_by_side.items(comparison)
        yield from ages.of_comparison(comparison)
        yield ranking.every_metric(comparison)
        yield from tuning.of_comparison(comparison)


class RunDetails(Report):
    """A run's fit, errors, importance, sensitivity, tuning and formula."""

    name = "run"
    order = 20

    def for_run(self, result: Result) -> Iterable[Item]:
        from concrete_bench_standard.reports import fit, tuning

        yield from fit.items(result)
        yield from fit.importance_items(result)
        yield from tuning.of_run(result)


class ParametricStudy(Report):
    """A run's prediction against each dose and factor, with the measured points."""

    name = "parametric"
    order = 22
    is_slow = True

    def for_run(self, result: Result) -> Iterable[Item]:
        from concrete_bench_standard.reports import parametric

        return parametric.items(result)


class Shap(Report):
    """SHAP summary and dependence plots of the best runs."""

    name = "shap"
    order = 24
    is_slow = True

    def for_best(self, result: Result) -> Iterable[Item]:
        from concrete_bench_standard.reports import shapley

        return shapley.items(result)


class DataDescription(Report):
    """Descriptive statistics, the data check, histograms and correlations."""

    name = "data"
    order = 30

    def for_data(self, comparisons: Sequence[Comparison]) -> Iterable[Item]:
        from concrete_bench_standard.reports import inputs

        return inputs.items(comparisons[0].results[0])


class Methods(Report):
    """A methods paragraph, written from what was run, and its references."""

    name = "methods"
    display_name = "Methods"
    order = 50

    def for_study(self, comparisons: Sequence[Comparison]) -> Iterable[Item]:
        from concrete_bench_standard.reports import methods

        return methods.items(comparisons)


REPORTS = (Verdict, ModelComparison, RunDetails, ParametricStudy, Shap, DataDescription, Methods)
