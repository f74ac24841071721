"""A run's settings and scores under MLflow's names, and a table of them for a whole study."""

from __future__ import annotations

import math
from collections.abc import Iterable
from statistics import median

import pandas as pd

from concrete_bench.core.comparison.repeats import Repeats, pool
from concrete_bench.core.evaluation.scores import COUNTS, SPAN
from concrete_bench.core.evaluation.specification import RunSpecification
from concrete_bench.core.interfaces import Metric
from concrete_bench.core.registry import registry
from concrete_bench.core.store.result import Result


def named_settings(spec: RunSpecification) -> dict[str, object]:
    """Return a run's settings by their dotted names, such as ``model.alpha``."""
    found: dict[str, object] = {}
    for group in ("dataset", "model", "validator"):
        choice = getattr(spec, group)
        found[group] = choice.name
        found |= {f"{group}.{option}": value for option, value in choice.options.items()}
    found |= {"tuning": spec.tuning.name, "tuning.trials": spec.tuning.trials}
    if spec.searched:
        steering = spec.tuning.model_dump(exclude={"name"}) | {
            "metric": ", ".join(spec.tuning.metric)
        }
        if len(spec.tuning.metric) == 1:
            del steering["tolerance"]
        found |= {f"tuning.{name}": value for name, value in steering.items() if value != {}}
        found |= {f"range.{option}": str(dimension) for option, dimension in spec.space.items()}
    plain = {"seed", "drop", "pool", "study_as_input", "sensitivity", "intervals", "interval_level"}
    return found | spec.model_dump(include=plain)


def named_scores(result: Result) -> dict[str, float]:
    """Return the scores that a run asked for, by names such as ``test_rmse``."""
    scores, wanted = result.scores, result.request.metrics
    found = {"seen_mix_share": result.record.seen_mix_share}
    found |= {f"test_{rule}": share for rule, share in scores.broken_rules.items()}
    for part, values in (("test", scores.test), ("train", scores.train)):
        for name, value in values.items():
            if wanted is None or name in wanted:
                found[f"{part}_{name}"] = value
                if part == "test" and math.isfinite(spread := scores.spread(name)):
                    found[f"test_{name}_std"] = spread
    return found


def named_fold_scores(result: Result) -> dict[str, list[float]]:
    """Return each fold's headline scores, or those asked for, by names like ``fold/test_rmse``."""
    folds = result.scores.folds
    wanted = result.request.metrics or [m.name for m in registry().every(Metric) if m.headline]
    names = (name for name in wanted if name in folds[0])
    return {f"fold/test_{name}": [fold.get(name, math.nan) for fold in folds] for name in names}


def named_times(result: Result) -> dict[str, float]:
    """Return a run's seconds in all, and a typical fold's processor seconds to fit and predict."""
    record = result.record
    # The median leaves out the first fold's imports and compiling.
    folds = {"fit": record.fit_seconds, "predict": record.predict_seconds}
    found = {f"{step}_seconds": median(seconds) for step, seconds in folds.items() if seconds}
    return found | {"run_seconds": record.seconds}


def named_age_scores(result: Result) -> dict[str, float]:
    """Return each age's scores by names such as ``age_28d/test_rmse``, which MLflow groups."""
    table, wanted = result.scores_by_age.set_index(SPAN), result.request.metrics
    return {
        f"age_{age.replace(' ', '_')}d/test_{name}": float(value)
        for (age, *_), scores in table.iterrows()
        for name, value in scores.dropna().items()
        if wanted is None or name in (*wanted, *COUNTS)
    }


def scores_table(results: Iterable[Result]) -> pd.DataFrame:
    """Return a row for each model, data set and validator, with the means of its repeats."""
    models = sorted(pool(results), key=lambda repeats: (_sort_key(repeats), repeats.rmse))
    settings = pd.DataFrame([_settings(repeats) for repeats in models], dtype=object)
    rows = [_row(repeats) for repeats in models]
    table = pd.DataFrame(rows, columns=None if rows else ["dataset", "model", "validator"])
    # A setting gets a column only where it tells two rows of one plugin apart.
    for name, values in settings.items():
        plugins = table.get(name.partition(".")[0], table["model"])
        if name not in table and values.map(repr).groupby(plugins).nunique().max() > 1:
            table.insert(table.columns.get_loc("repeats"), name, values.infer_objects())
    return table


def _sort_key(repeats: Repeats) -> tuple[str, str, bool, str]:
    """Return the key that sorts rows by data set, target and validator, unseen mixes first."""
    data, validator = repeats.first.data, repeats.first.spec.validator.name
    return repeats.first.spec.dataset.name, data.target, repeats.seen_mix_share > 0, validator


def _row(repeats: Repeats) -> dict[str, object]:
    spec, data = repeats.first.spec, repeats.first.data
    means = repeats.mean([named_scores(run) for run in repeats.runs])
    return {
        "dataset": spec.dataset.name,
        "dataset.target": data.target,
        "model": spec.model.name,
        "validator": spec.validator.name,
        "tuning": spec.tuning.name if spec.searched else "none",
        "origin": data.origin,
        "repeats": len(repeats.runs),
        "test_rmse": repeats.rmse,
        "test_rmse_repeat_std": repeats.rmse_spread,
        **means,
        "run": repeats.first.name,
        "warnings": " ".join(repeats.warnings),
    }


def _settings(repeats: Repeats) -> dict[str, object]:
    """Return the settings that the repeats share: all but the seeds."""
    settings = named_settings(repeats.first.spec)
    del settings["seed"], settings["validator.seed"]
    return settings
