"""The form in which a user specifies a design."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from concrete_bench import columns
from concrete_bench.app.calculator import Calculator, Dial
from concrete_bench.app.screens import show
from concrete_bench.app.screens.corrections import SPECIMENS
from concrete_bench.app.screens.errors import show_user_errors
from concrete_bench.app.screens.state import factors_key, tab
from concrete_bench.app.wording import DESIGN_CONTROLS
from concrete_bench.concrete.materials import OWN_MATERIALS
from concrete_bench.concrete.properties import COMPRESSIVE
from concrete_bench.concrete.quantities import WATER_BINDER
from concrete_bench.concrete.units import unit_of
from concrete_bench.core.data.rows import Data
from concrete_bench.design.conditions import condition_names, has_levels
from concrete_bench.design.footprints import Footprints
from concrete_bench.design.ingredients import Ingredients, save_factors
from concrete_bench.design.request import in_unit
from concrete_bench.design.rules.standards import (
    ACI_318,
    EN_206,
    IS_456,
    Standards,
    read_standards,
)
from concrete_bench.errors import UserError
from concrete_bench.terminal.commands import flag

_MOST_IN_VIEW = 8
_MEAN = "None: a mean strength"
_AIMS = {"co2": "The least CO₂", "cost": "The least cost", "nothing": "The strongest mix"}
_PSI = (*range(2500, 6001, 500), 7000, 8000, 10000)
_ACI_MPA = (17, 21, 25, 28, 30, 31, 35, 40, 45, 50, 55, 60)
_SLUMPS = (*(f"{mm}mm" for mm in range(25, 226, 25)), *(f"{inches}in" for inches in range(1, 10)))
_TENSILE_MEANS = [f"{halves / 2:g} MPa" for halves in range(2, 21)]
_CHOOSE = "Choose or type"
_ROUND_FIGURES = ("0", "0.005", "0.01", "0.02", "0.05", "0.1", "0.2", "0.3", "0.5", "1", "2", "3")
_BY_INGREDIENT, _WIDTHS = ("co2", "price", "at_least", "at_most"), [4, 3, 3, 3, 3, 2]


def offer_form(calculator: Calculator) -> dict[str, Any]:
    """Draw the form, and return its settings as keywords for ``Study.design``."""
    fields, standards = FormFields(calculator.training), read_standards()
    ingredients = calculator.ingredients()
    if cause := ingredients.lacking:
        show.notice(
            "warning",
            f"A recommended mix needs a whole recipe, and this table has none, as {cause}. Add "
            "that to the file, or correct its columns under Data. Until then, only trials "
            "for the strongest mix can be proposed.",
        )
    _specification(
        fields, standards, calculator.unit.symbol in ("psi", "ksi"), has_amounts=not cause
    )
    _offer_materials(fields, calculator, ingredients)
    _kinds_and_curing(fields)
    with st.expander("Margins, early strength, air and slump"):
        _further_rules(fields, standards)
    return {name: value for name, value in fields.settings.items() if value not in (None, [], {})}


def _specification(
    fields: FormFields, rules: Standards, is_in_psi: bool, has_amounts: bool
) -> None:
    """Draw the main fields: standard, strength, exposure, aim, age, specimen and trials."""
    training, has_classes = fields.training, fields.training.target_property is COMPRESSIVE
    titles = [*rules.standards, _MEAN] if has_classes else [_MEAN]
    top, below = st.columns(4), iter(st.columns(4))
    usual = titles.index(ACI_318) if is_in_psi and has_classes else 0
    standard = top[0].selectbox("Standard", titles, usual, **fields.persistence("standard", titles))
    strengths = _strengths(standard, rules, is_in_psi) if has_classes else _TENSILE_MEANS
    fields.choice(top[1], "strength", strengths, hint=_CHOOSE, is_open=True)
    exposures = [
        name
        for title, one in rules.standards.items()
        if standard in (title, _MEAN)
        for name in one.exposure
    ]
    fields.settings["exposure"] = top[2].multiselect(
        DESIGN_CONTROLS["exposure"],
        exposures,
        placeholder="None",
        **fields.persistence("exposure", standard),
    )
    aims = list(_AIMS) if has_amounts else ["nothing"]
    fields.choice(top[3], "minimise", aims, aims[0], _AIMS.__getitem__)
    if ages := _ages(training):
        nearest = min(ages, key=lambda age: abs(age - columns.STANDARD_AGE))
        fields.choice(next(below), "age", ages, nearest, "{:g}".format)
    if not training.specimen:
        hint = "Needed" if standard != _MEAN and not training.specimens else _CHOOSE
        fields.choice(
            next(below), "specimen", training.specimens or SPECIMENS, None, str, hint, True
        )
    fields.choice(next(below), "trials", range(1, 13), 4)


def _strengths(standard: str, rules: Standards, is_in_psi: bool) -> list[str]:
    """Return the strengths to list for a standard, those in the table's unit first."""
    if standard == ACI_318:
        in_psi, in_mpa = [f"fc{psi}psi" for psi in _PSI], [f"fc{mpa}" for mpa in _ACI_MPA]
        return in_psi + in_mpa if is_in_psi else in_mpa + in_psi
    if standard == IS_456:
        return [f"M{grade}" for grade in range(10, 65, 5)]
    if standard == EN_206:
        return list(rules.standards[EN_206].classes)
    means_in_psi = [f"mean {psi} psi" for psi in _PSI] if is_in_psi else []
    return means_in_psi + [f"{n} MPa" for n in range(5, 105, 5)]


def _ages(training: Data) -> list[float]:
    """Return the ages to list: the usual ones within the tested range, and its ends."""
    if columns.AGE not in training.X:
        return [training.tested_age] if training.tested_age else []
    ages = training.X[columns.AGE].dropna()
    usual = (age for age in columns.USUAL_AGES if ages.min() <= age <= ages.max())
    return sorted(map(float, {*usual, *ages.agg(["min", "max"]).dropna()}))


def _kinds_and_curing(fields: FormFields) -> None:
    """Draw a list for each condition, property or text input that the user may fix."""
    training = fields.training
    properties = [name for name, kind in training.description.kinds.items() if kind == "property"]
    names = [
        n
        for n in training.X
        if n in (*condition_names(training), *properties) or n not in training.numeric
    ]
    if names := [name for name in names if name not in (columns.AGE, columns.SPECIMEN)]:
        places = st.expander(DESIGN_CONTROLS["fix"], expanded=len(names) <= _MOST_IN_VIEW).columns(
            4
        )
        for position, name in enumerate(names):
            fields.fixed_input(places[position % len(places)], name)


def _further_rules(fields: FormFields, standards: Standards) -> None:
    """Draw the fields for margins, early strength, additions, air and slump."""
    places, percent = iter([place for _ in range(3) for place in st.columns(4)]), "{:.0%}".format
    for setting in ("deviation", "deviation_tests", "margin"):
        fields.number(next(places), setting)
    fields.choice(next(places), "confidence", (0.8, 0.9, 0.95, 0.99), 0.95, percent)
    fields.number(next(places), "early_strength")
    fields.choice(next(places), "early_age", _ages(fields.training), None, "{:g}".format)
    fields.choice(next(places), "additions", list(standards.additions), hint="As the standard says")
    fields.number(next(places), "air")
    fields.number(next(places), "aggregate_size")
    for setting in ("slump", "max_slump"):
        fields.choice(next(places), setting, _SLUMPS, hint=_CHOOSE, is_open=True)
    fields.choice(next(places), "slump_confidence", (0.5, 0.8, 0.9, 0.95), None, percent)


@dataclass
class FormFields:
    """A builder of the form's fields, which collects their values in ``settings``."""

    training: Data
    #: The keywords for ``Study.design``, as far as the fields have been drawn.
    settings: dict[str, Any] = field(default_factory=dict)

    def persistence(self, *names: object) -> dict[str, Any]:
        """Return the widget keywords that keep a field's value while another screen is shown."""
        key = " ".join(map(str, ["design", self.training.name, *names]))
        return {"key": key, "persist_state": "session"}

    def choice(
        self,
        place: Any,
        setting: str,
        choices: Sequence[Any],
        first: Any = None,
        name_of: Callable[[Any], str] = str,
        hint: str = "",
        is_open: bool = False,
    ) -> None:
        """Draw a drop-down list for a setting. If it ``is_open``, another value may be typed."""
        self.settings[setting] = place.selectbox(
            DESIGN_CONTROLS[setting],
            choices,
            None if first is None else choices.index(first),
            name_of,
            help=f"On the command line: `{flag(setting)}`",
            placeholder=hint,
            accept_new_options=is_open,
            **self.persistence(setting, choices),
        )

    def number(self, place: Any, setting: str) -> None:
        """Draw a box for a numeric setting."""
        self.settings[setting] = place.number_input(
            DESIGN_CONTROLS[setting],
            min_value=0.0,
            value=None,
            step=1.0,
            format="%g",
            help=f"On the command line: `{flag(setting)}`",
            **self.persistence(setting),
        )

    def fixed_input(self, place: Any, name: str) -> None:
        """Draw a list of an input's tested values, of which the user may fix one."""
        values = self.training.X[name].dropna()
        choices = values.unique() if has_levels(values) else values.quantile([0, 0.5, 1])
        chosen = place.selectbox(
            show.label(self.training.display_label(name)),
            sorted(set(choices)),
            None,
            placeholder="Not fixed",
            accept_new_options=name in self.training.numeric,
            **self.persistence("fix", name),
        )
        if chosen is not None:
            self.settings.setdefault("fix", {})[name] = str(chosen)


def _offer_materials(fields: FormFields, calculator: Calculator, ingredients: Ingredients) -> None:
    """Draw a row for each ingredient, with its CO₂ factor, price and limits."""
    known, settings = Footprints(ingredients, {}, {}), fields.settings
    aim = settings["minimise"]
    is_any_needed = aim != "nothing" and not all(known.factor(n, aim) for n in ingredients.names)
    settings |= {setting: {} for setting in _BY_INGREDIENT} | {"without": []}
    # The expander must not close by itself when the last factor is given.
    key = f"materials of {fields.training.name} are open"
    is_open = st.session_state[key] = st.session_state.get(key, False) or is_any_needed
    with st.expander("Materials: their CO₂, prices and limits", expanded=is_open):
        rows, prices = st.container(gap="xsmall"), {}
        titles = ["", *(DESIGN_CONTROLS[setting] for setting in (*_BY_INGREDIENT, "without"))]
        for place, title in zip(rows.columns(_WIDTHS), titles, strict=True):
            place.caption(title)
        for name in ingredients.names:
            places = rows.columns(_WIDTHS, vertical_alignment="center")
            prices[name] = _ingredient_row(fields, places, name, calculator, ingredients, known)
        if WATER_BINDER in calculator.predictor.domain.quantities and not ingredients.lacking:
            places = rows.columns(_WIDTHS, vertical_alignment="center")
            places[0].markdown("Water/binder ratio")
            _limits(fields, places, "w/b", "w/b", 0.01, "")
        # `design` drops our prices once it is given one, as they may be in another currency.
        if settings["price"]:
            settings["price"] = {name: price for name, price in prices.items() if price is not None}
        tab().co2[factors_key(fields.training)] = settings["co2"]
        currency = ingredients.table.currency
        currency = f"in {currency}" if currency else "your own"
        show.note(
            "A CO₂ factor is in kg CO₂e for a kg, and a price is for a kg, unless the row says "
            f"otherwise. The prices are {currency}; for another currency, change them all."
        )
        with show_user_errors():
            Footprints(ingredients, settings["co2"], settings["price"])  # Refuses implausible ones.
            _offer_to_save(ingredients, settings["co2"], settings["price"])


def _offer_to_save(
    ingredients: Ingredients, co2: dict[str, float], price: dict[str, float]
) -> None:
    """Draw the button that saves the user's factors in the working folder."""
    with st.container(horizontal=True, vertical_alignment="center"):
        is_asked = st.button("Keep my factors", disabled=not (co2 or price))
        if co2 or price:
            show.note(f"This saves them in {OWN_MATERIALS}, for every design in this folder.")
        elif OWN_MATERIALS.exists():
            show.note(f"These factors are kept in {OWN_MATERIALS}.")
    if is_asked:
        save_factors(ingredients, co2, price)
        st.rerun()


def _ingredient_row(
    fields: FormFields,
    places: Sequence[Any],
    name: str,
    calculator: Calculator,
    ingredients: Ingredients,
    known: Footprints,
) -> float | None:
    """Draw one ingredient's fields, and return the price that they show."""
    figures, dial = {}, calculator.dials.get(name)
    # If the column is not the ingredient's amount, as w/c is not water's, the row is for its mass.
    if dial is None or dial.is_derived or ingredients.batching[name].includes:
        label = f"{fields.training.display_name(ingredients.label(name))} ({columns.MASS_UNIT})"
        dial = Dial(ingredients.label(name), label, "", unit_of(columns.MASS_UNIT), False, (0, 500))
    with places[0].container(gap=None):
        show.text(dial.label)
        if dial.unit.symbol != columns.MASS_UNIT:
            show.note(f"Factors are for each {ingredients.factor_unit(name)}")
    for place, setting, footprint in ((places[1], "co2", "co2"), (places[2], "price", "cost")):
        title, key = (
            f"{DESIGN_CONTROLS[setting]} of {dial.label}",
            (setting, name, factors_key(fields.training)),
        )
        usual = factor.value if (factor := known.factor(name, footprint)) else None
        if usual is None:
            hint = "Needed" if footprint == fields.settings["minimise"] == "cost" else "Not known"
            if footprint == "co2" and name in known.stand_ins:
                hint = f"At most {known.stand_ins[name].value:g}"
            figures[setting] = _unknown_figure(
                place, title, hint, fields.persistence(*key, "unknown")
            )
        else:
            figures[setting] = _number(place, title, usual, 0.01, fields.persistence(*key))
        if figures[setting] not in (None, usual):
            fields.settings[setting][name] = figures[setting]
    unit = dial.unit.symbol.replace("³", "3") if dial.unit.factor != 1 else ""
    _limits(fields, places, dial.name, dial.label, 10 * dial.step, unit)
    title = show.label(f"Leave out {dial.label}")
    if places[5].checkbox(
        title, label_visibility="collapsed", **fields.persistence("without", name)
    ):
        fields.settings["without"].append(name)
    return figures["price"]


def _limits(
    fields: FormFields, places: Sequence[Any], name: str, label: str, step: float, unit: str
) -> None:
    """Draw the boxes for a quantity's lower and upper limits."""
    for place, setting in zip(places[3:5], ("at_least", "at_most"), strict=True):
        title = f"{DESIGN_CONTROLS[setting]} of {label}"
        if (
            limit := _number(place, title, None, step, fields.persistence(setting, label))
        ) is not None:
            fields.settings[setting][name] = f"{limit:.10g}{unit}"


def _number(
    place: Any, title: str, value: float | None, step: float, persistence: dict[str, Any]
) -> float | None:
    number = place.number_input(
        show.label(title), 0.0, None, value, step, "%g", label_visibility="collapsed", **persistence
    )
    # Steps of 0.01 do not add up exactly.
    return None if number is None else round(number, 10)


def _unknown_figure(place: Any, title: str, hint: str, persistence: dict[str, Any]) -> float | None:
    """Draw the field for a factor that is not known, and return its value or None.

    It is a list, since an empty number box cannot be filled in with the mouse.
    """
    typed = place.selectbox(
        show.label(title),
        _ROUND_FIGURES,
        None,
        placeholder=hint,
        accept_new_options=True,
        label_visibility="collapsed",
        **persistence,
    )
    with show_user_errors():
        if typed is not None and (figure := in_unit(typed, "", title)) < 0:
            raise UserError(f"{title} cannot be negative.", code="negative_factor")
        return None if typed is None else figure
    return None
