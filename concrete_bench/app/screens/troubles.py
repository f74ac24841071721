"""Say what went wrong in one plain message, and carry on with the rest of the screen."""

from __future__ import annotations

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from concrete_bench.app.screens import show
from concrete_bench.errors import UserError, one_line
from concrete_bench.results.store import Store
from concrete_bench.system.atomic import write_text
from concrete_bench.system.os_errors import os_error_text

# The messages are the commands' own. By what one names, the same way out in the app.
_WAYS_OUT = {
    r"concrete-bench import|--update|--tested-at": (
        "In the app, press “Correct the reading” under Data, in place of importing again."
    ),
    r"(?i)slump.*concrete-bench (import|run)": (
        "Slump must be a column of the kind “Predict: another result”. Then, under Compare, "
        "choose it as “What to predict”, press Start, and come back."
    ),
    r"concrete-bench run|`run` command": "In the app, models are run under Compare.",
    r"--(unit|column|target|ignore|sheet|encoding|decimal|missing|dates|amounts)\b": (
        "In the app, the lists that come with a dropped file stand for these options."
    ),
}


def refuse(message: str) -> None:
    show.notice("error", message)
    if ways := [way for sign, way in _WAYS_OUT.items() if re.search(sign, message)]:
        show.note(" ".join(ways))


@contextmanager
def plainly() -> Iterator[None]:
    try:
        yield
    except UserError as error:
        refuse(str(error))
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
