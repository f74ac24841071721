"""A command that ends with the process whose id is the first argument."""

import sys

from concrete_bench.cli import main
from concrete_bench.system.processes import exit_with

if __name__ == "__main__":
    exit_with(int(sys.argv[1]))
    sys.exit(main(sys.argv[2:]))
