"""A model fitted to each of M imputations, and pooled by Rubin's rules (Rubin, 1987), as R's mice::pool does.

Each estimate is the mean of the imputations'. Its variance is Ū + (1 + 1/M)·B, where Ū is the mean of their
variances, and B is the variance between them. Overlap is that of the mean information.
"""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import astuple, dataclass, replace
from functools import cache
from statistics import fmean
from weakref import WeakKeyDictionary

import numpy as np
from msgspec import structs

from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.fit import Factored, Fit
from reportgen.engine.algebra.inference import (
    Errors,
    Estimates,
    JointTest,
    SubModel,
    Uncertainty,
    estimate,
    joint_test,
)
from reportgen.engine.algebra.refitted import Refitted
from reportgen.engine.model import (
    Cell,
    DiagnosticsWanted,
    FitStatistics,
    FittedModel,
    ImputedFit,
    NoConvergence,
    RowDiagnostics,
    UnivariateFits,
)
from reportgen.engine.models.base import Model
from reportgen.engine.structure import Grid
from reportgen.errors import ReportgenError
from reportgen.record.model import InstrumentStrength, Parameter


@dataclass(frozen=True, kw_only=True)
class Rubin(Uncertainty):
    """`matrix` is the total variance, and `df` is that of one complete set."""

    between: Array  # (1 + 1/M)·B
    imputations: int

    def _share(self, contrasts: Array) -> Array:
        """λ: the share of each variance that is due to the missing values."""
        return np.nan_to_num(
            np.sum(contrasts @ self.between * contrasts, axis=1) / self.errors(contrasts) ** 2
        )

    def _df(self, share: Array, tested: int = 1) -> Array:
        """Barnard and Rubin's (1999)."""
        observed = (self.df + 1) / (self.df + 3) * self.df * (1 - share)
        return 1 / (share**2 / (tested * (self.imputations - 1)) + 1 / observed)

    def df_of_each(self, contrasts: Array) -> Array:
        return self._df(self._share(contrasts))

    def df_of_all(self, contrasts: Array) -> float:
        return float(self._df(self._share(contrasts).mean(), len(contrasts))) if len(contrasts) else self.df

    def missing_information(self, contrasts: Array) -> Array:
        """Rubin's γ for each quantity."""
        share = self._share(contrasts)
        return share + (1 - share) * 2 / (self._df(share) + 3)

    def wald(self, hypothesis: Array, effects: Array) -> tuple[float, int]:
        """D₁ (Li, Raghunathan and Rubin, 1991). Few imputations cannot show all of B, so it only scales Ū."""
        assert self.matrix is not None
        within = Uncertainty(self.scale, self.df, self.matrix - self.between)
        statistic, count = within.wald(hypothesis, effects)
        rise = np.trace(
            np.linalg.pinv(within.covariance(hypothesis)) @ hypothesis @ self.between @ hypothesis.T
        )
        return statistic / (1 + rise / max(count, 1)), count


class PooledModel(FittedModel):
    """The challenges are run in each imputation, whose own evidence comes with the `diagnostics`."""

    def __init__(self, models: Sequence[Model], fit_complete_rows: Callable[[], Model] | None = None) -> None:
        self._complete = fit_complete_rows and cache(fit_complete_rows)
        self.models, first = models, models[0]
        if len({(each.design_qr.rank, each.full.rank) for each in models}) > 1:
            raise NoConvergence(
                "Some coefficients have an estimate in only some imputations, so they cannot be pooled."
                " Merge rare levels, or use fewer inputs."
            )
        self.design, self.scale, self.event, self.absorbed = (
            first.design,
            first.scale,
            first.event,
            first.absorbed,
        )
        self.solver_slack, self.grouped_by = first.solver_slack, first.grouped_by
        self.instrumented = {
            name: InstrumentStrength(
                *np.mean([structs.astuple(each.instrumented[name]) for each in models], axis=0)
            )
            for name in first.instrumented
        }
        self._parts: WeakKeyDictionary[Fit, list[Fit]] = WeakKeyDictionary()
        self.full = self._pooled([each.full for each in models])
        is_its_own = first.full is first.design_qr
        self.design_qr = self.full if is_its_own else self._pooled([each.design_qr for each in models])
        self.null_deviance = fmean(each.null_deviance for each in models)
        self.statistics = self._statistics()

    def _pooled(self, fits: list[Fit]) -> Fit:
        first = fits[0].factored
        root = np.linalg.qr(np.vstack([each.factored.columns for each in fits]), mode="r") / np.sqrt(
            len(fits)
        )
        residual = np.append(np.zeros(len(root)), np.sqrt(fmean(each.squares for each in fits)))
        factored = Factored(
            np.vstack([root, np.zeros(len(root))]),
            residual,
            np.mean([each.coefficients for each in fits], axis=0),
            np.max([each.factored.rounding for each in fits], axis=0),
            first.observations,
            fmean(each.factored.deviance for each in fits),
            first.saturated,
            first.absorbed,
        )
        pooled = Fit(factored, fits[0].basis)
        self._parts[pooled] = fits
        return pooled

    def _statistics(self) -> FitStatistics:
        """Each figure is the imputations' mean."""
        every = [each.statistics for each in self.models]
        figures = {
            name: fmean(getattr(each, name) for each in every)
            for name in ("sse", "residual_sd", "deviance", "null_deviance")
            if all(getattr(each, name) is not None for each in every)
        }
        parameters = [
            structs.replace(
                alike[0], value=fmean(np.nan if each.value is None else each.value for each in alike)
            )
            for alike in zip(*(each.parameters for each in every), strict=False)
        ]
        parameters.append(Parameter("Imputations", len(every), headline=True))
        # A doubt that only some imputations raise is the imputations' own.
        remarks = [
            each
            for each in every[0].remarks
            if sum(each in other.remarks for other in every) > len(every) / 2
        ]
        return replace(FitStatistics(**figures), parameters=tuple(parameters), remarks=tuple(remarks))  # type: ignore[arg-type]

    @property
    def for_overlap(self) -> Fit:
        return self.design_qr if self.instrumented else self.full

    def missing_information(self) -> Array:
        uncertainty = self.errors(self.full).own
        if not isinstance(uncertainty, Rubin):
            return super().missing_information()
        return uncertainty.missing_information(self.design.quantities @ self.full.whitener)

    def r_squared(self, deviance: float, rank: int) -> tuple[float, float]:
        model = copy(self.models[0])
        model.null_deviance = self.null_deviance
        return model.r_squared(deviance, rank)

    def _each(self, fit: Fit) -> Iterator[tuple[Model, Fit]]:
        return zip(self.models, self._parts[fit], strict=True)

    def errors(self, fit: Fit) -> Errors:
        every = [model.errors(part) for model, part in self._each(fit)]
        if not all(each.exist for each in every):
            return next(each for each in every if not each.exist)
        own, for_claims = (
            self._rubin(fit, [getattr(each, name) for each in every]) for name in ("own", "for_claims")
        )
        overdispersion = [each.overdispersion for each in every if each.overdispersion]
        return Errors(
            own, for_claims, True, every[0].scale_estimated, fmean(overdispersion) if overdispersion else None
        )

    def _rubin(self, fit: Fit, uncertainties: Sequence[Uncertainty]) -> Rubin:
        parts, count = self._parts[fit], len(uncertainties)
        within = np.mean(
            [
                own.covariance(fit.whiten_change(part.whitener))
                for part, own in zip(parts, uncertainties, strict=True)
            ],
            axis=0,
        )
        moves = np.array([fit.whiten_change(part.coefficients - fit.coefficients) for part in parts])
        between = (1 + 1 / count) * moves.T @ moves / (count - 1)
        scale, df = (
            fmean(each.scale for each in uncertainties),
            min(uncertainties[0].df, max(fit.residual_df, 1)),
        )
        return Rubin(scale, df, within + between, between=between, imputations=count)

    def fit_within(self, basis: Array) -> Fit:
        return self._pooled([each.fit_within(basis) for each in self.models])

    def without_columns(self, fit: Fit, column_sets: Sequence[Sequence[int]]) -> list[SubModel]:
        every = [model.without_columns(part, column_sets) for model, part in self._each(fit)]
        return [
            replace(
                alike[0],
                hypothesis=fit.hypothesis(alike[0].columns),
                rise=fmean(each.rise for each in alike),
                change=np.mean([each.change for each in alike], axis=0),
            )
            for alike in zip(*every, strict=True)
        ]

    def deviances(self, coefficients: Array) -> Array:
        """Each imputation moves from its own fit by as much as these are from the pooled one."""
        change = coefficients - self.full.coefficients
        return np.mean([each.deviances(each.full.coefficients + change) for each in self.models], axis=0)

    def univariate_fits(self, errors: Errors) -> UnivariateFits:
        every = [astuple(each.univariate_fits(each.errors(each.full))) for each in self.models]
        return UnivariateFits(*np.mean(every, axis=0))

    def diagnostics(self, estimates: Estimates, wanted: DiagnosticsWanted) -> RowDiagnostics:
        """The means of the imputations' ranges and refits."""
        imputed = [self._imputed(model, part, estimates, wanted) for model, part in self._each(estimates.fit)]
        every = [each.diagnostics for each in imputed]
        alone = [{group.level: group for group in each.groups_alone} for each in every]
        low, high = (
            np.mean([getattr(each.leave_one_out, end) for each in every], axis=0) for end in ("low", "high")
        )
        return replace(
            every[0],
            leave_one_out=replace(every[0].leave_one_out, low=low, high=high),
            hc3=self._rubin(estimates.fit, [each.hc3 for each in every]),
            without_tenths={
                k: _mean([each.without_tenths[k] for each in every]) for k in every[0].without_tenths
            },
            groups_alone=[
                replace(group, refit=_mean([each[level].refit for each in alone if level in each]))
                for level, group in alone[0].items()
            ],
            imputed=imputed,
        )

    def on_complete_rows(self, estimates: Estimates, tests: Sequence[JointTest]) -> ImputedFit | None:
        try:
            model = self._complete() if self._complete else None
            if model is None:
                return None
            fit = model.full if estimates.fit is self.full else model.fit_within(estimates.fit.basis)
            return self._imputed(model, fit, estimates, DiagnosticsWanted(tests))
        except ReportgenError:
            return None

    def _imputed(self, model: Model, fit: Fit, pooled: Estimates, wanted: DiagnosticsWanted) -> ImputedFit:
        estimates = estimate(fit, model.errors(fit), pooled.quantities, pooled.confidence)
        sub_models = (
            model.without_columns(fit, [each.sub_model.columns for each in wanted.tests])
            if wanted.tests
            else []
        )
        tests = [joint_test(fit, estimates.errors, each) for each in sub_models]
        diagnostics = model.diagnostics(estimates, replace(wanted, tests=tests))
        return ImputedFit(model, estimates, dict(zip(wanted.tests, tests, strict=True)), diagnostics)

    # What only describes the inputs is taken from the first imputation.

    def empty_cells(self) -> list[Cell]:
        return self.models[0].empty_cells()

    def separated_cells(self) -> list[Cell]:
        return self.models[0].separated_cells()

    def largest_moves(self, changes: Array) -> Array:
        return self.models[0].largest_moves(changes)

    def count_in_grids(self, grids: Sequence[Grid]) -> list[Array]:
        return self.models[0].count_in_grids(grids)

    def tabulate(self, pairs: Sequence[tuple[str, str | Array]]) -> list[Array]:
        return self.models[0].tabulate(pairs)


def _mean(refits: Sequence[Refitted]) -> Refitted:
    return Refitted(
        np.mean([each.coefficients for each in refits], axis=0),
        np.hstack([each.covariance_root for each in refits]) / np.sqrt(len(refits)),
        np.hstack([each.lost for each in refits]),
        refits[0].basis,
    )
