"""What a tab remembers, and how its screens lead to each other."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from concrete_bench.app.draft import Draft
from concrete_bench.app.workspace import Subject

DATA, COMPARE, PREDICT, DESIGN = "data", "compare", "predict", "design"


@dataclass
class Tab:
    subject: Subject | None = None
    draft: Draft | None = None
    #: By data set, the command that would repeat its import.
    imports: dict[str, list[str]] = field(default_factory=dict)
    #: By data set, the CO₂ factors that were typed for its ingredients.
    co2: dict[str, dict[str, float]] = field(default_factory=dict)
    #: By data set, the name of the run that was chosen instead of the best.
    runs: dict[Subject, str] = field(default_factory=dict)
    pages: dict[str, Any] = field(default_factory=dict)
    first_values: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, int] = field(default_factory=dict)


def tab() -> Tab:
    return st.session_state.setdefault("tab", Tab())


def key_showing(name: str, value: object) -> str:
    """Give the key for a widget that must show ``value``: a new one, if it shows another.

    Were its state set instead, a browser that is a moment behind would send the old value back,
    as if the user had chosen it.
    """
    versions = tab().versions
    version = versions.setdefault(name, 0)
    if st.session_state.get(f"{name} {version}", value) != value:
        versions[name] += 1
    return f"{name} {versions[name]}"


def first_value(key: str, value: Any) -> Any:
    """Keep a widget's default while it lives. A new one would overwrite a click on its way."""
    if key not in st.session_state:
        tab().first_values[key] = value
    return tab().first_values.get(key, value)


def link_to(screen: str, label: str, is_primary: bool = True) -> None:
    if st.button(label, type="primary" if is_primary else "secondary"):
        st.switch_page(tab().pages[screen])
