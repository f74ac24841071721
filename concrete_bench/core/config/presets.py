"""Find the YAML files of ``conf/`` and ``experiments/``, without importing Hydra."""

from importlib.resources import files
from pathlib import Path


def presets(group: str) -> dict[str, Path]:
    """Find a group's YAML files. Those of the working folder win over the packaged ones."""
    top, below = ("experiments", "") if group == "experiment" else ("conf", group)
    folders = (packaged(top) / below, Path(top, below))
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.yaml"))}


def packaged(folder: str) -> Path:
    return Path(str(files(f"concrete_bench.{folder}")))
