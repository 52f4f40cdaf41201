"""The shortcuts for products and sums, against the plain ones."""

import numpy as np
import pytest

from reportgen.engine.algebra.arrays import sparse_product, starts_of, sums_of_runs
from reportgen.engine.algebra.fit import triangular_inverse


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
