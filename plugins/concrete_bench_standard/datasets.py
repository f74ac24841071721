"""Public data sets. Their cards are in ``data/``."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from concrete_bench import CardDataset

if TYPE_CHECKING:
    from concrete_bench import Data

CARDS = Path(__file__).with_name("data")


class Yeh(CardDataset):
    """Ordinary and high-performance concrete at ages from 1 to 365 days."""

    name = "yeh"
    card = CARDS / "yeh.yaml"


class Boxcrete(CardDataset):
    """Mortars and concretes with slag and fly ash, cured at four temperatures."""

    name = "boxcrete"
    card = CARDS / "boxcrete.yaml"


class Slump(CardDataset):
    """Slump and flow of high-performance concrete; its strengths are too smooth for tests."""

    name = "slump"
    card = CARDS / "slump.yaml"


class AlkaliActivated(CardDataset):
    """Cement-free concrete of fly ash and slag at 28 days."""

    name = "alkali_activated"
    card = CARDS / "alkali_activated.yaml"

    def load(self) -> Data:
        # The file's first rows are the tested mixes. The rest repeat them, or lie between them.
        data = super().load()
        return data.take(data.X.index.to_numpy() < 36)


class GlobalScm(CardDataset):
    """Concrete with supplementary cementitious materials at 28 days, pooled from many studies."""

    name = "global_scm"
    card = CARDS / "global_scm.yaml"


class NaturalFibreRac(CardDataset):
    """Concrete with recycled aggregate and natural fibres, pooled from 22 studies."""

    name = "natural_fibre_rac"
    card = CARDS / "natural_fibre_rac.yaml"


class OnepartGeopolymer(CardDataset):
    """Pastes of fly ash and slag with a solid activator at 28 days, pooled from 12 studies."""

    name = "onepart_geopolymer"
    card = CARDS / "onepart_geopolymer.yaml"


class AabBinders(CardDataset):
    """Alkali-activated pozzolans and slags, by their oxides, at 28 days, pooled from 5 studies."""

    name = "aab_binders"
    card = CARDS / "aab_binders.yaml"


DATASETS = (
    *(Yeh, Boxcrete, Slump, AlkaliActivated),
    *(GlobalScm, NaturalFibreRac, OnepartGeopolymer, AabBinders),
)
