"""Put a study's current runs into one archive."""

from __future__ import annotations

import math
import platform
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import Version

from concrete_bench.core.comparison.repeats import pool
from concrete_bench.core.store.result import MODEL, Result
from concrete_bench.core.store.staleness import PresentRows, current, review
from concrete_bench.core.store.store import Store
from concrete_bench.core.sweep.events import Listener, Noted, Published
from concrete_bench.errors import UserError, one_line
from concrete_bench.notes import Note
from concrete_bench.report.parts import ReportOptions, reports
from concrete_bench.supplement.archive import (
    Archive,
    PrivateFolders,
    check_destination,
    folders_of,
    open_archive,
    render,
)
from concrete_bench.supplement.calculator import calculator_page
from concrete_bench.supplement.data_sources import DataSource, DataSources, readable_predictions
from concrete_bench.supplement.own_code import OwnCode, check_plugin_files_named
from concrete_bench.supplement.reruns import Rerun, rerun_of
from concrete_bench.supplement.scores import SCORES, expected_scores
from concrete_bench.supplement.wheels import OUR_NAME, needs_wheel, required_packages, wheel_of

_STORED_ROWS = "data/stored_rows.py"
_OTHER_CODE = (
    "Fitted with other code, libraries or files than are packed, so the scores may differ:"
)
_TIMED = "Tuned for a time, in which another computer makes other trials, so the scores may differ:"
_MOST_RUNS_NAMED = 5


@dataclass(frozen=True)
class Supplement:
    """A written archive, and what its author should know before sending it."""

    path: Path
    runs: list[str]
    notes: list[Note]


def write_supplement(
    path: Path, store: Store, renew_report: Callable[[], object], listener: Listener
) -> Supplement:
    """Renew the report, and write the archive of every current, finished run in a folder."""
    path, present = path.expanduser().absolute(), PresentRows(store.root)
    check_destination(path)
    if path.resolve().is_relative_to(store.report.resolve()):
        raise UserError(
            "The report goes into the archive, so choose a place outside its folder.",
            code="inside_report",
        )
    outcomes = review(store.outcomes(), present)
    results = [o for o in current(outcomes) if isinstance(o, Result)]
    if not results:
        raise UserError(
            f"{store.root} has no current, finished run to pack. Run a study first.",
            code="no_finished_run",
        )
    for result in results:
        check_plugin_files_named(result, present.working_folder(result.request))
    renew_report()
    private = PrivateFolders(folders_of(store, [outcome.request for outcome in outcomes]))
    with store.lock("supplement"), open_archive(path) as archive:
        packer = _Packer(archive, DataSources(archive, present), private)
        packer.pack(results, store)
    megabytes = path.stat().st_size / 1e6
    listener(Published(f"Supplement of {len(results)} run(s), {megabytes:.1f} MB", str(path)))
    for note in packer.notes:
        listener(Noted(note))
    return Supplement(path, [result.name for result in results], packer.notes)


@dataclass
class _Packer:
    """Fills one archive, collecting notes for its author."""

    archive: Archive
    data: DataSources
    private: PrivateFolders
    code: OwnCode = field(default_factory=OwnCode)
    notes: list[Note] = field(default_factory=list)
    #: The runs that may not or cannot be reproduced, under the reason.
    doubts: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def pack(self, results: Sequence[Result], store: Store) -> None:
        """Add the runs, experiments, code, report, scores, calculators and README."""
        self.code.add_plugin_files()
        self.code.add_hooks()
        reruns = dict(self._add_runs(results))
        self._add_experiments(list(reruns.values()))
        self._add_code()
        self._add_report(store)
        scores = expected_scores(results, reruns)
        self.archive.add_table(SCORES, scores)
        readme = render(
            "README.txt",
            version=metadata.version(OUR_NAME),
            python=".".join(platform.python_version_tuple()[:2]),
            platform=f"{platform.system()} on {platform.machine()}".replace("Darwin", "macOS"),
            minutes=math.ceil(sum(r.record.seconds for r in results if r.name in reruns) / 60),
            has_calculators=self._add_calculators(results),
            commands=_commands(results, store) if reruns else [],
            sources=self.data.every,
            own_files=list(self.code.files),
            scores=scores,
            doubts=self.doubts,
        )
        self._add_redacted("README.txt", readme.encode())
        for reason, runs in self.doubts.items():
            listed = ", ".join(runs[:_MOST_RUNS_NAMED])
            if len(runs) > _MOST_RUNS_NAMED:
                listed += f" and {len(runs) - _MOST_RUNS_NAMED} more"
            if reason == _OTHER_CODE:
                message = f"{reason} {listed}. Run them again before you send it."
                self.notes.append(Note(message, "other_code"))
            else:
                self.notes.append(Note(f"{reason} {listed}.", "not_reproducible"))
        self.notes += filter(None, map(_disclosure, self.data.every))

    def _add_runs(self, results: Sequence[Result]) -> Iterator[tuple[str, Rerun]]:
        """Add each run's data and predictions to the archive.

        Yield the name and settings of each run that a reader can fit again.
        """
        for result in results:
            sources = self.data.pack(result)
            table = readable_predictions(result, sources)
            self.archive.add_table(f"predictions/{result.name}.csv", table)
            folder = self.data.present.working_folder(result.request)
            try:
                rerun = rerun_of(result, sources, self.code, folder)
            except UserError as error:
                reason = f"CANNOT be fitted again from the archive. {one_line(error)}"
                self.doubts[reason].append(result.name)
                continue
            if rerun.has_other_code:
                self.doubts[_OTHER_CODE].append(result.name)
            if result.spec.tuning.timeout or result.record.cut_short_at:
                self.doubts[_TIMED].append(result.name)
            yield result.name, rerun

    def _add_experiments(self, reruns: Sequence[Rerun]) -> None:
        """Add an experiment file for each rerun, and a plugin for any data sets packed as rows."""
        plugin_files = [*self.code.plugin_files]
        if stored := [source for source in self.data.every if source.route == "rows"]:
            self.archive.add(_STORED_ROWS, render("stored_rows.py.in", sources=stored))
            plugin_files.append(_STORED_ROWS)
        for number, rerun in enumerate(reruns, 1):
            name = f"run_{number:0{len(str(len(reruns)))}}"
            self.archive.add(f"experiments/{name}.yaml", rerun.as_experiment(plugin_files))

    def _add_code(self) -> None:
        """Add the author's files, the wheels, the requirements and the pinned versions."""
        files, wheels = dict(self.code.files), []
        packages = required_packages([OUR_NAME, *self.code.packages])
        public = {name: p for name, p in packages.items() if not needs_wheel(p)}
        for name, content in self.code.files.items():
            self.archive.add(name, content)
        if files:
            message = f"These files of yours are in the archive: {', '.join(files)}."
            self.notes.append(Note(message, "own_files_packed"))
        for package in filter(needs_wheel, packages.values()):
            wheel = wheel_of(package)
            self.archive.add(place := f"code/{wheel.file_name}", wheel.zipped())
            wheels.append(f"./{place}")
            files |= wheel.files
            if not wheel.file_name.startswith(f"{OUR_NAME.replace('-', '_')}-"):
                message = (
                    f"The package {package.name} is in the archive. Check that its licence lets "
                    "you pass it on."
                )
                if not wheel.is_portable:
                    message += " It installs only on this kind of computer."
                self.notes.append(Note(message, "package_packed"))
        needed = sorted(set(map(canonicalize_name, self.code.packages)) & set(public))
        self.archive.add(
            "requirements.txt", "\n".join(["-c constraints.txt", *wheels, *needed, ""])
        )
        # As constraints, they install nothing that another system neither needs nor has.
        pins = (f"{name}=={Version(package.version).public}\n" for name, package in public.items())
        self.archive.add("constraints.txt", "".join(pins))
        # Paths in code are reported and not hidden, since the changed code might no longer run.
        self.notes += [
            Note(
                f"{name} names a folder of this computer. Readers will see that name, and will not "
                "have the folder.",
                "private_folder",
            )
            for name, content in files.items()
            if self.private.are_named_in(name, content)
        ]

    def _add_report(self, store: Store) -> None:
        with store.lock("report"):
            for path in sorted(store.report.rglob("*")):
                name = path.relative_to(store.report).as_posix()
                # Skip Office's lock files and hidden files, which name the user.
                if path.is_file() and not path.name.startswith((".", "~$")):
                    self._add_redacted(f"report/{name}", path.read_bytes())

    def _add_calculators(self, results: Sequence[Result]) -> bool:
        """Add a calculator page for each model with a formula. Return whether there are any."""
        pages = 0
        for repeats in pool(results):
            first, regressor = repeats.first, None
            try:
                regressor = first.model() if first.has(MODEL) or first.has("formula.txt") else None
                page = hasattr(regressor, "formula") and calculator_page(repeats, regressor)
            except Exception as error:  # A plugin's formula must not cost the whole archive.
                if regressor is not None or first.has("formula.txt"):
                    message = f"{first.name} has no calculator. {one_line(error)}"
                    self.notes.append(Note(message, "no_calculator"))
                continue
            if page:
                self._add_redacted(f"calculators/{first.name}.html", page.encode())
                pages += 1
        return pages > 0

    def _add_redacted(self, name: str, content: bytes) -> None:
        """Add a generated file, hiding any private folder that a failure or an option names."""
        self.archive.add(name, self.private.redact(name, content))


def _commands(results: Sequence[Result], store: Store) -> list[str]:
    """Return the commands of the README, each without the program's name."""
    asked = {*ReportOptions.read(store).parts, *(e for r in results for e in r.request.experiments)}
    parts = [f"--with {part.name}" for part in reports(on_request=True) if part.name in asked]
    return ['run -m "experiment=glob(run_*)"', *([f"report {' '.join(parts)}"] if parts else [])]


def _disclosure(source: DataSource) -> Note | None:
    """Return a note that tells the author how much of a data set is packed, if needed."""
    if source.route == "file" and not source.plugin:
        return Note(
            f"The WHOLE of {Path(source.files[0]).name} is in the archive, with any other sheets, "
            "ignored columns, comments and author's name. Check that all of it may be published.",
            "file_packed",
        )
    if source.route == "rows":
        message = f"The rows of {source.name} are in the archive, as its runs stored them."
        return Note(message, "rows_packed")
    if source.route == "download":
        message = f"{source.name} is not packed: the archive gives its address and checksum."
        return Note(message, "data_not_packed")
    return None
