"""Describes how each term is made from its input, and which other terms adjust its coefficient."""

import math
from collections.abc import Mapping

import numpy as np
from msgspec.structs import replace

from reportgen.analysis.evidence import Evidence
from reportgen.analysis.overlap import Collinearity
from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.ties import tie_proof
from reportgen.engine.design.atoms import level_test
from reportgen.engine.design.design import Design, Extent
from reportgen.inputs.expressions import COMPARISONS, Expression, column
from reportgen.record.forms import Form, Forms, ProductForm

MOST_ADJUSTERS = 3
LEAST_ADJUSTMENT = 0.25  # A term is named if it does this share of what the strongest one does.
NOTICEABLE = 0.1  # And only if it moves the coefficient by this share.
_LOG_BASES = {"log": math.e, "log2": 2, "log10": 10}
_RISING = ("sqrt", "log1p", "exp", "tanh")


def describe_forms(collinearity: Collinearity, evidence: Evidence | None) -> Forms:
    """A screen of the inputs has no evidence."""
    design, factored = collinearity.design, collinearity.geometry.factored
    terms = {}
    for term in design.terms:
        coded = design.columns[term.columns[0]]
        if len(term.columns) > 1 or term.category or coded.atom is None:
            continue
        if form := form_of(coded.atom, design.extents):
            form = replace(form, rate=form.rate * coded.multiple)
            terms[term.name] = _with_two_values(collinearity, form, factored.columns[:, term.columns[0]])
    outcome = form_of(design.formula.outcome, design.extents) if design.formula.outcome else None
    return Forms(
        outcome=_with_two_values(collinearity, outcome, factored.residual) if outcome else None,
        terms=terms,
        products=_products(design),
        adjusted_by=_adjusters(collinearity, evidence) if evidence else {},
    )


def _products(design: Design) -> dict[str, ProductForm]:
    """The terms of one column that multiply several inputs, each once."""
    products = {}
    for term in design.terms:
        coded = design.columns[term.columns[0]]
        is_product = len(coded.powers) > 1 and set(coded.powers.values()) == {1} and coded.multiple > 0
        if len(term.columns) > 1 or not is_product:
            continue
        numbers, levels = [], {}
        for atom in coded.powers:
            test, form = level_test(atom), form_of(atom, design.extents)
            if test and atom.operation == "==":
                levels[test[0]] = design.categories[test[0]].shown_as[test[1]]
            elif atom.operation == "column" and design.extents[atom].runs_from_0_to_1:
                levels[atom.text] = "1"
            else:
                numbers.append(
                    form.input if form and form.shape == "line" and form.rate > 0 else atom.label()
                )
        products[coded.name] = ProductForm(tuple(numbers), levels)
    return products


def form_of(node: Expression, extents: Mapping[Expression, Extent]) -> Form | None:
    """The expression as a line, a log or a rising or falling curve of one input, if it is one."""
    if node.operation == "column":
        extent = extents.get(node)
        # Only the ends are known, and a share also runs from 0 to 1.
        whole = extent and extent.low.is_integer() and extent.high.is_integer() and extent.high > 1
        return Form("line", node.text, whole=bool(whole))
    if node.operation in COMPARISONS:
        return Form("condition", node.label())
    varying = [operand for operand in node.operands if operand.columns()]
    if len(varying) > 1 and node.operation in ("+", "-", "*", "/") and len(node.columns()) > 1:
        return Form("line", node.label())  # A mix of columns, such as price / cpi, is itself the input.
    inner = form_of(varying[0], extents) if len(varying) == 1 else None
    if inner is None or node.operation in ("I", "center"):
        return inner
    if inner.shape == "condition":
        return None
    if multiple := _multiple(node):
        return replace(inner, rate=inner.rate * multiple)
    is_multiple = inner.shape == "line" and inner.rate > 0 and _is_proportional(varying[0])
    if node.operation in _LOG_BASES and is_multiple:
        return Form("log", inner.input, 1 / math.log(_LOG_BASES[node.operation]))
    if node.operation in (*_LOG_BASES, *_RISING):
        return Form("curve", inner.input, math.copysign(1.0, inner.rate))
    return None


def _multiple(node: Expression) -> float | None:
    """How far the node moves when its one varying operand rises by 1, if it is linear in that operand."""
    constants = [operand for operand in node.operands if not operand.columns()]
    varies_first = bool(node.operands[0].columns())
    if node.operation == "negative":
        return -1.0
    if node.operation in ("+", "-"):
        return -1.0 if node.operation == "-" and not varies_first else 1.0
    if not constants or constants[0].operation != "number" or not constants[0].number:
        return None
    if node.operation == "*":
        return constants[0].number
    return 1 / constants[0].number if node.operation == "/" and varies_first else None


def _is_proportional(line: Expression) -> bool:
    """Whether a line goes through zero. Only then is its log the input's log, plus a constant."""
    varying = [operand for operand in line.operands if operand.columns()]
    if len(varying) != 1:
        return True
    return line.operation not in ("+", "-", "center") and _is_proportional(varying[0])


def _with_two_values(collinearity: Collinearity, form: Form, factored_column: Array) -> Form:
    """The form with its input's two values, if it is a line in an input that has no others.

    Whole numbers whose mean has the fraction f have a variance of at least f(1 − f). With less, the input
    only happens to have whole ends.
    """
    extent = collinearity.design.extents.get(column(form.input))
    if form.shape != "line" or extent is None or not extent.spread:
        return form
    variance, fraction = (
        collinearity.geometry.factored.variance(factored_column) / form.rate**2,
        extent.mean % 1,
    )
    if extent.is_two_valued(variance):
        return replace(form, values=(extent.low, extent.high))
    # Half the bound is asked for, since weights or controls can shrink the variance.
    return replace(form, whole=form.whole and variance >= fraction * (1 - fraction) / 2)


def _adjusters(collinearity: Collinearity, evidence: Evidence) -> dict[str, tuple[str, ...]]:
    """For each coefficient that has a direction, the terms that move it most from its estimate alone."""
    design = collinearity.design
    if len(design.terms) < 2:
        return {}
    added = evidence.added_by_others
    estimates = np.nan_to_num(evidence.full.estimates.fit.estimates(design.to_raw))
    found = {}
    for j in collinearity.subjects.directed:
        towards = added[j] * np.sign(added[j].sum())
        strongest = np.argsort(tie_proof(-towards), kind="stable")[:MOST_ADJUSTERS]
        least = max(LEAST_ADJUSTMENT * towards.max(), NOTICEABLE * abs(estimates[j]))
        if named := sorted(int(t) for t in strongest if towards[t] > least):
            found[design.columns[j].name] = design.names(named)
    return found
