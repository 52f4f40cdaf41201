"""What the rows of --new-data say, as the analysis sees it. `engine.new_data` works it out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.model import FittedModel
from reportgen.engine.results import Extrapolation
from reportgen.errors import ReportgenError
from reportgen.record.model import RowCount


class Histogram(NamedTuple):
    counts: Array  # Of observations, at each level or in each tenth of the fitted values.
    total: float  # The sum of the values. It means nothing for a category.


@dataclass(frozen=True)
class SampleRefit:
    """The audited model, with the same columns, fitted to the new rows."""

    model: FittedModel
    count: RowCount
    data_hash: str


@dataclass(frozen=True)
class SecondSample:
    count: RowCount  # Of the new rows that have every input.
    extrapolation: Extrapolation
    then: Mapping[str, Histogram]  # For each column that an input is made from.
    now: Mapping[str, Histogram]
    geometry: Fit | None  # Of the new rows' inputs, if it can be compared with the fitted rows'.
    refit: SampleRefit | None = None
    refit_error: ReportgenError | None = None  # Why there is no refit, if the new data do have the outcome.
