"""Invalidate numba's cache of a function whenever any module in its folder changes.

numba looks at the function's own file alone, so after an update it would go on running the old code
of the functions that it calls from other files.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])


def tied_to_its_folder(function: Function) -> Function:
    """Append a hash of the folder's source files to a function's qualified name.

    Put this decorator under ``@numba.njit(cache=True)``. numba names its cache files after the
    function, so an edit to any module in the folder makes it compile afresh.

    Parameters
    ----------
    function : callable
        A Python function that has not been compiled yet.

    Returns
    -------
    callable
        The same function.

    Examples
    --------
    ::

        import numba
        from concrete_bench.compiling import tied_to_its_folder

        @numba.njit(cache=True)
        @tied_to_its_folder
        def double(x):
            return 2 * x
    """
    function.__qualname__ += f"_{_source_digest(Path(function.__code__.co_filename).parent)}"
    return function


@cache
def _source_digest(folder: Path) -> str:
    sources = [path.read_bytes() for path in sorted(folder.glob("*.py"))]
    return hashlib.sha256(b"\0".join(sources)).hexdigest()[:8]
