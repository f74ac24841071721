"""The Dataset that a card describes."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from concrete_bench.plugin.interfaces import About, Dataset

if TYPE_CHECKING:
    from concrete_bench.data.rows import Data

CARD_FOLDER = Path("conf", "dataset")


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
        from concrete_bench.tables.assemble import assemble
        from concrete_bench.tables.card import read_card
        from concrete_bench.tables.download import locate
        from concrete_bench.tables.layout import read_table

        card = read_card(self.card)
        table = read_table(locate(card, self.card.parent), card.sheet)
        return assemble(table, card, self.target)


def dataset_from_card(path: Path) -> type[CardDataset]:
    members = {"name": path.stem, "card": path, "__doc__": "Imported into this folder."}
    return type(path.stem, (CardDataset,), members | {"__module__": __name__})
