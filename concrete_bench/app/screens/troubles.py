"""Say what went wrong in one plain message, and carry on with the rest of the screen."""

from __future__ import annotations

import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from concrete_bench.app.screens import show
from concrete_bench.errors import UserError, one_line
from concrete_bench.results.store import Store
from concrete_bench.system.atomic import write_text
from concrete_bench.system.os_errors import os_error_text


@contextmanager
def plainly() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        show.notice("error", str(error))
    except OSError as error:
        show.notice("error", os_error_text(error))


@contextmanager
def whatever_happens(store: Store) -> Iterator[None]:
    """A fault of ours, or of a plugin, leaves its traceback in a file for whoever can mend it."""
    try:
        with plainly():
            yield
    except Exception as error:
        details = ""
        with suppress(OSError):
            write_text(store.log("app"), traceback.format_exc())
            details = f" Details: {store.log('app')}"
        show.notice("error", f"This could not be done ({one_line(error)}).{details}")
