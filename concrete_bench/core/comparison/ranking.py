"""Rank the runs that share their data and folds, and choose the best."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from concrete_bench.core.comparison import statistics
from concrete_bench.core.comparison.repeats import Repeats, pool
from concrete_bench.core.comparison.statistics import FAR_WORSE
from concrete_bench.core.data.rows import Data
from concrete_bench.core.interfaces import Metric, Model, Plugin, Validator
from concrete_bench.core.registry import registry
from concrete_bench.core.store.result import MODEL, Result
from concrete_bench.errors import UserError

#: Figures that show several runs show at most this many, the best first.
MOST_RUNS_IN_A_FIGURE = 12

_RARELY = 0.1


@dataclass(frozen=True, eq=False)
class Comparison:
    #: Each model's repeats, from the lowest mean held-out RMSE to the highest.
    models: tuple[Repeats, ...]
    #: The data set's name, and how it was split: each different from the others in a report.
    data_title: str
    split_title: str

    @property
    def results(self) -> tuple[Result, ...]:
        """The first repeat of each model."""
        return tuple(repeats.first for repeats in self.models)

    @property
    def runs(self) -> list[Result]:
        """Every repeat of every model."""
        return [run for repeats in self.models for run in repeats.runs]

    @property
    def is_repeated(self) -> bool:
        return len(self.runs) > len(self.models)

    @property
    def data(self) -> Data:
        return self.results[0].data

    @property
    def title(self) -> str:
        return f"{self.data_title}, {self.split_title}"

    @property
    def display_title(self) -> str:
        """The ``data_title``, with the target's display name."""
        data = self.data
        rest = self.data_title.removeprefix(f"{data.name} {data.target}")
        return f"{data.name}: {data.display_name(data.target)}{rest}"

    @property
    def seen_mix_share(self) -> float:
        return self.models[0].seen_mix_share

    @property
    def tests_later_batches(self) -> bool:
        return self.models[0].tests_later_batches

    @property
    def has_leakage(self) -> bool:
        """If so, it would crown the best memoriser, and cannot decide which run is ``best``."""
        return self.models[0].has_leakage

    @property
    def experiments(self) -> set[str]:
        return {name for result in self.runs for name in result.request.experiments}

    @cached_property
    def pooled(self) -> dict[str, Repeats]:
        """The models under short names: the plugin's, and whatever else tells them apart."""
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
        return dict(zip(_distinct(labels), self.models, strict=True))

    @cached_property
    def display_names(self) -> dict[str, str]:
        """For each label, what readers see: the display name, and what tells it from namesakes."""
        plugins = {label: run.spec.model.name for label, run in self.labelled.items()}
        names = []
        for label, plugin in plugins.items():
            is_alone = list(plugins.values()).count(plugin) == 1
            is_plain = is_alone and not self.labelled[label].spec.drop
            details = "" if is_plain else label.removeprefix(plugin)
            names.append(display_name(Model, plugin, self.data) + details)
        return dict(zip(plugins, _distinct(names), strict=True))

    def model_columns(self, label: str) -> dict[str, str]:
        """Begin a table's row with the display name, and the name to type."""
        return {"Model": self.display_names[label], "Plugin": self.labelled[label].spec.model.name}

    def metric_name(self, metric: str) -> str:
        """Give a metric's display name."""
        return display_name(Metric, metric, self.data)

    @property
    def pooled_leading(self) -> dict[str, Repeats]:
        return dict(list(self.pooled.items())[:MOST_RUNS_IN_A_FIGURE])

    @property
    def labelled(self) -> dict[str, Result]:
        return {label: repeats.first for label, repeats in self.pooled.items()}

    @property
    def leading(self) -> dict[str, Result]:
        return {label: repeats.first for label, repeats in self.pooled_leading.items()}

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
        """By label: the mean ``rmse``, its ``sd`` over repeats, its 95% interval ``low`` to
        ``high``, ``p`` against the best, whether it is ``tied`` with that or loses by ``erratic``
        errors that the test cannot weigh, and its ``worst_share`` of squared error in one unit.

        A unit's squared error is averaged over the repeats, so they never count as more evidence.
        """
        totals = [self._totals_by_unit(repeats) for repeats in self.models]
        rows = totals[0]["rows"]
        squared = np.column_stack([total["squared"].loc[rows.index] for total in totals])
        low, high = statistics.rmse_intervals(squared, rows.to_numpy())
        mean = np.array([repeats.rmse for repeats in self.models])
        # The interval is that of the root of the mean square, which is a little above the mean.
        root = np.sqrt(squared.sum(axis=0) / rows.sum())
        scale = np.divide(mean, root, out=np.ones_like(mean), where=root > 0)
        p = statistics.paired_p_values(squared)[0]
        is_unproven, is_erratic = p > 1 - statistics.LEVEL, statistics.are_erratic(squared)
        is_erratic |= low > high[0]
        columns = {
            "rmse": mean,
            "sd": [repeats.rmse_spread for repeats in self.models],
            "low": low * scale,
            "high": high * scale,
            "p": p,
            "tied": is_unproven & ~is_erratic,
            "erratic": is_unproven & is_erratic,
            "worst_share": squared.max(axis=0) / np.maximum(squared.sum(axis=0), 1e-300),
        }
        return pd.DataFrame(columns, index=list(self.pooled))

    @cached_property
    def best(self) -> Best:
        """The ``label`` of the model to predict with, and the ``reason``."""
        return choose_best(self.pooled, self.ranking, self.data.unit)

    @property
    def erratic_notes(self) -> list[str]:
        return self._notes_on_the_erratic(self.ranking)

    @property
    def remarks_for_readers(self) -> tuple[list[str], str]:
        """The ``erratic_notes`` and the reason for the ``best``, with display names."""
        ranking = self.ranking.rename(index=self.display_names)
        models = dict(zip(ranking.index, self.models, strict=True))
        reason = choose_best(models, ranking, self.data.unit).reason
        return self._notes_on_the_erratic(ranking), reason

    def _notes_on_the_erratic(self, ranking: pd.DataFrame) -> list[str]:
        unit = "mix" if self.unit_of_evidence == "mix" else "study or group"
        return [
            f"{run.Index} is erratic, and no match for the best, though the paired test cannot "
            f"confirm it: one {unit} gives {run.worst_share:.0%} of its squared error"
            + (", and so dominates." if run.worst_share > 0.5 else ".")
            for run in ranking.query("erratic").itertuples()
        ]

    def _totals_by_unit(self, repeats: Repeats) -> pd.DataFrame:
        parts = []
        for weight, run in zip(repeats.weights, repeats.runs, strict=True):
            rows = run.predictions
            unit = rows["mix"]
            if self.unit_of_evidence == "group":
                # Each run numbers its groups afresh, but a group's first row is the same in all.
                unit = rows.groupby("group")["row"].transform("min")
            squared = (rows["predicted"] - rows["observed"]) ** 2
            parts.append(pd.DataFrame({"unit": unit, "rows": weight, "squared": weight * squared}))
        return pd.concat(parts).groupby("unit", sort=False).sum()


def compare(results: Iterable[Result]) -> list[Comparison]:
    """Group runs by data and folds. Within a data set, the comparison that decides comes first."""
    by_data: dict[tuple[str, str], list[Repeats]] = {}
    for repeats in pool(results):
        request = repeats.first.request
        by_data.setdefault((request.spec.dataset.name, request.data_digest), []).append(repeats)
    datasets = [models for _, models in sorted(by_data.items())]
    datasets.sort(key=lambda models: _data_title(models[0].first))
    titles = _distinct([_data_title(models[0].first) for models in datasets])
    comparisons = []
    for title, models in zip(titles, datasets, strict=True):
        groups = _on_equal_splits(models)
        for split, group in zip(_split_titles(groups), groups, strict=True):
            comparisons.append(Comparison(tuple(group), title, split))
    return comparisons


def _on_equal_splits(models: Sequence[Repeats]) -> list[list[Repeats]]:
    """Rank the models that met each set of splits, on those splits alone.

    Some splits are easier than others, so a model run once meets the rest only on that one.
    """
    groups = [
        sorted(
            (model.on(splits) for model in models if splits <= model.splits),
            key=lambda model: (model.rmse, model.first.name),
        )
        for splits in dict.fromkeys(model.splits for model in models)
    ]
    # Unseen mixes decide before later batches, and those before shuffled rows.
    groups.sort(key=lambda g: (-len(g[0].first.predictions), -len(g)))
    groups.sort(key=lambda g: (g[0].has_leakage, g[0].seen_mix_share > 0))
    # Where the winner has met rivals on further splits as well, that evidence decides.
    for group in sorted(groups, key=lambda group: len(group[0].splits)):
        winner = groups[0][0]
        is_in = any(winner.first in model.runs for model in group)
        if is_in and len(group) > 1 and winner.splits < group[0].splits:
            groups.remove(group)
            groups.insert(0, group)
    return groups


def _model_facts(result: Result) -> dict[str, object]:
    spec = result.spec
    return {
        **{key: value for key, value in spec.model.options.items() if key not in spec.searched},
        "intervals": spec.intervals and spec.interval_level,
        "sensitivity": spec.sensitivity,
    }


def _data_title(result: Result) -> str:
    data = result.data
    return f"{data.name} {data.target}" + (" (SIMULATED)" if data.simulated else "")


def _split_titles(groups: Sequence[Sequence[Repeats]]) -> list[str]:
    validators = [(group[0].first.spec.validator, len(group[0].splits)) for group in groups]
    titles = []
    for own, count in validators:
        rivals = [other.options for other, _ in validators if other.name == own.name]
        details = [f"{k}={v}" for k, v in own.options.items() if any(r.get(k) != v for r in rivals)]
        titles.append(" ".join([own.name, *details]) + f", {count} repeats" * (count > 1))
    return _distinct(titles)


def _distinct(names: Sequence[str]) -> list[str]:
    return [
        name if names.count(name) == 1 else f"{name} #{names[: index + 1].count(name)}"
        for index, name in enumerate(names)
    ]


@dataclass(frozen=True)
class Best:
    label: str
    #: Whole sentences.
    reason: str


def choose_best(models: Mapping[str, Repeats], ranking: pd.DataFrame, unit: str) -> Best:
    """Of the runs tied with the leader, take the first that breaks the physical rules least."""
    leader, errors = ranking.index[0], ranking["rmse"]
    # With very few mixes, the test cannot tell any two runs apart.
    tied = ranking.index[ranking["tied"] & (errors <= FAR_WORSE * errors[leader])]
    able = [label for label in tied if label == leader or models[label].first.has(MODEL)]
    label = min(able or [leader], key=lambda label: _how_often_unphysical(models[label]))
    error, own = f"{_digits(errors[label])} {unit}".rstrip(), broken_rules(models[label])
    if label == leader:
        lead = (
            "has the lowest RMSE," if len(ranking) > 1 else "is the only run there, with an RMSE of"
        )
        alone = ", and no safer run is as good" * (len(ranking) > 1)
        return Best(label, f"{label} {lead} {error}." + f" But {own}{alone}." * bool(own))
    merit = f"breaks the physical rules less ({own})" if own else "keeps the physical rules"
    return Best(
        label,
        f"{label} {merit}, and these data cannot tell its RMSE of {error} from the lowest, "
        f"{leader}'s {_digits(errors[leader])}, where {broken_rules(models[leader])}.",
    )


def broken_rules(model: Repeats) -> str:
    """Say which physical rules a model breaks; nothing if none."""
    broken = [
        f"{rule.replace('_', ' ')} for {max(share, 0.01):.0%}"
        for rule, share in model.broken_rules.items()
        if share
    ]
    return f"strength {' and '.join(broken)} of mixes" if broken else ""


def _digits(error: float) -> str:
    return f"{error:.0f}" if error >= 99.95 else f"{error:#.3g}"


def _how_often_unphysical(model: Repeats) -> tuple[bool, bool]:
    worst = max(model.broken_rules.values(), default=0)
    return worst > 0, worst > _RARELY


def display_name(kind: type[Plugin], name: str, data: Data) -> str:
    """The card's word comes first, unless it is meant for a column of the same name."""
    if name not in (*data.X, data.target) and (own := data.in_file.display_names.get(name)):
        return own
    with suppress(UserError):  # A run outlives its plugin.
        return vars(registry().find(kind, name)).get("display_name") or name
    return name


def unknown_display_names(data: Data) -> list[str]:
    """Give the card's keys that name nothing, and so may be mistyped."""
    plugins = (name for kind in (Model, Metric, Validator) for name in registry().names(kind))
    known = {*data.X, data.target, *plugins}
    return [name for name in data.in_file.display_names if name not in known]
