"""What a tab remembers, and how its screens lead to each other."""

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
class Tab:
    subject: Subject | None = None
    draft: Draft | None = None
    #: By data set, the command that would repeat its import.
    imports: dict[str, list[str]] = field(default_factory=dict)
    #: The CO₂ factors that were typed, by their ``factors_key``.
    co2: dict[object, dict[str, float]] = field(default_factory=dict)
    #: By data set, the name of the run that was chosen instead of the best.
    runs: dict[Subject, str] = field(default_factory=dict)
    pages: dict[str, Any] = field(default_factory=dict)
    first_values: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, int] = field(default_factory=dict)


def tab() -> Tab:
    return st.session_state.setdefault("tab", Tab())


def wired(name: str, value: object, on_change: Callable[[Any], object]) -> dict[str, Any]:
    """Give the key and callback for a widget that must show ``value``.

    If it shows another, a new widget takes its place. Were its state set instead, a browser that
    is a moment behind would send the old value back, as if the user had chosen it.
    """
    versions = tab().versions
    if st.session_state.get(f"{name} {versions.setdefault(name, 0)}", value) != value:
        retire(name)
    version = versions[name]
    key = f"{name} {version}"

    def changed() -> None:
        # The last word of a widget that was replaced comes in as a change, too.
        is_echo = versions[name] != version and st.session_state[key] == value
        if not is_echo:
            on_change(st.session_state[key])

    return {"key": key, "on_change": changed}


def retire(name: str) -> None:
    """Let a new widget take the place of this one."""
    tab().versions[name] += 1


def first_value(key: str, value: Any) -> Any:
    """Keep a widget's default while it lives. A new one would overwrite a click on its way."""
    if key not in st.session_state:
        tab().first_values[key] = value
    return tab().first_values.get(key, value)


def factors_key(data: Data) -> object:
    """When the file of factors changes, its figures take the place of those that were typed."""
    return data.name, file_stamp(OWN_MATERIALS)


def link_to(screen: str, label: str) -> None:
    if st.button(label, type="primary"):
        st.switch_page(tab().pages[screen])
