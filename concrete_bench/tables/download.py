"""Find a card's file, downloading it on first use."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from concrete_bench.errors import UnavailableError
from concrete_bench.tables.card import Card

DATA_FOLDER_VARIABLE = "CONCRETE_BENCH_DATA"

_may_download = ContextVar("may_download", default=True)


class NotDownloadedError(UnavailableError):
    def __init__(self, name: str, url: str) -> None:
        super().__init__(f"{name} is not downloaded.")
        self.url = url


@contextmanager
def without_downloads() -> Iterator[None]:
    token = _may_download.set(False)
    try:
        yield
    finally:
        _may_download.reset(token)


def locate(card: Card, card_folder: Path) -> Path:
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
                "Move it away, and it will be downloaded again."
            )
        return path
    if not _may_download.get():
        raise NotDownloadedError(path.name, card.url)
    try:
        downloader = pooch.HTTPDownloader(timeout=30)
        pooch.retrieve(card.url, card.sha256, path.name, path.parent, downloader=downloader)
    except (OSError, ValueError) as error:
        cause = "its checksum is wrong" if type(error) is ValueError else type(error).__name__
        raise UnavailableError(
            f"{path.name} could not be downloaded ({cause}). Fetch {card.url} yourself and save "
            f"it as {path}, or set {DATA_FOLDER_VARIABLE} to a folder that holds it."
        ) from None
    return path
