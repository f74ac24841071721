"""Read a table as ``import`` does, without writing a card."""

from dataclasses import dataclass
from functools import cached_property

from concrete_bench.core.data.checks import check_data
from concrete_bench.importer.assemble import assemble
from concrete_bench.importer.proposal.importer import Importer
from concrete_bench.importer.proposal.questions import Answers
from helpers import SAMPLES

CASES = SAMPLES / "reading"


@dataclass
class Reading:
    """What ``--yes`` would give."""

    proposal: object

    @cached_property
    def data(self):
        return self.target(None)

    def target(self, name):
        return assemble(self.proposal.table, self.proposal.card, name)

    @property
    def asked(self):
        return {q.key or q.option: q.proposal for q in self.proposal.questions}

    @property
    def kinds(self):
        return {column.header: column.kind for column in self.proposal.card.columns}

    @property
    def check(self):
        return "\n".join(finding for finding in check_data(self.data))


def reading(path, **answers):
    return Reading(Importer(path).propose(Answers(**answers)))


def frame_reading(folder, frame, **answers):
    frame.to_csv(folder / "mixes.csv", index=False)
    return reading(folder / "mixes.csv", **answers)
