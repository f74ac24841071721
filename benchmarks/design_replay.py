"""Replay designs on real mixes that the run has never seen.

For each of five folds by mix, a whole run is made on the other four. The fold's mixes that have a
28-day result are the candidates, and `design` chooses one for each required strength. The saving is
against the median CO₂ of the fold's mixes that reached that strength.

Usage: python benchmarks/design_replay.py [TABLE ...] [--seed N] [--keep FOLDER]
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import concrete_bench as cb
from concrete_bench.concrete.materials import read_materials
from concrete_bench.design.designer import design
from concrete_bench.design.footprints import Footprints
from concrete_bench.design.ingredients import Ingredients
from concrete_bench.design.request import DesignRequest
from concrete_bench.prediction.impossible import impossibilities

TABLES = ("yeh", "boxcrete", "global_scm")
STRENGTHS = (28, 33, 38, 43, 48, 53, 58)
FOLDS, LEAST_REACHED = 5, 0.9
# BOxCrete doses these by the ounce, and no CO₂ factor is known for them.
RULED_OUT = ("viscosity_modifier", "air_entrainer")


def hidden_mixes(rows: cb.Data) -> pd.DataFrame:
    """Give a row for each recipe that was tested at 28 days, at room temperature."""
    X = rows.X.assign(result=rows.y)
    X = X[X["age"] == 28] if "age" in X else X
    X = X[X["curing_temperature"].between(18, 25)] if "curing_temperature" in X else X
    return X.groupby(list(rows.X), as_index=False, dropna=False).mean()


def outcomes(table: str, seed: int, folder: Path) -> Iterator[dict[str, object]]:
    data = cb.load_dataset(table)
    without = [name for name in RULED_OUT if name in data.X]
    for fold, split in enumerate(cb.grouped_folds(data.mix, FOLDS, seed)):
        settings = {"output_dir": str(folder / f"{table}-{seed}-{fold}"), "report": False}
        study = cb.run_study({"known": data.take(split.train)}, "monotone", quiet=True, **settings)
        predictor, hidden = study.predictor(), hidden_mixes(data.take(split.test))
        # A few published mixes weigh too little or too much to be concrete, and would be refused.
        impossible = impossibilities(hidden.drop(columns="result"), predictor.tested).index
        hidden = hidden.drop(impossible).reset_index(drop=True)
        results = hidden.pop("result")
        co2 = pd.Series(Footprints(Ingredients(data, read_materials()), {}, {}).of(hidden, "co2"))
        for required in (strength for strength in STRENGTHS if (results >= strength).any()):
            request = DesignRequest.of({"strength": required, "without": without})
            try:
                found = design(predictor, request, candidates=hidden)
            except cb.NoMixError:
                yield {"table": table, "answered": False}
                continue
            (row,) = hidden.reset_index().merge(found.mixes.head(1)[list(hidden)])["index"]
            yield {
                "table": table,
                "answered": True,
                "reached": results[row] >= required,
                "CO₂ saved": 1 - co2[row] / co2[results >= required].median(),
            }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=TABLES)
    parser.add_argument("--seed", type=int, default=0, help="of the folds")
    parser.add_argument("--keep", type=Path, help="keep the runs here, for the next time")
    options = parser.parse_args()
    with TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        folder = options.keep or Path(temporary)
        rows = pd.DataFrame(o for t in options.tables for o in outcomes(t, options.seed, folder))
    by_table = rows.drop(columns="table").astype(float).groupby(rows["table"], sort=False)
    print(by_table.mean().assign(requests=by_table.size()).round(3).to_string())
    return int((by_table["reached"].mean() < LEAST_REACHED).any())


if __name__ == "__main__":
    sys.exit(main())
