"""Track a design in an experiment of its own, apart from the table of model runs."""

from __future__ import annotations

import json
import time
from numbers import Real

from mlflow.entities import Metric, Param, ViewType

from concrete_bench.design.answer.design import Design
from concrete_bench.tracking.ledger import Experiments

_DESIGN_TAG = "concrete_bench.design"
_SCORES = ("co2", "cost", "lower_bound", "predicted")
_LONGEST_PARAMETER = 500


def track_design(design: Design, experiments: Experiments) -> None:
    """Log a design in MLflow, unless it is there already or the user has deleted it there."""
    assert design.folder
    client, name = experiments.client, f"{design.run.request.mlflow_experiment} designs"
    known = [experiment.experiment_id for experiment in experiments.of(name)]
    query = f"tags.`{_DESIGN_TAG}` = '{design.folder.name}'"
    earlier = client.search_runs(known, query, ViewType.ALL) if known else []
    if any(r.info.status == "FINISHED" or r.info.lifecycle_stage != "active" for r in earlier):
        return
    tags = {_DESIGN_TAG: design.folder.name, "mlflow.note.content": _description(design)}
    run = next(iter(earlier), None) or client.create_run(
        experiments.for_new_runs(name, has_view=False), tags=tags, run_name=design.folder.name
    )
    settings = design.request.model_dump(mode="json", exclude_none=True) | {
        "run": design.run.name,
        "dataset": design.run.data.name,
        "origin": design.run.data.origin,
    }
    texts = {
        k: v if isinstance(v, str) else json.dumps(v, ensure_ascii=False)
        for k, v in settings.items()
        if v not in ([], {})
    }
    scores = {"required": design.required, **design.recommended.filter(_SCORES)}
    now = int(time.time() * 1000)
    client.log_batch(
        run.info.run_id,
        [Metric(key, float(v), now, 0) for key, v in scores.items() if isinstance(v, Real)],
        [Param(key, text[:_LONGEST_PARAMETER]) for key, text in texts.items()],
    )
    client.log_artifacts(run.info.run_id, str(design.folder))
    client.set_terminated(run.info.run_id)


def _description(design: Design) -> str:
    """Return the run's description. MLflow renders it as Markdown, so it has no user's text."""
    mark = "From SIMULATED data. " if design.simulated else ""
    return f"{mark}The page is index.html, under Artifacts."
