"""The paper's Dataset and Report plugins."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, get_args

from concrete_bench import About, Dataset, Item, Report

if TYPE_CHECKING:
    from concrete_bench import Comparison, Data, Result

CITATION = (
    '"Multigene Expression Programming Based Forecasting the Hardened Properties of Sustainable '
    'Bagasse Ash Concrete", 2021, PubMed Central PMC8510050'
)
Target = Literal["compressive", "splitting", "flexural"]


@dataclass(frozen=True)
class BagasseSimulated(Dataset):
    """Generated mixes and strengths in the paper's ranges: its measured rows are not public."""

    name = "bagasse_simulated"
    target: Target = "compressive"
    seed: int = 0

    @classmethod
    def about(cls) -> About:
        size = "132 compressive, 125 splitting and 128 flexural rows"
        return About(size, "simulated", "MIT", f"simulated after {CITATION}", get_args(Target))

    def load(self) -> Data:
        from concrete_bench_bagasse.paper import simulate

        return simulate(self.target, self.seed)


class FormulaSizes(Report):
    """MEP's error against formula size."""

    name = "formula_sizes"
    order = 25

    def for_run(self, result: Result) -> Iterable[Item]:
        from concrete_bench_bagasse.sizes import items

        return items(result)


class BagasseTables(Report):
    """Counterparts of the bagasse ash paper's Tables 2 to 5, and its printed figures."""

    name = "bagasse"
    display_name = "Tables of the bagasse ash paper"
    on_request = True
    order = 70

    def for_comparison(self, comparison: Comparison) -> Iterable[Item]:
        from concrete_bench_bagasse import paper

        yield from paper.counterparts(comparison)
        yield from paper.laboratory_items(comparison)

    def for_study(self, comparisons: Sequence[Comparison]) -> Iterable[Item]:
        from concrete_bench_bagasse.paper import printed_items

        return printed_items(CITATION)
