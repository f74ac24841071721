"""Where runs are tracked: an embedded SQLite store, or the server in MLFLOW_TRACKING_URI."""

from __future__ import annotations

import os
import shutil
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from filelock import FileLock

from concrete_bench.results.store import Store

_SQLITE = "sqlite:///"
_ARTIFACTS = "mlartifacts"


@dataclass(frozen=True)
class Backend:
    uri: str
    #: The SQLite file, unless the runs go to a server.
    database: Path | None

    @classmethod
    def of(cls, store: Store) -> Backend:
        uri = os.environ.get("MLFLOW_TRACKING_URI", "")
        if uri and not uri.startswith(_SQLITE):
            return cls(uri, None)
        path = Path(unquote(uri.removeprefix(_SQLITE))) if uri else store.root / "mlflow.db"
        return cls(_sqlite_uri(path.absolute()), path.absolute())

    @property
    def shown(self) -> str:
        """The address without any password in it."""
        parts = urlsplit(self.uri)
        return str(self.database or parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl())

    @property
    def artifact_root(self) -> str | None:
        return None if self.database is None else (self.database.parent / _ARTIFACTS).as_uri()

    def prepare(self) -> None:
        """Create the store if it is new, and follow it if its folder has been moved."""
        if self.database is None or self.artifact_root is None:
            return
        self.database.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.database.with_name(f".{self.database.name}.lock")):
            if not self.database.exists() or not self.database.stat().st_size:
                _create(self.database, self.artifact_root)
            _relocate(self.database, self.artifact_root)


def _sqlite_uri(path: Path) -> str:
    return _SQLITE + "".join(quote(c) if c in "?%" else c for c in path.as_posix())


def _create(database: Path, artifact_root: str) -> None:
    """Build it aside: a store whose creation was interrupted never opens again."""
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    workshop = database.with_name(f".{database.name}.draft")
    shutil.rmtree(workshop, ignore_errors=True)
    workshop.mkdir()
    SqlAlchemyStore(_sqlite_uri(workshop / database.name), artifact_root).engine.dispose()
    (workshop / database.name).replace(database)
    shutil.rmtree(workshop)


def _relocate(database: Path, artifact_root: str) -> None:
    """MLflow stores absolute paths, and has no call that changes them."""
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        query = "SELECT artifact_location FROM experiments WHERE experiment_id = 0"
        (location,) = connection.execute(query).fetchone() or ("",)
        old_root = location.removesuffix("/0")
        if old_root == artifact_root or not old_root.endswith(f"/{_ARTIFACTS}"):
            return
        for table, column in (("experiments", "artifact_location"), ("runs", "artifact_uri")):
            connection.execute(
                f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                f"WHERE substr({column}, 1, length(:old)) = :old",
                {"old": f"{old_root}/", "new": f"{artifact_root}/"},
            )
