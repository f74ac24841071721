"""Where messages go."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console


def console(quiet: bool = False) -> Console:
    """Print users' text as it is, and do not fold lines that go to a file or a notebook."""
    from rich.console import Console

    is_terminal = sys.stdout.isatty()
    return Console(
        markup=False,
        emoji=False,
        highlight=False,
        soft_wrap=True,
        width=None if is_terminal else 250,
        force_jupyter=False,
        # Jupyter's kernel sets FORCE_COLOR, but cannot redraw a progress bar.
        force_terminal=False if in_notebook() else None,
        quiet=quiet,
    )


def in_notebook() -> bool:
    from rich.console import Console

    return Console().is_jupyter
