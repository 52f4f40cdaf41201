"""Describes the fit for inputs that have no single slope: where a curve turns, and each group's slope."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from reportgen.analysis.claims.slopes import slopes_by_group
from reportgen.engine.design.design import Design
from reportgen.engine.model import FittedModel
from reportgen.errors import ReportgenError
from reportgen.inputs.claims import SlopeReader
from reportgen.inputs.expressions import COMPARISONS, column
from reportgen.record.claims import Claim, Slope
from reportgen.record.forms import FittedCurve, FittedSlope, Forms

MOST_INPUTS, MOST_GROUPS = 20, 4
POINTS = 40  # At which a curve's slope is taken, evenly across its input's range.


def with_fitted_slopes(forms: Forms, model: FittedModel, claims: Sequence[Claim], read: SlopeReader) -> Forms:
    """Only inputs whose joint test stands are described, since any other shape may be mere noise."""
    design = model.design

    def fitted(slope: Slope) -> FittedSlope:
        found, weights = read(slope)
        (estimate,) = model.full.estimates(np.atleast_2d(design.quantity_of(weights)))
        if np.isnan(estimate):
            raise ReportgenError("The data do not determine this slope.")
        return FittedSlope(found, float(estimate))

    curves, by_group = {}, {}
    inputs = [claim.subject for claim in claims if claim.kind == "term" and claim.verdict.stands]
    for name in [name for name in inputs if column(name) in design.extents][:MOST_INPUTS]:
        groups, extent = slopes_by_group(design, name), design.extents[column(name)]
        with suppress(ReportgenError):  # It has no slope that is so simply told.
            if 1 < len(groups) <= MOST_GROUPS:
                by_group[name] = tuple(map(fitted, groups))
            elif not groups and extent.spread > 0 and not _has_jumps(design, name):
                values = extent.low + (np.arange(POINTS) + 0.5) * (extent.high - extent.low) / POINTS
                slopes = [fitted(Slope(name, {name: value})).estimate for value in values.tolist()]
                if all(slopes):
                    curves[name] = _curve(values.tolist(), slopes)
    return replace(forms, curves=curves, slopes=by_group)


def _has_jumps(design: Design, name: str) -> bool:
    """A term such as I(age > 65) moves the fit where no slope shows it."""
    atoms = (atom for each in design.columns for atom in each.powers if name in atom.columns())
    return any(node.operation in COMPARISONS for atom in atoms for node in atom.walk())


def _curve(values: Sequence[float], slopes: Sequence[float]) -> FittedCurve:
    """Each turn is where the straight line between two neighbouring slopes crosses zero."""
    turns = [
        low + (high - low) * before / (before - after)
        for (low, before), (high, after) in pairwise(zip(values, slopes, strict=True))
        if before * after < 0
    ]
    return FittedCurve(slopes[0] > 0, tuple(turns))
