"""WEKA's learners as Model plugins. The paper gives no settings, so Optuna finds them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Literal

from concrete_bench import Choice, FloatRange, IntRange, Model

_FEATURE_COUNTS = Choice(("weka", 0.5, 0.75, 1.0))
_SVR_SPACE = {"C": FloatRange(0.3, 20, log=True), "epsilon": FloatRange(0.001, 0.1, log=True)}

_WEKA = (
    "Hall, M., Frank, E., Holmes, G., Pfahringer, B., Reutemann, P. and Witten, I. H. (2009). "
    "The WEKA data mining software: an update. SIGKDD Explorations 11(1), 10-18."
)
_FORESTS = "Breiman, L. (2001). Random forests. Machine Learning 45(1), 5-32."
_SUPPORT_VECTORS = (
    "Smola, A. J. and Schölkopf, B. (2004). A tutorial on support vector regression. "
    "Statistics and Computing 14(3), 199-222."
)


class _TreeModel(Model):
    """Base class of the tree models, which store their printed tree as ``tree.txt``."""

    def size(self, fitted: Any) -> float:
        return len(fitted.tree_.walk())

    def artifacts(self, fitted: Any) -> Mapping[str, str]:
        return {"tree.txt": str(fitted)}


@dataclass(frozen=True)
class M5P(_TreeModel):
    """A model tree with a linear equation at each leaf, equal to WEKA's M5P."""

    name = "m5p"
    display_name = "M5P model tree"
    references = (
        "Quinlan, J. R. (1992). Learning with continuous classes. Proceedings of the 5th "
        "Australian Joint Conference on Artificial Intelligence, 343-348.",
        "Wang, Y. and Witten, I. H. (1997). Induction of model trees for predicting continuous "
        "classes. Poster papers of the 9th European Conference on Machine Learning.",
    )
    libraries = ("numba",)
    min_samples: int = 4
    pruning: bool = True
    smoothing: bool = True
    space = {
        "min_samples": IntRange(4, 24, log=True),
        "pruning": Choice((True, False)),
        "smoothing": Choice((True, False)),
    }
    first_trials = ({"min_samples": 6, "pruning": False}, {"min_samples": 12, "pruning": False})

    def build(self, seed: int) -> Any:
        from concrete_bench_bacterial.m5p import M5PRegressor

        return M5PRegressor(**asdict(self))


@dataclass(frozen=True)
class RepTree(_TreeModel):
    """A regression tree pruned on held-out rows, as WEKA's REPTree."""

    name = "rep_tree"
    display_name = "REP tree"
    references = (
        "Quinlan, J. R. (1987). Simplifying decision trees. International Journal of Man-Machine "
        "Studies 27(3), 221-234.",
        _WEKA,
    )
    libraries = ("numba",)
    min_leaf: int = 2
    folds: int = 3
    pruning: bool = True
    space = {"min_leaf": IntRange(1, 4), "folds": IntRange(3, 8), "pruning": Choice((True, False))}
    first_trials = ({"min_leaf": 3, "pruning": False}, {"min_leaf": 1, "folds": 5})

    def build(self, seed: int) -> Any:
        from concrete_bench_bacterial.rep_tree import REPTreeRegressor

        return REPTreeRegressor(**asdict(self), random_state=seed)


@dataclass(frozen=True)
class RandomTree(_TreeModel):
    """One unpruned tree that tries a few random inputs at each node, as WEKA's RandomTree."""

    name = "random_tree"
    display_name = "Random tree"
    references = (_FORESTS, _WEKA)
    #: "weka" is ⌊log₂ p⌋ + 1 of p inputs; a whole number is a count, and a fraction a share.
    max_features: Literal["weka"] | int | float = "weka"
    min_leaf: int = 1
    space = {"max_features": _FEATURE_COUNTS, "min_leaf": IntRange(1, 12, log=True)}
    first_trials = ({"max_features": 1.0, "min_leaf": 6}, {"max_features": 0.75, "min_leaf": 3})

    def build(self, seed: int) -> Any:
        from concrete_bench_bacterial.random_trees import RandomTreeRegressor

        return RandomTreeRegressor(**asdict(self), random_state=seed)


@dataclass(frozen=True)
class RandomForest(Model):
    """The mean of random trees on bootstrap samples, as WEKA's RandomForest."""

    name = "random_forest"
    display_name = "Random forest"
    references = (_FORESTS,)
    n_estimators: int = 100
    max_features: Literal["weka"] | int | float = "weka"
    min_leaf: int = 1
    space = {
        "max_features": _FEATURE_COUNTS,
        "min_leaf": IntRange(1, 3),
        "n_estimators": Choice((100, 300)),
    }
    first_trials = (
        {"n_estimators": 300, "max_features": 0.5},
        {"n_estimators": 300, "max_features": 0.75},
    )

    def build(self, seed: int) -> Any:
        from concrete_bench_bacterial.random_trees import RandomForestRegressor

        return RandomForestRegressor(**asdict(self), random_state=seed)


@dataclass(frozen=True)
class _SvrModel(Model):
    """Base class of the SMOreg models, which differ in their kernel."""

    kernel: ClassVar[str]
    references: ClassVar[tuple[str, ...]] = (_SUPPORT_VECTORS,)
    max_rows = 8_000
    C: float = 1.0
    #: As a share of the target's range.
    epsilon: float = 0.001

    def build(self, seed: int) -> Any:
        from concrete_bench_bacterial.svr import SMOregRegressor

        return SMOregRegressor(self.kernel, **asdict(self))


@dataclass(frozen=True)
class SvrPoly(_SvrModel):
    """Support vector regression with a polynomial kernel, as WEKA's SMOreg."""

    name = "svr_poly"
    display_name = "Polynomial SVR"
    kernel = "poly"
    degree: int = 1
    lower_order: bool = False
    space = {
        **_SVR_SPACE,
        "C": FloatRange(0.02, 3, log=True),
        "degree": IntRange(1, 4),
        "lower_order": Choice((False, True)),
    }
    first_trials = (
        {"C": 0.07, "epsilon": 0.01, "degree": 3, "lower_order": True},
        {"C": 0.3, "epsilon": 0.02, "degree": 2, "lower_order": True},
    )


@dataclass(frozen=True)
class SvrNormalisedPoly(_SvrModel):
    """Support vector regression with a normalised polynomial kernel."""

    name = "svr_npoly"
    display_name = "Normalised polynomial SVR"
    kernel = "npoly"
    degree: int = 2
    lower_order: bool = False
    space = {**_SVR_SPACE, "degree": IntRange(2, 7), "lower_order": Choice((False, True))}
    first_trials = (
        {"C": 1.5, "epsilon": 0.02, "degree": 5},
        {"C": 4.0, "epsilon": 0.05, "degree": 4},
    )


@dataclass(frozen=True)
class SvrPuk(_SvrModel):
    """Support vector regression with the Pearson VII kernel."""

    name = "svr_puk"
    display_name = "Pearson VII SVR"
    references = (
        _SUPPORT_VECTORS,
        "Üstün, B., Melssen, W. J. and Buydens, L. M. C. (2006). Facilitating the application of "
        "support vector regression by using a universal Pearson VII function based kernel. "
        "Chemometrics and Intelligent Laboratory Systems 81(1), 29-40.",
    )
    kernel = "puk"
    omega: float = 1.0
    sigma: float = 1.0
    space = {
        **_SVR_SPACE,
        "omega": FloatRange(0.15, 2, log=True),
        "sigma": FloatRange(0.8, 8, log=True),
    }
    first_trials = (
        {"C": 4.0, "epsilon": 0.015, "omega": 0.3, "sigma": 3.0},
        {"epsilon": 0.02, "omega": 0.5, "sigma": 2.5},
    )


@dataclass(frozen=True)
class SvrRbf(_SvrModel):
    """Support vector regression with a radial basis kernel."""

    name = "svr_rbf"
    display_name = "RBF SVR"
    kernel = "rbf"
    # WEKA's 0.01 is too flat for inputs scaled to [0, 1]: it does no better than a line.
    gamma: float = 1.0
    space = {**_SVR_SPACE, "gamma": FloatRange(0.25, 4, log=True)}
    first_trials = (
        {"C": 1.5, "epsilon": 0.025, "gamma": 1.5},
        {"C": 3.0, "epsilon": 0.03, "gamma": 0.6},
    )


MODELS = (M5P, RepTree, RandomTree, RandomForest, SvrPoly, SvrNormalisedPoly, SvrPuk, SvrRbf)
