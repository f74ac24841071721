"""The YAML files of ``conf/`` and ``experiments/``, packaged or in the working folder."""

from __future__ import annotations

from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

from concrete_bench.errors import UserError, one_line


def presets(group: str) -> dict[str, Path]:
    """Find a group's YAML files. Those of the working folder win over the packaged ones."""
    top, below = ("experiments", "") if group == "experiment" else ("conf", group)
    folders = (packaged(top) / below, Path(top, below))
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.yaml"))}


def read_preset(path: Path) -> dict[str, Any]:
    try:
        content = yaml.safe_load(path.read_bytes()) or {}
    except (OSError, yaml.YAMLError) as error:
        raise UserError(f"{path} cannot be read: {one_line(error)}") from None
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold keys and values.")
    return content


def packaged(folder: str) -> Path:
    return Path(str(files(f"concrete_bench.{folder}")))
