"""Sums within groups, merged from block to block, against one plain sum over all the rows."""

from functools import reduce

import numpy as np
import pytest

from reportgen.engine.passes.group_sums import GroupSums


@pytest.mark.parametrize("groups", [2, 20, 150])
@pytest.mark.parametrize("in_order", [True, False])
def test_blocks_add_up_to_the_whole(groups, in_order):
    random = np.random.default_rng(groups)
    codes, lines = 3 * random.integers(groups, size=400), random.normal(size=(2, 400))
    if in_order:
        codes.sort()
    blocks = [GroupSums.of(codes[k : k + 50], lines[:, k : k + 50]) for k in range(0, 400, 50)]
    parts = [reduce(GroupSums.merge, each) for each in (blocks[:3], blocks[3:])]
    expected = lines @ (codes[:, None] == np.unique(codes))
    assert parts[0].merge(parts[1]).table() == pytest.approx(expected)
