"""One finished run, read from its folder.

Users may open, edit or delete the tables, texts and workbooks. An archive keeps the originals.
"""

from __future__ import annotations

import codecs
import io
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any
from weakref import WeakValueDictionary

import pandas as pd
from pydantic import PlainSerializer, PlainValidator

from concrete_bench.columns import AGE
from concrete_bench.core.class_paths import is_path
from concrete_bench.core.data.checks import cautions, data_check_text
from concrete_bench.core.data.metadata import are_tested_later
from concrete_bench.core.data.production import ProductionChange
from concrete_bench.core.data.rows import Data
from concrete_bench.core.escaping import unescape_cells
from concrete_bench.core.evaluation.intervals import Calibration
from concrete_bench.core.evaluation.scores import Scores, score_ages, score_run
from concrete_bench.core.evaluation.specification import Frozen, RunSpecification
from concrete_bench.core.files import replacing, write_text
from concrete_bench.core.interfaces import Metric, Model
from concrete_bench.core.registry import registry
from concrete_bench.core.store.keys import scoring_digest
from concrete_bench.core.store.migrations import RESULT_FORMAT, read_migrated
from concrete_bench.core.store.requests import RunRequest
from concrete_bench.core.store.saved_models import load_model
from concrete_bench.errors import UserError
from concrete_bench.measures import nash_sutcliffe_efficiency
from concrete_bench.notes import Note

RECORD, DATA, MODEL, DERIVED = "run.json", "data.parquet", "model.skops", "derived"
PREDICTIONS, TRAINING_PREDICTIONS = "predictions.csv", "training_predictions.parquet"

_TEXT_COLUMNS = {"input": str, "group": str, "without": str}
_open_data: WeakValueDictionary[int, Data] = WeakValueDictionary()

ORIGINALS = "originals.zip"
_NOT_FOR_USERS = (".parquet", ".skops")

StoredNote = Annotated[
    Note,
    PlainValidator(lambda note: note if isinstance(note, Note) else Note.from_dict(note)),
    PlainSerializer(Note.to_dict),
]


class RunRecord(Frozen):
    """The contents of ``run.json``."""

    format: int = RESULT_FORMAT
    request: RunRequest
    #: A hash of the splits. Runs can be ranked together if this and the data's hash agree.
    folds_digest: str
    inputs: tuple[str, ...]
    #: The final model's options, after tuning.
    options: dict[str, Any]
    seen_mix_share: float
    #: The intervals for a laboratory that is in the table, and for a new one.
    calibration: Calibration | None
    new_study_calibration: Calibration | None = None
    #: Whether the regressor is told each row's study. None if it was stored before any could be.
    knows_studies: bool | None = None
    production_changes: tuple[ProductionChange, ...] = ()
    #: The rows that the final model took for mistakes, and did not learn from.
    rows_set_aside: tuple[int, ...]
    notes: tuple[StoredNote, ...]
    #: The digest of each file that the model read, and a hash of where it was run from.
    files_read: dict[str, str]
    read_from: str
    #: The final model's answers for some of its rows, by which a change in its code is known.
    known_answers: dict[int, float]
    started_at: float
    seconds: float
    #: The processor time of each fold; none in a result of format 4 or earlier.
    fit_seconds: tuple[float, ...] = ()
    predict_seconds: tuple[float, ...] = ()
    #: The time limit that ended tuning early, if one did. A longer limit makes a new run.
    cut_short_at: float | None = None
    #: Whether it was fitted in the command's process, where the files that it reads are not seen.
    is_debugged: bool = False
    #: The CRC-32 of every other file, by which a half-written result is known.
    files: dict[str, int]

    @classmethod
    def read(cls, folder: Path) -> RunRecord | None:
        """Read the record of a run's folder. Return None if it is missing or damaged."""
        with suppress(FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
            return cls.model_validate(read_migrated(folder / RECORD))
        return None


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """One finished run, read from its folder.

    Get one from ``Study.results``, or as the argument of a Report plugin or a hook.

    Attributes
    ----------
    folder : Path
        The run's folder.
    record : RunRecord
        The contents of its ``run.json``, such as ``inputs``, ``options`` and ``seconds``.
    request : RunRequest
        The latest request for the run, which may ask for other metrics than the first did.
    superseded : str
        Why the run is no longer current; empty if it is current.
    unchecked : str
        Why its rows could not be compared with its data set's present ones; empty if they could.
    present_data : Data or None
        The same rows as the data set now gives them, perhaps on other lines.

    Examples
    --------
    ::

        result = cb.open_study("results").results[0]
        print(result.name, result.scores.test["rmse"])
        print(result.predictions[["observed", "predicted"]].head())
    """

    folder: Path
    record: RunRecord
    request: RunRequest
    superseded: str = ""
    unchecked: str = ""
    present_data: Data | None = None

    def __repr__(self) -> str:
        return f"Result({self.name})"

    @property
    def files(self) -> RunFiles:
        return RunFiles(self.folder, self.record.files)

    @property
    def damaged_files(self) -> list[str]:
        """The files that the run cannot do without, and that are missing or changed."""
        needed = (DATA, MODEL, PREDICTIONS, TRAINING_PREDICTIONS)
        return [name for name in needed if name in self.record.files and not self.has(name)]

    @property
    def name(self) -> str:
        """The run's name, which ends with the start of its key."""
        return self.request.name

    @property
    def spec(self) -> RunSpecification:
        """The run's settings: its ``dataset``, ``model``, ``validator``, ``seed`` and the rest."""
        return self.request.spec

    @cached_property
    def data(self) -> Data:
        """All the rows and inputs, dropped ones too. Runs on one data set share the object."""
        if self.present_data is not None:
            return self.present_data
        identity = hash((self.request.data_digest, self.record.files[DATA]))
        found = _open_data.get(identity)
        if found is None:
            found = _open_data[identity] = Data.open(self.folder / DATA)
        return found

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """Each held-out ``row``, with ``fold``, ``observed``, ``predicted``, ``mix``, ``group``."""
        return pd.read_csv(io.BytesIO(self._original(PREDICTIONS)))

    @property
    def training_predictions(self) -> pd.DataFrame:
        """Each fold's training rows: ``row``, ``fold``, ``observed`` and ``predicted``."""
        return pd.read_parquet(self.folder / TRAINING_PREDICTIONS)

    def has(self, file: str) -> bool:
        """Return whether the run has an intact copy of a file.

        Parameters
        ----------
        file : str
            The file's name, such as ``formula.txt``.

        Returns
        -------
        bool
            Whether the file can be read as it was written.
        """
        return self.files.original(file) is not None

    def table(self, name: str) -> pd.DataFrame:
        """Read one of the run's CSV files, as it was written.

        Parameters
        ----------
        name : str
            ``trials``, ``sensitivity``, ``importance`` or a plugin's own table, without ``.csv``.

        Returns
        -------
        DataFrame
            The table; empty if the run has none of that name.
        """
        if (content := self.files.original(f"{name}.csv")) is None:
            return pd.DataFrame()
        table = pd.read_csv(
            io.BytesIO(content), dtype=_TEXT_COLUMNS, keep_default_na=False, na_values=[""]
        )
        return unescape_cells(table)

    def text(self, file: str) -> str:
        """Read one of the run's text files, as it was written.

        Parameters
        ----------
        file : str
            The file's name, such as ``formula.txt``.

        Returns
        -------
        str
            Its text.

        Raises
        ------
        UserError
            If the file is missing or damaged.
        """
        return self._original(file).decode("utf-8").replace("\r\n", "\n")

    def _original(self, file: str) -> bytes:
        if (content := self.files.original(file)) is None:
            raise UserError(f"{self.folder / file} is missing or damaged.", code="damaged_file")
        return content

    @property
    def data_check(self) -> str:
        """The text of the data check, with the file's present line numbers where they are known."""
        return data_check_text(self.data)

    @property
    def class_paths(self) -> list[str]:
        """The import paths by which the run names its regressor, or its ensemble's members."""
        members = self.spec.model.options.get("members")
        names = [self.spec.model.name, *(members if isinstance(members, list | tuple) else ())]
        return list(filter(is_path, names))

    def model(self) -> Any:
        """Load the regressor that was refitted on all rows.

        Returns
        -------
        estimator
            The fitted scikit-learn regressor.

        Raises
        ------
        UserError
            If the model was not saved, or holds a class that no plugin in use vouches for.
        """
        if not self.has(MODEL):
            raise UserError(
                f"The run {self.name} has scores but no model to predict with, because its model "
                "could not be saved safely. Name another run.",
                code="model_not_saved",
            )
        return load_model(self.folder / MODEL, self.class_paths)

    @cached_property
    def scores(self) -> Scores:
        """Every installed metric's score, under ``test``, ``train`` and ``folds``.

        They are cached beside the result until a metric's code changes.
        """
        path = self.folder / DERIVED / f"scores-{scoring_digest(registry())}.json"
        with suppress(OSError, ValueError):
            return Scores.model_validate_json(path.read_bytes())
        metrics, inputs = registry().every(Metric), len(self.record.inputs)
        scores = score_run(metrics, self.predictions, self.training_predictions, inputs)
        with suppress(OSError):
            write_text(path, scores.model_dump_json())
        return scores

    @cached_property
    def scores_by_age(self) -> pd.DataFrame:
        """The headline metrics of each age's held-out rows; empty unless there are several ages.

        ``age`` names one age or a span, ``from_age`` to ``to_age``. ``rows`` and ``mixes`` count.
        """
        metrics = [metric for metric in registry().every(Metric) if metric.headline]
        ages = self.data.X.get(AGE, pd.Series(dtype=float))
        return score_ages(metrics, self.predictions, ages, len(self.record.inputs))

    @property
    def references(self) -> tuple[str, ...]:
        """The publications behind the run's model; none if that is no longer installed."""
        with suppress(UserError):
            return registry().find(Model, self.spec.model.name).references
        return ()

    @cached_property
    def importance(self) -> pd.Series:
        """The permutation importance of each input, as a rise in held-out RMSE, largest first."""
        if (folds := self.table("importance")).empty:
            return pd.Series(dtype=float)
        squared = folds[["intact", "scrambled"]].mul(folds["rows"], axis=0)
        errors = (squared.groupby(folds["input"]).sum() / len(self.predictions)) ** 0.5
        return (errors["scrambled"] - errors["intact"]).sort_values(ascending=False)

    @cached_property
    def efficiency(self) -> float:
        """The NSE of the held-out rows: 1 for a perfect fit, and 0 for their mean."""
        return nash_sutcliffe_efficiency(*self.predictions[["observed", "predicted"]].to_numpy().T)

    @cached_property
    def tests_later_batches(self) -> bool:
        """Whether each fold was tested only on batches that were cast after its training rows."""
        days = self.data.date
        # A run that tests every row cannot qualify, so its training rows need not be read.
        if days is None or len(self.predictions) == len(days):
            return False
        return are_tested_later(days, self.predictions, self.training_predictions)

    @property
    def warnings(self) -> list[Note]:
        """The notes that must be shown wherever this run's scores are."""
        return warnings_of([self])


def warnings_of(repeats: Sequence[Result]) -> list[Note]:
    """Return the notes that must be shown wherever the scores of these repeats are."""
    found = []
    if repeats[0].request.simulated:
        found.append(
            Note("SIMULATED data: these scores say nothing about real concrete.", "simulated")
        )
    found += production_notes(repeats[0])
    found += [superseded_note(result.superseded) for result in repeats if result.superseded]
    share = sum(result.record.seen_mix_share for result in repeats) / len(repeats)
    if all(result.tests_later_batches for result in repeats):
        if share:
            message = (
                f"{share:.0%} of test rows are later batches of a mix in training, so these scores "
                "are for continued production, and do not hold for new mixes."
            )
            found.append(Note(message, "later_batches"))
        if undated := pd.isna(repeats[0].data.date).sum():
            message = f"{undated} row(s) have no date, and only the final model uses them."
            found.append(Note(message, "undated_rows"))
    elif share:
        message = (
            f"{share:.0%} of test rows have their mix in training, so these scores do not "
            "hold for new mixes."
        )
        found.append(Note(message, "seen_mixes"))
    if (nse := sum(result.efficiency for result in repeats) / len(repeats)) <= 0:
        name = repeats[0].spec.model.short_name
        message = f"{name} predicts held-out rows no better than their mean does (NSE {nse:.2f})."
        found.append(Note(message, "no_better_than_mean"))
    found += cautions_of(repeats)
    for result in repeats:
        for name, why in result.scores.problems.items():
            found.append(Note(f"The metric {name} failed: {why}", "metric_failed"))
    return list(dict.fromkeys(found))


def production_notes(result: Result) -> list[Note]:
    """Return the warning of each change in production, with the file's present lines."""
    return [change.note(result.data) for change in result.record.production_changes]


def superseded_note(reason: str) -> Note:
    """Return the warning that a run is superseded, with the reason."""
    return Note(f"SUPERSEDED: {reason}.", "superseded")


def cautions_of(repeats: Sequence[Result]) -> list[Note]:
    """Return the cautions of the repeats' data set, and the notes that their fits stored."""
    notes = [note for result in repeats for note in result.record.notes]
    return list(dict.fromkeys([*map(Note.as_sentence, cautions(repeats[0].data)), *notes]))


def checksum(path: Path) -> int:
    """Return the CRC-32 of a file."""
    return zlib.crc32(path.read_bytes())


@dataclass(frozen=True)
class RunFiles:
    """A run's files as they were written, from its folder or else its archive of originals."""

    folder: Path
    #: The CRC-32 of each file, by name.
    checksums: Mapping[str, int]

    def original(self, name: str) -> bytes | None:
        """Return a file as it was written; None if no such copy is left."""
        if name not in self.checksums or Path(name).name != name:
            return None
        with suppress(OSError):
            content = (self.folder / name).read_bytes()
            if self._matches(name, content):
                return content
            # An editor or git may have added a byte order mark, or changed the line endings.
            plain = content.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
            if self._matches(name, plain):
                return plain
        with (
            suppress(OSError, KeyError, EOFError, zipfile.BadZipFile, zlib.error),
            zipfile.ZipFile(self.folder / ORIGINALS) as archive,
        ):
            if self._matches(name, content := archive.read(name)):
                return content
        return None

    def keep_originals(self) -> None:
        """Write the archive of the files that users may edit, unless it exists."""
        if (self.folder / ORIGINALS).exists():
            return
        with (
            replacing(self.folder / ORIGINALS) as draft,
            zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            for name, content in self._for_users().items():
                archive.writestr(name, content)

    def restore_copies(self) -> None:
        """Restore the files that are missing or cut short, and leave those that a user edited."""
        for name, content in self._for_users().items():
            path = self.folder / name
            present = path.read_bytes() if path.exists() else b""
            # A file that ends at a line's end may have been shortened on purpose.
            is_cut = content.startswith(present) and not present.endswith(b"\n")
            if is_cut and present != content:
                with replacing(path) as draft:
                    draft.write_bytes(content)

    def _for_users(self) -> dict[str, bytes]:
        """Return the run's text files, such as its CSV tables, as first written, by file name.

        Users may have edited the copies in the run's folder since.
        """
        names = (name for name in self.checksums if not name.endswith(_NOT_FOR_USERS))
        return {name: content for name in names if (content := self.original(name)) is not None}

    def _matches(self, name: str, content: bytes) -> bool:
        return zlib.crc32(content) == self.checksums[name]
