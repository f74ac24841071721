"""Check one run's resolved config, and turn it into the run's specification and settings."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from concrete_bench.core.config.ranges import is_range, read_range, write_range
from concrete_bench.core.config.sources import PLUGIN_GROUPS
from concrete_bench.core.ensemble import Ensemble, members_of
from concrete_bench.core.estimator_model import EstimatorModel
from concrete_bench.core.evaluation.objectives import check_objective
from concrete_bench.core.evaluation.specification import PluginChoice, RunSpecification, Tuning
from concrete_bench.core.interfaces import Dataset, Metric, Model
from concrete_bench.core.local_plugins import find_or_import
from concrete_bench.core.registry import defaults, registry, with_options
from concrete_bench.core.search_space import Choice, Dimension
from concrete_bench.core.store.requests import StudySettings
from concrete_bench.errors import UserError, invalid_value, unknown_name

Checked = TypeVar("Checked", bound=BaseModel)
Config = Mapping[str, Any]

UNTUNED = Tuning(name="none", trials=0, folds=3)
_SEARCHERS = {"sampler", "sampler_options", "pruner", "pruner_options"}


class _Repeats(BaseModel):
    """The setting ``repeats`` alone, for pydantic to check."""

    repeats: Annotated[int, Field(ge=1, strict=True)]


def as_list(value: object) -> list[str]:
    """Return a setting that may be a list, a single value or None, as a list of strings."""
    values = value if isinstance(value, list) else [] if value is None else [value]
    return [str(item) for item in values]


def leaves(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Yield the dotted path and the value of each leaf of a nested mapping."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from leaves(f"{path}.{key}", item)
    else:
        yield path, value


def specification_of(config: Config, explicit: Collection[str]) -> RunSpecification:
    """Return the checked specification of a resolved config.

    ``explicit`` holds the dotted keys that the user set, even if to their defaults. Those options
    are not tuned.
    """
    selections = {group: plugin_choice(config, group, explicit) for group in PLUGIN_GROUPS}
    tuning, model = tuning_of(config), selections["model"]
    cls, given = registry().find(Model, model.name), _given_options(config, "model", explicit)
    space = {k: _dimension(cls, k, text) for k, text in sorted(given.items()) if is_range(text)}
    for key, value in leaves("model", _fixed(given)):
        if is_range(value):
            raise UserError(
                f"{key} cannot be tuned, as it is inside another option.", code="not_tuned"
            )
    shared = _shared_options(config, "model").get(model.name, ())
    searched = list(space) or [
        option
        for option in cls.space
        if f"model.{option}" not in explicit
        and option not in shared
        and model.options[option] == getattr(cls(), option)
    ]
    keys = "seed", "study_as_input", "sensitivity", "intervals", "interval_level"
    facts = {key: config[key] for key in keys} | {"tuning": UNTUNED}
    if tuning.trials and searched:
        facts |= {"tuning": tuning, "searched": searched, "space": space}
    facts |= {"drop": as_list(config["drop"]), "pool": sorted(set(as_list(config["pool"])))}
    spec = _checked(RunSpecification, selections | facts)
    if spec.searched and tuning.model_dump(include=_SEARCHERS, exclude_defaults=True):
        _check_search(tuning.model_dump_json(), tuple(spec.space_of(cls).items()))
    return spec


def options_to_rerun(spec: RunSpecification, group: str) -> dict[str, Any]:
    """Return the options that a config must give a group's plugin to make the same run again."""
    options: dict[str, Any] = getattr(spec, group).model_dump(mode="json")["options"]
    if group != "model":
        return options
    # An option that is set is not tuned, so a tuned one is left out, or given its range.
    fixed = {name: value for name, value in options.items() if name not in spec.searched}
    return fixed | {name: write_range(dimension) for name, dimension in spec.space.items()}


@cache
def _check_search(tuning: str, space: tuple[tuple[str, Dimension], ...]) -> None:
    from concrete_bench.core.evaluation.tuning import check_search

    check_search(Tuning.model_validate_json(tuning), dict(space))


def tuning_of(config: Config) -> Tuning:
    """Return a config's checked settings for tuning."""
    given = config["tuning"]
    for key in given.keys() - Tuning.model_fields.keys():
        raise unknown_name("tuning option", key, Tuning.model_fields.keys() - {"name"})
    plain: dict[str, Any] = {"metric": list(dict.fromkeys(as_list(given["metric"])))}
    plain |= {key: given[key] or "none" for key in ("sampler", "pruner")}
    tuning = _checked(Tuning, given | plain, "tuning.")
    for objective in tuning.metric if tuning.trials else ():
        check_objective(objective)
    return tuning


def steers_tuning(config: Config, tuning: Tuning) -> bool:
    """Return whether a config has a range, or a setting that only tuning reads."""
    options = (value for key in ("model", "options") for _, value in leaves(key, config[key]))
    steering = tuning.model_dump(exclude={"name", "trials"}, exclude_defaults=True)
    return steering != {"folds": UNTUNED.folds} or any(map(is_range, options))


def models_with_ranges(config: Config) -> set[str]:
    """Return the names of the models that a config's ``options`` block gives a range."""
    shared = _shared_options(config, "model")
    return {name for name in shared for _, value in leaves(name, shared[name]) if is_range(value)}


def settings_of(config: Config) -> StudySettings:
    """Return a config's checked settings for the whole command."""
    values = {key: config[key] for key in StudySettings.model_fields}
    return _checked(
        StudySettings, values | {k: str(values[k]) for k in ("output_dir", "mlflow_experiment")}
    )


def repeats_of(config: Config) -> int:
    """Return a config's checked number of repeats."""
    return _checked(_Repeats, {"repeats": config["repeats"]}).repeats


def metrics_of(config: Config) -> tuple[str, ...] | None:
    """Return the checked names of a config's metrics, or None for all of them."""
    names = as_list(config["metrics"])
    if names in ([], ["all"]):
        return None
    return tuple(registry().find(Metric, name).name for name in names)


def tags_of(config: Config) -> dict[str, str]:
    """Return a config's tags as text, by their dotted names."""
    if not isinstance(config["tags"], Mapping):
        raise UserError("Set a tag as in +tags.NAME=VALUE.", code="invalid_value")
    found = {name[1:]: value for name, value in leaves("", config["tags"])}
    return {name: ", ".join(as_list(value)) for name, value in found.items()}


def plugin_choice(config: Config, group: str, explicit: Collection[str]) -> PluginChoice:
    """Return a group's chosen plugin, with all its options checked and filled in.

    An option that is given a range has its default.
    """
    name, options = config[group]["name"], _given_options(config, group, explicit)
    kind = PLUGIN_GROUPS[group]
    plugin = registry().create(kind, name, **(_fixed(options) if kind is Model else options))
    if isinstance(plugin, Ensemble):
        plugin = _with_member_options(plugin, _shared_options(config, "model"))
    options = asdict(plugin)
    if isinstance(plugin, Dataset) and "target" in defaults(type(plugin)):
        targets = plugin.about().targets
        if targets and options["target"] not in (None, *targets):
            raise unknown_name(f"{name} target", options["target"], targets)
        # Naming the default target must not make it another run.
        options["target"] = options["target"] or next(iter(targets), None)
    return PluginChoice(name=name, options=options)


def _fixed(options: Config) -> dict[str, Any]:
    """Return a model's options without those that are ranges."""
    return {option: value for option, value in options.items() if not is_range(value)}


def _with_member_options(ensemble: Ensemble, shared: Mapping[str, Config]) -> Ensemble:
    """Return an ensemble whose members are known and checked, and have their shared options."""
    for name in ensemble.member_options.keys() - ensemble.members:
        raise unknown_name(f"member of {ensemble.name} called", name, ensemble.members)
    found = {}
    for name in ensemble.members:
        find_or_import(Model, name)
        if options := _fixed(shared.get(name, {})) | ensemble.member_options.get(name, {}):
            found[name] = options
    ensemble = with_options(type(ensemble), asdict(ensemble) | {"member_options": found})
    members_of(ensemble)
    return ensemble


def _dimension(cls: type[Model], option: str, text: str) -> Dimension:
    """Return the range that a text gives a model's option, having checked its ends or values."""
    if option not in (usual := defaults(cls)):
        raise unknown_name(f"{cls.name} option", option, usual)
    kind = type(usual[option])
    # Libraries write the default of many a real parameter as 1 or None.
    is_known = kind is float or (kind is int and not issubclass(cls, EstimatorModel))
    dimension = read_range(f"model.{option}", text, kind if is_known else None)
    ends = [getattr(with_options(cls, {option: end}), option) for end in dimension.extremes]
    return Choice(tuple(ends)) if isinstance(dimension, Choice) else dimension


def _given_options(config: Config, group: str, explicit: Collection[str]) -> dict[str, Any]:
    """Return a chosen plugin's options. The ``options`` block yields to those that are explicit."""
    options = dict(config[group])
    shared = _shared_options(config, group).get(options.pop("name"), {})
    return options | {k: value for k, value in shared.items() if f"{group}.{k}" not in explicit}


def _shared_options(config: Config, group: str) -> dict[str, dict[str, Any]]:
    """Return what the config's ``options`` block gives each plugin of a group, by its name."""
    try:
        for other in config["options"].keys() - PLUGIN_GROUPS.keys():
            raise unknown_name("group under options called", other, PLUGIN_GROUPS)
        found = dict(_by_plugin(group, config["options"].get(group, {})))
    except (AttributeError, TypeError, ValueError):
        raise UserError(
            "Set options as in +options.model.NAME.OPTION=VALUE.", code="invalid_options"
        ) from None
    for name, options in found.items():
        valid = defaults(find_or_import(PLUGIN_GROUPS[group], name))
        for option in options.keys() - valid.keys():
            raise unknown_name(f"{name} option", option, valid)
    return found


def _by_plugin(group: str, block: Config, path: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each plugin's name and options. Hydra nests the parts of a path, so join them."""
    for key, node in block.items():
        name = f"{path}{key}"
        is_module = node and all(isinstance(value, Mapping) for value in node.values())
        if is_module and (group, name) not in registry().entries:
            yield from _by_plugin(group, node, f"{name}.")
        else:
            yield name, dict(node)


def _checked(cls: type[Checked], values: Config, prefix: str = "") -> Checked:
    """Validate values as a pydantic model, or raise UserError for the first that is wrong."""
    try:
        return cls.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise invalid_value(prefix + key, first["input"], error) from None
