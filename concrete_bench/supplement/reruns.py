"""Write each run as a Hydra experiment in the archive's terms, or say why that cannot be."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from concrete_bench.core.config.keywords import as_config_text
from concrete_bench.core.config.sources import PLUGIN_GROUPS
from concrete_bench.core.evaluation.specification import PluginChoice, RunSpecification
from concrete_bench.core.interfaces import Metric, Model, Plugin, Validator
from concrete_bench.core.registry import registry
from concrete_bench.core.store.files_read import content_digest
from concrete_bench.core.store.keys import model_code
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
        settings = self.spec.model_dump(mode="json", exclude={"searched"})
        chosen = {group: settings.pop(group) for group in PLUGIN_GROUPS}
        # An option that is set is not tuned.
        for option in self.spec.searched:
            del chosen["model"]["options"][option]
        config = {
            "plugins": list(plugin_files),
            **settings,
            "metrics": list(self.metrics) or "all",
            "options": {group: {c["name"]: c["options"]} for group, c in chosen.items()},
            "hydra": {
                "mode": "MULTIRUN",
                "sweeper": {"params": {group: c["name"] for group, c in chosen.items()}},
            },
        }
        return as_config_text(config)


def rerun_of(result: Result, data: RunData, code: OwnCode, working_folder: Path) -> Rerun:
    """Return a result's settings in the archive's terms, and add what it needs to ``code``.

    Raise UserError, with the reason, if the run cannot be fitted again from an archive.
    """
    spec, request = result.spec, result.request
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
    for name in metrics:
        code.add_plugin(registry().find(Metric, name))
    has_other_code = model_code(registry(), spec).digest != request.code_digest or any(
        content_digest(path) != was for path, was in result.record.files_read.items()
    )
    choices = {"dataset": dataset, "model": model, "validator": validator}
    spec = spec.model_copy(update=choices | {"pool": tuple(sorted(s.name for s in data.pooled))})
    return Rerun(spec, metrics, has_other_code)


def _with_current_options(kind: type[Plugin], choice: PluginChoice, code: OwnCode) -> PluginChoice:
    """Return a plugin's choice with any options it has since gained, and add it to ``code``."""
    if not is_packable(kind, choice.name):
        raise UserError(
            f"Its {kind.kind}, {choice.name}, is in no installed package and no file of plugins, "
            "as when it is made in a script or a notebook.",
            code="unpackable_plugin",
        )
    plugin = registry().create(kind, choice.name, **choice.options)
    code.add_plugin(type(plugin))
    return PluginChoice(name=choice.name, options=asdict(plugin))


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
