"""Pack each data set as its file and card, or as its rows, or only say where it comes from."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

import numpy as np
import pandas as pd

from concrete_bench.core.data.rows import Data
from concrete_bench.core.evaluation.specification import PluginChoice
from concrete_bench.core.interfaces import DATASET_FOLDER, Dataset
from concrete_bench.core.registry import (
    load_dataset,
    load_lender,
    registry,
    using,
    without_downloads,
)
from concrete_bench.core.store.result import Result
from concrete_bench.core.store.staleness import PresentRows
from concrete_bench.errors import UserError
from concrete_bench.importer.card import Card, read_card
from concrete_bench.importer.card_dataset import CardDataset
from concrete_bench.supplement.archive import Archive, portable_name
from concrete_bench.supplement.own_code import package_of

#: How the rows reach the reader. ``withheld`` ones were taken from a download, and changed.
Route = Literal["file", "download", "package", "rows", "withheld"]


@dataclass(frozen=True)
class DataSource:
    """How one data set reaches the reader, with what the README says about it."""

    #: What the archive's commands call the data set.
    name: str
    route: Route
    simulated: bool
    licence: str
    citation: str
    files: tuple[str, ...] = ()
    card: Card | None = None
    #: The class, if an installed package has it.
    plugin: type[Dataset] | None = None

    @property
    def shows_measurements(self) -> bool:
        """Whether the archive may hold the data set's target values."""
        return self.route in ("file", "rows") or (self.route == "package" and self.simulated)

    def choice(self, original: PluginChoice) -> PluginChoice:
        """Return a run's choice of data set, with its name and options in the archive."""
        options = {} if self.route == "rows" else original.options
        return PluginChoice(name=self.name, options=options)


@dataclass(frozen=True)
class RunData:
    """The packed data sets that one run was trained and tested on."""

    trained_on: DataSource
    #: The same as ``trained_on``, unless the validator adds a table.
    tested_on: DataSource
    #: The names of the held-out mixes, by their lines.
    mix_names: dict[int, str]
    #: The data sets that it borrowed rows from.
    pooled: tuple[DataSource, ...]


@dataclass
class DataSources:
    """Packs each data set of a supplement once."""

    archive: Archive
    present: PresentRows
    _packed: dict[object, DataSource] = field(default_factory=dict)

    @property
    def every(self) -> list[DataSource]:
        return list(self._packed.values())

    def pack(self, result: Result) -> RunData:
        """Pack a run's data set, and any that it pools or is tested on, unless they are packed."""
        data, spec = result.data, result.spec
        folder = self.present.working_folder(result.request)
        with using(registry().in_folder(folder)), without_downloads():
            pooled = tuple(self._source(name, load_lender(name, data)) for name in spec.pool)
            if not (added := spec.validator.options.get("dataset")) or not data.held_out.any():
                source = self._source(spec.dataset.name, data)
                return RunData(source, source, data.in_file.mix_names, pooled)
            own, other = _separate_tables(data, spec.dataset.name, added)
            sources = self._source(spec.dataset.name, own), self._source(added, other)
            return RunData(*sources, other.in_file.mix_names, pooled)

    def _source(self, name: str, data: Data) -> DataSource:
        """Pack a data set by its card where that is enough, and otherwise by its rows."""
        plugin = _plugin(name)
        path = plugin.card if plugin and issubclass(plugin, CardDataset) else None
        card, installed = _card(path), plugin if plugin and package_of(plugin) else None
        # A class in a file of plugins may do more than its card says.
        is_imported = plugin is not None and _is_imported(plugin)
        if card and path and (card.url or installed or (is_imported and _has_file(card, path))):
            if path not in self._packed:
                self._packed[path] = self._by_card(name, card, path, installed)
            return self._packed[path]
        key = name, data.digest
        if key not in self._packed:
            self._packed[key] = self._by_rows(name, data, installed)
        return self._packed[key]

    def _by_card(
        self, name: str, card: Card, path: Path, plugin: type[Dataset] | None
    ) -> DataSource:
        """Pack a data set's card, with its file unless that is downloaded."""
        name = name if plugin else self._free_name(name)
        file_name = portable_name(Path(card.file).name)
        table, files = f"data/{name}/{file_name}", []
        if not card.url:
            self.archive.add(table, (path.parent / card.file).read_bytes())
            files.append(table)
        # Among the reader's own cards, that of an installed data set would clash with it.
        files.append(f"{f'data/{name}' if plugin else DATASET_FOLDER.as_posix()}/{name}.yaml")
        place = file_name if plugin or card.url else f"../../{table}"
        card = card.model_copy(update={"file": place, "url": _without_login(card.url)})
        self.archive.add(files[-1], card.to_yaml())
        route: Route = "download" if card.url else "file"
        facts = card.origin == "simulated", card.licence, card.citation
        return DataSource(name, route, *facts, tuple(files), card, plugin)

    def _by_rows(self, name: str, data: Data, plugin: type[Dataset] | None) -> DataSource:
        """Pack a data set's rows, unless they are withheld or an installed package gives them.

        A package's simulated rows are packed all the same, for reading.
        """
        facts = data.simulated, data.licence, data.citation
        if not plugin and (card := _download_cited_by(data)):
            return DataSource(name, "withheld", *facts, card=card)
        name = name if plugin else self._free_name(name)
        source = DataSource(name, "package" if plugin else "rows", *facts, plugin=plugin)
        if not source.shows_measurements:
            return source
        earlier = sum(other.name == name for other in self.every)
        stem = f"data/{name}/simulated_rows" if data.simulated else f"data/{name}/rows"
        if earlier:
            stem += f"_{earlier + 1}"
        self.archive.add_table(f"{stem}.csv", _readable(data))
        if plugin:
            return replace(source, files=(f"{stem}.csv",))
        self.archive.add(f"{stem}.parquet", data.to_parquet())
        return replace(source, files=(f"{stem}.csv", f"{stem}.parquet"))

    def _free_name(self, name: str) -> str:
        """Return a data set's name, numbered if it is taken in any letter case.

        Windows would unpack two folders whose names differ only in case into one.
        """
        in_code = [
            other
            for (kind, other), entries in registry().entries.items()
            if kind == Dataset.kind and not all(_is_imported(entry.cls) for entry in entries)
        ]
        taken = {other.lower() for other in (*in_code, *(source.name for source in self.every))}
        names = (name if number == 1 else f"{name[:55]}_{number}" for number in count(1))
        return next(free for free in names if free.lower() not in taken)


def readable_predictions(result: Result, sources: RunData) -> pd.DataFrame:
    """Return a run's held-out predictions by line and mix, with observed values if allowed."""
    data, stored = result.data, result.predictions.sort_values(["row", "fold"], ignore_index=True)
    lines = pd.Series(data.lines[stored["row"]])
    numbers = "mix " + (stored["mix"] + 1).astype(str)
    strengths = ["observed", "predicted"] if sources.tested_on.shows_measurements else ["predicted"]
    strengths += [bound for bound in ("lower", "upper") if bound in stored]
    names = pd.Series([sources.mix_names.get(line) for line in lines], dtype=object)
    table = pd.DataFrame({"line": lines, "mix": names.fillna(numbers), "fold": stored["fold"]})
    return table.join(stored[strengths]).assign(unit=data.unit, origin=data.origin)


def _plugin(name: str) -> type[Dataset] | None:
    with suppress(UserError):
        return registry().find(Dataset, name)
    return None


def _is_imported(plugin: type) -> bool:
    """Return whether a data set's class was made from a card in the working folder."""
    return plugin.__module__ == CardDataset.__module__


def _card(path: Path | None) -> Card | None:
    with suppress(UserError):
        return read_card(path) if path else None
    return None


def _has_file(card: Card, path: Path) -> bool:
    return (path.parent / card.file).is_file()


def _without_login(url: str) -> str:
    """Return an address without any user name and password."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def _download_cited_by(data: Data) -> Card | None:
    """Return the card of a downloaded data set that these rows cite, if there is one.

    Rows that were picked from a downloaded set in Python still carry its citation.
    """
    plugins = (_plugin(name) for name in registry().names(Dataset))
    cards = (_card(p.card) for p in plugins if p and issubclass(p, CardDataset))
    cited = (c for c in cards if c and c.url and c.citation and c.citation in data.citation)
    return next((c.model_copy(update={"url": _without_login(c.url)}) for c in cited), None)


def _separate_tables(data: Data, own_name: str, other_name: str) -> Iterable[Data]:
    """Yield a run's own table and then its test table, undoing ``with_test_rows``.

    Each is loaded again if possible, or else taken from the run's rows.
    """
    loaded = {name: _loaded(name, data.target) for name in (own_name, other_name)}
    citation = data.citation
    for at_hand in filter(None, loaded.values()):
        citation = citation.replace(at_hand.citation, "", 1).strip("; ")
    for name, rows in ((own_name, ~data.held_out), (other_name, data.held_out)):
        is_own = not data.held_out[rows].any()
        names = data.in_file if is_own else data.in_file.model_copy(update={"mix_names": {}})
        stored = replace(data.take(rows), held_out=np.zeros(rows.sum(), bool), in_file=names)
        stored = replace(stored, name=name, citation=citation)
        table = loaded[name]
        # The run may have had other options than the defaults that it was loaded with.
        yield table if table and (not is_own or table.y.equals(stored.y)) else stored


def _loaded(name: str, target: str) -> Data | None:
    """Load a data set with a target, or return None if that cannot be done."""
    with suppress(UserError):
        data = load_dataset(name)
        return data if data.target == target else load_dataset(name, target=target)
    return None


def _readable(data: Data) -> pd.DataFrame:
    """Return the rows as a table for people, with their lines, mixes and units."""
    table = data.X.join(data.y).rename(columns=data.label)
    facts = {"line": data.lines, "mix_number": data.mix + 1, "study": data.study, "date": data.date}
    known = pd.DataFrame({name: values for name, values in facts.items() if values is not None})
    return pd.concat([known.assign(origin=data.origin), table], axis=1)
