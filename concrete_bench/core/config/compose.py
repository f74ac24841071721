"""Compose every run of a command before any starts.

This takes the place of Hydra's basic sweeper, which composes each job twice, launches finished
runs again, and hides all failures but the first.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import yaml
from hydra.core.override_parser.types import Override
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from concrete_bench.core.config import overrides, specify
from concrete_bench.core.config.ranges import is_range, range_in
from concrete_bench.core.config.sources import PLUGIN_GROUPS, ROOT_CONFIG, UNCHOSEN, known_settings
from concrete_bench.core.ensemble import model_names_in
from concrete_bench.core.interfaces import Dataset, Validator
from concrete_bench.core.registry import registry
from concrete_bench.core.store.requests import ComposedRun, StudySettings
from concrete_bench.errors import UserError, unknown_name
from concrete_bench.notes import Remedy

_TARGET = "dataset.target"
#: The blocks in which the user makes up the keys.
_OPEN_BLOCKS = (
    "options.",
    "tags.",
    "model.kwargs.",
    "tuning.sampler_options.",
    "tuning.pruner_options.",
)
#: One override for each key that a run sets.
Arguments = dict[str, str]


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
        #: Whether any run has trials, and whether any has ranges or settings for them.
        self.is_tuning_asked = self._is_tuning_steered = False
        #: The models that the ``options`` block of a run with trials gives a range.
        self._given_ranges: set[str] = set()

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
        return [file for c in configs for file in specify.as_list(_plain(c.plugins))]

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
            swept = {key: value for key, value in swept.items() if is_sweep or range_in(value)}
            expanded = self._points(swept | given | overrides.parse(experiment))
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
        # tuning=none may switch off what an experiment's file has set, but not the same command.
        is_typed = any(key.startswith("tuning.") or _gives_range(given[key]) for key in given)
        is_switched_off = "tuning" in given and not is_typed
        if self._is_tuning_steered and not (self.is_tuning_asked or is_switched_off):
            raise UserError(
                "There are ranges or settings for tuning, but no trials.",
                Remedy("Choose a preset", {"tuning": "quick"}, "run"),
                code="not_tuned",
            )
        _check_options_are_read(given, runs, self._given_ranges)
        return runs

    def _points(self, parsed: dict[str, Override]) -> list[Arguments]:
        """Return each point of a sweep, with any range of a model's option as quoted text.

        Where nothing is tuned, ``range`` and ``choice`` are swept, as in plain Hydra.
        """
        texts = {key: text for key, override in parsed.items() if (text := range_in(override))}
        quoted = overrides.parse(
            f"{parsed[key].get_key_element()}={overrides.as_literal(key, text)}"
            for key, text in texts.items()
        )
        listed = {key: parsed[key] for key in texts if parsed[key].is_discrete_sweep()}
        points = []
        for point in overrides.expand(parsed | quoted):
            is_swept = listed and not self._resolve(dict(point), True)["tuning"].get("trials")
            points += [point | own for own in overrides.expand(listed if is_swept else {})]
            overrides.check_size(len(points))
        return points

    def _validators_runs(self, arguments: Arguments) -> list[Arguments]:
        """Return the runs that a point's validator stands for, or else the point itself.

        Arguments on the data set and the validator choose among those runs, and others override.
        """
        composed = self.compose(self._structural(arguments))
        if OmegaConf.select(composed, "validator.name", default=None) is None:
            return [arguments]
        config = {key: _plain(composed[key]) for key in ("validator", "options")}
        chosen = specify.plugin_choice(config, "validator", arguments)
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
        self.settings.add(specify.settings_of(config))
        tuning = specify.tuning_of(config)
        self.is_tuning_asked |= bool(tuning.trials)
        self._is_tuning_steered |= specify.steers_tuning(config, tuning)
        if tuning.trials:
            self._given_ranges |= specify.models_with_ranges(config)
        count, first = specify.repeats_of(config), self._composed_run(arguments, config)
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
        for key in {str(key) for key in config} - known_settings():
            # A key of the user's own may hold a value for others to refer to.
            if not re.search(rf"\$\{{[^}}]*\b{re.escape(key)}\b", f"{composed} {arguments}"):
                raise unknown_name("setting", key, known_settings())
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
        spec = specify.specification_of(config, {*arguments, *self.options_in_files(structural)})
        # The stored config makes just this run again.
        as_run: dict[str, Any] = {"repeats": 1, "refit": False, "debug": False}
        for group in PLUGIN_GROUPS:
            as_run[group] = {"name": config[group]["name"]} | specify.options_to_rerun(spec, group)
        experiment = self.compose(structural).hydra.runtime.choices.get("experiment")
        return ComposedRun(
            spec=spec,
            overrides=tuple(arguments.values()),
            config=yaml.safe_dump(config | as_run, allow_unicode=True, sort_keys=False),
            metrics=specify.metrics_of(config),
            tags=specify.tags_of(config),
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


def _gives_range(override: Override) -> bool:
    """Return whether an override's value is a range, with or without quotes around it."""
    return bool(range_in(override)) or is_range(override.value())


def _check_options_are_read(
    given: dict[str, Override], runs: Sequence[ComposedRun], given_ranges: set[str]
) -> None:
    """Raise UserError for a typed option that no run uses, or a range that only a member has."""
    used = {group: {getattr(run.spec, group).name for run in runs} for group in PLUGIN_GROUPS}
    models = [run.spec.model for run in runs]
    members = {name for m in models for name in model_names_in(m.name, m.options)} - used["model"]
    for name in sorted(members & given_ranges):
        raise UserError(
            f"{name} has a range, but an ensemble's members are not tuned. Give it one value.",
            code="not_tuned",
        )
    used["model"] |= members
    for key in (key for key in given if key.startswith("options.") and key.count(".") > 2):
        _, group, rest = key.split(".", 2)
        if not rest.startswith(tuple(f"{name}." for name in used[group])):
            name = rest.rpartition(".")[0]
            raise unknown_name(f"{group} in this command called", name, used[group])


def _check_key(config: DictConfig, key: str) -> None:
    """Raise UserError unless the config has a setting with this dotted key."""
    group, _, option = key.rpartition(".")
    node = OmegaConf.select(config, group, default=None) if group else config
    if key.startswith(_OPEN_BLOCKS) and (node is None or option not in node):
        raise UserError(f"Put a plus sign before a new key: +{key}=...", code="needs_plus")
    if not isinstance(node, DictConfig):
        raise unknown_name("setting", key, map(str, config))
    valid = [str(name) for name in node if name != "name"] + ([] if group else ["experiment"])
    if option not in valid:
        what = f"{node.get('name', group)} option" if group else "setting"
        raise unknown_name(what, option, valid)
