"""Run the command line, as ``python -m concrete_bench``."""

import sys

from concrete_bench.cli import main

sys.exit(main())
