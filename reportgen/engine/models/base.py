"""What every model starts from: how it is chosen, and what several of them share."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, lengths
from reportgen.engine.algebra.fit import Factored, Fit, Triangle
from reportgen.engine.algebra.inference import SubModel, Uncertainty
from reportgen.engine.algebra.refitted import Refitted
from reportgen.engine.design.design import Design
from reportgen.engine.design.evaluation import group_codes
from reportgen.engine.design.transforms import with_constants
from reportgen.engine.diagnostics import tabulation
from reportgen.engine.diagnostics.tabulation import empty_cells
from reportgen.engine.model import Cell, FittedModel
from reportgen.engine.problem import Outcome, Problem
from reportgen.engine.rows.sweep import Block, Rows
from reportgen.engine.structure import Grid, Grouping
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.terms import Formula
from reportgen.inputs.job import OwnErrors
from reportgen.inputs.request import Covariance

# What every kind of model starts from: how it is chosen, and what needs only the inputs' rows.


@dataclass(frozen=True)
class ModelOptions:
    """What the user, or a fitted object, says about the model beyond its formula."""

    family: str = "gaussian"
    link: str | None = None
    covariance: Covariance = field(default_factory=Covariance)
    own_errors: OwnErrors | None = None
    is_handed_over: bool = False  # Whether it is a fitted object's, which is audited as its author fitted it.
    levels: tuple[str, ...] = ()  # Of an ordinal outcome, lowest first.
    ties: str | None = None  # How a Cox model treats events at the same time.
    likelihood: str | None = None  # What a mixed model maximises.
    correlation: str | None = None  # A GEE's working correlation.


class Model(FittedModel):
    """A kind's constructor fits the model, and sets the attributes that `FittedModel` lists."""

    families: ClassVar[tuple[str, ...]]  # The values of --family that it answers to.
    special_parts: ClassVar[frozenset[str]] = frozenset()  # Those of `Formula.special_parts` that it fits.
    takes_survey: ClassVar[bool] = False  # Whether it can have the errors of a survey's design.
    in_memory: ClassVar[bool] = False  # Whether its passes use arrays of rows, and so cannot go to a cluster.
    own_options: ClassVar[tuple[str, ...]] = ()  # Those of `ModelOptions` that only it uses.

    @classmethod
    def accepts(cls, formula: Formula, options: ModelOptions) -> bool:
        return options.family.partition(":")[0] in cls.families

    @classmethod
    def read_outcome(cls, formula: Formula, rows: Rows, options: ModelOptions) -> Outcome:
        """By default the outcome is any numbers."""
        outcome = formula.outcome
        if outcome is None:
            return Outcome(None)
        if outcome.operation == "column" and rows.columns[outcome.text].kind == "category":
            example = rows.levels(outcome.text)[-1][:60]
            raise ReportgenError(
                f"The outcome '{outcome.text}' holds categories, such as '{example}',"
                f" where a {options.family} model needs numbers. Choose a column of numbers or, for two"
                " categories, give --family binomial."
            )
        return Outcome(with_constants(outcome, rows))

    @classmethod
    def uninformative_rows(cls, formula: Formula, rows: Rows, options: ModelOptions) -> dict[str, Indices]:
        """The positions of rows to drop because they say nothing about any coefficient, by the reason."""
        return {}

    def __init__(self, problem: Problem, options: ModelOptions) -> None:
        self.problem, self.options = problem, options
        self.design, self.design_qr = problem.design, problem.design_qr

    def fit_baseline(self, problem: Problem) -> "Model":
        """Another formula on the same rows, fitted so that its deviance can be compared with this one's."""
        return type(self)(problem, self.options)

    def empty_cells(self) -> list[Cell]:
        return empty_cells(self.problem.rows, self.design) if self.design_qr.span.aliased.size else []

    def largest_moves(self, changes: Array) -> Array:
        return tabulation.largest_moves(self.problem.rows, self.problem.variables, changes)

    def count_in_grids(self, grids: Sequence[Grid]) -> list[Array]:
        return tabulation.count_in_grids(self.problem.rows, self.problem.variables, grids)

    def tabulate(self, pairs: Sequence[tuple[str, str | Array]]) -> list[Array]:
        return tabulation.tabulate(self.problem.rows, self.problem.variables, pairs)


# How a fitted object's standard errors differ from ours, so that every refit can follow the object.

AT_OPTIMUM = 0.01  # Standard errors. An object that is further off has the covariance of some other fit.
SOLVER_LAG = 2e-4  # An iterative solver's covariance is that of its last step but one.
CLEARLY_NEAREST = 100  # The next nearest estimate must be this many times as far away.


@dataclass(frozen=True)
class Convention:
    factor: float = 1.0  # On every variance: a fixed scale, or another small-sample correction.
    normal: bool = False  # It uses z where we would use t.
    matrix: Array | None = None  # For the full fit only, where the difference is no mere factor.
    df: float | None = None

    @staticmethod
    def of(own: OwnErrors, design: Design, fit: Fit, ours: Uncertainty) -> "Convention":
        """`fit` is the full one, and `ours` is its covariance."""
        if own.names is None:
            own, columns = _paired_by_value(own, design, fit)
        else:
            columns = [design.column_of(name) for name in own.names]
        quantities = design.quantities[columns]
        known, contrasts = fit.determines(quantities), quantities @ fit.whitener
        errors = ours.errors(contrasts)[known]
        distances = np.abs(fit.estimates(quantities) - own.estimates)[known]
        if not known.any() or not (distances <= AT_OPTIMUM * errors).all():
            return Convention()
        normal = bool(np.isinf(own.df))
        ratios = np.diag(own.matrix)[known] / errors**2
        if np.allclose(ratios, 1, rtol=SOLVER_LAG):
            return Convention(normal=normal, df=own.df)
        if np.allclose(ratios, ratios[0], rtol=SOLVER_LAG):
            return Convention(factor=ratios.mean(), normal=normal, df=own.df)
        matrix = None
        if known.all() and np.linalg.matrix_rank(contrasts / lengths(contrasts)[:, None]) == len(known):
            # An absorbed intercept is not among the object's coefficients, and keeps our variance.
            inverse = np.linalg.pinv(contrasts / lengths(contrasts)[:, None]) / lengths(contrasts)
            matrix = inverse @ own.matrix @ inverse.T + ours.scale * (np.eye(fit.rank) - inverse @ contrasts)
        return Convention(normal=normal, matrix=matrix, df=own.df)

    def applied(self, ours: Uncertainty, full: bool) -> Uncertainty:
        """Our covariance of the full fit or of a refit, as the object would give it."""
        df = ours.df
        if self.normal:
            df = np.inf
        elif self.df and (full or np.isinf(ours.df)):
            df = self.df
        matrix = None if ours.matrix is None else ours.matrix * self.factor
        if full and self.matrix is not None:
            matrix = self.matrix
        return Uncertainty(ours.scale * self.factor, df, matrix)


def _paired_by_value(own: OwnErrors, design: Design, fit: Fit) -> tuple[OwnErrors, list[int]]:
    """The object's coefficients that each equal just one of ours, and the columns of those."""
    columns = np.array(design.coefficient_columns)
    distances = np.abs(fit.estimates(design.quantities[columns]) - own.estimates[:, None])
    distances = np.nan_to_num(distances / np.sqrt(np.diag(own.matrix))[:, None], nan=np.inf)
    is_equal = distances <= np.minimum(
        AT_OPTIMUM, CLEARLY_NEAREST * distances.min(axis=1, keepdims=True) + 1e-9
    )
    kept = np.flatnonzero(is_equal.sum(axis=1) == 1)
    paired = replace(own, estimates=own.estimates[kept], matrix=own.matrix[np.ix_(kept, kept)])
    return paired, columns[is_equal[kept].argmax(axis=1)].tolist()


# Which group each row is in, and where it is kept, for the kinds that hold their rows in memory.


def level_codes(rows: Rows, columns: Sequence[str]) -> Indices:
    """For each row, the number of its combination of these columns' levels. No number is left unused.

    A single column keeps its own codes, which are −1 where it has a gap.
    """
    codes = rows.gathered(lambda block: block.joint_codes(columns)).astype(np.intp, copy=False)
    return codes if len(columns) == 1 else renumbered(codes)


def segment_codes(rows: Rows, column: str | None) -> Indices:
    """Each row's level of this column or, with None, its tenth."""
    return rows.gathered(lambda block: block.tenths) if column is None else level_codes(rows, [column])


def grouping_codes(rows: Rows, grouping: Grouping) -> Indices:
    """Each row's group."""
    return rows.gathered(partial(group_codes, grouping))


def renumbered(codes: Indices) -> Indices:
    """The same groups, numbered from 0 with no gaps."""
    return np.unique(codes, return_inverse=True)[1]


@dataclass(frozen=True)
class RowPlaces:
    """Where each row is in arrays that follow the audited order."""

    numbers: Indices

    @cached_property
    def _place_of(self) -> Indices:
        places = np.zeros(self.numbers.max() + 1, dtype=np.intp)
        places[self.numbers] = np.arange(len(self.numbers))
        return places

    def of(self, block: Block) -> slice | Indices:
        """The block may come from a copy of the rows in another order."""
        stretch = slice(block.first_position, block.first_position + len(block))
        if np.array_equal(self.numbers[stretch], block.numbers):
            return stretch
        return self._place_of[block.numbers]


# What the kinds that are fitted by iteration share in their refits.


def basis_without(basis: Array, columns: Sequence[int]) -> Array:
    """The combinations that use none of these working columns."""
    return basis[:, ~basis[list(columns)].any(axis=0)]


def as_sub_model(fit: Fit, design_qr: Fit, columns: Sequence[int], refit: Refitted) -> SubModel:
    """The fit's refit without these working columns. `design_qr` has the fit's basis, and counts the rank."""
    return SubModel(
        columns,
        rank_lost=len(design_qr.hypothesis(columns)),
        hypothesis=fit.hypothesis(columns),
        rise=float(np.maximum(refit.deviance - fit.deviance, 0.0)),
        change=refit.coefficients - fit.coefficients,
    )


def factored_on(values: Array, plain: Factored) -> Factored:
    """The factor of decorrelated rows × (columns, then outcome). `plain` is that of the rows as they were."""
    residual = values[:, -1] - values[:, :-1] @ plain.start
    root = Triangle.of(np.vstack([values[:, :-1].T, residual])).square()
    # Decorrelating shrinks the constant, but not the columns' rounding error.
    rounding = plain.noise / abs(root[0, 0])
    return replace(plain, columns=root[:, :-1], residual=root[:, -1], rounding=rounding)
