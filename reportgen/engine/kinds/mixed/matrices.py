"""Symmetric matrices that fall into independent blocks, as those of nested groups do."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.csgraph import connected_components

from reportgen.engine.algebra.arrays import Array, Indices

Matrix = Any  # A NumPy array, or one of SciPy's sparse arrays.


def block_diagonal(blocks: Array) -> Matrix:
    """`blocks` is count × size × size."""
    count, size, _ = blocks.shape
    return spread(blocks.reshape(-1, size), np.repeat(np.arange(count), size), count)


def spread(values: Array, codes: Indices, count: int) -> Matrix:
    """Each line of `values`, moved to the columns of its own group. There are `count` groups."""
    lines, width = values.shape
    places = codes[:, None] * width + np.arange(width)
    return sparse.csr_array(
        (values.ravel(), places.ravel(), np.arange(lines + 1) * width), shape=(lines, count * width)
    )


def adder(codes: Indices, count: int) -> Matrix:
    """The matrix that adds up the lines of each group."""
    return spread(np.ones((len(codes), 1)), codes, count).T


def dense(matrix: Matrix) -> Array:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def linked_sets(links: Matrix) -> Indices:
    """For each line, the number of the set of lines that it is joined to by entries that are not zero."""
    return connected_components(links, directed=False)[1].astype(np.intp)


def blockwise(function: Callable[[Array], Array], matrix: Matrix) -> Matrix:
    """Applies a function of stacked square matrices to each independent block. A dense matrix is just one."""
    if not sparse.issparse(matrix):
        return function(matrix[None])[0]
    sets = linked_sets(matrix)
    sizes = np.bincount(sets)[sets]
    order = np.lexsort((sets, sizes))
    lines, columns, values = [], [], []
    for size in np.unique(sizes):
        members = order[sizes[order] == size].reshape(-1, size)
        lines.append(np.repeat(members, size, axis=1).ravel())
        columns.append(np.tile(members, size).ravel())
        values.append(function(matrix[lines[-1], columns[-1]].reshape(-1, size, size)).ravel())
    places = (np.concatenate(lines), np.concatenate(columns))
    return sparse.csr_array((np.concatenate(values), places), shape=matrix.shape)


def inverse_cholesky(blocks: Array) -> Array:
    """L⁻¹ for each of a stack of matrices LLᵀ."""
    if blocks.shape[1] == 1:
        return 1 / np.sqrt(blocks)
    roots = np.linalg.cholesky(blocks)
    if len(roots) == 1:  # It may be large, and NumPy would not use that it is triangular.
        return lapack.dtrtri(roots[0], lower=True)[0][None]
    return np.linalg.inv(roots)


def block_trace(left: Matrix, right: Matrix, size: int) -> Array:
    """The sum of the diagonal blocks of left @ right.T, without forming the product."""
    if sparse.issparse(left):
        lefts, rights = ([each[i::size] for i in range(size)] for each in (left, right))
        return np.array([[one.multiply(other).sum() for other in rights] for one in lefts])
    shape = (-1, size, left.shape[1])
    return np.einsum("gic,gjc->ij", left.reshape(shape), right.reshape(shape))
