"""The model's columns: how to compute them on a block, and how they relate to its terms."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.design.centring import centre, uncentred
from reportgen.engine.design.coding import CodedColumn, code_terms, is_category
from reportgen.engine.design.evaluation import evaluate, indicator, level_test
from reportgen.engine.design.moments import Moments
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.errors import ReportgenError
from reportgen.inputs.expressions import Expression, column
from reportgen.inputs.terms import Formula, FormulaTerm
from reportgen.record.model import TermKind

INTERCEPT = "Intercept"
# Relative rounding of a stored value. Spreadsheets and R write doubles with 15 digits.
DOUBLE_ROUNDING, SINGLE_ROUNDING = 4e-15, 1.2e-7
FACTOR_ROUNDING = 2e-13  # What factoring many blocks can add, relative to a centred column.


@dataclass(frozen=True)
class DesignTerm:
    name: str
    label: str
    kind: TermKind
    inputs: tuple[str, ...]
    columns: tuple[int, ...]
    order: int  # 1 for x, 2 for x² or a:b.
    category: str | None  # The column, if the term is one category.
    precoded: bool  # It came as ready columns, which could not be centred before multiplying.


@dataclass(frozen=True)
class Recipe:
    """All that a worker needs to compute the working columns."""

    atoms: Sequence[Expression]
    products: Sequence[tuple[float, tuple[tuple[int, float, int], ...]]]  # Multiple; atom, shift, power.

    def fill(self, block: Block, out: Array) -> None:
        values: dict[int, Array] = {}
        out[0] = 1.0
        for line, (multiple, pieces) in zip(out[1:], self.products[1:], strict=False):
            for step, (atom, shift, power) in enumerate(pieces):
                if atom not in values:
                    values[atom] = evaluate(self.atoms[atom], block)
                piece = np.subtract(values[atom], shift, out=None if step else line)
                if power > 1:
                    piece **= power
                if step:
                    line *= piece
            if multiple != 1:
                line *= multiple


class Coding:
    """A formula's raw columns, before their means are known. Column 0 is always the constant."""

    def __init__(self, formula: Formula, rows: Rows) -> None:
        by_term = code_terms(formula, rows)
        self.columns = [CodedColumn(INTERCEPT, INTERCEPT, {}), *(each for term in by_term for each in term)]
        ends = np.cumsum([1, *map(len, by_term)]).tolist()
        self.terms = [
            self._describe(term, range(start, end), rows)
            for term, start, end in zip(formula.terms, ends, ends[1:], strict=False)
        ]
        self.atoms = list(dict.fromkeys(atom for each in self.columns for atom in each.powers))
        numbers = [key for key in rows.request.keys_of(formula) if rows.columns[key].kind != "category"]
        self.measured = list(dict.fromkeys([*map(column, numbers), *self.atoms]))
        self._refuse_doubled_names()

    def _describe(self, term: FormulaTerm, columns: range, rows: Rows) -> DesignTerm:
        first, alone = term.factors[0], len(term.factors) == 1
        category = first.bare_column if alone and is_category(first, rows) else None
        precoded = any(factor.kind == "block" for factor in term.factors)
        order = sum(self.columns[columns[-1]].powers.values()) if columns else 1
        kind: TermKind = "compound"
        if category:
            kind = "category"
        elif alone and len(columns) == 1:
            kind = "number"
        order = max(order, len(term.inputs)) if precoded else order
        return DesignTerm(term.name, term.label, kind, term.inputs, tuple(columns), order, category, precoded)

    def _refuse_doubled_names(self) -> None:
        for term in self.terms:
            if not term.columns:
                raise ReportgenError(
                    f"The term {term.name} adds no column to the terms before it. Remove it."
                )
        for names in ([each.name for each in self.columns], [term.name for term in self.terms]):
            if len(set(names)) < len(names):
                doubled = next(name for name in names if names.count(name) > 1)
                raise ReportgenError(
                    f"Two parts of the model would be named '{doubled}'. Rename that column."
                )


class Design:
    """Raw columns are those of the formula. Working columns span the same space, and are centred."""

    def __init__(
        self, coding: Coding, rows: Rows, measured: Sequence[Expression], moments: Moments, centred: bool
    ) -> None:
        self.columns, self.terms, self.centred = coding.columns, coding.terms, centred
        self.width = len(self.columns)
        self.term_of = {j: index for index, term in enumerate(self.terms) for j in term.columns}
        self.term_starts = np.array([term.columns[0] for term in self.terms], dtype=np.intp)
        scales = Scales(measured, moments, rows)
        index_of = {atom: index for index, atom in enumerate(coding.atoms)}
        means = np.array([scales.mean(atom) for atom in coding.atoms])
        monomials = [frozenset((index_of[a], power) for a, power in c.powers.items()) for c in self.columns]
        multiples = [each.multiple for each in self.columns]
        centring = (
            centre(monomials, multiples, means, _siblings(index_of, rows))
            if centred
            else uncentred(self.width)
        )
        self.to_raw, self.to_working = centring.to_raw, centring.to_working
        self._dependants: list[set[int]] = [set() for _ in self.terms]
        for j, t in self.term_of.items():
            for i in centring.built_from[j] - {0}:
                self._dependants[self.term_of[i]].add(t)
        products = [
            (multiple, tuple((a, means[a] if a in shifted else 0.0, power) for a, power in sorted(monomial)))
            for multiple, monomial, shifted in zip(multiples, monomials, centring.centred, strict=True)
        ]
        self.recipe = Recipe(coding.atoms, products)
        # A product that could not be centred has no fixed meaning: it changes with its inputs' origins.
        self.uncentred_products = sorted(
            {
                self.term_of[j]
                for j, (monomial, shifted) in enumerate(zip(monomials, centring.centred, strict=True))
                if centred
                and len(monomial) > 1
                and any(a not in shifted and not level_test(coding.atoms[a]) for a, _ in monomial)
            }
        )
        self.rounding = np.array(
            [
                abs(multiple)
                * scales.rounding([(coding.atoms[a], shift, power) for a, shift, power in pieces])
                for multiple, pieces in products
            ]
        )
        self.scales = scales

    def with_dependants(self, terms: Iterable[int]) -> list[int]:
        """These terms and the higher-order ones built on them, which have no fixed meaning alone."""
        return sorted({dependant for t in terms for dependant in self._dependants[t]})

    def columns_of(self, terms: Iterable[int]) -> list[int]:
        return [j for index in terms for j in self.terms[index].columns]

    def basis(self, without: Iterable[int] = ()) -> Array:
        """Selects the working columns of the model that lacks these terms."""
        removed = self.columns_of(without) + ([] if self.centred else [0])
        return np.delete(np.eye(self.width), removed, axis=1)

    def raw_basis(self, columns: Sequence[int], constant: bool = True) -> Array:
        """The constant, then these raw columns. With the constant there, their means can be left out."""
        basis = self.to_working[:, [0, *columns] if constant else list(columns)]
        basis[0, 1:] *= not constant
        return basis


class Scales:
    """The size of each measured expression, and so of its rounding error."""

    def __init__(self, measured: Sequence[Expression], moments: Moments, rows: Rows) -> None:
        self._index = {expression: index for index, expression in enumerate(measured)}
        self._means, self._low, self._high = moments.means, moments.low, moments.high
        self._rows = rows

    def mean(self, expression: Expression) -> float:
        return float(self._means[self._index[expression]])

    def limits(self, expression: Expression) -> tuple[float, float]:
        return float(self._low[self._index[expression]]), float(self._high[self._index[expression]])

    def _spread(self, expression: Expression) -> float:
        low, high = self.limits(expression)
        return (high - low) / 4

    def error(self, atom: Expression) -> float:
        """The typical rounding error of one value, including what it inherits from its columns."""
        sources = [source for name in atom.columns() if (source := column(name)) in self._index]
        single = any(self._rows.columns[source.text].single_precision for source in sources)
        size = abs(self.mean(atom)) + single * self._spread(atom)
        for source in sources if atom.operands else ():
            if spread := self._spread(source):
                size = max(size, self._spread(atom) * abs(self.mean(source)) / spread)
        return size * (SINGLE_ROUNDING if single else DOUBLE_ROUNDING)

    def rounding(self, pieces: Sequence[tuple[Expression, float, int]]) -> float:
        """The typical rounding error of a product of shifted atoms."""
        sizes = np.array([self._spread(atom) + abs(self.mean(atom) - shift) for atom, shift, _ in pieces])
        powers = np.array([power for _, _, power in pieces])
        return sum(
            power * self.error(atom) * float(np.prod(sizes ** (powers - (np.arange(len(pieces)) == index))))
            for index, (atom, _, power) in enumerate(pieces)
        )


def _siblings(index_of: Mapping[Expression, int], rows: Rows) -> dict[int, list[int]]:
    tested = {
        index: test[0]
        for atom, index in index_of.items()
        if atom.operation == "==" and (test := level_test(atom))
    }
    levels = {
        name: [index_of.get(indicator(name, level), -1) for level in rows.levels(name)]
        for name in set(tested.values())
    }
    return {index: levels[name] for index, name in tested.items() if index in levels[name]}
