"""The bacterial concrete paper: Almohammed et al., Materials 15(2), 489, 2022."""

from concrete_bench import hookimpl
from concrete_bench_bacterial.models import MODELS
from concrete_bench_bacterial.study import BacterialSimulated, BacterialTables, ScatterIndex


@hookimpl
def concrete_bench_plugins() -> tuple[type, ...]:
    """Return the paper's models, data set, metric and report."""
    return (*MODELS, BacterialSimulated, ScatterIndex, BacterialTables)
