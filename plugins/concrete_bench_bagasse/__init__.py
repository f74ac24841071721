"""The bagasse ash concrete paper (2021, PubMed Central PMC8510050)."""

from concrete_bench import hookimpl
from concrete_bench_bagasse.metrics import METRICS
from concrete_bench_bagasse.models import Mep, MepClassic
from concrete_bench_bagasse.study import BagasseSimulated, BagasseTables, FormulaSizes


@hookimpl
def concrete_bench_plugins() -> tuple[type, ...]:
    """Return the paper's models, metrics, data set and reports."""
    return (Mep, MepClassic, *METRICS, BagasseSimulated, FormulaSizes, BagasseTables)
