"""Show what went wrong as one message, and carry on with the rest of the screen."""

from __future__ import annotations

import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from concrete_bench.app.screens import show
from concrete_bench.app.wording import app_text
from concrete_bench.core.files import os_error_text, write_text
from concrete_bench.core.store.store import Store
from concrete_bench.errors import UserError, one_line


def show_error(note: str) -> None:
    """Show an error, with its remedies worded for the app."""
    show.notice("error", app_text(note))


@contextmanager
def show_user_errors() -> Iterator[None]:
    """Show bad input, or a refusal by the operating system, in place of the rest of the block."""
    try:
        yield
    except UserError as error:
        show_error(error.note)
    except OSError as error:
        show_error(os_error_text(error))


@contextmanager
def catch_all_errors(store: Store) -> Iterator[None]:
    """Show any error. A fault of ours, or of a plugin, leaves its traceback in a log."""
    try:
        with show_user_errors():
            yield
    except Exception as error:
        details = ""
        with suppress(OSError):
            write_text(store.log("app"), traceback.format_exc())
            details = f" Details: {store.log('app')}"
        show_error(f"This could not be done ({one_line(error)}).{details}")
