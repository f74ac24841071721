"""Compose every job of a command before any runs, and start jobs through Hydra's launchers.

This takes the place of Hydra's basic sweeper, which composes each job twice, launches finished
runs again, and hides all failures but the first.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

import hydra
import yaml
from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.types import Override
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from concrete_bench.config import groups, overrides
from concrete_bench.config.describe import describe, metrics_of, settings_of
from concrete_bench.config.presets import presets, read_preset
from concrete_bench.errors import UserError, unknown_name
from concrete_bench.evaluation.specification import ComposedRun, StudySettings
from concrete_bench.plugin.interfaces import Dataset
from concrete_bench.plugin.registry import registry
from concrete_bench.system.processes import joblib_pool_options

_TARGET = "dataset.target"
_VERSION_BASE = "1.3"


@dataclass(frozen=True)
class Command:
    jobs: list[ComposedRun]
    settings: StudySettings
    _master: DictConfig

    @property
    def cores_a_job(self) -> int:
        """Share the cores among the jobs that run at once."""
        from joblib import cpu_count, effective_n_jobs

        launcher = self._master.hydra.launcher
        if "cpus_per_task" in launcher:
            return launcher.cpus_per_task or 1
        workers = min(effective_n_jobs(launcher.get("n_jobs", 1)), len(self.jobs))
        return max(1, cpu_count() // workers)

    def launch(
        self, jobs: Sequence[ComposedRun], task: Callable[[int], str | None]
    ) -> list[str | None]:
        """Call ``task`` with the position of each job, wherever the launcher runs it."""
        context = HydraContext(GlobalHydra.instance().config_loader(), Callbacks(self._master))
        launcher = Plugins.instance().instantiate_launcher(context, _ByPosition(task), self._master)
        with joblib_pool_options() as options:
            getattr(launcher, "joblib", {}).update(options)
            returns = launcher.launch([job.overrides for job in jobs], initial_job_idx=0)
        return [returned.return_value for returned in returns]


@dataclass(frozen=True)
class _ByPosition:
    task: Callable[[int], str | None]

    def __call__(self, _: DictConfig) -> str | None:
        return self.task(HydraConfig.get().job.num)


@contextmanager
def compose_command(arguments: Sequence[str], multirun: bool) -> Iterator[Command]:
    groups.register_groups()
    with hydra.initialize(version_base=_VERSION_BASE, config_path=None):
        try:
            command = _compose_command(overrides.parse(arguments), multirun)
        except (HydraException, OmegaConfBaseException) as error:
            cause = error.__cause__ or error
            raise UserError(f"The config is wrong: {str(cause).strip().splitlines()[0]}") from None
        finally:
            _compose.cache_clear()
        yield command


def show_hydra_information() -> None:
    """Let Hydra answer the flags that run nothing, such as ``--cfg job``, from ``sys.argv``."""
    groups.register_groups()
    hydra.main(None, groups.ROOT_CONFIG, _VERSION_BASE)(lambda _: None)()


def _compose_command(given: dict[str, Override], multirun: bool) -> Command:
    for_hydra = {key: given.pop(key) for key in list(given) if key.startswith(("hydra/", "hydra."))}
    (hydra_choices, *others) = overrides.expand(for_hydra)
    if others:
        raise UserError("Hydra's own settings, such as the launcher, cannot be swept.")
    experiments = overrides.choices(given["experiment"]) if "experiment" in given else [""]
    jobs: list[ComposedRun] = []
    settings: set[StudySettings] = set()
    for experiment in experiments:
        base = [*filter(None, [experiment]), *hydra_choices.values()]
        hydra_config = _compose(tuple(base), with_hydra=True).hydra
        is_sweep = multirun or hydra_config.mode == RunMode.MULTIRUN
        swept = overrides.parse(f"{k}={v}" for k, v in (hydra_config.sweeper.params or {}).items())
        chosen = (swept if is_sweep else {}) | given | overrides.parse(filter(None, [experiment]))
        expanded = overrides.expand(chosen)
        if not is_sweep and len(expanded) * len(experiments) > 1:
            raise UserError(
                "Several values make a sweep: add -m after `run`. A list goes in square "
                "brackets, as in drop=[slag,fly_ash]."
            )
        for job in expanded:
            config = _resolve(job, target_is_optional=_TARGET not in given)
            jobs.append(_describe_job(job, config))
            settings.add(settings_of(config))
    if len(settings) > 1:
        raise UserError(f"These cannot be swept: {', '.join(StudySettings.model_fields)}.")
    master = _compose((*hydra_choices.values(), *jobs[0].overrides), with_hydra=True)
    return Command(jobs, settings.pop(), master)


@cache
def _compose(arguments: tuple[str, ...], with_hydra: bool = False) -> DictConfig:
    return hydra.compose(groups.ROOT_CONFIG, list(arguments), return_hydra_config=with_hydra)


@cache
def _parse_one(argument: str) -> tuple[Override, bool]:
    """Also say whether it merely sets an existing value."""
    (override,) = overrides.parse([argument]).values()
    key = override.key_or_group
    return override, argument.startswith(f"{key}=") and not _is_group(key)


@cache
def _is_group(key: str) -> bool:
    return bool(overrides.group_options(key))


def _resolve(job: dict[str, str], target_is_optional: bool) -> dict[str, Any]:
    """Compose once for each choice of groups; setting plain values on a copy is far quicker."""
    config = copy.deepcopy(_compose(tuple(a for a in job.values() if not _parse_one(a)[1])))
    if target_is_optional and _TARGET in job:
        # An experiment sweeps the targets of its own data, and must run on any other too.
        targets = registry().find(Dataset, config.dataset.name).about().targets
        if _parse_one(job[_TARGET])[0].value() not in targets:
            del job[_TARGET]
    for key, argument in job.items():
        override, is_plain = _parse_one(argument)
        if is_plain:
            _check_key(config, key)
            OmegaConf.update(config, key, override.value(), merge=True)
    resolved = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    assert isinstance(resolved, dict)
    for key in (*groups.PLUGIN_GROUPS, "tuning"):
        if not isinstance(resolved.get(key), dict):
            raise UserError(f"A run needs a {key}.")
    return {str(key): value for key, value in resolved.items()}


def _check_key(config: DictConfig, key: str) -> None:
    group, _, option = key.rpartition(".")
    node = OmegaConf.select(config, group, default=None) if group else config
    if key.startswith("options.") and (node is None or option not in node):
        raise UserError(f"Put a plus sign before a new option: +{key}=...")
    if not isinstance(node, DictConfig):
        raise unknown_name("setting", key, map(str, config))
    valid = [str(name) for name in node if name != "name"] + ([] if group else ["experiment"])
    if option not in valid:
        what = f"{node.get('name', group)} option" if group else "setting"
        raise unknown_name(what, option, valid)


def _describe_job(job: dict[str, str], config: dict[str, Any]) -> ComposedRun:
    experiment = _parse_one(job["experiment"])[0].value() if "experiment" in job else None
    body = read_preset(presets("experiment")[str(experiment)]) if experiment else {}
    explicit = {*job, *(f"{g}.{key}" for g in groups.PLUGIN_GROUPS for key in body.get(g, {}))}
    spec = describe(config, explicit)
    selections = {group: getattr(spec, group) for group in groups.PLUGIN_GROUPS}
    as_run = {
        group: {"name": s.name, **s.model_dump(mode="json")["options"]}
        for group, s in selections.items()
    }
    return ComposedRun(
        spec=spec,
        overrides=tuple(job.values()),
        config=yaml.safe_dump(config | as_run, allow_unicode=True, sort_keys=False),
        metrics=metrics_of(config),
        experiments=(str(experiment),) if experiment else (),
    )
