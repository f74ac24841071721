"""SHAP values for any model, by Kernel SHAP, within a budget."""

from __future__ import annotations

import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from concrete_bench.arrays import Floats, Ints
from concrete_bench.concrete.ingredient import BINDER
from concrete_bench.concrete.relation_search import tied_groups
from concrete_bench.concrete.relations import Balance, Relations
from concrete_bench.core.data.rows import Data
from concrete_bench.errors import UserError
from concrete_bench.prediction.predictor import Predictor

MOST_ROWS, MOST_PREDICTIONS, MOST_SECONDS = 150, 80_000, 30
# Enough for each group alone and each group left out, which is exact for effects of pairs.
_LEAST_COALITIONS_A_GROUP = 6

_ALL_ROWS, _SAMPLED, _MOST_MEANS = 32, 12, 30
# In the background's weights, how much more matching a mean counts than being even.
_MEAN_WEIGHT = 1e6

_MOST_GROUPS = 12
_ROUNDING = 0.01
_REST = "all other inputs"


@dataclass(frozen=True, eq=False)
class ShapValues:
    """The SHAP values of a run's final model, for a sample of its training rows.

    Each row of ``values`` adds up to its prediction, less ``base``. ``shap_values`` returns them.

    Attributes
    ----------
    values : DataFrame
        A row for each explained row of the table, and a column for each group of inputs.
    inputs : DataFrame
        The inputs of those rows.
    groups : dict of str to list of str
        The inputs behind each column, which is named after the first of them.
    giving_way : list of str
        The inputs that have no column, because they make room for the others in a fixed sum.
    base : float
        The mean prediction for all the training rows.
    is_exact : bool
        Whether every coalition of the groups was evaluated, and not a sample of them.
    method : str
        How the values were computed and within what budget, in words.

    Examples
    --------
    Recover the explained rows' predictions::

        import concrete_bench as cb

        predictor = cb.run_study(dataset="yeh", model="abrams").predictor()
        explained = cb.shap_values(predictor)
        print(explained.base + explained.values.sum(axis=1))
    """

    values: pd.DataFrame
    inputs: pd.DataFrame
    groups: dict[str, list[str]]
    giving_way: list[str]
    base: float
    is_exact: bool
    method: str

    def draw_summary(self, axes: Any, names: list[str]) -> None:
        """Draw shap's beeswarm plot of the values.

        Parameters
        ----------
        axes : matplotlib.axes.Axes
            Where to draw.
        names : list of str
            A label for each column of ``values``.
        """
        import shap

        numbers = self.inputs.select_dtypes("number").reindex(columns=self.values.columns)
        explanation = shap.Explanation(
            self.values.to_numpy(), data=numbers.to_numpy(float), feature_names=names
        )
        with _seeded():
            shap.plots.beeswarm(
                explanation, max_display=len(names), ax=axes, show=False, plot_size=None, s=9
            )


def shap_values(predictor: Predictor) -> ShapValues:
    """Explain a run's final model by Kernel SHAP, on a sample of its training rows.

    Inputs that are tied together, such as a ratio and its terms, are explained as one group. The
    budget is 150 rows, 80,000 predictions and 30 CPU seconds.

    Parameters
    ----------
    predictor : Predictor
        The run's final model.

    Returns
    -------
    ShapValues
        The values, with the rows and the groups that they are for.

    Raises
    ------
    UserError
        If no input varies, or the model has no finite answer for some mixture of rows.

    Examples
    --------
    Rank the inputs by their mean absolute effect::

        import concrete_bench as cb

        predictor = cb.run_study(dataset="yeh", model="abrams").predictor()
        print(cb.shap_values(predictor).values.abs().mean().sort_values(ascending=False))
    """
    with warnings.catch_warnings(action="ignore"):
        import shap

    predict = partial(predictor.laboratory.predict, is_checked=False)
    X = predictor.tested.X[list(predictor.result.record.inputs)]
    features = FeatureGroups(X, predictor.tested, predictor.result.importance)
    groups, predicted = features.groups, predict(X)
    others, weights = background(X, predicted)
    affordable = MOST_PREDICTIONS // (len(others) * min(len(X), MOST_ROWS))
    coalitions = max(affordable, _LEAST_COALITIONS_A_GROUP * len(groups))
    coalitions = min(coalitions, 2 ** len(groups) - 2)
    rows = _sample(X, min(MOST_ROWS, MOST_PREDICTIONS // (len(others) * max(coalitions, 1))))

    def mean_prediction(sources: Floats) -> Floats:
        """Return each coalition's prediction, averaged over the background.

        A row of ``sources`` has, for each group, the row to take it from, or -1 for the background.
        """
        own = sources.astype(int).repeat(len(others), axis=0)
        taken = np.where(own < 0, np.tile(others, len(sources))[:, None], own)
        if not np.isfinite(strengths := predict(features.mixes(taken))).all():
            raise UserError(
                "The model has no answer for some mixtures of tested rows.", code="no_answer"
            )
        return strengths.reshape(len(sources), -1) @ weights

    explainer = shap.KernelExplainer(mean_prediction, np.full((1, len(groups)), -1.0))
    values, deadline = [], time.thread_time() + MOST_SECONDS
    with _seeded():
        for row in rows:
            sources = np.full(len(groups), float(row))
            values.append(explainer.shap_values(sources, nsamples=coalitions, l1_reg=False))
            if time.thread_time() > deadline:
                break
    explained = X.iloc[rows[: len(values)]]
    is_exact = coalitions == 2 ** len(groups) - 2
    method = (
        f"Kernel SHAP on {len(explained)} of the {len(X):,} rows, with "
        f"{'every coalition' if is_exact else f'{coalitions} coalitions'} of the inputs, against "
        f"{len(others)} rows that are weighted to the table's means. The budget is {MOST_ROWS} "
        f"rows, {MOST_PREDICTIONS:,} predictions and {MOST_SECONDS} CPU s."
    )
    table = pd.DataFrame(values, explained.index, list(groups)).sort_index()
    base = float(explainer.expected_value)
    explained, giving_way = explained.sort_index(), list(features.giving_way)
    return ShapValues(table, explained, groups, giving_way, base, is_exact, method)


def _sample(X: pd.DataFrame, count: int) -> Ints:
    """Return distinct rows in random order, so that any first few are a fair sample too."""
    return np.random.default_rng(0).permutation(np.flatnonzero(~X.duplicated()))[:count]


@contextmanager
def _seeded() -> Iterator[None]:
    """Seed NumPy's global generator, which shap draws from, and then restore the user's state."""
    state = np.random.get_state()
    np.random.seed(0)
    try:
        yield
    finally:
        np.random.set_state(state)


def background(X: pd.DataFrame, predicted: Floats) -> tuple[Ints, Floats]:
    """Return the background: rows, and weights that give them the whole table's means.

    The means are those of each input and of the prediction. A linear model's SHAP values are then
    exactly those against all rows.
    """
    if len(X) <= _ALL_ROWS:
        return np.arange(len(X)), np.full(len(X), 1 / len(X))
    numbers = pd.get_dummies(X, dtype=float)
    moments = np.column_stack([predicted, numbers.fillna(numbers.mean()).fillna(0)])
    spread = moments.std(axis=0)
    varied = np.flatnonzero(spread > 1e-12 * np.abs(moments).max(axis=0))[:_MOST_MEANS]
    centred = (moments - moments.mean(axis=0))[:, varied] / spread[varied]
    conditions, wanted = np.vstack([np.ones(len(X)), centred.T]), np.eye(len(varied) + 1)[0]
    # One row from each band of strength.
    bands = np.array_split(np.argsort(predicted, kind="stable"), _SAMPLED)
    random = np.random.default_rng(0)
    sampled = np.array([random.choice(band) for band in bands])
    # A sample may lack a rare ingredient. These few rows can give the means by themselves.
    rows = np.union1d(sampled, np.flatnonzero(nnls(conditions, wanted)[0]))
    even = np.isin(rows, sampled) / _SAMPLED
    system = np.vstack([_MEAN_WEIGHT * conditions[:, rows], np.eye(len(rows))])
    weights = nnls(system, np.concatenate([_MEAN_WEIGHT * wanted, even]), maxiter=10_000)[0]
    return rows[weights > 0], weights[weights > 0] / weights.sum()


class FeatureGroups:
    """The groups of inputs that each get one SHAP value.

    Inputs that depend on each other exactly form one group. A fixed sum of three or more inputs,
    such as cement and two additions, is an exception: its largest term is adjusted to keep the sum,
    so that each of the others can have a value of its own.

    Attributes
    ----------
    groups : dict of str to list of str
        Each group's inputs, under the name of the first. A constant input is in none.
    giving_way : dict of str to Balance
        Each input that only follows the others, with the sum that it keeps.
    """

    def __init__(self, X: pd.DataFrame, training: Data, importance: pd.Series) -> None:
        relations, batching = _with_replacement(training), training.batching
        self._X, varied = X, X.loc[:, X.nunique(dropna=False) > 1]
        # A sum whose total differs between studies leaves each of its terms free.
        relations = relations.without(
            [b for b in relations.balances if b.total is None and len(b.weights) > 2]
        )
        self.giving_way = dict(_giving_way(relations.among(list(X)), varied))
        sums = [balance.inputs for balance in self.giving_way.values()]
        ties = Relations(
            derived=tuple(
                relation.model_copy(update={"per": ()}) if set(relation.per) in sums else relation
                for relation in relations.derived
            ),
            balances=tuple(b for b in relations.balances if b not in self.giving_way.values()),
        )
        groups = tied_groups(ties, varied, batching)
        # An input that something else is tied to cannot give way alone.
        if any(len(group) > 1 and set(group) & set(self.giving_way) for group in groups):
            self.giving_way, groups = {}, tied_groups(relations, varied, batching)
        groups = [group for group in groups if group[0] not in self.giving_way]
        if not groups:
            raise UserError(
                "No input varies, so there is nothing to explain.", code="nothing_varies"
            )
        groups.sort(key=lambda group: -importance.reindex(group).fillna(0).max())
        if len(groups) > _MOST_GROUPS:
            rest = [name for group in groups[_MOST_GROUPS - 1 :] for name in group]
            self.groups = {group[0]: group for group in groups[: _MOST_GROUPS - 1]} | {_REST: rest}
        else:
            self.groups = {group[0]: group for group in groups}

    def mixes(self, rows: Ints) -> pd.DataFrame:
        """Assemble mixes. A row of ``rows`` has, for each group, the row to take it from."""
        X, places = self._X, {n: at for at, group in enumerate(self.groups.values()) for n in group}
        mixed = pd.DataFrame({name: X[name].array.take(rows[:, places.get(name, 0)]) for name in X})
        for name, balance in self.giving_way.items():
            # The total is that of a real row, so that a whole row comes back as it is.
            gap = balance.value(X).to_numpy()[rows[:, 0]] - balance.value(mixed)
            mixed[name] += np.nan_to_num(gap) / balance.weights[name]
        return mixed


def _with_replacement(training: Data) -> Relations:
    """Return the table's relations, plus a fixed binder if additions in % replace kg of cement."""
    batching, relations = training.batching, training.description.relations
    binders = batching.names(BINDER)
    weighed = list(filter(batching.is_weighed, binders))
    shares = [batching[name] for name in binders if batching[name].is_replacement]
    is_tied = any(balance.inputs & set(weighed) for balance in relations.balances)
    if is_tied or not (weighed and shares) or len(weighed) + len(shares) < len(binders):
        return relations
    binder = pd.Series(batching.complete(training.X).binder)
    if not binder.max() - binder.min() <= _ROUNDING * binder.median():
        return relations
    weights = dict.fromkeys(weighed, 1.0) | {s.name: binder.median() * s.factor for s in shares}
    balance = Balance(weights=weights, total=binder.median())
    return relations.model_copy(update={"balances": (*relations.balances, balance)})


def _giving_way(relations: Relations, varied: pd.DataFrame) -> Iterator[tuple[str, Balance]]:
    """Yield each fixed sum of three or more inputs, after the term that is adjusted to keep it.

    That is its largest term. Sums that share a term with another are skipped.
    """
    for balance in relations.balances:
        terms = [name for name in balance.weights if name in varied]
        others = (other for other in relations.balances if other is not balance)
        if balance.total is None or len(terms) < 3 or any(o.inputs & {*terms} for o in others):
            continue
        parts = varied[terms] * [balance.weights[name] for name in terms]
        largest = parts.mean().idxmax()
        # It must be able to make room for the most of all the others at once.
        if parts.drop(columns=largest).max().sum() < balance.total:
            yield largest, balance
