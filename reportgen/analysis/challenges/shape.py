"""Does the claim hold if another input has a curve, or two have a product, that the model lacks?

Overlap is what lets one input stand in for its neighbour's missing shape. Each possible addition is
first tried alone, in one pass. Those that matter to a claim are then fitted together.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from reportgen.analysis.challenges.base import Case, Challenge, Question, Telling, Trial, trial_of_refit
from reportgen.engine.algebra.additions import Addition
from reportgen.engine.algebra.arrays import Array, lengths, starts_of
from reportgen.engine.algebra.ties import tie_proof
from reportgen.engine.design.atoms import call
from reportgen.engine.structure import Variable
from reportgen.inputs.expressions import Expression
from reportgen.record.claims import ChallengeSummary

LEVEL = 0.05
# An addition that would take this share of a claim's information overlaps with it, and is tested only
# among the few that do. The others are tested among all.
OVERLAPS = 0.05
# One that would take this share cannot be told from the claim's input, so no test could find it.
INDISTINGUISHABLE = 0.8
MOVES = 0.2  # Standard errors. An addition that moves a claim less is not worth a refit.
LOG_SUFFICES = 0.8  # The share of a curve's gain that a logarithm must give, to be advised.
MOST_PRODUCTS = 45
MOST_COLUMNS = 400

# Where knots go, in percent (Harrell, 2015, table 2.3). More rows can show a finer misfit, and get more.
SCREENING_KNOTS = (5, 35, 65, 95)
KNOTS_FROM_ROWS = {
    0: SCREENING_KNOTS,
    1_000: (5, 23, 41, 59, 77, 95),
    10_000: (1, 5, 18, 34, 50, 66, 82, 95, 99),
}


@dataclass(frozen=True, eq=False)
class _Shape:
    """A curve in one variable, or the product of two."""

    variables: tuple[Variable, ...]

    @property
    def inputs(self) -> frozenset[str]:
        return frozenset(name for each in self.variables for name in each.inputs)

    @property
    def has_log(self) -> bool:
        return (
            len(self.variables) == 1
            and self.variables[0].positive
            and not self.variables[0].expression.operands
        )

    def screening_columns(self) -> list[Expression]:
        if len(self.variables) == 1:
            return _spline(self.variables[0], SCREENING_KNOTS)
        return [call("*", *(call("-", each.expression, each.mean) for each in self.variables))]

    def columns(self, rows: int) -> list[Expression]:
        """For the refit: any logarithm, a finer spline, and the square, which also bends in the tails."""
        if len(self.variables) > 1:
            return self.screening_columns()
        (variable,) = self.variables
        spline = _spline(variable, KNOTS_FROM_ROWS[max(least for least in KNOTS_FROM_ROWS if least <= rows)])
        logarithm = [call("log", call("/", variable.expression, variable.mean))] if self.has_log else []
        return [*logarithm, *spline, _square(variable)]


def _square(variable: Variable) -> Expression:
    return call("**", call("-", variable.expression, variable.mean), 2)


def _spline(variable: Variable, percents: Sequence[int]) -> list[Expression]:
    """The curved columns of a natural cubic spline or, where too few values differ for that, a square."""
    knots = np.unique(variable.quantiles[list(percents)])
    if len(knots) < 3:
        return [_square(variable)]
    return [call("spline", variable.expression, knot, knots[-2], knots[-1]) for knot in knots[:-2]]


def trials(case: Case, questions: Sequence[Question]) -> Iterator[Trial]:
    fit, shapes = case.estimates.fit, _shapes(case)
    if not shapes:
        return
    screened = case.model.additions(fit, [shape.screening_columns() for shape in shapes])
    chosen = _chosen(case, questions, shapes, screened)
    columns: list[Expression] = []
    places: dict[_Shape, range] = {}
    for shape in dict.fromkeys(shape for some in chosen.values() for shape in some):
        own = shape.columns(case.model.observations)
        if len(columns) + len(own) <= MOST_COLUMNS:
            places[shape] = range(len(columns), len(columns) + len(own))
            columns += own
    if not columns:
        return
    augmented = case.model.with_columns(fit, columns)
    for question, some in chosen.items():
        added = [shape for shape in some if shape in places]
        if added:
            refit = augmented.alternative(case.estimates, [j for shape in added for j in places[shape]])
            chief = Addition(augmented.addition.sums.only(places[added[0]]))
            yield trial_of_refit(case, refit, question, _telling(case, added, chief))


def _shapes(case: Case) -> list[_Shape]:
    # An input that was set aside would bring back its overlap with its curve.
    present = case.model.design.inputs_of(case.evidence.subjects.in_term)
    variables = [each for each in case.circumstances.structure.variables if each.inputs <= present]
    curves = [_Shape((each,)) for each in variables if each.distinct > 2]
    pairs = [
        pair
        for pair in combinations(_likeliest_in_products(case, variables), 2)
        if pair[0].inputs.isdisjoint(pair[1].inputs)
    ]
    return [*curves, *map(_Shape, pairs)]


def _likeliest_in_products(case: Case, variables: Sequence[Variable]) -> Sequence[Variable]:
    """All of them or, in a wide model, those of the most overlap and the largest effects."""
    most = int((1 + np.sqrt(1 + 8 * MOST_PRODUCTS)) / 2)
    if len(variables) <= most:
        return variables
    fit, design = case.estimates.fit, case.model.design
    sizes = lengths(fit.factored.columns[1:], axis=0)
    by_column = {"overlap": sizes * lengths(fit.whitener), "effect": sizes * np.abs(fit.coefficients)}
    columns: dict[str, list[int]] = {}
    for term in design.terms:
        for name in term.inputs:
            columns.setdefault(name, []).extend(term.columns)

    def largest_first(values: Array) -> list[int]:
        own = [max(values[j] for name in each.inputs for j in columns.get(name, [0])) for each in variables]
        return np.argsort(tie_proof(-np.array(own)), kind="stable").tolist()

    in_turn = (k for pair in zip(*map(largest_first, by_column.values()), strict=True) for k in pair)
    return [variables[k] for k in sorted(list(dict.fromkeys(in_turn))[:most])]


def _chosen(
    case: Case, questions: Sequence[Question], shapes: Sequence[_Shape], screened: Sequence[Addition]
) -> dict[Question, list[_Shape]]:
    """For each question, the shapes that it must hold with. The one that moves it most comes first."""
    usable = [k for k, each in enumerate(screened) if 0 < len(each.kept) < case.estimates.fit.residual_df - 1]
    if not usable:
        return {}
    shapes, screened = [shapes[k] for k in usable], [screened[k] for k in usable]
    p_values = np.array([each.p_value(case.estimates) for each in screened])
    displacements = np.hstack([each.displacement for each in screened])
    effects = np.concatenate([each.effects for each in screened])
    starts = starts_of(np.array([len(each.kept) for each in screened]))
    chosen = {}
    for question in questions:
        along = question.white @ displacements / lengths(question.white.ravel())
        growth = np.add.reduceat(np.square(along).sum(axis=0), starts)
        overlaps = growth / (1 + growth)
        moves = lengths(np.add.reduceat(along * effects, starts, axis=1), axis=0) / np.sqrt(
            case.estimates.errors.for_claims.scale
        )
        close = [k for k in np.flatnonzero(overlaps > OVERLAPS) if _leaves_meaning(case, question, shapes[k])]
        significant = p_values < LEVEL / len(shapes)
        significant[close] = p_values[close] < LEVEL / max(len(close), 1)
        matters = np.flatnonzero((significant & (moves > MOVES)) | (overlaps > INDISTINGUISHABLE))
        found = [
            shapes[k]
            for k in sorted(matters, key=lambda k: -moves[k])
            if _leaves_meaning(case, question, shapes[k])
        ]
        if found:
            chosen[question] = found
    return chosen


def _leaves_meaning(case: Case, question: Question, shape: _Shape) -> bool:
    """A curve in z changes what the intercept and z's own slope mean, but not the coefficient of z × x."""
    terms = case.model.design.terms
    return 0 not in question.weights and not any(
        shape.inputs.issuperset(terms[t].inputs) for t in question.terms
    )


def _telling(case: Case, added: Sequence[_Shape], chief: Addition) -> Telling:
    shape, condition = added[0], "with it" if len(added) == 1 else "with it, and other such shapes"
    found = chief.p_value(case.estimates) < LEVEL
    if len(shape.variables) > 1:
        first, second = shape.variables
        name, try_instead = (
            f"product of {first.label} and {second.label}",
            f"adding {first.code}:{second.code}",
        )
        finding = f"The {name} matters, and the model lacks it."
    else:
        (variable,) = shape.variables
        name, try_instead = f"curve in {variable.label}", f"poly({variable.code}, 3)"
        finding = f"The outcome follows a {name} that the model lacks."
        if shape.has_log and Addition(chief.sums.only([0])).gain >= LOG_SUFFICES * chief.gain:
            try_instead = f"log({variable.code})"
    if not found:
        return Telling(
            condition, "Collect rows in which the two part.", f"The input can hardly be told from a {name}."
        )
    return Telling(condition, f"Try {try_instead}.", finding)


CHALLENGE = Challenge(
    ChallengeSummary(
        name="shape",
        description="a curve or a product of other inputs that the model lacks, where the rows show one",
        problem="may only stand in for a shape that the model lacks",
    ),
    trials,
)
