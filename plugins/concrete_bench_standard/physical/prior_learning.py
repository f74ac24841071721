"""Learn the priors from the built-in data sets.

``python -m concrete_bench_standard.physical.prior_learning`` writes them to ``data/``.
"""

from __future__ import annotations

import json
from collections.abc import Sequence

import numpy as np
import pandas as pd

from concrete_bench import Data, load_dataset
from concrete_bench.arrays import Floats
from concrete_bench_standard.physical import shipped_priors
from concrete_bench_standard.physical.laboratory import STRAYING, Laboratory, Posterior, few_rows
from concrete_bench_standard.physical.prior import LEVELS, TERMS, Prior
from concrete_bench_standard.physical.recipes import Recipes

ROUNDS = 25
# Where learning starts, and what stands where no laboratory varied a term: Abrams' law with a usual
# slope, Eurocode 2's curve for ordinary cement, and no view on the rest. As (mean, deviation).
TEXTBOOK = {"dryness": (2.0, 1.0), "early": (0.25, 0.1), "late": (0.1, 0.06)}
NO_VIEW = {"binder": (0, 0.3), "superplasticizer": (0, 0.2), "silica_fume": (0, 0.3)}
NO_VIEW_ON_SHARES, NO_VIEW_ON_GAINS = (0, 0.5), (0, 0.2)
# The textbook counts as this many laboratories. Few have several ages, so it settles their spread.
TEXTBOOK_WEIGHT = 2
# Each level keeps this much of an equal chance, since a table may pool many laboratories.
EVEN_SHARE = 0.2

THIRDS = ("global_scm 1", "global_scm 2", "global_scm 3")
EVERY_SOURCE = ("yeh", "boxcrete", *THIRDS)
#: What each shipped prior leaves out, from the one that knows most.
LEFT_OUT = (
    (),
    *((source,) for source in EVERY_SOURCE),
    ("yeh", "boxcrete"),
    *(("yeh", third) for third in THIRDS),
    THIRDS,
    ("yeh", *THIRDS),
    EVERY_SOURCE,
)


def textbook_prior() -> Prior:
    views = [
        (TEXTBOOK | NO_VIEW).get(term, NO_VIEW_ON_GAINS if "×" in term else NO_VIEW_ON_SHARES)
        for term in TERMS
    ]
    means, spreads = np.transpose(views)
    return Prior(means, spreads, [np.full(len(each), 1 / len(each)) for each in LEVELS.values()])


def learn_prior(laboratories: Sequence[Data], rounds: int = ROUNDS) -> Prior:
    """Maximise the evidence of all laboratories, by expectation and maximisation."""
    series = []
    for data in laboratories:
        rows = few_rows(data.numeric.fillna(0).to_numpy(), data.y.to_numpy(), data.mix)
        recipes = Recipes(list(data.numeric), data.batching, rows[0])
        rows = recipes.weighed_out(rows[0]), *rows[1:]
        series.append((Laboratory(recipes, rows[0]), rows))
    prior = textbook_prior()
    # Where wetter is stronger, the table has lost an ingredient or miscopied one.
    series = [(lab, rows) for lab, rows in series if Posterior(lab, prior, *rows).slopes[0] > 0]
    for _ in range(rounds if series else 0):
        prior = _improved(prior, [Posterior(lab, prior, *rows) for lab, rows in series])
    return prior


def _improved(prior: Prior, posteriors: Sequence[Posterior]) -> Prior:
    start = textbook_prior()
    trust = np.array([[posterior.chances @ STRAYING**-2] for posterior in posteriors])
    changes, squares = np.transpose([_moments(p, prior) for p in posteriors], (1, 0, 2))
    # A laboratory that did not vary a term only repeats the prior, and would slow the learning.
    varied = np.array([np.ptp(p.slope_covariance, axis=0)[: len(TERMS)] > 1e-9 for p in posteriors])
    pull = (varied * changes).sum(axis=0) + TEXTBOOK_WEIGHT * (start.means - prior.means)
    means = prior.means + pull / ((varied * trust).sum(axis=0) + TEXTBOOK_WEIGHT)
    sums = (varied * squares).sum(axis=0) + TEXTBOOK_WEIGHT * start.spreads**2
    spreads = np.sqrt(sums / (varied.sum(axis=0) + TEXTBOOK_WEIGHT))

    counts = np.sum([p.chances for p in posteriors], axis=0)
    counts += (EVEN_SHARE * len(posteriors) + TEXTBOOK_WEIGHT) / len(counts)
    joint = (counts / counts.sum()).reshape([len(levels) for levels in LEVELS.values()])
    return Prior(means, spreads, [joint.sum(axis=others) for others in ((1, 2), (0, 2), (0, 1))])


def _moments(posterior: Posterior, prior: Prior) -> tuple[Floats, Floats]:
    """Return the expected change of each slope, and of its square, over the straying's square."""
    covariance = posterior.slope_covariance[:, : len(TERMS)]
    changes = posterior.changes[:, : len(TERMS)]
    explained = (covariance * np.linalg.solve(posterior.covariances, covariance)).sum(axis=1)
    weights = posterior.chances / STRAYING**2
    variances = prior.spreads**2 - posterior.chances * STRAYING**2 @ explained
    return weights @ changes, weights @ changes**2 + variances


def built_in_sources() -> dict[str, list[Data]]:
    """Deal the studies of ``global_scm`` into thirds, but for those that hold mixes of Yeh's."""
    sources = {name: [load_dataset(name)] for name in ("yeh", "boxcrete")}
    pooled, yehs = load_dataset("global_scm"), set(shipped_priors.marks_of(sources["yeh"][0].X))
    studies = (pooled.take(pooled.study == name) for name in pd.unique(pooled.study))
    own = [study for study in studies if yehs.isdisjoint(shipped_priors.marks_of(study.X))]
    return sources | {third: own[start :: len(THIRDS)] for start, third in enumerate(THIRDS)}


def main() -> None:
    sources, columns = built_in_sources(), {}
    for left_out in LEFT_OUT:
        used = [name for name in sources if name not in left_out]
        prior = learn_prior([laboratory for name in used for laboratory in sources[name]])
        heading = shipped_priors.JOINER.join(used) or shipped_priors.NO_SOURCE
        columns[heading] = np.concatenate([prior.means, prior.spreads, *prior.chances])
    marks = {
        name: " ".join(
            sorted({mark for data in laboratories for mark in shipped_priors.marks_of(data.X)})
        )
        for name, laboratories in sources.items()
    }
    priors = pd.DataFrame(columns, pd.Index(shipped_priors.LABELS, name="number"))
    priors.to_csv(shipped_priors.PRIORS_FILE, float_format="%.3f", lineterminator="\n")
    shipped_priors.SOURCES_FILE.write_text(json.dumps(marks, indent=1) + "\n", newline="\n")


if __name__ == "__main__":
    main()
