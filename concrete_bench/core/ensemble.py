"""The base of models that are made of other models."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

from concrete_bench.core.class_paths import is_path
from concrete_bench.core.interfaces import Model
from concrete_bench.core.registry import registry, with_options
from concrete_bench.errors import UserError

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from pandas import DataFrame


@dataclass(frozen=True)
class Ensemble(Model):
    """A model that averages other models' predictions. A subclass need only have a ``name``.

    Parameters
    ----------
    members : tuple of str
        Each is a model's name or a regressor's path.
    method : {"stack", "average"}, default "stack"
        Whether the weights are learned on inner folds of whole mixes, or are equal.
    folds : int, default 5
        The number of those inner folds.
    member_options : dict
        Any options of the members, by their names. ``+options.model.NAME.OPTION`` fills it in.

    Examples
    --------
    >>> class Pair(Ensemble):
    ...     name = "pair"
    >>> [name for name, _ in Pair(("linear", "mlp")).build(0).members]
    ['linear', 'mlp']
    """

    members: tuple[str, ...] = ()
    method: Literal["stack", "average"] = "stack"
    folds: int = 5
    member_options: dict[str, dict[str, Any]] = field(default_factory=dict)

    def build(self, seed: int) -> Any:
        from concrete_bench.core.estimator_model import EstimatorModel
        from concrete_bench.estimators import WeightedEnsemble

        models = (
            replace(model, encoded=True) if isinstance(model, EstimatorModel) else model
            for model in members_of(self)
        )
        members = [(model.name, model.build(seed)) for model in models]
        return WeightedEnsemble(members, self.folds if self.method == "stack" else None, seed)

    def blind_to(self, X: DataFrame) -> Model:
        options = dict(self.member_options)
        for model in members_of(self):
            if type(blind := model.blind_to(X)) is not type(model):
                raise UserError(
                    f"{model.name} cannot be a member of an ensemble.", code="wrong_type"
                )
            if blind != model:
                options[model.name] = asdict(blind)
        return replace(self, member_options=options)

    def artifacts(self, fitted: Any) -> Mapping[str, str]:
        rows = (f"{name},{weight:.4f}\n" for name, weight in fitted.weights_.items())
        return {"weights.csv": "".join(["member,weight\n", *rows])}

    def cautions(self, fitted: Any) -> Sequence[str]:
        used = (model for model in members_of(self) if model.name in fitted.regressors_)
        return [note for model in used for note in model.cautions(fitted.regressors_[model.name])]


def members_of(ensemble: Ensemble) -> list[Model]:
    """Return an ensemble's members with their options, or raise UserError if they do not suit."""
    from concrete_bench.core.estimator_model import model_at

    if len(set(ensemble.members)) < max(2, len(ensemble.members)) or ensemble.folds < 2:
        raise UserError(
            f"{ensemble.name} needs two or more members, each once, and at least two folds.",
            code="invalid_value",
        )
    models = []
    for name in ensemble.members:
        cls = model_at(name) if is_path(name) else registry().find(Model, name)
        if issubclass(cls, Ensemble):
            raise UserError("An ensemble cannot be a member of one.", code="invalid_value")
        models.append(with_options(cls, ensemble.member_options.get(name, {})))
    return models


def model_names_in(name: str, options: Mapping[str, Any]) -> list[str]:
    """Return the names of a chosen model and of any members, without importing any by its path."""
    is_ensemble = not is_path(name) and issubclass(registry().find(Model, name), Ensemble)
    return [name, *(map(str, options.get("members", ())) if is_ensemble else ())]
