"""Regressors and splitters that are named by their paths, and ensembles of named models."""

from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn import model_selection
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import AdaBoostRegressor, ExtraTreesRegressor
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor

import concrete_bench as cb
from answering import command
from concrete_bench.core.splitter_validator import validator_at
from concrete_bench.estimators import WeightedEnsemble, asks_for_study
from concrete_bench.testing import example_data
from helpers import BARE, cli, refused
from planning import fitted, key, requests
from supplementing import fit_again_and_check, readme, unpacked

pytestmark = pytest.mark.usefixtures("here")
TREES, SPLITTERS = "sklearn.ensemble.ExtraTreesRegressor", "sklearn.model_selection"
LIBRARY = """
import numpy as np
from pathlib import Path

Path("imported").touch()

class Median:
    def __init__(self, shift=0.0):
        self.shift = shift

    def fit(self, X, y):
        self.median_ = float(np.median(y))

    def predict(self, X):
        return np.full(len(X), self.median_ + self.shift)
"""


def test_a_regressor_by_path_scores_as_in_scikit_learn_and_predicts_later(yeh):
    line = f"model={TREES} model.n_estimators=5 seed=3 validator={SPLITTERS}.GroupKFold"
    (result,) = fitted(f"{line} validator.n_splits=3")
    forest, folds = ExtraTreesRegressor(5, random_state=3), model_selection.GroupKFold(3)
    expected = model_selection.cross_val_predict(forest, yeh.X, yeh.y, groups=yeh.mix, cv=folds)
    assert result.predictions.sort_values("row")["predicted"].tolist() == pytest.approx(expected)
    assert result.name.startswith("yeh-ExtraTreesRegressor-GroupKFold-")
    answers = cb.open_study().predictor("ExtraTreesRegressor").predict(yeh.X.head())
    assert answers["predicted"].tolist() == pytest.approx(
        forest.fit(yeh.X, yeh.y).predict(yeh.X.head())
    )


@pytest.mark.parametrize(
    "splitter",
    [
        model_selection.KFold(3),
        model_selection.KFold(3, shuffle=True, random_state=4),
        model_selection.GroupShuffleSplit(2, test_size=0.3, random_state=1),
        model_selection.RepeatedKFold(n_splits=2, n_repeats=2, random_state=2),
        model_selection.LeavePGroupsOut(1),
        model_selection.TimeSeriesSplit(3, gap=2),
        model_selection.PredefinedSplit(np.arange(72) // 30 - 1),
    ],
    ids=lambda splitter: type(splitter).__name__,
)
@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_a_splitter_from_python_gives_its_own_splits(splitter):
    data = example_data()
    (request,) = requests(dataset=data, validator=splitter)
    choice = request.spec.validator
    validator = validator_at(choice.name)(**choice.options)
    found = [(set(split.train), set(split.test)) for split in validator.split(data)]
    assert found == [(set(a), set(b)) for a, b in splitter.split(data.X, data.y, data.mix)]


def test_a_stratified_splitter_balances_the_quartiles_and_groups_may_be_studies():
    data = example_data()
    for split in validator_at(f"{SPLITTERS}.StratifiedKFold")(n_splits=3).split(data):
        assert (data.y.iloc[split.test] > data.y.median()).mean() == 0.5
    splits = validator_at(f"{SPLITTERS}.LeaveOneGroupOut")(group_by="study").split(data)
    assert [len(set(data.study[split.test])) for split in splits] == [1] * 6


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("model=sklearn.ensemble.ExtraTreeRegresor", "unknown_name: mean 'ExtraTreesRegressor'"),
        ("model=absent_library.Regressor", "cannot_import: absent_library is not installed"),
        ("model=sklearn.svm.SVC", "wrong_type"),
        ("model=sklearn.cluster.KMeans", "wrong_type"),
        (f"validator={SPLITTERS}.LeavePOut", "needs_arguments: validator.p"),
        ("model=subprocess.Popen", "wrong_type"),
        ("model=sklearn.ensemble.VotingRegressor", "needs_arguments: estimators"),
        (f"model={TREES} model.n_estimator=3", "unknown_name: mean 'n_estimators'"),
        (f"validator={TREES}", "wrong_type"),
        (f"validator={SPLITTERS}.LeavePOut validator.p=3", "too_many_splits"),
        ("model=ensemble model.members=[linear]", "invalid_value"),
        ("model=ensemble model.members=[linear,abram]", "unknown_name: mean 'abrams'"),
        ("model=ensemble model.members=[linear,ensemble]", "invalid_value"),
    ],
)
def test_a_wrong_path_or_member_is_refused(line, expected):
    with refused(expected):
        requests(line)


def test_arguments_that_a_class_does_not_name_reach_it():
    line = "model=lightgbm.LGBMRegressor model.n_estimators=2 +model.kwargs.max_bin=7"
    (result,) = fitted(f"{line} validator=holdout")
    assert result.model().booster_.params["max_bin"] == 7


def test_an_ensembles_key_follows_its_members_options_code_and_libraries():
    Path("mine.py").write_text(LIBRARY)
    line = "plugins=[mine.py] model=ensemble model.members=[lightgbm,mine.Median]"
    (first,), (second,) = requests(line), requests(f"{line} +options.model.mine.Median.shift=2")
    assert second.spec.model.options["member_options"] == {"mine.Median": {"shift": 2}}
    assert "lightgbm" in first.versions
    Path("mine.py").write_text(LIBRARY.replace("np.median", "np.mean"))
    assert len({first.key, second.key, key(line)}) == 3


def test_the_weights_have_the_least_error_on_unseen_mixes(yeh):
    members = [("ridge", Ridge()), ("near", KNeighborsRegressor(1)), ("mean", DummyRegressor())]
    ensemble = WeightedEnsemble(members, 4, random_state=2).fit(yeh.X, yeh.y, mix=yeh.mix)
    folds = [(split.train, split.test) for split in cb.grouped_folds(yeh.mix, 4, 2)]
    held_out = np.column_stack(
        [model_selection.cross_val_predict(m, yeh.X, yeh.y, cv=folds) for _, m in members]
    )
    best = minimize(
        lambda weights: np.mean((held_out @ weights - yeh.y) ** 2),
        np.full(3, 1 / 3),
        bounds=[(0, 1)] * 3,
        constraints={"type": "eq", "fun": lambda weights: weights.sum() - 1},
    ).x
    assert list(ensemble.weights_.values()) == pytest.approx(best, abs=1e-3)
    expected = np.column_stack([m.fit(yeh.X, yeh.y).predict(yeh.X) for _, m in members]) @ best
    assert ensemble.predict(yeh.X) == pytest.approx(expected, abs=0.05)
    assert set(WeightedEnsemble(members, None).fit(yeh.X, yeh.y).weights_.values()) == {1 / 3}


def test_an_ensemble_tests_no_borrowed_row_and_passes_the_study_on():
    asked = []

    class Knowing(BaseEstimator):
        def fit(self, X, y, study=None):
            assert len(study) == len(X)

        def predict(self, X, study=None):
            asked.extend(study)
            return np.zeros(len(X))

    data = example_data().without(["sand", "slag"])
    ensemble = WeightedEnsemble([("ridge", Ridge()), ("knowing", Knowing())])
    ensemble.fit(data.X, data.y, data.mix, data.study, is_borrowed=np.arange(72) >= 36)
    assert sorted(asked) == sorted(data.study[:36])
    assert asks_for_study(ensemble)
    assert not asks_for_study(cb.build_model("ensemble", members=["linear", "abrams"]))


@pytest.mark.slow
def test_a_results_folder_never_gets_a_library_imported(here, yeh):
    Path("site").mkdir()
    Path("site/library.py").write_text(LIBRARY)
    yeh.X.head().to_csv("new.csv", index=False)
    cli(here, "run", "model=library.Median", "validator.folds=2", *BARE)
    Path("imported").unlink()
    cli(here, "report", "--no-figures")
    assert "--plugins library.Median" in cli(here, "predict", "best", "new.csv", code=1)
    assert not Path("imported").exists()
    printed = cli(here, "predict", "best", "new.csv", "--plugins", "library.Median")
    assert f"{yeh.y.median():.1f}" in printed


@pytest.mark.slow
def test_a_supplement_fits_paths_ranges_ensembles_and_plain_regressors_again(here):
    settings = {"validator": model_selection.GroupShuffleSplit(2), "report": False}
    cb.run_study(model=AdaBoostRegressor(n_estimators=3), **settings)
    cb.run_study(
        model=Ridge(), tuning={"trials": 3}, space={"alpha": cb.IntRange(1, 99)}, **settings
    )
    members = {"model.members": ["abrams", "sklearn.linear_model.Ridge"]}
    options = {"model": {"sklearn.linear_model.Ridge": {"alpha": 50}}}
    cb.run_study(model="ensemble", options=options, **members, **settings)
    printed = command("supplement", "--no-figures")
    folder = unpacked("supplement.zip", here / "reader")
    for doubt in ("CANNOT", "other code"):
        assert doubt not in printed + readme(folder)
    assert "3 of 3 run(s) gave the same scores" in fit_again_and_check(folder)


@pytest.mark.slow
def test_debug_lets_the_error_through_and_its_runs_are_not_reused(here):
    Path("mine.py").write_text(LIBRARY.replace("self.median_ =", "1 / self.shift; self.median_ ="))
    settings = {"plugins": "mine.py", "report": False, "validator": "holdout"}
    with pytest.raises(ZeroDivisionError) as caught:
        cb.run_study(model="mine.Median", debug=True, **settings)
    assert Path(caught.traceback[-1].path).name == "mine.py"
    settings["model.shift"] = 1
    names = [
        cb.run_study(model="mine.Median", **settings, **more).results[0].name
        for more in ({"debug": True}, {}, {}, {"refit": True}, {})
    ]
    assert [names.index(name) for name in names] == [0, 1, 1, 3, 3]
    assert [result.name for result in cb.open_study().results] == names[-1:]
