"""The paper's Dataset, Metric and Report plugins."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from concrete_bench import About, Dataset, Item, Metric, Report
from concrete_bench.measures import relative_rmse

if TYPE_CHECKING:
    from concrete_bench import Comparison, Data
    from concrete_bench.arrays import Floats

CITATION = "Almohammed et al., Materials 15(2), 489, 2022, doi:10.3390/ma15020489"


@dataclass(frozen=True)
class BacterialSimulated(Dataset):
    """The paper's 16 mixes at 8 ages, with generated strengths: its own are not public."""

    name = "bacterial_simulated"
    seed: int = 0

    @classmethod
    def about(cls) -> About:
        return About("128 rows", "simulated", "MIT", f"simulated on the design of {CITATION}")

    def load(self) -> Data:
        from concrete_bench_bacterial.paper import simulate

        return simulate(self.seed)


class ScatterIndex(Metric):
    """Scatter index: RMSE / mean(O)."""

    name = "si"
    display_name = "SI"

    def compute(self, observed: Floats, predicted: Floats) -> float:
        return relative_rmse(observed, predicted)


class BacterialTables(Report):
    """Counterparts of the bacterial paper's Tables 5 to 8, and its printed figures."""

    name = "bacterial"
    display_name = "Tables of the bacterial concrete paper"
    on_request = True
    order = 60

    def for_comparison(self, comparison: Comparison) -> Iterable[Item]:
        from concrete_bench_bacterial.paper import counterparts

        return counterparts(comparison)

    def for_study(self, comparisons: Sequence[Comparison]) -> Iterable[Item]:
        from concrete_bench_bacterial.paper import printed_items

        return printed_items(CITATION)
