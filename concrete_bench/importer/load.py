"""Load the data set that a card describes."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from concrete_bench.concrete.materials import read_materials
from concrete_bench.core.data.rows import Data
from concrete_bench.core.registry import may_download
from concrete_bench.errors import UnavailableError, UserError
from concrete_bench.importer.assemble import assemble
from concrete_bench.importer.card import Card, read_card
from concrete_bench.importer.layout import open_table
from concrete_bench.importer.proposal.cards import unlisted_columns
from concrete_bench.notes import CAUTION, Note, Remedy

DATA_FOLDER_VARIABLE = "CONCRETE_BENCH_DATA"


def load_card(path: Path, target: str | None, is_imported: bool) -> Data:
    """Return a card's data set, checking the table for columns that the card does not list.

    ``is_imported`` says that the ``import`` command can update the card, which errors then suggest.
    """
    card = read_card(path)
    file = locate(card, path.parent)

    def update(advice: str, **settings: Any) -> Remedy:
        return Remedy(
            advice, {"name": path.stem, "update": True, **settings}, "import", _display_path(file)
        )

    read_materials()  # Outside the try: updating the card would not mend a fault in that file.
    try:
        table = open_table(card, file)
        data = assemble(table, card, target)
    except UnavailableError:
        raise
    except UserError as error:
        if not is_imported or (target and target not in card.targets):
            raise
        # How a file is read is a setting of `import`, whichever command has read it.
        own = [update(r.advice, **r.settings) if r.settings else r for r in error.remedies]
        own.append(update("If the file has changed, update its card"))
        raise UserError(error.note.message, *own, code=error.code, lines=error.lines) from None
    if card.other_columns == "ignore":
        return data
    relevant, harmless = unlisted_columns(table, card)
    notes = [Note(f"Not in the card, and not used: '{header}'", "layout") for header in harmless]
    if relevant:
        listed = ", ".join(f"'{header}'" for header in relevant)
        problem = f"{table.source} has columns that its card does not know: {listed}"
        remedy = update("Say what they are") if is_imported else Remedy(f"Add them to {path}")
        if card.other_columns == "ask":
            raise UserError(problem, remedy, code="new_columns")
        adding = update("To use them, update the card") if is_imported else remedy
        notes.append(Note(f"{problem}. They are not used", CAUTION, remedies=[adding]))
    return replace(data, notes=(*data.notes, *notes)) if notes else data


def _display_path(file: Path) -> str:
    """Return a path relative to the working folder if it is inside it, or else absolute."""
    whole = Path(os.path.normpath(file.absolute()))
    return str(whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else whole)


class NotDownloadedError(UnavailableError):
    """A published table is not on this machine, and downloading is switched off."""

    def __init__(self, name: str, url: str) -> None:
        super().__init__(f"{name} is not downloaded.", code="not_downloaded")
        self.url = url


def locate(card: Card, card_folder: Path) -> Path:
    """Return the path of a card's table, downloading and verifying it if the card has a URL."""
    if not card.url:
        return card_folder / card.file

    import pooch

    folder = Path(os.environ.get(DATA_FOLDER_VARIABLE) or pooch.os_cache("concrete_bench"))
    path = folder.expanduser().absolute() / Path(card.file).name
    if path.exists():
        # pooch would replace it, and the file may be a user's only copy of something else.
        if pooch.file_hash(str(path)) != card.sha256:
            raise UnavailableError(
                f"{path} is not the published file: its checksum differs. "
                "Move it away, and it will be downloaded again.",
                code="wrong_checksum",
            )
        return path
    if not may_download():
        raise NotDownloadedError(path.name, card.url)
    try:
        downloader = pooch.HTTPDownloader(timeout=30)
        pooch.retrieve(card.url, card.sha256, path.name, path.parent, downloader=downloader)
    except (OSError, ValueError) as error:
        cause = "its checksum is wrong" if type(error) is ValueError else type(error).__name__
        raise UnavailableError(
            f"{path.name} could not be downloaded ({cause}). Fetch {card.url} yourself and save "
            f"it as {path}, or set {DATA_FOLDER_VARIABLE} to a folder that holds it.",
            code="download_failed",
        ) from None
    return path
