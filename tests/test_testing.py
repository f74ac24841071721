"""The checks that plugin authors run: every built-in plugin passes, and faulty ones do not."""

from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor

from concrete_bench import FloatRange, Metric, Model, Split, UserError, Validator
from concrete_bench.core.registry import registry
from concrete_bench.testing import check_plugin

BUILT_IN = {
    f"{kind} {name}": entries[0]
    for (kind, name), entries in registry().entries.items()
    if entries[0].source.distribution == "concrete-bench"
}
DOWNLOADED = (
    *("boxcrete", "slump", "alkali_activated", "global_scm"),
    *("natural_fibre_rac", "onepart_geopolymer", "aab_binders"),
)
BRIEF_SEARCH = {"islands": 2, "population": 30, "generations": 30}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("title", [title for title in BUILT_IN if title != "validator external"])
def test_every_built_in_plugin_keeps_the_contract(title, request):
    entry = BUILT_IN[title]
    if entry.missing_libraries:
        pytest.skip(f"{entry.missing_libraries} is not installed")
    if entry.cls.name in (*DOWNLOADED, "benchmark_v2"):
        request.getfixturevalue("public_data")
    check_plugin(entry.cls(**BRIEF_SEARCH) if entry.cls.name.startswith("mep") else entry.cls)


def test_the_external_validator_keeps_the_contract(monkeypatch):
    from concrete_bench.testing import example_data

    monkeypatch.setattr("concrete_bench.load_dataset", lambda name: example_data(seed=1))
    check_plugin(registry().create(Validator, "external", dataset="another"))


class Unseeded(Model):
    name = "unseeded"

    def build(self, seed):
        return DummyRegressor(strategy="constant", constant=np.random.default_rng().uniform())


@dataclass(frozen=True)
class OutsideItsSpace(Unseeded):
    depth: float = 9.0
    space = {"depth": FloatRange(1, 5)}


class Undecorated(Unseeded):
    depth: int = 3


class NeverIdeal(Metric):
    name = "never_ideal"

    def compute(self, observed, predicted):
        return 1.0


class Leaky(Validator):
    name = "leaky"

    def split(self, data):
        return [Split(np.arange(len(data)), np.arange(3))]


@pytest.mark.parametrize(
    ("plugin", "complaint"),
    [
        (Unseeded, "every random_state"),
        (OutsideItsSpace, "must be in the space"),
        (Undecorated, "needs @dataclass"),
        (NeverIdeal, "must be ideal"),
        (Leaky, "test row into training"),
    ],
)
def test_a_faulty_plugin_is_caught(plugin, complaint):
    with pytest.raises((AssertionError, UserError), match=complaint):
        check_plugin(plugin)


def test_a_validator_that_needs_other_columns_is_told_to_bring_its_data(yeh):
    class Ashes(Validator):
        name = "ashes"

        def split(self, data):
            return [Split.testing(data.X["fly_ash"].to_numpy() > 0)]

    with pytest.raises(AssertionError, match=r"fly_ash.*check_plugin\(Ashes, data\)"):
        check_plugin(Ashes)
    check_plugin(Ashes, yeh)
