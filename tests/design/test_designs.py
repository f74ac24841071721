"""Designs for a simulated laboratory, checked by arithmetic of the tests' own."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings, strategies as st
from scipy.optimize import linprog

from concrete_bench import NoMixError
from concrete_bench.design.preconditions import skill
from designing import co2, designed, laboratory, litres, predictor_of, problem_of, true_strength
from helpers import refused, settings_of

pytestmark = pytest.mark.xdist_group("designs")

INPUTS = list(laboratory(1))[:-1]
LIMITS = {"XC1": (0.65, 260), "XC4": (0.5, 300), "XD3": (0.45, 320)}
REQUESTS = st.fixed_dictionaries(
    {"strength": st.integers(22, 52), "seed": st.integers(0, 9)},
    optional={
        "exposure": st.sampled_from(list(LIMITS)),
        "additions": st.sampled_from(["full", "none"]),
        "minimise": st.just("cost"),
        "without": st.sampled_from(["slag", "fly_ash"]),
        "at_most": st.sampled_from([{"cement": 310}, {"w/b": 0.42}, {"slag%": 12}]),
        "at_least": st.sampled_from([{"water": 171.25}, {"binder": 400}]),
        "fix": st.sampled_from([{"coarse_aggregate": 1030.5}, {"w/b": 0.45}]),
        "early_strength": st.integers(15, 32),
    },
)


def is_a_blend(mix, tested):
    """In all but the shares of its binder, and to within the rounding of its weights."""
    binders = ["cement", "slag", "fly_ash"]
    both = pd.concat([tested, mix.to_frame().T.astype(float)])
    both = both.drop(columns=binders).assign(binder=litres(both[binders])).to_numpy()
    points, wanted = both[:-1].T, both[-1]
    left, right = np.vstack([points, -points]), np.concatenate([wanted + 1, 1 - wanted])
    return linprog(np.zeros(len(tested)), left, right, np.ones((1, len(tested))), [1]).success


def check_rules(lab, request, mixes):
    binder = mixes[["cement", "slag", "fly_ash"]].sum(axis=1)
    values = mixes.assign(
        **{"w/b": mixes["water"] / binder, "slag%": 100 * mixes["slag"] / binder, "binder": binder}
    )
    answers = lab.predict(mixes[INPUTS], lower_bound=0.95)
    assert (answers["lower_bound"] >= request["strength"] - 1e-6).all()
    assert (answers["outside_domain"] == "").all()
    assert litres(mixes).between(969, 991).all()
    assert all(is_a_blend(mix, lab.tested.X[INPUTS]) for _, mix in mixes[INPUTS].iterrows())
    assert mixes["co2"].to_numpy() == pytest.approx(co2(mixes), abs=1e-3)
    if "early_strength" in request:
        assert (lab.lower_bound(mixes.assign(age=7)) >= request["early_strength"] - 1e-6).all()
    if "exposure" in request:
        by_k = 0.4 * np.minimum(mixes["fly_ash"], 0.33 * mixes["cement"])
        by_k += mixes["cement"] + 0.6 * np.minimum(mixes["slag"], mixes["cement"])
        counted = {"full": binder, "none": mixes["cement"]}.get(request.get("additions"), by_k)
        ratio, content = LIMITS[request["exposure"]]
        assert (mixes["water"] / counted <= ratio + 1e-9).all()
        assert (counted >= content - 1e-6).all()
    assert "without" not in request or not mixes[request["without"]].any()
    for name, limit in request.get("at_most", {}).items():
        assert (values[name] <= limit + 1e-6).all()
    for name, limit in request.get("at_least", {}).items():
        assert (values[name] >= limit - 1e-6).all()
    for name, value in request.get("fix", {}).items():
        assert values[name].to_numpy() == pytest.approx(value, rel=0.002 * (name not in mixes))


@pytest.mark.parametrize("examples", [3, pytest.param(50, marks=pytest.mark.slow)])
def test_no_design_breaks_a_stated_rule(lab, short_search, examples):
    answered = []

    @settings(max_examples=examples, suppress_health_check=list(HealthCheck))
    @given(REQUESTS)
    def check(request):
        early = {"early_age": 7} if "early_strength" in request else {}
        try:
            mixes = designed(lab, **request, **early).mixes
        except NoMixError as error:
            assert error.relaxations
        else:
            check_rules(lab, request, mixes)
            answered.append(request)

    check()
    assert len(answered) >= examples / 3


def test_a_design_is_near_the_least_that_many_random_blends_allow(lab):
    found = designed(lab, strength=38)
    tested, random = lab.tested.X[lab.tested.X["age"] == 28], np.random.default_rng(0)
    blends = pd.DataFrame(random.dirichlet([0.04] * len(tested), 20_000) @ tested.to_numpy())
    blends = blends.set_axis(INPUTS, axis=1).assign(age=28)
    is_sound = (lab.lower_bound(blends) >= 38) & (lab.domain.margins(blends).min(axis=1) >= 0)
    assert found.recommended["co2"] <= co2(blends[is_sound]).min() * 1.005
    assert (true_strength(found.mixes) >= 38).all()
    assert found.mixes["co2"].idxmin() == 0
    assert found.rules.set_index("rule")["binds"]["assured strength"]
    assert len(found.mixes) == 4
    assert found.mixes.set_index("mix").filter(like="no slag", axis=0)["slag"].eq(0).all()
    for column in ("co2", "lower_bound"):
        assert found.front[column].is_monotonic_increasing

    strong = tested[lab.tested.y[tested.index] >= 38]
    assert found.best_tested["co2"].item() == pytest.approx(co2(strong).min(), abs=1e-3)
    assert sum("trial batches" in line for line in [*found.summary, *found.notes]) == 1
    assert any(note.startswith("Additions count as cement by 'k-values'") for note in found.notes)


def test_one_seed_gives_one_answer(lab, short_search):
    first, again, other = (designed(lab, strength=35, seed=seed).mixes for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.slow
@pytest.mark.parametrize(
    "request_",
    [
        {"strength": 90},
        {"strength": 50, "at_most": {"cement": 220}},
        {"strength": 30, "exposure": "XD3", "additions": "none", "at_most": {"cement": 280}},
        {"strength": 30, "fix": {"water": 230}},
    ],
)
def test_each_relaxation_that_is_offered_works(lab, request_):
    with pytest.raises(NoMixError) as refusal:
        designed(lab, **request_)
    assert refusal.value.relaxations
    assert not refusal.value.all_are_needed
    for relaxation in refusal.value.relaxations:
        rule, limit = relaxation.rule, relaxation.limit
        setting = rule.setting
        assert not setting or setting in settings_of(refusal.value)
        relaxed = request_ | ({setting: {rule.name: limit}} if setting else {"strength": limit})
        check_rules(lab, relaxed, designed(lab, **relaxed).mixes)


def test_limits_that_must_all_give_are_named_together(lab, short_search):
    with pytest.raises(NoMixError, match="All of these together") as refusal:
        designed(lab, strength=200, at_most={"water": 100})
    limits = {r.rule.name: r.limit for r in refusal.value.relaxations}
    assert limits.keys() == {"water", "assured strength"}
    assert limits["water"] >= lab.tested.X["water"].min()


def test_a_design_chooses_among_candidates(lab):
    offered = laboratory(60, seed=1).query("age == 28").drop(columns=["age", "compressive"])
    found = designed(lab, offered, strength=36, exposure="XC1")
    mixes = offered.assign(age=28)
    is_sound = (lab.lower_bound(mixes) >= 36) & (lab.domain.margins(mixes).min(axis=1) >= 0)
    is_sound &= mixes["superplasticizer"] <= 0.05 * mixes["cement"]
    wet = mixes["water"] + mixes["superplasticizer"] * (mixes["superplasticizer"] > 3.3)
    additions = [0.6 * mixes["slag"], 0.4 * np.minimum(mixes["fly_ash"], 0.33 * mixes["cement"])]
    counted = mixes["cement"] + np.max(additions, axis=0)
    is_sound &= (wet / counted <= 0.65) & (counted >= 260)
    assert found.recommended["co2"] == pytest.approx(co2(offered[is_sound]).min(), abs=1e-3)


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"age": 56}, "untested_age: at 7 to 28 days"),
        ({"early_strength": 20}, "needs_setting"),
        ({"early_strength": 20, "early_age": 28}, "early_age_too_late: under 28 days"),
        ({"confidence": 95}, "invalid_value"),
        ({"exposure": "XC5"}, "unknown_name: no exposure class 'XC5'"),
        ({"additions": "half"}, "unknown_name: k-values-summed, none"),
        ({"at_most": {"cemnet": 300}}, "unknown_name: Did you mean 'cement'"),
        ({"at_most": {"cement": "1,050"}}, "not_a_number"),
        ({"at_most": {"slag": "30%"}}, "share_or_mass"),
        ({"at_most": {"water": "170 MPa"}}, "wrong_unit"),
        ({"fix": {"age": 7}}, "limit_on_age"),
        ({"without": "sawdust"}, "unknown_name: no ingredient 'sawdust'"),
        ({"co2": {"cement": 840}}, "implausible_factor"),
        ({"minimise": "cost", "price": {"cement": 8}}, "no_price"),
        ({"specimen": "sphere"}, "unknown_specimen"),
        ({"trials": 0}, "invalid_value"),
        ({"exposures": "XC4"}, "unknown_name: Did you mean 'exposure'"),
    ],
)
def test_a_wrong_request_is_explained(lab, request_, message):
    with refused(message):
        designed(lab, strength=35, **request_)


def test_ingredients_are_known_by_other_words(lab):
    problem = problem_of(
        lab, strength=35, without="GGBS, silica fume", at_most={"Sand": "1400 lb/yd3"}
    )
    limits = {rule.name: rule.limit for rule in problem.asked_rules}
    assert limits == {"slag": 0, "fine_aggregate": pytest.approx(830.6, abs=0.1)}


@pytest.mark.slow
def test_a_missing_factor_is_the_highest_of_its_class(tmp_path, short_search):
    table = laboratory().rename(columns={"fly_ash": "bagasse_ash"})
    predictor = predictor_of(table, tmp_path)
    found = designed(predictor, strength=35)
    by_hand = co2(found.mixes.assign(fly_ash=0)) + 0.33 * found.mixes["bagasse_ash"]
    assert found.mixes["co2"].to_numpy() == pytest.approx(by_hand, abs=1e-3)
    assert any("bagasse_ash, so it takes 0.33" in note for note in found.notes)
    assert "for bagasse_ash would not change the mix" in found.summary[2]
    # Beside so clean a cement, the ash pays only if its own factor is low.
    rival = designed(predictor, strength=35, co2={"cement": 0.4, "slag": 0.3})
    assert "for bagasse_ash would change the mix" in rival.summary[2]
    with refused("no_price"):
        designed(predictor, strength=35, minimise="cost")
    mixes = designed(predictor, strength=35, co2={"SCBA": 0.1}).mixes
    assert mixes["bagasse_ash"][0] > 0
    expected = co2(mixes.assign(fly_ash=0)) + 0.1 * mixes["bagasse_ash"]
    assert mixes["co2"].to_numpy() == pytest.approx(expected, abs=1e-3)
    assert not mixes["mix"].str.contains("cost").any()


@pytest.mark.slow
def test_materials_are_not_blended_and_curing_is_not_chosen(tmp_path, short_search):
    first, second = laboratory(25).assign(sand="river"), laboratory(25, 1).assign(sand="crushed")
    steamed = laboratory(10, 2).assign(sand="river", temperature=60)
    table = pd.concat([first, second, steamed], ignore_index=True).fillna({"temperature": 20})
    table["compressive"] += 10 * (table["temperature"] == 60)
    predictor = predictor_of(table, tmp_path, "model=linear", conditions=("temperature",))
    found = designed(predictor, strength=30)
    assert set(found.mixes["temperature"]) == {20}
    for _, mix in found.mixes.iterrows():
        assert is_a_blend(mix[INPUTS], (first if mix["sand"] == "river" else second)[INPUTS])
    assert any("also chooses sand" in note for note in found.notes)
    fixed = designed(predictor, strength=30, fix={"sand": "RIVER", "temperature": 60}).mixes
    assert fixed[["sand", "temperature"]].drop_duplicates().to_numpy().tolist() == [["river", 60]]


def test_a_class_with_air_needs_mixes_that_had_it(lab, tmp_path):
    for air, message in (
        (None, "air_not_shown"),
        (2, "air_not_shown"),
        (6, "no_room_for_air: no room for 6%"),
    ):
        with refused(message):
            problem_of(lab, strength=35, exposure="XF4", air=air)
    assert "Entrain 4%" in " ".join(problem_of(lab, strength=35, exposure="XF4", air=4).notes)
    table = laboratory().assign(**{"Air content": [3, 5] * 40})
    rule = problem_of(predictor_of(table, tmp_path), strength=35, exposure="XF4").asked_rules[-1]
    assert (rule.name, rule.sense, rule.limit) == ("air content", "at least", 4)


def test_a_blended_cement_is_asked_about(tmp_path):
    table = laboratory().assign(**{"Cement type": ["CEM I 42.5", "CEM III/A"] * 40})
    predictor = predictor_of(table, tmp_path)

    def notes(kind=None, **settings):
        fix = {"Cement type": kind} if kind else {}
        problem = problem_of(predictor, strength=35, exposure="XC1", fix=fix, **settings)
        problem.check_factors(problem.tested.X.iloc[problem.parents])
        return " ".join(problem.notes)

    with refused("blended_cement"):
        notes()
    with refused("blended_cement"):
        notes("CEM III/A")
    assert "overstates that of 'CEM III/A'" in notes("CEM III/A", additions="none")
    assert "CEM I" not in notes("CEM III/A", co2={"cement": 0.45}, additions="none")
    assert "taken to be Portland" in notes("CEM I 42.5")


@pytest.mark.slow
def test_names_mean_the_same_on_any_table(tmp_path):
    table = laboratory().rename(columns={"slag": "Ground slag"})
    table["w/c"] = table["water"] / table[["cement", "Ground slag", "fly_ash"]].sum(axis=1)
    table["specimen"] = ["cube", "cube", "cube", "cylinder"] * 20
    units = dict.fromkeys(table.columns[:7], "kg/m³")
    predictor = predictor_of(table, tmp_path, units=units)
    problem = problem_of(predictor, strength="fc25", without="GGBS", at_most={"w/c": 0.5})
    ratio, slag = problem.asked_rules
    assert (slag.name, slag.limit) == ("Ground slag", 0)
    counted = table[["cement", "Ground slag", "fly_ash"]].sum(axis=1)
    assert ratio.quantity.value(table) == pytest.approx(table["water"] / counted)
    assert (problem.conditions.specimen, problem.strength.limit) == ("cylinder", 33.3)


def test_the_highest_class_within_reach_is_named(lab):
    problem = problem_of(lab, strength="C50/60", specimen="cube", exposure="XC4")
    assert problem.describe_class_for(54) == "54 MPa is enough for C35/45."
    assert "too little for any class" in problem.describe_class_for(44)


def test_a_rule_that_keeps_out_a_better_mix_binds(lab):
    offered = laboratory().query("age == 28").drop(columns="compressive")
    free = designed(lab, offered, strength=30).recommended
    limit = {"cement": free["cement"] + 40}
    rules = designed(lab, offered, strength=30, at_least=limit).rules.set_index("rule")
    assert rules.loc["cement", "slack"] > 2
    assert rules.loc["cement", "binds"]


def shuffled_within_each_age(table):
    results = table.groupby("age")["compressive"]
    return table.assign(compressive=results.transform(np.random.default_rng(0).permutation))


@pytest.mark.parametrize(
    ("change", "line", "message"),
    [
        (lambda t: t, "model=linear validator=kfold", "unsuitable_run"),
        (lambda t: t, "model=linear drop=[slag]", "unsuitable_run: fitted without slag"),
        (shuffled_within_each_age, "model=linear", "no_skill"),
        (lambda t: t.drop(columns="water"), "model=linear", "no_recipe: it has no water"),
        (lambda t: t.assign(**t[INPUTS[:-1]] / 30), "model=linear", "no_recipe: litres of paste"),
    ],
)
def test_a_run_that_cannot_carry_a_design_is_refused(tmp_path, change, line, message):
    with refused(message):
        designed(predictor_of(change(laboratory()), tmp_path, line), strength=30)


def test_skill_is_judged_within_each_age(lab):
    tested = lab.result.predictions.assign(age=lambda t: lab.tested.X["age"][t["row"]].to_numpy())
    deviations = tested["observed"] - tested.groupby("age")["observed"].transform("mean")
    # Leaving one of 40 out moves its deviation by 40/39.
    baseline = ((deviations * 40 / 39) ** 2).sum()
    errors = ((tested["predicted"] - tested["observed"]) ** 2).sum()
    assert skill(lab.result) == pytest.approx(1 - errors / baseline)


def test_trials_are_new_varied_and_keep_the_rules(lab):
    found = designed(lab, strength=38, trials=4, exposure="XC1", at_most={"slag": 100})
    mixes = found.mixes
    assert len(mixes) == 4
    assert mixes["compressive strength (MPa)"].isna().all()
    assert (mixes["slag"] <= 100).all()
    assert litres(mixes).between(959, 1001).all()
    assert (co2(mixes) < found.best_tested["co2"].item()).all()
    points = (mixes[INPUTS[:-1]] / lab.tested.X[INPUTS[:-1]].std()).to_numpy()
    gaps = np.abs(points[:, None] - points).max(axis=2)
    assert gaps[np.triu_indices(4, 1)].min() > 0.1


def test_trials_need_no_skill_and_go_beyond_the_tested_for_strength(tmp_path):
    table = laboratory(4)
    mixes = designed(predictor_of(table, tmp_path), strength=80, trials=2).mixes
    assert true_strength(mixes).max() > true_strength(table).max()
    assert (mixes[INPUTS] >= 0).all(axis=None)


def test_trials_rank_a_list_of_candidates(lab):
    offered = laboratory(30, seed=1).query("age == 28").drop(columns="compressive")
    offered.insert(0, "mix", [f"K{number}" for number in range(30)])
    mixes = designed(lab, offered, strength=80, trials=100).mixes
    assert len(mixes) == 30
    strongest = offered["mix"][true_strength(offered).nlargest(3).index]
    assert re.search(r"K\d+", mixes["mix"][0])[0] in list(strongest)


def test_a_refusal_for_air_asks_for_the_aggregate_whose_size_would_lower_it(lab):
    for size, asked in ((None, {"air", "aggregate_size"}), (19, {"air"})):
        with refused("air_not_shown") as caught:
            problem_of(
                lab, strength="fc4500psi", exposure="F2", specimen="cylinder", aggregate_size=size
            )
        assert set(settings_of(caught.value)) == asked
