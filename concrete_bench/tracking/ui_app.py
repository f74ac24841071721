"""MLflow's own server, which opens on our view of each experiment, and deletes a run whole.

MLflow keeps a table's columns in the browser. A view that is shared by a link is never stored
there, so it is gone after Back or a reload.
"""

from __future__ import annotations

import json
import os
from pathlib import Path

from flask import Response, request
from mlflow import MlflowClient
from mlflow.server import app as flask_app
from mlflow.server.fastapi_app import app

from concrete_bench.tracking.run_logger import RunLogger
from concrete_bench.tracking.view import VIEW_TAG

__all__ = ["app"]

_SCRIPT = Path(__file__).with_name("templates") / "view.js"


@flask_app.route("/concrete-bench-view.js")
def _view_script() -> Response:
    """Serve the script that stores each experiment's view in the browser."""
    views = {
        experiment.experiment_id: {
            "made": experiment.creation_time,
            "view": json.loads(experiment.tags[VIEW_TAG]),
        }
        for experiment in MlflowClient(os.environ["MLFLOW_BACKEND_STORE_URI"]).search_experiments()
        if VIEW_TAG in experiment.tags
    }
    script = f"{_SCRIPT.read_text('utf-8')}\nadoptViews({json.dumps(views)});\n"
    return Response(script, mimetype="text/javascript", headers={"Cache-Control": "no-store"})


@flask_app.after_request
def _add_the_script(response: Response) -> Response:
    """Insert our script into MLflow's page."""
    if request.path == "/" and response.status_code == 200:
        response.direct_passthrough = False
        tag = '<script src="concrete-bench-view.js"></script>'
        response.set_data(response.get_data(as_text=True).replace("<head>", f"<head>{tag}", 1))
        # Another MLflow may have had this port before, or have it next.
        response.headers["Cache-Control"] = "no-store"
    return response


@flask_app.before_request
def _forget_the_cached_page() -> None:
    """Make MLflow send its page in full, since a cached copy may lack our script."""
    if request.path == "/":
        for header in ("HTTP_IF_NONE_MATCH", "HTTP_IF_MODIFIED_SINCE"):
            request.environ.pop(header, None)


@flask_app.after_request
def _finish_deleting(response: Response) -> Response:
    """Once the user has deleted one of our runs, delete its model and its trials too."""
    if request.path.endswith("/mlflow/runs/delete") and response.status_code == 200:
        client = MlflowClient(os.environ["MLFLOW_BACKEND_STORE_URI"])
        RunLogger(client, client.get_run(request.get_json(force=True)["run_id"])).delete()
    return response
