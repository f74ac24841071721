"""A model to tune, which logs each fit, and stalls at the Nth while there is a file ``stall_N``."""

import time
from dataclasses import dataclass
from pathlib import Path

from concrete_bench import FloatRange, Model


@dataclass(frozen=True)
class Counted(Model):
    name = "counted"
    alpha: float = 1.0
    ratio: float = 0.5
    seconds: float = 0.0
    space = {"alpha": FloatRange(0.01, 100, log=True), "ratio": FloatRange(0.1, 1)}

    def build(self, seed):
        from sklearn.linear_model import ElasticNet

        from concrete_bench.estimators import Encoded

        with Path("fits.log").open("a+") as log:
            print(self.alpha, self.ratio, file=log, flush=True)
            log.seek(0)
            count = len(log.readlines())
        while Path(f"stall_{count}").exists():
            time.sleep(0.02)
        time.sleep(self.seconds)
        scale = float(Path("scale.txt").read_text()) if Path("scale.txt").exists() else 1
        return Encoded(ElasticNet(self.alpha * scale, l1_ratio=self.ratio))
