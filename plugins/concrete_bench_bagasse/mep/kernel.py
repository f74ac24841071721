"""The numba decorators that compile the engine's kernels, and its random number generator."""

from __future__ import annotations

import math

import numba
import numpy as np
from numpy.typing import NDArray

from concrete_bench.compiling import Function, tied_to_its_folder

Stream = NDArray[np.uint64]


def _compile(function: Function, *, inline: bool, fastmath: set[str] | bool) -> Function:
    # What Python never calls needs no entry point or cache file, and compiles much sooner without.
    internal = inline or function.__name__.startswith("_")
    return numba.njit(
        cache=not internal,
        no_cpython_wrapper=internal,
        no_cfunc_wrapper=True,
        nogil=True,
        error_model="numpy",
        # These two are inherited from the caller unless they are given.
        forceinline=inline,
        fastmath=fastmath,
        # Kernels never allocate, so they can do without reference counts, which are atomic.
        _nrt=False,
    )(tied_to_its_folder(function))


def kernel(function: Function) -> Function:
    """Compile a function with exact IEEE arithmetic.

    If its name starts with an underscore, only other kernels can call it.
    """
    return _compile(function, inline=False, fastmath=False)


def small_kernel(function: Function) -> Function:
    """Compile a function to be inlined into the kernels that call it. Python cannot call it."""
    return _compile(function, inline=True, fastmath=False)


def summing_kernel(function: Function) -> Function:
    """Compile a function whose sums may be reordered, so that they vectorise.

    NaN still propagates.
    """
    return _compile(function, inline=False, fastmath={"reassoc", "contract"})


@small_kernel
def mix_bits(word: np.uint64) -> np.uint64:
    """Apply the output function of SplitMix64 (Steele, Lea and Flood, 2014)."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@small_kernel
def random_word(stream: Stream) -> np.uint64:
    """Advance the SplitMix64 stream, and return 64 random bits."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    return mix_bits(stream[0])


@small_kernel
def uniform(stream: Stream) -> float:
    """Draw a number uniformly from [0, 1)."""
    return float(random_word(stream) >> np.uint64(11)) * 2.0**-53


@small_kernel
def random_below(stream: Stream, limit: int) -> int:
    """Draw a whole number from 0 to ``limit - 1``."""
    return int(uniform(stream) * limit)


@small_kernel
def geometric(stream: Stream, chance: float) -> int:
    """Draw the number of failures before a success, in trials of probability ``chance``.

    This one draw replaces a coin toss for every trial.
    """
    never = 1e9
    if chance == 0:
        return int(never)
    return int(min(math.log1p(-uniform(stream)) / math.log1p(-chance), never))
