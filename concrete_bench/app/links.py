"""The routes behind the app's links: the report, and the MLflow UI."""

from __future__ import annotations

import html

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from concrete_bench.app.workspace import Workspace

REPORT, MLFLOW = "/report/index.html", "/mlflow"
_NO_CACHE = {"Cache-Control": "no-store"}


def routes(workspace: Workspace) -> list[BaseRoute]:
    """Return the routes that serve the report, and that start MLflow and redirect to it."""

    def to_mlflow(request: Request) -> Response:
        job = workspace.mlflow()
        if job.has_failed:
            return _page("\n".join(job.errors))
        if address := job.progress.place:
            return RedirectResponse(address, headers=_NO_CACHE)
        return _page("Starting MLflow. This takes up to a minute.", Refresh="1")

    report = _Report(directory=workspace.store.report, check_dir=False)
    return [Route(MLFLOW, to_mlflow), Mount("/report", report)]


class _Report(StaticFiles):
    """The report's static files, served so that the browser does not cache them."""

    async def check_config(self) -> None:
        """Skip the check that the folder exists, since only the first run makes it."""

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_NO_CACHE)
        return response


def _page(message: str, **headers: str) -> Response:
    look = "font: 1.1rem system-ui, sans-serif; margin: 4rem; white-space: pre-wrap"
    page = f'<!DOCTYPE html><title>MLflow</title><p style="{look}">{html.escape(message)}</p>'
    return HTMLResponse(page, headers=_NO_CACHE | headers)
