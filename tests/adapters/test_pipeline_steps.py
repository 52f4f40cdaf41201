"""What the audit learns from a pipeline's own code, its imputers and its selectors."""

import numpy as np
import pandas as pd
import pytest
import scipy.signal
import statsmodels.api as sm
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import RFE, SelectKBest, VarianceThreshold, f_regression
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, PolynomialFeatures, StandardScaler
from support import normal

import reportgen
from reportgen.adapters import job_for_model
from reportgen.inputs.job import check_columns
from reportgen.inputs.tables.base import Role, by_name
from reportgen.record.options import Options

pytestmark = [pytest.mark.libraries, pytest.mark.filterwarnings("ignore")]
X = np.exp(normal(120, "tv radio price"))
Y = X.tv + normal(120, "y", seed=1).y


def carried_over(values):
    return scipy.signal.lfilter([1], [1, -0.6], np.asarray(values), axis=0)


class Adstock(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.n_features_in_ = X.shape[1]
        return self

    def transform(self, X):
        return carried_over(X)


def on(names, *steps):
    return make_column_transformer((make_pipeline(*steps), names.split()), remainder="passthrough")


def job(*steps, X=X):
    return job_for_model(make_pipeline(*steps, LinearRegression()).fit(X, Y), Options(), X, Y)


def inputs_by_term(found):
    return {term.name: " ".join(term.inputs) for term in found.formula.terms}


@pytest.mark.parametrize(
    "steps",
    [
        [on("tv radio", Adstock())],
        [on("radio tv", Adstock(), StandardScaler())],
        [make_column_transformer((Adstock(), [0]), (Adstock(), [1]), ("passthrough", [2]))],
    ],
)
def test_a_custom_step_is_named_for_its_input(steps):
    model = make_pipeline(*steps, LinearRegression()).fit(X, Y)
    found = reportgen.audit(model, X=X, y=Y, claims=["tv > 0"])
    expected = sm.OLS(Y, np.column_stack([carried_over(X[["tv", "radio"]]), X.price, np.ones(120)])).fit()
    assert list(found.terms) == ["Adstock(tv)", "Adstock(radio)", "price"]
    assert found.claims[0].estimate == pytest.approx(expected.params.iloc[0])
    assert job(*steps).handover.aliases == {"tv": "Adstock(tv)", "radio": "Adstock(radio)"}


@pytest.mark.parametrize("count", [1, 2, 5, 8, 11])
def test_outputs_in_any_order_are_traced_to_their_inputs(count):
    inputs = normal(120, " ".join(f"c{k}" for k in range(count)), seed=count)
    order = np.random.default_rng(count).permutation(count)
    found = job(FunctionTransformer(lambda X: np.tanh(X.to_numpy()[:, order])), X=inputs)
    for name in inputs:
        assert list(found.table.columns[f"FunctionTransformer({name})"]) == list(np.tanh(inputs[name]))


def waves(X):
    return np.column_stack([np.sin(X.tv), np.cos(X.tv), X.radio * X.price])


def deflated(X):
    return X.assign(tv=X.tv / X.price)


def in_order_only(X):
    assert X.week.is_monotonic_increasing
    return carried_over(X)


def test_outputs_that_are_not_one_for_one():
    assert inputs_by_term(job(FunctionTransformer(waves))) == {
        "waves[0]": "tv",
        "waves[1]": "tv",
        "waves[2]": "waves[2]",
    }
    assert inputs_by_term(job(FunctionTransformer(deflated)))["deflated(tv)"] == "tv"
    weekly = X[["tv"]].assign(week=range(120))
    assert list(inputs_by_term(job(FunctionTransformer(in_order_only), X=weekly))) == [
        "in_order_only[0]",
        "in_order_only[1]",
    ]


@pytest.mark.parametrize(
    ("step", "aliases"),
    [
        (on("tv", FunctionTransformer(np.log1p)), {"tv": "log1p(tv)"}),
        (on("tv", FunctionTransformer(np.reciprocal)), {}),
        (on("tv", FunctionTransformer(lambda X: np.log(X) ** 2)), {}),
        (on("tv", make_union(Adstock(), StandardScaler())), {}),
        (on("tv", StandardScaler()), {}),
    ],
)
def test_an_input_stands_only_for_its_one_column_that_rises_with_it(step, aliases):
    assert job(step).handover.aliases == aliases


@pytest.mark.parametrize(
    ("steps", "marker"),
    [
        ([SimpleImputer(add_indicator=True)], np.nan),
        ([SimpleImputer(missing_values=-1)], -1),
        ([StandardScaler(), KNNImputer()], np.nan),
        ([FunctionTransformer(lambda X: X.fillna(X.median()))], np.nan),
    ],
)
def test_a_hidden_column_marks_the_rows_that_were_filled_in(steps, marker):
    gaps = pd.Series(np.arange(120) % 7 == 0)
    found = job(*steps, X=X.assign(tv=X.tv.mask(gaps, marker)))
    ((name, flag),) = found.handover.imputed.items()
    check_columns(found.table, [flag])
    (part,) = found.table.read(by_name({flag: Role.NUMBER})).parts
    assert (name, list(part.load()[flag])) == ("tv", list(gaps * 1.0))
    assert "tv" in inputs_by_term(found).values()
    assert flag not in [*found.table.names, *found.table.preview(), *found.table.choose_inputs([]).inputs]


def test_filled_in_levels_are_marked_and_complete_inputs_are_not():
    inputs = X.assign(region=np.resize(np.array(["north", "south", "north", np.nan], object), 120))
    levels = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder())
    found = job(make_column_transformer((levels, ["region"]), remainder=SimpleImputer()), X=inputs)
    assert list(found.handover.imputed) == ["region"]
    assert found.table.columns[found.handover.imputed["region"]].sum() == 30


def best(count):
    return SelectKBest(f_regression, k=count)


@pytest.mark.parametrize(
    ("steps", "candidates"),
    [
        ([StandardScaler()], None),
        ([VarianceThreshold()], None),
        ([best(1)], 3),
        ([best(2), StandardScaler(), RFE(LinearRegression(), n_features_to_select=1)], 3),
        ([PolynomialFeatures(2, include_bias=False), best(2)], 9),
        ([on("tv radio", best(1))], 2),
    ],
)
def test_candidates_are_the_columns_that_selectors_chose_from(steps, candidates):
    assert job(*steps).handover.candidates == candidates
