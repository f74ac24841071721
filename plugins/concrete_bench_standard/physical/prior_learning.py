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
from concrete_bench_standard.physical.laboratory import STRAYING, Laboratory, Posterior, thin_rows
from concrete_bench_standard.physical.prior import LEVELS, TERMS, Prior
from concrete_bench_standard.physical.recipes import Recipes

ROUNDS = 25
# The starting prior, which remains for any term that no laboratory varied: Abrams' law with a usual
# slope, Eurocode 2's curve for ordinary cement, and vague priors on the rest. As (mean, deviation).
TEXTBOOK = {"dryness": (2.0, 1.0), "early": (0.25, 0.1), "late": (0.1, 0.06)}
VAGUE = {"binder": (0, 0.3), "superplasticizer": (0, 0.2), "silica_fume": (0, 0.3)}
VAGUE_ON_SHARES, VAGUE_ON_GAINS = (0, 0.5), (0, 0.2)
# The textbook counts as this many laboratories. Few have several ages, so it settles their spread.
TEXTBOOK_WEIGHT = 2
# The levels' probabilities are smoothed by this share of a uniform distribution, since a table may
# pool many laboratories.
UNIFORM_SHARE = 0.2

THIRDS = ("global_scm 1", "global_scm 2", "global_scm 3")
EVERY_SOURCE = ("yeh", "boxcrete", *THIRDS)
#: The sources that each shipped prior leaves out, in order of preference.
LEFT_OUT = (
    (),
    *((source,) for source in EVERY_SOURCE),
    ("yeh", "boxcrete"),
    *(("yeh", third) for third in THIRDS),
    THIRDS,
    ("yeh", *THIRDS),
    EVERY_SOURCE,
)


def main() -> None:
    """Learn a prior for each entry of ``LEFT_OUT``, and write them and the sources' checksums."""
    sources, columns = built_in_sources(), {}
    for left_out in LEFT_OUT:
        used = [name for name in sources if name not in left_out]
        prior = learn_prior([laboratory for name in used for laboratory in sources[name]])
        heading = shipped_priors.JOINER.join(used) or shipped_priors.NO_SOURCE
        columns[heading] = np.concatenate([prior.means, prior.spreads, *prior.probabilities])
    checksums = {
        name: " ".join(
            sorted(
                {
                    checksum
                    for data in laboratories
                    for checksum in shipped_priors.checksums_of(data.X)
                }
            )
        )
        for name, laboratories in sources.items()
    }
    priors = pd.DataFrame(columns, pd.Index(shipped_priors.LABELS, name="number"))
    priors.to_csv(shipped_priors.PRIORS_FILE, float_format="%.3f", lineterminator="\n")
    shipped_priors.SOURCES_FILE.write_text(json.dumps(checksums, indent=1) + "\n", newline="\n")


def textbook_prior() -> Prior:
    """Return the prior from which learning starts, which owes nothing to any data set."""
    moments = [
        (TEXTBOOK | VAGUE).get(term, VAGUE_ON_GAINS if "×" in term else VAGUE_ON_SHARES)
        for term in TERMS
    ]
    means, spreads = np.transpose(moments)
    return Prior(means, spreads, [np.full(len(each), 1 / len(each)) for each in LEVELS.values()])


def learn_prior(laboratories: Sequence[Data], rounds: int = ROUNDS) -> Prior:
    """Return the prior that maximises all laboratories' marginal likelihood, found by EM."""
    series = []
    for data in laboratories:
        rows = thin_rows(data.numeric.fillna(0).to_numpy(), data.y.to_numpy(), data.mix)
        recipes = Recipes(list(data.numeric), data.batching, rows[0])
        rows = recipes.to_masses(rows[0]), *rows[1:]
        series.append((Laboratory(recipes, rows[0]), rows))
    prior = textbook_prior()
    # Where wetter is stronger, the table has lost an ingredient or miscopied one.
    series = [(lab, rows) for lab, rows in series if Posterior(lab, prior, *rows).slopes[0] > 0]
    for _ in range(rounds if series else 0):
        prior = _m_step(prior, [Posterior(lab, prior, *rows) for lab, rows in series])
    return prior


def _m_step(prior: Prior, posteriors: Sequence[Posterior]) -> Prior:
    """Return the prior after one M step, shrunk towards the textbook prior."""
    start = textbook_prior()
    trust = np.array([[posterior.probabilities @ STRAYING**-2] for posterior in posteriors])
    changes, squares = np.transpose([_moments(p, prior) for p in posteriors], (1, 0, 2))
    # A laboratory that did not vary a term only repeats the prior, and would slow the learning.
    varied = np.array([np.ptp(p.slope_covariance, axis=0)[: len(TERMS)] > 1e-9 for p in posteriors])
    pull = (varied * changes).sum(axis=0) + TEXTBOOK_WEIGHT * (start.means - prior.means)
    means = prior.means + pull / ((varied * trust).sum(axis=0) + TEXTBOOK_WEIGHT)
    sums = (varied * squares).sum(axis=0) + TEXTBOOK_WEIGHT * start.spreads**2
    spreads = np.sqrt(sums / (varied.sum(axis=0) + TEXTBOOK_WEIGHT))

    counts = np.sum([p.probabilities for p in posteriors], axis=0)
    counts += (UNIFORM_SHARE * len(posteriors) + TEXTBOOK_WEIGHT) / len(counts)
    joint = (counts / counts.sum()).reshape([len(levels) for levels in LEVELS.values()])
    return Prior(means, spreads, [joint.sum(axis=others) for others in ((1, 2), (0, 2), (0, 1))])


def _moments(posterior: Posterior, prior: Prior) -> tuple[Floats, Floats]:
    """Return the posterior mean and mean square of a laboratory's slopes minus the prior's.

    Both are divided by ``STRAYING ** 2``.
    """
    covariance = posterior.slope_covariance[:, : len(TERMS)]
    changes = posterior.changes[:, : len(TERMS)]
    explained = (covariance * np.linalg.solve(posterior.covariances, covariance)).sum(axis=1)
    weights = posterior.probabilities / STRAYING**2
    variances = prior.spreads**2 - posterior.probabilities * STRAYING**2 @ explained
    return weights @ changes, weights @ changes**2 + variances


def built_in_sources() -> dict[str, list[Data]]:
    """Return the laboratories of each source: ``yeh``, ``boxcrete`` and thirds of ``global_scm``.

    Studies of ``global_scm`` that share a mix with ``yeh`` are left out.
    """
    sources = {name: [load_dataset(name)] for name in ("yeh", "boxcrete")}
    pooled, yehs = load_dataset("global_scm"), set(shipped_priors.checksums_of(sources["yeh"][0].X))
    studies = (pooled.take(pooled.study == name) for name in pd.unique(pooled.study))
    own = [study for study in studies if yehs.isdisjoint(shipped_priors.checksums_of(study.X))]
    return sources | {third: own[start :: len(THIRDS)] for start, third in enumerate(THIRDS)}


if __name__ == "__main__":
    main()
