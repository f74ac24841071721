"""The means of a small study's mixes and their changes from the control, as tables and a figure."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING

import pandas as pd

from concrete_bench import PALETTE, Data, Figure, Item, Table, p_text
from concrete_bench.columns import AGE
from concrete_bench_standard.reports.axes import GREY, MARKERS
from concrete_bench_standard.reports.words import with_unit
from concrete_bench_standard.specimens.sentences import (
    about_controls,
    about_unmatched_means,
    about_untested,
    days,
    signed,
)
from concrete_bench_standard.specimens.study import SmallStudy, SpecimenGroup, small_study

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure as Page


_MAX_INPUTS_BESIDE_MEANS, _MAX_ROWS_IN_VIEW = 3, 36
_TEST = (
    "Dunnett's two-sided test of several mixes against one control (Dunnett, J. Am. Stat. Assoc. "
    "50, 1096–1121, 1955), at each age apart. It pools the scatter of the mixes, and its intervals "
    "and p allow for their number, but not for the number of ages."
)

_WIDTH, _PANEL_HEIGHT = 6.5, 2.4
# More would not fit on a printed page.
_MAX_PANELS = 4
_LETTERS_ACROSS, _INCHES_PER_SLANTED_LETTER = 80, 0.04


def items(data: Data) -> Iterator[Item]:
    """Yield a small study's tables and figures of means and changes; nothing for other data."""
    if (study := small_study(data)) is None:
        return
    differing = _differing_inputs(study)
    yield _means(study, differing.iloc[:, :_MAX_INPUTS_BESIDE_MEANS], differing.shape[1])
    yield from _means_figures(study)
    if study.compared:
        yield _changes(study)
    if differing.shape[1] > _MAX_INPUTS_BESIDE_MEANS:
        frame = differing.rename_axis("Mix").reset_index()
        yield Table("mixes", "What differs between the mixes", frame, detail=True)
    if any(group.has_scatter for group in study.groups):
        yield _specimens(study)


def _differing_inputs(study: SmallStudy) -> pd.DataFrame:
    """Return the inputs that differ between the mixes.

    The additions come first, since they are what the study is about.
    """
    recipes = study.recipes
    names = [n for n in recipes if recipes[n].nunique(dropna=False) > 1]
    names.sort(key=lambda name: name not in study.controls.additions)
    shown = recipes[names].astype(object).where(recipes[names].notna(), None)
    return shown.rename(columns=study.data.display_label)


def _row_start(study: SmallStudy, group: SpecimenGroup) -> dict[str, object]:
    """Return the cells that identify a group in a table: its conditions, age and mix."""
    setting, age = group.conditions
    row: dict[str, object] = {"Conditions": setting} if setting else {}
    if study.ages != [None]:
        row[study.data.display_name(AGE) + " (days)"] = age
    return row | {"Mix": group.mix}


def _means(study: SmallStudy, inputs: pd.DataFrame, differing: int) -> Table:
    """Return the table of mean ± SD by mix and age, beside some of the ``differing`` inputs."""
    counts = {len(group.values) for group in study.groups if group.has_scatter}
    headers = {
        a: with_unit("Mean" if study.ages == [None] else days(a), study.data) for a in study.ages
    }
    cells: dict[tuple[str, str], dict[str, str]] = {}
    for group in study.groups:
        text = f"{group.mean:.{study.decimals}f}"
        if group.sd is not None:
            text += f" ± {group.sd:.{study.decimals}f}"
            if len(counts) > 1:
                text += f" ({len(group.values)})"
        setting, age = group.conditions
        cells.setdefault((setting, group.mix), {})[headers[age]] = text
    rows = [
        ({"Conditions": setting} if setting else {})
        | {"Mix": mix}
        | inputs.loc[mix].to_dict()
        | {header: cells[setting, mix].get(header) for header in headers.values()}
        for setting in study.settings
        for mix in study.recipes.index
        if (setting, mix) in cells
    ]
    what = "One value for each mix and age, so there is no SD."
    if counts:
        number = f"{min(counts)} specimens" if len(counts) == 1 else "the specimens (their number)"
        what = f"Mean ± sample standard deviation of {number}."
    notes = [what, about_unmatched_means(study)]
    if differing > inputs.shape[1]:
        notes.append(f"{differing - inputs.shape[1]} more input(s) differ.")
    if not study.compared:
        notes.append(about_controls(study))
    title = f"{study.data.display_name(study.data.target)} of each mix"
    return Table(
        "mix_means", title, pd.DataFrame(rows, dtype=object), " ".join(filter(None, notes))
    )


def _changes(study: SmallStudy) -> Table:
    """Return the table of each group's change from its control, with any test results."""
    is_tested = any(group.difference for group in study.compared)
    rows, decimals = [], study.decimals
    for group in study.compared:
        row, test = _row_start(study, group), group.difference
        if len(study.controls.names) > 1:
            row["Control"] = study.controls.of[group.mix]
        row[with_unit("Change", study.data)] = round(group.change or 0, decimals)
        row["Relative change (%)"] = None if group.percent is None else round(group.percent, 1)
        if is_tested:
            interval = test and f"{signed(test.low, decimals)} to {signed(test.high, decimals)}"
            row[with_unit("95% interval", study.data)] = interval
            row["p"] = test and p_text(test.p)
            row["Finding"] = "no test" if group.direction is None else study.words[group.direction]
        rows.append(row)
    notes = [about_controls(study), _TEST if is_tested else "", about_untested(study)]
    frame = pd.DataFrame(rows, dtype=object)
    caption, is_long = " ".join(filter(None, notes)), len(frame) > _MAX_ROWS_IN_VIEW
    return Table("changes", "Change from the control", frame, caption, detail=is_long)


def _specimens(study: SmallStudy) -> Table:
    """Return the table of each group's count, mean and SD as plain numbers."""
    rows = [
        _row_start(study, group)
        | {
            "Specimens": len(group.values) if group.are_specimens else None,
            with_unit("Mean", study.data): round(group.mean, study.decimals + 2),
            with_unit("SD", study.data): group.sd and round(group.sd, study.decimals + 2),
        }
        for group in study.groups
    ]
    caption = "The same means, as numbers for a spreadsheet."
    frame = pd.DataFrame(rows, dtype=object)
    return Table("specimens", "Means and standard deviations", frame, caption, detail=True)


def _means_figures(study: SmallStudy) -> Iterator[Figure]:
    """Yield the figure of means by mix and age, in several parts if there are many settings."""
    has_bars = any(group.has_scatter for group in study.groups)
    caption = "Bars are ± one standard deviation of the specimens." if has_bars else ""
    if study.compared:
        caption += " Dotted lines carry the control's means across."
    settings, mixes = study.settings, list(study.recipes.index)
    margins = 1.0 if _upright(mixes) else 0.8 + _INCHES_PER_SLANTED_LETTER * max(map(len, mixes))
    for first in range(0, len(settings), _MAX_PANELS):
        shown, part = settings[first : first + _MAX_PANELS], first // _MAX_PANELS + 1
        yield Figure(
            f"mix_means_{part}",
            "Means by mix and age" + (f", part {part}" if len(settings) > _MAX_PANELS else ""),
            partial(_draw, study, shown),
            caption.strip(),
            (_WIDTH, margins + (_PANEL_HEIGHT if len(shown) < 3 else 1.9) * len(shown)),
            detail=part > 1,
        )


def _upright(mixes: list[str]) -> list[str] | None:
    """Return the mixes' names wrapped to fit under their points, or None if they must slant."""
    room = _LETTERS_ACROSS // len(mixes)
    folded = [textwrap.wrap(mix, room, break_long_words=False) for mix in mixes]
    fit = all(len(lines) <= 3 and max(map(len, lines)) <= room for lines in folded)
    return ["\n".join(lines) for lines in folded] if fit else None


def _draw(study: SmallStudy, settings: list[str], page: Page) -> None:
    grid = page.subplots(len(settings), squeeze=False, sharex=True, sharey=True)[:, 0]
    for axes, setting in zip(grid, settings, strict=True):
        _draw_setting(study, setting, axes)
        axes.set_ylabel(textwrap.fill(study.data.display_label(study.data.target), 30))
    mixes = list(study.recipes.index)
    upright, slant = _upright(mixes), {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    grid[-1].set_xticks(range(len(mixes)), upright or mixes, **({} if upright else slant))
    grid[-1].set_xlim(-0.5, len(mixes) - 0.5)
    if study.ages != [None]:
        handles = {bar.get_label(): bar for axes in grid for bar in axes.containers}
        ordered = [handles[days(age)] for age in study.ages if days(age) in handles]
        page.legend(handles=ordered, loc="outside lower center", ncols=min(len(ordered), 6))


def _draw_setting(study: SmallStudy, setting: str, axes: Axes) -> None:
    """Plot one setting's means with error bars, and the controls' means as dotted lines."""
    places = {mix: place for place, mix in enumerate(study.recipes.index)}
    step = min(0.15, 0.7 / len(study.ages))
    for at, (age, colour, marker) in enumerate(zip(study.ages, cycle(PALETTE), cycle(MARKERS))):
        groups = [group for group in study.groups if group.conditions == (setting, age)]
        if not groups:
            continue
        shift = step * (at - (len(study.ages) - 1) / 2)
        axes.errorbar(
            [places[group.mix] + shift for group in groups],
            [group.mean for group in groups],
            [float("nan") if group.sd is None else group.sd for group in groups],
            fmt=marker,
            ms=4,
            lw=1,
            capsize=2.5,
            color=colour,
            label=days(age),
        )
        for group in groups:
            if control := study.controls.of.get(group.mix):
                mean = group.mean if control == group.mix else group.control_mean
                ends = [places[group.mix] - 0.5, places[group.mix] + 0.5]
                axes.plot(ends, [float("nan") if mean is None else mean] * 2, ":", c=colour, lw=0.8)
    axes.set_title(textwrap.fill(setting, _LETTERS_ACROSS), loc="left")
    axes.grid(axis="y", color=GREY, alpha=0.15, lw=0.5)
