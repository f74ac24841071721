"""The figure of MEP's error against formula size."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from concrete_bench import PALETTE, Figure, Item, Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Page


def items(result: Result) -> Iterator[Item]:
    """Yield the figure of training error against formula size, if the run has several sizes."""
    if len(front := result.table("front")) > 1:
        yield Figure(
            "formula_sizes",
            "Error against formula size",
            partial(_draw, front, result.data.unit),
            "The best formula of each size, for the final model. No test row entered the choice.",
            (4.6, 2.9),
            detail=True,
        )


def _draw(front: pd.DataFrame, unit: str, page: Page) -> None:
    axes, chosen = page.subplots(), front[front["chosen"]]
    axes.step(front["size"], front["train_rmse"], ".-", where="post", linewidth=1)
    size, error = chosen["size"], chosen["train_rmse"]
    axes.plot(size, error, "o", color=PALETTE[1], mfc="none", mew=1.5, ms=9, label="chosen")
    axes.set(xlabel="formula size (nodes)", ylabel=f"training RMSE ({unit})", ylim=(0, None))
    axes.legend(loc="upper right")
