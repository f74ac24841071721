"""The scores that a supplement promises, and the check of a reader's runs against them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from concrete_bench.core.interfaces import Metric
from concrete_bench.core.registry import registry
from concrete_bench.core.store.result import Result
from concrete_bench.errors import UserError
from concrete_bench.supplement.reruns import Rerun

SCORES = "scores.csv"
# A run's name changes with the libraries' versions, so runs are paired by their settings.
_SETTINGS, _PREFIX = "settings_hash", "s"
# The relative differences within which scores count as the same, and as close.
_SAME, _CLOSE = 1e-6, 0.01


def expected_scores(results: Iterable[Result], reruns: Mapping[str, Rerun]) -> pd.DataFrame:
    """Return the table for ``scores.csv``: each run's headline scores, and its settings' hash."""
    rows = []
    for result in results:
        spec, rerun = result.spec, reruns.get(result.name)
        rows.append(
            {
                "run": result.name,
                "dataset": spec.dataset.name,
                "target": result.data.target,
                "unit": result.data.unit,
                "origin": result.data.origin,
                "model": spec.model.name,
                "validator": spec.validator.name,
                "seed": spec.seed,
                "validator_seed": spec.seeds[0],
                _SETTINGS: _PREFIX + rerun.spec.digest if rerun else "",
                **_headline_scores(result),
            }
        )
    return pd.DataFrame(rows)


@dataclass(frozen=True)
class ScoreCheck:
    """The outcome of checking a reader's runs: the lines to print, and whether all passed."""

    lines: list[str]
    has_passed: bool


def read_expected(path: Path) -> pd.DataFrame:
    """Read a supplement's ``scores.csv``, or raise UserError if it is missing or damaged."""
    try:
        table = pd.read_csv(path, encoding="utf-8-sig")
        scores = table.filter(regex="^test_").astype(float)
        facts = table[["run", "origin", _SETTINGS]].fillna("")
        return facts.join(scores).assign(test_rmse=scores["test_rmse"])
    except FileNotFoundError:
        raise UserError(
            f"There is no {path.name} here. Check in the folder where a supplement is unpacked.",
            code="no_file",
        ) from None
    except (ValueError, KeyError):
        raise UserError(
            f"{path.name} is not as its supplement has it. Unpack it again.", code="damaged_file"
        ) from None


def check_scores(expected: pd.DataFrame, results: Iterable[Result]) -> ScoreCheck:
    """Compare a reader's results with the expected scores, pairing runs by their settings."""
    found = {_PREFIX + result.spec.digest: result for result in results}
    lines, verdicts = [], []
    for _, row in expected.iterrows():
        result = found.get(row[_SETTINGS])
        scores = _headline_scores(result) if result else {}
        verdict = _verdict(row, scores) if row[_SETTINGS] else "left out"
        now = f", found {scores['test_rmse']:.6g}" if scores else ""
        mark = " (SIMULATED)" if row["origin"] == "simulated" else ""
        lines.append(f"{verdict:<10}{row['run']}{mark}: RMSE {row['test_rmse']:.6g}{now}")
        verdicts.append(verdict)
    meanings = {
        "same": "gave the same scores",
        "close": f"came within {_CLOSE:.0%}, as may happen on another kind of computer",
        "DIFFERENT": "gave other scores",
        "NOT RUN": "are missing: run the commands of README.txt",
        "left out": "cannot be fitted again from this supplement: README.txt says why",
    }
    lines += [
        f"{verdicts.count(verdict)} of {len(verdicts)} run(s) {meaning}."
        for verdict, meaning in meanings.items()
        if verdict in verdicts
    ]
    return ScoreCheck(lines, not {"DIFFERENT", "NOT RUN"} & set(verdicts))


def _headline_scores(result: Result) -> dict[str, float]:
    names = (metric.name for metric in registry().every(Metric) if metric.headline)
    return {f"test_{n}": result.scores.test[n] for n in names if n in result.scores.test}


def _verdict(row: pd.Series, scores: Mapping[str, float]) -> str:
    """Return whether a run's scores are the same as expected, close, different or missing."""
    if not scores:
        return "NOT RUN"
    shared = [name for name in scores if name in row]
    now, then = [scores[name] for name in shared], row[shared].to_numpy(float)
    for verdict, share in (("same", _SAME), ("close", _CLOSE)):
        if np.allclose(now, then, rtol=share, atol=1e-9, equal_nan=True):
            return verdict
    return "DIFFERENT"
