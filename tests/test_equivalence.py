"""One model gets the same figures and verdicts, in whichever form it is handed over."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler

import reportgen

RIGHT = "tv + video + price + age + region + price:age"
ASKED = {"claims": ["tv + video > 0", "region[North] > region[West]"], "by": "season"}


@pytest.fixture(scope="module")
def data():
    random, n = np.random.default_rng(11), 400
    tv, price, age = random.normal(size=(3, n))
    region = random.choice(["East", "North", "West"], n)
    signal = 0.5 * tv - 0.3 * price + 0.2 * price * age + 0.6 * (region == "North")
    years = random.uniform(0.5, 2, n)
    frame = pd.DataFrame(
        {"tv": tv, "video": tv + random.normal(0, 0.05, n), "price": 9 + price, "age": 40 + age}
    )
    frame = frame.assign(region=region, years=years, season=np.arange(n) % 8)
    return frame.assign(
        sales=signal + random.normal(size=n),
        bought=(signal + random.logistic(size=n) > 0) * 1,
        visits=random.poisson(years * np.exp(signal)),
    )


def pipeline(estimator, data, y, weights=None):
    products = make_pipeline(StandardScaler(), PolynomialFeatures(interaction_only=True, include_bias=False))
    columns = make_column_transformer(
        (OneHotEncoder(), ["region"]), (products, ["price", "age"]), (StandardScaler(), ["tv", "video"])
    )
    model = make_pipeline(columns, estimator)
    model.fit(data, y, **{f"{model.steps[-1][0]}__sample_weight": weights})
    return reportgen.audit(model, X=data, y=y, sample_weight=weights, **ASKED)


class Case(NamedTuple):
    outcome: str
    options: dict
    statsmodels: object
    scikit_learn: object


CASES = {
    "least squares": Case(
        "sales", {}, lambda f, d: smf.ols(f, d).fit(), lambda d: pipeline(LinearRegression(), d, d.sales)
    ),
    "weighted": Case(
        "sales",
        {"weights": "years"},
        lambda f, d: smf.wls(f, d, weights=d.years).fit(),
        lambda d: pipeline(LinearRegression(), d, d.sales, d.years),
    ),
    "logistic": Case(
        "bought",
        {"family": "binomial"},
        lambda f, d: smf.glm(f, d, family=sm.families.Binomial()).fit(),
        lambda d: pipeline(LogisticRegression(C=np.inf), d, d.bought),
    ),
    # scikit-learn has no offset. The rate, weighted by the exposure, has the same likelihood.
    "Poisson with an offset": Case(
        "visits",
        {"family": "poisson", "offset": "log(years)"},
        lambda f, d: smf.glm(f, d, family=sm.families.Poisson(), exposure=d.years).fit(),
        lambda d: pipeline(PoissonRegressor(alpha=0), d, d.visits / d.years, d.years),
    ),
}


def findings(audit):
    record = audit.to_dict()
    found = {"rows": str(record["rows"])}
    for name, each in record["coefficients"].items():
        keys = ("estimate", "se", "ci_low", "solo", "loo_min", "loo_max", "loo_min_row", "loo_max_row")
        found |= {(name, key): each[key] for key in keys}
    for place, claim in enumerate(record["claims"]):
        found |= {
            (place, key): claim[key] for key in ("kind", "verdict", "cause", "estimate", "ci_low", "p_value")
        }
        found[place, "about"] = " ".join(claim["about"])
    found |= {(name, "vif"): term["vif"] for name, term in record["terms"].items()}
    found |= {(name, "status"): check["status"] for name, check in record["checks"].items()}
    found["groups"] = str([group["members"] for group in record["groups"]])
    found["fit"] = record["fit"]["sse"] or record["fit"]["deviance"]
    return found


def about(found, share):
    return {
        key: pytest.approx(value, rel=share, abs=1e-9) if isinstance(value, float) else value
        for key, value in found.items()
    }


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", CASES)
def test_a_file_a_frame_and_fitted_objects_agree(name, data, tmp_path):
    case = CASES[name]
    formula = f"{case.outcome} ~ {RIGHT}"
    data.to_csv(tmp_path / "data.csv", index=False)
    expected = findings(reportgen.audit(tmp_path / "data.csv", formula=formula, **case.options, **ASKED))
    assert expected["groups"] == "[['tv', 'video']]"
    assert findings(reportgen.audit(data, formula=formula, **case.options, **ASKED)) == about(expected, 1e-9)
    expected["reproduction", "status"] = "pass"
    result = case.statsmodels(formula, data)
    assert findings(reportgen.audit(result, **ASKED)) == about(expected, 1e-4)
    assert findings(case.scikit_learn(data)) == about(expected, 1e-4)
