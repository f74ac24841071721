"""A binary tree as flat arrays, in which every node comes before its children."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

from concrete_bench.arrays import Floats, Ints
from concrete_bench.compiling import Function, tied_to_its_folder

LEAF = -1
#: WEKA's plain trees stop where the variance is below this share of the root's.
MIN_VARIANCE_SHARE = 1e-3


def compiled(function: Function) -> Function:
    return njit(cache=True, nogil=True, error_model="numpy")(tied_to_its_folder(function))


@dataclass(eq=False)
class Tree:
    """Rows with ``x[feature] <= cut`` go left. Pruning sets a node's ``left`` to ``LEAF``."""

    feature: Ints
    cut: Floats
    left: Ints
    right: Ints
    rows: Ints

    def leaves(self, matrix: Floats) -> Ints:
        """Return the leaf that each row reaches."""
        reached, moving = np.zeros(len(matrix), np.int64), np.arange(len(matrix))
        while len(moving := moving[self.left[reached[moving]] != LEAF]):
            node = reached[moving]
            goes_left = matrix[moving, self.feature[node]] <= self.cut[node]
            reached[moving] = np.where(goes_left, self.left[node], self.right[node])
        return reached

    def walk(self) -> list[tuple[int, int, int]]:
        """List each node that pruning left, from left to right, with its parent and depth."""
        found, waiting = [], [(0, LEAF, 0)]
        while waiting:
            node, _, depth = visit = waiting.pop()
            found.append(visit)
            if self.left[node] != LEAF:
                waiting += [
                    (int(child[node]), node, depth + 1) for child in (self.right, self.left)
                ]
        return found

    def text(self, names: Sequence[str], describe_leaf: Callable[[int], str]) -> str:
        """Print the rules, with each cut to its last digit."""
        lines = []
        for node, parent, depth in self.walk():
            rule = "all"
            if parent != LEAF:
                side = "<=" if self.left[parent] == node else ">"
                rule = f"{names[self.feature[parent]]} {side} {float(self.cut[parent])!r}"
            if self.left[node] == LEAF:
                rule += f" : {describe_leaf(node)} ({self.rows[node]} rows)"
            elif parent == LEAF:
                continue
            lines.append("|   " * (depth - 1) + rule)
        return "\n".join(lines) + "\n"
