"""What a released version stored must open in every later one. Never regenerate these samples."""

import json
import shutil

import pytest

from concrete_bench import UserError, load_dataset
from concrete_bench.store import Store
from helpers import DATA, cli, mlflow_runs


@pytest.fixture
def stored(here):
    shutil.copytree(DATA / "format_1", here, dirs_exist_ok=True)
    return here


def test_a_card_and_a_run_of_format_1(stored):
    (result,) = Store(stored / "results").outcomes()
    assert result.data.digest == load_dataset("lab").digest == result.request.data_digest
    (stored / "new.csv").write_text("cement,water,age\n350,170,28\n")
    assert "line 2: 38.61 (36.57 to 40.65)" in cli(stored, "predict", "best", "new.csv")
    cli(stored, "report", "--no-figures")
    assert "failed" not in (stored / "results/report/index.html").read_text("utf-8")
    (run,) = mlflow_runs(stored)
    assert run.data.metrics["test_rmse"] == pytest.approx(1.057, abs=1e-3)


def test_a_newer_format_is_neither_read_nor_replaced(stored):
    (record,) = stored.glob("results/runs/*/run.json")
    record.write_text(json.dumps(json.loads(record.read_text("utf-8")) | {"format": 2}))
    with pytest.raises(UserError, match="Upgrade concrete_bench"):
        Store(stored / "results").outcomes()
