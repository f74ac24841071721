"""A run at the default settings, with no files and no tracking."""

from __future__ import annotations

from functools import cache

from concrete_bench import Data, Model, Validator
from concrete_bench.core.config.launch import compose_study
from concrete_bench.core.evaluation.folds import Evaluation, evaluate
from concrete_bench.core.evaluation.specification import RunSpecification
from concrete_bench.core.registry import registry


@cache
def specification(*overrides: str) -> RunSpecification:
    with compose_study(list(overrides), multirun=False) as composed:
        return composed.runs[0].spec


def default_run(model: str, data: Data, folds: int = 10) -> Evaluation:
    validator = registry().create(Validator, "by_mix", folds=folds)
    spec = specification(f"model={model}")
    return evaluate(spec, data, registry().create(Model, model), validator)
