"""Keep each tuning trial as it finishes, and write a run's Optuna study."""

from __future__ import annotations

import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from concrete_bench.core.evaluation.objectives import Step, TrialCache
from concrete_bench.core.evaluation.specification import Frozen
from concrete_bench.core.store.files_read import content_digest

if TYPE_CHECKING:
    from concrete_bench.core.evaluation.tuning import Search

OPTUNA_STUDY = "optuna.db"


class _Line(Frozen):
    """One finished trial, with the files that the model had read by then, and from where."""

    key: str
    steps: list[Step]
    files_read: dict[str, str]
    read_from: str


class TrialLog(TrialCache):
    """A cache of trials on disk, shared by the runs that differ only in how they search.

    Each run appends to a file of its own, so that no two processes write to one.
    """

    def __init__(self, path: Path, place: str, files_read: Callable[[], dict[str, str]]) -> None:
        super().__init__()
        self._path, self._place, self._files_read = path, place, files_read
        #: The files behind the earlier trials. The run depends on them, even if it never opens one.
        self.files_read: dict[str, str] = {}
        for log in sorted(path.parent.glob("*.jsonl")):
            for text in log.read_bytes().splitlines():
                with suppress(ValueError):  # A kill may have cut a line short.
                    self._load(_Line.model_validate_json(text))

    def add(self, key: str, steps: list[Step]) -> None:
        super().add(key, steps)
        line = _Line(key=key, steps=steps, files_read=self._files_read(), read_from=self._place)
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._path.open("a", encoding="utf-8") as log:
            log.write(f"\n{line.model_dump_json()}")

    def _load(self, line: _Line) -> None:
        """Take an earlier trial, unless a file that the model read has changed since."""
        now = {path: self.files_read.get(path) or content_digest(path) for path in line.files_read}
        if not now or (now, self._place) == (line.files_read, line.read_from):
            self.files_read |= now
            self.trials[line.key] = max(self.trials.get(line.key, []), line.steps, key=len)


def forget_trials(folder: Path) -> None:
    """Delete a folder of trials, so that each is fitted again."""
    with suppress(FileNotFoundError):
        shutil.rmtree(folder)


def write_study(search: Search, path: Path, origin: str) -> None:
    """Write a search as a SQLite file that ``optuna.load_study`` opens."""
    import optuna
    from sqlalchemy import StaticPool

    # Built in memory, since Optuna commits each trial to disk by itself.
    memory = sqlite3.connect(":memory:")
    storage = optuna.storages.RDBStorage(
        "sqlite://", {"poolclass": StaticPool, "creator": lambda: memory}
    )
    found = search.study
    study = optuna.create_study(
        storage=storage, study_name=search.fold, directions=found.directions
    )
    study.set_user_attr("tuning", search.tuning.model_dump(mode="json"))
    study.set_user_attr("origin", origin)
    study.set_user_attr("chosen_trial", search.chosen and search.chosen.number)
    for trial in search.trials:
        # CMA-ES keeps a pickle here, which whoever went on with the study would run.
        trial.system_attrs = {}
        study.add_trial(trial)
    storage.remove_session()
    with closing(sqlite3.connect(path)) as file:
        memory.backup(file)
    storage.engine.dispose()
