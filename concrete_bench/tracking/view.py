"""Make the MLflow UI open on the runs table, with the main columns shown."""

import json

_VIEW = "concrete_bench"
_COLUMNS = [
    *(f"metrics.`{name}`" for name in ("test_rmse", "train_rmse", "seen_mix_share")),
    *(f"params.`{name}`" for name in ("dataset", "model", "validator", "tuning", "origin")),
]

EXPERIMENT_TAGS = {
    # The only kind of experiment whose page opens on its runs.
    "mlflow.experimentKind": "custom_model_development",
    f"mlflow.sharedViewState.{_VIEW}": json.dumps({"selectedColumns": _COLUMNS}),
}


def runs_table_address(server: str, experiment_id: str) -> str:
    query = f"workflowType=machine_learning&viewStateShareKey={_VIEW}"
    return f"{server.rstrip('/')}/#/experiments/{experiment_id}/runs?{query}"
