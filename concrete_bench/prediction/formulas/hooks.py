"""The hook that stores a model's formula with its run."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from concrete_bench.core.interfaces import hookimpl
from concrete_bench.errors import UserError, one_line

if TYPE_CHECKING:
    from concrete_bench.core.evaluation.folds import Evaluation


@hookimpl
def concrete_bench_after_run(run: Evaluation, folder: Path) -> None:
    """Export the formula of a regressor that has one."""
    if not hasattr(run.regressor, "formula"):
        return
    from concrete_bench.prediction.formulas.export import export_formula

    try:
        export_formula(run.regressor, run.data, folder)
    except OSError:
        raise
    except Exception as error:
        message = f"The formula of {run.model.name} could not be exported. {one_line(error)}"
        raise UserError(message, code="export_failed") from error
