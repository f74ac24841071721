"""Base classes and wrappers for regressors. Saved models name them here, so keep these names."""

from concrete_bench.estimators.ensemble import WeightedEnsemble
from concrete_bench.estimators.tabular import (
    MAX_LEVELS,
    BatchRegressor,
    MixRegressor,
    TabularRegressor,
)
from concrete_bench.estimators.wrappers import (
    Encoded,
    EncodedFrame,
    StudyAsInput,
    asks_for_study,
    fit_with_metadata,
    learned_levels,
    own_regressor,
    predict_for_study,
)

__all__ = [
    "MAX_LEVELS",
    "BatchRegressor",
    "Encoded",
    "EncodedFrame",
    "MixRegressor",
    "StudyAsInput",
    "TabularRegressor",
    "WeightedEnsemble",
    "asks_for_study",
    "fit_with_metadata",
    "learned_levels",
    "own_regressor",
    "predict_for_study",
]
