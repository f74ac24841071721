"""The experiments, pins and wheel, against Hydra's and packaging's own reading of them."""

import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest

from concrete_bench.core.config.launch import compose_study
from concrete_bench.supplement.reruns import Rerun
from concrete_bench.supplement.wheels import needs_wheel, required_packages, wheel_of
from helpers import ROOT


def specs(*overrides):
    with compose_study(overrides, multirun=True) as composed:
        return [run.spec for run in composed.runs]


@pytest.mark.slow
@pytest.mark.parametrize(
    "sweeps",
    [
        ["experiment=compare repeats=2"],
        ["experiment=bacterial"],
        ["experiment=bagasse"],
        ["experiment=benchmark model=m5p"],
        ["model=linear,m5p validator=by_mix,kfold", "model=abrams"],
        ["model=svr_rbf model.C=range(1,4) tuning=quick"],
        ["seed=0,1 validator.seed=0,1"],
        ["model=random_tree model.max_features=1,1.0"],
        [r"drop=['1e3','on','null','\${seed}','强度']"],
    ],
)
def test_the_experiments_make_just_the_runs(here, sweeps):
    asked = [spec for sweep in sweeps for spec in specs(*sweep.split())]
    Path("experiments").mkdir()
    for number, spec in enumerate(asked):
        text = Rerun(spec, (), False).as_experiment([])
        Path(f"experiments/run_{number}.yaml").write_text(text, encoding="utf-8")
    made = specs("experiment=glob(run_*)")
    assert sorted(spec.digest for spec in made) == sorted(spec.digest for spec in asked)


def test_the_packages_are_ours_and_what_it_needs_to_run():
    packages = required_packages(["concrete-bench", "not-installed"])
    assert [name for name, found in packages.items() if needs_wheel(found)] == ["concrete-bench"]
    assert {"numpy", "numba", "mlflow", "threadpoolctl"} <= set(packages)
    assert not {"pytest", "catboost"} & set(packages)


def test_the_wheel_has_the_checkouts_code_and_data():
    files = wheel_of(metadata.distribution("concrete-bench")).files
    for name, source in {
        "concrete_bench/study.py": "concrete_bench/study.py",
        "concrete_bench/conf/tuning/quick.yaml": "conf/tuning/quick.yaml",
        "concrete_bench_standard/data/yeh.csv": "plugins/concrete_bench_standard/data/yeh.csv",
    }.items():
        assert files[name] == (ROOT / source).read_bytes()
    assert not [name for name in files if name.endswith((".pyc", ".nbi", "direct_url.json"))]


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "concrete_bench", "supplement", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "--check" in done.stdout
    assert not {"hydra", "jinja2", "mlflow", "numpy", "pandas", "sympy"} & loaded
