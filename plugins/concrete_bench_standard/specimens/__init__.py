"""The Report plugin that analyses a small study's specimens directly, without any model."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from concrete_bench import Item, Report

if TYPE_CHECKING:
    from concrete_bench import Comparison


class Specimens(Report):
    """For a few mixes: means ± SD, and each one's change from the control with Dunnett's test."""

    name = "specimens"
    # Such a table says more about its mixes than about models, so this comes before their verdict.
    order = -10

    def for_study(self, comparisons: Sequence[Comparison]) -> Iterable[Item]:
        from concrete_bench_standard.specimens import sentences

        return sentences.items(comparisons)

    def for_data(self, comparisons: Sequence[Comparison]) -> Iterable[Item]:
        from concrete_bench_standard.specimens import tables

        return tables.items(comparisons[0].data)
