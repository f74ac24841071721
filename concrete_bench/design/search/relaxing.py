"""When no mix keeps every rule, say which to relax and by how much."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from concrete_bench.design.rules.rule import Rule, total_violation
from concrete_bench.design.search.evolution import Goal, Pool
from concrete_bench.errors import UserError
from concrete_bench.notes import Remedy

# A new limit lies this share beyond the mix that was found, so that a new search can find another.
_ROOM = 0.02


@dataclass(frozen=True)
class Relaxation:
    """A rule, and a looser limit for it that would admit a mix."""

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
    """The error that ``Study.design`` raises when no mix keeps every rule.

    Parameters
    ----------
    pool : Pool
        The mixes that were tried.
    rules : sequence of Rule
        The rules that none of them keeps.
    among : str
        What the message calls those mixes, such as ``"the candidates"``.
    advice : callable, optional
        Returns the error's remedies, given its relaxations.

    Attributes
    ----------
    relaxations : list of Relaxation
        The changes that would admit a mix. Each has the ``rule`` and its new ``limit``, and prints
        as a sentence. The list is empty if no mix that was tried is like the tested ones.
    all_are_needed : bool
        Whether the relaxations are needed together. Otherwise any one of them would do.

    Examples
    --------
    Find out how much strength is within reach::

        import concrete_bench as cb

        study = cb.run_study(dataset="yeh", model="abrams")
        try:
            study.design(strength=120)
        except cb.NoMixError as error:
            for relaxation in error.relaxations:
                print(relaxation.rule.name, relaxation.limit)
    """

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
        own = dict.fromkeys(r.rule.setting for r in self.relaxations if r.rule.setting)
        remedies = [Remedy("Change your limit", own)] if own else []
        super().__init__("\n".join(lines), *remedies, *advice(self.relaxations), code="no_mix")


def single_relaxations(pool: Pool, rules: Sequence[Rule]) -> list[Relaxation]:
    """Return each relaxation of a single rule that would admit a mix of the pool."""
    return [r for rule in rules if rule.can_be_relaxed for r in _relaxed(pool, rules, [rule])]


def relaxed_goal(rules: Sequence[Rule], relaxed: Sequence[Rule]) -> Goal:
    """Return the goal of keeping the other rules, and violating the ``relaxed`` ones least."""
    others = [rule for rule in rules if rule not in relaxed]
    return Goal(others, lambda pool: total_violation(relaxed, pool.measures))


def _relaxed(pool: Pool, rules: Sequence[Rule], relaxed: Sequence[Rule]) -> list[Relaxation]:
    """Return the limits that the ``relaxed`` rules need to admit the pool's nearest mix."""
    if not (len(pool) and len(ranked := relaxed_goal(rules, relaxed).ranked(pool))):
        return []
    nearest = pool.measures.iloc[ranked[:1]]
    values = {rule: nearest[rule.name].item() for rule in relaxed if rule.violation(nearest).any()}
    if not all(map(math.isfinite, values.values())):
        return []
    return [Relaxation(rule, _with_room(value, rule.limit)) for rule, value in values.items()]


def _with_room(value: float, limit: float) -> float:
    """Return a limit a little beyond ``value``, to three digits and away from ``limit``.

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
