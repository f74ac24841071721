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
_MIN_DIGITS, _MAX_DIGITS = 6, 17


def compiled(function: Function) -> Function:
    """Compile a function with numba, cached until any source file of its folder changes."""
    return njit(cache=True, nogil=True, error_model="numpy")(tied_to_its_folder(function))


def bracketed(name: str) -> str:
    """Put a name such as ``w/c`` in brackets, so that it does not read as arithmetic."""
    return name if name.isidentifier() else f"[{name}]"


@dataclass(eq=False)
class Tree:
    """A binary decision tree, with one entry for each node in each array.

    Rows with ``x[feature] <= cut`` go left, and ``rows`` counts a node's training rows. Pruning
    sets a node's ``left`` to ``LEAF``.
    """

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
        """Return (node, parent, depth) for each node that survives pruning, in pre-order."""
        found, waiting = [], [(0, LEAF, 0)]
        while waiting:
            node, _, depth = visit = waiting.pop()
            found.append(visit)
            if self.left[node] != LEAF:
                waiting += [
                    (int(child[node]), node, depth + 1) for child in (self.right, self.left)
                ]
        return found

    def gaps(self, matrix: Floats, as_compared: Floats | None = None) -> Floats:
        """Return, for each node, the highest value that goes left and the lowest that goes right.

        ``as_compared`` is the matrix as the tree sees it, if it rounds its inputs.
        """
        compared = matrix if as_compared is None else as_compared
        return _gaps(matrix, compared, self.feature, self.cut, self.left, self.right)

    def text(
        self, names: Sequence[str], describe_leaf: Callable[[int], str], gaps: Floats | None
    ) -> str:
        """Return the tree's rules as indented text.

        Each cut is rounded as far as the training rows' ``gaps`` allow, if they are known.
        """
        lines = []
        for node, parent, depth in self.walk():
            rule = "all"
            if parent != LEAF:
                cut = float(self.cut[parent])
                gap = (cut, np.nextafter(cut, np.inf)) if gaps is None else gaps[parent]
                to_left, to_right = _conditions(cut, *gap)
                condition = to_left if self.left[parent] == node else to_right
                rule = f"{bracketed(names[self.feature[parent]])} {condition}"
            if self.left[node] == LEAF:
                rule += f" : {describe_leaf(node)} ({self.rows[node]} rows)"
            elif parent == LEAF:
                continue
            lines.append("|   " * (depth - 1) + rule)
        return "\n".join(lines) + "\n"


def _conditions(cut: float, below: float, above: float) -> tuple[str, str]:
    """Return a cut's left and right conditions, rounded but between ``below`` and ``above``.

    >>> _conditions(20.999999999999996, 14, 21)
    ('< 21', '>= 21')
    >>> _conditions(1000000.25, 1000000.2, 1000000.3)
    ('<= 1000000.2', '> 1000000.2')
    """
    for digits in range(_MIN_DIGITS, _MAX_DIGITS + 1):
        short = float(f"{cut:.{digits}g}")
        if below <= short <= above:
            break
    else:
        short = float(below)
    text = repr(short).removesuffix(".0")
    # A value that equals the printed cut goes where the model sends it.
    goes_left = short == below or (short <= cut and short != above)
    return (f"<= {text}", f"> {text}") if goes_left else (f"< {text}", f">= {text}")


@compiled
def _gaps(
    matrix: Floats, compared: Floats, feature: Ints, cut: Floats, left: Ints, right: Ints
) -> Floats:
    gaps = np.full((len(cut), 2), np.inf)
    gaps[:, 0] = -np.inf
    for row in range(len(matrix)):
        node = 0
        while left[node] != LEAF:
            value = matrix[row, feature[node]]
            if compared[row, feature[node]] <= cut[node]:
                gaps[node, 0] = max(gaps[node, 0], value)
                node = left[node]
            else:
                gaps[node, 1] = min(gaps[node, 1], value)
                node = right[node]
    return gaps
