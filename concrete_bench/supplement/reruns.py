"""Write each run as a Hydra experiment in the archive's terms, or say why that cannot be."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from concrete_bench.core.class_paths import is_path, package_in
from concrete_bench.core.config.overrides import as_config_text
from concrete_bench.core.config.sources import PLUGIN_GROUPS
from concrete_bench.core.config.specify import options_to_rerun
from concrete_bench.core.ensemble import model_names_in
from concrete_bench.core.evaluation.specification import SIZE, PluginChoice, RunSpecification
from concrete_bench.core.interfaces import Metric, Model, Plugin, Validator
from concrete_bench.core.registry import registry
from concrete_bench.core.store.files_read import content_digest
from concrete_bench.core.store.keys import STORAGE_LIBRARIES, model_code
from concrete_bench.core.store.result import Result
from concrete_bench.errors import UserError
from concrete_bench.supplement.data_sources import RunData
from concrete_bench.supplement.own_code import OwnCode, is_packable


@dataclass(frozen=True)
class Rerun:
    """The settings with which a reader of the supplement fits a run again."""

    spec: RunSpecification
    metrics: tuple[str, ...]
    #: Whether the packed code, libraries or files are not those that the run was fitted with.
    has_other_code: bool

    def as_experiment(self, plugin_files: Sequence[str]) -> str:
        """Return the YAML that makes just this run. No user's text then passes through a shell."""
        settings = self.spec.model_dump(mode="json", exclude={"searched", "space", *PLUGIN_GROUPS})
        names = {group: getattr(self.spec, group).name for group in PLUGIN_GROUPS}
        config = {
            "plugins": list(plugin_files),
            **settings,
            "metrics": list(self.metrics) or "all",
            "options": {g: {name: options_to_rerun(self.spec, g)} for g, name in names.items()},
            "hydra": {
                "mode": "MULTIRUN",
                "sweeper": {"params": names},
            },
        }
        return as_config_text(config)


def rerun_of(result: Result, data: RunData, code: OwnCode, working_folder: Path) -> Rerun:
    """Return a result's settings in the archive's terms, and add what it needs to ``code``.

    Raise UserError, with the reason, if the run cannot be fitted again from an archive.
    """
    spec, request = result.spec, result.request
    if is_from_python := request.class_path not in ("", spec.model.name):
        spec = spec.model_copy(
            update={"model": PluginChoice(name=request.class_path, options=spec.model.options)}
        )
    for source in (data.trained_on, data.tested_on, *data.pooled):
        if source.route == "withheld":
            raise UserError(
                "Its rows were picked in Python from data that is only downloaded.",
                code="withheld_rows",
            )
        if source.plugin:
            code.add_plugin(source.plugin)
    files = _FilePacker(code, working_folder)
    dataset = files.repointed(data.trained_on.choice(spec.dataset))
    model, validator = (
        files.repointed(_with_current_options(kind, choice, code))
        for kind, choice in ((Model, spec.model), (Validator, spec.validator))
    )
    if result.data.held_out.any() and "dataset" in validator.options:
        options = validator.options | {"dataset": data.tested_on.name}
        validator = PluginChoice(name=validator.name, options=options)
    for path in map(Path, result.record.files_read):
        files.add_read(path)
    code.packages.update(name for name in request.versions if not name.startswith("source."))
    metrics = tuple(name for name in request.metrics or () if is_packable(Metric, name))
    for name in {*metrics, *(spec.tuning.metric if spec.searched else ())} - {SIZE}:
        _add_code(Metric, name, code)
    for name in model_names_in(spec.model.name, spec.model.options)[1:]:
        _add_code(Model, name, code)
    now = model_code(registry(), spec).versions
    # A regressor from Python was hashed by its pickle, and its library's version stands for that.
    skipped = (*STORAGE_LIBRARIES, *(("source.model", "source.imports") if is_from_python else ()))
    has_other_code = any(request.versions.get(k) != v for k, v in now.items() if k not in skipped)
    has_other_code |= any(content_digest(k) != was for k, was in result.record.files_read.items())
    choices = {"dataset": dataset, "model": model, "validator": validator}
    spec = spec.model_copy(update=choices | {"pool": tuple(sorted(s.name for s in data.pooled))})
    return Rerun(spec, metrics, has_other_code)


def _with_current_options(kind: type[Plugin], choice: PluginChoice, code: OwnCode) -> PluginChoice:
    """Return a plugin's choice with any options it has since gained, and add it to ``code``."""
    _add_code(kind, choice.name, code)
    if is_path(choice.name):
        return choice
    plugin = registry().create(kind, choice.name, **choice.options)
    return PluginChoice(name=choice.name, options=asdict(plugin))


def _add_code(kind: type[Plugin], name: str, code: OwnCode) -> None:
    """Add the package of a plugin or of a path, or raise UserError if it has none."""
    if is_path(name):
        is_packed = code.add_module(package_in(name))
    elif is_packed := is_packable(kind, name):
        code.add_plugin(registry().find(kind, name))
    if not is_packed:
        raise UserError(
            f"Its {kind.kind}, {name}, was put together in a script or a notebook, or is in a "
            "file that was not named. Put it in a file of plugins, and name that file.",
            code="unpackable_plugin",
        )


class _FilePacker:
    """Packs the files that one run's options name, or that its model opens."""

    def __init__(self, code: OwnCode, working_folder: Path) -> None:
        self._code, self._folder = code, working_folder
        self._named: set[Path] = set()

    def repointed(self, choice: PluginChoice) -> PluginChoice:
        """Pack the files that a plugin's options name, and point the options at the copies."""
        options = choice.model_dump(mode="json")["options"]
        return PluginChoice(name=choice.name, options=self._in_archive(options))

    def add_read(self, path: Path) -> None:
        """Pack a file that the model opened, unless an option or a package brings it already."""
        if path.resolve() in self._named or path in self._code.files_in_packages:
            return
        if path.is_file() and not self._code.add_read_file(path, self._folder):
            raise UserError(
                f"Its model reads {path.name}, from a place that cannot be packed.",
                code="unpackable_file",
            )

    def _in_archive(self, value: Any) -> Any:
        """Return an option's value with each file packed and replaced by its archive path."""
        if isinstance(value, dict):
            return {key: self._in_archive(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._in_archive(item) for item in value]
        if not isinstance(value, str):
            return value
        path = self._folder / value
        # Path's own tests raise on text that no file system would take.
        if path.suffix and os.path.isfile(path):  # noqa: PTH113
            self._named.add(path.resolve())
            return self._code.add_named_file(path, self._folder)
        if Path(value).is_absolute() and len(path.parts) > 1:
            raise UserError(
                f"An option names {path.name}, which is no file that can be packed.",
                code="unpackable_file",
            )
        return value
