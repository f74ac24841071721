"""When no mix keeps every rule, say which to relax and by how much."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from concrete_bench.design.rules.rule import Rule, total_breach
from concrete_bench.design.search.evolution import Goal, Pool
from concrete_bench.errors import UserError
from concrete_bench.notes import Remedy

# A little beyond the one mix that was found, so that a new search has room to find another.
_ROOM = 0.02


@dataclass(frozen=True)
class Relaxation:
    rule: Rule
    #: A limit that some mix keeps.
    limit: float

    def __str__(self) -> str:
        rule = self.rule
        change, unit = self.limit - rule.limit, f" {rule.unit}".rstrip()
        return (
            f"{'raise' if change > 0 else 'lower'} the limit on {rule.name} by {abs(change):.3g}, "
            f"from {rule.limit:.4g} to {self.limit:.4g}{unit}. It comes from {rule.source}"
        )


class NoMixError(UserError):
    """No mix keeps every rule. Any one of ``relaxations`` would do, unless ``all_are_needed``."""

    def __init__(
        self,
        pool: Pool,
        rules: Sequence[Rule],
        among: str,
        advice: Callable[[Sequence[Relaxation]], Sequence[Remedy]] = lambda _: (),
    ) -> None:
        single = single_relaxations(pool, rules)
        every = [rule for rule in rules if rule.can_be_relaxed]
        self.relaxations = single or _relaxed(pool, rules, every)
        self.all_are_needed = not single
        if len(self.relaxations) > 1:
            lead = (
                "All of these together would give one:"
                if not single
                else "Any one of these would give one:"
            )
        else:
            lead = "This would give one:" if self.relaxations else "None is like the tested mixes."
        lines = [f"None of {among} keeps every rule. {lead}"]
        lines += [f"  - {relaxation}." for relaxation in self.relaxations]
        super().__init__("\n".join(lines), *advice(self.relaxations), code="no_mix")


def single_relaxations(pool: Pool, rules: Sequence[Rule]) -> list[Relaxation]:
    return [r for rule in rules if rule.can_be_relaxed for r in _relaxed(pool, rules, [rule])]


def without(rules: Sequence[Rule], relaxed: Sequence[Rule]) -> Goal:
    """Seek the mix that keeps the other rules, and comes nearest to keeping these."""
    others = [rule for rule in rules if rule not in relaxed]
    return Goal(others, lambda pool: total_breach(relaxed, pool.measures))


def _relaxed(pool: Pool, rules: Sequence[Rule], relaxed: Sequence[Rule]) -> list[Relaxation]:
    if not (len(pool) and len(ranked := without(rules, relaxed).ranked(pool))):
        return []
    nearest = pool.measures.iloc[ranked[:1]]
    values = {rule: nearest[rule.name].item() for rule in relaxed if rule.breach(nearest).any()}
    if not all(map(math.isfinite, values.values())):
        return []
    return [Relaxation(rule, _with_room(value, rule.limit)) for rule, value in values.items()]


def _with_room(value: float, limit: float) -> float:
    """Round to three digits, away from the present limit.

    >>> _with_room(61.24, 70), _with_room(0.512, 0.5)
    (60.0, 0.523)
    """
    if value == 0:
        return 0.0
    away = math.copysign(1, value - limit)
    digits = 2 - math.floor(math.log10(abs(value)))
    return round(
        away * math.ceil(away * (value + away * _ROOM * abs(value)) * 10**digits) / 10**digits,
        digits,
    )
