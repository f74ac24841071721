"""A benchmark of three small tasks cut from Yeh's table, which needs no download."""

from dataclasses import dataclass, replace
from pathlib import Path

import concrete_bench as cb


@dataclass(frozen=True)
class Early(cb.Dataset):
    name = "early"
    target: str | None = None

    @classmethod
    def about(cls):
        return cb.About(targets=("compressive",))

    def load(self):
        yeh = cb.load_dataset("yeh")
        return cb.Data(yeh.X[["cement", "slag", "water", "age"]][:150], yeh.y[:150])


@dataclass(frozen=True)
class Late(cb.Dataset):
    name = "late"
    target: str | None = None

    @classmethod
    def about(cls):
        return cb.About(targets=("compressive", "splitting"))

    def load(self):
        yeh = cb.load_dataset("yeh")
        X = yeh.X[["cement", "slag", "water", "age"]][-60:]
        data = cb.Data(X, yeh.y[-60:], study=[f"study {row % 8}" for row in range(60)])
        if self.target == "splitting":
            return replace(data, y=(0.3 * data.y ** (2 / 3)).rename("splitting")).take(
                range(20, 60)
            )
        return data


class Small(cb.Benchmark):
    name = "small"
    folder = Path(__file__).with_name("protocol")


class Mean(cb.Model):
    name = "mean"

    def build(self, seed):
        from sklearn.dummy import DummyRegressor

        return DummyRegressor()


class Picky(cb.Model):
    """It fails on the smallest task alone."""

    name = "picky"

    def build(self, seed):
        from sklearn.neighbors import KNeighborsRegressor

        return KNeighborsRegressor(25)
