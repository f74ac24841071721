"""The report's opening words: a paragraph for each way in which a data set was split."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

from concrete_bench import Comparison, Item, Repeats, Text, number_text, p_text
from concrete_bench_standard.reports.words import amount, full_name, listed

#: This many mixes, or fewer, are too few to rank models.
FEW_MIXES = 12
_CLEAR_P, _MAX_NAMED = 0.01, 3

#: A bias below this share of the RMSE is not reported, however significant it is.
_MIN_BIAS_SHARE = 0.25


def items(comparisons: Sequence[Comparison]) -> Iterator[Item]:
    """Yield each data set's verdict: the deciding comparison, the others, and any cautions."""
    if not comparisons:
        yield Text("Verdict", "There is no current, finished run.")
    for _, grouped in groupby(comparisons, key=lambda comparison: comparison.data_title):
        main, *others = group = list(grouped)
        for note in main.results[0].warnings:
            if note.code == "production_change":
                yield Text(f"A change in the results of {main.data.name}", note)
        yield Text(f"Verdict for {main.display_title}", _joined(_deciding(main, group)))
        if not main.has_leakage and main.best.label != main.ranking.index[0]:
            yield Text(
                "", f"The run for predictions is the safer choice: {main.remarks_for_readers[1]}"
            )
        for other in others:
            yield Text("", _joined(_further(main, other, group)))
        for caution in main.pooled[main.best.label].cautions:
            yield Text("", f"Note: {caution}")


def _joined(sentences: Iterator[str]) -> str:
    return " ".join(filter(None, sentences))


def _deciding(main: Comparison, group: Sequence[Comparison]) -> Iterator[str]:
    """Yield the sentences on the comparison that decides which run is best."""
    share, advice = main.seen_mix_share, "The validator by_mix tells which model is best for a"
    if main.has_leakage:
        yield (
            f"No run was tested on unseen mixes only: under {main.split_title}, {share:.0%} of the "
            f"test rows have their mix in training. {advice} new mix."
        )
    if _has_few_mixes(main):
        yield (
            f"{main.data.mix_count} mixes can show how the results follow the mix, but are too few "
            "to rank models: one more mix could change the order."
        )
    yield from _standing(main, group)
    if share and not main.has_leakage:
        yield (
            f"{share:.0%} of those rows are of a mix that had been cast before, so this is the "
            f"verdict for continued production. {advice} new mix."
        )


def _further(main: Comparison, other: Comparison, group: Sequence[Comparison]) -> Iterator[str]:
    """Yield the sentences on another comparison of the same data set, relative to ``main``."""
    if not set(main.runs).isdisjoint(other.runs):
        yield _other_repeats(main, other)
        return
    yield from _standing(other, group)
    yield _against_the_main(main, other)
    chosen = [c.labelled[c.best.label] for c in (main, other)]
    is_another = chosen[0].spec.model_digest != chosen[1].spec.model_digest
    if other.tests_later_batches and not main.tests_later_batches and is_another:
        yield f"To predict further batches, name the run {chosen[1].name}."


def _has_few_mixes(comparison: Comparison) -> bool:
    """Return whether there are too few mixes to rank models, unless later batches are tested."""
    return comparison.data.mix_count <= FEW_MIXES and not comparison.tests_later_batches


def _standing(comparison: Comparison, group: Sequence[Comparison]) -> Iterator[str]:
    """Yield the sentences on a comparison's winner, its margin, its rivals and its bias."""
    yield _winner(comparison, has_rivals_elsewhere=any(len(c.models) > 1 for c in group))
    if comparison is group[0]:
        yield _error_percentile(comparison)
    yield _margin(comparison)
    yield from comparison.remarks_for_readers[0]
    yield from _paired_test_findings(comparison)
    yield _bias_warning(comparison)


def _held_out_phrase(comparison: Comparison) -> str:
    """Return the opening phrase that says what kind of rows were held out."""
    if comparison.tests_later_batches:
        return "On batches that were cast after all its training rows"
    if comparison.has_leakage:
        return "On shuffled rows"
    if comparison.data.held_out.any():
        return "On another table's rows"
    if known := comparison.results[0].spec.validator.options.get("known"):
        return f"On studies of which it had seen only {known} of the mixes"
    is_by_group = comparison.unit_of_evidence == "group"
    return f"On {'studies' if is_by_group else 'mixes'} that it had never seen"


def _winner(comparison: Comparison, has_rivals_elsewhere: bool) -> str:
    """Return the sentence that names the first-ranked model, with its RMSE and interval."""
    best, data = comparison.ranking.iloc[0], comparison.data
    interval = f"95% interval {number_text(best['low'])} to {number_text(best['high'])}"
    if math.isnan(best["low"]):
        interval = "too few were tested for an interval"
    if len(comparison.models) == 1:
        claim = "has" if has_rivals_elsewhere else "is the only model run this way, with"
    elif comparison.best.label != best.name or _has_few_mixes(comparison):
        claim = "has the least error, with"
    else:
        claim = "is the best model, with"
    error = f"an RMSE of {amount(best['rmse'], data)} ({interval})"
    if (count := len(comparison.models[0].runs)) > 1:
        spread = f"SD {number_text(best['sd'])} over {count} repeats"
        error = f"a mean RMSE of {amount(best['rmse'], data)} ({spread}; {interval})"
    name = full_name(comparison, best.name)
    return f"{_held_out_phrase(comparison)} ({comparison.split_title}), {name} {claim} {error}."


def _margin(comparison: Comparison) -> str:
    """Return the sentence on the winner's margin over the runner-up, or "" if there is none."""
    errors = comparison.ranking["rmse"]
    if len(errors) < 2 or (margin := errors.iloc[1] - errors.iloc[0]) < 1e-9:
        return ""
    return (
        f"Its margin over the next, {comparison.display_names[errors.index[1]]}, is "
        f"{amount(margin, comparison.data)}, or {number_text(100 * margin / errors.iloc[1])}%."
    )


def _paired_test_findings(comparison: Comparison) -> Iterator[str]:
    """Yield the sentences on which models the paired test finds tied, probably or clearly worse."""
    names, others = comparison.display_names, comparison.ranking.iloc[1:].query("not erratic")
    tied, clear = others.query("tied"), others[others["p"] < _CLEAR_P]
    if len(tied):
        leader = names[comparison.ranking.index[0]]
        named = listed([names[label] for label in tied.index], most=_MAX_NAMED)
        yield f"These data cannot tell {leader} from {named}."
    if _has_few_mixes(comparison):
        if len(tied) < len(others):
            yield "The others did worse on these mixes."
        return
    if len(likely := others.drop(index=[*tied.index, *clear.index])):
        named = listed([names[label] for label in likely.index], most=_MAX_NAMED)
        p = " to ".join(dict.fromkeys(map(p_text, likely["p"].agg(["min", "max"]))))
        yield f"{named} {'is' if len(likely) == 1 else 'are'} probably worse (p = {p})."
    if len(clear):
        rest = "Every other model is" if len(clear) == len(others) else "The rest are"
        yield f"{rest} clearly worse (p < {_CLEAR_P})."


def _error_percentile(comparison: Comparison) -> str:
    """Return the sentence on the 90th percentile of the winner's absolute errors."""
    rows = comparison.models[0].predictions
    reach = (rows["predicted"] - rows["observed"]).abs().quantile(0.9)
    return f"Nine in ten of its errors are within ±{amount(reach, comparison.data)}."


def _other_repeats(main: Comparison, other: Comparison) -> str:
    """Return the sentence on ``other``, which ranks the same runs on more or fewer repeats."""
    counted, names = set(main.runs), other.display_names
    absent = [names[label] for label, m in other.pooled.items() if counted.isdisjoint(m.runs)]
    if absent:
        return f"Repeated less often, and so ranked under {other.split_title}: {listed(absent)}."
    return (
        f"Only the folds that all these models met count here; {listed([*names.values()])} also "
        f"ran under {other.split_title}."
    )


def _against_the_main(main: Comparison, other: Comparison) -> str:
    """Return the sentences on how each RMSE differs from that under the deciding validator."""
    there = {m.first.spec.model_digest: m.rmse for m in other.models}
    pairs = [
        (label, model.rmse, there[model.first.spec.model_digest])
        for label, model in main.pooled.items()
        if model.first.spec.model_digest in there and model.rmse > 1e-9
    ]
    seen = f"{other.seen_mix_share:.0%} of these test rows have their mix in training"
    if not pairs:
        return f"{seen}, so this does not hold for new mixes." if other.has_leakage else ""
    label, first, second = pairs[0]
    changes = [100 * (second / first - 1) for _, first, second in pairs]
    has_leakage = other.has_leakage and not main.has_leakage and second < first
    effect = "which flatters it by" if has_leakage else "a change of"
    text = (
        f"{main.display_names[label]} scores {number_text(second)} here instead of "
        f"{amount(first, main.data)} under {main.split_title}, {effect} "
        + (f"{-changes[0]:.0f}%" if has_leakage else f"{changes[0]:+.0f}%")
    )
    moves = " to ".join(dict.fromkeys(f"{change:+.0f}%" for change in (min(changes), max(changes))))
    if len(pairs) > 1:
        text += f" (the RMSE of all {len(pairs)} models moves by {moves})"
    return f"{seen}. {text}." if other.has_leakage else f"{text}."


def _bias_warning(comparison: Comparison) -> str:
    """Return a warning if the first-ranked run, or the one that ``best`` chooses, is biased."""
    biases = {label: _bias(model) for label, model in comparison.pooled.items()}
    leading = dict.fromkeys([comparison.ranking.index[0], comparison.best.label])
    if not (biased := [label for label in leading if biases[label]]):
        return ""
    claims = [
        f"{comparison.display_names[label]} {'over' if biases[label] > 0 else 'under'}predicts "
        f"these rows by {amount(abs(biases[label]), comparison.data)} on average"
        for label in biased
    ]
    alike = sum(bias * biases[biased[0]] > 0 for bias in biases.values())
    warning = f"Beware of bias: {listed(claims)}"
    if not alike == len(biases) > 1:
        return f"{warning}."
    warning += f", and all {alike} models err the same way."
    if comparison.data.held_out.any() or comparison.tests_later_batches:
        warning += " The test rows may differ in something that the inputs do not hold."
    return warning


def _bias(model: Repeats) -> float:
    """Return the mean error if it is noticeable and over two standard errors, else 0.

    The standard error is clustered by mix.
    """
    rows = model.predictions
    errors = rows["predicted"] - rows["observed"]
    bias = float(errors.mean())
    by_mix = (errors - bias).groupby(rows["mix"]).sum()
    count = len(by_mix)
    standard_error = math.sqrt((by_mix**2).sum() * count / max(count - 1, 1)) / len(errors)
    return bias if abs(bias) > max(2 * standard_error, _MIN_BIAS_SHARE * model.rmse, 1e-9) else 0.0
