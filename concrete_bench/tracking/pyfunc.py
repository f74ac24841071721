"""The loader that ``mlflow.pyfunc.load_model`` calls. Stored models name this module: keep it."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from concrete_bench.core.data.rows import Data
from concrete_bench.core.local_plugins import with_local
from concrete_bench.core.registry import using
from concrete_bench.core.store.result import DATA, Result, RunRecord
from concrete_bench.core.store.saved_models import load_model
from concrete_bench.errors import UserError
from concrete_bench.notes import Note
from concrete_bench.prediction.answers import LOWER_BOUND
from concrete_bench.prediction.predictor import Predictor

DETAILS, STUDY = "details", "study"


@dataclass(frozen=True)
class LoggedPredictor:
    """A ``Predictor`` behind the interface of MLflow's ``pyfunc`` models."""

    predictor: Predictor

    def predict(self, mixes: Any, params: Mapping[str, Any] | None = None) -> Any:
        """Return an array of predictions, or the whole table for ``details`` or ``lower_bound``."""
        # MLflow wants a default for each, so 0 and "" stand for none.
        level, study = ((params or {}).get(name) or None for name in (LOWER_BOUND, STUDY))
        answers = self.predictor.for_study(study).predict(_as_frame(mixes), lower_bound=level)
        notes = [*self.predictor.warnings, *answers.attrs["reading"]]
        has_details = bool(params and params.get(DETAILS)) or level is not None
        if not has_details and len(outside := answers.query("outside_domain != ''")):
            message = (
                f"{len(outside)} of {len(answers)} mixes are outside the tested domain, the first "
                f"since {outside['outside_domain'].iloc[0]}. See the parameter '{DETAILS}'."
            )
            notes.append(Note(message, "outside_domain"))
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return answers if has_details else answers["predicted"].to_numpy()

    def get_raw_model(self) -> Predictor:
        """Return the ``Predictor``, for MLflow's method of the same name."""
        return self.predictor


def _as_frame(mixes: Any) -> pd.DataFrame:
    """Return mixes as a DataFrame. MLflow's clients also send a dict, a dict of lists or a list."""
    if isinstance(mixes, np.ndarray) and mixes.dtype == object:
        mixes = mixes.tolist()
    if isinstance(mixes, Mapping):
        mixes = {name: np.atleast_1d(values).tolist() for name, values in mixes.items()}
    # Refuse a file's name, which a server would open for whoever sent it.
    if not isinstance(mixes, pd.DataFrame | pd.Series | Mapping | list):
        raise UserError("Give the mixes as a DataFrame with named columns.", code="wrong_type")
    return mixes.to_frame().T if isinstance(mixes, pd.Series) else pd.DataFrame(mixes)


def _load_pyfunc(path: str) -> Any:
    """Load a logged model. MLflow looks this function up by its name."""
    folder = Path(path)
    if folder.is_file():
        return load_model(folder)  # Formats 1 and 2 logged the regressor alone.
    if (record := RunRecord.read(folder)) is None:
        raise UserError(f"{folder} is not a whole model.", code="damaged_file")
    rows = Data.open(folder / DATA)
    result = Result(folder, record, record.request, present_data=rows)
    # Whoever loads an MLflow model trusts it already, since it names the code that loads it.
    with using(with_local(result.class_paths)):
        return LoggedPredictor(Predictor(result))
