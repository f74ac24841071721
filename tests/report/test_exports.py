"""The report's files: their names, scripts and LaTeX."""

import pandas as pd
import pytest
import sympy
from hypothesis import given, strategies as st
from PIL import Image

from browsing import browser_page, needs_chromium
from concrete_bench import Figure, Formula, Table
from concrete_bench.prediction.formulas.printers import as_mathml
from concrete_bench.report.drawing import draw_once, fonts_for
from concrete_bench.report.exports import latex_document, latex_table
from concrete_bench.report.page import render
from concrete_bench.report.sections import FileNames, RenderedTable, Section, blocks
from concrete_bench_standard.reports.axes import wrap_label
from typesetting import needs_latex, typeset

NAMES = [
    "抗压强度",
    "Прочность",
    "Çimento ğış",
    "w/c ≤ 0.4 ±ρ",
    r"\input{x} 50% $_^#&~",
    "[a]",
    "ą þ «",
]


def table(title="Table", **columns):
    return RenderedTable.of(Table("name", title, pd.DataFrame(columns or {"a": [1]}), "In MPa."))


@given(st.lists(st.tuples(st.text(max_size=90), st.text(max_size=90)), min_size=1, max_size=5))
def test_any_titles_give_files_of_their_own_that_windows_takes(titles):
    sections = [
        Section(
            "", 2, subject, items=[RenderedTable(t, "", [], []) for t in (title, title.upper())]
        )
        for subject, title in titles * 2
    ]
    names = FileNames(sections)
    paths = [names.of(item) for section in sections for item in section.items]
    assert len({str(path).casefold() for path in paths}) == len(paths)
    for path in paths:
        assert (str(path.parent), path.suffix) == ("tables", "")
        assert len(path.name) < 130
        assert len(path.name.encode()) < 250
        assert not set(path.name) & set('<>:"\\|?* \0\n')


def test_names_in_any_script_are_kept_in_file_names():
    sections = [Section("", 2, f"lab {name}", items=[table()]) for name in ("抗压强度", "抗折强度")]
    names = FileNames(sections)
    assert [names.of(s.items[0]).name for s in sections] == [
        "lab-抗压强度-Table",
        "lab-抗折强度-Table",
    ]


@given(st.text(st.characters(categories=["L", "N"]), max_size=120))
def test_a_long_name_is_folded_and_never_cut(name):
    assert wrap_label(name).replace("\n", "") == name


@pytest.mark.skipif(bool(fonts_for("水泥砂石")[1]), reason="No Chinese font is installed")
def test_chinese_is_drawn_with_its_own_glyphs(tmp_path):
    def picture(name):
        figure = Figure(name, name, lambda page: page.text(0.2, 0.4, name), size=(1, 0.4))
        drawn = draw_once(figure, tmp_path, simulated=False)
        assert name in drawn.svg.read_text("utf-8")
        with Image.open(drawn.svg.with_suffix(".png")) as image:
            return image.tobytes()

    # A missing glyph is the same box for every character of a script.
    assert picture("水泥") != picture("砂石")


def test_a_character_that_no_font_has_is_named(tmp_path):
    rare = "\U00013001\U0002a6d6\U0001e900\U00011700"
    if not (lacking := fonts_for(rare)[1]):
        pytest.skip("Every script has a font here")
    figure = Figure("a", "A", lambda page: page.text(0.2, 0.4, rare), size=(1, 0.4))
    assert lacking in draw_once(figure, tmp_path, simulated=False).caption


@given(st.integers(1, 40), st.integers(40, 130))
def test_a_wide_table_is_broken_up_and_loses_no_column(count, width):
    wide = table(model=["a", "b"], **{f"metric {n}": [n + 0.12345, 2.0] for n in range(count)})
    found = blocks(wide, width)
    assert [column.header for block in found for column in block[1:]] == wide.headers[1:]
    assert all(block[0].header == "model" for block in found)
    assert all(sum(column.width + 2 for column in block) <= width for block in found)


@needs_chromium
def test_a_formula_of_one_long_term_is_printed_whole(tmp_path):
    factors = (sympy.Symbol(f"a_long_name_of_input_{n}") + n + 0.123456 for n in range(8))
    formula = Formula("Formula", as_mathml("strength", sympy.Mul(*factors)))
    with browser_page() as (page, _, _):
        page.set_content(render([Section("", items=[formula])]))
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 680, "height": 1000})
        assert page.evaluate("document.querySelector('.formula').scrollWidth") == 680


def test_latex_keeps_the_caption_and_its_units():
    assert "{Ranking (lab). In MPa.}" in latex_table("lab", table("Ranking"))


@pytest.mark.slow
@needs_latex
@pytest.mark.parametrize("engine", ["pdflatex", "xelatex"])
def test_any_names_compile_and_a_large_table_fits_its_pages(tmp_path, engine):
    numbers = {f"{name} {n}": [-1234.5678] * 140 for name in NAMES for n in range(3)}
    large = table(" ".join(NAMES), name=NAMES * 20, **numbers)
    log = typeset(latex_document([latex_table(NAMES[0], large)]), tmp_path, engine)
    assert "Float too large" not in log
    assert engine != "pdflatex" or "Missing character" not in log
