"""The options of the two models and their defaults. Nothing heavy is imported here."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Integral, Real

METHODS = ("sum", "classic")
OPERATORS = ("add", "sub", "mul", "div", "sqrt", "log")
MAX_CODE_LENGTH = 1000


@dataclass(frozen=True)
class Settings:
    """The defaults of ``mep``. ``MEPRegressor`` describes each option."""

    method: str = "sum"
    islands: int = 12
    population: int = 30
    code_length: int = 80
    generations: int = 1600
    migration_interval: int = 100
    tournament_size: int = 3
    operators: tuple[str, ...] = ("add", "sub", "mul", "div")
    crossover_probability: float = 0.3
    mutation_probability: float = 0.01
    operator_probability: float = 0.1
    constant_probability: float = 0.15
    max_size: int = 40
    size_penalty: float = 1.0
    tuning_steps: int = 8
    named_quantities: bool = True


@dataclass(frozen=True)
class ClassicSettings(Settings):
    """The defaults of ``mep_classic``: Table 1 of the paper."""

    method: str = "classic"
    islands: int = 50
    population: int = 250
    code_length: int = 40
    generations: int = 1000
    migration_interval: int = 1
    tournament_size: int = 4
    crossover_probability: float = 0.9
    mutation_probability: float = 0.01
    operator_probability: float = 0.5
    constant_probability: float = 0.0
    named_quantities: bool = False


def check_settings(settings: Settings) -> None:
    """Raise ``ValueError`` at the first invalid option."""
    if settings.method not in METHODS:
        raise ValueError(f"method must be 'sum' or 'classic', not {settings.method!r}.")
    for name in ("islands", "generations", "migration_interval", "tournament_size", "max_size"):
        check_count(name, getattr(settings, name), least=1)
    check_count("population", settings.population, least=2)
    check_count("tuning_steps", settings.tuning_steps, least=0)
    check_count("code_length", settings.code_length, least=3)
    if settings.code_length > MAX_CODE_LENGTH:
        raise ValueError(
            f"code_length must be at most {MAX_CODE_LENGTH}, not {settings.code_length}."
        )
    for kind in ("crossover", "mutation", "operator", "constant"):
        chance = getattr(settings, f"{kind}_probability")
        if not _is_between(chance, 0, 1):
            raise ValueError(f"{kind}_probability must be a number from 0 to 1, not {chance!r}.")
    if settings.operator_probability + settings.constant_probability >= 1:
        raise ValueError(
            "operator_probability and constant_probability must add up to less than 1, "
            "because the rest is the probability of an input."
        )
    if not _is_between(settings.size_penalty, 0, math.inf):
        raise ValueError(
            f"size_penalty must be a number of at least 0, not {settings.size_penalty!r}."
        )
    if not isinstance(settings.named_quantities, bool):
        raise ValueError(
            f"named_quantities must be true or false, not {settings.named_quantities!r}."
        )
    _check_operators(settings.operators)


def check_count(name: str, value: object, least: int) -> None:
    """Raise ``ValueError`` unless ``value`` is a whole number of at least ``least``."""
    if not isinstance(value, Integral) or not _is_between(value, least, math.inf):
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def _is_between(value: object, low: float, high: float) -> bool:
    """Return whether ``value`` is a finite number, not a bool, from ``low`` to ``high``."""
    if isinstance(value, bool) or not isinstance(value, Real):
        return False
    return math.isfinite(value) and low <= float(value) <= high


def _check_operators(operators: object) -> None:
    words = operators if isinstance(operators, tuple | list) else ()
    if not words or any(word not in OPERATORS for word in words):
        raise ValueError(
            f"operators must be a list of one or more of {', '.join(OPERATORS)}, not {operators!r}."
        )
