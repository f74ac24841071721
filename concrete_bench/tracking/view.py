"""The view of the runs table: the scores, the best first, and whatever tells the runs apart."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence
from urllib.parse import quote, urlencode

from concrete_bench.core.comparison.summary import named_settings
from concrete_bench.core.evaluation.specification import SIZE
from concrete_bench.core.store.result import Result
from concrete_bench.core.store.staleness import Outcome, current
from concrete_bench.tracking.tags import BENCHMARK_SCORE, STANDING, SUPERSEDED, TRIAL

_VIEW = "concrete_bench"
VIEW_TAG = f"mlflow.sharedViewState.{_VIEW}"
_MOST_SWEPT = 12
_RMSE = "metrics.`test_rmse`"
# MLflow's ids of the check box, the name and the date.
_PINNED = ("0", "attributes.`Run Name`", "runDateAndNestInfo")
_ORDER = {"orderByKey": _RMSE, "orderByAsc": True}


def view_of(outcomes: Sequence[Outcome], has_removed: bool = False, has_score: bool = False) -> str:
    """Return the state of MLflow's runs table as JSON: its columns, order and filter."""
    scores = [outcome.scores for outcome in outcomes if isinstance(outcome, Result)]
    rules = dict.fromkeys(f"test_{rule}" for score in scores for rule in score.broken_rules)
    swept = _swept(current(outcomes))
    params = dict.fromkeys(["model", *swept[:_MOST_SWEPT], "dataset", "target", "validator"])
    specs = [outcome.request.spec for outcome in outcomes]
    aims = dict.fromkeys(name for spec in specs if spec.searched for name in spec.tuning.metric)
    metrics = [] if "mae" in aims else ["test_mae"]
    metrics += [*(f"inner_{name}" for name in aims), *rules, "seen_mix_share", "train_rmse"]
    own_tags = sorted({name for outcome in outcomes for name in outcome.request.tags})
    columns = [
        _RMSE,
        *([f"metrics.`{BENCHMARK_SCORE}`"] if has_score else []),
        *(f"metrics.`test_{name}`" for name in aims if name not in ("rmse", SIZE)),
        f"tags.`{STANDING}`",
        "metrics.`fit_seconds`",
        *(f"params.`{name}`" for name in params),
        *(f"metrics.`{name}`" for name in metrics),
        *(f"tags.`{name}`" for name in own_tags[:_MOST_SWEPT]),
        "params.`origin`",
    ]
    longest = max((len(outcome.name) for outcome in outcomes), default=0)
    widths = {column: _width(len(column.split("`")[1])) for column in columns}
    widths["params.`model`"] = _width(max((len(spec.model.name) for spec in specs), default=0))
    layout = {
        "selectedColumns": columns,
        # MLflow would otherwise draw a chart for each score, some seventy in all.
        "chartsSearchFilter": "^(test_rmse|test_mae|train_rmse|fit_seconds|fold/test_rmse)$",
        "columnOrder": [*_PINNED, *columns, "duration"],
        "columnWidths": widths | {_PINNED[1]: min(_width(longest) + 20, 400), _PINNED[2]: 150},
    }
    # Sorted by error, a run on data that has since been corrected could come first.
    hidden = [SUPERSEDED] if has_removed or any(o.superseded for o in outcomes) else []
    # In a sorted table, MLflow does not fold child runs into their parents.
    hidden += [TRIAL] if aims else []
    shown = " and ".join(f"tags.{STANDING} != '{standing}'" for standing in hidden)
    return json.dumps({**layout, "searchFilter": shown, **_ORDER})


def _width(characters: int) -> int:
    """Return the width in pixels of a column for so many characters."""
    return max(100, 30 + 7 * characters)


def _swept(outcomes: Sequence[Outcome]) -> list[str]:
    """Return the names of the settings that differ between runs of one plugin."""
    values: dict[tuple[str, object], set[str]] = defaultdict(set)
    for outcome in outcomes:
        settings = named_settings(outcome.request.spec)
        for name, value in settings.items():
            group, dot, option = name.partition(".")
            if group != "range" and not (
                group == "model" and option in outcome.request.spec.searched
            ):
                values[name, settings[group] if dot else ""].add(repr(value))
    varied = dict.fromkeys(name for (name, _), seen in values.items() if len(seen) > 1)
    if "tuning" in varied:
        varied.pop("tuning.trials", None)
    names = ["target" if name == "dataset.target" else name for name in varied]
    return sorted(names, key=lambda name: name not in ("dataset", "target", "validator"))


EXPERIMENT_TAGS = {
    # The only kind of experiment whose page opens on its runs.
    "mlflow.experimentKind": "custom_model_development",
    VIEW_TAG: view_of([]),
}


def runs_table_address(server: str, experiment_id: str, view: str | None, is_ours: bool) -> str:
    """Return the address of an experiment's runs table, sorted by error.

    Our own server (``is_ours``) hands the view to the browser. Another can only share it by a key.
    """
    query = {"workflowType": "machine_learning"}
    if view and not is_ours:
        query["viewStateShareKey"] = _VIEW
    else:
        shown = json.loads(view or "{}").get("searchFilter", "")
        query |= {"orderByKey": _RMSE, "orderByAsc": "true"}
        query |= {"searchFilter": shown} if shown else {}
    page = f"/experiments/{experiment_id}/runs?{urlencode(query, quote_via=quote)}"
    return f"{server.rstrip('/')}/#{page}"
