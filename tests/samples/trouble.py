"""Models that stall or break while a file in the working folder tells them to."""

import os
import signal
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from concrete_bench import Model, hookimpl


@dataclass(frozen=True)
class Trouble(Model):
    name = "trouble"
    label: str = "a"

    def build(self, seed):
        from sklearn.dummy import DummyRegressor
        from threadpoolctl import threadpool_info

        threads = max(pool["num_threads"] for pool in threadpool_info())
        with Path("fits.log").open("a") as log:
            print(self.label, os.getpid(), threads, os.environ["NUMBA_NUM_THREADS"], file=log)
        while Path(f"stall_{self.label}").exists():
            time.sleep(0.02)
        if Path("break").exists():
            if self.label == "raise":
                raise ValueError("<b>singular</b> matrix")
            if self.label == "exit":
                sys.exit(0)
            if self.label == "die":
                os.kill(os.getpid(), signal.SIGKILL)
            if self.label == "gives_nan":
                return GivesNan()
        return DummyRegressor()


class GivesNan:
    def fit(self, X, y):
        return self

    def predict(self, X):
        return [float("nan")] * len(X)


@hookimpl
def concrete_bench_plugins():
    return [Trouble]
