"""Public data sets, common models and metrics, validators, checks and reports."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from concrete_bench import hookimpl
from concrete_bench_standard.benchmark import BenchmarkV2
from concrete_bench_standard.codes import DesignCodes
from concrete_bench_standard.datasets import DATASETS
from concrete_bench_standard.metrics import METRICS
from concrete_bench_standard.models import MODELS
from concrete_bench_standard.reports import REPORTS
from concrete_bench_standard.specimens import Specimens
from concrete_bench_standard.validators import VALIDATORS

if TYPE_CHECKING:
    from concrete_bench import FittedFold


@hookimpl
def concrete_bench_plugins() -> tuple[type, ...]:
    """Return the standard data sets, models, metrics, validators and reports."""
    reports = (*REPORTS, Specimens, DesignCodes)
    return (*DATASETS, *MODELS, *METRICS, *VALIDATORS, BenchmarkV2, *reports)


@hookimpl
def concrete_bench_after_fold(fold: FittedFold) -> Mapping[str, Any]:
    """Check the fold's model against the physical rules."""
    from concrete_bench_standard.physical_checks import broken_rules

    return broken_rules(fold)
