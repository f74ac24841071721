"""Paths that stay right when a folder is moved."""

from __future__ import annotations

import os
from pathlib import Path


def seen_from(folder: Path, path: Path) -> str:
    """Give ``path`` relative to ``folder``, or in full if they are on different drives."""
    # Both, since resolving turns a mapped drive into its server's name.
    folder, whole = folder.resolve(), path.parent.resolve() / path.name
    try:
        return Path(os.path.relpath(whole, folder)).as_posix()
    except ValueError:
        return path.absolute().as_posix()
