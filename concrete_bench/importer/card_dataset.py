"""The Dataset that a card describes, and the hooks that attach the importer to the core."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from concrete_bench.core.interfaces import DATASET_FOLDER, About, Dataset, hookimpl
from concrete_bench.errors import UserError

if TYPE_CHECKING:
    from concrete_bench.core.data.rows import Data


def own_card(name: str) -> Path:
    """Where the working folder keeps a data set's card."""
    return DATASET_FOLDER / f"{name}.yaml"


@dataclass(frozen=True)
class CardDataset(Dataset):
    """A data set read from a table, as its ``card`` directs."""

    card: ClassVar[Path]
    #: Which of the card's targets to predict; the first by default.
    target: str | None = None

    @classmethod
    def about(cls) -> About:
        from concrete_bench.importer.card import read_card

        card = read_card(cls.card)
        return About(card.size, card.origin, card.licence, card.citation, card.targets)

    @classmethod
    def files(cls) -> Sequence[Path]:
        from concrete_bench.importer.card import read_card

        with suppress(UserError):
            return cls.card, cls.card.parent / read_card(cls.card).file
        return (cls.card,)

    def load(self) -> Data:
        from concrete_bench.importer.load import load_card

        return load_card(
            self.card, self.target, self.card.parent.resolve() == DATASET_FOLDER.resolve()
        )


@cache
def dataset_from_card(path: Path) -> type[CardDataset]:
    members = {"name": path.stem, "card": path, "__doc__": "Imported into this folder."}
    return type(path.stem, (CardDataset,), members | {"__module__": __name__})


@hookimpl
def concrete_bench_folder_datasets(folder: Path) -> dict[Path, type[CardDataset]]:
    """Return a data set for each card of the working folder."""
    return {
        card: dataset_from_card(card) for card in sorted((folder / DATASET_FOLDER).glob("*.yaml"))
    }


@hookimpl
def concrete_bench_after_load(data: Data) -> Data:
    """Read what the target measures, and which materials the inputs are, from their names."""
    from concrete_bench.importer.frames import with_materials_named, with_target_described

    return with_materials_named(with_target_described(data))
