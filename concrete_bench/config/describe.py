"""Turn one job's resolved config into a checked ``RunSpecification``."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import asdict
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from concrete_bench.config.groups import PLUGIN_GROUPS
from concrete_bench.errors import UserError, invalid_value, unknown_name
from concrete_bench.evaluation.specification import PluginChoice, RunSpecification, Tuning
from concrete_bench.plugin.interfaces import Dataset, Metric, Model
from concrete_bench.plugin.options import defaults
from concrete_bench.plugin.registry import registry
from concrete_bench.results.requests import StudySettings

Checked = TypeVar("Checked", bound=BaseModel)
Config = Mapping[str, Any]

_UNTUNED = Tuning(name="none", trials=0, folds=3)


class _Repeats(BaseModel):
    repeats: Annotated[int, Field(ge=1, strict=True)]


def describe(config: Config, explicit: Collection[str]) -> RunSpecification:
    """``explicit`` holds the dotted keys that the user set, even if to their defaults."""
    selections = {group: _select(config, group, explicit) for group in PLUGIN_GROUPS}
    tuning = _checked(Tuning, config["tuning"], "tuning.")
    model = selections["model"]
    cls = registry().find(Model, model.name)
    searched = [
        option
        for option in cls.space
        if tuning.trials
        and f"model.{option}" not in explicit
        and option not in _shared_options(config, "model", model.name)
        and model.options[option] == getattr(cls(), option)
    ]
    plain = {key: config[key] for key in ("seed", "sensitivity", "intervals", "interval_level")}
    tuning = tuning if searched else _UNTUNED
    facts = {"tuning": tuning, "searched": searched, "drop": as_list(config["drop"])}
    return _checked(RunSpecification, selections | plain | facts)


def settings_of(config: Config) -> StudySettings:
    values = {key: config[key] for key in StudySettings.model_fields}
    return _checked(
        StudySettings, values | {k: str(values[k]) for k in ("output_dir", "mlflow_experiment")}
    )


def repeats_of(config: Config) -> int:
    return _checked(_Repeats, {"repeats": config["repeats"]}).repeats


def metrics_of(config: Config) -> tuple[str, ...] | None:
    names = as_list(config["metrics"])
    if names in ([], ["all"]):
        return None
    return tuple(registry().find(Metric, name).name for name in names)


def _select(config: Config, group: str, explicit: Collection[str]) -> PluginChoice:
    kind, options = PLUGIN_GROUPS[group], dict(config[group])
    name = options.pop("name")
    for option, value in _shared_options(config, group, name).items():
        if f"{group}.{option}" not in explicit:
            options[option] = value
    plugin = registry().create(kind, name, **options)
    options = asdict(plugin)
    if isinstance(plugin, Dataset) and "target" in defaults(type(plugin)):
        targets = plugin.about().targets
        if targets and options["target"] not in (None, *targets):
            raise unknown_name(f"{name} target", options["target"], targets)
        # Naming the default target must not make it another run.
        options["target"] = options["target"] or next(iter(targets), None)
    return PluginChoice(name=name, options=options)


def _shared_options(config: Config, group: str, name: str) -> dict[str, Any]:
    try:
        for other_group, plugins in config["options"].items():
            if other_group not in PLUGIN_GROUPS:
                raise unknown_name("group under options called", other_group, PLUGIN_GROUPS)
            for other_name in plugins:
                registry().find(PLUGIN_GROUPS[other_group], other_name)
        return dict(config["options"].get(group, {}).get(name, {}))
    except (AttributeError, TypeError, ValueError):
        raise UserError("Set options as in +options.model.m5p.min_samples=10.") from None


def as_list(value: object) -> list[str]:
    values = value if isinstance(value, list) else [] if value is None else [value]
    return [str(item) for item in values]


def _checked(cls: type[Checked], values: Config, prefix: str = "") -> Checked:
    try:
        return cls.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise invalid_value(prefix + key, first["input"], error) from None
