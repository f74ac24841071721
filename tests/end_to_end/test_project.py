"""The package and its manual."""

import inspect
import re
import runpy
import subprocess
import sys
import tomllib

import pytest

import concrete_bench
from concrete_bench.core.registry import registry
from helpers import BARE, ROOT, cli, install, mlflow_runs

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {"concrete_bench.conf", "concrete_bench.experiments"}
    for top, pattern in ((ROOT, "concrete_bench/**/*.py"), (ROOT / "plugins", "**/*.py")):
        found |= {".".join(file.parent.relative_to(top).parts) for file in top.glob(pattern)}
    assert set(listed) == found


def test_every_public_name_loads_in_a_new_program():
    script = "import concrete_bench as cb; cb.events.Planned; from concrete_bench import *"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("argument", ["list", "--help"])
def test_listing_imports_nothing_heavy(tmp_path, argument):
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules))\n"
    script += f"from concrete_bench.cli import main; main([{argument!r}])"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    heavy = {"hydra", "matplotlib", "mlflow", "numba", "numpy", "pandas", "sklearn"}
    assert not heavy & set(loaded.splitlines()[-1].split())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / (target or page.name)
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]


@pytest.mark.slow
def test_the_plugin_examples_run_and_keep_the_contract(tmp_path):
    page = (ROOT / "docs/plugins.md").read_text("utf-8")
    *source, check = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    install(tmp_path, "my_plugins", "\n".join(source))
    subprocess.run([sys.executable, "-c", check], cwd=tmp_path / "site", check=True)
    _, command = re.findall(r"^concrete-bench (run .*)", page, re.MULTILINE)
    cli(tmp_path, *command.split(), *BARE, "report=true")
    (run,) = mlflow_runs(tmp_path)
    assert run.data.metrics["test_worst_overestimate"] > run.data.metrics["test_bias"]
    assert 0 <= run.data.metrics["test_exceeds_every_test"] < 1
    assert list(tmp_path.glob("results/runs/*/strongest.csv"))
    assert "Worst misses" in (tmp_path / "results/report/index.html").read_text("utf-8")


@pytest.mark.parametrize("name", ["`ideal`", "cb.FloatRange(", "cb.IntRange(", "cb.Choice("])
def test_the_page_on_plugins_explains_what_tuning_needs_of_them(name):
    assert name in (ROOT / "docs/plugins.md").read_text("utf-8")


def test_the_architecture_page_names_every_package_and_loose_module():
    page, core = (ROOT / "docs/architecture.md").read_text("utf-8"), ROOT / "concrete_bench"
    packages = [f"{file.parent.name}/" for file in core.glob("*/__init__.py")]
    modules = [file.name for file in core.glob("[a-z]*.py")]
    assert [name for name in packages + modules if f"`{name}`" not in page] == []
    assert len(modules) <= 9


def test_the_reference_is_that_of_the_docstrings():
    written = runpy.run_path(str(ROOT / "docs/write_reference.py"))["reference"]()
    assert (ROOT / "docs/reference.md").read_text("utf-8") == written, "Run `make reference`."


def test_every_public_class_and_function_has_an_example():
    members = {name: getattr(concrete_bench, name) for name in concrete_bench.__all__}
    defined = {n: m for n, m in members.items() if inspect.isfunction(m) or type(m) is type}
    assert len(defined) > 40
    assert [name for name, member in defined.items() if "Examples\n" not in member.__doc__] == []


def test_the_core_names_no_plugin():
    names = {name for _, name in registry().entries if "_" in name or name in ("monotone", "m5p")}
    # scikit-learn has a module of that name.
    names = names - {"gaussian_process"} | {"abrams", "kfold", "yeh"}
    for path in ROOT.glob("concrete_bench/core/**/*.py"):
        code = [line for line in path.read_text("utf-8").splitlines() if ">>>" not in line]
        code = [line for line in code if not line.strip().startswith("...")]
        assert not names & set(re.findall(r"\w+", " ".join(code))), path
