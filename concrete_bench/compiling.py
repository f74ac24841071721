"""Let numba keep a compiled function only while all the code beside it stays the same.

numba looks at the function's own file alone, so after an update it would go on running the old
code of the functions that it calls from other files.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


def tied_to_its_folder(function: Function) -> Function:
    """Apply this before ``numba.njit(cache=True)``, which names its files after the function."""
    function.__qualname__ += f"_{_source_digest(Path(function.__code__.co_filename).parent)}"
    return function


@cache
def _source_digest(folder: Path) -> str:
    sources = [path.read_bytes() for path in sorted(folder.glob("*.py"))]
    return hashlib.sha256(b"\0".join(sources)).hexdigest()[:8]
