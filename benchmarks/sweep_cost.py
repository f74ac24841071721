"""Time whole commands, each in a new folder. Use an idle machine, because these are wall times.

python benchmarks/sweep_cost.py [start] [overhead] [workers] [report] [added] [studies]
"""

from __future__ import annotations

import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

OURS = [sys.executable, "-m", "concrete_bench"]
PLAIN = [sys.executable, str(Path(__file__).with_name("plain_sweep.py"))]
BARE = ["figures=false", "report=false"]


def seconds(command: list[str], folder: str) -> float:
    start = time.perf_counter()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


def report_start(folder: str) -> None:
    for argument in ("--help", "list"):
        taken = statistics.median(seconds([*OURS, argument], folder) for _ in range(7))
        print(f"{argument}: {taken:.2f} s")


def report_overhead(folder: str) -> None:
    seeds = "seed=range(200)"
    plain = seconds([*PLAIN, "-m", seeds], folder)
    first, again = (seconds([*OURS, "run", "-m", seeds, *BARE], folder) for _ in range(2))
    print(
        f"200 linear runs: plain script {plain:.1f} s, ours {first:.1f} s, "
        f"{first / plain:.2f} of it"
    )
    print(f"repeated: {again:.1f} s, {again / plain:.3f} of the plain script")


def report_workers(folder: str) -> None:
    # Two virtual cores may be one real one, so first see what the machine itself allows.
    loop = [sys.executable, "-c", "for n in range(100_000_000): n * n"]
    alone = seconds(loop, folder)
    with subprocess.Popen(loop):
        print(f"two bare loops: {2 * alone / seconds(loop, folder):.2f} times the work of one")
    sweep = [*OURS, "run", "-m", "model=random_forest", "model.n_estimators=300", "seed=range(4)"]
    sweep += [*BARE, "hydra/launcher=joblib"]
    one, two = (
        seconds([*sweep, f"hydra.launcher.n_jobs={n}", f"output_dir=n{n}"], folder) for n in (1, 2)
    )
    print(f"4 forests: one worker {one:.1f} s, two {two:.1f} s, {one / two:.2f} times")


def report_report(folder: str) -> None:
    models = (
        "linear,abrams,m5p,rep_tree,random_tree,random_forest,lightgbm,svr_poly,svr_puk,svr_rbf"
    )
    sweep = ["run", "-m", f"model={models}", "validator=by_mix,kfold", "hydra/launcher=joblib"]
    seconds([*OURS, *sweep, *BARE], folder)
    print(f"report of 20 runs, all drawn: {seconds([*OURS, 'report'], folder):.1f} s")
    shutil.rmtree(Path(folder, "results", "report"))
    print(f"with the figures kept from before: {seconds([*OURS, 'report'], folder):.1f} s")


def report_added(folder: str) -> None:
    """The peer does no more than import the libraries that any such run needs."""
    shutil.copy(Path(__file__).parents[1] / "tests/samples/reading/thesis.xlsx", folder)
    seconds([*OURS, "import", "thesis.xlsx", "--yes"], folder)
    run = [*OURS, "run", "dataset=thesis"]
    seconds([*run, "-m", "model=linear,abrams,monotone"], folder)
    peer = [sys.executable, "-c", "import hydra, matplotlib.figure, mlflow, sklearn, skops.io"]
    times = [
        (seconds([*run, f"model.ridge={ridge}"], folder), seconds(peer, folder))
        for ridge in range(1, 6)
    ]
    ours, imports = map(statistics.median, zip(*times, strict=True))
    print(f"one more run and its report: {ours:.1f} s; the imports: {imports:.1f} s")


def report_studies(folder: str) -> None:
    for name in ("compare", "bacterial", "bagasse"):
        taken = seconds([*OURS, "run", f"experiment={name}", f"output_dir={name}"], folder)
        print(f"experiment={name}: {taken:.0f} s")


if __name__ == "__main__":
    reports = {
        "start": report_start,
        "overhead": report_overhead,
        "workers": report_workers,
        "report": report_report,
        "added": report_added,
        "studies": report_studies,
    }
    for choice in sys.argv[1:] or reports:
        with TemporaryDirectory() as scratch:
            reports[choice](scratch)
