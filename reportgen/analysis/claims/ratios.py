"""Refuses a claim about a ratio that the model does not have."""

from collections.abc import Sequence

from reportgen.analysis.forms import form_of
from reportgen.engine.model import FittedModel
from reportgen.errors import ReportgenError
from reportgen.inputs.claim_functions import RATIOS
from reportgen.inputs.claims import Assertion
from reportgen.record.options import StatedClaim


def check_ratios(stated: Sequence[StatedClaim], assertions: Sequence[Assertion], model: FittedModel) -> None:
    """An odds ratio is not a risk ratio, so a claim must name the one that the model estimates."""
    own = model.scale.ratio or _ratio_of_logged_outcome(model)
    allowed = [name for name, words in RATIOS.items() if own and any(word in own for word in words)]
    for typed, assertion in zip(stated, assertions, strict=True):
        for function in assertion.ratios:
            if function in allowed:
                continue
            if own:
                mend = f"The exponential of its coefficient is the {own}, so write {allowed[0]}(...)."
            else:
                mend = "Its coefficients are differences and not ratios, so write it like x > 0."
            raise ReportgenError(
                f"The claim '{typed.claim}' uses {function}(), and this model has no such ratio. {mend}"
            )


def _ratio_of_logged_outcome(model: FittedModel) -> str | None:
    outcome = model.design.formula.outcome
    form = form_of(outcome, {}) if outcome and model.scale.name is None else None
    return "ratio of geometric means" if form and form.shape == "log" and form.rate == 1 else None
