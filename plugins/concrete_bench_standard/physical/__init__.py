"""The regressors ``abrams`` and ``monotone``, in the modules of those names, and their parts."""

import sys

from concrete_bench_standard.physical import earlier

# A saved model names its classes by the modules that they were in when it was saved.
sys.modules |= {f"{__name__}.{module}": earlier for module in earlier.FORMER_MODULES}
