"""What the app's links lead to: the report, and the MLflow UI."""

from __future__ import annotations

import html

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from concrete_bench.app.workspace import Workspace

REPORT, MLFLOW = "/report/index.html", "/mlflow"
_NOT_KEPT = {"Cache-Control": "no-store"}


class _Report(StaticFiles):
    async def check_config(self) -> None:
        """The folder comes only with the first run."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_NOT_KEPT)
        return response


def routes(workspace: Workspace) -> list[BaseRoute]:
    def to_mlflow(request: Request) -> Response:
        job = workspace.mlflow()
        if job.has_failed:
            return _page("\n".join(job.errors))
        if address := job.progress.place:
            return RedirectResponse(address, headers=_NOT_KEPT)
        return _page("Starting MLflow. This takes up to a minute.", Refresh="1")

    report = _Report(directory=workspace.store.report, check_dir=False)
    return [Route(MLFLOW, to_mlflow), Mount("/report", report)]


def _page(message: str, **headers: str) -> Response:
    look = "font: 1.1rem system-ui, sans-serif; margin: 4rem; white-space: pre-wrap"
    page = f'<!DOCTYPE html><title>MLflow</title><p style="{look}">{html.escape(message)}</p>'
    return HTMLResponse(page, headers=_NOT_KEPT | headers)
