"""Find the YAML files of ``conf/`` and ``experiments/``, without importing Hydra."""

from importlib.resources import files
from pathlib import Path


def presets(group: str) -> dict[str, Path]:
    """Return a group's YAML files by name. Those of the working folder win over packaged ones."""
    top, below = ("experiments", "") if group == "experiment" else ("conf", group)
    folders = (packaged(top) / below, Path(top, below))
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.yaml"))}


def packaged(folder: str) -> Path:
    """Return the path of the installed ``conf`` or ``experiments`` folder."""
    return Path(str(files(f"concrete_bench.{folder}")))
