"""Render sections as one self-contained HTML file."""

from __future__ import annotations

import base64
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote
from xml.etree.ElementTree import Element, ParseError, fromstring

import jinja2

from concrete_bench.core.store.store import FailedRun
from concrete_bench.report.sections import FileNames, Section, blocks

# The characters that fit across A4 or Letter, in the small type that tables are printed in.
_PAGE_WIDTH = 130

# The width of a formula's letter and of its operator, in ems.
_LETTER_EMS, _OPERATOR_EMS = 0.52, 1.2


def render(
    sections: Sequence[Section],
    files: FileNames | None = None,
    failures: Sequence[FailedRun] = (),
    left_out: dict[str, list[str]] | None = None,
    simulated: Sequence[str] = (),
    title: str = "Study report",
) -> str:
    """Return the page as HTML. Figures and tables link to their ``files``, if those are given."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "kind": lambda item: type(item).__name__,
        "embedded": lambda path: base64.b64encode(path.read_bytes()).decode(),
        "with_widths": with_widths,
        "blocks": lambda table: blocks(table, _PAGE_WIDTH),
        "address": lambda item: files and quote(str(files.of(item))),
    }
    return environment.get_template("index.html").render(
        sections=_worth_showing(sections),
        has_files=files is not None,
        failures=failures,
        left_out=left_out,
        simulated=simulated,
        title=title,
    )


def _worth_showing(sections: Sequence[Section]) -> list[Section]:
    """Drop the empty sections, except the opening and those with no subject, which are headings."""
    return [s for s in sections if s.items or not s.level or not s.subject]


def with_widths(mathml: str) -> str:
    """Return MathML with each ``math`` element's width in ``--ems``, for the CSS to fit it.

    >>> with_widths("<math><mfrac><mi>water</mi><mi>c</mi></mfrac></math>")[:26]
    '<math style="--ems: 3.6"><'
    """

    def sized(term: re.Match[str]) -> str:
        try:
            ems = 1 + _width(fromstring(re.sub(r"&\w+;", "x", term[0])))
        except ParseError:
            return term[0]
        return term[0].replace("<math", f'<math style="--ems: {ems:.1f}"', 1)

    return re.sub(r"<math\b.*?</math>", sized, mathml, flags=re.DOTALL)


def _width(element: Element) -> float:
    """Estimate the width of a MathML element, in ems."""
    if not len(element):
        return _OPERATOR_EMS if element.tag == "mo" else _LETTER_EMS * len(element.text or "")
    widths = [_width(part) for part in element]
    return max(widths) if element.tag == "mfrac" else sum(widths)
