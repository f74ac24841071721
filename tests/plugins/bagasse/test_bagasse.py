import pytest

from concrete_bench import build_model, load_dataset
from concrete_bench_bagasse.paper import equation_values, table
from helpers import refused


@pytest.mark.parametrize(
    ("target", "rows"), [("compressive", 132), ("splitting", 125), ("flexural", 128)]
)
def test_the_simulation_stays_within_table_2(target, rows):
    data, printed = load_dataset("bagasse_simulated", target=target), table(2).set_index("input")
    assert (data.X.shape, data.target, data.origin) == ((rows, 5), target, "simulated")
    assert (data.X.min() >= printed["minimum"]).all()
    assert (data.X.max() <= printed["maximum"]).all()
    assert (abs(data.X.mean() - printed["mean"]) < 0.1 * printed["range"]).all()
    assert data.y.min() > 0


def test_the_printed_equations_fail_on_the_papers_own_mixes():
    values = equation_values(table(3)).to_numpy()
    assert values[:2, 0] == pytest.approx([-4_757_103, -4_084_340], abs=1)
    assert values[:2, 1:].ravel() == pytest.approx([3.655, -0.034, 3.554, -0.044], abs=5e-4)


def test_mep_classic_has_table_1_as_its_defaults():
    model = build_model("mep_classic")
    sizes = model.islands, model.population, model.code_length, model.generations
    assert (*sizes, model.tournament_size) == (50, 250, 40, 1000, 4)
    assert (model.crossover_probability, model.mutation_probability) == (0.9, 0.01)


def test_a_bad_option_is_refused_before_any_fit():
    with refused("invalid_value: mep: operators must be"):
        build_model("mep", operators=["add", "sine"])
