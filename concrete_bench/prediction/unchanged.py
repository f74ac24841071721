"""Check that a stored model still gives the answers that it gave when it was scored."""

from __future__ import annotations

from typing import Any

import numpy as np

from concrete_bench.core.data.rows import Data
from concrete_bench.core.data.studies import OWN_STUDY
from concrete_bench.core.evaluation.fitting import predict
from concrete_bench.core.interfaces import Model
from concrete_bench.core.registry import registry
from concrete_bench.core.store.files_read import content_digest
from concrete_bench.core.store.keys import has_other_code
from concrete_bench.core.store.result import Result
from concrete_bench.errors import UserError, one_line
from concrete_bench.notes import Note

# The tolerance on stored predictions, as a share of the largest. Single precision may round
# differently on another processor.
_SAME_ANSWER = 1e-4


def check_model_unchanged(result: Result, regressor: Any, training: Data) -> list[Note]:
    """Return a note if the model's code or files have changed since the run was scored.

    Raise UserError if it no longer gives the predictions that were stored with the run.
    """
    known, name = result.record.known_answers, result.spec.model.name
    if known:
        then, rows = np.array([*known.values()]), training.X.iloc[[*known]]
        study = OWN_STUDY if training.study is None else training.study[[*known]]
        try:
            told = study if result.record.knows_studies else None
            now = predict(regressor, rows[list(result.record.inputs)], told)
            is_same, cause = np.allclose(now, then, 0, _SAME_ANSWER * np.abs(then).max()), ""
        except Exception as error:
            is_same, cause = False, f" ({one_line(error)[:200]})"
        if not is_same:
            raise UserError(
                f"The model of {result.name} no longer gives the answers that it gave when it "
                f"was scored{cause}: its code or its files have changed. Run it again.",
                code="model_changed",
            )
    if not _has_changed(result):
        return []
    checked = f"It gives the same answers for {len(known)} of its rows, but may not for others."
    message = (
        f"The code or the files of {name} have changed since this run was scored. "
        f"{checked if known else 'Its answers may have changed too.'} Run it again to be sure."
    )
    return [Note(message, "code_changed")]


def _has_changed(result: Result) -> bool:
    """Return whether the model's code, or a file that it read, has changed since the run."""
    if any(content_digest(path) != was for path, was in result.record.files_read.items()):
        return True
    if result.spec.model.name not in registry().names(Model):
        # A regressor from a script, which was saved only if it has no code of its own.
        return False
    return has_other_code(registry(), result.spec, result.request.versions)
