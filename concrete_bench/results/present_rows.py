"""What a run's data set holds now."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from concrete_bench.data.rows import Data
from concrete_bench.errors import UnavailableError, UserError, one_line
from concrete_bench.evaluation.specification import PluginChoice
from concrete_bench.plugin.by_name import load_dataset
from concrete_bench.plugin.card_dataset import CARD_FOLDER, CardDataset, own_card
from concrete_bench.plugin.interfaces import Dataset, Validator
from concrete_bench.plugin.registry import registry, using
from concrete_bench.results.requests import RunRequest
from concrete_bench.tables.card import read_card
from concrete_bench.tables.download import without_downloads


@dataclass(frozen=True)
class Unreadable:
    """The table is there, but its card no longer fits it. So it has changed."""

    cause: str


@dataclass(frozen=True)
class Unknown:
    """The data set is not at hand, so nothing can be said."""

    cause: str
    #: If only the rows that the validator adds are missing.
    own_rows: Data | None = None


Rows = Data | Unreadable | Unknown


@dataclass
class PresentRows:
    """Loads each data set once, with the cards of the folder that its runs were made in."""

    results_folder: Path
    _loaded: dict[tuple[Path, str], Rows] = field(default_factory=dict)
    _extended: dict[tuple[Path, str, str], Rows] = field(default_factory=dict)
    _stamps: dict[Path, tuple[int, int] | None] = field(default_factory=dict)

    @property
    def is_outdated(self) -> bool:
        """Whether a card or its table has been touched since it was read."""
        return any(file_stamp(path) != stamp for path, stamp in self._stamps.items())

    def of(self, request: RunRequest) -> Rows:
        spec, folder = request.spec, self.working_folder(request)
        source = folder, spec.dataset.model_dump_json()
        key = *source, spec.validator.model_dump_json()
        if key not in self._extended:
            names = {spec.dataset.name, *map(str, spec.validator.options.values())}
            for path in _cards_and_tables(folder / CARD_FOLDER, names):
                self._stamps.setdefault(path, file_stamp(path))
            with using(registry().in_folder(folder)), without_downloads():
                if source not in self._loaded:
                    self._loaded[source] = _load(spec.dataset, request.data_digest)
                rows = self._loaded[source]
                if isinstance(rows, Data) and rows.digest != request.data_digest:
                    rows = _extend(rows, spec.validator)
            self._extended[key] = rows
        return self._extended[key]

    def working_folder(self, request: RunRequest) -> Path:
        """Find the folder that has the run's cards, though the results may have moved."""
        folders = [(self.results_folder / path).resolve() for path in request.working_folders]
        if self.results_folder.is_relative_to(Path.cwd()):
            folders.append(Path.cwd())
        card = own_card(request.spec.dataset.name)
        holding_any = [folder for folder in folders if (folder / CARD_FOLDER).is_dir()]
        return next((f for f in holding_any if (f / card).is_file()), [*holding_any, *folders][0])


def _cards_and_tables(folder: Path, names: set[str]) -> Iterator[Path]:
    yield folder
    for card in (path for path in folder.glob("*.yaml") if path.stem in names):
        yield card
        with suppress(UserError):
            yield folder / read_card(card).file


def file_stamp(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        return path.stat().st_mtime_ns, path.stat().st_size
    return None


def _load(dataset: PluginChoice, expected_digest: str) -> Rows:
    if dataset.name not in registry().names(Dataset):
        return Unknown(f"There is no card for {dataset.name} here, and no --plugins file gives it.")
    is_card = False
    try:
        is_card = issubclass(registry().find(Dataset, dataset.name), CardDataset)
        data = load_dataset(dataset.name, **dataset.options)
        if is_card or data.digest == expected_digest:
            return data
        is_steady = load_dataset(dataset.name, **dataset.options).digest == data.digest
        return data if is_steady else Unknown(f"{dataset.name} gives other rows each time.")
    except (Exception, SystemExit) as error:
        return (Unreadable if is_card and _is_refusal(error) else Unknown)(one_line(error))


def _extend(data: Data, validator: PluginChoice) -> Rows:
    try:
        return registry().create(Validator, validator.name, **validator.options).extend(data)
    except (Exception, SystemExit) as error:
        return Unreadable(one_line(error)) if _is_refusal(error) else Unknown(one_line(error), data)


def _is_refusal(error: BaseException) -> bool:
    return isinstance(error, UserError) and not isinstance(error, UnavailableError)
