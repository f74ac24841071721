import os
import signal

import pytest
from hypothesis import settings

# The workers of a parallel test run must not fight over the cores.
for library in ("OMP", "OPENBLAS", "MKL"):
    os.environ.setdefault(f"{library}_NUM_THREADS", "1")
os.environ.pop("MLFLOW_TRACKING_URI", None)
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["MLFLOW_MODEL_CATALOG_URI"] = ""

# A shell starts background commands deaf to Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
pytest.register_assert_rewrite("helpers")


@pytest.fixture(scope="session")
def yeh():
    from concrete_bench import load_dataset

    return load_dataset("yeh")


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def public_data(monkeypatch):
    """Point at copies of the public data sets, so that no test downloads them."""
    from helpers import outside_file

    monkeypatch.setenv("CONCRETE_BENCH_DATA", str(outside_file("public")))
