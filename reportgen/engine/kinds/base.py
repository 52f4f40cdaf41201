"""What every kind of model starts from: how it is chosen, and what needs only the inputs' rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

from reportgen.engine.algebra.arrays import Array, Indices
from reportgen.engine.design.transforms import settled
from reportgen.engine.grids import Grid
from reportgen.engine.model import FittedModel
from reportgen.engine.passes import cells, tabulation
from reportgen.engine.problem import Outcome, Problem
from reportgen.engine.results import Cell
from reportgen.engine.rows.sweep import Rows
from reportgen.errors import ReportgenError
from reportgen.inputs.handover import OwnErrors
from reportgen.inputs.request import Covariance
from reportgen.inputs.terms import Formula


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


class Kind(FittedModel):
    """A kind's constructor fits the model, and sets the attributes that `FittedModel` lists."""

    families: ClassVar[tuple[str, ...]]  # The values of --family that it answers to.
    special_parts: ClassVar[frozenset[str]] = frozenset()  # Those of `Formula.special_parts` that it fits.
    in_memory: ClassVar[bool] = False  # Whether its passes use arrays of rows, and so cannot go to a cluster.
    own_options: ClassVar[tuple[str, ...]] = ()  # Those of `levels`, `ties` and `likelihood` that it uses.

    @classmethod
    def accepts(cls, formula: Formula, options: ModelOptions) -> bool:
        return options.family in cls.families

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
        return Outcome(settled(outcome, rows))

    @classmethod
    def uninformative_rows(cls, formula: Formula, rows: Rows, options: ModelOptions) -> dict[str, Indices]:
        """The positions of rows to drop because they say nothing about any coefficient, by the reason."""
        return {}

    def __init__(self, problem: Problem, options: ModelOptions) -> None:
        self.problem, self.options = problem, options
        self.design, self.geometry = problem.design, problem.geometry

    def fit_baseline(self, problem: Problem) -> FittedModel:
        """Another formula on the same rows, fitted so that its deviance can be compared with this one's."""
        return type(self)(problem, self.options)

    def empty_cells(self) -> list[Cell]:
        return cells.empty_cells(self.problem.rows, self.design) if self.geometry.span.aliased.size else []

    def largest_moves(self, changes: Array) -> Array:
        return tabulation.largest_moves(self.problem.rows, self.problem.variables, changes)

    def count_in_grids(self, grids: Sequence[Grid]) -> list[Array]:
        return tabulation.count_in_grids(self.problem.rows, self.problem.variables, grids)

    def tabulate(self, pairs: Sequence[tuple[str, str | Array]]) -> list[Array]:
        return tabulation.tabulate(self.problem.rows, self.problem.variables, pairs)
