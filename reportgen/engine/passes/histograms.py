"""How each column's values are spread over fixed bins, so that two samples can be compared."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.design.moments import all_values
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.engine.second_sample import Histogram
from reportgen.inputs.expressions import column

BINS = 10


def bin_edges(sample: Rows, keys: Sequence[str]) -> dict[str, Array]:
    """For each column of numbers, the tops of its tenths. A column of few values has a bin for each."""
    numbers = [key for key in keys if key not in sample.layout.levels]
    if not numbers:
        return {}
    edges = {}
    for key, values in zip(numbers, all_values([column(key) for key in numbers], sample), strict=True):
        distinct = np.unique(values)
        if len(distinct) > BINS:
            distinct = np.unique(np.quantile(values, np.arange(1, BINS + 1) / BINS, method="lower"))
        edges[key] = distinct[:-1] if len(distinct) > 1 else distinct
    return edges


def histograms(
    rows: Rows, keys: Sequence[str], edges: Mapping[str, Array], counted: bool
) -> dict[str, Histogram]:
    """By the columns' names. With `counted`, each row counts as often as its frequency weight says."""
    found = rows.sweep(partial(_histograms, keys, edges, counted), "Comparing samples", len(keys))
    return {rows.request.name(key): found[key] for key in keys}


def _histograms(
    keys: Sequence[str], edges: Mapping[str, Array], counted: bool, block: Block
) -> dict[str, Histogram]:
    counts, found = block.count if counted and block.count is not None else np.ones(len(block)), {}
    for key in keys:
        if key in edges:
            bins, size = np.searchsorted(edges[key], block[key]), len(edges[key]) + 1
        else:  # Levels that the fitted rows lack share the first bin.
            bins, size = np.maximum(block[key] + 1, 0), len(block.layout.levels[key]) + 1
        found[key] = Histogram(np.bincount(bins, counts, size).astype(float), float(counts @ block[key]))
    return found
