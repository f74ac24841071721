"""One real sweep on a file with hostile names, then everything that users do with its results."""

import json
import re
import shutil
from urllib.parse import unquote

import mlflow
import openpyxl
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from PIL import Image
from sklearn.metrics import root_mean_squared_error

from browsing import browser_page, needs_chromium, scroll_to_row, serving_ui
from concrete_bench.cli import main
from concrete_bench.testing import example_data
from helpers import BARE, cli, mlflow_client, mlflow_runs
from typesetting import needs_latex, typeset

pytestmark = pytest.mark.xdist_group("study")

HOSTILE = ["<script>alert(1)</script>", "=1+1", "BA%", "$x_1$", "a&b"]
SWEEP = (
    "run", "-m", "dataset=lab", "model=linear,abrams", "validator=by_mix,kfold", "tuning=quick",
    "tuning.trials=3", "validator.folds=3", "sensitivity=true", "intervals=true",
    "hydra/launcher=joblib",
)  # fmt: skip


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder, data = tmp_path_factory.mktemp("study é"), example_data(mixes=30)
    extras = {name: (data.mix * (n + 3)) % 7 for n, name in enumerate(HOSTILE)}
    table = data.X.rename(columns={"sand": "quarry"}).assign(**extras, strength=data.y)
    table.to_csv(folder / "<b>&lab.csv", index=False)
    cli(folder, "import", "<b>&lab.csv", "--name", "lab", "--simulated", "--yes")
    (folder / "printed.txt").write_text(cli(folder, *SWEEP), "utf-8")
    cli(folder, "report", "--with", "bacterial", "--with", "bagasse")
    return folder


def run_folder(study, pattern="*linear-by_mix*"):
    (folder,) = (study / "results/runs").glob(pattern)
    return folder


def mlflow_run(study, pattern="*linear-by_mix*"):
    (run,) = (r for r in mlflow_runs(study) if r.info.run_name == run_folder(study, pattern).name)
    return run


def test_the_sweep_ends_with_a_marked_leaderboard(study):
    printed = (study / "printed.txt").read_text("utf-8")
    assert re.search(r"\(SIMULATED\), by_mix.*\nmodel +rmse.*\n.*\nabrams ", printed)
    assert re.search(r"Note: \d+% of test rows have their mix in training", printed)
    assert "Warning" not in printed


def test_mlflow_has_each_run_with_all_that_describes_it(study):
    assert [run.info.status for run in mlflow_runs(study)] == ["FINISHED"] * 4
    run, rows = mlflow_run(study), pd.read_csv(run_folder(study) / "predictions.csv")
    expected = {"dataset": "lab", "model": "linear", "validator": "by_mix", "origin": "simulated"}
    assert expected.items() <= run.data.params.items()
    pooled = root_mean_squared_error(rows["observed"], rows["predicted"])
    assert run.data.metrics["test_rmse"] == pytest.approx(pooled)
    assert {"train_rmse", "test_rmse_std", "test_coverage", "test_of"} <= set(run.data.metrics)
    assert 0 < run.data.metrics["test_of"] < 1, "it is defined under cross-validation too"
    assert mlflow_run(study, "*linear-kfold*").data.metrics["seen_mix_share"] > 0.7
    assert run.inputs.dataset_inputs[0].dataset.digest == run.data.tags["data_hash"]
    assert "version.scikit-learn" in run.data.tags
    files = {file.path for file in mlflow_client(study).list_artifacts(run.info.run_id)}
    assert files >= {"config.yaml", "folds.csv", "trials.csv", "data_check.txt", "figures", "model"}
    best = mlflow_run(study, "*abrams-by_mix*").info.run_id
    assert "report" in {file.path for file in mlflow_client(study).list_artifacts(best)}


@pytest.mark.slow
def test_a_copied_folder_is_whole_without_the_original(study, tmp_path):
    """Nothing is refitted or logged twice, the model loads, and no path points back."""
    shutil.copytree(study, tmp_path, dirs_exist_ok=True)
    before = {run.info.run_id for run in mlflow_runs(study)}
    assert "0 to fit, 4 finished" in cli(tmp_path, *SWEEP)
    assert {run.info.run_id for run in mlflow_runs(tmp_path)} == before
    run = mlflow_run(tmp_path)
    assert run.info.artifact_uri.startswith(tmp_path.as_uri())
    mlflow.set_tracking_uri(mlflow_client(tmp_path).tracking_uri)
    try:
        model = mlflow.pyfunc.load_model(f"runs:/{run.info.run_id}/model")
    finally:
        mlflow.set_tracking_uri(None)
    mixes = pd.read_csv(study / "<b>&lab.csv").dropna().astype({"age": int})
    assert root_mean_squared_error(mixes.pop("strength"), model.predict(mixes)) < 6
    assert [label.split(" (")[0] for label in model.metadata.metadata["inputs"]] == list(mixes)


@pytest.mark.slow
def test_changed_data_is_fitted_again(study, tmp_path):
    shutil.copytree(study, tmp_path, dirs_exist_ok=True)
    file = tmp_path / "<b>&lab.csv"
    file.write_text("".join(file.read_text().splitlines(keepends=True)[:-1]))
    assert "1 to fit" in cli(tmp_path, *SWEEP, "model=abrams", "validator=by_mix", *BARE)


def test_the_report_opens_with_the_verdict_and_keeps_names_as_text(study):
    page = (study / "results/report/index.html").read_text("utf-8")
    verdict = page.index("law is the best model")
    assert page.index("SIMULATED data") < verdict < page.index("<h2")
    assert "95% interval" in page
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)" in page


def test_tables_keep_names_as_text(study):
    report = study / "results/report"
    cells = [
        c for sheet in openpyxl.load_workbook(report / "tables.xlsx") for r in sheet for c in r
    ]
    assert {cell.data_type for cell in cells if cell.value == "=1+1"} == {"s"}
    assert "'=1+1" in next(report.glob("tables/*bacterial-As-Table-8*.csv")).read_text("utf-8")
    assert "'=1+1" in (run_folder(study) / "sensitivity.csv").read_text("utf-8")
    latex = next(report.glob("tables/*bacterial-As-Table-8*.tex")).read_text("utf-8")
    assert all(text in latex for text in (r"BA\%", r"\$x\_1\$", r"a\&b", "SIMULATED"))
    captions = " ".join(str(cell.value) for cell in cells)
    assert all(f"Table {n} of the bacterial concrete paper" in captions for n in "5678")
    assert all(f"Table {n} of the bagasse ash paper" in captions for n in "245")


def test_every_figure_is_marked_and_saved_twice(study):
    figures = list((study / "results/report/figures").rglob("*.svg"))
    assert {figure.stem for figure in figures} >= {
        "Correlations-Pearsons-r", "Error-with-its-95-interval", "Errors-by-specimen",
        "Histograms", "Optunas-history", "Parametric-study", "Permutation-importance",
        "Predicted-against-observed", "SHAP-dependence", "SHAP-summary", "Scores-by-age",
        "Scores-by-fold", "Sensitivity", "Spread-of-predictions-and-of-errors", "Taylor-diagram",
    }  # fmt: skip
    for figure in figures:
        assert "SIMULATED DATA" in figure.read_text("utf-8")
        with Image.open(figure.with_suffix(".png")) as image:
            assert image.info["dpi"] == pytest.approx((300, 300), abs=0.1)


def test_the_report_is_rebuilt_without_fitting_or_drawing(study, tmp_path):
    shutil.copytree(study, tmp_path, dirs_exist_ok=True)
    shutil.rmtree(tmp_path / "results/report")
    kept = [*tmp_path.rglob("run.json"), *tmp_path.rglob("*.svg")]
    stamps = [path.stat().st_mtime_ns for path in kept]
    cli(tmp_path, "report")
    assert [path.stat().st_mtime_ns for path in kept] == stamps
    page = "results/report/index.html"
    assert (tmp_path / page).read_bytes() == (study / page).read_bytes()


@needs_chromium
def test_the_report_loads_in_a_browser_with_no_error_or_request(study):
    address = (study / "results/report/index.html").as_uri()
    with browser_page() as (page, errors, requests):
        page.goto(address)
        assert page.evaluate("[...document.images].filter(image => image.naturalWidth).length") > 20
        assert page.evaluate("[...document.images].every(image => image.naturalWidth)")
        assert "failed" not in page.inner_text("body")
    assert (errors, [r for r in requests if not r.startswith("data:")]) == ([], [address])


def test_every_figure_and_table_links_to_files_of_its_own_title(study):
    report = study / "results/report"
    page = BeautifulSoup((report / "index.html").read_text("utf-8"), "html.parser")
    headings = [caption.find("b") for caption in page("figcaption")]
    headings += [table.parent.find_previous("h5") for table in page("table")]
    linked = set()
    for heading in headings:
        links = (heading.parent if heading.name == "b" else heading)("a")
        paths = {report / unquote(link["href"]) for link in links}
        title = re.sub(r"\W", "", heading.contents[0])
        assert len(paths) == 2
        assert all(title[:40] in re.sub(r"\W", "", path.stem) for path in paths)
        linked |= paths
    assert linked == {*report.glob("figures/*/*"), *report.glob("tables/*")}


def test_the_tuned_values_stand_beside_their_ranges(study):
    (path,) = study.glob("results/report/tables/*by_mix-Search-ranges*.csv")
    (row,) = pd.read_csv(path).to_dict("records")
    chosen = json.loads((run_folder(study) / "run.json").read_bytes())["options"]["ridge"]
    assert (row["Plugin"], row["Search range"]) == ("linear", "1e-08 to 100, logarithmic")
    assert row["Final model"] == pytest.approx(chosen, rel=0.01)


@needs_chromium
def test_the_page_is_short_on_screen_and_whole_in_print(study):
    in_view = "[...document.images].filter(image => image.checkVisibility()).length"
    beyond = """[...document.querySelectorAll('table, math, img, pre')]
        .filter(part => part.getBoundingClientRect().right > innerWidth + 1).length"""
    with browser_page() as (page, _, _):
        page.goto((study / "results/report/index.html").as_uri())
        assert 0 < page.evaluate(in_view) < 8
        for width in (1280, 390):
            page.set_viewport_size({"width": width, "height": 800})
            page.get_by_role("link", name="Methods").click()
            assert 0 <= page.locator("nav").bounding_box()["y"] < 1
            assert page.evaluate("document.documentElement.scrollWidth") == width
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 680, "height": 1000})  # A4, within its margins.
        assert page.evaluate(in_view) == page.evaluate("document.images.length")
        assert page.evaluate(beyond) == 0


@pytest.mark.slow
@needs_latex
def test_the_tables_and_the_formula_compile(study, tmp_path):
    formula = (run_folder(study) / "formula.tex").read_text("utf-8")
    document = (study / "results/report/tables.tex").read_text("utf-8")
    document = document.replace(
        r"\begin{document}", rf"\usepackage{{amsmath}}\begin{{document}}{formula}"
    )
    log = typeset(document, tmp_path)
    assert "Float too large" not in log
    assert (
        max(map(float, re.findall(r"Overfull .hbox .([\d.]+)pt.*(?:in paragraph)", log)), default=0)
        < 30
    )


@pytest.mark.slow
def test_a_run_without_figures_leaves_those_of_the_others(study, tmp_path):
    shutil.copytree(study, tmp_path, dirs_exist_ok=True)
    figures = tmp_path / "results/report/figures"
    before = set(figures.rglob("*.png"))
    cli(tmp_path, "run", "dataset=lab", "model=mlp", "validator.folds=3", "figures=false")
    assert set(figures.rglob("*.png")) == before
    (ranking,) = figures.glob("*by_mix/Error-with*.svg")
    assert "Neural network" in ranking.read_text("utf-8")


@pytest.mark.slow
def test_a_papers_tables_and_further_explanations_come_and_go_on_request(study, tmp_path):
    shutil.copytree(study, tmp_path, dirs_exist_ok=True)
    report = tmp_path / "results/report"
    assert not list(report.glob("figures/*linear*/SHAP*"))
    cli(tmp_path, "report", "--without", "bagasse", "--explain", "linear")
    page = (report / "index.html").read_text("utf-8")
    assert ("bagasse ash paper" in page, "bacterial concrete paper" in page) == (False, True)
    assert len(list(report.glob("figures/*linear*/SHAP-summary.png"))) == 2
    assert "Did you mean 'bagasse'?" in cli(tmp_path, "report", "--with", "bagase", code=1)


@pytest.mark.slow
@needs_chromium
def test_two_runs_can_be_compared_in_the_mlflow_ui_after_a_move(study, tmp_path):
    shutil.copytree(study, tmp_path, dirs_exist_ok=True)
    runs = [mlflow_run(study), mlflow_run(study, "*abrams-by_mix*")]
    with serving_ui(tmp_path) as address, browser_page() as (page, _, _):
        page.goto(address)
        page.get_by_role("columnheader").filter(has_text="test_rmse").first.wait_for()
        for run in runs:
            row = page.get_by_role("row").filter(has_text=run.info.run_name)
            row.get_by_role("checkbox", name="row selection").check()
        page.get_by_role("button", name="Compare", exact=True).click()
        page.get_by_text("Comparing 2 Runs").wait_for()
        shown = sorted(map(float, re.findall(r"\d+\.\d+", scroll_to_row(page, "test_rmse"))))
        assert shown == pytest.approx(sorted(r.data.metrics["test_rmse"] for r in runs), abs=0.01)
        server, run_id = address.partition("/#")[0], runs[0].info.run_id
        artifact = page.request.get(f"{server}/get-artifact?path=run.json&run_uuid={run_id}")
        assert artifact.json() == json.loads((run_folder(study) / "run.json").read_bytes())


class TestPredict:
    @pytest.fixture
    def predict(self, study, here, capsys):
        def predict(*options, run="best", code=0, **changes):
            mixes = pd.read_csv(study / "<b>&lab.csv").iloc[[4, 10], ::-1].assign(**changes)
            mixes.rename(columns={"water": "Water (kg/m3)"}).to_csv(
                "new.csv", sep=";", decimal=",", index=False
            )
            assert (
                main(["predict", run, "new.csv", "--output-dir", str(study / "results"), *options])
                == code
            )
            return "".join(capsys.readouterr())

        return predict

    def test_columns_are_matched_by_name(self, predict):
        assert "abrams-by_mix" in predict("-o", "out.csv")
        answers = pd.read_csv("out.csv")
        assert answers["predicted"].tolist() == pytest.approx(answers["strength"].tolist(), rel=0.1)
        assert answers["predicted"].between(answers["lower"], answers["upper"], "neither").all()
        assert answers["nearest_tested"][0].startswith("line 6: ")
        assert answers["outside_domain"].isna().all()
        assert (set(answers["origin"]), "'=1+1" in answers) == ({"simulated"}, True)
        assert "--force" in predict("-o", "out.csv", code=1)

    def test_a_run_is_found_by_name_or_id(self, predict, study):
        name = run_folder(study).name
        assert f"Run {name}" in predict(run=name)
        assert f"Run {name}" in predict(run=mlflow_run(study).info.run_id)
        assert name in predict(run="nonsense", code=1)

    def test_a_mix_outside_the_domain_is_marked(self, predict):
        assert "OUTSIDE the tested domain: age not in 7 to 90" in predict(age=365)

    @pytest.mark.parametrize(
        ("changes", "cause"),
        [
            ({"water": [180, 0]}, "it has no water"),
            ({"cement": [300, 0], "slag": 0}, "it has no binder"),
            ({"slag": [0, -5]}, "'slag' is negative"),
            ({"age": [7, 0]}, "its age is 0 or less"),
            ({"cement": [300, 3e5], "water": [180, 18e4]}, "its total mass is far from"),
        ],
    )
    def test_an_impossible_mix_is_refused(self, predict, changes, cause):
        assert f"1 mix(es) are impossible:\n  line 3: {cause}" in predict(code=1, **changes)
