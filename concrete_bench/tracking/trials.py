"""The trials of a run's final search, as its child runs in MLflow."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass
from urllib.parse import urlencode

import pandas as pd
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, ViewType
from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID

from concrete_bench.core.evaluation.folds import FINAL
from concrete_bench.core.store.result import Result
from concrete_bench.tracking import contents, tags

#: Of a longer search, only so many of the best trials are logged, as each takes MLflow a while.
MOST_TRIALS = 200
# The link to these must fit in a description.
_MOST_COMPARED = 60
_NUMBER_TAG = "concrete_bench.trial"
_STATUSES = {"complete": "FINISHED", "pruned": "KILLED", "fail": "FAILED"}


def final_trials(result: Result) -> pd.DataFrame:
    """Return the rows of ``trials.csv`` that belong to the final model; none if it is untuned."""
    trials = result.table("trials") if result.spec.searched else pd.DataFrame()
    return trials if trials.empty else trials[trials["fold"].astype(str) == FINAL]


def chosen_scores(result: Result) -> dict[str, float]:
    """Return the inner scores of the final model's trial, by names such as ``inner_rmse``."""
    trials = final_trials(result)
    if "chosen" not in trials or not trials["chosen"].any():
        return {}
    return trials[trials["chosen"]].filter(regex="^inner_").iloc[0].to_dict()


@dataclass
class ChildRuns:
    """Creates and deletes the child runs of one MLflow run."""

    client: MlflowClient
    parent: Run

    def log(self, result: Result, ended: int) -> None:
        """Log the trials that are missing, and restore any that were deleted with their parent."""
        trials, present = final_trials(result), self._by_number(ViewType.ALL)
        if trials.empty:
            return
        scores = [name for name in trials if name.startswith("inner_")]
        is_chosen = trials.get("chosen", pd.Series(False, trials.index))
        ranked = trials.assign(chosen=is_chosen).sort_values(
            ["chosen", scores[0]], ascending=[False, True], kind="stable"
        )
        for rank, trial in enumerate(ranked.head(MOST_TRIALS).to_dict("records")):
            run = present.get(str(trial["trial"]))
            if run is not None and run.info.lifecycle_stage != "active":
                self.client.restore_run(run.info.run_id)
            if run is None or run.info.status == "RUNNING":
                # MLflow lists the latest run first, which is then the best.
                run_id = (run or self._create(result, trial, ended - rank)).info.run_id
                # A trial with no score gets NaN: MLflow plots only a metric that all runs have.
                metrics = [Metric(name, trial[name], ended, 0) for name in scores]
                self.client.log_batch(run_id, metrics, _parameters(result, trial))
                self.client.set_terminated(run_id, _STATUSES[trial["state"]], ended - rank)

    def links(self) -> str:
        """Return Markdown links to the chosen trial, and to a comparison of the best trials."""
        runs = [
            r for r in self._by_number(ViewType.ACTIVE_ONLY).values() if r.info.status == "FINISHED"
        ]
        runs.sort(key=lambda run: run.info.start_time, reverse=True)
        if len(runs) < 2:
            return ""
        experiment, ids = (
            self.parent.info.experiment_id,
            [r.info.run_id for r in runs[:_MOST_COMPARED]],
        )
        compared = {"runs": ids, "experiments": [experiment]}
        query = urlencode(
            {k: json.dumps(v, separators=(",", ":")) for k, v in compared.items()}, safe=","
        )
        name, page = runs[0].info.run_name.partition(",")[0], f"#/experiments/{experiment}/runs"
        comparison = f"[Compare the best {len(ids)} trials](#/compare-runs?{query})"
        return f"Tuning chose [{name}]({page}/{ids[0]}). {comparison}."

    def delete(self) -> None:
        for run in self._by_number(ViewType.ACTIVE_ONLY).values():
            self.client.delete_run(run.info.run_id)

    def _create(self, result: Result, trial: dict[str, object], started: int) -> Run:
        marks: dict[str, object] = {
            MLFLOW_PARENT_RUN_ID: self.parent.info.run_id,
            _NUMBER_TAG: trial["trial"],
            tags.STANDING: tags.TRIAL,
            "origin": result.data.origin,
            **{name: trial[name] for name in ("state", "chosen", "on_front") if name in trial},
            **({tags.WARNINGS: cause} if isinstance(cause := trial.get("cause"), str) else {}),
        }
        remarks = {
            "chosen": trial["chosen"],
            "pruned": trial["state"] == "pruned",
            "SIMULATED": result.data.simulated,
        }
        name = ", ".join([f"trial {trial['trial']}", *(k for k, is_so in remarks.items() if is_so)])
        texts = {key: str(value) for key, value in marks.items()}
        return self.client.create_run(self.parent.info.experiment_id, started, texts, name)

    def _by_number(self, which: int) -> dict[str, Run]:
        query = f"tags.`{MLFLOW_PARENT_RUN_ID}` = '{self.parent.info.run_id}'"
        runs = self.client.search_runs([self.parent.info.experiment_id], query, which)
        return {run.data.tags[_NUMBER_TAG]: run for run in runs if _NUMBER_TAG in run.data.tags}


def _parameters(result: Result, trial: dict[str, object]) -> list[Param]:
    """Return a trial's options, under the names that its parent gives them."""
    values = {name: trial.get(f"option.{name}") for name in result.spec.searched}
    # The CSV file has an empty cell for None.
    values = {k: None if isinstance(v, float) and math.isnan(v) else v for k, v in values.items()}
    return [Param(f"model.{name}", contents.as_text(value)) for name, value in values.items()]
