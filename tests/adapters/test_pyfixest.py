"""The reader of pyfixest's models, on stand-ins with release 0.60's attributes and statsmodels' figures."""

from types import SimpleNamespace

import formulaic
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from support import assert_reproduced, refusal

import reportgen


def prepare_model_matrix(self):
    """As pyfixest's does: codes `_data`, and drops its rows that have gaps or are alone in their site."""
    found = formulaic.model_matrix(self._fml.partition("|")[0], self._data)
    sites = self._data.site[found.rhs.index]
    kept = sites.index[sites.duplicated(keep=False)]
    self._na_index = frozenset(self._data.index.difference(kept))
    self._Y, self._X = found.lhs.loc[kept], found.rhs.loc[kept].drop(columns="Intercept")
    self._data, self._model_spec = self._data.loc[kept], {"second_stage": found.model_spec}


def like_pyfixest(kind, formula, frame, collinear=(), **changes):
    """A stand-in for a pyfixest model, with the figures of statsmodels' fit on dummies."""
    members = {"__module__": "pyfixest.estimation.models", "prepare_model_matrix": prepare_model_matrix}
    model = type(kind, (SimpleNamespace,), members)(_fml=f"{formula} | site", _data=frame)
    model.prepare_model_matrix()
    columns = model._X.drop(columns=list(collinear))
    dummies = formulaic.model_matrix("C(site)", model._data)
    family = sm.families.Poisson() if kind == "Fepois" else sm.families.Gaussian()
    result = sm.GLM(model._Y, columns.join(dummies), family).fit()
    names = list(columns)
    vars(model).update(
        coef=lambda: result.params[names],
        _coefnames=names,
        _vcov=result.cov_params().loc[names, names].to_numpy(),
        _df_t=result.df_resid,
        _depvar=model._Y.columns[0],
        _N=len(columns),
        _N_rows=len(columns),
        _method=kind.lower(),
        _fixef="site",
        _has_fixef=True,
        _vcov_type="iid",
        _vcov_type_detail="iid",
        _is_clustered=False,
        _weights_type="aweights",
        na_index=np.array([]),
        **dict.fromkeys(["_weights_name", "_sample_split_var", "_sample_split_value"]),
    )
    vars(model).update(changes)
    return model, result.params[names], result.bse[names]


@pytest.fixture
def panel(data):
    data.loc[4, "a"], data.loc[9, "site"] = np.nan, 99
    return data


@pytest.mark.parametrize(("kind", "outcome"), [("Feols", "np.log(cost)"), ("Fepois", "visits")])
def test_a_stand_in_model_brings_its_rows_and_its_effects(panel, kind, outcome):
    model, estimates, errors = like_pyfixest(kind, f"{outcome} ~ a + g", panel)
    audit = reportgen.audit(model)
    assert_reproduced(audit, estimates, errors)
    assert (audit.record.model.formula, audit.record.rows.used) == (f"{outcome} ~ a + g | site", 178)
    direct = reportgen.audit(panel, audit.record.model.formula, family=audit.record.options.family)
    assert audit.record.coefficients["a"].loo_max_row == direct.record.coefficients["a"].loo_max_row


def test_a_lean_stand_in_takes_its_rows_from_x(panel):
    model, estimates, errors = like_pyfixest("Feols", "y ~ a + scale(b)", panel)
    assert "rows which the model did not keep" in refusal(model)
    del model._data
    assert_reproduced(reportgen.audit(model, X=panel), estimates, errors)
    assert "lean=True" in refusal(model)
    assert "the model was given 180" in refusal(model, X=panel[1:])
    assert "other gaps" in refusal(model, X=panel[::-1])
    assert "cannot be computed" in refusal(model, X=panel.drop(columns="b"))


def test_a_column_that_the_stand_in_dropped_is_named_as_an_exact_copy(data):
    model, _, _ = like_pyfixest("Feols", "y ~ a + b + twice", data.assign(twice=2 * data.a), ["twice"])
    audit = reportgen.audit(model)
    assert audit.record.checks["reproduction"].status == "pass"
    assert [sorted(group.members) for group in audit.groups] == [["a", "twice"]]


def test_a_stand_ins_errors_are_kept(data):
    clustered = {"_vcov_type_detail": "CRV1", "_is_clustered": True, "_clustervar": ["site"]}
    model, _, _ = like_pyfixest("Feols", "y ~ a + b", data, **clustered)
    robust = smf.ols("y ~ a + b + C(site)", data).fit(cov_type="cluster", cov_kwds={"groups": data.site})
    model._vcov = robust.cov_params().loc[["a", "b"], ["a", "b"]].to_numpy()
    assert_reproduced(reportgen.audit(model), model.coef(), robust.bse[["a", "b"]])
    model, _, errors = like_pyfixest("Feols", "y ~ a", data, _vcov_type_detail="DK")
    audit = reportgen.audit(model)
    assert "DK errors" in audit.record.model.no_rows.reason
    assert audit.coefficients["a"].se == pytest.approx(errors["a"])


def test_the_whole_sample_of_a_split_on_arrow_text(data):
    frame = data.assign(half=pd.array(["x", "y"] * (len(data) // 2), dtype="string[pyarrow]"))
    split = {"_sample_split_var": "half", "_sample_split_value": object()}
    model, estimates, errors = like_pyfixest("Feols", "y ~ a + b", frame, **split)
    assert_reproduced(reportgen.audit(model, X=frame), estimates, errors)


def test_a_stand_in_with_instruments_and_other_errors_is_audited_from_its_covariance(data):
    model, _, errors = like_pyfixest("Feiv", "y ~ a + b", data, _vcov_type_detail="DK")
    audit = reportgen.audit(model)
    assert audit.record.coefficients["a"].se == pytest.approx(errors["a"])
    assert [each.verdict for each in audit.claims] == ["unchallenged", "unchallenged"]
