"""Public data sets, common models and metrics, validators and reports."""

from concrete_bench import hookimpl
from concrete_bench_standard.benchmark import BENCHMARK
from concrete_bench_standard.datasets import DATASETS
from concrete_bench_standard.metrics import METRICS
from concrete_bench_standard.models import MODELS
from concrete_bench_standard.reports import REPORTS
from concrete_bench_standard.validators import VALIDATORS


@hookimpl
def concrete_bench_plugins() -> tuple[type, ...]:
    return (*DATASETS, *MODELS, *METRICS, *VALIDATORS, *REPORTS, *BENCHMARK)
