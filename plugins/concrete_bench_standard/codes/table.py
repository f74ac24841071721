"""The report's table and summary that compare the design codes with the models."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from concrete_bench import Comparison, Item, Table, Text
from concrete_bench_standard.codes.age import gain_with_age
from concrete_bench_standard.codes.baselines import Baseline, Baselines, Score, score
from concrete_bench_standard.codes.tension import TENSILE_STRENGTHS, tensile_strength


def items(comparison: Comparison) -> Iterator[Item]:
    """Yield the summary and the table of the codes' and models' scores, if any code applies."""
    baselines = tensile_strength(comparison.data) or gain_with_age(comparison.data)
    if baselines is None:
        if comparison.data.target in TENSILE_STRENGTHS:
            body = "No compressive strength of the same mix and age was found for the codes."
            yield Text("Design codes", body, detail=True)
        return
    applies, notes = baselines.applies, list(filter(None, baselines.notes))
    leading = comparison.pooled_leading
    models = {label: s for label, model in leading.items() if (s := score(model, applies))}
    # All the models have the same splits, so the codes can be scored on those of any one.
    first = comparison.models[0]
    codes = {b: s for b in baselines.every if (s := score(first, applies, b.predicted))}
    if not codes:
        body = " ".join(["No held-out row can be scored by the codes.", *notes])
        yield Text(baselines.title, body, detail=True)
        return
    is_folded = comparison.has_leakage
    yield Text(baselines.title, _summary(comparison, baselines, codes, models), detail=is_folded)
    caption = [
        "All are scored on the same held-out rows, and nothing in the codes is fitted. Bias is "
        "predicted less measured.",
    ]
    if comparison.is_repeated:
        caption.append("Scores and rows are means over the repeats.")
    if len(leading) < len(comparison.models):
        caption.append(f"Only the first {len(leading)} models are shown.")
    yield Table(
        "design_codes",
        "Design codes and models on the same rows",
        _frame(comparison, baselines, codes, models),
        " ".join([*caption, *notes]),
        detail=is_folded,
    )


def _has_fc_input(comparison: Comparison, baselines: Baselines, label: str) -> bool:
    """Return whether a model has as an input the compressive strength that the codes use."""
    return baselines.input in comparison.pooled[label].first.record.inputs


def _frame(
    comparison: Comparison,
    baselines: Baselines,
    codes: dict[Baseline, Score],
    models: dict[str, Score],
) -> pd.DataFrame:
    """Return the table of scores, with a row for each code and then for each model."""

    def figures(scored: Score) -> dict[str, float]:
        unit = comparison.data.unit
        errors = {f"RMSE ({unit})": scored.rmse, f"Bias ({unit})": scored.bias}
        return {"Rows": round(scored.rows)} | {k: round(v, 3) for k, v in errors.items()}

    rows = [
        {"Model": code.code, "Plugin": "", "Equation": code.equation, "Given": code.given}
        | {"Gives": "design value" if code.is_design_value else "mean"}
        | figures(scored)
        for code, scored in codes.items()
    ]
    for label, scored in models.items():
        given = "the table's inputs"
        given += ", with fc" if _has_fc_input(comparison, baselines, label) else " only"
        row = comparison.model_columns(label) | {"Equation": "", "Given": given, "Gives": "mean"}
        rows.append(row | figures(scored))
    return pd.DataFrame(rows).rename(columns={"Model": "Code or model"})


def _summary(
    comparison: Comparison,
    baselines: Baselines,
    codes: dict[Baseline, Score],
    models: dict[str, Score],
) -> str:
    """Return a paragraph that compares the codes' RMSE with that of the first-ranked model."""
    # Quote the first-ranked model and the codes' whole range, so that none is cherry-picked.
    label, first = next(iter(models.items()))
    means = {code: scored for code, scored in codes.items() if not code.is_design_value}
    errors = sorted(scored.rmse for scored in means.values())
    unit, name = comparison.data.unit, comparison.display_names[label]
    span = f"the codes' equations for the mean have an RMSE of {errors[0]:.2f} to {errors[-1]:.2f}"
    if len(means) == 1:
        span = f"{next(iter(means)).code} has an RMSE of {errors[0]:.2f}"
    count = f"{first.rows:.0f} held-out row{'' if round(first.rows) == 1 else 's'}"
    ranked = ", the first in the ranking," if len(comparison.models) > 1 else ""
    said = [
        f"On the same {count}, {span} {unit}, and {name}{ranked} has {first.rmse:.2f} {unit}.",
    ]
    if comparison.data.simulated:
        said.insert(0, "These rows are SIMULATED, and say nothing about the codes.")
    if _has_fc_input(comparison, baselines, label):
        said.append(f"The codes are given {baselines.advantage}, and so is that model.")
    else:
        said.append(
            f"The contest is uneven: the codes are given {baselines.advantage}, which is no input "
            "of that model."
        )
    if len(means) < len(codes):
        said.append(
            "A design value is meant to lie under the tests, so a negative bias is no fault."
        )
    return " ".join(said)
