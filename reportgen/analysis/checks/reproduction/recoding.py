"""The refit on the coding of a reported table."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from reportgen.analysis.checks.reproduction.model import (
    FLAG_LEVELS,
    ModelColumns,
    Operand,
    OperandKind,
    Product,
    RefitFigures,
)
from reportgen.analysis.checks.reproduction.names import codes_of, spell
from reportgen.engine.algebra.arrays import Array, Indices, Mask, lengths
from reportgen.record.checks import Reconciled, ReportedValue, TableConvention

# Of the many solutions that fit equally well, picks the one that a table shows.
#
# Where columns are aliased, the coefficients γ can move along the null directions N without changing the
# fit. A program picks one solution by pinning some of them: R prints NA for those that it holds at zero, and
# a reference level is held at zero too. With the same ones pinned, at the same values, every coefficient i
# whose row of N is a combination W[i] of the pinned rows has one value:
#
#     γ[i] = γ₀[i] + W[i] · (pinned values − γ₀[pinned]),
#
# where γ₀ is any solution. That is, γ[i] − W[i] · γ[pinned] is estimable (Searle, 1971, Linear Models,
# chapter 5).

ALIASING_ROUNDING = 1e-6  # What is left of a difference, relative to its terms, if it is really zero.


class PinnedSolution:
    """Pins coefficients one at a time, by Gaussian elimination on the m × d null directions."""

    def __init__(self, null_directions: Array) -> None:
        self._free = null_directions.copy()
        self._weights = np.zeros_like(null_directions)
        self.pinned: list[int] = []

    @property
    def weights(self) -> Array:
        """W, which is m × the number of pinned coefficients."""
        return self._weights[:, : len(self.pinned)]

    @property
    def determined(self) -> Mask:
        """Which coefficients can no longer move."""
        return np.count_nonzero(self._free, axis=1) == 0

    def pin(self, candidates: Sequence[int]) -> None:
        """Pins each of these in turn, unless the data and the earlier pins already determine it."""
        for row in candidates:
            if self._free[row].any():
                self._eliminate(row)

    def independent(self, rows: Sequence[int]) -> list[int]:
        """Those of the rows that can still move while all the others among them stay as they are."""
        moving = [row for row in rows if self._free[row].any()]
        if not moving:
            return []
        directions = self._free[moving]
        directions = directions / lengths(directions)[:, None]
        leverages = np.einsum("ij,ji->i", directions, np.linalg.pinv(directions, rcond=ALIASING_ROUNDING))
        return [
            row for row, leverage in zip(moving, leverages, strict=True) if leverage > 1 - ALIASING_ROUNDING
        ]

    def _eliminate(self, row: int) -> None:
        direction = np.abs(self._free[row]).argmax()
        moved = np.flatnonzero(self._free[:, direction])
        shares = self._free[moved, direction] / self._free[row, direction]
        substitution = self._weights[row].copy()
        substitution[len(self.pinned)] = -1.0
        _subtract(self._free, moved, shares, self._free[row].copy())
        _subtract(self._weights, moved, shares, substitution)
        self.pinned.append(row)


def _subtract(matrix: Array, rows: Indices, shares: Array, line: Array) -> None:
    """Takes a share of the line from each of these rows, leaving exact zeros where the two cancel."""
    used = np.flatnonzero(line)
    block = np.ix_(rows, used)
    change = np.outer(shares, line[used])
    left = matrix[block] - change
    matrix[block] = np.where(np.abs(left) > ALIASING_ROUNDING * np.abs(change), left, 0.0)


# Writes the column that a reported coefficient multiplies as a combination of the model's columns.
#
# A category's indicators add up to 1. So once its first level is written as 1 less the others, every product
# has one expansion in monomials, whichever reference level or contrasts it was written with.

ROUNDING = 1e-9  # The weights are contrasts' values, which are of the order of 1.

Monomial = tuple[tuple[str, str], ...]  # Sorted pairs of a variable and, for an indicator, its level.
Expansion = Mapping[Monomial, float]


@dataclass(frozen=True)
class LocatedRows:
    """Where the table's rows lie among the model's columns. A row in neither field lies outside them."""

    own: dict[int, int]  # Row -> the model's column that it is.
    combined: dict[int, Array]  # Row -> its weights on the model's columns.


def locate(products: Mapping[int, Product], model: ModelColumns) -> LocatedRows:
    """`products` hold only numbers, levels and scores. Of two rows with one column, the first has it."""
    own_expansions = [_expand(product, model) for product in model.products]
    column_with = {frozenset(expansion.items()): j for j, expansion in enumerate(own_expansions)}
    variable_sets = {_variables(product) for product in model.products}
    own, others, seen = {}, {}, set()
    for row, product in products.items():
        variables = _variables(product)
        categories = [operand.variable for operand in product if operand.variable in model.categories]
        if len(set(categories)) < len(categories) or not any(variables <= each for each in variable_sets):
            continue  # It is no term of the model, and its expansion could be vast.
        expansion = _expand(product, model)
        identity = frozenset(expansion.items())
        if identity in seen:
            continue
        seen.add(identity)
        if identity in column_with:
            own[row] = column_with[identity]
        else:
            others[row] = expansion
    return LocatedRows(own, _combinations(others, own_expansions) if others else {})


def _combinations(wanted: Mapping[int, Expansion], own: Sequence[Expansion]) -> dict[int, Array]:
    """Solves A w = b for each wanted expansion b, where A holds the model's. Keeps the exact solutions."""
    monomials = dict.fromkeys(monomial for expansion in own for monomial in expansion)
    line_of = {monomial: line for line, monomial in enumerate(monomials)}
    wanted = {row: expansion for row, expansion in wanted.items() if expansion.keys() <= line_of.keys()}
    ours, theirs = _matrix(own, line_of), _matrix(list(wanted.values()), line_of)
    weights = np.linalg.lstsq(ours, theirs)[0].astype(float)
    exact = np.abs(ours @ weights - theirs).max(axis=0) < ROUNDING
    weights[np.abs(weights) < ROUNDING] = 0.0
    return {row: weights[:, k] for k, row in enumerate(wanted) if exact[k]}


def _matrix(expansions: Sequence[Expansion], line_of: Mapping[Monomial, int]) -> Array:
    matrix = np.zeros((len(line_of), len(expansions)))
    for j, expansion in enumerate(expansions):
        matrix[[line_of[monomial] for monomial in expansion], j] = list(expansion.values())
    return matrix


def _variables(product: Iterable[Operand]) -> frozenset[str]:
    return frozenset(operand.variable for operand in product)


def _expand(product: Product, model: ModelColumns) -> Expansion:
    expansion: Expansion = {(): 1.0}
    for operand in product:
        multiplied: dict[Monomial, float] = defaultdict(float)
        for factor, share in _expand_operand(operand, model).items():
            for monomial, weight in expansion.items():
                multiplied[tuple(sorted(monomial + factor))] += weight * share
        expansion = multiplied
    if model.intercept_absorbed and product:
        expansion = {monomial: weight for monomial, weight in expansion.items() if monomial}
    return {monomial: weight for monomial, weight in expansion.items() if abs(weight) > ROUNDING}


def _expand_operand(operand: Operand, model: ModelColumns) -> Expansion:
    variable = operand.variable
    if operand.kind == "number":
        return {((variable, FLAG_LEVELS[1] if variable in model.flags else ""),): 1.0}
    scores = dict(operand.scores) if operand.kind == "scored" else {operand.level: 1.0}
    levels = model.levels(variable)
    if len(levels) == 1 or levels[0] not in scores:
        return {((variable, level),): score for level, score in scores.items()}
    base = scores[levels[0]]
    return {(): base} | {((variable, level),): scores.get(level, 0.0) - base for level in levels[1:]}


# The refit on the coding of a reported table.


class RecodedRefit:
    """The refit, as the author's program would have printed it.

    It has a line for each of the model's coefficients, and then one for each other column that the table
    names, such as our reference level. Such a column adds nothing to the fit, so it is aliased.

    `row_of` gives the table's row for each line that it lists, and `whitened` each line's weights on the
    whitened coordinates. `all_known` says that every row with an estimate was located.
    """

    def __init__(
        self,
        values: Sequence[ReportedValue],
        located: LocatedRows,
        model: ModelColumns,
        figures: RefitFigures,
        all_known: bool,
    ) -> None:
        self._model, self._figures = model, figures
        width, extra = len(model.names), len(located.combined)
        self.row_of = {line: row for row, line in located.own.items()}
        self.row_of |= dict(enumerate(located.combined, start=width))
        self._listed: Mapping[int, ReportedValue] = {line: values[row] for line, row in self.row_of.items()}
        self._own_names = set(model.names)

        combinations = np.array(list(located.combined.values())).reshape(extra, width).T
        no_change = np.zeros((extra, figures.null_directions.shape[1]))
        solution = PinnedSolution(
            np.block([[figures.null_directions, -combinations], [no_change, np.eye(extra)]])
        )
        self._pin_as_the_table_does(solution, all_known)
        self._solve(solution, extra)

    def _solve(self, solution: PinnedSolution, extra: int) -> None:
        """Each line's estimate and tolerance, with the pinned lines at the table's values."""
        figures, width = self._figures, len(self._model.names)
        pinned, weights = solution.pinned, solution.weights
        self._weights, self._determined = weights, solution.determined
        self._slot_of = {line: slot for slot, line in enumerate(pinned)}

        blank = ReportedValue("", None)
        pins = [self._listed.get(line, blank) for line in pinned]
        self._given = np.array([pin.estimate or 0.0 for pin in pins])
        # Holding at zero a column that the model lacks leaves our coefficients as they are.
        self._recoding = (np.array(pinned) < width) | (self._given != 0)
        start = np.append(figures.estimates, np.zeros(extra))
        self._estimates = start + weights @ (self._given - start[pinned])
        whitened = np.pad(figures.whitened, ((0, extra), (0, 0)))
        self.whitened: Array = whitened - weights @ whitened[pinned]
        self._pin_rounding = np.abs(weights) @ np.array([pin.tolerance or 0.0 for pin in pins])
        self._solver_error = figures.solver_error * lengths(self.whitened)
        # A small gradient still leaves a long way to go along a direction in which inputs overlap.
        self._solver_error += np.abs(self.whitened @ figures.gradient_error).sum(axis=1)
        self._compared = [
            line
            for line, value in self._listed.items()
            if value.estimate is not None and line not in self._slot_of
        ]

    def _pin_as_the_table_does(self, solution: PinnedSolution, all_known: bool) -> None:
        """First what the table shows as dropped, then what it must have dropped, then its own figures."""
        solution.pin([line for line, value in self._listed.items() if value.estimate is None])
        solution.pin([line for line, value in self._listed.items() if value.estimate == 0])
        # Tables often leave out the intercept, and a row with an unknown name may be any coefficient.
        if all_known:
            products = enumerate(self._model.products)
            unlisted = [line for line, product in products if product and line not in self._listed]
            solution.pin(solution.independent(unlisted))
        solution.pin(sorted(self._listed, reverse=True))

    def is_reference(self, line: int) -> bool:
        """Whether the table holds it at zero only because it codes a category in another way."""
        if line not in self._slot_of or self._given[self._slot_of[line]]:
            return False
        return line >= len(self._model.names) or not self._figures.null_directions[line].any()

    def lacks_estimate(self, line: int) -> bool:
        """Whether the table gives no figure for it, though it is no reference level."""
        is_stated = line in self._listed and self._listed[line].estimate is not None
        return not is_stated and not self.is_reference(line)

    def has_own_error(self, line: int) -> bool:
        """Whether it rests on no pinned estimate, which would have a standard error of its own."""
        return not self._given[self._weights[line] != 0].any()

    def name(self, line: int) -> str:
        """Our name, unless the table's coding gives it another meaning than ours."""
        if line >= len(self._model.names):
            return self._listed[line].name
        product = self._model.products[line]
        has_level = any(operand.kind == "level" for operand in product)
        if not has_level or not self._weights[line, self._recoding].any():
            return self._model.names[line]
        if line in self._listed and self._listed[line].name not in self._own_names:
            return self._listed[line].name
        return spell(product, self._model)  # A report would describe our name with our reference level.

    def beside(self, line: int, value: ReportedValue) -> Reconciled:
        """The table's estimate beside the refit's."""
        name, refit = self.name(line), float(self._estimates[line])
        if line in self._slot_of:
            bears_on_others = self._weights[self._compared, self._slot_of[line]].any()
            return Reconciled(
                name, value.estimate, None, None, "given" if bears_on_others else "unidentified"
            )
        if self._figures.penalised:
            return Reconciled(name, value.estimate, refit, None, "penalised")
        tolerance = value.tolerance or float(self._solver_error[line])
        agrees = self._distances(value, [line])[0] <= 0
        return Reconciled(name, value.estimate, refit, tolerance, "agrees" if agrees else "differs")

    def alone(self, line: int) -> Reconciled:
        """A coefficient for which the table has no estimate."""
        if not self._has_value(line):
            return Reconciled(self._model.names[line], None, None, None, "unidentified")
        return Reconciled(self.name(line), None, float(self._estimates[line]), None, "absent")

    def equal_to(self, value: ReportedValue, lines: Sequence[int]) -> int | None:
        """The nearest of these lines that agrees with the value, if any does."""
        lines = [line for line in lines if self._has_value(line)]
        if not lines or self._figures.penalised:
            return None
        distances = self._distances(value, lines)
        return lines[distances.argmin()] if distances.min() <= 0 else None

    def _has_value(self, line: int) -> bool:
        return bool(self._determined[line]) and line not in self._slot_of

    def _distances(self, value: ReportedValue, lines: Sequence[int]) -> Array:
        """How far beyond the tolerance the value is from each of these lines."""
        tolerances = (value.tolerance or 0.0) + self._pin_rounding[lines] + self._solver_error[lines]
        return np.abs(self._estimates[lines] - (value.estimate or 0.0)) - tolerances


# Gives each contrast that a table names its value at each level of its category.

Orders = Mapping[str, tuple[str, ...]]

# These name a level by its place, so what they mean depends on the order of the levels.
POSITIONAL: tuple[OperandKind, ...] = ("numbered", "code", "polynomial", "helmert", "sum")

_SCALES = (
    ("none", "very low", "low", "medium", "med", "mid", "middle", "moderate", "high", "very high"),
    ("none", "mild", "moderate", "severe"),
    ("small", "medium", "large"),
    ("poor", "fair", "good", "very good", "excellent"),
    ("never", "rarely", "sometimes", "often", "always"),
    ("strongly disagree", "disagree", "neutral", "agree", "strongly agree"),
)


class TableCoding:
    """How one table codes the categories. `products` are what its rows were read as."""

    def __init__(
        self,
        products: Sequence[Product | None],
        model: ModelColumns,
        convention: TableConvention | None = None,
    ) -> None:
        self._model, self.convention = model, convention
        self.products = _under(convention, products, model) if convention else list(products)
        self._named = _by_variable(self.products)
        self.orders = {
            variable: self._expected_order(variable)
            for variable, operands in self._named.items()
            if any(operand.kind in POSITIONAL for operand in operands)
        }

    def scored_products(self, other_orders: Orders | None = None) -> list[Product | None]:
        """The products, with only numbers, levels and scores in them. None for an impossible contrast.

        `other_orders` replace the orders of levels that are expected.
        """
        orders = self.orders | dict(other_orders or {})
        scored = {each: self._scored(each, orders) for operands in self._named.values() for each in operands}
        return _substituted(self.products, scored)

    def by_position(self, operand: Operand) -> Array | None:
        """A positional contrast's value at the first level, the second, and so on."""
        count = len(self._model.levels(operand.variable))
        column = operand.number - 1
        if operand.kind == "code" and self.codes_start_at_zero(operand.variable):
            column += 1
        if operand.kind == "numbered" and codes_of(self._model, operand.variable):
            return None  # Where the levels are numbers, it names one that the data lack.
        matrix = contrast_matrix(operand.kind, count)
        return matrix[:, column] if 0 <= column < matrix.shape[1] else None

    def codes_start_at_zero(self, variable: str) -> bool:
        """Stata's encode counts from 1 and leaves that level out, so other codes are someone's own."""
        codes = [operand.number for operand in self._named[variable] if operand.kind == "code"]
        return bool(codes) and min(codes) <= 1 and max(codes) < len(self._model.levels(variable))

    def _expected_order(self, variable: str) -> tuple[str, ...]:
        levels = self._model.levels(variable)
        kinds = {operand.kind for operand in self._named[variable]}
        if "code" in kinds:
            return tuple(sorted(levels))
        return evident_order(levels) if "polynomial" in kinds else levels

    def _scored(self, operand: Operand, orders: Orders) -> Operand | None:
        variable = operand.variable
        if operand.kind == "effect":
            named = {each.level for each in self._named[variable]}
            left_out = [level for level in self._model.levels(variable) if level not in named]
            if not left_out:
                return None
            return Operand(variable, "scored", scores=((operand.level, 1.0), (left_out[-1], -1.0)))
        if operand.kind in POSITIONAL:
            values = self.by_position(operand)
            if values is None:
                return None
            scores = [(orders[variable][at], float(values[at])) for at in np.flatnonzero(values)]
            return Operand(variable, "scored", scores=tuple(scores))
        return operand


@lru_cache(maxsize=8)
def contrast_matrix(kind: OperandKind, count: int) -> Array:
    """Levels × contrasts, as R's contr.poly, contr.helmert and contr.sum give it, or else the identity.

    See Chambers and Hastie (1992), Statistical Models in S, section 2.3.2.
    """
    if kind == "polynomial":
        basis = np.polynomial.legendre.legvander(np.linspace(-1, 1, count), count - 1)
        orthonormal, triangle = np.linalg.qr(basis)
        return (orthonormal * np.sign(np.diag(triangle)))[:, 1:]
    if kind == "helmert":  # Each level against all those before it.
        return (np.diag(np.arange(count)) - np.triu(np.ones((count, count)), 1))[:, 1:]
    if kind == "sum":
        return np.vstack([np.eye(count - 1), -np.ones(count - 1)])
    return np.eye(count)


def evident_order(levels: tuple[str, ...]) -> tuple[str, ...]:
    """The order that anyone would give these levels, by their words or first numbers. Else their own."""
    for scale in _SCALES:
        if all(level.casefold() in scale for level in levels):
            return tuple(sorted(levels, key=lambda level: scale.index(level.casefold())))
    numbers = {level: found[0] for level in levels if (found := re.match(r"-?\d+(\.\d+)?", level))}
    if len(numbers) == len(levels):
        return tuple(sorted(levels, key=lambda level: float(numbers[level])))
    return levels


def _under(
    convention: TableConvention, products: Sequence[Product | None], model: ModelColumns
) -> list[Product | None]:
    """What the names that look like levels stand for, if the table follows this convention."""
    meanings: dict[Operand, Operand] = {}
    for variable, operands in _by_variable(products).items():
        meanings |= {each: each for each in operands}
        count = len(model.levels(variable))
        if len(operands) != count - 1 or any(each.kind not in ("level", "numbered") for each in operands):
            continue
        numbers = {each: each.level or str(each.number) for each in operands}
        if convention == "effect":
            meanings |= {each: each._replace(kind="effect") for each in operands if each.kind == "level"}
        elif convention != "ratios" and set(numbers.values()) == set(map(str, range(1, count))):
            meanings |= {each: Operand(variable, convention, number=int(numbers[each])) for each in operands}
    return _substituted(products, meanings)


def _substituted(
    products: Sequence[Product | None], meanings: Mapping[Operand, Operand | None]
) -> list[Product | None]:
    """Each product with its operands' meanings in their place, or None if one has no meaning."""
    found: list[Product | None] = []
    for product in products:
        operands = [meaning for each in product or () if (meaning := meanings[each]) is not None]
        is_whole = product is not None and len(operands) == len(product)
        found.append(tuple(sorted(operands)) if is_whole else None)
    return found


def _by_variable(products: Sequence[Product | None]) -> Mapping[str, set[Operand]]:
    named = defaultdict(set)
    for product in products:
        for operand in product or ():
            named[operand.variable].add(operand)
    return named
