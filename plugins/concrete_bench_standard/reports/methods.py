"""A methods paragraph for each data set, from what was really run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from concrete_bench import Comparison, Item, Text


def items(comparisons: Sequence[Comparison]) -> Iterator[Item]:
    for title, grouped in groupby(comparisons, key=lambda comparison: comparison.data_title):
        group = list(grouped)
        sentences = [_data(group[0]), *map(_split, group), *_tuning(group), _software(group)]
        yield Text(f"Methods for {title}", " ".join(sentences))
    if comparisons:
        yield Text(
            "How models are compared",
            "Scores are pooled over the held-out rows. Intervals are 95% bootstrap-t intervals "
            "from 2,000 resamples of whole mixes, or of whole studies where those were held out. "
            "Models are compared by a paired sign-flip test on each mix's squared error, corrected "
            "for all pairs by the largest statistic. Both take the fitted models as given: they "
            "allow for the choice of test mixes, not for that of training mixes."
            + " Over repeats, each mix's squared error is averaged first."
            * any(c.is_repeated for c in comparisons),
        )


def _data(comparison: Comparison) -> str:
    data = comparison.data
    source = f" ({data.citation})" if data.citation else ""
    age = "" if data.tested_age is None else f" at {data.tested_age:g} days"
    specimen = f" on {data.specimen} specimens" if data.specimen else ""
    return (
        f"The data set {data.name}{source} has {len(data):,} "
        f"{'SIMULATED' if data.simulated else 'measured'} rows of {data.mix_count:,} mixes. "
        f"The target is {data.label(data.target)}{age}{specimen}, and the inputs are "
        f"{', '.join(data.X)}."
    )


def _split(comparison: Comparison) -> str:
    first = comparison.results[0]
    folds, tested = first.predictions["fold"].nunique(), len(first.predictions)
    shape = f"{folds} folds" if folds > 1 else f"one split with {tested:,} test rows"
    share = comparison.seen_mix_share
    overlap = f"{share:.0%} of the test rows" if share else "no test row"
    models = ", ".join(sorted({result.spec.model.name for result in comparison.results}))
    seeds = sorted({run.spec.seeds[0] for run in comparison.runs})
    seeded = f"{'repeated with seeds' if len(seeds) > 1 else 'seed'} {', '.join(map(str, seeds))}"
    means = " Scores are means over runs that differ only in their seeds." * comparison.is_repeated
    later = (
        " Each test batch was cast after all its training rows." * comparison.tests_later_batches
    )
    return (
        f"Under {first.spec.validator.name} validation ({shape}, {seeded}), in which {overlap} had "
        f"a mix that training also held, these models were tested: {models}.{later}{means}"
    )


def _tuning(comparisons: Sequence[Comparison]) -> list[str]:
    tuned: dict[tuple[int, int], set[str]] = {}
    for spec in (result.spec for c in comparisons for result in c.results if result.spec.searched):
        tuned.setdefault((spec.tuning.trials, spec.tuning.folds), set()).add(spec.model.name)
    return [
        f"Tuned runs of {', '.join(sorted(names))} used {trials} trials of Optuna's TPE sampler "
        f"within the training rows of each fold, scored on up to {folds} inner folds that were "
        "grouped like the outer ones."
        for (trials, folds), names in tuned.items()
    ] or ["No model was tuned."]


def _software(comparisons: Sequence[Comparison]) -> str:
    used = {pair for c in comparisons for r in c.results for pair in r.request.versions.items()}
    named = [
        f"{name} {version}" for name, version in sorted(used) if not name.startswith("source.")
    ]
    return f"Software: {', '.join(named)}."
