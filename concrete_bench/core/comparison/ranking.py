"""Rank the runs that share their data and folds, and choose the best."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from concrete_bench.concrete.properties import OTHER, STRENGTHS
from concrete_bench.core.class_paths import short_name
from concrete_bench.core.comparison import statistics
from concrete_bench.core.comparison.repeats import Repeats, pool
from concrete_bench.core.comparison.statistics import FAR_WORSE
from concrete_bench.core.data.rows import Data
from concrete_bench.core.evaluation.specification import Tuning
from concrete_bench.core.interfaces import Metric, Model, Plugin, Validator
from concrete_bench.core.registry import registry
from concrete_bench.core.store.result import MODEL, Result
from concrete_bench.errors import UserError
from concrete_bench.notes import Note

#: Figures that show several runs show at most this many, the best first.
MOST_RUNS_IN_A_FIGURE = 12

# A model that breaks a physical rule for at most this share of mixes does so rarely.
_RARE_SHARE = 0.1


@dataclass(frozen=True)
class Best:
    """The model that a comparison chooses, by its label, and why."""

    label: str
    #: In whole sentences.
    reason: str


@dataclass(frozen=True, eq=False)
class Comparison:
    """The models that were tested on the same data and folds, ranked by their RMSE.

    A model's *label* is its plugin's name, with whatever tells it from others of that plugin.

    Attributes
    ----------
    models : tuple of Repeats
        Each model's repeats, from the lowest mean held-out RMSE to the highest.
    data_title : str
        The data set's name and target, distinct from the others in a report.
    split_title : str
        How the rows were split, distinct from the data set's other comparisons.

    Examples
    --------
    ::

        comparison = cb.open_study("results").comparisons[0]
        print(comparison.ranking[["rmse", "low", "high", "p"]])
        print(comparison.best.label, comparison.best.reason)
    """

    models: tuple[Repeats, ...]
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
    def checks(self) -> list[str]:
        """The names of the physical checks that any of the models has had."""
        return list(dict.fromkeys(name for model in self.models for name in model.broken_rules))

    @property
    def is_repeated(self) -> bool:
        """Whether any model has more than one repeat."""
        return len(self.runs) > len(self.models)

    @property
    def data(self) -> Data:
        """The rows that the models were trained and tested on."""
        return self.results[0].data

    @property
    def title(self) -> str:
        """The ``data_title`` and the ``split_title`` together."""
        return f"{self.data_title}, {self.split_title}"

    @property
    def display_title(self) -> str:
        """The ``data_title``, with the target's display name."""
        data = self.data
        rest = self.data_title.removeprefix(f"{data.name} {data.target}")
        return f"{data.name}: {data.display_name(data.target)}{rest}"

    @property
    def seen_mix_share(self) -> float:
        """The share of test rows whose mix is also in their training rows."""
        return self.models[0].seen_mix_share

    @property
    def tests_later_batches(self) -> bool:
        """Whether the folds test only on batches cast after their training rows."""
        return self.models[0].tests_later_batches

    @property
    def has_leakage(self) -> bool:
        """Whether test rows have their mix in training, other than by being cast again later.

        Such folds favour the model that memorises best, so they cannot decide which run is
        ``best``.
        """
        return self.models[0].has_leakage

    @property
    def experiments(self) -> set[str]:
        """The names of the experiments that asked for any of the runs."""
        return {name for result in self.runs for name in result.request.experiments}

    @cached_property
    def pooled(self) -> dict[str, Repeats]:
        """Each model's ``Repeats``, by its label, from the lowest RMSE to the highest."""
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
            details += [f"{k.rpartition(':')[2]}={v}" for k, v in own.items() if k in differing]
            details += result.spec.changes_to_data
            name = short_name(model)
            labels.append(f"{name} ({', '.join(details)})" if details else name)
        return dict(zip(_distinct(labels), self.models, strict=True))

    @cached_property
    def display_names(self) -> dict[str, str]:
        """What readers call each model, by its label: its display name, and any telling details."""
        plugins = {label: run.spec.model.name for label, run in self.labelled.items()}
        names = []
        for label, plugin in plugins.items():
            is_alone = list(plugins.values()).count(plugin) == 1
            is_plain = is_alone and not self.labelled[label].spec.changes_to_data
            details = "" if is_plain else label.removeprefix(short_name(plugin))
            names.append(display_name(Model, plugin, self.data) + details)
        return dict(zip(plugins, _distinct(names), strict=True))

    def model_columns(self, label: str) -> dict[str, str]:
        """Return the first two cells of a model's row in a table.

        Parameters
        ----------
        label : str
            The model's label, as in ``pooled``.

        Returns
        -------
        dict of str to str
            The display name under ``Model``, and the name to type under ``Plugin``.
        """
        return {"Model": self.display_names[label], "Plugin": self.labelled[label].spec.model.name}

    def metric_name(self, metric: str) -> str:
        """Return what readers call a metric.

        Parameters
        ----------
        metric : str
            The metric's name.

        Returns
        -------
        str
            Its display name.
        """
        return display_name(Metric, metric, self.data)

    @property
    def pooled_leading(self) -> dict[str, Repeats]:
        """The first entries of ``pooled``, as many as a figure can show."""
        return dict(list(self.pooled.items())[:MOST_RUNS_IN_A_FIGURE])

    @property
    def labelled(self) -> dict[str, Result]:
        """Each model's first ``Result``, by its label."""
        return {label: repeats.first for label, repeats in self.pooled.items()}

    @property
    def leading(self) -> dict[str, Result]:
        """The first entries of ``labelled``, as many as a figure can show."""
        return {label: repeats.first for label, repeats in self.pooled_leading.items()}

    def metrics(self) -> list[Metric]:
        """Return the metrics that these runs asked for and have.

        Returns
        -------
        list of Metric
            The plugins, the headline metrics first.
        """
        asked = [result.request.metrics for result in self.results]
        return [
            metric
            for metric in sorted(registry().every(Metric), key=lambda metric: not metric.headline)
            if any(names is None or metric.name in names for names in asked)
            and any(metric.name in result.scores.test for result in self.results)
        ]

    @cached_property
    def unit_of_evidence(self) -> str:
        """What the tests resample: ``mix``, or ``group`` if larger groups are held out."""
        rows = self.results[0].predictions
        return "group" if 1 < rows["group"].nunique() < rows["mix"].nunique() else "mix"

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """A table of the models' errors and paired tests, indexed by label.

        ``rmse`` is the mean over the repeats, ``sd`` its spread, and ``low`` to ``high`` its 95%
        interval. ``p`` is that of the test against the first model. ``tied`` says that the data
        cannot tell the two apart, and ``erratic`` that the model loses by wild errors that the test
        cannot weigh. ``worst_share`` is the largest share of its squared error in one unit of
        evidence. A unit's squared error is averaged over the repeats, so they never count as more
        evidence.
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
        return _choose_best(self.pooled, self.ranking, self.data.unit)

    @property
    def erratic_notes(self) -> list[Note]:
        """A note on each model that the ``ranking`` marks as erratic."""
        return self._erratic_notes_of(self.ranking)

    @property
    def remarks_for_readers(self) -> tuple[list[Note], str]:
        """The ``erratic_notes`` and the reason for the ``best``, with display names."""
        ranking = self.ranking.rename(index=self.display_names)
        models = dict(zip(ranking.index, self.models, strict=True))
        reason = _choose_best(models, ranking, self.data.unit).reason
        return self._erratic_notes_of(ranking), reason

    def _erratic_notes_of(self, ranking: pd.DataFrame) -> list[Note]:
        unit = "mix" if self.unit_of_evidence == "mix" else "study or group"
        return [
            Note(
                f"{run.Index} is erratic, and no match for the best, though the paired test cannot "
                f"confirm it: one {unit} gives {run.worst_share:.0%} of its squared error"
                + (", and so dominates." if run.worst_share > 0.5 else "."),
                "erratic",
            )
            for run in ranking.query("erratic").itertuples()
        ]

    def _totals_by_unit(self, repeats: Repeats) -> pd.DataFrame:
        """Return each unit's number of rows and summed squared error, averaged over the repeats."""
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
        groups = _group_by_splits(models)
        for split, group in zip(_split_titles(groups), groups, strict=True):
            comparisons.append(Comparison(tuple(group), title, split))
    return comparisons


def broken_rules(model: Repeats) -> str:
    """Return a phrase on the physical rules that a model breaks; empty if it breaks none."""
    broken = [
        f"{rule.replace('_', ' ')} for {max(share, 0.01):.0%}"
        for rule, share in model.broken_rules.items()
        if share
    ]
    measured = model.first.data.target_property
    subject = "strength" if measured.name in (*STRENGTHS, OTHER.name) else measured.title
    return f"{subject} {' and '.join(broken)} of mixes" if broken else ""


def display_name(kind: type[Plugin], name: str, data: Data) -> str:
    """Return what readers call a plugin.

    Parameters
    ----------
    kind : type
        ``Model``, ``Metric`` or ``Validator``.
    name : str
        The plugin's name.
    data : Data
        The data set. A display name in its card wins, unless a column has the plugin's name.

    Returns
    -------
    str
        The card's display name, or else the plugin's own, or else ``name`` without any modules.

    Examples
    --------
    >>> import concrete_bench as cb
    >>> display_name(cb.Model, "linear", cb.load_dataset("yeh"))
    'Linear regression'
    """
    if name not in (*data.X, data.target) and (own := data.in_file.display_names.get(name)):
        return own
    with suppress(UserError):  # A stored run's plugin may no longer be installed.
        return vars(registry().find(kind, name)).get("display_name") or short_name(name)
    return short_name(name)


def unknown_display_names(data: Data) -> list[str]:
    """Return the card's display-name keys that match no column or plugin, and may be mistyped."""
    plugins = (name for kind in (Model, Metric, Validator) for name in registry().names(kind))
    known = {*data.X, data.target, *plugins}
    return [name for name in data.in_file.display_names if name not in known]


def _group_by_splits(models: Sequence[Repeats]) -> list[list[Repeats]]:
    """Return a ranked group for each set of splits: the models tested on all of them.

    A model is scored on the group's splits alone. Some splits are easier than others, so a model
    that was run once is compared with the rest only on that split. The group that decides comes
    first.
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
    """Return the settings in which two runs of one model plugin may differ, for their labels."""
    spec = result.spec
    return {
        **{key: value for key, value in spec.model.options.items() if key not in spec.searched},
        **{key: str(dimension) for key, dimension in spec.space.items()},
        **(_tuning_facts(spec.tuning) if spec.searched else {}),
        "study_as_input": spec.study_as_input,
        "intervals": spec.intervals and spec.interval_level,
        "sensitivity": spec.sensitivity,
    }


def _tuning_facts(tuning: Tuning) -> dict[str, object]:
    """Return tuning's settings, each under its preset's name, so that presets need no details."""
    settings = tuning.model_dump(exclude={"name"}) | {"metric": " + ".join(tuning.metric)}
    return {f"{tuning.name}:{key}": value for key, value in settings.items()}


def _data_title(result: Result) -> str:
    data = result.data
    return f"{data.name} {data.target}" + (" (SIMULATED)" if data.simulated else "")


def _split_titles(groups: Sequence[Sequence[Repeats]]) -> list[str]:
    """Return each group's title: its validator, any options that differ, and its repeats."""
    validators = [(group[0].first.spec.validator, len(group[0].splits)) for group in groups]
    titles = []
    for own, count in validators:
        rivals = [other.options for other, _ in validators if other.name == own.name]
        # Known mixes change what a score means, so they are always named.
        rivals += [own.options | {"known": 0}]
        details = [f"{k}={v}" for k, v in own.options.items() if any(r.get(k) != v for r in rivals)]
        title = " ".join([own.short_name, *details])
        titles.append(f"{title}, {count} repeats" if count > 1 else title)
    return _distinct(titles)


def _distinct(names: Sequence[str]) -> list[str]:
    """Return the names, with ``#1``, ``#2`` and so on after any that occur more than once."""
    return [
        name if names.count(name) == 1 else f"{name} #{names[: index + 1].count(name)}"
        for index, name in enumerate(names)
    ]


def _choose_best(models: Mapping[str, Repeats], ranking: pd.DataFrame, unit: str) -> Best:
    """Choose, of the models tied with the lowest RMSE, the first that is least often unphysical."""
    leader, errors = ranking.index[0], ranking["rmse"]
    # With very few mixes, the test cannot tell any two runs apart.
    tied = ranking.index[ranking["tied"] & (errors <= FAR_WORSE * errors[leader])]
    able = [label for label in tied if label == leader or models[label].first.has(MODEL)]
    # A run that never had one of the leader's checks has not shown that it is safer.
    checks = models[leader].broken_rules.keys()
    able = [label for label in able if models[label].broken_rules.keys() >= checks]
    label = min(able or [leader], key=lambda label: _how_often_unphysical(models[label]))
    error, own = f"{_error_text(errors[label])} {unit}".rstrip(), broken_rules(models[label])
    if label == leader:
        lead = (
            "has the lowest RMSE," if len(ranking) > 1 else "is the only run there, with an RMSE of"
        )
        alone = ", and no safer run is as good" if len(ranking) > 1 else ""
        caveat = f" But {own}{alone}." if own else ""
        if missed := {name for model in models.values() for name in model.broken_rules} - {*checks}:
            caveat += f" Unlike other runs, it was not checked for {', '.join(sorted(missed))}."
        return Best(label, f"{label} {lead} {error}.{caveat}")
    merit = f"breaks the physical rules less ({own})" if own else "keeps the physical rules"
    return Best(
        label,
        f"{label} {merit}, and these data cannot tell its RMSE of {error} from the lowest, "
        f"{leader}'s {_error_text(errors[leader])}, where {broken_rules(models[leader])}.",
    )


def _error_text(error: float) -> str:
    """Return an error to three significant digits, and never with an exponent if it is large."""
    return f"{error:.0f}" if error >= 99.95 else f"{error:#.3g}"


def _how_often_unphysical(model: Repeats) -> tuple[bool, bool]:
    """Return a sort key that puts safer models first.

    The order is: those that never break a physical rule, those that rarely do, and the rest.
    """
    worst = max(model.broken_rules.values(), default=0)
    return worst > 0, worst > _RARE_SHARE
