"""Runs that may be ranked together, because they share their data and folds."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from concrete_bench.arrays import Floats
from concrete_bench.data.rows import Data
from concrete_bench.evaluation import statistics
from concrete_bench.measures import rmse
from concrete_bench.plugin.interfaces import Metric
from concrete_bench.plugin.registry import registry
from concrete_bench.results.result import Result

#: Figures that show several runs show at most this many, the best first.
MOST_RUNS_IN_A_FIGURE = 12


@dataclass(frozen=True, eq=False)
class Comparison:
    #: From the lowest held-out RMSE to the highest.
    results: tuple[Result, ...]
    #: The data set's name, and how it was split: each different from the others in a report.
    data_title: str
    split_title: str

    @property
    def data(self) -> Data:
        return self.results[0].data

    @property
    def title(self) -> str:
        return f"{self.data_title}, {self.split_title}"

    @property
    def seen_mix_share(self) -> float:
        return self.results[0].record.seen_mix_share

    @property
    def experiments(self) -> set[str]:
        return {name for result in self.results for name in result.request.experiments}

    @cached_property
    def labelled(self) -> dict[str, Result]:
        """The results under short names: the model, and whatever else tells them apart."""
        facts = [_model_facts(result) for result in self.results]
        labels = []
        for result, own in zip(self.results, facts, strict=True):
            model = result.spec.model.name
            rivals = [
                f for f, r in zip(facts, self.results, strict=True) if r.spec.model.name == model
            ]
            differing = {
                key for key, value in own.items() if any(f.get(key, value) != value for f in rivals)
            }
            details = [f"tuned {result.spec.tuning.name}"] if result.spec.searched else []
            details += [f"{key}={value}" for key, value in own.items() if key in differing]
            details += [f"without {' + '.join(result.spec.drop)}"] if result.spec.drop else []
            labels.append(f"{model} ({', '.join(details)})" if details else model)
        return dict(zip(_distinct(labels), self.results, strict=True))

    @property
    def leading(self) -> dict[str, Result]:
        return dict(list(self.labelled.items())[:MOST_RUNS_IN_A_FIGURE])

    def metrics(self) -> list[Metric]:
        """The metrics that these runs asked for and have."""
        asked = [result.request.metrics for result in self.results]
        return [
            metric
            for metric in sorted(registry().every(Metric), key=lambda metric: not metric.headline)
            if any(names is None or metric.name in names for names in asked)
            and any(metric.name in result.scores.test for result in self.results)
        ]

    @cached_property
    def unit_of_evidence(self) -> str:
        """``mix``, or ``group`` where the validator held out something larger, such as studies."""
        rows = self.results[0].predictions
        return "group" if 1 < rows["group"].nunique() < rows["mix"].nunique() else "mix"

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """By label: ``rmse``, its 95% interval ``low`` to ``high``, and ``p`` against the best."""
        units = pd.factorize(self.results[0].predictions[self.unit_of_evidence])[0]
        squared = np.array([np.bincount(units, _errors(r) ** 2) for r in self.results], float).T
        rows = np.bincount(units).astype(float)
        low, high = statistics.rmse_intervals(squared, rows)
        columns = {"rmse": np.sqrt(squared.sum(axis=0) / rows.sum()), "low": low, "high": high}
        p = statistics.paired_p_values(squared)[0]
        tied = p > 1 - statistics.LEVEL
        return pd.DataFrame(columns | {"p": p, "tied": tied}, index=list(self.labelled))


def compare(results: Iterable[Result]) -> list[Comparison]:
    """Group runs by data and folds. Within a data set, tests on unseen mixes come first."""
    by_data: dict[tuple[str, str], dict[str, list[Result]]] = {}
    for result in results:
        by_folds = by_data.setdefault((result.spec.dataset.name, result.request.data_digest), {})
        by_folds.setdefault(result.record.folds_digest, []).append(result)
    datasets = [list(by_folds.values()) for _, by_folds in sorted(by_data.items())]
    datasets.sort(key=lambda groups: _data_title(groups[0][0]))
    titles = _distinct([_data_title(groups[0][0]) for groups in datasets])
    comparisons = []
    for title, groups in zip(titles, datasets, strict=True):
        groups.sort(key=lambda g: (g[0].record.seen_mix_share > 0, -len(g[0].predictions), -len(g)))
        for split, group in zip(_split_titles(groups), groups, strict=True):
            ranked = sorted(
                group,
                key=lambda r: (rmse(r.predictions["observed"], r.predictions["predicted"]), r.name),
            )
            comparisons.append(Comparison(tuple(ranked), title, split))
    return comparisons


def _errors(result: Result) -> Floats:
    return result.predictions["predicted"].to_numpy() - result.predictions["observed"].to_numpy()


def _model_facts(result: Result) -> dict[str, object]:
    spec = result.spec
    return {
        **{key: value for key, value in spec.model.options.items() if key not in spec.searched},
        "seed": spec.seed,
        "intervals": spec.intervals and spec.interval_level,
        "sensitivity": spec.sensitivity,
    }


def _data_title(result: Result) -> str:
    data = result.data
    return f"{data.name} {data.target}" + (" (SIMULATED)" if data.simulated else "")


def _split_titles(groups: Sequence[Sequence[Result]]) -> list[str]:
    validators = [group[0].spec.validator for group in groups]
    titles = []
    for own in validators:
        rivals = [other.options for other in validators if other.name == own.name]
        details = [f"{k}={v}" for k, v in own.options.items() if any(r[k] != v for r in rivals)]
        titles.append(" ".join([own.name, *details]))
    return _distinct(titles)


def _distinct(names: Sequence[str]) -> list[str]:
    return [
        name if names.count(name) == 1 else f"{name} #{names[: index + 1].count(name)}"
        for index, name in enumerate(names)
    ]
