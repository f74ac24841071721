"""Compare concrete strength models on mixes that they have never seen.

The names here, with ``concrete_bench.arrays``, ``.columns``, ``.estimators``, ``.measures`` and
``.testing``, are the public interface. Those that need pandas are imported on first use, so that
commands start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from concrete_bench.api import About, Dataset, Metric, Model, Part, Report, Validator, hookimpl
from concrete_bench.errors import UserError
from concrete_bench.report.items import PALETTE, Figure, Formula, Item, Table, Text
from concrete_bench.shortcuts import build_model, load_dataset
from concrete_bench.space import Choice, FloatRange, IntRange, SearchSpace
from concrete_bench.tables.dataset import CardDataset

if TYPE_CHECKING:
    from concrete_bench.data import Data
    from concrete_bench.mixes import find_mixes
    from concrete_bench.report.comparison import Comparison
    from concrete_bench.result import Result
    from concrete_bench.splits import Split, grouped_folds, shuffled_groups

_LAZY = {
    "Comparison": "report.comparison",
    "Data": "data",
    "Result": "result",
    "Split": "splits",
    "find_mixes": "mixes",
    "grouped_folds": "splits",
    "shuffled_groups": "splits",
}

__all__ = [
    "PALETTE", "About", "CardDataset", "Choice", "Comparison", "Data", "Dataset", "Figure",
    "FloatRange", "Formula", "IntRange", "Item", "Metric", "Model", "Part", "Report", "Result",
    "SearchSpace", "Split", "Table", "Text", "UserError", "Validator", "build_model", "find_mixes",
    "grouped_folds", "hookimpl", "load_dataset", "shuffled_groups",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
