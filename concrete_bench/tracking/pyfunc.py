"""The loader that ``mlflow.pyfunc.load_model`` calls. Stored models name this module: keep it."""

from pathlib import Path
from typing import Any

from concrete_bench.results.saved_models import load_model


def _load_pyfunc(path: str) -> Any:
    return load_model(Path(path))
