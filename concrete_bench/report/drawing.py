"""Draw a figure once and cache it as SVG and PNG, with fonts that have its characters."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from concrete_bench.core.files import replacing, write_text
from concrete_bench.report.interface import PALETTE, Figure
from concrete_bench.report.sections import RenderedFigure, slug

DPI = 300
_DEFAULT_FONT = "DejaVu Sans"
_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={list(PALETTE)})",
    "font.size": 8.5,
    "font.sans-serif": [_DEFAULT_FONT, "Arial", "Helvetica"],
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
    # A column called $x_1$ is text, not mathematics.
    "text.parse_math": False,
    "svg.hashsalt": "concrete_bench",
    # Keep text as text, which an author can edit and a browser can set in any script.
    "svg.fonttype": "none",
}
# The height of the strip that marks a figure as simulated.
_MARK_INCHES = 0.22


def cached_drawing(figure: Figure, folder: Path) -> RenderedFigure | None:
    """Return a figure's cached drawing, or None if either of its files is missing."""
    svg = _svg(figure, folder)
    if not (svg.exists() and svg.with_suffix(".png").exists()):
        return None
    remark = svg.with_suffix(".txt")
    caption = figure.caption + (remark.read_text("utf-8") if remark.exists() else "")
    return RenderedFigure(figure.title, caption, svg, figure.size[0], figure.detail)


def draw_once(figure: Figure, folder: Path, simulated: bool) -> RenderedFigure:
    """Return a figure's drawing, and draw it first unless it is cached."""
    if not cached_drawing(figure, folder):
        _draw(figure, _svg(figure, folder), simulated)
    drawn = cached_drawing(figure, folder)
    assert drawn
    return drawn


def fonts_for(text: str) -> tuple[list[str], str]:
    """Return the font families that a text needs besides the default, and what no font has."""
    return _fonts_covering(frozenset(c for c in text if not c.isascii() and c.isprintable()))


def _svg(figure: Figure, folder: Path) -> Path:
    return folder / f"{slug(figure.name)}.svg"


def _draw(figure: Figure, svg: Path, simulated: bool) -> None:
    """Draw a figure and save it as SVG and PNG, with a note of any characters that no font has."""
    import matplotlib.figure
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.text import Text

    with _in_our_style():
        width, height = figure.size
        if simulated:
            height += _MARK_INCHES
        page = matplotlib.figure.Figure((width, height))
        FigureCanvasAgg(page)
        page.set_layout_engine("constrained")
        figure.draw(page)
        if simulated:
            look = {"ha": "center", "va": "top", "color": PALETTE[1], "weight": "bold"}
            page.text(0.5, 1 - 0.05 / height, "SIMULATED DATA", look)
        texts = [text for text in page.findobj(Text) if not text.get_text().isascii()]
        families, lacking = fonts_for("".join(text.get_text() for text in texts))
        for text in texts if families else ():
            text.set_fontfamily(["sans-serif", *families])
        if lacking:
            write_text(
                svg.with_suffix(".txt"),
                f" No installed font had {lacking[:8]}, so the PNG lacks them; the SVG is whole.",
            )
        # Laying out is most of the cost, and both files can share it.
        engine: Any = page.get_layout_engine()
        if engine is not None:
            engine.set(rect=(0, 0, 1, figure.size[1] / height))
            engine.execute(page)
        page.set_layout_engine(None)
        with replacing(svg.with_suffix(".png")) as draft:
            page.savefig(draft, format="png", dpi=DPI, pil_kwargs={"compress_level": 1})
        with replacing(svg) as draft:
            page.savefig(draft, format="svg", dpi=150, metadata={"Date": None})


@contextmanager
def _in_our_style() -> Iterator[None]:
    """Apply the report's Matplotlib style, and silence warnings and messages about fonts."""
    from matplotlib import rc_context

    log = logging.getLogger("matplotlib.font_manager")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        log.setLevel(level)


@cache
def _fonts_covering(characters: frozenset[str]) -> tuple[list[str], str]:
    """Choose installed fonts for the characters that the default lacks, as ``fonts_for`` does."""
    from matplotlib import font_manager

    lacking = characters - _glyphs_in(font_manager.findfont(_DEFAULT_FONT), characters)
    families = []
    for family, path in _installed_fonts() if lacking else ():
        if known := _glyphs_in(path, lacking):
            families.append(family)
            if not (lacking := lacking - known):
                break
    return families, "".join(sorted(lacking))


def _glyphs_in(path: str, characters: frozenset[str]) -> set[str]:
    """Return those of the characters that a font file has glyphs for."""
    from matplotlib.font_manager import get_font

    font = get_font(path)
    return {character for character in characters if font.get_char_index(ord(character))}


@cache
def _installed_fonts() -> list[tuple[str, str]]:
    """Return each installed font's family and file, upright, regular, sans-serif ones first."""
    from matplotlib.font_manager import findSystemFonts, fontManager

    # Matplotlib lists the fonts once, and does not notice one that is installed later.
    on_disk = set(findSystemFonts())
    for path in on_disk - {font.fname for font in fontManager.ttflist}:
        with suppress(OSError, RuntimeError, ValueError):
            fontManager.addfont(path)
    fonts = sorted(
        (font for font in fontManager.ttflist if font.fname in on_disk),
        key=lambda font: (
            (font.style, font.weight) != ("normal", 400),
            not any(word in font.name for word in ("Sans", "Hei", "Gothic", " UI")),
            font.name,
        ),
    )
    return [(font.name, font.fname) for font in fonts if "lastresort" not in font.name.lower()]
