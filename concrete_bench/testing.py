"""Contract checks for plugin authors. The built-in plugins pass the same ones.

Call ``check_plugin(MyPlugin)`` from a test; it raises ``AssertionError`` with what to change.
"""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from concrete_bench.benchmark.interface import Benchmark
from concrete_bench.core.data.rows import Data
from concrete_bench.core.data.splits import Split, check_splits, digest_splits, grouped_folds
from concrete_bench.core.evaluation.fitting import fit, predict
from concrete_bench.core.interfaces import Dataset, Metric, Model, Part, Plugin, Validator
from concrete_bench.core.local_plugins import with_local
from concrete_bench.core.registry import (
    THIS_PROGRAM,
    Registry,
    defaults,
    using,
    with_options,
)
from concrete_bench.core.search_space import Dimension
from concrete_bench.core.store.saved_models import load_model, save_model
from concrete_bench.errors import UserError, one_line
from concrete_bench.report.interface import Report


def check_plugin(plugin: Plugin | type[Plugin], data: Data | None = None) -> None:
    """Check that a plugin keeps the contract of its kind.

    Parameters
    ----------
    plugin : type or instance
        A plugin class, which is checked at its defaults, or an instance with other options.
    data : Data, optional
        The rows on which to try a model, a metric or a validator. By default, ``example_data()``.

    Raises
    ------
    AssertionError
        If the plugin breaks the contract, or its code raises an error. The message says what to
        change.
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
    cls = plugin if isinstance(plugin, type) else type(plugin)
    Registry().add(cls, THIS_PROGRAM)
    plugin = cls() if isinstance(plugin, type) else plugin
    _require(
        with_options(cls, defaults(cls)) == cls(),
        "An option's default does not fit its annotation. Change one of the two.",
    )
    if not isinstance(data, Data | None):
        raise UserError("data takes Data(X, y), or what load_dataset returns.", code="wrong_type")
    try:
        _check_kind(plugin, data)
    except (AssertionError, UserError):
        raise
    except Exception as error:
        raise AssertionError(_advice(plugin, error, data)) from error


def _require(condition: object, advice: str) -> None:
    if not condition:
        raise AssertionError(advice)


def _check_kind(plugin: Plugin, data: Data | None) -> None:
    if isinstance(plugin, Dataset):
        _check_dataset(plugin)
    elif isinstance(plugin, Model):
        _check_space(plugin)
        _check_model(plugin, data)
    elif isinstance(plugin, Metric):
        _check_metric(plugin, data)
    elif isinstance(plugin, Validator):
        _check_validator(plugin, data)
    else:
        hooks = [name for name in vars(Report) if name.startswith("for_")]
        _require(
            any(getattr(type(plugin), name) is not getattr(Report, name) for name in hooks),
            f"A report must define one of {', '.join(hooks)}.",
        )


def _advice(plugin: Plugin, error: Exception, data: Data | None) -> str:
    """Return what to do about an error that a plugin's own code has raised."""
    failure = f"{plugin.name} raised {one_line(error).rstrip('.:')}."
    if isinstance(error, NotImplementedError):
        method = {"dataset": "load", "model": "build", "metric": "compute", "validator": "split"}
        return f"{failure} Give it the method {method.get(plugin.kind)}()."
    if isinstance(plugin, Metric):
        return f"{failure} Return NaN where it is undefined, as for one row or for zeros."
    if data is not None or not isinstance(plugin, Model | Validator):
        return failure
    if isinstance(plugin, Model) and not isinstance(error, KeyError):
        failure += " If text or gaps are the cause, wrap its regressor in estimators.Encoded."
    return (
        f"{failure} It was tried on an example whose inputs are {', '.join(example_data().X)}. If "
        f"it needs others, pass rows that have them: check_plugin({type(plugin).__name__}, data)."
    )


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
    _require(isinstance(data, Data), "load() must return concrete_bench.Data(X, y).")
    _require(
        data.digest == dataset.load().digest,
        "load() must give the same rows every time. Seed any shuffling or noise in it.",
    )
    _require(data.mix_count > 1, "A data set needs at least two mixes. Add rows, or pass mix=.")
    _require(data.y.nunique() > 1, "The target must vary. Check which column is given as y.")
    _require(
        dataset.about().origin == "simulated" or not data.simulated,
        "The rows are simulated, so about() must return About(origin='simulated').",
    )


def _check_space(model: Model) -> None:
    """Check that the space names real options, holds their defaults and builds at its ends."""
    usual = defaults(type(model))
    for name, dimension in model.space.items():
        _require(name in usual, f"'{name}' is in the space, so make it a field with a default.")
        _require(
            isinstance(dimension, Dimension),
            f"In the space, give '{name}' a FloatRange, an IntRange or a Choice.",
        )
        _require(
            usual[name] in dimension or usual[name] in dimension.extremes,
            f"The default of '{name}' is the first trial, so it must be in the space. Widen "
            f"{dimension} to hold {usual[name]!r}.",
        )
        for value in dimension.extremes:
            replace(model, **{name: value}).build(0)
    for name, value in (pair for options in model.first_trials for pair in options.items()):
        _require(
            value in model.space.get(name, ()),
            f"first_trials has {name}={value!r}, so widen the space to hold it.",
        )


def _check_model(model: Model, own: Data | None) -> None:
    """Check that a model is reproducible and survives being saved, with any text and gaps."""
    data = example_data() if own is None else own
    split = grouped_folds(data.mix, 6, 0)[0]
    rows, new = split.train, data.X.iloc[split.test].reset_index(drop=True)
    if own is None:
        new.loc[0, "sand"], new.loc[1, "water"] = "unheard of", np.nan
    regressor = model.build(3)
    _require(
        hasattr(regressor, "fit"), "build() must return a regressor, which has fit and predict."
    )
    before, regressor = data.X.copy(), fit(model, 3, data, rows)
    predicted = predict(regressor, new)
    _require(data.X.equals(before), "fit() must not change its input. Work on X.copy().")
    _require(
        np.allclose(predicted, predict(fit(model, 3, data, rows), new), rtol=1e-9),
        "With one seed, two fits differ. Pass build's seed to every random_state.",
    )
    _require(
        np.allclose(predict(regressor, new.iloc[[-1]]), predicted[-1], rtol=1e-5),
        "A prediction must depend on its row alone. Learn any scaling in fit, not in predict.",
    )
    with TemporaryDirectory() as folder, using(with_local([type(model)])):
        unsafe = save_model(regressor, Path(folder, "model"))
        _require(
            not unsafe,
            f"The model cannot be saved safely: {unsafe}. Name its packages in libraries, and "
            "their other classes in saved_classes. Put classes in the place of any functions.",
        )
        reopened = predict(load_model(Path(folder, "model")), new)
    _require(
        np.allclose(predicted, reopened, rtol=1e-9),
        "The saved model predicts otherwise. Keep all that it learns in its attributes.",
    )


def _check_metric(metric: Metric, data: Data | None) -> None:
    def score(observed: np.ndarray, predicted: np.ndarray) -> float | None:
        training = Part(observed, predicted, 4.0 * len(observed), 1)
        with np.errstate(all="ignore"):
            return metric.score(Part(observed, predicted, len(observed), 1, training=training))

    observed = np.linspace(20, 60, 12) if data is None else data.y.to_numpy()
    perfect = score(observed, observed.copy())
    if perfect is not None and math.isfinite(metric.ideal):
        _require(
            math.isclose(perfect, metric.ideal, abs_tol=1e-7),
            f"A perfect fit scores {perfect:g}, which must be ideal. Set ideal = {perfect:g} in "
            "the class, so that rankings and tuning know which way is better.",
        )
    for awkward in (np.zeros(3), np.array([30.0])):
        _require(
            isinstance(score(awkward, awkward + 1), float | None),
            "A score must be a float, and NaN where it is undefined. Return float(...).",
        )


def _check_validator(validator: Validator, data: Data | None) -> None:
    if data is None and isinstance(validator, Benchmark):
        protocol = validator.protocol()
        track = validator.track or next(iter(protocol.tracks))
        validator = replace(validator, track=track)
        data = protocol.tasks[next(iter(protocol.folds[track]))].load()
    elif data is None:
        data = example_data()
        data = replace(data, date=np.datetime64("2024-01-01") + data.mix)
    data = validator.extend(data)
    splits = validator.split(data)
    _require(
        isinstance(splits, list) and all(isinstance(split, Split) for split in splits),
        "split() must return a list of concrete_bench.Split(train, test).",
    )
    check_splits(splits, data)
    _require(len(validator.groups(data)) == len(data), "groups() must give a label for each row.")
    _require(
        digest_splits(splits, data.mix) == digest_splits(validator.split(data), data.mix),
        "With one seed, two sets of splits differ. Draw them with self.seed.",
    )
