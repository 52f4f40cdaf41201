"""Cox and ordinal models that statsmodels has fitted, and stand-ins for those of lifelines."""

from types import SimpleNamespace

import formulaic
import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.miscmodels.ordinal_model import OrderedModel
from support import assert_reproduced, refusal

import reportgen


@pytest.fixture
def study(data):
    weeks = np.ceil(40 / (1 + data.cost))
    grade = pd.cut(data.y, [-np.inf, -0.5, 0.7, np.inf], labels=["low", "mid", "high"])
    return data.assign(weeks=weeks, joined=np.floor(weeks * data.w / 4), grade=grade)


@pytest.mark.parametrize(
    "options", [{}, {"ties": "efron", "strata": "k", "offset": "w"}, {"entry": "joined"}]
)
def test_phreg_keeps_its_ties_strata_and_entry_rule(study, options, tmp_path):
    study.loc[4, "a"] = np.nan
    result = PHReg.from_formula("weeks ~ a + np.log(w) + g", study, status="event", **options).fit()
    audit = reportgen.audit(result, claims=["HR(a) > 1"])
    assert_reproduced(audit, result.params, result.bse)
    assert (audit.record.rows.used, audit.record.options.ties) == (179, options.get("ties", "breslow"))
    audit.save(tmp_path / "a.json")
    assert reportgen.verify(tmp_path / "a.json", result)


def test_phreg_from_arrays_with_groups(study):
    model = PHReg(study.weeks.to_numpy(), study[["a", "b"]].to_numpy(), study.event.to_numpy())
    result = model.fit(groups=study.site.to_numpy())
    audit = reportgen.audit(result)
    assert_reproduced(audit, result.params, result.bse)
    assert (audit.record.model.formula, audit.record.model.clusters) == ("Surv(time, event) ~ x1 + x2", 12)
    assert "contradicts" in refusal(result, ties="efron")
    assert "not fitted" in refusal(model)


@pytest.mark.parametrize("distribution", ["probit", "logit"])
def test_an_ordered_model_keeps_its_link_and_its_levels(study, distribution):
    result = OrderedModel.from_formula("grade ~ a + b + g", study, distr=distribution).fit(
        method="bfgs", disp=False
    )
    audit = reportgen.audit(result)
    assert_reproduced(audit, result.params[:4], result.bse[:4])
    assert (audit.record.model.link, audit.record.options.levels) == (distribution, ("low", "mid", "high"))


def test_an_ordered_model_from_columns(study):
    result = OrderedModel(study.grade.cat.codes * 10, study[["a", "b"]]).fit(method="newton", disp=False)
    assert_reproduced(reportgen.audit(result, X=study, by="g"), result.params[:2], result.bse[:2])


@pytest.mark.filterwarnings("ignore")
def test_an_optimiser_that_stopped_short_is_named(study):
    result = OrderedModel.from_formula("grade ~ a + b + g", study).fit(maxiter=60, disp=False)
    check = reportgen.audit(result).record.checks["reproduction"]
    assert check.status == "fail"
    assert "Nelder–Mead" in check.likely_cause


def like_lifelines(frame, formula, **changes):
    """A stand-in with the attributes of lifelines 0.30's CoxPHFitter, and statsmodels' estimates."""
    spec = formulaic.model_matrix(formula, frame).model_spec
    columns = spec.get_model_matrix(frame).drop(columns="Intercept")
    result = PHReg(frame.weeks, columns, frame.event, strata=frame.k, ties="efron").fit()
    model = type("CoxPHFitter", (SimpleNamespace,), {"__module__": "lifelines.fitters.coxph_fitter"})(
        params_=pd.Series(result.params, columns.columns),
        variance_matrix_=pd.DataFrame(np.asarray(result.cov_params())),
        regressors=SimpleNamespace(
            mappings={"beta_": spec},
            transform_df=lambda rows: {"beta_": spec.get_model_matrix(rows).drop(columns="Intercept")},
        ),
        durations=frame.weeks.sort_values(),
        formula=formula,
        duration_col="weeks",
        event_col="event",
        strata="k",
        **dict.fromkeys(["entry_col", "weights_col", "cluster_col"]),
        **dict.fromkeys(["penalizer", "l1_ratio", "robust"], 0),
    )
    vars(model).update(changes)
    return model, result


def test_a_lifelines_stand_in_takes_its_rows_from_x(study):
    model, result = like_lifelines(study, "a + g + b")
    audit = reportgen.audit(model, X=study.sample(frac=1, random_state=0))
    assert_reproduced(audit, result.params, result.bse)
    assert audit.record.model.formula == "Surv(weeks, event) ~ a + g + b + strata(k)"
    assert "X=frame" in refusal(model)
    assert "fitted on 180" in refusal(model, X=study[1:])
    assert "no column 'event'" in refusal(model, X=study.drop(columns="event"))
    assert "not those of the model" in refusal(model, X=study.assign(weeks=study.weeks + 1))


def test_a_lifelines_stand_ins_penalty_clusters_and_baseline_are_respected(study):
    model, _ = like_lifelines(study, "a + b", penalizer=0.1, cluster_col="site")
    summary = reportgen.audit(model, X=study).record.model
    assert (summary.penalty, summary.covariance) == ("an L2 (ridge) penalty", "cluster:site")
    model.baseline_estimation_method = "spline"
    assert "spline baseline" in refusal(model, X=study)
