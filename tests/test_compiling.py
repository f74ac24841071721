"""A compiled function must not outlive the code that it calls."""

import subprocess
import sys

import pytest

KERNEL = """
import numba
from concrete_bench.compiling import tied_to_its_folder
{imports}
@numba.njit(cache=True)
@tied_to_its_folder
def {name}():
    return {value}
"""


@pytest.mark.slow
def test_an_edit_in_another_file_renews_the_cache(tmp_path):
    def answer(value):
        (tmp_path / "inner.py").write_text(KERNEL.format(imports="", name="inner", value=value))
        script = "from outer import outer; print(outer(), sum(outer.stats.cache_hits.values()))"
        return subprocess.check_output([sys.executable, "-B", "-c", script], cwd=tmp_path).split()

    outer = KERNEL.format(imports="from inner import inner", name="outer", value="inner()")
    (tmp_path / "outer.py").write_text(outer)
    assert [answer(1), answer(1), answer(2)] == [[b"1", b"0"], [b"1", b"1"], [b"2", b"0"]]


def test_every_cached_kernel_is_tied_so():
    from numba.extending import is_jitted

    import concrete_bench_bagasse.mep.regressor  # noqa: F401

    modules = [module for name, module in sys.modules.items() if name.startswith("concrete_bench_")]
    kernels = [f.py_func for module in modules for f in vars(module).values() if is_jitted(f)]
    assert len(kernels) > 50
    assert [f.__name__ for f in kernels if f.__qualname__ == f.__name__] == []
