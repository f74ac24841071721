"""What a run is to do, as plain values."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator

from concrete_bench.core.class_paths import short_name
from concrete_bench.core.interfaces import Model
from concrete_bench.core.search_space import Choice, Dimension, FloatRange, IntRange, SearchSpace

#: The objective of tuning that is no metric: how large the fitted model is.
SIZE = "size"


def digest(*parts: object) -> str:
    """Return a 16-digit hexadecimal hash of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


class Frozen(BaseModel):
    """An immutable pydantic model that refuses unknown fields, and keeps NaN in its JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="constants")


class PluginChoice(Frozen):
    """A plugin by name, with every one of its options."""

    name: str
    options: dict[str, Any]

    @property
    def short_name(self) -> str:
        """The name, without the modules if it is the path of a class."""
        return short_name(self.name)


class Tuning(Frozen):
    """How a model's options are searched. A preset names the first three settings."""

    name: str
    #: The trials of each search, and the inner folds that score each trial.
    trials: Annotated[int, Field(ge=0)]
    folds: Annotated[int, Field(ge=2)]
    #: One objective or two, each a metric's name or ``size``.
    metric: Annotated[tuple[str, ...], Field(min_length=1, max_length=2)] = ("rmse",)
    #: The share by which the first objective may be given up for the second.
    tolerance: Annotated[float, Field(ge=0)] = 0.05
    #: The seconds after which a search starts no further trial.
    timeout: Annotated[float, Field(gt=0)] | None = None
    sampler: str = "tpe"
    sampler_options: dict[str, Any] = {}
    pruner: str = "auto"
    pruner_options: dict[str, Any] = {}


def _read_dimension(stored: Any) -> Dimension:
    if isinstance(stored, Dimension):
        return stored
    kinds = {kind.__name__: kind for kind in (FloatRange, IntRange, Choice)}
    ((kind, fields),) = stored.items()
    return kinds[kind](**fields)


_StoredDimension = Annotated[
    Dimension,
    PlainValidator(_read_dimension),
    PlainSerializer(lambda dimension: {type(dimension).__name__: asdict(dimension)}),
]


class RunSpecification(Frozen):
    """Everything that the user can choose and that changes a run's predictions."""

    dataset: PluginChoice
    model: PluginChoice
    validator: PluginChoice
    tuning: Tuning
    #: The model's options that Optuna searches.
    searched: tuple[str, ...] = ()
    #: The user's own ranges of those options. If there are none, the model's hold.
    space: dict[str, _StoredDimension] = {}
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    drop: tuple[str, ...] = ()
    #: The data sets whose rows join every fit, as further laboratories.
    pool: tuple[str, ...] = ()
    #: Whether a regressor that does not ask for the study is given it as inputs.
    study_as_input: bool = False
    sensitivity: bool = False
    intervals: bool = False
    interval_level: Annotated[float, Field(gt=0, lt=1)] = 0.9

    @property
    def digest(self) -> str:
        """A hash that is equal for two specifications that ask for the same work."""
        # A preset's name never changes the work. Its budget does only if an option is searched.
        unused: Any = {"tuning": {"name"} if self.searched else True}
        return digest(self.model_dump(mode="json", exclude=unused))

    @property
    def trials_digest(self) -> str:
        """A hash that is equal for two specifications in which a trial gets the same scores."""
        unused = {"tuning", "searched", "space", "sensitivity", "intervals", "interval_level"}
        scoring = self.tuning.folds, self.tuning.metric
        return digest(self.model_dump(mode="json", exclude=unused), scoring)

    def space_of(self, model: Model | type[Model]) -> SearchSpace:
        """Return the range of each option that is searched."""
        return self.space or {name: model.space[name] for name in self.searched}

    @property
    def model_digest(self) -> str:
        """A hash of the model, its tuning and what it is given, whatever the data and folds."""
        own = {"model", "searched", "space", "drop", "pool", "study_as_input"}
        own |= {"tuning"} if self.searched else set()
        return digest(self.model_dump(mode="json", include=own))

    @property
    def changes_to_data(self) -> list[str]:
        """Phrases for a model's label that name any dropped inputs and pooled data sets."""
        changes = {"without": self.drop, "pooled with": self.pool}
        return [f"{how} {' + '.join(names)}" for how, names in changes.items() if names]

    @property
    def seeds(self) -> tuple[int, int]:
        """The seed of the folds, and that of the model."""
        return self.validator.options["seed"], self.seed

    @property
    def digest_without_seeds(self) -> str:
        """A hash that is equal for the repeats of one run."""
        options = self.validator.options | {"seed": 0}
        validator = PluginChoice(name=self.validator.name, options=options)
        return self.model_copy(update={"validator": validator, "seed": 0}).digest
