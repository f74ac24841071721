"""The view of the runs table: the scores, the best first, and whatever tells the runs apart."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Sequence
from urllib.parse import quote, urlencode

from concrete_bench.results.currency import Outcome
from concrete_bench.results.result import Result
from concrete_bench.results.summary import named_settings
from concrete_bench.tracking.marks import STANDING, SUPERSEDED

_VIEW = "concrete_bench"
VIEW_TAG = f"mlflow.sharedViewState.{_VIEW}"
_MOST_SWEPT = 12
_ORDER = {"orderByKey": "metrics.`test_rmse`", "orderByAsc": True}


def view_of(outcomes: Sequence[Outcome], has_removed: bool = False) -> str:
    """Give the state of MLflow's page, as JSON."""
    scores = [outcome.scores for outcome in outcomes if isinstance(outcome, Result)]
    rules = dict.fromkeys(f"test_{rule}" for score in scores for rule in score.broken_rules)
    metrics = ["test_rmse", "test_mae", "train_rmse", *rules, "seen_mix_share"]
    params = ["dataset", "target", "model", "validator", *_swept(outcomes), "origin"]
    columns = [
        f"tags.`{STANDING}`",
        *(f"metrics.`{name}`" for name in metrics),
        *(f"params.`{name}`" for name in params),
    ]
    # Sorted by error, a run on data that has since been corrected could come first.
    is_filtered = has_removed or any(outcome.superseded for outcome in outcomes)
    shown = f"tags.{STANDING} != '{SUPERSEDED}'" * is_filtered
    return json.dumps({"selectedColumns": columns, "searchFilter": shown, **_ORDER})


def _swept(outcomes: Sequence[Outcome]) -> list[str]:
    """Name the settings that differ between runs of one plugin."""
    values: dict[tuple[str, object], set[str]] = defaultdict(set)
    for outcome in outcomes:
        settings = named_settings(outcome.request.spec)
        for name, value in settings.items():
            group, dot, option = name.partition(".")
            if not (group == "model" and option in outcome.request.spec.searched):
                values[name, settings[group] if dot else ""].add(repr(value))
    varied = dict.fromkeys(name for (name, _), seen in values.items() if len(seen) > 1)
    shown = ("dataset", "dataset.target", "model", "validator")
    return [name for name in varied if name not in shown][:_MOST_SWEPT]


EXPERIMENT_TAGS = {
    # The only kind of experiment whose page opens on its runs.
    "mlflow.experimentKind": "custom_model_development",
    VIEW_TAG: view_of([]),
}


def runs_table_address(server: str, experiment_id: str, view: str | None, is_ours: bool) -> str:
    """Our own server hands the columns to the browser. Another can only share them by a key."""
    query = {"workflowType": "machine_learning"}
    if view and not is_ours:
        query["viewStateShareKey"] = _VIEW
    else:
        shown = json.loads(view or "{}").get("searchFilter", "")
        query |= {"orderByKey": str(_ORDER["orderByKey"]), "orderByAsc": "true"}
        query |= {"searchFilter": shown} if shown else {}
    page = f"/experiments/{experiment_id}/runs?{urlencode(query, quote_via=quote)}"
    return f"{server.rstrip('/')}/#{page}"
