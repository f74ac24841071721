"""MEPRegressor as its users meet it, with the faults that other formula finders are known for."""

import dataclasses
import pickle
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
import skops.io
import sympy
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.metrics import root_mean_squared_error as rmse
from sklearn.utils.estimator_checks import check_estimator

from concrete_bench import find_mixes
from concrete_bench_bagasse.mep import search
from concrete_bench_bagasse.mep.program import Program
from concrete_bench_bagasse.mep.regressor import MEPRegressor
from concrete_bench_bagasse.mep.settings import OPERATORS, ClassicSettings, Settings
from helpers import ROOT

X = pd.read_csv(ROOT / "plugins/concrete_bench_standard/data/yeh.csv")
Y = X.pop("strength")
FOLDS = pd.read_csv(ROOT / "tests/samples/yeh_folds.csv")["fold_by_mix"]
FEW_X, FEW_Y = X[::10], Y[::10]

both_methods = pytest.mark.parametrize("settings", [Settings, ClassicSettings])


def small(settings=Settings, **options):
    brief = {"islands": 3, "population": 20, "generations": 60, "random_state": 0, "n_threads": 1}
    return MEPRegressor(**{**dataclasses.asdict(settings()), **brief, **options})


def evaluate(formula, table):
    symbols = [sympy.Symbol(name) for name in table]
    function = sympy.lambdify(symbols, formula, dummify=True)
    return np.broadcast_to(function(*table.to_numpy(dtype=float).T), len(table))


@both_methods
def test_it_passes_scikit_learns_checks(settings):
    results = check_estimator(small(settings, islands=1, generations=30), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_the_defaults_are_those_of_the_settings_and_of_table_1():
    assert dataclasses.asdict(Settings()).items() <= MEPRegressor().get_params().items()
    table = ClassicSettings()
    assert (table.islands, table.population, table.code_length) == (50, 250, 40)
    assert (table.generations, table.tournament_size) == (1000, 4)
    assert (table.mutation_probability, table.crossover_probability) == (0.01, 0.9)
    assert (table.operator_probability, table.constant_probability) == (0.5, 0)
    assert table.operators == ("add", "sub", "mul", "div")


@both_methods
@pytest.mark.parametrize("operators", [OPERATORS[:4], OPERATORS])
def test_the_formula_gives_the_predictions_whatever_the_names(settings, operators):
    table = FEW_X.set_axis(["BA%", "w/c", "N", "S", "E", "fine sand", "lambda", "âge"], axis=1)
    model = small(settings, operators=operators).fit(table, FEW_Y)
    assert {symbol.name for symbol in model.formula().free_symbols} <= set(table)
    assert evaluate(model.formula(), table) == pytest.approx(model.predict(table), rel=1e-9)


def test_text_columns_and_gaps_reach_the_formula_as_encoded():
    table = pd.DataFrame({"sand": ["river", "crushed"] * 10, "dose": [np.nan, *range(19)]})
    model = small().fit(table, 30 + 5.0 * (table["sand"] == "river"))
    assert model.formula().free_symbols == {sympy.Symbol("sand=river")}


def test_a_constant_survives_being_printed():
    constant = Program([("constant", 0.1 + 0.2)]).expression([])
    assert float(str(constant)) == 0.1 + 0.2


@both_methods
def test_no_division_is_protected_although_inputs_are_often_zero(settings):
    y = FEW_X["cement"] / FEW_X["slag"].replace(0, 1)
    model = small(settings).fit(FEW_X, y)
    with np.errstate(divide="raise", invalid="raise"):
        assert evaluate(model.formula(), FEW_X) == pytest.approx(model.predict(FEW_X), rel=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_a_target_with_a_pole_does_not_give_a_formula_with_one(seed):
    ratio = np.r_[np.linspace(0.3, 0.36, 15), np.linspace(0.39, 0.6, 45)]
    y = 1 / (ratio - 0.375)
    model = small(random_state=seed, operators=OPERATORS).fit(pd.DataFrame({"w/c": ratio}), y)
    grid = pd.DataFrame({"w/c": np.linspace(0.3, 0.6, 30_001)})
    for _, _, formula in model.front():
        assert np.abs(evaluate(formula, grid)).max() < 5 * np.abs(y).max()


def test_a_constant_target_is_fitted():
    y = np.full(len(FEW_X), 0.1)
    model = small().fit(FEW_X, y)
    assert (float(model.formula()), model.size_) == (0.1, 1)
    assert model.predict(FEW_X).tolist() == y.tolist()
    assert small(ClassicSettings).fit(FEW_X, np.ones_like(y)).predict(FEW_X) == pytest.approx(1)


@both_methods
def test_constant_inputs_give_finite_predictions(settings):
    table = np.tile([0.0, 7.0], (6, 1))
    assert np.isfinite(small(settings).fit(table, np.arange(6)).predict(table)).all()


@both_methods
def test_one_seed_gives_one_formula_whatever_the_threads_and_slices(settings, monkeypatch):
    def fitted(**options):
        return small(settings, migration_interval=7, **options).fit(FEW_X, FEW_Y).front_

    expected = fitted()
    assert fitted(random_state=1) != expected
    assert fitted(n_threads=2) == fitted(n_threads=8) == expected
    monkeypatch.setattr(search, "SLICE_WORK", 1)
    assert fitted() == expected


@both_methods
def test_a_fitted_model_can_be_pickled_and_saved_with_skops(settings):
    model = small(settings).fit(FEW_X, FEW_Y)
    trusted = [f"{kind.__module__}.{kind.__name__}" for kind in (MEPRegressor, Program)]
    copies = pickle.loads(pickle.dumps(model)), skops.io.loads(skops.io.dumps(model), trusted)
    for copy in copies:
        assert copy.predict(X).tolist() == model.predict(X).tolist()
        assert copy.front() == model.front()


def test_the_front_trades_size_for_error_and_holds_the_choice():
    model = small().fit(FEW_X, FEW_Y)
    sizes, errors, formulas = zip(*model.front(), strict=True)
    assert (np.diff(sizes) > 0).all() and (np.diff(errors) < 1e-9).all()
    assert formulas[sizes.index(model.size_)] == model.formula()
    mix = find_mixes(FEW_X)
    weights = 1 / np.sqrt(np.bincount(mix)[mix])
    expected = [rmse(FEW_Y, evaluate(f, FEW_X), sample_weight=weights) for f in formulas]
    assert errors == pytest.approx(expected)
    assert small(size_penalty=20).fit(FEW_X, FEW_Y).size_ < model.size_


def test_a_law_with_an_inner_constant_is_recovered():
    def law(table):
        return 4 + 20 * table["cement"] / table["water"] * table["age"] / (table["age"] + 6.5)

    inputs = ["cement", "water", "age"]
    model = small(generations=600, named_quantities=False).fit(FEW_X[inputs], law(FEW_X))
    assert model.predict(X[inputs]) == pytest.approx(law(X), rel=1e-4)


def test_a_huge_written_out_tree_stays_cheap():
    steps = [("input", 0), ("input", 1)]
    for step in range(2, 40):
        steps.append((("add", "div", "add", "mul")[step % 4], step - 1, step - 2))
    program = Program(steps)
    assert program.size > 10**8
    assert isinstance(program.expression(["a", "b"]), sympy.Expr)


@pytest.mark.parametrize(
    "options",
    [
        {"method": "best"},
        {"islands": 0},
        {"population": 1},
        {"generations": 2.5},
        {"code_length": 5000},
        {"tournament_size": True},
        {"operators": ()},
        {"operators": "add"},
        {"operators": ("add", "exp")},
        {"mutation_probability": 1.5},
        {"crossover_probability": "high"},
        {"operator_probability": 0.5, "constant_probability": 0.5},
        {"size_penalty": float("nan")},
        {"n_threads": 0},
    ],
)
def test_a_bad_option_is_named(options):
    with pytest.raises(ValueError, match=f"^{next(iter(options))} .*must"):
        small(**options).fit(FEW_X, FEW_Y)


def test_there_is_no_formula_before_fitting():
    with pytest.raises(NotFittedError):
        small().formula()


def test_the_settings_import_nothing_heavy():
    code = "import sys, concrete_bench_bagasse.mep.settings; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


LONG_FIT = """
import signal
import numpy as np
from concrete_bench_bagasse.mep.regressor import MEPRegressor

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
X, y = np.random.default_rng(0).random((200, 3)), np.arange(200)
MEPRegressor(generations=2).fit(X, y)
print("compiled", flush=True)
MEPRegressor(generations=10**9, migration_interval=10**9, n_threads=2).fit(X, y)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_stops_a_long_fit():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", LONG_FIT], **pipes) as process:
        try:
            assert process.stdout.readline() == "compiled\n"
            time.sleep(1)
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=30)
        finally:
            process.kill()
    assert "KeyboardInterrupt" in errors


@pytest.mark.slow
def test_the_defaults_far_outdo_a_line_on_unseen_mixes():
    train, test = FOLDS > 1, FOLDS <= 1
    models = MEPRegressor(random_state=0), LinearRegression()
    mep, line = (rmse(Y[test], model.fit(X[train], Y[train]).predict(X[test])) for model in models)
    assert mep < 0.8 * line


def test_a_formula_stays_finite_where_a_new_material_lacks_an_oxide():
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {"cement": random.uniform(300, 450, 60), "water": 180, "TiO2": random.uniform(0.4, 1, 60)}
    )
    model = MEPRegressor(generations=60, random_state=0).fit(X, 0.1 * X["cement"] + 8 / X["TiO2"])
    assert np.isfinite(model.predict(X.assign(TiO2=0))).all()
