"""A kind of model is one class and one line in a list, as docs/development.md says."""

import msgspec
import numpy as np
import pytest
from support import claim, design, ruling

import reportgen
from reportgen.engine.algebra.inference import Errors, Uncertainty
from reportgen.engine.model import FitStatistics, FittedModel
from reportgen.engine.models import MODELS
from reportgen.engine.models.base import Model
from reportgen.engine.models.least_squares import LeastSquares
from reportgen.record.base import LEAST_SQUARES


class UnitVariance(Model):
    """Least squares whose errors are known to have a variance of 1. It offers nothing else."""

    families = ("unit",)
    scale = msgspec.structs.replace(LEAST_SQUARES, distribution="standard normal")
    solver_slack = 1e-4

    def __init__(self, problem, options):
        super().__init__(problem, options)
        self.full = problem.design_qr
        self.null_deviance = float(np.square(self.full.factored.residual[1:]).sum())
        self.statistics = FitStatistics(sse=self.full.squares)

    def errors(self, fit):
        known = Uncertainty(scale=1.0, df=np.inf)
        return Errors(own=known, for_claims=known, scale_estimated=False, robust=False)


class Renamed(LeastSquares):
    families = ("renamed",)


@pytest.fixture(autouse=True)
def listed():
    MODELS.extend([UnitVariance, Renamed])
    yield
    del MODELS[-2:]


def test_a_kind_inherits_the_whole_audit():
    found, expected = (
        reportgen.audit(design(), "y ~ a + b + g", family=name) for name in ("renamed", "gaussian")
    )
    assert found.record.claims == expected.record.claims


def test_what_a_kind_lacks_is_reported_as_not_assessed(tmp_path):
    data = design()
    found = reportgen.audit(data, "y ~ a + b + c + g", family="unit")
    x = np.column_stack([np.ones(60), data.a, data.b, data.c, data.g == "q", data.g == "r"])
    assert found.coefficients["c"].se == pytest.approx(np.sqrt(np.linalg.inv(x.T @ x)[3, 3]))
    assert found.checks["refit_stability"].status == "not_assessed"
    about_c = claim(found, "direction", "c")
    assert {each.skipped for each in about_c.challenges if each.name == "one_row"} == {"unavailable"}
    assert about_c.verdict == "unchallenged"
    found.save(tmp_path / "audit.html", tmp_path / "audit.md")
    assert "which cannot be run on this model" in (tmp_path / "audit.html").read_text("utf-8")


@pytest.mark.parametrize("method", ["additions", "diagnostics", "group_scores", "time_pattern"])
def test_a_kind_that_lacks_one_method_supports_nothing(method, monkeypatch):
    monkeypatch.setattr(Renamed, method, getattr(FittedModel, method), raising=False)
    found = reportgen.audit(design(), "y ~ a + c", family="renamed")
    assert {ruling(each) for each in found.claims} == {("unchallenged", "unavailable")}
    assert found.record.decision == "conditions"
    assert "Some stress tests cannot be run" in str(found)
    assert (
        reportgen.audit(design(), "y ~ a + c", family="renamed", claims="c > 0").claims[0].verdict
        == "contradicted"
    )


def test_a_challenge_that_does_not_apply_caps_nothing(monkeypatch):
    for method in ("group_scores", "time_pattern"):
        monkeypatch.setattr(Renamed, method, getattr(FittedModel, method), raising=False)
    found = reportgen.audit(design(), "y ~ a + c", family="renamed", independent=True)
    assert {each.verdict for each in found.claims} == {"supported"}
