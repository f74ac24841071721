"""The data check: what a researcher should know before trusting any score."""

from __future__ import annotations

from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from concrete_bench import columns
from concrete_bench.concrete import physics
from concrete_bench.concrete.ingredient import AGGREGATE, GROUPS
from concrete_bench.concrete.relation_search import slips
from concrete_bench.concrete.specimens import are_unlike
from concrete_bench.core.data.rows import Data
from concrete_bench.notes import CAUTION, Note

MIN_ROWS_PER_INPUT = 5
_FENCE = 5
# Of the mean. Specimens of one batch are allowed to differ more than copies of one result.
_CONFLICT_SHARE, _REPLICATE_SHARE = 0.1, 0.35
_LEAK_CORRELATION = 0.98


def check_data(data: Data) -> list[Note]:
    """Return the size of the data, the reader's notes and everything suspicious."""
    size = f"{len(data)} rows, {data.mix_count} mixes, {data.X.shape[1]} inputs"
    mean = f"mean {data.target} {data.y.mean():.4f} {data.unit}".rstrip()
    findings = [Note(f"{size}; {mean}", "size"), *_what_was_tested(data)]
    findings += cautions(data)
    findings += [note for note in data.notes if note.code != CAUTION]
    if data.simulated:
        findings.append(Note("These rows are SIMULATED, not measured", "simulated"))
    return (
        findings
        + _batch(data)
        + _relations(data)
        + _repeats(data)
        + _odd_values(data)
        + _odd_inputs(data)
    )


def data_check_text(data: Data) -> str:
    return "".join(f"{finding.with_every_line()}\n" for finding in check_data(data))


def collinear_groups(X: pd.DataFrame) -> list[list[str]]:
    """Group the inputs that are exact linear functions of one another."""
    numeric = X.select_dtypes("number")
    numeric = numeric.loc[:, numeric.nunique() > 1]
    if not 1 < numeric.shape[1] < len(numeric):
        return []
    from scipy.sparse.csgraph import connected_components

    standard = ((numeric - numeric.mean()) / numeric.std()).fillna(0).to_numpy()
    strengths, directions = np.linalg.eigh(standard.T @ standard / len(standard))
    null = directions[:, strengths < 1e-11]
    count, labels = connected_components(np.abs(null @ null.T) > 1e-6, directed=False)
    groups = [list(numeric.columns[labels == label]) for label in range(count)]
    return [group for group in groups if len(group) > 1]


def _what_was_tested(data: Data) -> list[Note]:
    age = "" if data.tested_age is None else f"at {data.tested_age:g} days"
    specimen = f"on {data.specimen} specimens" if data.specimen else ""
    facts = " ".join(filter(None, [age, specimen]))
    return [Note(f"Every result is {facts}", "specimens")] if facts else []


def _batch(data: Data) -> list[Note]:
    """Say what the rows weigh out to, or what is lacking for that."""
    batching = data.batching
    if not batching.ingredients:
        return []
    if cause := physics.lacking(batching, data.X):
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
        findings += _at(data, is_odd, "impossible", message)
    worked_out = {relation.name for relation in data.description.relations.derived}
    for statement in (s for s in batching.statements if s.name not in worked_out):
        message = f"In {{n}} row(s), '{statement.name}' is not what the amounts give"
        findings += _at(data, physics.disagreeing(batch, statement), "slips", message)
    return findings


def _relations(data: Data) -> list[Note]:
    findings = []
    for relation in data.description.relations.every:
        findings.append(Note(f"In these mixes, {relation}", "relation"))
        findings += _at(data, slips(relation, data.X), "slips", f"{{n}} row(s) break {relation}")
    return findings


def _repeats(data: Data) -> list[Note]:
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
        sizes = f"{count.min()}" + f" to {count.max()}" * int(count.max() > count.min())
        deviation = np.sqrt(strengths.var()[is_replicated].mean())
        message = (
            f"{len(count)} tests have {sizes} replicate specimens, with an SD of {deviation:.3g}"
        )
        repeats = [Note(f"{message} {data.unit}".rstrip(), "replicates")]
    else:
        message = "{n} row(s) are exact duplicates of earlier ones"
        repeats = _at(data, is_duplicate, "duplicates", message)
    share = _REPLICATE_SHARE if has_replicates else _CONFLICT_SHARE
    conflicts = gap > share * strengths.transform("mean").abs()
    return [
        *repeats,
        *_at(data, is_copy, "rounded_copies", "{n} row(s) are rounded copies of earlier ones"),
        *_at(data, conflicts, "conflicts", "{n} rows have equal inputs but conflicting strengths"),
    ]


def _odd_values(data: Data) -> list[Note]:
    numeric, findings = data.numeric, []
    measured, batching = data.target_property, data.batching
    if np.isfinite(most := measured.greatest(data.unit)):
        is_strength = data.unit == columns.STRENGTH_UNIT
        impossible = (data.y.abs() > most) | ((data.y <= 0) & is_strength)
        what = "strength: 0, or" if is_strength else f"{measured.title}:"
        message = f"{{n}} row(s) have an impossible {what} over {most:g} {data.unit}"
        findings += _at(data, impossible, "impossible", message)
    for name, values in numeric.items():
        if name in columns.POSITIVE:
            findings += _at(
                data, values <= 0, "impossible", f"'{name}' is 0 or less in {{n}} row(s)"
            )
        elif name in batching:
            findings += _at(data, values < 0, "impossible", f"'{name}' is negative in {{n}} row(s)")
    for name, values in [*numeric.items(), (data.target, data.y)]:
        # Optional ingredients are mostly 0, and ages are spaced by ratios.
        used = values.where(values != 0)
        used = np.log(used.where(used > 0)) if name == columns.AGE else used
        low, high = used.quantile([0.1, 0.9])
        reach = _FENCE * (high - low) / 2
        if reach > 0:
            is_far = (used < low - reach) | (used > high + reach)
            findings += _at(data, is_far, "outliers", f"'{name}' is outlying in {{n}} row(s)")
    return findings


def _odd_inputs(data: Data) -> list[Note]:
    findings = []
    if constant := list(data.X.columns[data.X.nunique() < 2]):
        findings.append(Note(f"Constant inputs: {', '.join(constant)}", "constant"))
    for group in collinear_groups(data.X):
        findings.append(Note(f"Perfectly collinear inputs: {', '.join(group)}", "collinear"))
    with np.errstate(all="ignore"):
        varied = data.numeric.drop(columns=constant, errors="ignore")
        correlations = varied.loc[:, varied.count() > 9].corrwith(data.y).abs()
    for name, r in correlations[correlations > _LEAK_CORRELATION].items():
        message = f"'{name}' all but equals the target (r = {r:.3f}) and may leak it"
        findings.append(Note(message, "leak"))
    if (ratio := len(data) / data.X.shape[1]) <= MIN_ROWS_PER_INPUT:
        message = f"Too few rows: {ratio:.1f} an input, where over {MIN_ROWS_PER_INPUT} are advised"
        findings.append(Note(message, "few_rows"))
    return findings


def _at(data: Data, rows: NDArray[np.bool_], topic: str, message: str) -> list[Note]:
    lines = data.lines[np.asarray(rows)]
    # Rows stacked from one line count separately.
    return Note.for_lines(lines, topic, message.replace("{n}", str(len(lines)), 1))


def cautions(data: Data) -> list[Note]:
    """Return what must be said of a data set wherever its scores appear."""
    found = data.noted_cautions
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
