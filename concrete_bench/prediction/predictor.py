"""Answer for new mixes with a stored run."""

from __future__ import annotations

import pandas as pd

from concrete_bench.errors import UserError
from concrete_bench.evaluation.fitting import predict
from concrete_bench.evaluation.intervals import mixes_needed
from concrete_bench.prediction.tested_domain import impossibilities, place_among_tested
from concrete_bench.results.result import Result

_MOST_CAUSES = 20


def predict_mixes(result: Result, X: pd.DataFrame) -> pd.DataFrame:
    """``X`` is indexed by line. One impossible mix refuses all, so that none is overlooked."""
    tested = result.data.take(~result.data.held_out)
    if len(causes := impossibilities(X, tested)):
        lines = [f"line {line}: {cause}" for line, cause in causes.head(_MOST_CAUSES).items()]
        raise UserError("\n  ".join([f"{len(causes)} mix(es) are impossible:", *lines]))
    answers = pd.DataFrame({"predicted": predict(result.model(), X)}, X.index)
    if calibration := result.record.calibration:
        answers["lower"], answers["upper"] = calibration.bounds(answers["predicted"].to_numpy())
    placed = place_among_tested(X, tested)
    is_negative = (answers["predicted"] < 0) & (tested.y.min() >= 0)
    reasons = placed["outside_domain"] + "; the model gives less than nothing"
    placed.loc[is_negative, "outside_domain"] = reasons.str.removeprefix("; ")
    return answers.join(placed)


def remarks(result: Result) -> list[str]:
    found = ["The model was fitted to SIMULATED data."] if result.request.simulated else []
    level = result.spec.interval_level
    if result.record.calibration:
        found.append(f"The {level:.0%} intervals hold inside the tested domain only.")
    elif result.data.mix_count < mixes_needed(level):
        found.append(f"No intervals: too few mixes, as {level:.0%} needs {mixes_needed(level)}.")
    else:
        found.append("No intervals: repeat the run with validator=by_mix or intervals=true.")
    return found
