"""The figure of each entry's error against its time, track by track."""

from __future__ import annotations

from functools import partial
from textwrap import fill, shorten
from typing import TYPE_CHECKING

import pandas as pd

from concrete_bench.benchmark.leaderboard import REFERENCE, YOURS, Leaderboard
from concrete_bench.core.evaluation.specification import digest
from concrete_bench.report.interface import PALETTE, Figure
from concrete_bench.report.leaderboard.tables import labels

if TYPE_CHECKING:
    import matplotlib.figure

_MOST_OTHER_MODELS = 9
_TICKS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.2, 1.5, 2, 3, 5, 10)
_MARKERS = "osD^vP"
# Windows counts processor time in steps of 16 ms, so a quick fit may show none.
_LEAST_SECONDS = 0.001
_LEGEND_COLUMNS = 3


def error_against_time(board: Leaderboard) -> Figure | None:
    """Return the figure; None if no model has a score."""
    scored = board.table.dropna(subset="score")
    if scored.empty:
        return None
    scored = scored.assign(label=labels(scored))
    others = scored[scored["entry"] != REFERENCE]
    shown = others.sort_values("entry", key=lambda kinds: kinds != YOURS, kind="stable")["label"]
    is_shown = scored["label"].isin(shown.unique()[:_MOST_OTHER_MODELS])
    scored = scored[is_shown | (scored["entry"] == REFERENCE)]
    legend_rows = -(-scored["label"].nunique() // _LEGEND_COLUMNS)
    is_within = scored["score"].between(_TICKS[0], _TICKS[-1]).all()
    limits = "" if is_within else f" The scale stops at {_TICKS[0]} and {_TICKS[-1]}."
    return Figure(
        # The cached drawing must go when an entry is added.
        f"error against time {digest(scored.to_csv())}",
        "Error against time",
        partial(_draw, board, scored),
        "Each model's score, with its 95% interval, against the time that a fold takes to tune and "
        f"fit. The references are hollow.{limits}",
        (7.2, 3.4 + 0.18 * legend_rows),
    )


def _draw(board: Leaderboard, scored: pd.DataFrame, page: matplotlib.figure.Figure) -> None:
    tracks = list(scored["track"].unique())
    (row_of_axes,) = page.subplots(1, len(tracks), sharex=True, sharey=True, squeeze=False)
    panels = dict(zip(tracks, row_of_axes, strict=True))
    ends = scored[["low", "score", "high"]].clip(_TICKS[0], _TICKS[-1])
    scored = scored.assign(**ends, seconds=scored["fit_seconds"].clip(lower=_LEAST_SECONDS))
    handles = {}
    for number, (label, rows) in enumerate(scored.groupby("label", sort=False)):
        colour, marker = PALETTE[number % len(PALETTE)], _MARKERS[number % len(_MARKERS)]
        for row in rows.itertuples():
            axes, face = panels[row.track], "white" if row.entry == REFERENCE else colour
            axes.vlines(row.seconds, row.low, row.high, colour, lw=0.8, alpha=0.6)
            (handles[label],) = axes.plot(row.seconds, row.score, marker, c=colour, mfc=face, ms=5)
    for track, axes in panels.items():
        title = board.protocol.tracks[track].title
        axes.set(xscale="log", yscale="log", title=fill(title[:1].upper() + title[1:], 28))
        axes.set_yticks(_TICKS, [f"{tick:g}" for tick in _TICKS])
        axes.set_ylim(ends.min(axis=None) / 1.05, ends.max(axis=None) * 1.05)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
        axes.axhline(1, color="black", lw=0.6, zorder=1)
        axes.grid(color="#e3e7eb")
        axes.set_axisbelow(True)
        axes.set_xlabel("Time to fit (CPU s)")
    panels[tracks[0]].set_ylabel(f"RMSE relative to {board.protocol.baseline}'s")
    names = [shorten(str(label), 42, placeholder="…") for label in handles]
    page.legend(handles.values(), names, loc="outside lower center", ncols=_LEGEND_COLUMNS)
