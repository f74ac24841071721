"""Common models. Each imports its library only when it is built."""

from __future__ import annotations

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from concrete_bench import Choice, Ensemble, FloatRange, IntRange, Model, Note, Remedy
from concrete_bench.columns import STRENGTH_UNIT

if TYPE_CHECKING:
    from concrete_bench import Data

_ABRAMS = (
    "Abrams, D. A. (1918). Design of Concrete Mixtures. Bulletin 1, Structural Materials Research"
    " Laboratory, Lewis Institute, Chicago."
)
_LIGHTGBM = (
    "Ke, G. et al. (2017). LightGBM: a highly efficient gradient boosting decision tree. Advances"
    " in Neural Information Processing Systems 30."
)
_XGBOOST = (
    "Chen, T. and Guestrin, C. (2016). XGBoost: a scalable tree boosting system. Proceedings of "
    "KDD '16, 785–794."
)
_CATBOOST = (
    "Prokhorenkova, L. et al. (2018). CatBoost: unbiased boosting with categorical features. "
    "Advances in Neural Information Processing Systems 31."
)
_MLP = (
    "Rumelhart, D. E., Hinton, G. E. and Williams, R. J. (1986). Learning representations by "
    "back-propagating errors. Nature 323, 533–536."
)
_STACKING = "Breiman, L. (1996). Stacked regressions. Machine Learning 24(1), 49–64."
_GAUSSIAN_PROCESS = (
    "Rasmussen, C. E. and Williams, C. K. I. (2006). Gaussian Processes for Machine Learning. MIT"
    " Press."
)


@dataclass(frozen=True)
class Linear(Model):
    """Multiple linear regression."""

    name = "linear"
    display_name = "Linear regression"
    ridge: float = 1e-8
    space = {"ridge": FloatRange(1e-8, 100, log=True)}
    first_trials = ({"ridge": 1.0}, {"ridge": 10.0})

    def build(self, seed: int) -> Any:
        from concrete_bench_standard.regressors import LinearRegressor

        return LinearRegressor(self.ridge)


class _Physical(Model):
    """Base class of the models built on Abrams' law, which warn if the table gives no w/b."""

    def cautions(self, fitted: Any) -> list[str]:
        if not (absent := " and no ".join(fitted.recipes_.missing_quantities())):
            return []
        message = f"{self.name} found no {absent}, so its law cannot use the w/b ratio."
        settings = {"update": True, "column": {"HEADER": "MATERIAL"}}
        remedy = Remedy("If a column holds it, name that column's material", settings, "import")
        return [Note(message, "no_water_binder", remedies=[remedy])]


class Abrams(_Physical):
    """Abrams' law with binder efficiencies and an age curve: the baseline to beat."""

    name = "abrams"
    display_name = "Abrams' law"
    references = (_ABRAMS,)

    @classmethod
    def objection(cls, data: Data) -> str:
        # An unknown property in MPa is taken for a strength, such as that of a bond.
        measured = data.target_property
        if measured.name != "modulus" and STRENGTH_UNIT in (data.unit, measured.unit):
            return ""
        return f"is a law of strength, and {data.label(data.target)} is no strength in MPa"

    def build(self, seed: int) -> Any:
        from concrete_bench_standard.physical.abrams import AbramsRegressor

        return AbramsRegressor()


class Monotone(_Physical):
    """Accurate on new mixes, with a level for each laboratory; keeps the physical rules."""

    name = "monotone"
    display_name = "Monotone hierarchical model"
    references = (_GAUSSIAN_PROCESS,)

    def build(self, seed: int) -> Any:
        from concrete_bench_standard.physical.monotone import MonotoneRegressor

        return MonotoneRegressor(random_state=seed)

    def rows_set_aside(self, fitted: Any) -> list[int]:
        return fitted.wrong_rows_.tolist()


@dataclass(frozen=True)
class LightGbm(Model):
    """Gradient-boosted trees, by LightGBM."""

    name = "lightgbm"
    display_name = "LightGBM"
    references = (_LIGHTGBM,)
    libraries = ("lightgbm",)
    saved_classes = ("lightgbm.basic.Booster",)
    n_estimators: int = 400
    learning_rate: float = 0.05
    num_leaves: int = 12
    min_child_samples: int = 8
    colsample_bytree: float = 0.7
    subsample: float = 1.0
    extra_trees: bool = False
    space = {
        "n_estimators": IntRange(300, 1000, log=True),
        "learning_rate": FloatRange(0.025, 0.12, log=True),
        "num_leaves": IntRange(5, 24, log=True),
        "min_child_samples": IntRange(1, 10, log=True),
        "colsample_bytree": FloatRange(0.5, 1.0),
        "subsample": FloatRange(0.5, 1.0),
        "extra_trees": Choice((False, True)),
    }
    first_trials = (
        {"n_estimators": 600, "num_leaves": 8, "min_child_samples": 1, "extra_trees": True},
        {"min_child_samples": 3, "colsample_bytree": 0.8, "subsample": 0.6},
    )

    def build(self, seed: int) -> Any:
        from lightgbm import LGBMRegressor

        from concrete_bench.estimators import Encoded

        # One thread and one histogram layout, so that a seed gives one result.
        quiet: dict[str, Any] = {
            "n_jobs": 1,
            "force_col_wise": True,
            "verbose": -1,
            "min_data_in_bin": 1,
            "subsample_freq": 1,
        }
        return Encoded(LGBMRegressor(**asdict(self), **quiet, random_state=seed))


@dataclass(frozen=True)
class XgBoost(Model):
    """Gradient-boosted trees, by XGBoost."""

    name = "xgboost"
    display_name = "XGBoost"
    references = (_XGBOOST,)
    libraries = ("xgboost",)
    saved_classes = ("xgboost.core.Booster",)
    n_estimators: int = 400
    learning_rate: float = 0.05
    max_depth: int = 4
    subsample: float = 0.8
    min_child_weight: float = 2.0
    colsample_bynode: float = 1.0
    space = {
        "n_estimators": IntRange(300, 800, log=True),
        "learning_rate": FloatRange(0.02, 0.1, log=True),
        "max_depth": IntRange(3, 7),
        "subsample": FloatRange(0.4, 0.9),
        "min_child_weight": FloatRange(1, 10, log=True),
        "colsample_bynode": FloatRange(0.3, 1.0),
    }
    first_trials = (
        {"learning_rate": 0.03, "max_depth": 6, "subsample": 0.5, "colsample_bynode": 0.7},
        {"n_estimators": 700, "max_depth": 3, "subsample": 0.65, "min_child_weight": 1.0},
    )

    def build(self, seed: int) -> Any:
        from xgboost import XGBRegressor

        from concrete_bench.estimators import Encoded

        return Encoded(XGBRegressor(**asdict(self), n_jobs=1, random_state=seed))


@dataclass(frozen=True)
class CatBoost(Model):
    """Gradient-boosted symmetric trees, by CatBoost."""

    name = "catboost"
    display_name = "CatBoost"
    references = (_CATBOOST,)
    libraries = ("catboost",)
    iterations: int = 1000
    depth: int = 6
    random_strength: float = 1.0
    space = {
        "iterations": IntRange(300, 1500, log=True),
        "depth": IntRange(3, 7),
        "random_strength": FloatRange(0.1, 10, log=True),
    }

    def build(self, seed: int) -> Any:
        from catboost import CatBoostRegressor

        from concrete_bench.estimators import Encoded

        quiet = {"thread_count": 1, "verbose": False, "allow_writing_files": False}
        return Encoded(CatBoostRegressor(**asdict(self), **quiet, random_seed=seed))


@dataclass(frozen=True)
class Mlp(Model):
    """A neural network with one hidden layer, on standardised inputs and target."""

    name = "mlp"
    display_name = "Neural network"
    references = (_MLP,)
    units: int = 32
    alpha: float = 1.0
    activation: str = "tanh"
    space = {
        "units": IntRange(12, 64, log=True),
        "alpha": FloatRange(0.2, 5, log=True),
        "activation": Choice(("tanh", "relu")),
    }
    first_trials = ({"units": 48, "activation": "relu"}, {"units": 18})

    def build(self, seed: int) -> Any:
        from sklearn.compose import TransformedTargetRegressor
        from sklearn.neural_network import MLPRegressor
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        from concrete_bench.estimators import Encoded

        network = MLPRegressor(
            hidden_layer_sizes=(self.units,),
            activation=self.activation,
            alpha=self.alpha,
            solver="lbfgs",
            max_iter=600,
            random_state=seed,
        )
        scaled = make_pipeline(StandardScaler(), network)
        return Encoded(TransformedTargetRegressor(scaled, transformer=StandardScaler()))


@dataclass(frozen=True)
class GaussianProcess(Model):
    """A Gaussian process with a Matérn kernel."""

    name = "gaussian_process"
    display_name = "Gaussian process"
    references = (_GAUSSIAN_PROCESS,)
    max_rows = 5_000
    nu: float = 1.5
    #: The least noise variance, as a share of the target's.
    min_noise: float = 0.02
    space = {"nu": Choice((0.5, 1.5, 2.5)), "min_noise": FloatRange(0.002, 0.3, log=True)}

    def build(self, seed: int) -> Any:
        from concrete_bench_standard import regressors

        return regressors.GaussianProcess(self.nu, self.min_noise, seed)


@dataclass(frozen=True)
class Stack(Ensemble):
    """A weighted mean of other models, with weights learned on inner folds of whole mixes."""

    name = "ensemble"
    display_name = "Ensemble"
    references = (_STACKING,)
    members: tuple[str, ...] = ("monotone", "lightgbm")


MODELS = (Linear, Abrams, Monotone, LightGbm, XgBoost, CatBoost, Mlp, GaussianProcess, Stack)
