"""The record's summary of what was audited."""

from reportgen.analysis.overlap import Collinearity
from reportgen.engine.model import FittedModel
from reportgen.inputs.handover import Handover
from reportgen.inputs.request import Covariance
from reportgen.record.model import ModelSummary


def model_summary(
    model: FittedModel, collinearity: Collinearity, family: str, covariance: Covariance, handover: Handover
) -> ModelSummary:
    design, formula = model.design, model.design.formula
    return ModelSummary(
        formula=str(formula),
        outcome=formula.outcome.label() if formula.outcome else None,
        family=family,
        link=model.scale.link,
        scale=model.scale,
        event=handover.event or model.event,
        offset=formula.offset.label() if formula.offset else None,
        covariance=str(covariance),
        clusters=len(design.levels[covariance.column]) if covariance.column else None,
        centred=design.centred,
        columns=len(design.coefficient_columns),
        rank=model.geometry.rank,
        too_few_rows=collinearity.too_few_rows,
        without_margins=design.names(design.without_margins),
        source=handover.source,
        penalty=handover.penalty,
    )
