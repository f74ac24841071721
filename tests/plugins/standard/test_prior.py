"""The prior of ``monotone``: what it knows, how it is learned, and what it must not have seen."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal

from concrete_bench import Data, Model, Validator, build_model, load_dataset
from concrete_bench.core.evaluation.folds import evaluate
from concrete_bench.core.evaluation.specification import PluginChoice, RunSpecification, Tuning
from concrete_bench.core.registry import registry
from concrete_bench_standard.physical import prior_learning, shipped_priors
from concrete_bench_standard.physical.laboratory import Laboratory, Posterior
from concrete_bench_standard.physical.monotone import initial_weights
from concrete_bench_standard.physical.prior import TERMS
from concrete_bench_standard.physical.recipes import Recipes
from helpers import outside_file

PLAIN = pd.DataFrame(
    {
        "cement": [311.0, 352, 407],
        "fly_ash": 0.0,
        "water": 177.0,
        "fine_aggregate": 703.0,
        "age": 28,
    }
)


def laboratory(rng, mixes=8, dryness=3.0, ash=-0.9):
    share, water = rng.uniform(0, 0.4, mixes), rng.uniform(140, 220, mixes)
    X = pd.DataFrame({"cement": 400 * (1 - share), "fly_ash": 400 * share, "water": water})
    log = rng.normal(5, 0.3) - dryness * water / 400 + ash * share + rng.normal(0, 0.02, mixes)
    return Data(X, pd.Series(np.exp(log)))


def test_three_plain_mixes_at_one_age_know_of_ash_and_of_youth():
    model = build_model("monotone").fit(PLAIN, [32, 39, 47])
    plain = PLAIN[1:2]
    ashen = plain.assign(cement=211.0, fly_ash=141.0)
    own, with_ash, young = model.predict(pd.concat([plain, ashen, plain.assign(age=7)]))
    assert model.prior_.startswith("yeh+boxcrete+global_scm")
    assert own == pytest.approx(39, rel=0.03)
    assert 0.6 < with_ash / own < 0.9
    assert 0.6 < young / own < 0.85


def test_the_unit_of_strength_changes_nothing():
    mpa, psi = (
        build_model("monotone").fit(PLAIN, np.array([32, 39, 47]) * unit).predict(PLAIN + 9) / unit
        for unit in (1, 145)
    )
    np.testing.assert_allclose(mpa, psi, rtol=1e-4)


def test_the_prior_fades_to_nothing():
    shares = [initial_weights(mixes, prior_applies=True)["prior"] for mixes in range(3, 100)]
    assert shares[0] > 0.7
    assert (np.diff(shares) <= 0).all()
    assert shares[-1] == 0


def test_the_chances_of_the_levels_agree_with_scipys_densities():
    data, prior = laboratory(np.random.default_rng(0)), prior_learning.textbook_prior()
    matrix, y = data.X.to_numpy(), data.y.to_numpy()
    lab = Laboratory(Recipes(list(data.X), data.batching, matrix), matrix)
    posterior = Posterior(lab, prior, matrix, y, data.mix)
    residual = np.log(y) - lab.terms.all(matrix) @ prior.means
    densities = [
        multivariate_normal(cov=covariance).logpdf(residual - residual.mean())
        for covariance in posterior.covariances
    ]
    np.testing.assert_allclose(posterior.probabilities, softmax(densities), atol=1e-9)


def test_learning_finds_the_slopes_that_laboratories_share():
    rng = np.random.default_rng(1)
    prior = prior_learning.learn_prior([laboratory(rng) for _ in range(25)], rounds=8)
    means = dict(zip(TERMS, prior.means, strict=True))
    assert means["dryness"] == pytest.approx(3.0, abs=0.2)
    assert 0.3 * means["fly_ash"] + 0.09 * means["fly_ash²"] == pytest.approx(-0.27, abs=0.04)
    assert means["early"] == 0.25, "no laboratory had another age"


def test_a_fit_on_rounded_copies_of_yehs_mixes_leaves_yeh_out(yeh):
    few = yeh.take(yeh.mix < 3)
    assert "yeh" not in build_model("monotone").fit(few.X.round(), few.y).prior_


def test_a_data_set_is_left_out_by_its_name_and_an_unknown_name_is_refused():
    model = build_model("monotone")
    assert (
        model.set_params(leave_out="global_scm").fit(PLAIN, [32, 39, 47]).prior_ == "yeh+boxcrete"
    )
    with pytest.raises(ValueError, match="no source 'Yeh'"):
        model.set_params(leave_out=["Yeh"]).fit(PLAIN, [32, 39, 47])


def test_a_run_leaves_out_what_only_its_test_rows_come_from(yeh):
    X = pd.concat([PLAIN, yeh.X[list(PLAIN)].head(5)], ignore_index=True)
    data = Data(X, pd.Series([32, 39, 47, *yeh.y.head(5)]), held_out=np.arange(8) >= 3)
    unused = PluginChoice(name="unused", options={})
    tuning = Tuning(name="none", trials=0, folds=2)
    spec = RunSpecification(dataset=unused, model=unused, validator=unused, tuning=tuning)
    plugins = registry().create(Model, "monotone"), registry().create(Validator, "external")
    assert evaluate(spec, data, *plugins).regressor.prior_.startswith("boxcrete+global_scm")


@pytest.mark.parametrize("left_out", prior_learning.LEFT_OUT, ids=str)
def test_there_is_a_prior_without_any_sources(left_out):
    name, prior = shipped_priors.prior_without(left_out)
    expected = [source for source in prior_learning.EVERY_SOURCE if source not in left_out]
    assert name == ("+".join(expected) or "textbook")
    assert [each.sum() for each in prior.probabilities] == pytest.approx([1, 1, 1], abs=0.003)


@pytest.mark.slow
def test_the_shipped_numbers_are_what_the_script_learns(monkeypatch):
    monkeypatch.setenv("CONCRETE_BENCH_DATA", str(outside_file("public")))
    sources = prior_learning.built_in_sources()
    learned = prior_learning.learn_prior([data for each in sources.values() for data in each])
    shipped = shipped_priors.prior_without(())[1]
    np.testing.assert_allclose(
        [shipped.means, shipped.spreads], [learned.means, learned.spreads], atol=1e-3
    )
    for name, laboratories in sources.items():
        assert all(name in shipped_priors.sources_of(data.X) for data in laboratories)
    pooled = load_dataset("global_scm")
    assert shipped_priors.prior_without(shipped_priors.sources_of(pooled.X))[0] == "boxcrete"
