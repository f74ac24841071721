"""The Dataset that a card describes."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from concrete_bench.plugin.interfaces import About, Dataset

if TYPE_CHECKING:
    from concrete_bench.data.rows import Data

CARD_FOLDER = Path("conf", "dataset")


def own_card(name: str) -> Path:
    """Where the working folder keeps a data set's card."""
    return CARD_FOLDER / f"{name}.yaml"


@dataclass(frozen=True)
class CardDataset(Dataset):
    """A data set read from a table, as its ``card`` directs."""

    card: ClassVar[Path]
    #: Which of the card's targets to predict; the first by default.
    target: str | None = None

    @classmethod
    def about(cls) -> About:
        from concrete_bench.tables.card import read_card

        card = read_card(cls.card)
        return About(card.size, card.origin, card.licence, card.citation, card.targets)

    def load(self) -> Data:
        from concrete_bench.tables.load import load_card

        return load_card(
            self.card, self.target, self.card.parent.resolve() == CARD_FOLDER.resolve()
        )


def dataset_from_card(path: Path) -> type[CardDataset]:
    members = {"name": path.stem, "card": path, "__doc__": "Imported into this folder."}
    return type(path.stem, (CardDataset,), members | {"__module__": __name__})
