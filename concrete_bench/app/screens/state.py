"""The state of one browser tab, the keys of its widgets, and the links between screens."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from concrete_bench.app.draft import Draft
from concrete_bench.app.workspace import Subject
from concrete_bench.concrete.materials import OWN_MATERIALS
from concrete_bench.core.data.rows import Data
from concrete_bench.core.files import file_stamp

DATA, COMPARE, PREDICT, DESIGN = "data", "compare", "predict", "design"


@dataclass
class TabState:
    """What one browser tab remembers between drawings of the screen."""

    subject: Subject | None = None
    draft: Draft | None = None
    #: By data set, the command that would repeat its import.
    imports: dict[str, list[str]] = field(default_factory=dict)
    #: The CO₂ factors that were typed, by their ``factors_key``.
    co2: dict[object, dict[str, float]] = field(default_factory=dict)
    #: By data set, the name of the run that was chosen instead of the best.
    runs: dict[Subject, str] = field(default_factory=dict)
    #: By data set, the laboratory that was chosen.
    studies: dict[str, str] = field(default_factory=dict)
    #: Streamlit's page for each screen, by name.
    pages: dict[str, Any] = field(default_factory=dict)
    #: The default that each widget was first drawn with, by its key.
    first_values: dict[str, Any] = field(default_factory=dict)
    #: How often each widget has been replaced, which is part of its key.
    versions: dict[str, int] = field(default_factory=dict)


def tab() -> TabState:
    """Return the state of the browser tab that is being drawn."""
    return st.session_state.setdefault("tab", TabState())


def bind_widget(name: str, value: object, on_change: Callable[[Any], object]) -> dict[str, Any]:
    """Return the ``key`` and ``on_change`` keywords for a widget that must show ``value``.

    If it shows another, a new widget takes its place. Were its state set instead, a browser that is
    a moment behind would send the old value back, as if the user had chosen it.
    """
    versions = tab().versions
    if st.session_state.get(f"{name} {versions.setdefault(name, 0)}", value) != value:
        replace_widget(name)
    version = versions[name]
    key = f"{name} {version}"

    def changed() -> None:
        # A replaced widget's last value also arrives as a change, and must be ignored.
        is_echo = versions[name] != version and st.session_state[key] == value
        if not is_echo:
            on_change(st.session_state[key])

    return {"key": key, "on_change": changed}


def replace_widget(name: str) -> None:
    """Change a widget's key, so that Streamlit replaces it with a new widget."""
    tab().versions[name] += 1


def first_value(key: str, value: Any) -> Any:
    """Return the default that a widget was first drawn with, or ``value`` if it is new.

    A changed default would overwrite a click that is still on its way.
    """
    if key not in st.session_state:
        tab().first_values[key] = value
    return tab().first_values.get(key, value)


def factors_key(data: Data) -> object:
    """Return the key for a data set's typed factors, which changes with the file of materials.

    When that file changes, its figures thus replace the typed ones.
    """
    return data.name, file_stamp(OWN_MATERIALS)


def link_to(screen: str, label: str) -> None:
    """Draw a button that leads to another screen."""
    if st.button(label, type="primary"):
        st.switch_page(tab().pages[screen])
