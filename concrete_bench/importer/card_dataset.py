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
    """Return the path at which the working folder keeps a data set's card."""
    return DATASET_FOLDER / f"{name}.yaml"


@dataclass(frozen=True)
class CardDataset(Dataset):
    """A data set read from a table, as its ``card`` directs.

    Attributes
    ----------
    card : Path
        The card's YAML file. A subclass sets it as a class attribute.
    target : str, optional
        Which of the card's targets to predict; the first by default.

    Examples
    --------
    A plugin ships a table with its card::

        class Trials(CardDataset):
            "Trial mixes of our laboratory."

            name = "trials"
            card = Path(__file__).with_name("trials.yaml")
    """

    card: ClassVar[Path]
    target: str | None = None

    @classmethod
    def about(cls) -> About:
        """Describe the data set from its card, without reading the table.

        Returns
        -------
        About
            Its size, origin, licence, citation and targets.
        """
        from concrete_bench.importer.card import read_card

        card = read_card(cls.card)
        return About(card.size, card.origin, card.licence, card.citation, card.targets)

    @classmethod
    def files(cls) -> Sequence[Path]:
        """Return the files that the data set is read from.

        Returns
        -------
        sequence of Path
            The card and its table, or the card alone if it cannot be read.
        """
        from concrete_bench.importer.card import read_card

        with suppress(UserError):
            return cls.card, cls.card.parent / read_card(cls.card).file
        return (cls.card,)

    def load(self) -> Data:
        """Read the table as the card directs, downloading it first if need be.

        Returns
        -------
        Data
            The rows of the chosen target.

        Raises
        ------
        UserError
            If the card or the table cannot be read, or they do not match.
        """
        from concrete_bench.importer.load import load_card

        return load_card(
            self.card, self.target, self.card.parent.resolve() == DATASET_FOLDER.resolve()
        )


@cache
def _dataset_from_card(path: Path) -> type[CardDataset]:
    """Return a ``CardDataset`` subclass for a card, and the same class on every call."""
    members = {"name": path.stem, "card": path, "__doc__": "Imported into this folder."}
    return type(path.stem, (CardDataset,), members | {"__module__": __name__})


@hookimpl
def concrete_bench_folder_datasets(folder: Path) -> dict[Path, type[CardDataset]]:
    """Return a data set for each card of the working folder."""
    return {
        card: _dataset_from_card(card) for card in sorted((folder / DATASET_FOLDER).glob("*.yaml"))
    }


@hookimpl
def concrete_bench_after_load(data: Data) -> Data:
    """Read what the target measures, and which materials the inputs are, from their names."""
    from concrete_bench.importer.frames import with_materials_named, with_target_described

    return with_materials_named(with_target_described(data))
