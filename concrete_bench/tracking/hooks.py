"""The hooks that log runs in MLflow: each as it ends, and all once more after the sweep."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from concrete_bench.core.interfaces import hookimpl
from concrete_bench.errors import UserError

if TYPE_CHECKING:
    from concrete_bench.core.sweep.events import Listener
    from concrete_bench.core.sweep.execute import Sweep

_TAG_NAME = re.compile(r"\w[\w .-]{0,99}")
_RESERVED_TAG = re.compile(
    r"standing|warnings|experiment|origin|data_hash|(mlflow|concrete_bench|version)\..*"
)
_MOST_CHARACTERS = 4_000


@hookimpl
def concrete_bench_during_sweep(sweep: Sweep) -> AbstractContextManager[Listener]:
    """Log each run as it ends, so that the UI fills while the sweep goes on."""
    from concrete_bench.tracking.publish import BackgroundTracker

    _check_tags(sweep.tags)
    return BackgroundTracker(sweep.store, sweep.emit)


@hookimpl(trylast=True)
def concrete_bench_after_sweep(sweep: Sweep) -> None:
    """Bring MLflow up to date with the whole results folder."""
    from concrete_bench.tracking.publish import track_folder

    track_folder(sweep.store, sweep.present, sweep.emit, sweep.outcomes)


def _check_tags(tags: Mapping[str, str]) -> None:
    """Raise UserError for a tag that MLflow would refuse, or that it or we set."""
    for name in tags:
        if not _TAG_NAME.fullmatch(name) or _RESERVED_TAG.fullmatch(name):
            raise UserError(
                f"A tag cannot be called '{name}'. That name is taken, or has more than letters, "
                "digits, spaces, dots, dashes and underscores.",
                code="invalid_name",
            )
    if len(json.dumps(dict(tags))) > _MOST_CHARACTERS:
        raise UserError(
            f"The tags have more than {_MOST_CHARACTERS:,} characters in all.", code="invalid_value"
        )
