"""Public, measured data sets. Their cards are in ``data/``."""

from pathlib import Path

from concrete_bench import CardDataset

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
    """High-performance concrete at 28 days, with its slump and flow."""

    name = "slump"
    card = CARDS / "slump.yaml"


class AlkaliActivated(CardDataset):
    """Cement-free concrete of fly ash and slag at 28 days."""

    name = "alkali_activated"
    card = CARDS / "alkali_activated.yaml"


class GlobalScm(CardDataset):
    """Concrete with supplementary cementitious materials at 28 days, pooled from many studies."""

    name = "global_scm"
    card = CARDS / "global_scm.yaml"


class NaturalFibreRac(CardDataset):
    """Concrete with recycled aggregate and natural fibres, pooled from 22 studies."""

    name = "natural_fibre_rac"
    card = CARDS / "natural_fibre_rac.yaml"


DATASETS = (Yeh, Boxcrete, Slump, AlkaliActivated, GlobalScm, NaturalFibreRac)
