"""Where runs are tracked: an embedded SQLite store, or the one in MLFLOW_TRACKING_URI."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from concrete_bench.results.store import Store

ARTIFACTS = "mlartifacts"
_SQLITE = "sqlite:///"


@dataclass(frozen=True)
class Backend:
    uri: str
    #: The SQLite file, unless the runs go to a server.
    database: Path | None
    #: Whether that is the results folder's own. Any other store is the user's to look after.
    is_embedded: bool = False

    @classmethod
    def of(cls, store: Store) -> Backend:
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
        return None if self.database is None else (self.database.parent / ARTIFACTS).as_uri()


def sqlite_uri(path: Path) -> str:
    return _SQLITE + "".join(quote(c) if c in "?%" else c for c in path.as_posix())
