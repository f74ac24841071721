"""The runs table in a real browser."""

import pytest

from answering import command, fit_lab, lab, save_as_lab
from browsing import browser_page, needs_chromium, serving_ui
from concrete_bench import open_study
from helpers import mlflow_client, mlflow_runs

CELLS = """column => [...document.querySelectorAll('.ag-center-cols-container .ag-row')]
    .sort((a, b) => a.getAttribute('row-index') - b.getAttribute('row-index'))
    .map(row => [...row.children].find(cell => cell.getAttribute('col-id') === column)?.innerText)
"""


@pytest.mark.slow
@needs_chromium
def test_the_scores_come_best_first_and_stay_after_back_and_reload(here):
    lab("lab_corrected")  # Once it is superseded, its smaller errors would put it first.

    def assert_the_table_is_shown():
        page.get_by_role("columnheader").filter(has_text="test_rmse").first.wait_for()
        page.get_by_text("3 matching runs").wait_for()
        page.get_by_role("gridcell", name="best", exact=True).wait_for()
        shown = [float(text) for text in page.evaluate(CELLS, "metrics.`test_rmse`")]
        assert shown == pytest.approx(sorted(scores["test_rmse"]))
        assert set(page.evaluate(CELLS, "params.`model.ridge`")) == {"-", "0.1", "1000.0"}
        assert set(page.evaluate(CELLS, "params.`target`")) == {"compressive"}

    with serving_ui(here) as address, browser_page() as (page, _, requests):
        page.goto(address)
        page.get_by_text("1 matching run").wait_for()
        save_as_lab("lab")
        fit_lab("abrams")
        fit_lab("linear", "model.ridge=1000,0.1")
        open_study().track()
        scores = open_study().scores
        page.reload()
        assert_the_table_is_shown()
        page.get_by_role("link", name=scores["run"][0]).click()
        page.get_by_text("About this run").wait_for()
        page.go_back()
        assert_the_table_is_shown()
        page.reload()
        assert_the_table_is_shown()
        page.get_by_role("link", name="Models", exact=True).click()
        page.get_by_text("Model name").wait_for()
        page.get_by_role("link", name=scores["run"][0]).first.wait_for()
        page.get_by_role("link", name="Runs", exact=True).click()
        assert_the_table_is_shown()
    assert [r for r in requests if r.startswith("http") and "//127.0.0.1:" not in r] == []


@pytest.mark.slow
@needs_chromium
def test_trials_are_a_click_away_and_go_with_their_run(here):
    lab(models="linear,abrams", more="tuning=quick tuning.trials=4 tuning.pruner=none")
    command("report", "--no-figures")
    runs = {run.data.params.get("model"): run.info.run_id for run in mlflow_runs(here)}
    with serving_ui(here) as address, browser_page() as (page, _, _):
        page.goto(address)
        page.get_by_text("2 matching runs").wait_for()
        page.get_by_role("columnheader").filter(has_text="fit_seconds").first.wait_for()
        page.get_by_role("link", name="lab-linear").click()
        with page.expect_popup() as opened:
            page.get_by_role("link", name="Compare the best 4 trials").click()
        opened.value.get_by_text("Comparing 4 Runs").wait_for()
        for axis in ("model.ridge", "inner_rmse"):
            opened.value.locator(".axis-title", has_text=axis).wait_for()

        server = address.partition("#")[0]
        page.goto(f"{server}#/experiments/1/runs/{runs['abrams']}/artifacts/report/index.html")
        report = page.frame_locator("iframe.mlflow-html-iframe")
        report.locator("h1").wait_for()
        assert report.locator("a[href='tables.xlsx']").count() == 1
        assert not report.locator("a[download]:visible").count(), "such a link blanks the page"

        page.request.post(
            f"{server}ajax-api/2.0/mlflow/runs/delete", data={"run_id": runs["linear"]}
        )
    assert [run.info.run_id for run in mlflow_runs(here, with_trials=True)] == [runs["abrams"]]
    assert len(mlflow_client(here).search_logged_models(["1"])) == 1
