"""A leaderboard's tables, as the text that the terminal, the report and its page all show."""

from __future__ import annotations

from collections.abc import Callable

import pandas as pd

from concrete_bench.benchmark.leaderboard import ALL_TASKS, REFERENCE, YOURS, Leaderboard
from concrete_bench.benchmark.protocol import INTERVAL_LEVEL


def legend(board: Leaderboard) -> str:
    """Return what the columns of a ranking mean."""
    return (
        f"The score is the RMSE relative to that of {board.protocol.baseline}, so lower is better. "
        "It has no interval if that would reach beyond half or twice the score. "
        f"Covered: results within their {INTERVAL_LEVEL:.0%} intervals. Unphysical: test rows "
        "whose mix breaks a physical rule. Times are a fold's CPU time, and the fit includes any "
        "tuning. Every data set counts once in each. A model with no mark is a reference."
    )


def ranking(board: Leaderboard, track: str) -> pd.DataFrame:
    """Return the models that have a score on a track, the best first, with what goes beside it."""
    rows = board.table[board.table["track"] == track].dropna(subset="score")
    ends = zip(rows["low"], rows["high"], strict=True)
    cells = {
        "Model": labels(rows),
        "Score": rows["score"].map("{:.3f}".format),
        "95% interval": [f"{low:.2f} to {high:.2f}" if low < high else "" for low, high in ends],
        "Covered": _text(rows["coverage"], "{:.0%}".format),
        "Unphysical": _text(rows["unphysical"], "{:.0%}".format),
        "Fit": _text(rows["fit_seconds"], _duration),
        "Predict": _text(rows["predict_seconds"], _duration),
    }
    return pd.DataFrame(cells)


def datasets_of(board: Leaderboard, track: str) -> str:
    """Return a sentence that names a track's data sets."""
    names = (board.protocol.tasks[task].dataset for task in board.protocol.folds[track])
    return f"The data sets are {', '.join(dict.fromkeys(names))}."


def errors_by_task(board: Leaderboard, track: str) -> pd.DataFrame:
    """Return each model's RMSE, with a row for each of a track's tasks that is at hand."""
    rows = board.table[board.table["track"] == track]
    tasks = [task for task in board.protocol.folds[track] if task in rows]
    cells = rows.set_index(labels(rows))[tasks].apply(_text, word=_three_digits)
    return cells.T.rename_axis(index="Task", columns=None).reset_index()


def against_references(board: Leaderboard, model: str) -> pd.DataFrame:
    """Return the verdicts on one of the user's models over all tasks, a row for each reference."""
    tests = board.paired_tests
    return _verdicts(tests[(tests["model"] == model) & (tests["task"] == ALL_TASKS)], "reference")


def against_baseline(board: Leaderboard, model: str) -> pd.DataFrame:
    """Return the verdicts on one of the user's models against the baseline, a row for each task."""
    tests = board.paired_tests
    is_wanted = (tests["reference"] == board.protocol.baseline) & (tests["task"] != ALL_TASKS)
    return _verdicts(tests[(tests["model"] == model) & is_wanted], "task")


def origins(board: Leaderboard) -> pd.DataFrame:
    """Return what each entry is, and on which data sets it was developed."""
    rows = []
    for contender in board.contenders:
        entry, seen = contender.entry, contender.entry.developed_on
        authors = f" (By {entry.authors}.)" if entry.authors else ""
        rows.append(
            {
                "Model": _label(entry.name, contender.kind),
                "Developed on": "Not stated" if seen is None else ", ".join(seen) or "None of them",
                "Description": entry.description + authors,
            }
        )
    return pd.DataFrame(rows)


def made_by(board: Leaderboard) -> str:
    """Return the options and library versions behind each entry."""
    lines = []
    for contender in board.contenders:
        entry = contender.entry
        options = [f"{key}={value}" for key, value in entry.options.items()]
        if entry.tuned:
            options.append(f"{entry.trials} trials of {', '.join(entry.tuned)}")
        software = ", ".join(f"{key} {value}" for key, value in entry.versions.items())
        name = _label(entry.name, contender.kind)
        lines.append(f"{name}: {', '.join(options) or 'no options'}\n  {software}")
    return "\n".join(lines)


def own_models(board: Leaderboard) -> list[str]:
    """Return the names of the user's models."""
    return [contender.entry.name for contender in board.contenders if contender.kind == YOURS]


def labels(rows: pd.DataFrame) -> pd.Index:
    """Return a name for each row of ``Leaderboard.table`` that tells namesakes apart."""
    return pd.Index(list(map(_label, rows["model"], rows["entry"])))


def _label(name: str, kind: str) -> str:
    return name if kind == REFERENCE else f"{name} ({kind})"


def _verdicts(tests: pd.DataFrame, by: str) -> pd.DataFrame:
    """Return each test's ratio and verdict, with a column for each track."""
    cells: dict[str, dict[str, str]] = {}
    for name, track, ratio, verdict in tests[[by, "track", "ratio", "verdict"]].to_numpy():
        cells.setdefault(name, {by.capitalize(): name})[track] = f"{ratio:.2f} {verdict}"
    return pd.DataFrame(list(cells.values())).fillna("")


def _text(values: pd.Series, word: Callable[[float], str]) -> pd.Series:
    return values.map(lambda value: "" if pd.isna(value) else word(value))


def _duration(seconds: float) -> str:
    return f"{1000 * seconds:.0f} ms" if seconds < 0.9995 else f"{seconds:.1f} s"


def _three_digits(value: float) -> str:
    """Return a number to three significant digits, with an exponent only if it is huge."""
    return f"{value:.0f}" if 99.95 <= value < 1e6 else f"{value:#.3g}"
