"""Compares a table with the refit, row by row, on the table's own coding."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from reportgen.analysis.checks.reproduction.columns import locate
from reportgen.analysis.checks.reproduction.model import ModelColumns, Product, RefitFigures
from reportgen.analysis.checks.reproduction.recoding import RecodedRefit
from reportgen.analysis.checks.reproduction.standard_errors import with_standard_errors
from reportgen.record.reproduction import Reconciled, ReportedValue

_STATISTICS = re.compile(  # Rows that tables print below the coefficients.
    r"(?i)scale|n|aic|bic|(num\W*|no\W*|number of )?obs(ervations)?\.?"
    r"|(adj\w*\W*|pseudo\W*)?r\W*(2|²|sq\w*)( adj\w*\.?)?"
)


@dataclass(frozen=True)
class TableComparison:
    """The outcome for each estimate in the table, by its row, and for the coefficients that have none."""

    stated: dict[int, Reconciled]
    unstated: list[Reconciled]

    def count(self, result: str) -> int:
        """How many of the table's estimates have this result."""
        return sum(each.result == result for each in self.stated.values())


def compare(
    values: Sequence[ReportedValue],
    products: Sequence[Product | None],
    model: ModelColumns,
    figures: RefitFigures,
) -> TableComparison:
    """`products` has what each row multiplies, as numbers, levels and scores, or None if that is unknown."""
    # A row with an estimate comes first, in case one without is read as the same column.
    order = sorted(range(len(values)), key=lambda row: values[row].estimate is None)
    located = locate({row: product for row in order if (product := products[row]) is not None}, model)
    unknown = [
        row
        for row, value in enumerate(values)
        if row not in located.own
        and row not in located.combined
        and value.estimate is not None
        and not _STATISTICS.fullmatch(value.name)
    ]
    refit = RecodedRefit(values, located, model, figures, all_known=not unknown)

    stated = {}
    for line, row in refit.row_of.items():
        if values[row].estimate is not None and not refit.is_reference(line):
            stated[row] = refit.beside(line, values[row])
    lacking = [line for line in range(len(model.names)) if refit.lacks_estimate(line)]
    equals = _equals_by_value({row: values[row] for row in unknown}, lacking, refit)
    for row in unknown:
        value = values[row]
        if row in equals:
            stated[row] = replace(
                refit.beside(equals[row], value), result="renamed", reported_name=value.name
            )
            lacking.remove(equals[row])
        else:
            stated[row] = Reconciled(value.name, value.estimate, None, value.tolerance, "unknown")

    line_of = {row: line for line, row in refit.row_of.items()} | equals
    with_errors = {
        row: refit.whitened[line_of[row]]
        for row, each in stated.items()
        if each.result in ("agrees", "renamed") and values[row].se and refit.has_own_error(line_of[row])
    }
    stated |= with_standard_errors(stated, values, with_errors, figures)
    return TableComparison(dict(sorted(stated.items())), [refit.alone(line) for line in lacking])


def _equals_by_value(
    unknown: Mapping[int, ReportedValue], lacking: Sequence[int], refit: RecodedRefit
) -> dict[int, int]:
    """For each row with an unknown name, the line that it equals among those that lack an estimate.

    Empty unless every estimate finds an equal of its own, because among many some would by chance.
    """
    equals, left = {}, list(lacking)
    for row, value in unknown.items():
        line = refit.equal_to(value, left)
        if line is not None:
            equals[row] = line
            left.remove(line)
        elif value.estimate:
            return {}
    return equals
