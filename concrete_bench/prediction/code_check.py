"""Notice that a saved model would now be run by other code than it was scored with."""

from __future__ import annotations

from typing import Any

import numpy as np

from concrete_bench.data.rows import Data
from concrete_bench.errors import UserError, one_line
from concrete_bench.evaluation.fitting import predict
from concrete_bench.plugin.interfaces import Model
from concrete_bench.plugin.registry import registry
from concrete_bench.results.files_read import content_digest
from concrete_bench.results.keys import has_other_code
from concrete_bench.results.result import Result

# As a share of the largest answer. Single precision may round otherwise on another processor.
_SAME_ANSWER = 1e-4


def check_code(result: Result, regressor: Any, tested: Data) -> list[str]:
    """Refuse a model whose answers have changed, and remark on one whose code or files have."""
    known, name = result.record.known_answers, result.spec.model.name
    if known:
        then, rows = np.array([*known.values()]), tested.X.iloc[[*known]]
        try:
            now = predict(regressor, rows[list(result.record.inputs)])
            is_same, cause = np.allclose(now, then, 0, _SAME_ANSWER * np.abs(then).max()), ""
        except Exception as error:
            is_same, cause = False, f" ({one_line(error)[:200]})"
        if not is_same:
            raise UserError(
                f"The model of {result.name} no longer gives the answers that it gave when it "
                f"was scored{cause}: its code or its files have changed. Run it again."
            )
    if not _has_changed(result):
        return []
    checked = f"It gives the same answers for {len(known)} of its rows, but may not for others."
    return [
        f"The code or the files of {name} have changed since this run was scored. "
        f"{checked if known else 'Its answers may have changed too.'} Run it again to be sure."
    ]


def _has_changed(result: Result) -> bool:
    if any(content_digest(path) != was for path, was in result.record.files_read.items()):
        return True
    if result.spec.model.name not in registry().names(Model):
        # A regressor from a script, which was saved only if it has no code of its own.
        return False
    return has_other_code(registry(), result.spec, result.request.versions)
