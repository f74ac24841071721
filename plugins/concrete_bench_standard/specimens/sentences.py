"""What the specimens show, in a few sentences that open the report."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from concrete_bench import Comparison, Item, Text
from concrete_bench.columns import STANDARD_AGE
from concrete_bench_standard.reports.verdict import FEW_MIXES
from concrete_bench_standard.reports.words import listed
from concrete_bench_standard.specimens.study import SmallStudy, SpecimenGroup, small_study

_MAX_SERIES = 4
_MAX_EXCEPTIONS = 6


def items(comparisons: Sequence[Comparison]) -> Iterator[Item]:
    """Yield the paragraphs on the specimens of each data set that is a small study."""
    told = set()
    for comparison in comparisons:
        study = small_study(comparison.data) if comparison.data.mix_count <= FEW_MIXES else None
        # An external test makes another data set of the same specimens.
        if study is None or (identity := (study.data.target, study.groups)) in told:
            continue
        told.add(identity)
        first, *further = paragraphs(study)
        yield Text(f"What the specimens show for {comparison.display_title}", first)
        yield from (Text("", paragraph) for paragraph in further)


def paragraphs(study: SmallStudy) -> list[str]:
    """Return a paragraph of findings for each series, and then one of caveats."""
    series: dict[tuple[str, str], list[SpecimenGroup]] = {}
    for group in study.compared:
        key = study.controls.of[group.mix], group.conditions.setting
        series.setdefault(key, []).append(group)
    # Simulated results get one series only, as an example.
    most = 1 if study.data.simulated else _MAX_SERIES
    found = [_of_series(study, key[0], groups) for key, groups in list(series.items())[:most]]
    found = found or [_range_of_means(study)]
    if study.data.simulated:
        found[0] = f"These rows are SIMULATED, and say nothing about real concrete. {found[0]}"
    notes = []
    if len(series) > most:
        notes.append("The table of changes has the other series and conditions.")
    notes.append(about_controls(study))
    if study.controls.names and not series:
        notes.append("No other mix was tested at the same age and under the same conditions.")
    notes.append(about_untested(study))
    if directions := {group.direction for group in study.compared} - {None}:
        notes.append("This is Dunnett's test at 5%, at each age.")
        if 0 in directions:
            notes.append("A mix that is not distinguishable may still differ.")
        notes.append(
            "Specimens of one batch show the scatter of testing, not that from batch to batch, "
            "so a second batch may give another answer."
        )
    return [*found, " ".join(filter(None, notes))]


def _nearest_to_standard(groups: Sequence[SpecimenGroup]) -> list[SpecimenGroup]:
    """Return the groups whose age is nearest to 28 days, preferring the later of two."""
    ages = {group.conditions.age for group in groups}
    known = [age for age in ages if age is not None]
    chosen = min(known, key=lambda age: (abs(age - STANDARD_AGE), -age), default=None)
    return [group for group in groups if group.conditions.age == chosen]


def _opening(group: SpecimenGroup) -> str:
    """Return a sentence's opening phrase, such as "At 28 days (Curing: water)"."""
    setting, age = group.conditions
    start = "In these tests" if age is None else f"At {days(age)}"
    return f"{start} ({setting})" if setting else start


def _ages(ages: list[float]) -> str:
    """Format a list of ages, such as "7 and 28 days"."""
    return days(ages[0]) if len(ages) == 1 else f"{listed(f'{age:g}' for age in ages)} days"


def _amount(study: SmallStudy, value: float) -> str:
    """Format a result with the study's decimals and unit."""
    return f"{value:.{study.decimals}f} {study.data.unit}".strip()


def _with_change(study: SmallStudy, group: SpecimenGroup) -> str:
    """Return a mix's name with its change from the control, such as "FA10 (+5%)"."""
    if group.percent is None:
        return f"{group.mix} ({signed(group.change or 0, study.decimals)})"
    return f"{group.mix} ({signed(group.percent, 0 if abs(group.percent) >= 1 else 1)}%)"


def _of_series(study: SmallStudy, control: str, groups: list[SpecimenGroup]) -> str:
    """Return the paragraph on how the mixes of one series differ from their control."""
    main = _nearest_to_standard(groups)
    called = control if "control" in control.casefold() else f"the control {control}"
    reference = f"{called} ({_amount(study, main[0].control_mean or 0)})"
    clauses: list[str] = []
    for direction in (1, -1, 0):
        if mixes := [_with_change(study, g) for g in main if g.direction == direction]:
            link = "than" if direction else "from"
            against = f" {link} {'it' if direction == 0 and clauses else reference}"
            verb = "is" if len(mixes) == 1 else "are"
            clause = f"{listed(mixes)} {verb} {study.words[direction]}"
            clauses.append(clause if clauses and direction else clause + against)
    if untested := [_with_change(study, g) for g in main if g.direction is None]:
        clauses.append(
            f"{listed(untested)} could not be tested"
            if clauses
            else f"the changes from {reference} are, with no test: {listed(untested)}"
        )
    return f"{_opening(main[0])}, {'; '.join(clauses)}. {_other_ages(study, main, groups)}".strip()


def _other_ages(study: SmallStudy, main: list[SpecimenGroup], groups: list[SpecimenGroup]) -> str:
    """Return the sentences on whether the findings at other ages agree with those in ``main``."""
    is_tested = any(group.direction is not None for group in main)

    def finding(group: SpecimenGroup) -> int | None:
        change = group.change or 0
        return group.direction if is_tested else (change > 0) - (change < 0)

    expected = {group.mix: finding(group) for group in main if finding(group) is not None}
    by_age: dict[float, list[SpecimenGroup]] = {}
    for group in groups:
        age = group.conditions.age
        if age is not None and group not in main and group.mix in expected:
            at_age = by_age.setdefault(age, [])
            if finding(group) is not None:
                at_age.append(group)
    exceptions = {
        age: [group for group in found if finding(group) != expected[group.mix]]
        for age, found in by_age.items()
        if found
    }
    said = []
    if agreeing := [age for age, found in exceptions.items() if not found]:
        what = "The findings are" if is_tested else "The changes have"
        same = "the same" if is_tested else "the same signs"
        said.append(f"{what} {same} at {_ages(agreeing)}.")
    exceptions = {age: found for age, found in exceptions.items() if found}
    if sum(map(len, exceptions.values())) > _MAX_EXCEPTIONS:
        return " ".join([*said, f"At {_ages(list(exceptions))}, several findings differ."])
    words = study.words if is_tested else {1: "higher", -1: "lower", 0: "equal"}
    ages_by_finding: dict[str, list[float]] = {}
    for age, found in exceptions.items():
        clauses = [
            f"{listed(mixes)} {'is' if len(mixes) == 1 else 'are'} {word}"
            for direction, word in words.items()
            if (mixes := [group.mix for group in found if finding(group) == direction])
        ]
        rest = "; the rest agree" if len(found) < len(by_age[age]) else ""
        ages_by_finding.setdefault(", and ".join(clauses) + rest, []).append(age)
    for place, (clause, ages) in enumerate(ages_by_finding.items()):
        said.append(f"At {_ages(ages)}, {'however, ' if place == 0 else ''}{clause}.")
    return " ".join(said)


def _range_of_means(study: SmallStudy) -> str:
    """Return the sentence on the lowest and highest mean, for when no mix has a control."""
    first = [group for group in study.groups if group.conditions.setting == study.settings[0]]
    main = sorted(_nearest_to_standard(first), key=lambda group: group.mean)
    low, high = (f"{_amount(study, group.mean)} ({group.mix})" for group in (main[0], main[-1]))
    span = f"the means run from {low} to {high}" if len(main) > 1 else f"the only mean is {low}"
    return f"{_opening(main[0])}, {span}."


def days(age: float | None) -> str:
    """Format an age, such as "28 days"."""
    return "Age not given" if age is None else f"{age:g} day{'' if age == 1 else 's'}"


def signed(number: float, decimals: int) -> str:
    """Format a number with its sign, using a true minus sign."""
    return f"{round(number, decimals) + 0.0:+.{decimals}f}".replace("-", "−")


def about_controls(study: SmallStudy) -> str:
    """Return the sentences on which mixes were taken as controls and why, for a reader to check."""
    controls = study.controls
    if not controls.names:
        return (
            "No mix stands out as the control, so the means are given alone. To compare the others "
            "with one, put the word Control in its name."
        )
    one = len(controls.names) == 1
    why = f"going by {'its name' if one else 'their names'}"
    if not controls.are_named:
        names = [study.data.display_name(name) for name in controls.additions]
        # The same ash may be given both in % and in kg/m³.
        lacking = listed(dict.fromkeys(name.split(" (")[0] for name in names), "or")
        why = f"which {'has' if one else 'have'} no {lacking}"
    start = "The control is" if one else "Each series has its own control:"
    said = f"{start} {listed(controls.names)}, {why}."
    if alone := [mix for mix in study.recipes.index if mix not in controls.of]:
        said += f" No control matches {listed(alone, 'or')}."
    return said


def about_untested(study: SmallStudy) -> str:
    """Return the reason why some changes have no significance test, or "" if all have one."""
    untested = [group for group in study.compared if group.difference is None]
    if not untested:
        return ""
    if not any(group.has_scatter for group in study.groups):
        return (
            "The table has one value for each mix and age, a mean or a single specimen, so nothing "
            "shows the scatter and no change can be tested. Add each specimen's result for a test."
        )
    if not any(group.sd for group in study.groups):
        return "The specimens of each mix are all equal, like copies of a mean, so none is tested."
    return (
        f"{len(untested)} of {len(study.compared)} changes have no test, which needs two or more "
        "differing specimens of both the mix and the control."
    )


def about_unmatched_means(study: SmallStudy) -> str:
    """Return a sentence on the means that have no specimens or disagree with them, if any."""
    lines = sorted({beside.line for beside in study.data.in_file.specimens if not beside.values})
    if not lines or all(group.are_specimens for group in study.groups):
        return ""
    noun = "lines" if len(lines) > 1 else "line"
    return (
        f"On {noun} {listed(map(str, lines))}, a mean has no specimens or is "
        "not their average, and stands alone."
    )
