"""Describes each input for the report's sentences: its form, its slopes and its profile."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import combinations, pairwise, product

import numpy as np
from msgspec.structs import replace

from reportgen.analysis.evidence import Evidence
from reportgen.analysis.overlap import Collinearity
from reportgen.engine.algebra.arrays import NEGLIGIBLE, Array, tie_proof
from reportgen.engine.algebra.inference import Estimates, estimate
from reportgen.engine.design.atoms import level_test
from reportgen.engine.design.design import Design, Extent
from reportgen.engine.model import FittedModel
from reportgen.engine.structure import Comparison, InputComparisons
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.claims import Assertion, Combination, SlopeReader
from reportgen.inputs.formula.expressions import COMPARISONS, Expression, column
from reportgen.record.claims import Claim, Slope
from reportgen.record.model import Change, FittedCurve, FittedSlope, Form, Forms, ProductForm, Profile

# Describes how each term is made from its input, and which other terms adjust its coefficient.

MOST_ADJUSTERS = 3
LEAST_ADJUSTMENT = 0.25  # A term is named if it does this share of what the strongest one does.
NOTICEABLE = 0.1  # And only if it moves the coefficient by this share.
_LOG_BASES = {"log": math.e, "log2": 2, "log10": 10}
_RISING = ("sqrt", "log1p", "exp", "tanh")


def describe_forms(collinearity: Collinearity, evidence: Evidence | None) -> Forms:
    """A screen of the inputs has no evidence."""
    design, factored = collinearity.design, collinearity.design_qr.factored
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
        collinearity.design_qr.factored.variance(factored_column) / form.rate**2,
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


# Recognises a sum of coefficients as a slope, or as the difference of two, so that it can be told as one.

MOST_CELLS = 64  # Combinations of the other inputs' levels that are tried.


def as_slopes(design: Design, assertion: Assertion, read: SlopeReader) -> tuple[tuple[Slope, ...], float]:
    """One slope or two, and the multiple of it, or of the first less the second, that the claim is about.

    If it is about no such thing, there are no slopes and the multiple is 1.
    """
    if assertion.names_slopes:
        choices = [list(assertion.slopes)]
    else:
        choices = [slopes_by_group(design, name) for name in _shared_inputs(design, assertion.weights)]
    for slopes in choices:
        for found, weights in _quantities(slopes, read, assertion.names_slopes):
            multiple = _multiple_of(weights, assertion.weights)
            if multiple and len(found) == 2 and multiple < 0:
                return found[::-1], -multiple
            if multiple:
                return found, multiple
    return (), 1.0


def _quantities(
    slopes: Sequence[Slope], read: SlopeReader, were_typed: bool
) -> Iterator[tuple[tuple[Slope, ...], Combination]]:
    """Each slope that the model has, and the difference of each pair."""
    known = []
    for slope in slopes:
        with suppress(ReportgenError):
            known.append(read(slope))
    if not were_typed or len(known) == 1:
        yield from (((slope,), weights) for slope, weights in known)
    for (first, own), (second, other) in combinations(known, 2):
        yield (first, second), {name: own.get(name, 0.0) - other.get(name, 0.0) for name in own | other}


def _multiple_of(weights: Combination, claimed: Combination) -> float | None:
    if {name for name, weight in weights.items() if weight} != claimed.keys():
        return None
    first, *others = (claimed[name] / weights[name] for name in claimed)
    return first if all(math.isclose(first, other, rel_tol=NEGLIGIBLE) for other in others) else None


def _shared_inputs(design: Design, weights: Combination) -> list[str]:
    """The inputs that are in every coefficient of the sum, with measurements before groups."""
    columns = [design.column_named[name] for name in weights]
    if 0 in columns:
        return []
    first, *others = (design.terms[design.term_of[j]].inputs for j in columns)
    shared = [name for name in first if all(name in other for other in others)]
    return sorted(shared, key=lambda name: len(_values(design, name)) > 1)


def slopes_by_group(design: Design, name: str) -> list[Slope]:
    """The input's slope in each group of rows, if it is in a product. A measurement is taken at 0."""
    others = dict.fromkeys(
        other for term in design.terms if name in term.inputs for other in term.inputs if other != name
    )
    values = [_values(design, other) for other in others]
    if not others or math.prod(map(len, values)) > MOST_CELLS:
        return []
    return [Slope(name, dict(zip(others, cell, strict=True))) for cell in product(*values)]


def _values(design: Design, name: str) -> Sequence[str | float]:
    """A category's levels, a flag's two values, or else the 0 at which other coefficients apply."""
    extent = design.extents.get(column(name))
    if extent is None and name in design.categories:
        return design.categories[name].shown
    return (0.0, 1.0) if extent and extent.runs_from_0_to_1 else (0.0,)


# Describes the fit for inputs that have no single slope: where a curve turns, and each group's slope.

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


# The effects of the inputs that have several coefficients, so that they can be drawn beside the others.


def profiled_inputs(collinearity: Collinearity, claims: Sequence[Claim]) -> dict[str, Sequence[int]]:
    """Each input whose claim is a test of several coefficients, with its terms."""
    claimed = {claim.subject for claim in claims if claim.kind == "term"}
    return {each.input: each.terms for each in collinearity.subjects.joint if each.input in claimed}


def profiles(
    collinearity: Collinearity, audited: Estimates, inputs: Sequence[InputComparisons]
) -> dict[str, Profile]:
    """By input. A comparison that the data cannot determine is left out, and so is a curve that has one."""
    terms, found = collinearity.design.terms, {}
    for each in inputs:
        steps, curve = _changes(audited, each.steps), _changes(audited, each.curve)
        in_product = any(each.input in term.inputs and len(term.inputs) > 1 for term in terms)
        if steps:
            found[each.input] = Profile(steps, curve if len(curve) == len(each.curve) else (), in_product)
    return found


def _changes(audited: Estimates, comparisons: Sequence[Comparison]) -> tuple[Change, ...]:
    finite = [each for each in comparisons if np.isfinite(each.quantity).all()]
    if not finite:
        return ()
    quantities = np.array([each.quantity for each in finite])
    found = estimate(audited.fit, audited.errors, quantities, audited.confidence)
    figures = zip(finite, found.values, found.standard_errors, found.half_widths, strict=True)
    return tuple(
        Change(each.start, each.end, value, error, value - half, value + half)
        for each, value, error, half in figures
        if np.isfinite(value)
    )
