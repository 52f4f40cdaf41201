import numpy as np
import pytest
import statsmodels.formula.api as smf
from support import BOTH, TEN_MONTHS, design

import reportgen


def density_of(data, formula, **options):
    (density,) = reportgen.audit(data, formula, **options).checks["pair_correlation"].densities
    return density


def histogram(density, x, y):
    sizes = np.shape(density.counts)
    edges = [
        bins.start + bins.width * np.arange(size + 1)
        for bins, size in zip((density.x, density.y), sizes, strict=True)
    ]
    counts, _, _ = np.histogram2d(x, y, edges)
    return np.where(counts < 3, 0, counts)


@pytest.mark.parametrize("seed", range(3))
def test_cells_count_the_rows_and_none_holds_only_one_or_two(seed):
    data = design(400, seed).assign(a=lambda d: 1000 + 7 * d.a)
    density = density_of(data, "y ~ a + b + c")
    assert np.array_equal(density.counts, histogram(density, data.a, data.b))
    assert np.sum(density.counts) >= 0.8 * len(data)
    assert (density.x.mean, density.x.spread) == pytest.approx((data.a.mean(), data.a.std()))


def test_under_controls_the_cells_are_of_what_those_leave():
    data = design(400).assign(a=lambda d: d.a + 5 * d.c)
    density = density_of(data, "y ~ a + b + c", controls=["c"])
    left = [smf.ols(f"{name} ~ c", data).fit().resid for name in "ab"]
    assert np.array_equal(density.counts, histogram(density, *left))


def test_a_row_counts_as_often_as_its_frequency():
    data = design(300)
    repeated = data.loc[data.index.repeat(data.n)]
    assert density_of(data, "y ~ a + b", freq_weights="n").counts == density_of(repeated, "y ~ a + b").counts


def test_ten_rows_get_no_cells():
    assert density_of(TEN_MONTHS, BOTH).counts == ()


def test_a_block_alone_is_the_model_of_just_its_members():
    data = design(200)
    (block,) = reportgen.audit(data, "y ~ a + b + c + g").checks["fit_comparison"].blocks_alone
    assert block.members == ("a", "b")
    assert block.model.adj_r_squared == pytest.approx(smf.ols("y ~ a + b", data).fit().rsquared_adj)
