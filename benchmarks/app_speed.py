"""The app in Chromium: a slider's answer, and the way from a workbook to a design."""

from __future__ import annotations

import statistics
import sys
import time
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import concrete_bench as cb

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from clicking import from_a_workbook_to_a_design, serving_app, using_app

MOVES = 30
# Each is what the page shows of one part of the answer.
PARTS = {
    "the strength": "document.querySelector('.cb-figure b').innerText",
    "its curve": "document.querySelector('.mark-area path')?.getAttribute('d')",
}


def time_the_slider(folder: str) -> None:
    with chdir(folder):
        predictor = cb.run_study("yeh", "monotone", figures=False, quiet=True).predictor()
    mix, peer = predictor.tested.X.head(1), []
    for _ in range(MOVES):
        start = time.perf_counter()
        predictor.predict(mix)
        peer.append(time.perf_counter() - start)
    times: dict[str, list[float]] = {"Predictor.predict alone": peer} | {p: [] for p in PARTS}
    with serving_app(folder) as (address, _), using_app(address) as user:
        user.go_to("Predict")
        user.see("tested domain")
        user.wait()
        slider = user.page.get_by_role("slider", name="Water (kg/m³)")
        for _ in range(MOVES):
            before = {part: user.page.evaluate(shown) for part, shown in PARTS.items()}
            start = time.perf_counter()
            slider.press("ArrowLeft")
            for part, shown in PARTS.items():
                user.page.wait_for_function(f"old => {shown} != old", arg=before[part])
                times[part].append(time.perf_counter() - start)
            user.wait()
    for part, seconds in times.items():
        print(f"{part}: median {statistics.median(seconds):.2f} s, longest {max(seconds):.2f} s")


def time_the_whole_way(folder: str) -> None:
    start = time.perf_counter()
    with serving_app(folder) as (address, _), using_app(address) as user:
        from_a_workbook_to_a_design(user)
        user.download("Download the mixes", folder)
        print(f"From `app` to a downloaded design: {time.perf_counter() - start:.0f} s")


if __name__ == "__main__":
    for measure in (time_the_slider, time_the_whole_way):
        with TemporaryDirectory() as empty:
            measure(empty)
