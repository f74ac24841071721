"""The screens' controls, worked through Streamlit's own test client, on SIMULATED tables."""

import html
import re
from pathlib import Path

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

from answering import command, lab, save_as_lab
from concrete_bench import open_study
from concrete_bench.app.screens import compare, design, predict
from concrete_bench.app.workspace import Workspace
from designing import laboratory
from helpers import KG_A_POUND, PSI, wait_for


@pytest.fixture
def workspace(here):
    yield (opened := Workspace(Path("results")))
    opened.close()


def shown(screen, workspace):
    def script(screen, workspace):
        from concrete_bench.app.screens.errors import catch_all_errors

        with catch_all_errors(workspace.store), workspace.in_use():
            screen(workspace)

    return AppTest.from_function(script, args=(screen, workspace), default_timeout=120).run()


def control(widgets, label):
    (found,) = (widget for widget in widgets if label in widget.label)
    return found


def text_of(app):
    assert not app.exception
    markup = " ".join(element.proto.body for element in app.get("html"))
    return html.unescape(re.sub("<[^>]+>", " ", markup))


def with_two_sands():
    table = laboratory(20)
    is_crushed = np.tile(np.arange(20) % 2 == 1, 2)
    table.insert(0, "Sand type", np.where(is_crushed, "crushed", "river"))
    return table.assign(compressive=table["compressive"] + 6 * is_crushed)


@pytest.mark.parametrize("screen", [compare, predict, design])
def test_an_empty_folder_leads_to_the_data_screen(workspace, screen):
    assert [button.label for button in shown(screen.draw, workspace).button] == ["Go to Data"]


def test_an_edited_table_offers_no_old_model(workspace):
    (result,) = lab(table := laboratory(8))
    workspace.store.save_request(result.request)
    assert "Go to Compare" not in [b.label for b in shown(predict.draw, workspace).button]
    save_as_lab(table.assign(compressive=table["compressive"] + 1))
    assert [button.label for button in shown(predict.draw, workspace).button] == ["Go to Compare"]
    assert "SUPERSEDED" in text_of(shown(compare.draw, workspace))


def test_a_text_input_is_chosen_from_a_list(workspace):
    lab(with_two_sands(), "linear")
    app, strengths = shown(predict.draw, workspace), []
    for sand in ("river", "crushed"):
        control(app.selectbox, "Sand type").select(sand).run()
        strengths.append(float(re.search(r"([\d.]+) MPa", text_of(app))[1]))
    formula = open_study().predictor().regressor.formula()
    (effect,) = (formula.coeff(s) for s in formula.free_symbols if "river" in s.name)
    assert strengths[0] - strengths[1] == pytest.approx(float(effect), abs=0.1)


@pytest.mark.slow
def test_the_chosen_laboratory_reaches_predictions_and_designs(workspace):
    (result,) = lab("fifteen_studies", "monotone")
    app, predictor = shown(predict.draw, workspace), open_study().predictor()
    mix = result.data.X.iloc[[workspace.calculator(result).usual_start]]
    for study in ("(a new laboratory)", result.data.study[0]):
        control(app.selectbox, "Laboratory").select(study).run()
        expected = predictor.for_study(study).bounds(mix)["predicted"].item()
        assert f"{expected:.2f} MPa" in text_of(app)
    assert f'--study "{study}"' in " ".join(code.value for code in app.code)
    app = shown(design.draw, workspace)
    control(app.selectbox, "Laboratory").select(study)
    control(app.selectbox, "Strength").select("C20/25").run()
    control(app.button, "Design the mix").click().run()
    assert f"in the laboratory of {study}" in text_of(app)


@pytest.mark.slow
def test_limits_in_a_us_tables_own_units_reach_the_design(workspace):
    table = laboratory()
    masses = table.columns.difference(["age", "compressive"], sort=False)
    american = (table[masses] / KG_A_POUND).round(1).add_suffix(" (lb/yd3)")
    american["Age (days)"] = table["age"]
    american["Cylinder strength (psi)"] = (table["compressive"] / PSI).round()
    lab(american)
    app = shown(design.draw, workspace)
    control(app.selectbox, "Strength").select("fc3000psi")
    control(app.number_input, "At least of Cement").set_value(600.0)
    control(app.checkbox, "Leave out Fly ash").check().run()
    control(app.button, "Design the mix").click().run()
    mix = next(iter(app.session_state["designs"].values())).design.recommended
    # Less cement would save CO₂, so the limit binds.
    assert mix.filter(like="cement").iloc[0] == pytest.approx(600 * KG_A_POUND, rel=0.02)
    assert mix.filter(like="fly_ash").iloc[0] == 0


@pytest.mark.slow
def test_repeats_and_a_pool_reach_the_sweep(workspace):
    save_as_lab(laboratory(8))
    command("import", "lab.csv", "--yes")
    app = shown(compare.draw, workspace)
    for box in app.checkbox:
        box.set_value(box.label == "Linear regression")
    control(app.multiselect, "Also learn from").select("yeh")
    control(app.selectbox, "Repeats").select(2).run()
    control(app.button, "Start").click().run()
    wait_for(lambda: not workspace.is_sweeping, 120)
    assert sorted(result.spec.seed for result in open_study().results) == [0, 1]
    assert {result.spec.pool for result in open_study().results} == {("yeh",)}


def test_a_fault_of_ours_gives_one_message_and_a_log(workspace):
    assert "ZeroDivisionError" in text_of(shown(lambda _: 1 / 0, workspace))
    assert "Traceback" in workspace.store.log("app").read_text("utf-8")
