"""The refit on the coding of a reported table."""

from collections.abc import Mapping, Sequence

import numpy as np

from reportgen.analysis.checks.reproduction.aliasing import PinnedSolution
from reportgen.analysis.checks.reproduction.columns import LocatedRows
from reportgen.analysis.checks.reproduction.model import ModelColumns, RefitFigures
from reportgen.analysis.checks.reproduction.spellings import spell
from reportgen.engine.algebra.arrays import Array, lengths
from reportgen.record.reproduction import Reconciled, ReportedValue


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
