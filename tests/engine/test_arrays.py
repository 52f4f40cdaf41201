"""The shortcuts for products and sums, against the plain ones."""

import numpy as np
import pytest

from reportgen.engine.algebra.arrays import sparse_product, starts_of, sums_of_runs
from reportgen.engine.algebra.fit import Triangle, triangular_inverse


@pytest.mark.parametrize("others", [0, 1, 2])
@pytest.mark.parametrize("first_is_constant", [False, True])
def test_a_sparse_product_is_the_plain_one(others, first_is_constant):
    rng = np.random.default_rng(others)
    lines, weights = rng.normal(size=(60, 25)), np.zeros((80, 60))
    if first_is_constant:
        lines[0] = 1.0
    weights[::2, 0] = rng.normal(size=40)
    for line in weights:
        line[1 + rng.choice(59, others, replace=False)] = rng.normal(size=others)
    assert sparse_product(weights, lines) == pytest.approx(weights @ lines)


def test_sums_of_runs():
    lines, sizes = np.random.default_rng(0).normal(size=(9, 5)), np.array([1, 5, 3])
    assert sums_of_runs(lines, sizes) == pytest.approx(np.add.reduceat(lines, starts_of(sizes)))


@pytest.mark.parametrize("size", [0, 1, 64, 65, 201])
def test_a_triangle_times_its_inverse_is_the_identity(size):
    upper = np.linalg.qr(np.random.default_rng(size).normal(size=(300, size)) * np.logspace(-6, 6, size), "r")
    assert upper @ triangular_inverse(upper) == pytest.approx(np.eye(size), abs=1e-12)


@pytest.mark.parametrize("seed", range(12))
def test_a_long_blocks_factor_is_accurate_in_its_weakest_direction(seed):
    """Near copies on both sides of the limit for Cholesky, in units that differ by up to 10¹²."""
    draw = np.random.default_rng(seed)
    variables = draw.normal(size=(6, 3000))
    variables[1] = variables[0] + 10 ** (-seed / 2) * variables[1]
    variables *= 10.0 ** draw.integers(-6, 7, (6, 1))
    expected = np.abs(np.linalg.qr(variables.T, mode="r").diagonal())
    assert np.abs(Triangle.of(variables).square().diagonal()) == pytest.approx(expected, rel=1e-10, abs=0)


@pytest.mark.parametrize("seed", range(8))
def test_an_exact_relation_in_a_long_block_leaves_only_rounding(seed):
    """From the cross-products, 10⁻⁸ of the column would be left."""
    variables = np.random.default_rng(seed).normal(size=(4, 3000))
    variables[3] = variables[0] + 0.3 * variables[1]
    assert abs(Triangle.of(variables).square()[3, 3]) < 1e-14 * np.linalg.norm(variables[3])
