"""Create MLflow's SQLite store. Mend the embedded one, and update its paths after a move."""

from __future__ import annotations

import shutil
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow
from filelock import FileLock
from mlflow import MlflowClient

from concrete_bench.core.files import rename
from concrete_bench.notes import Note
from concrete_bench.tracking.backend import ARTIFACTS, Backend, sqlite_uri
from concrete_bench.tracking.view import VIEW_TAG

_DAMAGE_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_DAMAGED, _OTHER_VERSION = "was damaged", "was from another version of MLflow"


def prepare(backend: Backend) -> list[Note]:
    """Make the store fit to open, and return a note if it had to be mended."""
    database, root = backend.database, backend.artifact_root
    if database is None or root is None:
        return []
    database.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(database.with_name(f".{database.name}.lock")):
        is_empty = database.exists() and not database.stat().st_size
        if not database.exists() or (is_empty and not backend.is_embedded):
            with _replacing(database) as draft:
                _create(draft, root)
        if not backend.is_embedded:
            return []
        notes = [_mend(database, root, fault)] if (fault := _fault(database)) else []
        _relocate(database, root)
        return notes


@contextmanager
def _replacing(database: Path) -> Iterator[Path]:
    """Yield the path of a draft, which replaces the store if the block succeeds.

    A store whose creation was interrupted never opens again.
    """
    draft_folder = database.with_name(f".{database.name}.draft")
    shutil.rmtree(draft_folder, ignore_errors=True)
    draft_folder.mkdir()
    # MLflow remembers each address that it has opened, so no two drafts may share one.
    yield (draft := draft_folder / f"{time.time_ns()}.db")
    rename(draft, database)
    shutil.rmtree(draft_folder, ignore_errors=True)


def _create(database: Path, artifact_root: str) -> None:
    """Create an empty MLflow store whose default experiment keeps artifacts under a root."""
    MlflowClient(sqlite_uri(database)).get_experiment("0")
    with _connect(database) as connection, connection:
        connection.execute("UPDATE experiments SET artifact_location = ?", (f"{artifact_root}/0",))


def _connect(database: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(database, timeout=60))


def _fault(database: Path) -> str | None:
    """Return why MLflow cannot use the store, if it cannot."""
    try:
        with _connect(database) as connection:
            if connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                return _DAMAGED
            if "alembic_version" not in (tables := _tables(connection, "main")):
                return _OTHER_VERSION if tables else _DAMAGED
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF in _DAMAGE_CODES:
            return _DAMAGED
        raise  # A store that is only busy, or on a full disk, must not be replaced.
    return None if _is_of_this_version(database) else _OTHER_VERSION


def _is_of_this_version(database: Path) -> bool:
    """Return whether the installed MLflow opens the store with no change to its tables.

    It is tried on a copy, as MLflow may migrate an older store in place, with no backup. A file
    beside the store remembers the answer.
    """
    stamp, revision = database.with_name(f".{database.name}.version"), _revision(database)
    versions = f"{mlflow.__version__} {revision}"
    if stamp.exists() and stamp.read_text() == versions:
        return True
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        copy = shutil.copyfile(database, Path(folder, database.name))
        try:
            MlflowClient(sqlite_uri(copy))
        except Exception:  # MLflow and Alembic each have their own error for an unknown version.
            return False
        if _revision(copy) != revision:
            return False
    stamp.write_text(versions)
    return True


def _revision(database: Path) -> list[tuple[str]]:
    with _connect(database) as connection:
        return connection.execute("SELECT version_num FROM alembic_version").fetchall()


def _mend(database: Path, artifact_root: str, fault: str) -> Note:
    """Back up a faulty store, upgrade or recreate it, and return a note of what was done."""
    kept = database.parent / "damaged" / f"mlflow-{time.time_ns() // 10**6}.db"
    kept.parent.mkdir(exist_ok=True)
    shutil.copyfile(database, kept)
    with _replacing(database) as draft:
        is_whole = fault == _OTHER_VERSION and _try_upgrade(kept, draft)
        if not is_whole:
            draft.unlink(missing_ok=True)
            _create(draft, artifact_root)
            is_whole = fault == _OTHER_VERSION and _try_copy_rows(kept, draft)
    how = "brought up to date" if is_whole else "made anew, without any notes or names of yours"
    rest = f"The old one is kept as {kept}. If MLflow's UI is running, start it again."
    return Note(f"MLflow's store {fault}, and has been {how}. {rest}", "store_mended")


def _try_upgrade(old: Path, draft: Path) -> bool:
    """Upgrade a copy of a store with MLflow's own command, and return whether that worked.

    It fails for the store of a newer version.
    """
    shutil.copyfile(old, draft)
    command = [sys.executable, "-P", "-m", "mlflow", "db", "upgrade", sqlite_uri(draft)]
    return subprocess.run(command, capture_output=True).returncode == 0


def _try_copy_rows(old: Path, draft: Path) -> bool:
    """Copy every column that both stores have, all tables or none. Return whether that worked."""
    with suppress(sqlite3.DatabaseError), _connect(draft) as connection, connection:
        connection.execute("ATTACH ? AS old", (str(old),))
        shared = _tables(connection, "main") & _tables(connection, "old")
        for table in shared - {"alembic_version"}:
            query = "SELECT name FROM pragma_table_info(?, ?)"
            new, was = ({*connection.execute(query, (table, side))} for side in ("main", "old"))
            names = ", ".join(f'"{name}"' for (name,) in new & was)
            connection.execute(
                f'INSERT OR REPLACE INTO main."{table}" ({names}) SELECT {names} FROM old."{table}"'
            )
        return "runs" in shared
    return False


def _tables(connection: sqlite3.Connection, side: str) -> set[str]:
    """Return the names of the tables in the database that is attached as ``side``."""
    query = f"SELECT name FROM {side}.sqlite_master WHERE type = 'table'"
    return {name for (name,) in connection.execute(query)}


def _relocate(database: Path, artifact_root: str) -> None:
    """Rewrite the store's artifact paths if the results folder has moved.

    MLflow stores absolute paths, and has no call that changes them.
    """
    query = (
        "SELECT experiment_id, artifact_location, experiment_id IN "
        "(SELECT experiment_id FROM experiment_tags WHERE key = ?) FROM experiments"
    )
    own = "experiment_id = :id"
    places = [
        ("experiments", "artifact_location", own),
        ("runs", "artifact_uri", own),
        ("logged_models", "artifact_location", own),
        # A registered model belongs to no experiment.
        ("model_versions", "source", "1"),
        ("model_versions", "storage_location", "1"),
    ]
    with _connect(database) as connection, connection:
        for experiment, old, is_ours in connection.execute(query, (VIEW_TAG,)).fetchall():
            old_root, _, folder = (old or "").rpartition("/")
            if old_root == artifact_root or not old_root.endswith(f"/{ARTIFACTS}"):
                continue
            # A user's own experiment is followed only if its files came along.
            if not (is_ours or (database.parent / ARTIFACTS / folder).is_dir()):
                continue
            for table, column, condition in places:
                connection.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE {condition} "
                    f"AND substr({column} || '/', 1, length(:old) + 1) = :old || '/'",
                    {"old": old, "new": f"{artifact_root}/{folder}", "id": experiment},
                )
