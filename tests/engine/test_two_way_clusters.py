import numpy as np
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.stats.sandwich_covariance import cov_cluster
from support import normal, refusal

import reportgen
from reportgen.inputs.request import Covariance


def crossed(firms, years, seed):
    data = normal(2 * firms * years, "a b y", seed)
    rng = np.random.default_rng(seed)
    return data.assign(firm=rng.integers(firms, size=len(data)), year=rng.integers(years, size=len(data)))


def by_hand(data):
    fit = smf.ols("y ~ a + b", data).fit()
    ways = (data.firm, data.year, data.groupby(["firm", "year"]).ngroup())
    firm, year, both = (cov_cluster(fit, each.to_numpy(), use_correction=False) for each in ways)
    fewest = data.year.nunique()
    return (firm + year - both) * fewest / (fewest - 1) * (len(data) - 1) / fit.df_resid


def errors(audit):
    return [each.se for each in audit.coefficients.values()]


def test_two_way_errors_use_the_fewer_clusters():
    data = crossed(30, 12, seed=1)
    covariance = by_hand(data)
    assert np.linalg.eigvalsh(covariance).min() > 0
    audit = reportgen.audit(data, "y ~ a + b", cov="cluster:firm, year")
    assert errors(audit) == pytest.approx(np.sqrt(np.diag(covariance)))
    a = audit.coefficients["a"]
    assert a.ci_high - a.estimate == pytest.approx(stats.t.ppf(0.975, 11) * a.se)


def test_a_negative_eigenvalue_is_raised_to_zero():
    data = crossed(4, 3, seed=0)
    values, vectors = np.linalg.eigh(by_hand(data))
    assert values.min() < 0
    mended = (vectors * np.maximum(values, 0)) @ vectors.T
    audit = reportgen.audit(data, "y ~ a + b", cov="cluster:firm,year")
    assert errors(audit) == pytest.approx(np.sqrt(np.diag(mended)))


def test_a_name_with_a_comma_goes_in_backticks():
    covariance = Covariance.parse("cluster:`city, state`, year")
    assert covariance.columns == ("city, state", "year")
    assert Covariance.parse(str(covariance)) == covariance


def test_three_ways_are_refused():
    assert "cluster:COLUMN,COLUMN" in refusal(crossed(5, 5, 0), "y ~ a", cov="cluster:firm,year,b")
