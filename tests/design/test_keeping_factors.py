import pandas as pd

from concrete_bench import Data
from concrete_bench.concrete.materials import read_materials
from concrete_bench.design.footprints import Footprints
from concrete_bench.design.ingredients import Ingredients, save_factors
from helpers import refused

FIBRE = "fibre: ${a}"
MIXES = pd.DataFrame({"cement": [300, 350], "slag": [50, 0], "water": [170, 180], FIBRE: [1, 2]})


def ingredients(fibre_unit="kg/m³"):
    return Ingredients(
        Data(MIXES, pd.Series([30, 35]), units={FIBRE: fibre_unit}), read_materials()
    )


def factor(name, footprint="co2", **units):
    return Footprints(ingredients(**units), {}, {}).factor(name, footprint)


def test_kept_factors_add_up_and_are_laid_over_ours(here):
    save_factors(ingredients(), {"cement": 0.7, FIBRE: 0.1}, {})
    save_factors(ingredients(), {"slag": 0.08}, {"cement": 9.0})
    assert [factor(name).value for name in ("cement", "slag", FIBRE)] == [0.7, 0.08, 0.1]
    assert (factor("cement", "cost").value, ingredients().density("cement").value) == (9, 3.15)
    assert factor("cement").source == "your own figure"


def test_a_factor_serves_only_the_unit_that_it_was_given_for(here):
    save_factors(ingredients("%"), {FIBRE: 18.0}, {})
    assert factor(FIBRE) is None
    save_factors(ingredients(), {FIBRE: 2.0}, {})
    assert (factor(FIBRE).value, factor(FIBRE, fibre_unit="%").value) == (2, 18)


def test_a_file_with_someones_own_words_is_left_alone(here):
    save_factors(ingredients(), {"cement": 0.7}, {})
    path = here / "conf/materials.yaml"
    path.write_text(edited := path.read_text("utf-8") + "# From the mill's declaration\n", "utf-8")
    with refused("edited_by_hand"):
        save_factors(ingredients(), {"cement": 0.6}, {})
    assert path.read_text("utf-8") == edited
