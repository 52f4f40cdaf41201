"""The record's summary of what was audited."""

from reportgen.analysis.claims import Judged
from reportgen.analysis.overlap import Collinearity
from reportgen.engine.design.design import Design
from reportgen.engine.model import FittedModel
from reportgen.engine.structure import Structure
from reportgen.inputs.handover import Handover
from reportgen.inputs.request import Covariance
from reportgen.inputs.terms import Formula
from reportgen.phrases import joined
from reportgen.record.claims import SORTED_FILE
from reportgen.record.model import FEWEST_QUOTED_ROWS, ModelSummary, RowStructure
from reportgen.record.no_rows import NoRows
from reportgen.record.options import Options


def model_summary(
    model: FittedModel,
    formula: Formula,
    collinearity: Collinearity,
    family: str,
    covariance: Covariance,
    handover: Handover,
) -> ModelSummary:
    design, alone = model.design, handover.alone
    clusters = len(design.categories[covariance.column].levels) if covariance.column and not alone else None
    return ModelSummary(
        formula=(alone and alone.formula) or str(formula),
        outcome=formula.outcome.label() if formula.outcome else None,
        family=family,
        link=model.scale.link,
        scale=model.scale,
        event=handover.event or model.event,
        offset=formula.offset.label() if formula.offset else None,
        covariance=alone.kind if alone and covariance.kind == "classical" else str(covariance),
        clusters=clusters,
        centred=design.centred,
        columns=len(design.coefficient_columns),
        rank=model.geometry.rank,
        too_few_rows=collinearity.too_few_rows,
        without_margins=design.names(design.without_margins),
        source=handover.source,
        penalty=handover.penalty,
        empty_cells=tuple(model.empty_cells()),
        rare_levels=_rare_levels(design),
        no_rows=NoRows(alone.overlap_from if model.shows_overlap else None, alone.reason, alone.aliased)
        if alone
        else None,
    )


def structure_summary(
    design: Design, structure: Structure, judged: Judged, options: Options, covariance: Covariance
) -> RowStructure:
    named = options.by or covariance.column
    in_columns = [each.column for each in judged.units if each.kind != "tiles"]
    units = list(dict.fromkeys([*filter(None, [named]), *in_columns]))
    results = [result for claim in judged.claims for result in claim.challenges]
    was_spared = any(result.skipped == SORTED_FILE for result in results)
    are_copies = structure.unused.copies_agree or any(
        each.name == "copies" and not each.held for each in results
    )
    coordinates = structure.places.columns if structure.places else ()
    found = [name for timeline in structure.timelines for name in timeline.columns]
    found += [name for name in in_columns if name != joined(structure.clock)]
    found += filter(None, [structure.panel, *coordinates])
    return RowStructure(
        units=units[0] if units else None,
        time=joined(structure.clock) or None,
        panel=structure.panel,
        other_units=tuple(units[1:]),
        sorted_by=structure.unused.sorted_by if was_spared else None,
        copies=len(structure.copies) if structure.copies is not None and are_copies else 0,
        coordinates=coordinates,
        holds_follow_up=structure.holds_follow_up,
        coded_from_outcome=tuple(each.input for each in structure.codings if each.is_exact),
        imputed=tuple(structure.imputed),
        one_input={name: each.inputs for name, each in design.stored.items()},
        found=tuple(name for name in dict.fromkeys(found) if name not in (named, options.time)),
    )


def _rare_levels(design: Design) -> dict[str, tuple[str, ...]]:
    """Of the model's own categories. Numbered levels give nobody away."""
    rare = {}
    for name in design.sources:
        category = design.categories.get(name)
        if category and category.shown == category.levels:
            sized = zip(category.shown, category.sizes, strict=True)
            rare[name] = tuple(level for level, size in sized if size < FEWEST_QUOTED_ROWS)
    return {name: levels for name, levels in rare.items() if levels}
