"""Forecasts from an early result, on a simulated plant whose batches differ by a known factor."""

import numpy as np
import pandas as pd
import pytest

from answering import command, lab
from concrete_bench import Data, open_study
from concrete_bench.prediction.early_forecast import fit_early_law, paired_ages
from helpers import refused

EARLY = "7-day strength"
NO_RESULTS = (
    *("Target 7-day strength", "Expected 7-day strength", "7-day strength spec", "fck 7d"),
    *("Mortar strength 7d", "Previous batch 7-day strength", "Zementfestigkeit 7 Tage"),
    *("Resistencia requerida 7 días", "Min 7-day strength", "7-day strength SD", "7 day slump"),
)


def batches(count, seed):
    """Each is stronger or weaker than its mix at every age, which only a test can tell."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"cement": random.uniform(280, 450, count), "water": random.uniform(150, 200, count)}
    ).round()
    strength = 120 * np.exp(-2.2 * table["water"] / table["cement"]) * random.normal(1, 0.1, count)
    for age, share in ((3, 0.5), (7, 0.72), (28, 1)):
        table[f"{age}-day strength"] = share * strength * random.normal(1, 0.015, count)
    return table.round(1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("plant")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(path)
        lab(batches(70, seed=0))
    return path


@pytest.fixture
def predictor(folder, monkeypatch):
    monkeypatch.chdir(folder)
    return open_study().predictor()


@pytest.fixture
def new():
    return batches(3, seed=1)[["cement", "water", EARLY]].assign(age=28)


def test_an_early_result_cuts_the_error_and_the_interval(predictor):
    table = batches(400, seed=2)
    truth, asked = table["28-day strength"], table[["cement", "water", EARLY]].assign(age=28)
    alone, both = (
        predictor.predict(t, lower_bound=0.95) for t in (asked.drop(columns=EARLY), asked)
    )
    assert (both["predicted"] - truth).std() < 0.3 * (alone["predicted"] - truth).std()
    assert (both["upper"] - both["lower"]).mean() < 0.4 * (alone["upper"] - alone["lower"]).mean()
    assert 0.82 < truth.between(both["lower"], both["upper"]).mean() < 0.98
    assert (truth >= both["lower_bound"]).mean() > 0.88
    assert both["from_mix_alone"].equals(alone["predicted"])
    assert "early_result" not in alone


@pytest.mark.parametrize(
    "respell",
    [
        lambda t: t.rename(columns={EARLY: "fc7 (MPa)"}),
        lambda t: t.rename(columns={EARLY: "Compressive strength at 7 days"}),
        lambda t: t.assign(**{"Strength 7 d (psi)": t.pop(EARLY) * 145.0377}),
        lambda t: t.assign(**{f"{EARLY} {n}": t[EARLY] + n - 2 for n in (1, 2, 3)}).drop(
            columns=EARLY
        ),
        lambda t: t.drop(columns="age"),
        lambda t: t.rename(columns={EARLY: "7 Day Break"}),
        lambda t: t.assign(**{"7-day avg": [None, *t[EARLY][1:]]}),
        lambda t: t.assign(**dict.fromkeys(NO_RESULTS, 20.0)),
        lambda t: t.assign(**{"3-day strength": 20, "28-day strength": 99}),
        lambda t: t.assign(**{"7-day flexural strength": 4.0}),
    ],
)
def test_other_spellings_and_company_give_the_same(predictor, new, respell):
    expected = predictor.predict(new)["predicted"]
    assert predictor.predict(respell(new))["predicted"].tolist() == pytest.approx(expected, 1e-4)


def test_each_row_uses_its_latest_earlier_result_or_none(predictor, new):
    new = new.assign(**{"3-day strength": [21.0, 22, None]}, age=[28, 7, 28])
    new.loc[2, EARLY] = None
    answers = predictor.predict(new)
    assert [text.partition(" (")[0][-6:] for text in answers["early_result"]] == [
        "at 7 d",
        "at 3 d",
        "",
    ]
    assert (answers["predicted"] == answers["from_mix_alone"]).tolist() == [False, False, True]


def test_a_failed_batch_is_marked_and_a_slip_refused(predictor, new):
    answers = predictor.predict(new.assign(**{EARLY: [8, *new[EARLY][1:]]}))
    assert answers["outside_domain"].str.contains("early result").tolist() == [True, False, False]
    for slip in (0, 4_500):
        with refused("implausible_result"):
            predictor.predict(new.assign(**{EARLY: [30, slip, 30]}))


def test_words_are_no_result_yet_and_a_wild_replicate_is_refused(predictor, new):
    answers = predictor.predict(new.assign(**{EARLY: [new[EARLY][0], "pending", "TBD"]}))
    assert (answers["early_result"] != "").tolist() == [True, False, False]
    for slip, cause in (
        (0, "implausible_result: cannot be 0 MPa"),
        (2.8, "conflicting_results"),
        ("28,1.", "unreadable_cells: not a number"),
    ):
        with refused(cause):
            predictor.predict(new.assign(**{f"{EARLY} 2": [slip, None, None]}))


def test_loads_of_a_few_recipes_on_rows_of_their_own_keep_their_scatter(here):
    def loads(count, seed):
        random = np.random.default_rng(seed)
        cement = random.choice(np.arange(280.0, 440, 20), count)
        level = 120 * np.exp(-2.2 * 175 / cement) * random.normal(1, 0.06, count)
        early, late = (share * level * random.normal(1, 0.04, count) for share in (0.7, 1))
        return pd.DataFrame({"cement": cement, "water": 175, 7: early, 28: late}).round(1)

    lab(loads(160, 0).melt(["cement", "water"], var_name="age", value_name="strength"))
    new = loads(400, 1).rename(columns={7: EARLY})
    truth = new.pop(28)
    answers = open_study().predictor().predict(new)
    assert 0.82 < truth.between(answers["lower"], answers["upper"]).mean() < 0.97


@pytest.mark.slow
def test_a_result_that_was_set_aside_marks_its_mix(here):
    table = batches(30, seed=3)
    clean = table[["cement", "water"]].assign(strength=table.cement / table.water * 20).round(1)
    slipped = clean["cement"].sub(360).abs().idxmin()
    lab(clean.assign(strength=clean.strength.mask(clean.index == slipped, 4.1)), "monotone")
    answers = open_study().predictor().predict(clean[["cement", "water"]])
    assert answers.index[answers["outside_domain"].str.contains("set aside")].tolist() == [slipped]


def test_the_command_says_what_it_used(predictor, new, tmp_path):
    new.drop(columns="age").to_csv(file := tmp_path / "new.csv", index=False)
    printed = " ".join(command("predict", "best", file, "--lower-bound", 0.95).split())
    assert "every answer is for 28 days" in printed
    assert f"uses {new[EARLY][0]} MPa at 7 d" in printed
    assert "lower bound: " in printed
    assert "Not used" not in printed
    for level in (95, 0.05):
        assert "such as 0.95" in command("predict", "best", file, "--lower-bound", level, code=1)


def test_the_lower_bound_of_plain_inputs_is_that_of_predict(predictor, new):
    mixes = new.drop(columns=EARLY)
    expected = predictor.predict(mixes, lower_bound=0.99)["lower_bound"]
    pd.testing.assert_series_equal(predictor.lower_bound(mixes, 0.99), expected)


def held_out(share, fold, wrong=()):
    """Errors on the root of strength, of which this share lasts from 7 days to 28."""
    random, mix = np.random.default_rng(0), np.arange(400) // 2
    X = pd.DataFrame({"cement": 300.0 + mix, "age": [7.0, 28] * 200})
    root, early = np.tile([5.0, 6.0], 200), random.normal(0, 0.4, 200)
    errors = np.c_[early, share * early + random.normal(0, 0.1, 200)].ravel()
    rows = {
        "row": X.index,
        "fold": fold(mix),
        "observed": (root + errors) ** 2,
        "predicted": root**2,
    }
    return paired_ages(Data(X, pd.Series(rows["observed"]), mix=mix), pd.DataFrame(rows), wrong)


@pytest.mark.parametrize("share", [0, 0.5, 1.2])
def test_how_much_a_result_counts_is_learned(share):
    law = fit_early_law(held_out(share, lambda mix: mix % 5), 7, 28, 0.9)
    assert law.coefficients[0] == pytest.approx(share, abs=0.06)


def test_wrong_rows_are_in_no_pair():
    assert held_out(1, lambda mix: mix % 5, wrong=[0, 3])["batch"].tolist() == [*range(2, 200)]


def test_nothing_is_learned_from_split_batches_or_other_ages():
    assert fit_early_law(held_out(1, lambda mix: np.arange(400) % 5), 7, 28, 0.9) is None
    assert fit_early_law(held_out(1, lambda mix: mix % 5), 3, 28, 0.9) is None
