"""A methods paragraph for each data set, from what was really run, and its references."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from concrete_bench import Comparison, Item, Model, Result, Text, display_name
from concrete_bench_standard.reports import words
from concrete_bench_standard.reports.tuning import choice_text
from concrete_bench_standard.reports.words import listed


class _Bibliography:
    """A reference list that numbers each publication when it is first cited."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}

    def __call__(self, *publications: str) -> str:
        """Cite the publications, and return their marker, such as " [1, 3]"."""
        cited = [self.numbers.setdefault(p, len(self.numbers) + 1) for p in publications if p]
        return f" [{', '.join(map(str, sorted(cited)))}]" if cited else ""


def items(comparisons: Sequence[Comparison]) -> Iterator[Item]:
    """Yield a methods paragraph for each data set, one on the statistics, and the references."""
    if not comparisons:
        return
    cite = _Bibliography()
    for _, grouped in groupby(comparisons, key=lambda comparison: comparison.data_title):
        group = list(grouped)
        sentences = [
            _describe_data(group, cite),
            *(_describe_validation(comparison, cite) for comparison in group),
        ]
        sentences += [*_describe_tuning(group, cite), _describe_software(group, cite)]
        yield Text(f"Methods for {group[0].display_title}", " ".join(sentences))
    yield Text("How models are compared", _describe_statistics(comparisons, cite))
    for publication, number in cite.numbers.items():
        yield Text("References" if number == 1 else "", f"[{number}] {publication}", detail=True)


def _describe_data(group: Sequence[Comparison], cite: _Bibliography) -> str:
    """Return the sentences on a data set, its target and its inputs."""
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
                _model_name(run.spec.model.name, group[0])
                for run in runs
                if run.spec.drop == dropped
            }
            text += f" Runs of {listed(sorted(models))} were made without {listed(names)}."
    for pool in sorted({run.spec.pool for run in runs} - {()}):
        models = {_model_name(r.spec.model.name, group[0]) for r in runs if r.spec.pool == pool}
        text += (
            f" Pooled runs of {listed(sorted(models))} were also fitted on {listed(pool)}, as "
            "further laboratories, less any rows that might be copies of this data set's mixes."
        )
    if any(run.record.production_changes for run in runs):
        text += (
            " Where a fit's training rows showed a change in production, the earlier results were "
            "scaled to the later level."
        )
    return text


def _model_name(name: str, comparison: Comparison) -> str:
    """Return a model plugin's display name."""
    return display_name(Model, name, comparison.data)


def _describe_validation(comparison: Comparison, cite: _Bibliography) -> str:
    """Return the sentences on a comparison's validator, seeds and models."""
    first = comparison.results[0]
    folds, test_rows = first.predictions["fold"].nunique(), len(first.predictions)
    shape = f"{folds} folds" if folds > 1 else f"one split with {test_rows:,} test rows"
    share = comparison.seen_mix_share
    grouped = "" if share or comparison.data.held_out.any() else cite(words.GROUPED_VALIDATION)
    overlap = f"{share:.0%} of the test rows" if share else "no test row"
    runs = {result.spec.model.name: result for result in comparison.results}
    models = [_model_name(name, comparison) + cite(*runs[name].references) for name in sorted(runs)]
    seeds = sorted({run.spec.seeds[0] for run in comparison.runs})
    seeded = f"{'repeated with seeds' if len(seeds) > 1 else 'seed'} {', '.join(map(str, seeds))}"
    text = (
        f"Under {first.spec.validator.name} validation ({shape}, {seeded}), in which {overlap} had "
        f"a mix that training also held{grouped}, these models were tested: {listed(models)}."
    )
    text += "".join(
        dict.fromkeys(_describe_ensemble(run, comparison) for run in comparison.results)
    )
    if known := first.spec.validator.options.get("known"):
        text += f" Of each held-out study, {known} mixes were drawn for training and not tested."
    if comparison.tests_later_batches:
        text += " Each test batch was cast after all its training rows."
    if comparison.is_repeated:
        text += " Scores are means over runs that differ only in their seeds."
    return text


def _describe_ensemble(result: Result, comparison: Comparison) -> str:
    """Return a sentence on an ensemble's members and weights; empty for any other model."""
    options = result.spec.model.options
    if "member_options" not in options:
        return ""
    members = listed([_model_name(name, comparison) for name in options["members"]])
    weights = "equal weights"
    if options["method"] == "stack":
        weights = f"weights learned on {options['folds']} inner folds of whole mixes"
    return f" An ensemble was the mean of {members}, with {weights}."


def _describe_tuning(comparisons: Sequence[Comparison], cite: _Bibliography) -> list[str]:
    """Return a sentence for each way of tuning that was used."""
    tuned: dict[str, set[str]] = {}
    for result in (result for c in comparisons for result in c.results if result.spec.searched):
        tuning = result.spec.tuning
        made = result.table("trials").get("trial", [])
        budget = f"{max(made, default=tuning.trials - 1) + 1} trials"
        if tuning.timeout or result.record.cut_short_at:
            budget = f"up to {budget}, as time allowed,"
        sampler = f"{tuning.sampler} sampler{cite(words.OPTUNA)}"
        if tuning.sampler == "tpe":
            sampler = f"TPE sampler{cite(words.OPTUNA, words.TPE)}"
        how = (
            f"{budget} of Optuna's {sampler} within the training rows of each fold, scored on up "
            f"to {tuning.folds} inner folds that were grouped like the outer ones, and took "
            f"{choice_text(result)}"
        )
        tuned.setdefault(how, set()).add(_model_name(result.spec.model.name, comparisons[0]))
    sentences = [
        f"Tuned runs of {listed(sorted(names))} used {how}." for how, names in tuned.items()
    ]
    return sentences or ["No model was tuned."]


def _describe_software(comparisons: Sequence[Comparison], cite: _Bibliography) -> str:
    """Return the sentence that lists the libraries and their versions."""
    used = {pair for c in comparisons for r in c.results for pair in r.request.versions.items()}
    named = [
        f"{name} {version}" + (cite(words.SCIKIT_LEARN) if name == "scikit-learn" else "")
        for name, version in sorted(used)
        if not name.startswith("source.")
    ]
    return f"Software: {', '.join(named)}."


def _describe_statistics(comparisons: Sequence[Comparison], cite: _Bibliography) -> str:
    """Return the paragraph on metrics, intervals and significance tests."""
    text = (
        "Scores are pooled over the held-out rows. R² is the square of Pearson's r, and NSE the "
        f"Nash-Sutcliffe efficiency{cite(words.EFFICIENCY)}; the Taylor diagram"
        f"{cite(words.TAYLOR)} sums them up. The RMSE has a 95% bootstrap-t interval"
        f"{cite(words.BOOTSTRAP)} from 2,000 resamples of whole mixes, or of whole studies "
        "where those were held out. Models are compared by a paired sign-flip test on each mix's "
        "squared error, with 2,000 draws, corrected for all pairs by the largest statistic"
        f"{cite(words.LARGEST_STATISTIC)}. Both take the fitted models as given: they allow "
        "for the choice of test mixes, not for that of training mixes."
    )
    if any(c.is_repeated for c in comparisons):
        text += " Over repeats, each mix's squared error is averaged first."
    return text + (
        " Prediction intervals are calibrated on held-out errors, after conformal prediction"
        f"{cite(words.CONFORMAL)}. The parametric study and the SHAP values"
        f"{cite(words.SHAP)} are those of the final model, which was refitted on all rows"
        + (" but another table's." if any(c.data.held_out.any() for c in comparisons) else ".")
    )
