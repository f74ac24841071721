"""The form for a specification. Each field gives the option of ``design`` that it stands for."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import streamlit as st

from concrete_bench import columns
from concrete_bench.app.calculator import Calculator
from concrete_bench.app.screens import show
from concrete_bench.app.screens.corrections import SPECIMENS
from concrete_bench.app.screens.state import tab
from concrete_bench.app.screens.troubles import plainly
from concrete_bench.design.conditions import condition_names, has_levels
from concrete_bench.design.limits.standards import ACI_318, EN_206, IS_456, read_standards
from concrete_bench.design.materials.footprints import Footprints
from concrete_bench.design.materials.ingredients import Ingredients
from concrete_bench.design.materials.keeping import keep_factors
from concrete_bench.design.request import option
from concrete_bench.design.typed import in_unit

_MEAN = "None: a mean strength"
_AIMS = {"co2": "The least CO₂", "cost": "The least cost", "nothing": "The strongest mix"}
_ACI_CLASSES = (
    *(f"fc{mpa}" for mpa in (17, 21, 25, 28, 30, 31, 35, 40, 45, 50, 55, 60)),
    *(f"fc{psi}psi" for psi in (*range(2500, 6001, 500), 7000, 8000, 10000)),
)
#: What the form calls each setting, for messages that name its option.
TITLES = {
    "strength": "Strength",
    "exposure": "Exposure",
    "specimen": "The table's specimens",
    "age": "At an age of (days)",
    "minimise": "Aim",
    "trials": "Next trials",
    "deviation": "Plant's standard deviation (MPa)",
    "deviation_tests": "Tests behind that deviation",
    "margin": "Own production margin (MPa)",
    "confidence": "Confidence of the lower bound",
    "early_strength": "Early mean strength (MPa)",
    "early_age": "Early age (days)",
    "additions": "How additions count as cement",
    "air": "Air in the tested mixes (%)",
    "slump": "Least slump",
    "max_slump": "Greatest slump",
    "slump_confidence": "Confidence of the slump",
    "co2": "CO₂ (kg for a kg)",
    "price": "Price (for a kg)",
    "at_least": "At least",
    "at_most": "At most",
    "without": "Leave out",
}
_OPEN: dict[str, Any] = {"placeholder": "Choose or type", "accept_new_options": True}
_ROUND_FIGURES = ("0", "0.005", "0.01", "0.02", "0.05", "0.1", "0.2", "0.3", "0.5", "1", "2", "3")
_WIDTHS = [4, 3, 3, 3, 3, 2]


class DesignForm:
    """Draws itself, and leaves the keywords for ``Study.design`` in ``settings``."""

    def __init__(self, calculator: Calculator) -> None:
        self._calculator, self._tested = calculator, calculator.tested
        self._standards = read_standards()
        self.settings: dict[str, Any] = {}
        self._specification()
        self._materials()
        with st.expander("Margins, early strength, slump, air and curing"):
            self._further_rules()
        self.settings = {name: v for name, v in self.settings.items() if v not in (None, [], {})}

    def _kept(self, *names: object) -> dict[str, Any]:
        """Let a field outlast a visit to another screen."""
        key = " ".join(map(str, ["design", self._tested.name, self._tested.target, *names]))
        return {"key": key, "persist_state": "session"}

    def _list(
        self,
        place: Any,
        setting: str,
        choices: Sequence[Any],
        first: Any = None,
        name_of: Callable[[Any], str] = str,
        **more: Any,
    ) -> None:
        self.settings[setting] = place.selectbox(
            TITLES[setting],
            choices,
            None if first is None else choices.index(first),
            name_of,
            help=f"On the command line: `{option(setting)}`",
            **self._kept(setting, choices),
            **more,
        )

    def _specification(self) -> None:
        tested, standards = self._tested, self._standards.standards
        top, below = st.columns(4), st.columns(4)
        standard = top[0].selectbox("Standard", [*standards, _MEAN], **self._kept("standard"))
        classes = {
            EN_206: standards[EN_206].classes,
            ACI_318: _ACI_CLASSES,
            IS_456: [f"M{grade}" for grade in range(10, 65, 5)],
        }
        means = [f"{mpa} MPa" for mpa in range(5, 105, 5)]
        self._list(top[1], "strength", classes.get(standard, means), **_OPEN)
        exposures = [
            name
            for title, rules in standards.items()
            if standard in (title, _MEAN)
            for name in rules.exposure
        ]
        self.settings["exposure"] = top[2].multiselect(
            TITLES["exposure"], exposures, placeholder="None", **self._kept("exposure", standard)
        )
        self._list(top[3], "minimise", list(_AIMS), "co2", _AIMS.__getitem__)
        if ages := self._ages():
            usual = min(ages, key=lambda age: abs(age - columns.STANDARD_AGE))
            self._list(below[0], "age", ages, usual, "{:g}".format)
        if not tested.specimen:
            self._list(below[bool(ages)], "specimen", tested.specimens or SPECIMENS, **_OPEN)
        self._list(below[bool(ages) + (not tested.specimen)], "trials", range(1, 13), 4)

    def _ages(self) -> list[float]:
        tested = self._tested
        if columns.AGE not in tested.X:
            return [tested.tested_age] if tested.tested_age else []
        ages = tested.X[columns.AGE].dropna()
        usual = (age for age in columns.USUAL_AGES if ages.min() <= age <= ages.max())
        return sorted(map(float, {*usual, *ages.agg(["min", "max"]).dropna()}))

    def _materials(self) -> None:
        ingredients = self._calculator.ingredients()
        footprints = Footprints(ingredients, {}, {})
        aim = self.settings["minimise"]
        missing = [
            n for n in ingredients.names if aim != "nothing" and not footprints.factor(n, aim)
        ]
        settings = ("co2", "price", "at_least", "at_most")
        self.settings |= {setting: {} for setting in settings} | {"without": []}
        with st.expander("Materials: their CO₂, prices and limits", expanded=bool(missing)):
            rows = st.container(gap="xsmall")
            titles = ["", *(TITLES[setting] for setting in (*settings, "without"))]
            for place, title in zip(rows.columns(_WIDTHS), titles, strict=True):
                place.caption(title)
            prices = {}
            for name in ingredients.names:
                places = rows.columns(_WIDTHS, vertical_alignment="center")
                prices[name] = self._material(places, name, footprints, name in missing)
            if ingredients.binders and not ingredients.why_not_per_cubic_metre:
                places = rows.columns(_WIDTHS, vertical_alignment="center")
                places[0].markdown("Water/binder ratio")
                self._limits(places, "w/b", "w/b", 0.01, "")
            # `design` drops our prices once it is given one, as they may be in another currency.
            if self.settings["price"]:
                self.settings["price"] = {name: p for name, p in prices.items() if p is not None}
            self._offer_to_keep(ingredients)
        tab().co2[self._tested.name] = self.settings["co2"]

    def _offer_to_keep(self, ingredients: Ingredients) -> None:
        co2, price = self.settings["co2"], self.settings["price"]
        currency = f"in {ingredients.currency}" if ingredients.currency else "your own"
        row = st.container(horizontal=True, vertical_alignment="center")
        is_asked = row.button("Keep my factors", disabled=not (co2 or price))
        with row:
            show.note(
                "That saves them in conf/materials.yaml, for every later design. The prices are "
                f"{currency}; for another currency, change them all."
            )
        if is_asked:
            with plainly():
                Footprints(ingredients, co2, price)  # It refuses a figure for a tonne.
                keep_factors(co2, price)
                st.rerun()

    def _material(
        self, places: Sequence[Any], name: str, footprints: Footprints, is_missing: bool
    ) -> float | None:
        """Return its price."""
        dial, figures = self._calculator.dials[name], {}
        with places[0]:
            show.text(dial.label)
        for place, setting, footprint in ((places[1], "co2", "co2"), (places[2], "price", "cost")):
            known = footprints.factor(name, footprint)
            usual = known.value if known else None
            if known:
                figures[setting] = self._number(place, setting, dial.label, usual, 0.01)
            else:
                is_needed = is_missing and footprint == self.settings["minimise"]
                figures[setting] = self._unknown_figure(place, setting, dial.label, is_needed)
            if figures[setting] not in (None, usual):
                self.settings[setting][name] = figures[setting]
        unit = dial.unit.symbol.replace("³", "3") * (dial.unit.factor != 1)
        self._limits(places, name, dial.label, 10 * dial.step, unit)
        title = show.label(f"Leave out {dial.label}")
        if places[5].checkbox(title, label_visibility="collapsed", **self._kept("without", name)):
            self.settings["without"].append(name)
        return figures["price"]

    def _unknown_figure(
        self, place: Any, setting: str, label: str, is_needed: bool
    ) -> float | None:
        """A list, since an empty box cannot be filled in with the mouse."""
        title = f"{TITLES[setting]} of {label}"
        typed = place.selectbox(
            show.label(title),
            _ROUND_FIGURES,
            None,
            placeholder="Needed" if is_needed else "Not known",
            accept_new_options=True,
            label_visibility="collapsed",
            **self._kept(setting, label, "unknown"),
        )
        with plainly():
            return None if typed is None else in_unit(typed, "", title)
        return None

    def _limits(self, places: Sequence[Any], name: str, label: str, step: float, unit: str) -> None:
        for place, setting in zip(places[3:5], ("at_least", "at_most"), strict=True):
            if (limit := self._number(place, setting, label, None, step)) is not None:
                self.settings[setting][name] = f"{limit:.10g}{unit}"

    def _number(
        self, place: Any, setting: str, label: str, value: float | None, step: float
    ) -> float | None:
        number = place.number_input(
            show.label(f"{TITLES[setting]} of {label}"),
            min_value=0.0,
            value=value,
            step=step,
            format="%g",
            label_visibility="collapsed",
            **self._kept(setting, label, value),
        )
        # Steps of 0.01 do not add up exactly.
        return None if number is None else round(number, 10)

    def _further_rules(self) -> None:
        places = iter([place for _ in range(3) for place in st.columns(4)])
        for setting in ("deviation", "deviation_tests", "margin"):
            self._typed(next(places), setting)
        self._list(next(places), "confidence", (0.8, 0.9, 0.95, 0.99), 0.95, "{:.0%}".format)
        self._typed(next(places), "early_strength")
        self._list(next(places), "early_age", self._ages(), None, "{:g}".format, placeholder="")
        additions = list(self._standards.additions)
        self._list(next(places), "additions", additions, placeholder="As the standard says")
        for setting in ("air", "slump", "max_slump"):
            self._typed(next(places), setting)
        levels = (0.5, 0.8, 0.9, 0.95)
        self._list(next(places), "slump_confidence", levels, None, "{:.0%}".format, placeholder="")
        self._fixed_inputs()

    def _typed(self, place: Any, setting: str) -> None:
        self.settings[setting] = place.number_input(
            TITLES[setting],
            min_value=0.0,
            value=None,
            step=1.0,
            format="%g",
            help=f"On the command line: `{option(setting)}`",
            **self._kept(setting),
        )

    def _fixed_inputs(self) -> None:
        """The curing, and the kinds of material."""
        tested, self.settings["fix"] = self._tested, {}
        names = [n for n in tested.X if n in condition_names(tested) or n not in tested.numeric]
        names = [name for name in names if name not in (columns.AGE, columns.SPECIMEN)]
        places = st.columns(4)
        for position, name in enumerate(names):
            values = tested.X[name].dropna()
            choices = values.unique() if has_levels(values) else values.quantile([0, 0.5, 1])
            chosen = places[position % len(places)].selectbox(
                show.label(tested.display_label(name)),
                sorted(set(choices)),
                None,
                placeholder="Not fixed",
                accept_new_options=name in tested.numeric,
                help="On the command line: `--fix`",
                **self._kept("fix", name),
            )
            if chosen is not None:
                self.settings["fix"][name] = str(chosen)
