"""The record's summary of what was audited."""

from reportgen.analysis.overlap import Collinearity
from reportgen.engine.design.design import Design
from reportgen.engine.model import FittedModel
from reportgen.inputs.handover import Handover
from reportgen.inputs.request import Covariance
from reportgen.record.model import FEWEST_QUOTED_ROWS, ModelSummary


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
        clusters=len(design.categories[covariance.column].levels) if covariance.column else None,
        centred=design.centred,
        columns=len(design.coefficient_columns),
        rank=model.geometry.rank,
        too_few_rows=collinearity.too_few_rows,
        without_margins=design.names(design.without_margins),
        source=handover.source,
        penalty=handover.penalty,
        empty_cells=tuple(model.empty_cells()),
        rare_levels=_rare_levels(design),
    )


def _rare_levels(design: Design) -> dict[str, tuple[str, ...]]:
    """Of the model's own categories. Numbered levels give nobody away."""
    rare = {}
    for name in dict.fromkeys(source for term in design.terms for source in term.sources):
        category = design.categories.get(name)
        if category and category.shown == category.levels:
            sized = zip(category.shown, category.sizes, strict=True)
            rare[name] = tuple(level for level, size in sized if size < FEWEST_QUOTED_ROWS)
    return {name: levels for name, levels in rare.items() if levels}
