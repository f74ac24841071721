"""The data check: what a researcher should know before trusting any score."""

from __future__ import annotations

from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from concrete_bench import columns
from concrete_bench.concrete import physics
from concrete_bench.concrete.ingredient import AGGREGATE, GROUPS
from concrete_bench.concrete.relation_search import breaks_relation
from concrete_bench.concrete.specimens import are_unlike
from concrete_bench.core.data.filled_in.findings import filled_in_notes
from concrete_bench.core.data.production import find_changes
from concrete_bench.core.data.rows import Data
from concrete_bench.notes import CAUTION, Note

MIN_ROWS_PER_INPUT = 5
# An outlier is this many half-spans of the 10th to 90th percentiles beyond either of them.
_OUTLIER_FENCE = 5
# The range that results with equal inputs may have, as a share of their mean. Specimens of one
# batch are allowed to differ more than copies of one result.
_CONFLICT_SHARE, _REPLICATE_SHARE = 0.1, 0.35
_LEAK_CORRELATION = 0.98


def check_data(data: Data) -> list[Note]:
    """Return the size of the data, the reader's notes and everything suspicious."""
    size = f"{len(data)} rows, {data.mix_count} mixes, {data.X.shape[1]} inputs"
    mean = f"mean {data.target} {data.y.mean():.4f} {data.unit}".rstrip()
    findings = [change.note(data) for change in find_changes(data, np.flatnonzero(~data.held_out))]
    findings += [Note(f"{size}; {mean}", "size"), *_specimen_notes(data)]
    findings += cautions(data)
    findings += [note for note in data.notes if note.code != CAUTION]
    if data.simulated:
        findings.append(Note("These rows are SIMULATED, not measured", "simulated"))
    return (
        findings
        + _batch_notes(data)
        + _relation_notes(data)
        + _duplicate_notes(data)
        + _value_notes(data)
        + _input_notes(data)
    )


def data_check_text(data: Data) -> str:
    """Return the data check as text, a finding to a line, with every line number."""
    return "".join(f"{finding.with_every_line()}\n" for finding in check_data(data))


def cautions(data: Data) -> list[Note]:
    """Return the warnings about a data set that must be shown wherever its scores are."""
    found = data.noted_cautions + filled_in_notes(data)
    is_strength = data.unit == columns.STRENGTH_UNIT
    if is_strength and columns.AGE not in data.X and data.tested_age is None:
        found.append(
            Note(
                "The table has no age. If another input holds it, each age counts as a mix of its "
                "own, and scores by mix are too good",
                CAUTION,
            )
        )
    if any(are_unlike(*pair) for pair in combinations(data.specimens, 2)):
        found.append(
            Note(
                "Unlike specimens are scored together, unconverted: "
                f"{', '.join(data.specimens)}. Only the input "
                f"'{columns.SPECIMEN}' tells them apart",
                CAUTION,
            )
        )
    return found


def collinear_groups(X: pd.DataFrame) -> list[list[str]]:
    """Return the groups of inputs that are exact linear functions of one another."""
    numeric = X.select_dtypes("number")
    numeric = numeric.loc[:, numeric.nunique() > 1]
    if not 1 < numeric.shape[1] < len(numeric):
        return []
    from scipy.sparse.csgraph import connected_components

    standard = ((numeric - numeric.mean()) / numeric.std()).fillna(0).to_numpy()
    eigenvalues, eigenvectors = np.linalg.eigh(standard.T @ standard / len(standard))
    null = eigenvectors[:, eigenvalues < 1e-11]
    count, labels = connected_components(np.abs(null @ null.T) > 1e-6, directed=False)
    groups = [list(numeric.columns[labels == label]) for label in range(count)]
    return [group for group in groups if len(group) > 1]


def _specimen_notes(data: Data) -> list[Note]:
    """Return a note on the age and the specimen that all rows share, if either is known."""
    age = "" if data.tested_age is None else f"at {data.tested_age:g} days"
    specimen = f"on {data.specimen} specimens" if data.specimen else ""
    facts = " ".join(filter(None, [age, specimen]))
    return [Note(f"Every result is {facts}", "specimens")] if facts else []


def _batch_notes(data: Data) -> list[Note]:
    """Return notes on the typical batch and on rows that do not add up, or on what is lacking."""
    batching = data.batching
    if not batching.ingredients:
        return []
    if cause := physics.why_incomplete(batching, data.X):
        return [Note(f"No mix can be designed from this table, as {cause}", "batch")]
    batch, typical = batching.complete(data.X), physics.typical
    facts = [] if batching.is_of_paste else [f"{typical(batch.binder):.0f} kg/m³ of binder"]
    if batching.names("activator"):
        facts.append(f"a liquid/binder ratio of {typical(batch.liquid_binder):.2f}")
    else:
        facts.append(f"a w/b of {typical(batch.water_binder):.2f}")
    if batching.is_relative:
        facts.append("only proportions, which are scaled to a cubic metre")
    else:
        is_whole = bool(batching.names(AGGREGATE))
        facts.append(
            f"{typical(batch.volume):.0f} litres" + ("" if is_whole else " with no aggregate")
        )
    summary = f"A typical mix has {', '.join(facts)}"
    if not batching.is_relative and typical(batch.volume) > physics.CLOSED_VOLUME[1]:
        summary += ". That is more than a cubic metre: check how each column is read"
    findings = [Note(summary, "batch")]
    if all(map(batching.names, GROUPS[AGGREGATE])):
        is_odd = (batch.volume < physics.LEAST_VOLUME) | (batch.volume > physics.MOST_VOLUME)
        message = "The ingredients of {n} row(s) do not add up to a cubic metre: check units"
        findings += _note_on_rows(data, is_odd, "impossible", message)
    worked_out = {relation.name for relation in data.description.relations.derived}
    for statement in (s for s in batching.statements if s.name not in worked_out):
        message = f"In {{n}} row(s), '{statement.name}' is not what the amounts give"
        findings += _note_on_rows(data, physics.disagreeing(batch, statement), "slips", message)
    return findings


def _relation_notes(data: Data) -> list[Note]:
    """Return a note on each exact relation between inputs, and on the rows that break it."""
    findings = []
    for relation in data.description.relations.every:
        findings.append(Note(f"In these mixes, {relation}", "relation"))
        findings += _note_on_rows(
            data, breaks_relation(relation, data.X), "slips", f"{{n}} row(s) break {relation}"
        )
    return findings


def _duplicate_notes(data: Data) -> list[Note]:
    """Return notes on replicates, duplicates, rounded copies and conflicting results."""
    same_inputs = pd.util.hash_pandas_object(data.X, index=False)
    is_duplicate = pd.DataFrame({"X": same_inputs, "y": data.y}).duplicated()
    # A copy keeps the mix, the conditions and nearly the strength, with other decimals.
    tests = data.X[[name for name in data.conditions if name in data.X]]
    tests = tests.set_axis(range(tests.shape[1]), axis=1).assign(mix=data.mix, y=data.y.round(1))
    is_copy = tests.duplicated() & ~same_inputs.duplicated()
    strengths = data.y.groupby(same_inputs)
    gap = strengths.transform("max") - strengths.transform("min")
    # Where a test usually has several different results, they are specimens of one batch.
    is_replicated = strengths.nunique() > 1
    if has_replicates := is_replicated.mean() > 0.5:
        count = strengths.size()[is_replicated]
        fewest, most = count.min(), count.max()
        sizes = f"{fewest} to {most}" if most > fewest else f"{fewest}"
        deviation = np.sqrt(strengths.var()[is_replicated].mean())
        message = (
            f"{len(count)} tests have {sizes} replicate specimens, with an SD of {deviation:.3g}"
        )
        repeats = [Note(f"{message} {data.unit}".rstrip(), "replicates")]
    else:
        message = "{n} row(s) are exact duplicates of earlier ones"
        repeats = _note_on_rows(data, is_duplicate, "duplicates", message)
    share = _REPLICATE_SHARE if has_replicates else _CONFLICT_SHARE
    conflicts = gap > share * strengths.transform("mean").abs()
    return [
        *repeats,
        *_note_on_rows(
            data, is_copy, "rounded_copies", "{n} row(s) are rounded copies of earlier ones"
        ),
        *_note_on_rows(
            data, conflicts, "conflicts", "{n} rows have equal inputs but conflicting strengths"
        ),
    ]


def _value_notes(data: Data) -> list[Note]:
    """Return notes on impossible values and outliers."""
    numeric, findings = data.numeric, []
    measured, batching = data.target_property, data.batching
    if np.isfinite(most := measured.greatest(data.unit)):
        is_strength = data.unit == columns.STRENGTH_UNIT
        impossible = (data.y.abs() > most) | ((data.y <= 0) & is_strength)
        what = "strength: 0, or" if is_strength else f"{measured.title}:"
        message = f"{{n}} row(s) have an impossible {what} over {most:g} {data.unit}"
        findings += _note_on_rows(data, impossible, "impossible", message)
    for name, values in numeric.items():
        if name in columns.POSITIVE:
            findings += _note_on_rows(
                data, values <= 0, "impossible", f"'{name}' is 0 or less in {{n}} row(s)"
            )
        elif name in batching:
            findings += _note_on_rows(
                data, values < 0, "impossible", f"'{name}' is negative in {{n}} row(s)"
            )
    for name, values in [*numeric.items(), (data.target, data.y)]:
        # Optional ingredients are mostly 0, and ages are spaced by ratios.
        used = values.where(values != 0)
        used = np.log(used.where(used > 0)) if name == columns.AGE else used
        low, high = used.quantile([0.1, 0.9])
        reach = _OUTLIER_FENCE * (high - low) / 2
        if reach > 0:
            is_far = (used < low - reach) | (used > high + reach)
            findings += _note_on_rows(
                data, is_far, "outliers", f"'{name}' is outlying in {{n}} row(s)"
            )
    return findings


def _input_notes(data: Data) -> list[Note]:
    """Return notes on constant, collinear and leaking inputs, and on too few rows per input."""
    findings = []
    if constant := list(data.X.columns[data.X.nunique() < 2]):
        findings.append(Note(f"Constant inputs: {', '.join(constant)}", "constant"))
    for group in collinear_groups(data.X):
        findings.append(Note(f"Perfectly collinear inputs: {', '.join(group)}", "collinear"))
    with np.errstate(all="ignore"):
        varied = data.numeric.drop(columns=constant, errors="ignore")
        correlations = varied.loc[:, varied.count() > 9].corrwith(data.y)
    for name, r in correlations[correlations.abs() > _LEAK_CORRELATION].items():
        message = f"'{name}' follows the target almost exactly (r = {r:.3f}) and may leak it"
        findings.append(Note(message, "leak"))
    if (ratio := len(data) / data.X.shape[1]) <= MIN_ROWS_PER_INPUT:
        message = (
            f"Too few rows: {ratio:.1f} per input, where over {MIN_ROWS_PER_INPUT} are advised"
        )
        findings.append(Note(message, "few_rows"))
    return findings


def _note_on_rows(data: Data, rows: NDArray[np.bool_], code: str, message: str) -> list[Note]:
    """Return a note on the lines of the marked rows, if any. ``{n}`` stands for their count."""
    lines = data.lines[np.asarray(rows)]
    # Rows stacked from one line count separately.
    return Note.for_lines(lines, code, message.replace("{n}", str(len(lines)), 1))
