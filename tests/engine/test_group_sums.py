"""Sums within groups, merged from block to block, against one plain sum over all the rows."""

from functools import reduce

import numpy as np
import pytest

from reportgen.engine.diagnostics import group_sums
from reportgen.engine.diagnostics.group_sums import GroupSums


@pytest.mark.parametrize("groups", [2, 20, 150, 5_000])
@pytest.mark.parametrize("in_order", [True, False])
@pytest.mark.parametrize("pending_cells", [0, 10_000])
def test_blocks_add_up_to_the_whole(groups, in_order, pending_cells, monkeypatch):
    monkeypatch.setattr(group_sums, "_PENDING_CELLS", pending_cells)
    monkeypatch.setattr(group_sums, "_MANY_PLACES", 100)
    random = np.random.default_rng(groups)
    codes, lines = 3 * random.integers(groups, size=400), random.normal(size=(2, 400))
    if in_order:
        codes.sort()
    blocks = [GroupSums.of(codes[k : k + 50], lines[:, k : k + 50]) for k in range(0, 400, 50)]
    parts = [reduce(GroupSums.merge, each) for each in (blocks[:3], blocks[3:])]
    expected = lines @ (codes[:, None] == np.unique(codes))
    assert parts[0].merge(parts[1]).table() == pytest.approx(expected)


@pytest.mark.parametrize("rows", [slice(None), slice(3, -2), slice(4, -4)])
@pytest.mark.parametrize("spacing", [1, 1_000])
def test_a_stretch_of_a_balanced_panel_by_unit_and_by_period(rows, spacing):
    lines = np.random.default_rng(0).normal(size=(3, 200))[:, rows]
    for codes in np.divmod(np.arange(200)[rows], 4):
        found = GroupSums.of(spacing * codes - 1, lines)
        assert found.table() == pytest.approx(lines @ (codes[:, None] == np.unique(codes)))
