import itertools
import operator
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

from concrete_bench import Choice, Model, build_model, load_dataset
from concrete_bench.core.data.checks import collinear_groups
from concrete_bench.core.registry import registry
from concrete_bench_bacterial.models import MODELS
from concrete_bench_bacterial.paper import equation_8

NAMES = [*(model.name for model in MODELS), "linear"]
GRADE = ["cement", "fine_aggregate", "coarse_aggregate", "water_binder"]
SIDES = {"<=": operator.le, "<": operator.lt, ">": operator.gt, ">=": operator.ge}


@pytest.fixture(scope="module")
def data():
    return load_dataset("bacterial_simulated")


@pytest.mark.parametrize("name", NAMES)
def test_each_learner_is_a_scikit_learn_regressor(name):
    check_estimator(build_model(name, **({"n_estimators": 10} if name == "random_forest" else {})))


def follow_printed_tree(text, row):
    """Predict from the text alone, as a reader with a calculator would."""
    rules, _, equations = text.partition("\n\n")
    depth = 0
    for line in rules.splitlines():
        bars, name, side, cut, leaf = re.match(
            r"((?:\|   )*)(\w+) ([<>]=?) (\S+)(?: : (\S+))?", line
        ).groups()
        if len(bars) == 4 * depth and SIDES[side](row[name], float(cut)):
            if leaf:
                formulas = dict(line.split(" = ") for line in equations.splitlines())
                return eval(formulas.get(leaf, leaf), {}, dict(row))
            depth += 1
    raise AssertionError("no leaf was reached")


@pytest.mark.parametrize(
    ("name", "scale"),
    [("m5p", 1), ("m5p", 1e6), ("m5p", 1e-3), ("rep_tree", 1), ("random_tree", 1)],
)
def test_the_printed_tree_gives_the_predictions(yeh, name, scale):
    X = yeh.X * scale
    model = build_model(name).fit(X, yeh.y)
    text, rows = str(model), X[::40]
    by_hand = [follow_printed_tree(text, row) for _, row in rows.iterrows()]
    assert by_hand == pytest.approx(model.predict(rows), rel=1e-8)


@pytest.mark.parametrize("name", ["m5p", "rep_tree", "random_tree"])
def test_short_cuts_leave_every_training_row_on_its_side(yeh, name):
    X = yeh.X[:250].assign(ratio=yeh.X["water"] / yeh.X["cement"], far=1e6 + yeh.X["age"] / 4)
    X = X[["ratio", "far", "slag"]]
    model = build_model(name).fit(X, yeh.y[:250])
    text = str(model)
    by_hand = [follow_printed_tree(text, row) for row in X.to_dict("records")]
    assert by_hand == pytest.approx(model.predict(X), rel=1e-8)
    cuts = re.findall(r"slag [<>]=? (\S+)", text)
    assert cuts and max(map(len, cuts)) <= 7


def test_names_that_read_as_arithmetic_are_bracketed(yeh):
    X = pd.DataFrame({"w/c": yeh.X["water"] / yeh.X["cement"], "age": yeh.X["age"]})
    text = str(build_model("m5p").fit(X, yeh.y))
    assert all(part in text for part in ("[w/c] > ", "* [w/c]", "* age"))
    assert text.count("w/c") == text.count("[w/c]")


def test_a_tree_that_was_saved_without_its_gaps_still_prints(yeh):
    model = build_model("rep_tree").fit(yeh.X, yeh.y)
    del model.gaps_
    by_hand = [follow_printed_tree(str(model), row) for row in yeh.X[::100].to_dict("records")]
    assert by_hand == pytest.approx(model.predict(yeh.X[::100]), rel=1e-8)


@pytest.mark.parametrize("name", [*NAMES[:-1], "mep", "mep_classic"])
def test_each_model_of_the_papers_has_references(name):
    references = registry().find(Model, name).references
    assert references and all(re.fullmatch(r"\w+, .+ \(\d{4}\)\. .+\.", r) for r in references)


@pytest.mark.parametrize("name", NAMES)
def test_a_constant_target_and_a_single_row_are_returned(data, name):
    assert build_model(name).fit(data.X, np.full(128, 7.0)).predict(data.X) == pytest.approx(7)
    assert build_model(name).fit(data.X[:1], data.y[:1]).predict(data.X) == pytest.approx(data.y[0])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", [name for name in NAMES if name.startswith("svr")])
def test_the_solver_ends_at_every_corner_of_the_search_space(data, name):
    space = registry().find(Model, name).space
    ends = [d.values if isinstance(d, Choice) else (d.low, d.high) for d in space.values()]
    for corner in itertools.product(*ends):
        model = build_model(name, **dict(zip(space, corner, strict=True))).fit(data.X, data.y)
        assert np.isfinite(model.predict(data.X)).all()


def test_the_simulation_has_the_papers_design_and_moments(data):
    assert (len(data), data.mix.max() + 1, data.origin) == (128, 16, "simulated")
    assert [data.X["age"].mean(), data.X["age"].std()] == pytest.approx([126.75, 124.35], abs=0.005)
    assert [data.y.mean(), data.y.std()] == pytest.approx([45.70, 12.70], abs=0.005)
    assert collinear_groups(data.X) == [GRADE]
    assert not data.y.equals(load_dataset("bacterial_simulated", seed=1).y)


def test_a_line_through_collinear_inputs_gives_equation_8_back(data):
    predicted = build_model("linear").fit(data.X, data.y).predict(data.X)
    assert np.ptp(predicted - equation_8(data.X)) < 0.01


def test_equation_8_by_hand():
    mix = pd.DataFrame([{"cement": 340, "age": 28, "bacteria": 0.1, "sand_kind": 1}])
    assert equation_8(mix).item() == pytest.approx(-95.25 + 119 + 1.568 + 1.032 + 3.21)
