"""Compose every run of a command before any starts.

This takes the place of Hydra's basic sweeper, which composes each job twice, launches finished
runs again, and hides all failures but the first.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict
from functools import cache
from typing import Annotated, Any, TypeVar

import yaml
from hydra.core.override_parser.types import Override
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from pydantic import BaseModel, Field, ValidationError

from concrete_bench.core.config import overrides
from concrete_bench.core.config.sources import PLUGIN_GROUPS, ROOT_CONFIG, UNCHOSEN
from concrete_bench.core.evaluation.specification import PluginChoice, RunSpecification, Tuning
from concrete_bench.core.interfaces import Dataset, Metric, Model, Validator
from concrete_bench.core.registry import defaults, registry
from concrete_bench.core.store.requests import ComposedRun, StudySettings
from concrete_bench.errors import UserError, invalid_value, unknown_name
from concrete_bench.notes import Remedy

_TARGET = "dataset.target"
#: One override for each key that a run sets.
Arguments = dict[str, str]

Checked = TypeVar("Checked", bound=BaseModel)
Config = Mapping[str, Any]

_UNTUNED = Tuning(name="none", trials=0, folds=3)


class Composer:
    """Composes the runs of one command.

    It caches Hydra's answers, since a large sweep asks the same questions many times.
    """

    def __init__(self, loader: Any) -> None:
        self.loader = loader
        self.compose = cache(self._compose)
        self.parse_one = cache(self._parse_one)
        self.options_in_files = cache(self._options_in_files)
        self.group_options = cache(overrides.group_options)
        self.settings: set[StudySettings] = set()
        self.is_sweep = False

    def plugin_files(self, given: dict[str, Override]) -> list[str]:
        """Return the files that the setting ``plugins`` names.

        The config is composed with no plugin chosen, since the chosen ones may be in those files.
        """
        if "plugins" in given and given["plugins"].is_sweep_override():
            raise UserError(
                "Files of plugins go in square brackets: plugins=[one.py,two.py].",
                code="needs_brackets",
            )
        own = [str(given["plugins"].input_line)] if "plugins" in given else []
        unchosen = [f"{group}={UNCHOSEN}" for group in PLUGIN_GROUPS]
        configs = (self.compose((*e, *own, *unchosen)) for e in _experiments(given))
        return [file for c in configs for file in as_list(_plain(c.plugins))]

    def runs(
        self, given: dict[str, Override], for_hydra: tuple[str, ...], multirun: bool
    ) -> list[ComposedRun]:
        """Return every run that the overrides ask for: each experiment, value and repeat."""
        runs: list[ComposedRun] = []
        experiments = _experiments(given)
        # The default of a group that the command chooses need not be installed.
        unchosen = [f"{group}={UNCHOSEN}" for group in PLUGIN_GROUPS if group in given]
        for experiment in experiments:
            hydra = self.compose((*experiment, *for_hydra, *unchosen)).hydra
            is_sweep = multirun or hydra.mode == RunMode.MULTIRUN
            swept = overrides.parse(f"{k}={v}" for k, v in (hydra.sweeper.params or {}).items())
            expanded = overrides.expand(
                (swept if is_sweep else {}) | given | overrides.parse(experiment)
            )
            if not is_sweep and len(expanded) * len(experiments) > 1:
                raise UserError(
                    "Several values make a sweep. A list goes in square brackets, as in "
                    "drop=[slag,fly_ash].",
                    Remedy("Ask for a sweep", {"multirun": True}),
                    code="needs_multirun",
                )
            asked: set[str] = set()
            for arguments in (run for point in expanded for run in self._validators_runs(point)):
                has_target = _TARGET in arguments
                repeats = list(self._repeats(arguments, len(expanded), _TARGET not in given))
                # A target that the data set lacks falls back on its default: add that run once.
                if not (has_target and _TARGET not in arguments and repeats[0].config in asked):
                    runs += repeats
                asked.add(repeats[0].config)
            self.is_sweep |= is_sweep or len(runs) > 1
        return runs

    def _validators_runs(self, arguments: Arguments) -> list[Arguments]:
        """Return the runs that a point's validator stands for, or else the point itself.

        Arguments on the data set and the validator choose among those runs, and others override.
        """
        composed = self.compose(self._structural(arguments))
        if OmegaConf.select(composed, "validator.name", default=None) is None:
            return [arguments]
        config = _plain(OmegaConf.masked_copy(composed, ["validator", "options"]))
        chosen = _plugin_choice(config, "validator", arguments)
        if not (runs := registry().create(Validator, chosen.name, **chosen.options).runs()):
            return [arguments]
        choosing = (key for key in runs[0] if key.partition(".")[0] in PLUGIN_GROUPS)
        for key in (key for key in choosing if key in arguments):
            wanted, values = str(self.parse_one(arguments[key])[0].value()), [r[key] for r in runs]
            if wanted not in values:
                raise unknown_name(f"run of {chosen.name} with the {key}", wanted, set(values))
            runs = [run for run in runs if run[key] == wanted]
        return [{key: f"{key}={value}" for key, value in run.items()} | arguments for run in runs]

    def _repeats(
        self, arguments: Arguments, sweep_size: int, target_is_optional: bool
    ) -> Iterator[ComposedRun]:
        """Yield the repeats of one point of a sweep, with both seeds counting up from its own."""
        config = self._resolve(arguments, target_is_optional)
        self.settings.add(_settings_of(config))
        count, first = _repeats_of(config), self._composed_run(arguments, config)
        overrides.check_size(count * sweep_size)
        yield first
        for repeat in range(1, count):
            seeds = zip(("validator.seed", "seed"), first.spec.seeds, strict=True)
            shifted = arguments | {key: f"{key}={seed + repeat}" for key, seed in seeds}
            yield self._composed_run(shifted, self._resolve(shifted, target_is_optional))

    def _resolve(self, arguments: Arguments, target_is_optional: bool) -> dict[str, Any]:
        """Return one run's config as plain values, dropping an optional target that is lacking.

        Hydra composes once for each choice of groups, as setting values on a copy is far quicker.
        """
        composed = self.compose(self._structural(arguments))
        config = OmegaConf.masked_copy(composed, [str(key) for key in composed if key != "hydra"])
        for group in (*PLUGIN_GROUPS, "tuning"):
            if OmegaConf.select(config, f"{group}.name", default=None) is None:
                raise UserError(
                    f"A run needs a {group}. Choose one with {group}=NAME.", code="group_missing"
                )
        if target_is_optional and _TARGET in arguments:
            # An experiment sweeps the targets of its own data, and must run on any other too.
            targets = registry().find(Dataset, config.dataset.name).about().targets
            if self.parse_one(arguments[_TARGET])[0].value() not in targets:
                del arguments[_TARGET]
        for key, argument in arguments.items():
            override, is_plain = self.parse_one(argument)
            if is_plain:
                _check_key(config, key)
                OmegaConf.update(config, key, override.value(), merge=True)
        return _plain(config)

    def _composed_run(self, arguments: Arguments, config: dict[str, Any]) -> ComposedRun:
        """Return the ``ComposedRun`` of a resolved config."""
        structural = self._structural(arguments)
        spec = _specification_of(config, {*arguments, *self.options_in_files(structural)})
        # The stored config makes just this run again, so it must leave tuned options unset.
        as_run: dict[str, Any] = {"repeats": 1}
        for group in PLUGIN_GROUPS:
            options = getattr(spec, group).model_dump(mode="json")["options"]
            tuned = spec.searched if group == "model" else ()
            as_run[group] = {"name": config[group]["name"]}
            as_run[group] |= {name: value for name, value in options.items() if name not in tuned}
        experiment = self.compose(structural).hydra.runtime.choices.get("experiment")
        return ComposedRun(
            spec=spec,
            overrides=tuple(arguments.values()),
            config=yaml.safe_dump(config | as_run, allow_unicode=True, sort_keys=False),
            metrics=_metrics_of(config),
            experiments=(experiment,) if experiment else (),
        )

    def _structural(self, arguments: Arguments) -> tuple[str, ...]:
        """Return the overrides that change the config's structure, such as a choice of group.

        Only those need Hydra to compose the config again. The others just set a value.
        """
        return tuple(a for a in arguments.values() if not self.parse_one(a)[1])

    def _compose(self, arguments: tuple[str, ...]) -> DictConfig:
        return self.loader.load_configuration(ROOT_CONFIG, list(arguments), RunMode.RUN)

    def _parse_one(self, argument: str) -> tuple[Override, bool]:
        """Return a parsed override, and whether it merely sets an existing value."""
        (override,) = overrides.parse([argument]).values()
        key = override.key_or_group
        return override, argument.startswith(f"{key}=") and not self.group_options(key)

    def _options_in_files(self, arguments: tuple[str, ...]) -> set[str]:
        """Return the plugins' options that the user's configs set, even if to their defaults."""
        found = set()
        listed = self.loader.compute_defaults_list(ROOT_CONFIG, list(arguments), RunMode.RUN)
        for default in listed.defaults:
            path, package = str(default.config_path), default.package
            is_plugin = tuple(path.split("/")) in registry().entries
            if is_plugin or package not in ("", *PLUGIN_GROUPS):
                continue
            if loaded := self.loader.repository.load_config(path):
                body: Any = OmegaConf.to_container(loaded.config)
                blocks = {package: body} if package else body
                found |= {f"{g}.{key}" for g in PLUGIN_GROUPS for key in blocks.get(g) or ()}
        return found


def as_list(value: object) -> list[str]:
    """Return a setting that may be a list, a single value or None, as a list of strings."""
    values = value if isinstance(value, list) else [] if value is None else [value]
    return [str(item) for item in values]


def _experiments(given: dict[str, Override]) -> list[tuple[str, ...]]:
    """Return the override for each chosen experiment, as a one-item tuple.

    If no experiment is chosen, return one empty tuple, so that the sweep still runs once.
    """
    if "experiment" not in given:
        return [()]
    return [(choice,) for choice in overrides.choices(given["experiment"])]


def _plain(config: Any) -> Any:
    """Return an OmegaConf node as resolved Python values, and any other value as is."""
    if not OmegaConf.is_config(config):
        return config
    return OmegaConf.to_container(config, resolve=True, throw_on_missing=True)


def _check_key(config: DictConfig, key: str) -> None:
    """Raise UserError unless the config has a setting with this dotted key."""
    group, _, option = key.rpartition(".")
    node = OmegaConf.select(config, group, default=None) if group else config
    if key.startswith("options.") and (node is None or option not in node):
        raise UserError(f"Put a plus sign before a new option: +{key}=...", code="needs_plus")
    if not isinstance(node, DictConfig):
        raise unknown_name("setting", key, map(str, config))
    valid = [str(name) for name in node if name != "name"] + ([] if group else ["experiment"])
    if option not in valid:
        what = f"{node.get('name', group)} option" if group else "setting"
        raise unknown_name(what, option, valid)


class _Repeats(BaseModel):
    """The setting ``repeats`` alone, for pydantic to check."""

    repeats: Annotated[int, Field(ge=1, strict=True)]


def _specification_of(config: Config, explicit: Collection[str]) -> RunSpecification:
    """Return the checked specification of a resolved config.

    ``explicit`` holds the dotted keys that the user set, even if to their defaults. Those options
    are not tuned.
    """
    selections = {group: _plugin_choice(config, group, explicit) for group in PLUGIN_GROUPS}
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
    keys = "seed", "study_as_input", "sensitivity", "intervals", "interval_level"
    plain = {key: config[key] for key in keys}
    tuning = tuning if searched else _UNTUNED
    facts = {"tuning": tuning, "searched": searched, "drop": as_list(config["drop"])}
    facts["pool"] = sorted(set(as_list(config["pool"])))
    return _checked(RunSpecification, selections | plain | facts)


def _settings_of(config: Config) -> StudySettings:
    """Return a config's checked settings for the whole command."""
    values = {key: config[key] for key in StudySettings.model_fields}
    return _checked(
        StudySettings, values | {k: str(values[k]) for k in ("output_dir", "mlflow_experiment")}
    )


def _repeats_of(config: Config) -> int:
    """Return a config's checked number of repeats."""
    return _checked(_Repeats, {"repeats": config["repeats"]}).repeats


def _metrics_of(config: Config) -> tuple[str, ...] | None:
    """Return the checked names of a config's metrics, or None for all of them."""
    names = as_list(config["metrics"])
    if names in ([], ["all"]):
        return None
    return tuple(registry().find(Metric, name).name for name in names)


def _plugin_choice(config: Config, group: str, explicit: Collection[str]) -> PluginChoice:
    """Return a group's chosen plugin, with all its options checked and filled in."""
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
    """Return the options that the config's ``options`` block gives to one plugin."""
    try:
        for other_group, plugins in config["options"].items():
            if other_group not in PLUGIN_GROUPS:
                raise unknown_name("group under options called", other_group, PLUGIN_GROUPS)
            for other_name in plugins:
                registry().find(PLUGIN_GROUPS[other_group], other_name)
        return dict(config["options"].get(group, {}).get(name, {}))
    except (AttributeError, TypeError, ValueError):
        raise UserError(
            "Set options as in +options.model.NAME.OPTION=VALUE.", code="invalid_options"
        ) from None


def _checked(cls: type[Checked], values: Config, prefix: str = "") -> Checked:
    """Validate values as a pydantic model, or raise UserError for the first that is wrong."""
    try:
        return cls.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise invalid_value(prefix + key, first["input"], error) from None
