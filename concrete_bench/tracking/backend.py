"""Where runs are tracked, and the settings that keep MLflow quiet and off the network."""

from __future__ import annotations

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from concrete_bench.core.store.store import Store

ARTIFACTS = "mlartifacts"
_SQLITE = "sqlite:///"

_UNLESS_SET = {
    "MLFLOW_MODEL_CATALOG_URI": "",
    # A pooled connection would hold the file on Windows, and outlive a deleted one elsewhere.
    "MLFLOW_SQLALCHEMYSTORE_POOLCLASS": "NullPool",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    # By default a server that is down holds up every call for minutes.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "2",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
}


@dataclass(frozen=True)
class Backend:
    """The MLflow store that a results folder's runs are tracked in."""

    uri: str
    #: The SQLite file, unless the runs go to a server.
    database: Path | None
    #: Whether the file is the results folder's own. Any other store is the user's to look after.
    is_embedded: bool = False

    @classmethod
    def of(cls, store: Store) -> Backend:
        """Return the store that ``MLFLOW_TRACKING_URI`` names, or else the folder's own."""
        uri, embedded = os.environ.get("MLFLOW_TRACKING_URI", ""), store.root / "mlflow.db"
        if uri and not uri.startswith(_SQLITE):
            return cls(uri, None)
        path = Path(unquote(uri.removeprefix(_SQLITE))).absolute() if uri else embedded
        path = embedded if path.resolve() == embedded.resolve() else path
        return cls(sqlite_uri(path), path, path == embedded)

    @property
    def shown(self) -> str:
        """The address without any password in it."""
        parts = urlsplit(self.uri)
        return str(self.database or parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl())

    @property
    def artifact_root(self) -> str | None:
        """The URI of the artifacts' folder beside a SQLite file; None for a server."""
        return None if self.database is None else (self.database.parent / ARTIFACTS).as_uri()


def sqlite_uri(path: Path) -> str:
    """Return the SQLAlchemy address of a SQLite file."""
    return _SQLITE + "".join(quote(c) if c in "?%" else c for c in path.as_posix())


def mlflow_environment() -> dict[str, str]:
    """Return the environment variables to set for MLflow. Only telemetry overrides the user's."""
    unset = {name: value for name, value in _UNLESS_SET.items() if name not in os.environ}
    return unset | {"MLFLOW_DISABLE_TELEMETRY": "true"}


@contextmanager
def quiet_mlflow() -> Iterator[None]:
    """Silence MLflow's logs and warnings, and apply ``mlflow_environment``, for the block.

    Import MLflow only inside this block: it reads some of these settings on import.
    """
    with ExitStack() as undo, warnings.catch_warnings():
        for name, value in (mlflow_environment() | {"MLFLOW_CONFIGURE_LOGGING": "false"}).items():
            undo.callback(_set_variable, name, os.environ.get(name))
            _set_variable(name, value)
        # It logs a traceback for errors that it also raises, and those we explain ourselves.
        for logger in map(logging.getLogger, ("mlflow", "alembic")):
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        # Given an example, MLflow would reload and run each model that it saves.
        warnings.filterwarnings("ignore", ".*An input example was not provided")
        warnings.filterwarnings("ignore", "IProgress not found")
        # Requests silences this as it is imported, which another thread's filters can undo.
        warnings.filterwarnings("ignore", "SOCKS support in urllib3")
        yield


def _set_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value
