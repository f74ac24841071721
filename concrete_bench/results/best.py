"""Choose the run to predict with: the least error, unless a safer one is as good."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from concrete_bench.evaluation.statistics import FAR_WORSE
from concrete_bench.results.repeats import Repeats
from concrete_bench.results.result import MODEL

_RARELY = 0.1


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
