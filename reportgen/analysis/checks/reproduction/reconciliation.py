"""Finds the reading under which a table is the refit, if there is one, and gives the check's status."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from reportgen.analysis.checks.reproduction.comparison import TableComparison, compare
from reportgen.analysis.checks.reproduction.contrasts import POSITIONAL, Orders, TableCoding
from reportgen.analysis.checks.reproduction.model import ModelColumns, Product, RefitFigures
from reportgen.analysis.checks.reproduction.names import NameReader
from reportgen.engine.algebra.arrays import Array
from reportgen.record.base import Reason, Status
from reportgen.record.reproduction import (
    AssumedOrder,
    Reconciled,
    ReportedValue,
    Reproduction,
    TableConvention,
)

LEAST_EXPLAINED = 2  # Estimates that a convention must bring into agreement. One could be chance.


@dataclass(frozen=True)
class _Attempt:
    """The comparison under one reading of the table."""

    comparison: TableComparison
    convention: TableConvention | None
    assumed_orders: Orders

    @property
    def agreeing(self) -> int:
        return self.comparison.count("agrees")

    @property
    def fails(self) -> bool:
        return any(map(_is_mismatch, self.comparison.stated.values()))


def reconcile(values: Sequence[ReportedValue], model: ModelColumns, figures: RefitFigures) -> Reproduction:
    """The check's result for these reported values."""
    reader = NameReader(model)
    products = [reader.read(value.name) for value in values]
    best = plain = _attempt(values, TableCoding(products, model), model, figures)

    is_table = any(value.tolerance is not None for value in values)  # An object's coding is known.
    for convention in get_args(TableConvention):
        if not (is_table and best.fails):
            break
        other = _attempt_under(convention, values, products, model, figures)
        if other and other.agreeing >= max(plain.agreeing + LEAST_EXPLAINED, best.agreeing + 1):
            best = other

    rows = (*best.comparison.stated.values(), *best.comparison.unstated)
    orders = tuple(
        AssumedOrder(column, tuple(model.label(column, level) for level in levels))
        for column, levels in best.assumed_orders.items()
    )
    status = _status(best, model, figures.penalised)
    reason: Reason | None = "no_match" if status is Status.NOT_ASSESSED else None
    return Reproduction(rows, best.convention, orders, status=status, reason=reason)


def _attempt_under(
    convention: TableConvention,
    values: Sequence[ReportedValue],
    products: Sequence[Product | None],
    model: ModelColumns,
    figures: RefitFigures,
) -> _Attempt | None:
    """None if the table cannot follow this convention."""
    coding = TableCoding(products, model, convention)
    if convention == "ratios":
        if any(value.estimate is not None and value.estimate < 0 for value in values):
            return None
        values = [value.as_logarithm() for value in values]
    elif coding.products == list(products):
        return None
    return _attempt(values, coding, model, figures)


def _attempt(
    values: Sequence[ReportedValue], coding: TableCoding, model: ModelColumns, figures: RefitFigures
) -> _Attempt:
    """The comparison with the levels in their expected order or, if more then agrees, in another."""
    comparison = compare(values, coding.scored_products(), model, figures)
    guessed = {name: order for name, order in coding.orders.items() if coding.codes_start_at_zero(name)}
    expected = _Attempt(comparison, coding.convention, guessed)
    if not expected.fails or not (orders := _orders_that_fit(coding, comparison)):
        return expected
    comparison = compare(values, coding.scored_products(orders), model, figures)
    reordered = _Attempt(comparison, coding.convention, guessed | orders)
    return reordered if reordered.agreeing > expected.agreeing else expected


def _orders_that_fit(coding: TableCoding, comparison: TableComparison) -> dict[str, tuple[str, ...]]:
    """For each category whose order the table may give differently, the order that suits its figures.

    A category's contrasts and estimates give an effect for each place in the order, and the refit gives
    one for each level. If it is the same model, these are the same effects, so their ranks pair them.
    """
    reported: dict[str, list[Array]] = defaultdict(list)
    refitted: dict[str, list[Array]] = defaultdict(list)
    for row, each in comparison.stated.items():
        product = coding.products[row]
        if not product or len(product) > 1 or product[0].kind not in POSITIONAL:
            continue
        contrast = coding.by_position(product[0])
        if contrast is not None and each.reported is not None and each.refit is not None:
            reported[product[0].variable].append(each.reported * contrast)
            refitted[product[0].variable].append(each.refit * contrast)
    orders = {}
    for variable in reported:
        expected = coding.orders[variable]
        ranked_levels = np.argsort(np.sum(refitted[variable], axis=0))
        rank_of_place = np.argsort(np.argsort(np.sum(reported[variable], axis=0)))
        order = tuple(expected[at] for at in ranked_levels[rank_of_place])
        if order != expected:
            orders[variable] = order
    return orders


def _is_mismatch(row: Reconciled) -> bool:
    return row.result == "differs" or (row.result == "unknown" and bool(row.reported))


def _status(attempt: _Attempt, model: ModelColumns, penalised: bool) -> Status:
    comparison = attempt.comparison
    if attempt.fails:
        return Status.FAIL
    if penalised or comparison.count("renamed"):
        return Status.REVIEW
    if not attempt.agreeing:
        return Status.NOT_ASSESSED
    stated = comparison.stated.values()
    intercept = model.names[0] if not model.products[0] else None
    needs_review = (
        attempt.assumed_orders
        or any(each.se_result == "differs" for each in stated)
        or any(each.result == "unidentified" and each.reported for each in stated)
        or any(each.result == "absent" and each.name != intercept for each in comparison.unstated)
    )
    return Status.REVIEW if needs_review else Status.PASS
