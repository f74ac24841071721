"""The textbook median-of-three quicksort, which leaves equal keys in the order that WEKA does.

That order changes sums in their last digit, and M5P's fifth root lets the last digit decide ties.
With any other sort, about one tree in twelve on Yeh predicts otherwise than WEKA's.
"""

from __future__ import annotations

import numpy as np

from concrete_bench.arrays import Floats, Ints
from concrete_bench_bacterial.tree import compiled

# numba checks a signed index for being negative at every use.
_at = np.uint64


@compiled
def quicksort(keys: Floats, rows: Ints, room: Ints) -> None:
    """Sort ``keys`` and move ``rows`` alike. ``room`` has three rows, each longer than ``keys``."""
    large, small, waiting = room[0], room[1], room[2]

    def swap(first: int, second: int) -> None:
        one, other = _at(first), _at(second)
        keys[one], keys[other] = keys[other], keys[one]
        rows[one], rows[other] = rows[other], rows[one]

    def order(first: int, second: int) -> None:
        swap(first, second if keys[_at(first)] > keys[_at(second)] else first)

    low, high, depth = 0, len(keys) - 1, 0
    while True:
        middle = (low + high) >> 1
        if high - low > 1:
            order(low, middle)
            order(low, high)
        if high > low:
            order(middle, high)
        if high - low <= 2:
            if depth == 0:
                return
            depth -= 2
            low, high = waiting[depth], waiting[depth + 1]
            continue
        swap(middle, high - 1)
        # Hoare's scans pair the nth key from the left that is not below the pivot with the nth
        # from the right that is not above it. Listing both first spares unpredictable branches.
        pivot, n_large = keys[high - 1], 0
        small[0], n_small = low, 1
        for place in range(low + 1, high):
            large[_at(n_large)], small[_at(n_small)] = place, place
            n_large += keys[_at(place)] >= pivot
            n_small += keys[_at(place)] <= pivot
        pair, up = 0, high - 1
        while large[_at(pair)] < small[_at(n_small - 2 - pair)]:
            up = small[_at(n_small - 2 - pair)]
            swap(large[_at(pair)], up)
            pair += 1
        up = min(up, large[_at(pair)])
        swap(up, high - 1)
        waiting[depth], waiting[depth + 1], high = up + 1, high, up - 1
        depth += 2
