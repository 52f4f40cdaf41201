"""The shapes that a model might lack: a curve in one input, or the product of two."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise, product

import numpy as np

from reportgen.analysis.subjects import Subjects
from reportgen.engine.algebra.additions import Addition
from reportgen.engine.algebra.arrays import Array, lengths, tie_proof
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.design.atoms import call, indicator
from reportgen.engine.design.design import Design
from reportgen.engine.structure import Variable
from reportgen.inputs.formula.expressions import Expression, column
from reportgen.record.names import Names

LOG_SUFFICES = 0.8  # The share of a curve's gain that a logarithm must give, to be advised.
MOST_MULTIPLIED = 10  # Inputs whose products are tried.
MOST_LEVELS = 6  # Of a category, for it to be one of them.
KNOTS = (5, 35, 65, 95)  # In percent (Harrell, 2015, table 2.3).
ROWS_A_RAMP, MOST_RAMPS = 20, 16  # For the refit, where any misfit that is left passes to the claim.


@dataclass(frozen=True, eq=False)
class Curve:
    variable: Variable

    @property
    def inputs(self) -> frozenset[str]:
        return self.variable.inputs

    def name(self, names: Names) -> str:
        return f"curve in {names.of(self.variable.label)}"

    @property
    def _has_log(self) -> bool:
        return self.variable.positive and not self.variable.expression.operands

    def screening_columns(self) -> list[Expression]:
        return self._spline() or [self._square()]

    def columns(self, rows: int) -> list[Expression]:
        """For the refit: any logarithm, the square and the spline, and a broken line for what is left."""
        variable = self.variable
        logarithm = [call("log", call("/", variable.expression, variable.mean))] if self._has_log else []
        return [
            *logarithm,
            self._square(),
            *self._spline(),
            *self._ramps(min(rows // ROWS_A_RAMP, MOST_RAMPS)),
        ]

    def advice(self, added: Addition) -> str:
        """What to write in the formula, given what `columns` add to the fit."""
        if self._has_log and Addition(added.sums.only([0])).gain >= LOG_SUFFICES * added.gain:
            return f"log({self.variable.code})"
        return f"poly({self.variable.code}, 3)"

    def _square(self) -> Expression:
        return call("**", call("-", self.variable.expression, self.variable.mean), 2)

    def _spline(self) -> list[Expression]:
        """The curved columns of a natural cubic spline. There are none if too few values differ."""
        knots = np.unique(self.variable.quantiles[list(KNOTS)])
        return [call("natural_cubic", self.variable.expression, knot, *knots[-2:]) for knot in knots[:-2]]

    def _ramps(self, count: int) -> list[Expression]:
        """Each rises between two quantiles, and is level elsewhere."""
        percents = np.rint(np.linspace(0, 100, count + 1)).astype(int)
        edges = np.unique(self.variable.quantiles[percents])[1:]
        return [call("ramp", self.variable.expression, *pair) for pair in pairwise(edges)]


@dataclass(frozen=True)
class Multiplier:
    """One side of a product: a centred number, or a category's dummies."""

    label: str
    code: str
    inputs: frozenset[str]
    columns: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class InputProduct:
    first: Multiplier
    second: Multiplier

    @property
    def inputs(self) -> frozenset[str]:
        return self.first.inputs | self.second.inputs

    def name(self, names: Names) -> str:
        return f"product of {names.of(self.first.label)} and {names.of(self.second.label)}"

    def screening_columns(self) -> list[Expression]:
        return [call("*", *pair) for pair in product(self.first.columns, self.second.columns)]

    def columns(self, rows: int) -> list[Expression]:
        return self.screening_columns()

    def advice(self, added: Addition) -> str:
        return f"adding {self.first.code}:{self.second.code}"


Shape = Curve | InputProduct


def possible_shapes(
    design: Design, fit: Fit, variables: Sequence[Variable], subjects: Subjects
) -> list[Shape]:
    """Of the inputs that are in this fit. One that was set aside would bring back its overlap."""
    present = design.inputs_of(subjects.in_term)
    variables = [each for each in variables if each.inputs <= present]
    multipliers = [
        Multiplier(each.label, each.code, each.inputs, (call("-", each.expression, each.mean),))
        for each in variables
    ]
    multipliers += [each for each in _small_categories(design) if each.inputs <= present]
    shapes: list[Shape] = [Curve(each) for each in variables if each.distinct > 2]
    for first, second in combinations(_likeliest(design, fit, multipliers), 2):
        if first.inputs.isdisjoint(second.inputs) and len(first.columns) * len(second.columns) <= MOST_LEVELS:
            shapes.append(InputProduct(first, second))
    return shapes


def _small_categories(design: Design) -> Iterator[Multiplier]:
    for name in dict.fromkeys(term.category for term in design.terms):
        if name and len(levels := design.categories[name].levels) <= MOST_LEVELS:
            dummies = tuple(indicator(name, level) for level in levels[1:])
            yield Multiplier(name, column(name).code(), frozenset([name]), dummies)


def _likeliest(design: Design, fit: Fit, multipliers: Sequence[Multiplier]) -> Sequence[Multiplier]:
    """All of them or, in a wide model, those of the most overlap and the largest effects in turn."""
    if len(multipliers) <= MOST_MULTIPLIED:
        return multipliers
    columns: dict[str, list[int]] = {}
    for term in design.terms:
        for name in term.inputs:
            columns.setdefault(name, []).extend(term.columns)

    def largest_first(by_column: Array) -> list[int]:
        own = [max(by_column[j] for name in each.inputs for j in columns[name]) for each in multipliers]
        return np.argsort(tie_proof(-np.array(own)), kind="stable").tolist()

    sizes = lengths(fit.factored.columns[1:], axis=0)
    by_overlap, by_effect = (
        largest_first(sizes * lengths(fit.whitener)),
        largest_first(sizes * np.abs(fit.coefficients)),
    )
    in_turn = dict.fromkeys(k for pair in zip(by_overlap, by_effect, strict=True) for k in pair)
    return [multipliers[k] for k in sorted(list(in_turn)[:MOST_MULTIPLIED])]
