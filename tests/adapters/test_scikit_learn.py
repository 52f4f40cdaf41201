"""The answers come from statsmodels, fitted on the original columns."""

import subprocess
import sys
import warnings

import numpy as np
import pytest
import scipy.sparse
import sklearn
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn import linear_model as lm
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union

import reportgen
from reportgen import ReportgenError
from reportgen.adapters import job_for_model
from reportgen.record.options import Options

pytestmark = [pytest.mark.libraries, pytest.mark.filterwarnings("ignore")]


def audited(model, X, y, **options):
    return reportgen.audit(model, X=X, y=y, **options).to_dict()


def through(*steps, X, y, **settings):
    return audited(make_pipeline(*steps, lm.LinearRegression(**settings)).fit(X, y), X, y)


def assert_same(record, result):
    assert {record["checks"][check]["status"] for check in ("reproduction", "exact_dependency")} == {"pass"}
    assert record["coefficients"].keys() == set(result.params.index)
    for name, found in record["coefficients"].items():
        assert (found["estimate"], found["se"]) == pytest.approx(
            (result.params[name], result.bse[name]), rel=1e-4
        )


def columns(*parts, **settings):
    return make_column_transformer(*parts, remainder="passthrough", **settings)


PIPELINES = {
    "a + b": lambda: [pre.StandardScaler(), pre.MinMaxScaler()],
    "a + b + g": lambda: [columns((pre.OneHotEncoder(), ["g"]), (pre.RobustScaler(), [0]))],
    "g + C(k) + b": lambda: [columns((pre.OneHotEncoder(drop="first"), ["g", "k"]), sparse_threshold=1.0)],
    "a + C(k)": lambda: [
        columns((pre.OneHotEncoder(sparse_output=False), ["k"])).set_output(transform="pandas"),
        pre.StandardScaler(),
    ],
    "a * b + I(a**2) + I(b**2)": lambda: [pre.StandardScaler(), pre.PolynomialFeatures(2)],
    "g * a": lambda: [
        columns((pre.OneHotEncoder(), ["g"])),
        pre.PolynomialFeatures(2, interaction_only=True),
    ],
}


@pytest.mark.parametrize("right", PIPELINES)
def test_a_pipeline_is_audited_in_the_units_and_terms_of_x(right, data):
    result = smf.ols(f"y ~ {right}", data).fit()
    X = data[[name for name in "abgk" if name in right]]
    assert_same(through(*PIPELINES[right](), X=X, y=data.y), result)


def test_the_dropped_level_is_the_reference(data):
    record = through(columns((pre.OneHotEncoder(drop=["q"]), ["g"])), X=data[["a", "g"]], y=data.y)
    expected = data.assign(g=data.g.astype("category").cat.reorder_categories(["q", "p", "r"]))
    assert_same(record, smf.ols("y ~ a + g", expected).fit())


def test_rare_and_missing_levels_are_levels(data):
    data.loc[:2, "g"], data.loc[3:5, "g"], data.loc[6:30, "g"] = "s", "t", None
    record = through(columns((pre.OneHotEncoder(min_frequency=5), ["g"])), X=data[["a", "g"]], y=data.y)
    expected = data.assign(g=data.g.fillna("missing").replace(["s", "t"], "infrequent"))
    assert_same(record, smf.ols("y ~ a + g", expected).fit())


def test_imputed_values_are_the_data(data):
    data.loc[:9, "a"], data.loc[20:24, "g"] = np.nan, np.nan
    numbers = make_pipeline(SimpleImputer(add_indicator=True), pre.StandardScaler())
    levels = make_pipeline(SimpleImputer(strategy="constant", fill_value="z"), pre.OneHotEncoder())
    record = through(columns((numbers, ["a", "b"]), (levels, ["g"])), X=data[["a", "b", "g"]], y=data.y)
    record["coefficients"]["gap"] = record["coefficients"].pop("missing(a)")
    filled = data.assign(gap=data.a.isna() * 1, a=data.a.fillna(data.a.mean()), g=data.g.fillna("z"))
    assert_same(record, smf.ols("y ~ a + b + gap + g", filled).fit())


def test_centring_without_an_intercept_is_not_undone(data):
    record = through(pre.StandardScaler(), X=data[["a", "b"]], y=data.y, fit_intercept=False)
    scaled = (data[["a", "b"]] - data[["a", "b"]].mean()) / data[["a", "b"]].std(ddof=0)
    assert_same(record, sm.OLS(data.y, scaled.rename(columns="scaled({})".format)).fit())


@pytest.mark.parametrize(
    ("step", "terms"),
    [
        (columns((pre.FunctionTransformer(np.log), ["a"])), {"log(a)", "b"}),
        (pre.PowerTransformer(), {"PowerTransformer(a)", "PowerTransformer(b)"}),
        (columns((pre.SplineTransformer(n_knots=3), ["a"])), {"spline(a)", "b"}),
        (pre.KBinsDiscretizer(3), {"bins(a)", "bins(b)"}),
        (make_union(PCA(1), SelectKBest(f_regression, k=1)), {"PCA[0]", "a"}),
        (
            pre.FunctionTransformer(lambda X: X.assign(c=X.a * X.b)[["c", "b"]]),
            {"FunctionTransformer[c]", "b"},
        ),
    ],
)
def test_other_steps_give_columns_that_are_named_for_them(step, terms, data):
    X = data[["a", "b"]]
    model = make_pipeline(step, lm.LinearRegression()).fit(X, data.y)
    record = audited(model, X, data.y)
    assert record["terms"].keys() == terms
    assert record["fit"]["r_squared"] == pytest.approx(model.score(X, data.y))
    assert {record["checks"][check]["status"] for check in ("reproduction", "exact_dependency")} == {"pass"}


@pytest.mark.parametrize("step", [pre.FunctionTransformer(np.log), pre.QuantileTransformer(n_quantiles=9)])
def test_an_input_and_a_function_of_it_are_judged_together(step, data):
    record = through(make_union(pre.StandardScaler(), step), X=data[["a"]], y=data.y)
    assert [claim["kind"] for claim in record["claims"]] == ["term"]


def test_a_step_that_works_in_place_changes_neither_x_nor_the_units(data):
    def logged(frame):
        frame["a"] = np.log(frame["a"])
        return frame

    X = data[["a", "b"]].copy()
    model = make_pipeline(pre.FunctionTransformer(logged), lm.LinearRegression()).fit(X.copy(), data.y)
    assert audited(model, X, data.y)["terms"].keys() == {"logged(a)", "b"}
    assert X.equals(data[["a", "b"]])


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_matrix, lambda X: X.to_numpy(np.float32)])
def test_columns_without_names(form, data):
    X = form(data[["a", "b"]])
    record = through(pre.MaxAbsScaler(), X=X, y=data.y.tolist())
    assert_same(record, smf.ols("y ~ x0 + x1", data.assign(x0=data.a, x1=data.b)).fit())


@pytest.mark.parametrize(
    ("model", "penalty"),
    [
        (lm.RidgeCV(), "L2"),
        (lm.Lasso(0.1), "L1"),
        (lm.ElasticNetCV(cv=2), "elastic-net"),
        (GridSearchCV(make_pipeline(pre.StandardScaler(), lm.Ridge()), {"ridge__alpha": [1, 9]}, cv=2), "L2"),
        (lm.LogisticRegression(), "L2"),
        (lm.LogisticRegressionCV(Cs=2, cv=2), "L2"),
        (lm.PoissonRegressor(), "L2"),
    ],
)
def test_a_penalised_fit_is_shown_beside_the_refit(model, penalty, data):
    X = data[["a", "b"]]
    record = audited(model.fit(X, data.event), X, data.event)
    check = record["checks"]["reproduction"]
    assert penalty in record["model"]["penalty"]
    assert (check["status"], {each["result"] for each in check["coefficients"]}) == ("review", {"penalised"})
    linear = np.column_stack([np.ones(len(X)), X]) @ [each["reported"] for each in check["coefficients"]]
    predicted = getattr(model, "decision_function", model.predict)(X)
    assert linear == pytest.approx(np.log(predicted) if record["model"]["family"] == "poisson" else predicted)


LOGISTIC_SETTINGS = [
    # The releases from and before which the settings mean this, the settings, and the penalty.
    ((1, 0), (2, 0), {}, "an L2 (ridge) penalty"),
    ((1, 0), (1, 14), {"C": 0.5}, "an L2 (ridge) penalty"),
    ((1, 0), (1, 14), {"C": np.inf}, None),
    ((1, 0), (1, 10), {"penalty": None}, None),
    ((1, 0), (1, 10), {"penalty": "l1", "solver": "liblinear"}, "an L1 (lasso) penalty"),
    ((1, 8), (2, 0), {"l1_ratio": 1, "solver": "saga"}, "an L1 (lasso) penalty"),
    ((1, 8), (2, 0), {"l1_ratio": 0.5, "solver": "saga"}, "an elastic-net penalty"),
    ((1, 10), (2, 0), {"alpha": 2}, "an L2 (ridge) penalty"),
    ((1, 10), (2, 0), {"alpha": 0}, None),
]
RELEASE = tuple(map(int, sklearn.__version__.split(".")[:2]))


@pytest.mark.parametrize(
    ("settings", "penalty"),
    [
        (settings, penalty)
        for since, until, settings, penalty in LOGISTIC_SETTINGS
        if since <= RELEASE < until
    ],
    ids=str,
)
def test_each_way_to_set_a_logistic_penalty_in_this_release(settings, penalty, data):
    X = data[["a", "b"]]
    record = audited(lm.LogisticRegression(**settings).fit(X, data.event), X, data.event)
    assert record["model"]["penalty"] == penalty
    assert record["checks"]["reproduction"]["status"] == ("review" if penalty else "pass")


def test_no_deprecated_attribute_is_read(data):
    X = data[["a", "b"]]
    model = lm.LogisticRegressionCV(cv=2).fit(X, data.event)
    with warnings.catch_warnings(action="error", category=FutureWarning):
        assert "L2" in audited(model, X, data.event)["model"]["penalty"]


def test_a_fit_that_ignored_a_small_input_says_why_it_differs(data):
    X = data[["a", "b"]] * [1e7, 1]
    model = lm.LinearRegression().fit(X, data.y)
    record = audited(model, X, data.y)
    ignored = abs(model.coef_[1]) < 1e-6  # Older releases have a finer tolerance.
    assert record["checks"]["reproduction"]["status"] == ("fail" if ignored else "pass")
    assert ("below its tolerance" in str(record["data"])) == ignored


def test_class_weights_are_honoured_with_robust_errors(data):
    X, y = data[["a", "b"]], data.event.map({0: "good", 1: "bad"})
    model = lm.LogisticRegression(C=np.inf, class_weight={"bad": 5}).fit(X, y, sample_weight=data.w)
    record = audited(model, X, y, sample_weight=data.w)
    weights = data.w * (1 + 4 * data.event)
    glm = smf.glm("I(1 - event) ~ a + b", data, family=sm.families.Binomial(), var_weights=weights)
    assert_same(record, glm.fit(cov_type="HC0"))
    assert record["model"]["event"] == "good"
    job = job_for_model(model, Options(), X, y, data.w)
    assert job_for_model(model, job.options, X, y, data.w).options == job.options


def test_balanced_classes(data):
    X, y = data[["a", "b"]], data.y > 1
    weights = data.w * (1 + 4 * y)  # They differ by class, so it matters whether they are balanced too.
    model = lm.LogisticRegression(C=np.inf, class_weight="balanced").fit(X, y, sample_weight=weights)
    assert audited(model, X, y, sample_weight=weights)["checks"]["reproduction"]["status"] == "pass"


@pytest.mark.parametrize("model", [lm.LinearRegression(), lm.LogisticRegression(C=np.inf)])
def test_other_data_than_the_fit_saw_fail(model, data):
    X, y = data[["a", "b"]], data.event
    model.fit(X, y, sample_weight=data.w)
    cases = [(X, y, data.w), (X, y, None), (X, y[::-1], data.w), (X[:150], y[:150], data.w[:150])]
    found = [audited(model, X, y, sample_weight=w)["checks"]["reproduction"]["status"] for X, y, w in cases]
    assert found == ["pass", "fail", "fail", "fail"]


def test_a_default_solver_may_stop_early_where_inputs_overlap():
    random = np.random.default_rng(0)
    X = random.normal(size=(20_000, 1)) + random.normal(0, 0.003, (20_000, 2))
    y = 20 * X[:, 0] - 19 * X[:, 1] + random.logistic(size=len(X)) > 0
    model = lm.LogisticRegression(C=np.inf).fit(X, y)
    optimum = sm.Logit(y, sm.add_constant(X)).fit(disp=0)
    assert abs(model.coef_[0, 0] - optimum.params[1]) > optimum.bse[1]
    assert audited(model, X, y)["checks"]["reproduction"]["status"] == "pass"
    assert audited(model, X, y[::-1])["checks"]["reproduction"]["status"] == "fail"


def test_x_may_hold_more_columns_than_the_model_uses(data):
    model = lm.LinearRegression().fit(data[["b", "a"]], data.y)
    days = np.datetime64("2024-01-01") + np.arange(len(data))
    record = audited(model, data.assign(day=days.astype(str)), data.y, by="g", time="day")
    assert_same(record, smf.ols("y ~ a + b", data).fit())
    assert [fit["rows"] for fit in record["checks"]["refit_stability"]["by_fits"]] == data.groupby(
        "g"
    ).size().tolist()


@pytest.mark.parametrize(
    "model", [lm.LinearRegression(positive=True), lm.Lasso(0.01, positive=True)], ids=str
)
def test_a_fit_that_is_held_at_zero_is_judged_on_the_free_refit(model, data):
    X = data[["a", "b"]]
    audit = reportgen.audit(model.fit(X, data.y), X=X, y=data.y, claims=["b < 0", "b > -0.01"])
    assert "positive=True" in audit.record.model.penalty
    assert audit.record.checks["reproduction"].status == "review"
    assert audit.coefficients["b"].estimate == pytest.approx(smf.ols("y ~ a + b", data).fit().params["b"])
    # The rows bear out the first claim and the model the second, so neither stands.
    assert "supported" not in [each.verdict for each in audit.claims[:2]]


def test_a_bound_that_is_not_reached_is_reproduced(data):
    X = data[["a"]].assign(b=-data.b)
    model = lm.LinearRegression(positive=True).fit(X, data.y)
    assert_same(audited(model, X, data.y), smf.ols("y ~ a + b", X.assign(y=data.y)).fit())
    assert audited(model, X, data.y + X.b)["checks"]["reproduction"]["status"] == "fail"


@pytest.mark.parametrize("power", [0, 1.5, 2, 3])
def test_a_tweedie_regressor(power, data):
    X, link = data[["b", "w"]], sm.families.links.Log() if power else sm.families.links.Identity()
    family = sm.families.Tweedie(link, power) if power else sm.families.Gaussian()
    model = lm.TweedieRegressor(power=power, alpha=0).fit(X, data.cost)
    assert_same(audited(model, X, data.cost), smf.glm("cost ~ b + w", data, family=family).fit(tol=1e-12))


REFUSED = {
    "tree model": lambda X, d: (RandomForestRegressor(2).fit(X, d.y), X, d.y),
    "robust regression": lambda X, d: (make_pipeline(PCA(), lm.HuberRegressor()), X, d.y),
    "not fitted": lambda X, d: (lm.Ridge(), X, d.y),
    "does not keep its data": lambda X, d: (lm.Ridge().fit(X, d.y), X, None),
    "multinomial": lambda X, d: (lm.LogisticRegression().fit(X, d.k), X, d.k),
    "several outcomes": lambda X, d: (lm.Ridge().fit(X, d[["y", "w"]]), X, d.y),
    "power 4 and": lambda X, d: (lm.TweedieRegressor(power=4).fit(X, d.cost), X, d.cost),
    "lacks the column 'b'": lambda X, d: (lm.Ridge().fit(X, d.y), d[["a"]], d.y),
    "one value for each row": lambda X, d: (lm.Ridge().fit(X, d.y), X, d.y[1:]),
    "without gaps": lambda X, d: (lm.Ridge().fit(X, d.y), X.shift(), d.y),
    "cannot take X": lambda X, d: (lm.Ridge().fit(X, d.y), X.assign(a=d.g), d.y),
    "model's classes": lambda X, d: (lm.LogisticRegression().fit(X, d.event), X, d.k),
    "from the outcome": lambda X, d: (make_pipeline(pre.TargetEncoder(), lm.Ridge()).fit(X, d.y), X, d.y),
}


@pytest.mark.parametrize("words", REFUSED)
def test_refusals(words, data):
    with pytest.raises(ReportgenError, match=words):
        audited(*REFUSED[words](data[["a", "b"]], data))


def test_reading_models_does_not_import_scikit_learn():
    code = "import sys, reportgen.adapters.sklearn_estimators; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
