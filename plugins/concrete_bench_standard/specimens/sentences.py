"""What the specimens show, in a few sentences that open the report."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from concrete_bench import Comparison, Item, Text
from concrete_bench.columns import STANDARD_AGE
from concrete_bench_standard.reports.verdict import FEW_MIXES
from concrete_bench_standard.reports.words import listed
from concrete_bench_standard.specimens.study import Group, SmallStudy, small_study

_MOST_SERIES = 4
_MOST_EXCEPTIONS = 6


def items(comparisons: Sequence[Comparison]) -> Iterator[Item]:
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
    series: dict[tuple[str, str], list[Group]] = {}
    for group in study.compared:
        key = study.controls.of[group.mix], group.conditions.setting
        series.setdefault(key, []).append(group)
    # Invented numbers deserve no more of the first screen than an example.
    most = 1 if study.data.simulated else _MOST_SERIES
    found = [_of_series(study, key[0], groups) for key, groups in list(series.items())[:most]]
    found = found or [_range_of_means(study)]
    if study.data.simulated:
        found[0] = f"These rows are SIMULATED, and say nothing about real concrete. {found[0]}"
    notes = [
        "The table of changes has the other series and conditions." * (len(series) > most),
        about_controls(study),
        "No other mix was tested at the same age and under the same conditions."
        * bool(study.controls.names and not series),
        about_untested(study),
    ]
    directions = {group.direction for group in study.compared} - {None}
    if directions:
        notes.append(
            "This is Dunnett's test at 5%, at each age."
            + " A mix that is not distinguishable may still differ." * (0 in directions)
            + " Specimens of one batch show the scatter of testing, not that from batch to batch, "
            "so a second batch may give another answer."
        )
    return [*found, " ".join(filter(None, notes))]


def _nearest_to_standard(groups: Sequence[Group]) -> list[Group]:
    ages = {group.conditions.age for group in groups}
    known = [age for age in ages if age is not None]
    chosen = min(known, key=lambda age: (abs(age - STANDARD_AGE), -age), default=None)
    return [group for group in groups if group.conditions.age == chosen]


def _opening(group: Group) -> str:
    setting, age = group.conditions
    start = "In these tests" if age is None else f"At {days(age)}"
    return f"{start} ({setting})" if setting else start


def _ages(ages: list[float]) -> str:
    return days(ages[0]) if len(ages) == 1 else f"{listed(f'{age:g}' for age in ages)} days"


def _amount(study: SmallStudy, value: float) -> str:
    return f"{value:.{study.decimals}f} {study.data.unit}".strip()


def _with_change(study: SmallStudy, group: Group) -> str:
    if group.percent is None:
        return f"{group.mix} ({signed(group.change or 0, study.decimals)})"
    return f"{group.mix} ({signed(group.percent, 0 if abs(group.percent) >= 1 else 1)}%)"


def _of_series(study: SmallStudy, control: str, groups: list[Group]) -> str:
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
            clauses.append(clause + against * (not clauses or not direction))
    if untested := [_with_change(study, g) for g in main if g.direction is None]:
        clauses.append(
            f"{listed(untested)} could not be tested"
            if clauses
            else f"the changes from {reference} are, with no test: {listed(untested)}"
        )
    return f"{_opening(main[0])}, {'; '.join(clauses)}. {_other_ages(study, main, groups)}".strip()


def _other_ages(study: SmallStudy, main: list[Group], groups: list[Group]) -> str:
    is_tested = any(group.direction is not None for group in main)

    def finding(group: Group) -> int | None:
        change = group.change or 0
        return group.direction if is_tested else (change > 0) - (change < 0)

    expected = {group.mix: finding(group) for group in main if finding(group) is not None}
    by_age: dict[float, list[Group]] = {}
    for group in groups:
        age = group.conditions.age
        if age is not None and group not in main and group.mix in expected:
            by_age.setdefault(age, []).extend([group] * (finding(group) is not None))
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
    if sum(map(len, exceptions.values())) > _MOST_EXCEPTIONS:
        return " ".join([*said, f"At {_ages(list(exceptions))}, several findings differ."])
    words = study.words if is_tested else {1: "higher", -1: "lower", 0: "equal"}
    ages_by_finding: dict[str, list[float]] = {}
    for age, found in exceptions.items():
        clauses = [
            f"{listed(mixes)} {'is' if len(mixes) == 1 else 'are'} {word}"
            for direction, word in words.items()
            if (mixes := [group.mix for group in found if finding(group) == direction])
        ]
        rest = "; the rest agree" * (len(found) < len(by_age[age]))
        ages_by_finding.setdefault(", and ".join(clauses) + rest, []).append(age)
    for place, (clause, ages) in enumerate(ages_by_finding.items()):
        said.append(f"At {_ages(ages)}, {'however, ' * (place == 0)}{clause}.")
    return " ".join(said)


def _range_of_means(study: SmallStudy) -> str:
    first = [group for group in study.groups if group.conditions.setting == study.settings[0]]
    main = sorted(_nearest_to_standard(first), key=lambda group: group.mean)
    low, high = (f"{_amount(study, group.mean)} ({group.mix})" for group in (main[0], main[-1]))
    span = f"the means run from {low} to {high}" if len(main) > 1 else f"the only mean is {low}"
    return f"{_opening(main[0])}, {span}."


def days(age: float | None) -> str:
    return "Age not given" if age is None else f"{age:g} day{'s' * (age != 1)}"


def signed(number: float, decimals: int) -> str:
    return f"{round(number, decimals) + 0.0:+.{decimals}f}".replace("-", "−")


def about_controls(study: SmallStudy) -> str:
    """Say which mixes were taken for controls and why, so that a reader can disagree."""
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
    """Say why some changes have no test, if any have none."""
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


def about_strays(study: SmallStudy) -> str:
    """Name the means that their specimens do not bear out."""
    lines = sorted({beside.line for beside in study.data.in_file.specimens if not beside.values})
    if not lines or all(group.are_specimens for group in study.groups):
        return ""
    return (
        f"On line{'s' * (len(lines) > 1)} {listed(map(str, lines))}, a mean has no specimens or is "
        "not their average, and stands alone."
    )
