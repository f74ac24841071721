"""The frame round every screen: its style, the navigation bar and the handling of errors."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

import streamlit as st

from concrete_bench.app.screens import compare, data, design, predict
from concrete_bench.app.screens.errors import catch_all_errors
from concrete_bench.app.screens.state import COMPARE, DATA, DESIGN, PREDICT, tab
from concrete_bench.app.workspace import Workspace

_STYLE = Path(__file__).parents[1] / "templates" / "style.css"
_SCREENS: dict[str, tuple[str, Callable[[Workspace], None]]] = {
    DATA: ("1 Data", data.draw),
    COMPARE: ("2 Compare", compare.draw),
    PREDICT: ("3 Predict", predict.draw),
    DESIGN: ("4 Design", design.draw),
}


def draw(workspace: Workspace) -> None:
    """Draw the navigation bar and the chosen screen."""
    st.set_page_config(page_title="concrete_bench", layout="wide")
    st.html(_STYLE)
    tab().pages = {
        name: st.Page(partial(screen, workspace), title=title, url_path=name, default=name == DATA)
        for name, (title, screen) in _SCREENS.items()
    }
    page = st.navigation(list(tab().pages.values()), position="top")
    with catch_all_errors(workspace.store), workspace.in_use():
        page.run()
