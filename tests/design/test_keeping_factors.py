import pytest

from concrete_bench import UserError
from concrete_bench.design.materials.catalogue import read_materials
from concrete_bench.design.materials.keeping import keep_factors


def test_kept_factors_add_up_and_are_laid_over_ours(here):
    keep_factors({"cement": 0.7, "a: ${b}": 0.1}, {})
    keep_factors({"slag": 0.08}, {"cement": 9.0})
    materials = read_materials().materials
    assert [materials[name].co2.value for name in ("cement", "slag", "a: ${b}")] == [0.7, 0.08, 0.1]
    assert (materials["cement"].price.value, materials["cement"].density.value) == (9, 3.15)
    assert materials["cement"].co2.source == "your own figure"


def test_a_file_with_someones_own_words_is_left_alone(here):
    keep_factors({"cement": 0.7}, {})
    path = here / "conf/materials.yaml"
    path.write_text(edited := path.read_text("utf-8") + "# From the mill's declaration\n", "utf-8")
    with pytest.raises(UserError, match="by hand"):
        keep_factors({"cement": 0.6}, {})
    assert path.read_text("utf-8") == edited
