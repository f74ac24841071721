"""Multi expression programming as two Model plugins over one engine."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from concrete_bench import FloatRange, IntRange, Model, UserError
from concrete_bench_bagasse.mep.settings import ClassicSettings, Settings, check_settings


class _MepModel(Model):
    """Base class of the MEP models, which checks their settings and stores their Pareto front."""

    libraries = ("numba", "sympy")
    references = (
        "Oltean, M. and Groşan, C. (2003). A comparison of several linear genetic programming "
        "techniques. Complex Systems 14(4), 285-313.",
    )

    def __post_init__(self) -> None:
        assert isinstance(self, Settings)
        try:
            check_settings(self)
        except ValueError as error:
            raise UserError(f"{self.name}: {error}", code="invalid_value") from None

    def build(self, seed: int) -> Any:
        from concrete_bench_bagasse.mep.regressor import MEPRegressor

        return MEPRegressor(**asdict(self), random_state=seed)

    def size(self, fitted: Any) -> float:
        return fitted.size_

    def artifacts(self, fitted: Any) -> Mapping[str, str]:
        from concrete_bench_bagasse.front import front_table

        return {"front.csv": front_table(fitted).to_csv(index=False, lineterminator="\n")}


@dataclass(frozen=True)
class Mep(Settings, _MepModel):
    """A short formula with no pole in the tested range: a fitted sum of evolved terms."""

    name = "mep"
    display_name = "MEP formula"
    # A penalty above 2 cuts the formula short of what the rows support, on small tables too.
    space = {
        "max_size": IntRange(20, 110, log=True),
        "size_penalty": FloatRange(0.4, 1.6, log=True),
    }
    first_trials = ({"max_size": 70}, {"max_size": 110, "size_penalty": 0.5})


@dataclass(frozen=True)
class MepClassic(ClassicSettings, _MepModel):
    """Multi expression programming as in the bagasse ash paper, with its Table 1."""

    name = "mep_classic"
    display_name = "Classic MEP"
    space = {
        "code_length": IntRange(20, 64),
        "tournament_size": IntRange(2, 6),
        "crossover_probability": FloatRange(0.5, 1),
        "mutation_probability": FloatRange(0.005, 0.05, log=True),
    }
