"""Contract checks for plugin authors. The built-in plugins pass the same ones.

Call ``check_plugin(MyPlugin)`` from a test; it raises ``AssertionError`` with what is wrong.
"""

from __future__ import annotations

import math
from dataclasses import fields, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from concrete_bench.benchmark.interface import Benchmark
from concrete_bench.core.data.rows import Data
from concrete_bench.core.data.splits import check_splits
from concrete_bench.core.evaluation.fitting import fit, predict
from concrete_bench.core.interfaces import Dataset, Metric, Model, Part, Plugin, Validator
from concrete_bench.core.registry import (
    THIS_PROGRAM,
    Registry,
    defaults,
    with_options,
)
from concrete_bench.core.search_space import Choice
from concrete_bench.core.store.saved_models import load_model, save_model
from concrete_bench.report.interface import Report


def check_plugin(plugin: Plugin | type[Plugin]) -> None:
    """Check that a plugin keeps the contract of its kind.

    Parameters
    ----------
    plugin : type or instance
        A plugin class, which is checked at its defaults, or an instance with other options.

    Raises
    ------
    AssertionError
        If the plugin breaks the contract. The message says how.
    UserError
        If its declaration is wrong, such as a missing name, or its splits or predictions are
        unusable.

    Examples
    --------
    >>> class Bias(Metric):
    ...     name = "bias"
    ...
    ...     def compute(self, observed, predicted):
    ...         return float((predicted - observed).mean())
    >>> check_plugin(Bias)
    """
    plugin = plugin() if isinstance(plugin, type) else plugin
    cls = type(plugin)
    Registry().add(cls, THIS_PROGRAM)
    assert with_options(cls, defaults(cls)) == cls(), "defaults must fit their annotations"
    if isinstance(plugin, Dataset):
        _check_dataset(plugin)
    elif isinstance(plugin, Model):
        _check_space(plugin)
        _check_model(plugin)
    elif isinstance(plugin, Metric):
        _check_metric(plugin)
    elif isinstance(plugin, Validator):
        _check_validator(plugin)
    else:
        hooks = [name for name in vars(Report) if name.startswith("for_")]
        overridden = [name for name in hooks if getattr(cls, name) is not getattr(Report, name)]
        assert overridden, f"a report must define one of {', '.join(hooks)}"


def example_data(mixes: int = 24, seed: int = 0) -> Data:
    """Return a small simulated data set, with a text input, missing values and studies.

    Parameters
    ----------
    mixes : int, default 24
        The number of mixes. Each has a row at 7, 28 and 90 days.
    seed : int, default 0
        The seed of the amounts and of the noise.

    Returns
    -------
    Data
        Compressive strengths in MPa, with four mixes to a study.

    Examples
    --------
    >>> data = example_data()
    >>> len(data), data.mix_count, list(data.X)
    (72, 24, ['cement', 'slag', 'water', 'sand', 'age'])
    """
    random = np.random.default_rng(seed)
    recipes = pd.DataFrame(
        {
            "cement": random.uniform(250, 500, mixes).round(),
            "slag": random.choice([0.0, 60.0, 120.0], mixes),
            "water": random.uniform(150, 210, mixes).round(),
            "sand": random.choice(["crushed", "dune", "river"], mixes),
        }
    )
    X = recipes.merge(pd.DataFrame({"age": [7.0, 28.0, 90.0]}), how="cross")
    mature = 120 * np.exp(-2.3 * X["water"] / (X["cement"] + 0.7 * X["slag"]))
    y = mature * np.exp(0.3 * (1 - np.sqrt(28 / X["age"])) + random.normal(0, 0.03, len(X)))
    X.loc[:2, "slag"] = np.nan
    study = np.arange(len(X)) // 12
    return Data(X, y.rename("compressive"), study=study, origin="simulated", name="example")


def _check_dataset(dataset: Dataset) -> None:
    data = dataset.load()
    assert isinstance(data, Data), "load() must return concrete_bench.Data"
    assert data.digest == dataset.load().digest, "load() must give the same rows every time"
    assert data.mix_count > 1, "a data set needs at least two mixes"
    assert data.y.nunique() > 1, "the target must vary"
    if data.simulated:
        assert dataset.about().origin == "simulated", "about() must say that it is simulated"


def _check_space(model: Model) -> None:
    """Check that the space names real options, holds their defaults and builds at its ends."""
    options = {option.name for option in fields(model)}
    for name, dimension in model.space.items():
        assert name in options, f"'{name}' is in the search space but is not an option"
        default = getattr(type(model)(), name)
        if isinstance(dimension, Choice):
            ends, is_inside = dimension.values, default in dimension.values
        else:
            ends = (dimension.low, dimension.high)
            is_inside = dimension.low <= default <= dimension.high
        assert is_inside, f"the default of '{name}' is the first trial, so it must be in the space"
        for value in ends:
            replace(model, **{name: value}).build(0)


def _check_model(model: Model) -> None:
    """Check that a model takes text and gaps, is reproducible, and survives being saved."""
    data = example_data()
    rows, new = np.arange(60), data.X.iloc[60:].copy()
    new.loc[60, "sand"], new.loc[61, "water"] = "unheard of", np.nan
    before = data.X.copy()
    regressor = fit(model, 3, data, rows)
    predicted = predict(regressor, new)
    assert data.X.equals(before), "fit() must not change its input"
    again = predict(fit(model, 3, data, rows), new)
    assert np.allclose(predicted, again, rtol=1e-9), "one seed must give one result"
    alone = predict(regressor, new.iloc[[5]])
    assert np.allclose(alone, predicted[5], rtol=1e-5), "a prediction must depend on its row alone"
    with TemporaryDirectory() as folder:
        unsafe = save_model(regressor, Path(folder, "model"))
        assert not unsafe, f"the model cannot be saved safely: {unsafe}"
        reopened = predict(load_model(Path(folder, "model")), new)
    assert np.allclose(predicted, reopened, rtol=1e-9), "the saved model must predict the same"


def _check_metric(metric: Metric) -> None:
    def score(observed: np.ndarray, predicted: np.ndarray) -> float | None:
        training = Part(observed, predicted, 4.0 * len(observed), 1)
        with np.errstate(all="ignore"):
            return metric.score(Part(observed, predicted, len(observed), 1, training=training))

    observed = np.linspace(20, 60, 12)
    perfect = score(observed, observed.copy())
    if perfect is not None and math.isfinite(metric.ideal):
        assert math.isclose(perfect, metric.ideal, abs_tol=1e-7), "a perfect fit must be ideal"
    for awkward in (np.zeros(3), np.array([30.0])):
        value = score(awkward, awkward + 1)
        assert value is None or isinstance(value, float), "an undefined score must be NaN"


def _check_validator(validator: Validator) -> None:
    data = example_data()
    data = replace(data, date=np.datetime64("2024-01-01") + data.mix)
    if isinstance(validator, Benchmark):
        protocol = validator.protocol()
        track = validator.track or next(iter(protocol.tracks))
        validator = replace(validator, track=track)
        data = protocol.tasks[next(iter(protocol.folds[track]))].load()
    data = validator.extend(data)
    splits = validator.split(data)
    check_splits(splits, data)
    assert len(validator.groups(data)) == len(data), "groups() must label every row"
    for first, second in zip(splits, validator.split(data), strict=True):
        assert np.array_equal(first.test, second.test), "one seed must give one set of splits"
