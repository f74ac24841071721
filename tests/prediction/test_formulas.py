"""Every export of a formula must give the numbers that ``predict`` gives."""

import re
import runpy
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pytest

from concrete_bench import build_model
from concrete_bench.prediction.formulas.export import export_formula
from helpers import refused

AWKWARD = {
    "slag": "BA%",
    "fly_ash": "w/c",
    "superplasticizer": "=1+1",
    "coarse_aggregate": "<script> a&b $x_1$",
    "fine_aggregate": "E",
}
BRIEF = {"islands": 2, "population": 40, "generations": 150}
MODELS = {
    "linear": {},
    "abrams": {},
    "mep": BRIEF | {"operators": ["add", "sub", "mul", "div", "sqrt", "log"]},
    "mep_classic": BRIEF,
}


@pytest.fixture(scope="module", params=MODELS)
def exported(request, yeh, tmp_path_factory):
    data = yeh.take(np.arange(0, 1030, 5))
    kind = np.where(data.X["cement"] > 300, "rich", "it's lean")
    data = replace(data, X=data.X.rename(columns=AWKWARD).assign(N=kind))
    model = build_model(request.param, **MODELS[request.param]).fit(data.X, data.y)
    folder = tmp_path_factory.mktemp(request.param)
    export_formula(model, data, folder)
    return folder, data.X, model.predict(data.X)


def value_of(name, row):
    column, _, level = name.partition("=")
    return row[name] if name in row else float(row[column] == level)


def test_python(exported):
    folder, X, expected = exported
    assert runpy.run_path(folder / "formula.py")["predict"](X) == pytest.approx(expected, rel=1e-9)


def test_text(exported):
    folder, X, expected = exported
    steps = (folder / "formula.txt").read_text("utf-8").partition("\n\n")[0]
    row = X.iloc[17]
    known = {"sqrt": np.sqrt, "log": np.log, "exp": np.exp, **row}
    exec(re.sub(r"\[(.+?)\]", lambda m: f"({value_of(m[1], row)})", steps), known)
    assert known["compressive"] == pytest.approx(expected[17], rel=1e-9)


def test_latex(exported):
    """Turn the typeset formula back into arithmetic. Its constants are rounded."""
    folder, X, expected = exported
    row, known = X.iloc[17], {"sqrt": np.sqrt, "ln": np.log, "e": np.e}
    formulas, _, definitions = (folder / "formula.tex").read_text("utf-8").partition("where\n")
    for line in [*definitions.splitlines(), *formulas.splitlines()[1:]]:
        for escaped, plain in {
            r"\textless{}": "<",
            r"\textgreater{}": ">",
            r"\_": "_",
            "{[}": "",
            "{]}": "",
        }.items():
            line = line.replace(escaped, plain)
        name, formula = re.fullmatch(r"\\\[ \\text\{(\w+)\} = (.*) \\\]", line).groups()

        def number(match):
            name = match[1].replace("\\", "")
            return f"({known[name] if name in known else value_of(name, row)})"

        formula = re.sub(r"\\text\{(.*?)\}", number, formula)
        for latex, python in (
            (r"\cdot", "*"), (r"\left", ""), (r"\right", ""), ("}{", ")/("), (r"\frac", ""),
            ("\\", ""), ("^", "**"), ("{", "("), ("}", ")"),
        ):  # fmt: skip
            formula = formula.replace(latex, python)
        known[name] = eval(formula, known)
    assert known["compressive"] == pytest.approx(expected[17], abs=0.01)


def test_mathml_keeps_names_as_text(exported):
    tree = ElementTree.fromstring(
        re.sub(
            r"&(?!amp|lt|gt|quot)\w+;",
            "",
            f"<p>{(exported[0] / 'formula.mathml').read_text('utf-8')}</p>",
        )
    )
    assert all(element.tag.startswith("m") or element.tag in ("p", "br") for element in tree.iter())


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_the_workbook_recalculates_another_mix(exported, tmp_path):
    folder, X, expected = exported
    book = openpyxl.load_workbook(folder / "formula.xlsx")
    inputs = [row for row in book.active.iter_rows(min_row=6) if row[3].value is not None]
    for name, cell, *_ in inputs:
        assert name.data_type == "s"
        cell.value = float(value_of(name.value, X.iloc[17]))
    book.save(tmp_path / "inside.xlsx")
    inputs[0][1].value = 1e6
    book.save(tmp_path / "outside.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    convert = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "done"]
    subprocess.run([*convert, "inside.xlsx", "outside.xlsx"], cwd=tmp_path, check=True)
    inside, outside = (
        openpyxl.load_workbook(tmp_path / "done" / f"{name}.xlsx", data_only=True).active
        for name in ("inside", "outside")
    )
    assert inside["B3"].value == pytest.approx(expected[17], rel=1e-9)
    assert (inside["F6"].value, outside["F6"].value) == ("ok", "OUT OF RANGE")


def test_named_quantities_are_defined_beside_the_formula(yeh, tmp_path):
    data = yeh.take(np.arange(0, 1030, 10))
    data = replace(data, y=(5 + 9 * np.log(data.X["age"])).rename("compressive"))
    export_formula(build_model("mep", generations=20).fit(data.X, data.y), data, tmp_path)
    text, tex, mathml = (
        (tmp_path / f"formula.{ending}").read_text("utf-8") for ending in ("txt", "tex", "mathml")
    )
    assert text.startswith("ln_age = log(age)\ncompressive = ") and "\n  age: 3 to 365" in text
    assert re.search(r"compressive.*ln\\_age.*\nwhere\n.*ln\\_age.*\\ln", tex)
    assert re.search("compressive.*ln_age.*where.*ln_age", mathml)


def test_a_formula_that_is_not_the_model_is_refused(yeh, tmp_path):
    model = build_model("linear").fit(yeh.X, yeh.y)
    true = model.formula()
    model.formula = lambda: true + 0.01
    with refused("formula_differs"):
        export_formula(model, yeh, tmp_path)
