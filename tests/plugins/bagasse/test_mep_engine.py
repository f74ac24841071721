"""The compiled engine, against plain Python that shares none of its code."""

import math

import numpy as np
import pytest

from concrete_bench_bagasse.mep import classic, edits, fitting, guard
from concrete_bench_bagasse.mep.evolution import advance, migrate
from concrete_bench_bagasse.mep.genes import (
    ADD,
    CONSTANT,
    DIV,
    GENE,
    INPUT,
    INTERCEPT,
    LOG,
    MUL,
    SQRT,
    SUB,
    TERM,
)
from concrete_bench_bagasse.mep.program import decode_last, decode_sum
from concrete_bench_bagasse.mep.settings import OPERATORS, ClassicSettings, Settings
from concrete_bench_bagasse.mep.state import make_islands, make_rules, make_workspace

PLAIN = {
    ADD: lambda a, b: a + b,
    SUB: lambda a, b: a - b,
    MUL: lambda a, b: a * b,
    DIV: lambda a, b: a / b,
    SQRT: lambda a, _: math.sqrt(a),
    LOG: lambda a, _: math.log(a),
}
MATRIX = np.random.default_rng(0).uniform(1, 5, (37, 3))
Y = MATRIX[:, 0] * MATRIX[:, 1] / (MATRIX[:, 2] + 2) + np.sin(MATRIX[:, 0])
STANDARD_Y = (Y - Y.mean()) / Y.std()


def plain_values(genes, row):
    """Return each gene's value on one row; for a weighted gene, its share of the sum."""
    values = []
    for symbol, left, right, constant in genes.tolist():
        if symbol >= INPUT:
            values.append(float(row[symbol - INPUT]))
        elif symbol in (CONSTANT, INTERCEPT):
            values.append(constant)
        elif symbol == TERM:
            values.append(constant * values[left])
        else:
            values.append(PLAIN[symbol](values[left], values[right]))
    return values


def plain_sum(genes, matrix):
    values = np.array([plain_values(genes, row) for row in matrix])
    return values[:, np.isin(genes["symbol"], [TERM, INTERCEPT])].sum(axis=1)


def chromosome(*genes):
    return np.array([(*gene, 0, 0, 0)[:4] for gene in genes], GENE)


def prepare(settings, target, matrix=MATRIX):
    random = np.random.default_rng(1)
    box = guard.widened_box(matrix)
    probes = guard.make_probes(matrix, random)
    space = make_workspace(matrix, target, np.ones(len(target)), box, probes, settings.code_length)
    return make_islands(settings, random), make_rules(settings, matrix.shape[1], 0.01), space


def evolved(settings, target):
    islands, rules, space = prepare(settings, target)
    advance(islands, np.arange(settings.islands), 0, settings.generations, rules, space)
    return islands, rules, space


@pytest.mark.parametrize("generations", [1, 30])
@pytest.mark.parametrize("extras", [{}, {"operators": OPERATORS, "constant_probability": 0.2}])
def test_classic_rates_each_member_by_its_best_gene(generations, extras):
    settings = ClassicSettings(islands=2, population=20, generations=generations, **extras)
    islands, _, _ = evolved(settings, Y)
    for genes, rating in zip(islands.genes.reshape(40, -1), islands.ratings.ravel(), strict=True):
        values = np.array([plain_values(genes, row) for row in MATRIX])
        errors = np.abs(values - Y[:, None]).mean(axis=0)
        output = rating["length"] - 1
        assert rating["error"] == pytest.approx(errors.min()) == errors[output]
        program = decode_last(genes[: output + 1])
        assert program.predict(MATRIX) == pytest.approx(values[:, output])
        assert rating["size"] == len(program.steps)


def test_classic_repairs_a_division_by_almost_zero_and_takes_the_earliest_best():
    matrix = np.array([[1.0, 1e-11], [2.0, 1.0]])
    islands, _, space = prepare(ClassicSettings(code_length=5), 2 * matrix[:, 0], matrix)
    genes = chromosome((INPUT,), (INPUT + 1,), (DIV, 0, 1), (ADD, 0, 0), (ADD, 0, 0))
    assert classic.best_gene(genes, 2, space.table, space.memo, islands.streams[0]) == (3, 0.0)
    assert genes["symbol"][2] >= INPUT


def test_classic_draws_and_mutates_at_the_stated_rates():
    settings = ClassicSettings(code_length=1000, mutation_probability=0.2)
    islands, rules, _ = prepare(settings, Y)
    genes, stream = islands.genes[0, 0], islands.streams[0]
    classic.randomise(genes, rules, stream)
    before = genes.copy()
    classic.mutate(genes, rules, stream)
    assert np.mean(before["symbol"] >= INPUT) == pytest.approx(0.5, abs=0.05)
    assert set(genes["symbol"]) == {ADD, SUB, MUL, DIV, INPUT, INPUT + 1, INPUT + 2}
    for operand in ("left", "right"):
        assert np.mean(genes[operand] != before[operand]) == pytest.approx(0.2, abs=0.04)
        assert (genes[operand][1:] < np.arange(1, 1000)).all()


@pytest.mark.parametrize(("chance", "swapped"), [(0, 0), (1, 0.5)])
def test_classic_children_are_complementary(chance, swapped):
    settings = ClassicSettings(population=2, code_length=1000, crossover_probability=chance)
    islands, rules, space = prepare(settings, Y)
    mother, father = islands.genes[0]
    father["symbol"] = 1
    classic.cross(mother, father, space.children, rules, islands.streams[0])
    assert (space.children["symbol"].sum(axis=0) == 1).all()
    assert space.children["symbol"][0].mean() == pytest.approx(swapped, abs=0.05)


def test_a_better_migrant_replaces_the_worst_of_the_next_island():
    islands, rules, _ = prepare(ClassicSettings(islands=2, population=3), Y)
    islands.ratings["score"] = [[1, 1, 1], [0.5, 9, 0.5]]
    islands.genes["symbol"][0] = INPUT
    migrate(islands, rules)
    assert islands.ratings["score"][1].tolist() == [0.5, 1, 0.5]
    assert islands.genes["symbol"][1, :, 0].tolist() == [0, INPUT, 0]


@pytest.mark.parametrize("operators", [OPERATORS, ("div",), ("sub", "log")])
def test_sums_have_the_error_and_size_that_the_engine_reports(operators):
    settings = Settings(islands=1, population=30, generations=60, operators=operators)
    islands, _, _ = evolved(settings, STANDARD_Y)
    for genes, rating in zip(islands.genes[0], islands.ratings[0], strict=True):
        genes = genes[: rating["length"]]
        predicted = plain_sum(genes, MATRIX)
        assert np.mean((predicted - STANDARD_Y) ** 2) == pytest.approx(rating["error"])
        program = decode_sum(genes, mean=3, scale=2)
        assert program.predict(MATRIX) == pytest.approx(3 + 2 * predicted)
        assert program.size == rating["size"] <= settings.max_size
        assert {OPERATORS[symbol] for symbol in genes["symbol"] if symbol < TERM} <= set(operators)


def test_every_edit_gives_a_valid_chromosome_within_its_buffers():
    settings = Settings(islands=1, population=4, generations=1, code_length=12, operators=OPERATORS)
    islands, rules, space = evolved(settings, STANDARD_Y)
    parent, stream = islands.genes[0, 0, :1], islands.streams[0]
    for kind in edits.EDITS * 100:
        length, _ = edits.edit(kind, parent, parent, space.children[0], space.draft, rules, stream)
        assert space.draft.length[0] <= len(space.draft.genes)
        if length:
            parent = space.children[0, :length].copy()
            assert parent["symbol"].tolist().count(INTERCEPT) == 1 == (parent[0][0] == INTERCEPT)
            assert (np.maximum(parent["left"], parent["right"])[1:] < np.arange(1, length)).all()
            operands = parent["left"][parent["symbol"] <= TERM]
            assert not np.isin(parent["symbol"][operands], [TERM, INTERCEPT]).any()


@pytest.mark.parametrize("outer", [MUL, DIV, SQRT, LOG])
@pytest.mark.parametrize(("inner", "constant"), [(ADD, 2.0), (SUB, -2.0)])
def test_tuning_recovers_an_inner_constant(outer, inner, constant):
    head = [(INTERCEPT,), (INPUT,), (INPUT + 1,), (CONSTANT, 0, 0, constant), (inner, 1, 3)]
    genes = chromosome(*head, (outer, 2, 4) if outer <= DIV else (outer, 4), (TERM, 5, 0, 1.0))
    y = plain_sum(genes, MATRIX)
    _, _, space = prepare(Settings(code_length=len(genes)), (y - y.mean()) / y.std())
    genes["constant"][3] *= 1.5
    error = fitting.fit(genes, len(genes), 8, np.inf, space.table, space.solver, space.guard)
    assert error < 1e-12
    assert genes["constant"][3] == pytest.approx(constant, rel=1e-4)


@pytest.mark.parametrize("outer", [(DIV, 0, 2), (SQRT, 2), (LOG, 2)])
@pytest.mark.parametrize(("shift", "defined"), [(0.375, False), (0.05, True)])
def test_a_pole_between_the_rows_is_found(outer, shift, defined):
    """The paper's Equation 11 divides by w/c - 0.375, although w/c runs from 0.3 to 0.6."""
    genes = chromosome((INPUT,), (CONSTANT, 0, 0, shift), (SUB, 0, 1), outer)
    box = guard.widened_box(np.array([[0.3], [0.6]]))
    assert guard.is_defined(genes, 4, box, np.zeros((4, 2))) == defined


def test_the_box_is_wider_than_the_data_but_keeps_their_signs():
    box = guard.widened_box(np.array([[0.0, 3, -90, -1], [100, 365, -3, 1]]), share=0.1)
    assert box == pytest.approx(np.array([[0, 110], [1, 401.2], [-98.7, -1], [-1.2, 1.2]]))
