"""A methods paragraph for each data set, from what was really run, and its references."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from concrete_bench import Comparison, Item, Model, Text, display_name
from concrete_bench_standard.reports import words
from concrete_bench_standard.reports.words import listed


class _Bibliography:
    """Numbers each publication when it is first cited."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}

    def __call__(self, *publications: str) -> str:
        cited = [self.numbers.setdefault(p, len(self.numbers) + 1) for p in publications if p]
        return f" [{', '.join(map(str, sorted(cited)))}]" if cited else ""


def items(comparisons: Sequence[Comparison]) -> Iterator[Item]:
    if not comparisons:
        return
    cite = _Bibliography()
    for _, grouped in groupby(comparisons, key=lambda comparison: comparison.data_title):
        group = list(grouped)
        sentences = [_data(group, cite), *(_split(comparison, cite) for comparison in group)]
        sentences += [*_tuning(group, cite), _software(group, cite)]
        yield Text(f"Methods for {group[0].display_title}", " ".join(sentences))
    yield Text("How models are compared", _comparing(comparisons, cite))
    for publication, number in cite.numbers.items():
        yield Text("References" * (number == 1), f"[{number}] {publication}", detail=True)


def _data(group: Sequence[Comparison], cite: _Bibliography) -> str:
    data, runs = group[0].data, [run for comparison in group for run in comparison.results]
    age = "" if data.tested_age is None else f" at {data.tested_age:g} days"
    specimen = f" on {data.specimen} specimens" if data.specimen else ""
    used = [name for name in data.X if any(name in run.record.inputs for run in runs)]
    text = (
        f"The data set {data.name}{cite(data.citation)} has {len(data):,} "
        f"{'SIMULATED' if data.simulated else 'measured'} rows of {data.mix_count:,} mixes. "
        f"The target is {data.display_label(data.target)}{age}{specimen}, and the inputs are "
        f"{listed([data.display_name(name) for name in used])}."
    )
    if kept_out := int(data.held_out.sum()):
        text += f" {kept_out:,} of the rows are another table's, and no model was fitted on them."
    for dropped in sorted({run.spec.drop for run in runs}):
        if names := [data.display_name(name) for name in dropped if name in used]:
            models = {
                _model(run.spec.model.name, group[0]) for run in runs if run.spec.drop == dropped
            }
            text += f" Runs of {listed(sorted(models))} were made without {listed(names)}."
    return text


def _model(name: str, comparison: Comparison) -> str:
    return display_name(Model, name, comparison.data)


def _split(comparison: Comparison, cite: _Bibliography) -> str:
    first = comparison.results[0]
    folds, tested = first.predictions["fold"].nunique(), len(first.predictions)
    shape = f"{folds} folds" if folds > 1 else f"one split with {tested:,} test rows"
    share = comparison.seen_mix_share
    grouped = "" if share or comparison.data.held_out.any() else cite(words.GROUPED_VALIDATION)
    overlap = f"{share:.0%} of the test rows" if share else "no test row"
    runs = {result.spec.model.name: result for result in comparison.results}
    models = [_model(name, comparison) + cite(*runs[name].references) for name in sorted(runs)]
    seeds = sorted({run.spec.seeds[0] for run in comparison.runs})
    seeded = f"{'repeated with seeds' if len(seeds) > 1 else 'seed'} {', '.join(map(str, seeds))}"
    means = " Scores are means over runs that differ only in their seeds." * comparison.is_repeated
    later = (
        " Each test batch was cast after all its training rows." * comparison.tests_later_batches
    )
    return (
        f"Under {first.spec.validator.name} validation ({shape}, {seeded}), in which {overlap} had "
        f"a mix that training also held{grouped}, these models were tested: {listed(models)}."
        f"{later}{means}"
    )


def _tuning(comparisons: Sequence[Comparison], cite: _Bibliography) -> list[str]:
    tuned: dict[tuple[int, int], set[str]] = {}
    for spec in (result.spec for c in comparisons for result in c.results if result.spec.searched):
        budget = spec.tuning.trials, spec.tuning.folds
        tuned.setdefault(budget, set()).add(_model(spec.model.name, comparisons[0]))
    return [
        f"Tuned runs of {listed(sorted(names))} used {trials} trials of Optuna's TPE sampler"
        f"{cite(words.OPTUNA, words.TPE)} within the training rows of each fold, scored "
        f"on up to {folds} inner folds that were grouped like the outer ones."
        for (trials, folds), names in tuned.items()
    ] or ["No model was tuned."]


def _software(comparisons: Sequence[Comparison], cite: _Bibliography) -> str:
    used = {pair for c in comparisons for r in c.results for pair in r.request.versions.items()}
    named = [
        f"{name} {version}" + (cite(words.SCIKIT_LEARN) if name == "scikit-learn" else "")
        for name, version in sorted(used)
        if not name.startswith("source.")
    ]
    return f"Software: {', '.join(named)}."


def _comparing(comparisons: Sequence[Comparison], cite: _Bibliography) -> str:
    return (
        "Scores are pooled over the held-out rows. R² is the square of Pearson's r, and NSE the "
        f"Nash-Sutcliffe efficiency{cite(words.EFFICIENCY)}; the Taylor diagram"
        f"{cite(words.TAYLOR)} sums them up. The RMSE has a 95% bootstrap-t interval"
        f"{cite(words.BOOTSTRAP)} from 2,000 resamples of whole mixes, or of whole studies "
        "where those were held out. Models are compared by a paired sign-flip test on each mix's "
        "squared error, with 2,000 draws, corrected for all pairs by the largest statistic"
        f"{cite(words.LARGEST_STATISTIC)}. Both take the fitted models as given: they allow "
        "for the choice of test mixes, not for that of training mixes."
        + " Over repeats, each mix's squared error is averaged first."
        * any(c.is_repeated for c in comparisons)
        + f" Prediction intervals are calibrated on held-out errors, after conformal prediction"
        f"{cite(words.CONFORMAL)}. The parametric study and the SHAP values"
        f"{cite(words.SHAP)} are those of the final model, which was refitted on all rows"
        + (" but another table's." if any(c.data.held_out.any() for c in comparisons) else ".")
    )
