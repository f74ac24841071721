"""Public data sets, common models and metrics, validators and reports."""

from concrete_bench import hookimpl
from concrete_bench_standard.datasets import DATASETS


@hookimpl
def concrete_bench_plugins() -> tuple[type, ...]:
    return (*DATASETS,)
