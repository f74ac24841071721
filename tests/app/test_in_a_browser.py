"""The app as users meet it: a real server, real sweeps, and Chromium."""

import re
import shlex
import shutil
import socket
from functools import partial

import pandas as pd
import psutil
import pytest

from browsing import is_alive, needs_chromium
from clicking import from_a_workbook_to_a_design, serving_app, using_app
from designing import laboratory
from helpers import BARE, SAMPLES, cli, wait_for

pytestmark = [pytest.mark.slow, needs_chromium]

THESIS = SAMPLES / "reading/thesis.xlsx"
read_workbook = partial(pd.read_excel, engine="openpyxl")
USUAL = ("LightGBM", "Monotone hierarchical model", "RBF SVR", "M5P model tree", "Abrams' law")


@pytest.fixture
def lab(tmp_path):
    (tmp_path / "lab").mkdir()
    return tmp_path / "lab"


def repeat(command, folder):
    return cli(folder, *shlex.split(command)[1:])


def figures(user):
    return user.page.locator(".cb-figure b").all_inner_texts()


def test_every_number_is_the_command_lines(lab, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    shutil.copy(THESIS, elsewhere)
    with serving_app(lab) as (address, _), using_app(address) as user:
        commands = from_a_workbook_to_a_design(user)
        _, of_run, of_design, _ = (repeat(command, elsewhere) for command in commands)
        for name in ("mixes", "trials"):
            ours = read_workbook(user.download(f"Download the {name}", tmp_path))
            pd.testing.assert_frame_equal(ours, read_workbook(elsewhere / f"thesis_{name}.xlsx"))
        printed = [line.split() for line in of_design.splitlines()]
        for row in user.table("recommended"):
            assert " ".join(row).split() in printed
        assert user.download("The chart", tmp_path).read_bytes().startswith(b"\x89PNG")
        assert "EN 206, Annex A" in user.download("The rules", tmp_path).read_text("utf-8")

        # No answer outlasts the factors that it rests on, and no factor comes back.
        for factor in ("0.5", "0.84"):
            user.type("CO₂ factor of Cement (kg/m³)", factor)
            user.press("Keep my factors")
            assert "The recommended mix" not in user.text
            assert user.box("CO₂ factor of Cement (kg/m³)").input_value() == factor

        user.choose("Strength", "C50/60")
        assert "The recommended mix" not in user.text
        user.press("Design the mix")
        assert user.page.get_by_role("alert").count() == 1
        assert "Download the trials" in user.text and "Download the mixes" not in user.text

        user.go_to("Predict")
        user.type("Type Bagasse ash (%)", 12)
        assert user.box("Type Cement (kg/m³)").input_value() == "334.4"
        user.type("Early result of this batch (MPa)", 21)
        user.see("Inside the tested domain")
        strength, interval, co2 = figures(user)
        assert co2 == f"{334.4 * 0.84 + 45.6 * 0.05 + 190 * 0.0008 + 1810 * 0.0075:.1f} kg/m³"
        mix = user.download("Download this mix", elsewhere)
        assert f"{strength.split()[0]} ({interval})" in repeat(user.commands[0], elsewhere)
        user.page.get_by_role("slider", name="Water (kg/m³)").press("End")
        user.see("OUTSIDE the tested domain")

        user.click("A file of mixes")
        user.drop(mix)
        ours = read_workbook(user.download("Download the answers", tmp_path))
        repeat(user.commands[0], elsewhere)
        pd.testing.assert_frame_equal(ours, read_workbook(elsewhere / "mix_predicted.xlsx"))

        user.go_to("Compare")
        _, *ranking = user.table("RMSE")
        printed = [line.split()[1:] for line in of_run.splitlines()]
        assert len(ranking) == 6 and all(row[1:] in printed for row in ranking)
        for link, text in (("Open the report", "Study report"), ("Open MLflow", "thesis-abrams")):
            with user.page.expect_popup() as popup:
                user.page.get_by_role("link", name=link).click()
            popup.value.get_by_text(text).first.wait_for(timeout=180_000)


def start_a_stalled_sweep(user, lab):
    (lab / "stall_a").touch()
    user.choose("Or choose a data set", "yeh (built in)")
    user.press("Compare models")
    for model in (*USUAL, "trouble"):
        user.click(model)
    user.press("Start")
    user.see("1 of 2 runs done")


def test_a_sweep_outlasts_its_tab_and_can_be_cancelled_and_resumed(lab):
    with serving_app(lab, "--plugins", str(SAMPLES / "trouble.py")) as (address, app):
        with using_app(address) as user:
            start_a_stalled_sweep(user, lab)
            user.page.reload()
            user.see("1 of 2 runs done")
        with using_app(address) as user:
            user.go_to("Compare")
            user.see("1 of 2 runs done")
            started = psutil.Process(app.pid).children(recursive=True)
            user.press("Cancel")
            user.see("Cancelled")
            wait_for(lambda: not any(map(is_alive, started)), 20)
            user.press("Write the report")
            user.see("Open the report")
            assert [row[0] for row in user.table("RMSE")[1:]] == ["Linear regression"]
            assert not list(lab.glob("results/state/failures/*"))
            (lab / "stall_a").unlink()
            for model in (*USUAL, "trouble"):
                user.click(model)
            user.press("Start")
            user.see("Every other model is clearly worse", 300)


@pytest.mark.parametrize("stop", ["terminate", "kill"])
def test_stopping_in_mid_sweep_leaves_no_process(lab, stop):
    with serving_app(lab, "--plugins", str(SAMPLES / "trouble.py")) as (address, app):
        with using_app(address) as user:
            start_a_stalled_sweep(user, lab)
            user.page.request.get(f"{address}/mlflow")
        started = psutil.Process(app.pid).children(recursive=True)
        assert len(started) > 3
        getattr(app, stop)()
        wait_for(lambda: not any(map(is_alive, started)), 30)
        app.wait(30)


def test_it_listens_here_alone_whatever_the_users_streamlit_settings_say(lab):
    (lab / ".streamlit").mkdir()
    (lab / ".streamlit/config.toml").write_text('[server]\naddress = "127.0.0.2"\n')
    (lab / "results/report").mkdir(parents=True)
    (lab / "results/private.txt").write_text("not for the browser")
    with serving_app(lab) as (address, app), using_app(address) as user:
        connections = psutil.Process(app.pid).net_connections()
        assert {c.laddr.ip for c in connections} == {"127.0.0.1"}
        served = user.page.request.get(f"{address}/report/..%2Fprivate.txt")
        assert "not for the browser" not in served.text()


def test_a_port_that_is_taken(lab):
    with socket.create_server(("127.0.0.1", 0)) as other:
        assert "is not free" in cli(lab, "app", "--port", other.getsockname()[1], code=1)


def test_bad_files_doubts_and_an_upload_of_a_name_that_is_taken(lab, tmp_path):
    rows = "".join(f"{280 + 9 * n},{170 + n % 4 * 6},{n % 5 * 15},{30 + n}\n" for n in range(12))
    (lab / "lab.csv").write_text("the only copy of something else")
    (tmp_path / "lab.csv").write_text(f"Cement,Water,Q7,28-day strength\n{rows}")
    (tmp_path / "torn.xlsx").write_bytes(THESIS.read_bytes()[:900])
    with serving_app(lab) as (address, _), using_app(address) as user:
        user.drop(tmp_path / "torn.xlsx")
        assert "torn.xlsx is damaged" in user.page.get_by_role("alert").inner_text()
        assert user.page.get_by_role("button", name="Use this table").is_disabled()
        user.press("Cancel")
        user.drop(tmp_path / "lab.csv")
        user.see("another file called lab.csv")
        user.press("Keep both")
        assert re.search("Please check these.*Q7.*The other columns.*Cement", user.text, re.DOTALL)
        user.choose("Meaning of Q7", "Slag")
        user.press("Use this table")
        assert ["Q7", "Slag", "0 to 60 kg/m³"] in user.table("Taken for")
        assert user.commands == [
            'concrete-bench import "lab (2).csv" --name lab_2 --column Q7=slag'
        ]
    assert (lab / "lab.csv").read_text() == "the only copy of something else"
    assert sorted(path.name for path in lab.iterdir()) == ["conf", "lab (2).csv", "lab.csv"]


def test_users_text_stays_text_and_simulated_rows_are_marked(lab):
    header, mix = "**Fibre** ![i](x.png) :smile: $x$ www.a.example (kg/m3)", "<b>_m_</b>[a](b)"
    rows = [(f"{mix}{n}", 300 + 9 * n, 170 + n % 4 * 6, n % 5, 30 + n) for n in range(12)]
    columns = ["Mix", "Cement (kg/m3)", "Water (kg/m3)", header, "28-day strength (MPa)"]
    pd.DataFrame(rows, columns=columns).to_csv(lab / "odd.csv", index=False)
    cli(lab, "import", "odd.csv", "--yes", "--simulated", "--column", "column 4=ingredient")
    cli(lab, "run", "dataset=odd", "model=linear", *BARE)

    def assert_plain(user):
        assert "**Fibre** ![i](x.png) :smile: $x$ www.a.example" in user.text
        markup = "strong, em, .katex, img[src$='x.png'], a[href*='example'], a[href='b']"
        assert user.page.get_by_test_id("stMain").locator(markup).count() == 0

    with serving_app(lab) as (address, _), using_app(address) as user:
        assert_plain(user)
        user.press("Correct the reading")
        assert_plain(user)
        user.go_to("Predict")
        assert_plain(user)
        assert mix in user.text and "strength (SIMULATED)" in user.text
        user.go_to("Design")
        assert "SIMULATED" in user.text
        user.choose("Standard", "None: a mean strength")
        user.choose("Strength", "30 MPa")
        user.press("Design the mix")
        assert_plain(user)
        user.choose(f"` CO₂ factor of {header.replace('m3', 'm³')} `", "2")
        user.press("Keep my factors")
        user.page.reload()
        user.see("Choose a strength first")
        user.choose("Standard", "None: a mean strength")
        user.choose("Strength", "30 MPa")
        user.press("Design the mix")
        assert "Do not cast it" in user.text and "measured" not in user.text
        assert_plain(user)


def test_nothing_is_lost_when_the_user_is_quicker_than_the_screen(lab):
    table = laboratory(20)
    table["w/b"] = (table["water"] / table[["cement", "slag", "fly_ash"]].sum(axis=1)).round(3)
    table.to_csv(lab / "lab.csv", index=False)
    cli(lab, "import", "lab.csv")
    cli(lab, "run", "dataset=lab", "model=linear", *BARE)
    typed = {"Water": 170, "Coarse aggregate": 1050, "Fine aggregate": 650}

    def shown():
        column = {row[0]: row[1] for row in user.table("This mix")}
        boxes = {name: user.box(f"Type {name} (kg/m³)").input_value() for name in typed}
        assert boxes == {name: column[f"{name} (kg/m³)"] for name in typed}
        return {name: float(value) for name, value in boxes.items()}

    with serving_app(lab) as (address, _), using_app(address) as user:
        user.go_to("Predict")
        for pause in (60, 150, 250, 400):
            user.press("Reset")
            for name, value in typed.items():
                user.box(f"Type {name} (kg/m³)").fill(str(value))
                user.page.keyboard.press("Enter")
                user.page.wait_for_timeout(pause)
            user.wait()
            assert shown() == typed
            for _ in range(10):
                user.page.get_by_test_id("stNumberInputStepUp").nth(3).click()
                user.page.wait_for_timeout(pause)
            user.wait()
            assert shown() == pytest.approx(typed | {"Water": 171})
