"""A DataFrame gets the answers that a file would."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from concrete_bench import Data, Predictor, open_study
from concrete_bench.cli import main
from concrete_bench.testing import example_data
from helpers import refused
from planning import fitted

pytestmark = pytest.mark.usefixtures("here")
DATA = example_data()


def predictor_of(dataset):
    fitted("validator.folds=2", dataset=dataset)
    return open_study().predictor()


def test_a_frame_a_file_and_the_command_agree_and_the_model_is_loaded_once():
    fitted("validator.folds=2", dataset=DATA)
    study, mixes = open_study(), DATA.X.iloc[[30, 7], ::-1].set_axis(["b", "a"])
    predictor = study.predictor()
    mixes.to_csv("new.csv", index=False)
    assert main(["predict", "best", "new.csv", "-o", "out.csv"]) == 0
    (predictor.result.folder / "model.skops").unlink()
    answers, numbers = study.predictor("linear").predict(mixes), ["predicted", "lower", "upper"]
    assert list(answers.index) == ["b", "a"]
    assert "SIMULATED" in answers.attrs["notes"][0]
    for other in (predictor.predict("new.csv"), pd.read_csv("out.csv")):
        assert other[numbers].to_numpy() == pytest.approx(answers[numbers].to_numpy())


def test_rows_from_python_reach_the_model_as_its_training_rows_did():
    X = DATA.X.assign(**{"Lime (lb/yd3)": DATA.mix % 5 * 10.0, "steamed": DATA.mix % 2 == 0})
    X["sand"] = X["sand"].str.title().astype("category")
    data = Data(X, DATA.y + X["Lime (lb/yd3)"] + 3 * X["steamed"])
    predictor = predictor_of(data)
    expected = predictor.regressor.predict(data.X)
    assert predictor.predict(X)["predicted"].to_numpy() == pytest.approx(expected)


def test_a_column_whose_unit_could_be_either_is_asked_about():
    table = DATA.X[["cement", "water", "age"]].assign(age=24 * DATA.X["age"], strength=DATA.y)
    table.to_csv("lab.csv", index=False)
    main(["import", "lab.csv"])
    card = Path("conf/dataset/lab.yaml")
    card.write_text(card.read_text("utf-8").replace("unit: days", "unit: hours"), "utf-8")
    predictor = predictor_of("lab")
    with refused("ambiguous_unit: 'age' could be in hours"):
        predictor.predict(table)
    in_hours = predictor.predict(table.rename(columns={"age": "age (hours)"}))["predicted"]
    assert in_hours.to_numpy() == pytest.approx(predictor.regressor.predict(predictor.tested.X))


@pytest.mark.parametrize(
    ("mixes", "message"),
    [
        (DATA.X.drop(columns="water"), "missing_column: no column for water"),
        (DATA.X.assign(water=0), "impossible_mixes: it has no water"),
        (DATA.X.head(0), "invalid_frame"),
        (np.ones((1, 5)), "wrong_type: as a DataFrame"),
    ],
)
def test_bad_mixes_are_refused(mixes, message):
    with refused(message):
        predictor_of(DATA).predict(mixes)


def test_a_model_whose_code_now_answers_otherwise_is_refused():
    source = (
        "import concrete_bench as cb\n"
        "class Law:\n"
        "    def fit(self, X, y): self.mean = float(y.mean())\n"
        "    def predict(self, X): return [self.mean] * len(X)\n"
        "class Edited(cb.Model):\n"
        "    name = 'edited'\n"
        "    def build(self, seed): return Law()\n"
    )
    Path("edited.py").write_text(source)
    fitted("validator.folds=2 plugins=[edited.py] model=edited", dataset=DATA)
    assert open_study(plugins="edited.py").predictor().regressor.mean == DATA.y.mean()
    Path("edited.py").write_text(source.replace("[self.mean]", "[2 * self.mean]"))
    with refused("model_changed"):
        open_study(plugins="edited.py").predictor()
    Path("edited.py").write_text(source.replace("[self.mean]", "[self.mean * (X.age.max() < 99)]"))
    assert open_study(plugins="edited.py").predictor().warnings[1].code == "code_changed"
    Path("edited.py").write_text(source)
    assert len(open_study(plugins="edited.py").predictor().warnings) == 1


def test_no_interval_is_narrower_at_a_tested_mix_than_where_errors_were_seen():
    grid = pd.DataFrame(product([300, 350, 400], [150, 175, 200]), columns=["cement", "water"])
    strengths = 90 / 6 ** (grid["water"] / grid["cement"]) + [2, -1, 0, -2, 3, 1, 0, -3, 1]
    (result,) = fitted("model=linear", dataset=Data(grid, strengths))
    predictor = Predictor(result)
    answers = predictor.bounds(grid)
    # Each held-out mix lay half a range from the nearest of the others.
    lower, _ = result.record.calibration.bounds(answers["predicted"].to_numpy(), 0.5)
    assert answers["lower"].to_numpy() == pytest.approx(lower)
