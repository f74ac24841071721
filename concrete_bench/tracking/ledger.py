"""What a results folder has put into one MLflow store.

Names cannot tell that, since users may change them, and MLflow forgets what it has purged.
"""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from concrete_bench.system.atomic import write_text


class Logged(BaseModel):
    name: str
    key: str
    #: The ``mlflow_experiment`` that it was asked for under.
    experiment: str
    #: When the attempt that was logged ended, in milliseconds.
    ended: int


class Ledger(BaseModel):
    format: int = 1
    #: Differs for a store that has been made anew at the same address.
    store: str
    #: The ids of the experiments that each ``mlflow_experiment`` has stood for.
    experiments: dict[str, list[str]] = {}
    #: By MLflow's run id.
    runs: dict[str, Logged] = {}

    @classmethod
    def read(cls, path: Path, store: str) -> Ledger:
        with suppress(OSError, ValueError):
            if (ledger := cls.model_validate_json(path.read_bytes())).store == store:
                return ledger
        return cls(store=store)

    def write(self, path: Path) -> None:
        write_text(path, self.model_dump_json())
