"""Run MLflow's command line until the process whose id is the first argument ends."""

import sys

from concrete_bench.core.processes import exit_with

if __name__ == "__main__":
    exit_with(int(sys.argv[1]))

    from mlflow.cli import cli

    cli(sys.argv[2:])
