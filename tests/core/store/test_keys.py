"""A run's key changes with whatever can change its numbers."""

import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from concrete_bench import Model, Split, Validator
from concrete_bench.testing import example_data
from helpers import ROOT, environment
from planning import key, planning, requests

pytestmark = pytest.mark.usefixtures("here")

MINE = """
from dataclasses import dataclass
from pathlib import Path
import concrete_bench as cb

@dataclass(frozen=True)
class Mine(cb.Model):
    "The first words."
    name = "mine"
    table: str = ""

    def build(self, seed):
        from sklearn.dummy import DummyRegressor
        factor = Path(self.table).read_text()
        return DummyRegressor(strategy="constant", constant=SCALE * float(factor))

class Other(cb.Model):
    name = "other"
    max_rows = 5000

SCALE = 1
MODELS = (Mine, Other)

@cb.hookimpl
def concrete_bench_plugins():
    return MODELS
"""


def edit(path, old, new):
    text = Path(path).read_text("utf-8")
    assert old in text
    Path(path).write_text(text.replace(old, new), "utf-8")


@pytest.mark.parametrize(
    ("file", "old", "new", "matters"),
    [
        ("mine.py", "SCALE = 1", "SCALE = 2", True),
        ("mine.py", "SCALE * float", "SCALE + float", True),
        ("chosen.csv", "30", "31", True),
        ("unrelated.csv", "30", "31", False),
    ],
)
def test_a_file_of_plugins_and_the_files_that_its_options_name(file, old, new, matters):
    Path("mine.py").write_text(MINE)
    for name in ("chosen.csv", "unrelated.csv"):
        Path(name).write_text("30")
    line = "plugins=[mine.py] model=mine model.table=chosen.csv"
    before = key(line, dataset=example_data())
    edit(file, old, new)
    assert (key(line, dataset=example_data()) != before) == matters


def test_a_package_counts_whole_with_its_data_and_the_modules_that_it_imports(here, monkeypatch):
    package = here / "site" / "keyed_package"
    (package / "data").mkdir(parents=True)
    (package / "__init__.py").write_text("")
    (package / "models.py").write_text(
        "import concrete_bench as cb\n"
        "class Packed(cb.Model):\n"
        "    name = 'packed'\n"
        "    def build(self, seed):\n"
        "        from . import law\n"
        "        import sys, beside\n"
    )
    (package / "law.py").write_text(
        "from importlib import resources as r\nr.files(__package__)#1\n"
    )
    for name in ("beside", "unrelated"):
        (package.parent / f"{name}.py").write_text("WIDTH = 1\n")
    (package / "data" / "constants").write_text("1")
    monkeypatch.syspath_prepend(package.parent)
    from keyed_package.models import Packed

    keys = [key(model=Packed)]
    for file, old, new in (
        ("../unrelated.py", "1", "2"),
        ("../beside.py", "1", "2"),
        ("law.py", "#1", ";SLOPE = 2"),
        ("data/constants", "1", "2"),
    ):
        edit(package / file, old, new)
        keys.append(key(model=Packed))
    assert keys[0] == keys[1]
    assert len(set(keys)) == 4


@pytest.mark.slow
def test_the_product_and_the_models_package_count_wherever_they_lie(here):
    site = here / "site"
    for source in (ROOT / "concrete_bench", *ROOT.glob("plugins/*")):
        shutil.copytree(source, site / source.name, ignore=shutil.ignore_patterns("__pycache__"))
    script = (
        f"import sys; sys.path.append({str(ROOT / 'tests')!r}); import planning;"
        "print(*(request.key for request in planning.requests('model=m5p,abrams')))"
    )

    def keys_after_a_change_in(file):
        with (site / file).open("a") as code:
            print(file=code)
        command = [sys.executable, "-c", script]
        return subprocess.check_output(command, env=environment(here), text=True).split()

    original = [request.key for request in requests("model=m5p,abrams")]
    assert keys_after_a_change_in("concrete_bench_bagasse/metrics.py") == original
    m5p, abrams = keys_after_a_change_in("concrete_bench_bacterial/growth.py")
    assert (m5p == original[0], abrams == original[1]) == (False, True)
    changed = keys_after_a_change_in("concrete_bench_standard/data/yeh.yaml")[1]
    assert changed != abrams
    assert changed not in keys_after_a_change_in("concrete_bench/core/evaluation/intervals.py")


def test_a_tuning_preset_counts_only_by_its_budget_and_where_there_is_a_search():
    assert len(requests("model=abrams tuning=none,quick,thorough")) == 1
    assert len(requests("model=linear tuning=none,quick,thorough")) == 3
    assert key("tuning=quick") == key("tuning=thorough tuning.trials=12 tuning.folds=3")


def test_a_validator_counts_by_its_folds():
    def testing_from(row):
        class Tail(Validator):
            name = "tail"

            def split(self, data):
                return [Split.testing(np.arange(len(data)) >= row)]

        return key(validator=Tail)

    assert testing_from(900) == testing_from(900) != testing_from(901)


@pytest.mark.slow
def test_an_estimator_counts_by_its_parameters_and_the_values_that_its_code_uses():
    def made(alpha=1.0, power=2, source="lambda X: X ** power"):
        function = eval(source, {"power": power, "__name__": "__main__"})
        return key(model=make_pipeline(FunctionTransformer(function), Ridge(alpha)))

    assert made() == made() == made(source="(\n\nlambda X: (X ** power))")
    assert len({made(), made(alpha=2.0), made(power=3), made(source="lambda X: X * power")}) == 4


def test_a_module_reached_through_its_package_counts(here, monkeypatch):
    (here / "reached").mkdir()
    (here / "reached/__init__.py").touch()
    (here / "reached/laws.py").write_text("def law(X): return X * 1\n")
    monkeypatch.syspath_prepend(here)
    import reached.laws

    model = make_pipeline(FunctionTransformer(lambda X: reached.laws.law(X)), Ridge())
    before = key(model=model)
    edit("reached/laws.py", "1", "2")
    assert key(model=model) != before


def test_code_that_cannot_be_hashed_is_new_each_time_but_its_repeats_still_pool():
    @dataclass(frozen=True)
    class Computed(Model):
        name = "computed"

        def build(self, seed):
            return eval("Ridge()")

    with planning(model=Computed, repeats=2) as (plan, *_):
        assert plan.unhashed == {"computed": "Computed names eval()"}
        assert len({request.code_digest for request in plan.requests.values()}) == 1
    assert key(model=Computed) != key(model=Computed)
