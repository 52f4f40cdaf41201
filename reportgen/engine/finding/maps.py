"""Places the rows on a map, and cuts it into tiles."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reportgen.engine.design.atoms import call
from reportgen.engine.design.moments import all_values
from reportgen.engine.finding.groupings import grouping_by
from reportgen.engine.rows.sweep import Rows
from reportgen.engine.structure import Places
from reportgen.inputs.examined import ExaminedColumn
from reportgen.inputs.expressions import column
from reportgen.phrases import joined

BINS, TILES = 30, 3  # Along each axis.
FEWEST_PLACES = 20


def find_places(coordinates: Sequence[ExaminedColumn], sample: Rows, rows: Rows) -> Places | None:
    """Coordinates count by their ranks, so no projection and no far place changes the result."""
    if not coordinates:
        return None
    sources = [column(each.key) for each in coordinates]
    values = all_values(sources, sample)
    values = values[:, np.isfinite(values).all(axis=0)]
    if np.unique(values, axis=1).shape[1] < FEWEST_PLACES:
        return None
    cuts = np.quantile(values, np.arange(1, BINS) / BINS, axis=1, method="higher").T
    east, north = (call("bin", source, *edges) for source, edges in zip(sources, cuts, strict=True))
    tile = call("+", call("*", call("//", east, BINS // TILES), TILES), call("//", north, BINS // TILES))
    names = tuple(each.name for each in coordinates)
    axes = [call("-", call("/", each, (BINS - 1) / 2), 1) for each in (east, north)]
    return Places(names, axes, replace(grouping_by(joined(names), tile, rows)[0], kind="tiles"))
