"""The results that the checks, claims and remedies share. Each is computed once, when first needed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from reportgen.analysis.grouping import TermGroup, find_groups
from reportgen.analysis.judging import Judge
from reportgen.analysis.overlap import Overlap
from reportgen.analysis.questions import Subject, automatic_subjects, read_claims
from reportgen.engine.algebra.arrays import Array
from reportgen.engine.algebra.fit import Fit
from reportgen.engine.design.columns import Design, DesignTerm
from reportgen.engine.evidence import Evidence
from reportgen.engine.model import Model
from reportgen.engine.solo import Solos, fit_solos
from reportgen.engine.submodels import SubModel, without
from reportgen.engine.uncertainty import Convention, Uncertainty, uncertainty_of
from reportgen.inputs.handover import Handover
from reportgen.inputs.request import Covariance
from reportgen.record.base import Status
from reportgen.record.model import TermKind
from reportgen.record.options import Options


@dataclass(frozen=True)
class Baseline:
    formula: str
    model: Model | None  # None when it lacks values for some audited rows.
    gaps: int


@dataclass
class Study:
    model: Model
    options: Options
    handover: Handover = field(default_factory=Handover)
    baselines: Sequence[Baseline] = ()

    def __post_init__(self) -> None:
        self.design: Design = self.model.design
        self.has_outcome = self.model.formula.outcome is not None
        self.covariance = Covariance.parse(self.options.cov)
        self.assertions = read_claims(self.model, (stated.claim for stated in self.options.claims))
        self.column_named = {self.design.columns[j].name: j for j in self.model.coefficient_columns}

    @cached_property
    def too_few_rows(self) -> bool:
        return self.model.geometry.residual_df <= 0

    @cached_property
    def overlap(self) -> Overlap:
        """Among the inputs alone."""
        return Overlap(self.design, self.model.geometry)

    @cached_property
    def information_overlap(self) -> Overlap:
        """In the information matrix, from which VIFs come. A separated fit has none to speak of."""
        same = self.model.family.linear or self.model.separated
        return self.overlap if same else Overlap(self.design, self.model.full)

    @cached_property
    def groups(self) -> list[TermGroup]:
        return [] if self.too_few_rows else find_groups(self.overlap, self.options.thresholds)

    @cached_property
    def group_of(self) -> Mapping[int, int]:
        return {member: index for index, group in enumerate(self.groups) for member in group.members}

    def capped(self, status: Status, *terms: int) -> Status:
        """A finding that involves no group member is at most for review."""
        in_group = any(t in self.group_of for t in terms)
        return Status.REVIEW if status is Status.FAIL and not in_group else status

    @cached_property
    def set_aside(self) -> list[int]:
        """The terms that the reduced model lacks."""
        return self.design.with_dependants(t for group in self.groups for t in group.partners)

    @cached_property
    def reduced(self) -> tuple[Fit, Uncertainty]:
        return self._fit_without(self.set_aside)

    def fit_without(self, terms: Sequence[int]) -> tuple[Fit, Uncertainty]:
        return self.reduced if sorted(terms) == self.set_aside else self._fit_without(terms)

    def _fit_without(self, terms: Sequence[int]) -> tuple[Fit, Uncertainty]:
        fit = self.model.fit(self.design.basis(terms))
        return fit, self.errors_of(fit)

    @cached_property
    def subjects(self) -> list[Subject]:
        return automatic_subjects(self.design)

    @cached_property
    def subjects_in(self) -> Mapping[int, list[Subject]]:
        found: dict[int, list[Subject]] = {}
        for subject in self.subjects:
            for t in subject.terms:
                found.setdefault(t, []).append(subject)
        return found

    @cached_property
    def condition_indices(self) -> Array:
        return self.information_overlap.condition_indices(list(self.model.coefficient_columns))

    @cached_property
    def directed(self) -> Mapping[int, Subject]:
        """The columns that carry a direction claim."""
        return {subject.column: subject for subject in self.subjects if subject.column is not None}

    @cached_property
    def sub_models(self) -> Mapping[frozenset[int], SubModel]:
        """The fit without each term and without each jointly tested input, by the terms removed."""
        dropped = [self.design.with_dependants([t]) for t in range(len(self.design.terms))]
        tested = [subject.terms for subject in self.subjects if subject.column is None]
        removals = list(dict.fromkeys(map(frozenset, [*dropped, *tested])))
        column_sets = [self.design.columns_of(sorted(terms)) for terms in removals]
        return dict(zip(removals, without(self.model, self.model.full, column_sets), strict=True))

    @cached_property
    def evidence(self) -> Evidence:
        """Its quantities are the raw columns' coefficients, then the stated claims', then any extra."""
        model = self.model
        stated = [
            sum(weight * model.quantities[self.column_named[name]] for name, weight in each.weights.items())
            for each in self.assertions
        ]
        extra: Array | list[Array] = [] if model.quantities is self.design.to_raw else self.design.to_raw
        quantities = np.vstack([model.quantities, *stated, *extra])
        tests = [
            self.sub_models[frozenset(subject.terms)] for subject in self.subjects if subject.column is None
        ]
        return self.examine(model.full, self.errors_of(model.full), quantities, tests)

    def examine(
        self,
        fit: Fit,
        errors: Uncertainty,
        quantities: Array,
        tests: Sequence[SubModel],
        challenged: int | None = None,
    ) -> Evidence:
        return Evidence(
            self.model, fit, errors, self.covariance, quantities, tests, self.options.confidence, challenged
        )

    def errors_of(self, fit: Fit) -> Uncertainty:
        full = fit is self.model.full
        ours = self._full_errors if full else uncertainty_of(self.model, fit, self.covariance)
        return self._convention.applied(ours, full)

    @cached_property
    def _full_errors(self) -> Uncertainty:
        return uncertainty_of(self.model, self.model.full, self.covariance)

    @cached_property
    def _convention(self) -> Convention:
        if (own := self.handover.errors) is None:
            return Convention()
        quantities = self.model.quantities[[self.column_named[name] for name in own.names]]
        return Convention.of(own, quantities, self.model.full, self._full_errors)

    @cached_property
    def judge(self) -> Judge:
        # Without an intercept, a direction is still judged as a difference, not as a distance from zero.
        first = len(self.evidence.quantities) - self.design.width
        first *= self.model.quantities is not self.design.to_raw
        return Judge(self.evidence, self.covariance, self.subjects, {j: first + j for j in self.directed})

    @cached_property
    def half_widths(self) -> Array:
        """Of each raw coefficient's interval, as its claim is judged."""
        return self.evidence.half_widths[: self.design.width]

    @cached_property
    def solos(self) -> Solos:
        return fit_solos(self.model)

    @cached_property
    def spreads(self) -> Array:
        return self.model.inputs.spreads(self.design.to_working)

    @cached_property
    def kinds(self) -> list[TermKind]:
        return ["flag" if self._is_flag(term) else term.kind for term in self.design.terms]

    def _is_flag(self, term: DesignTerm) -> bool:
        """Values from 0 to 1 reach a variance of mean × (1 − mean) only if each is 0 or 1."""
        coded, scales, summary = self.design.columns[term.columns[0]], self.design.scales, self.model.inputs
        if term.kind != "number" or list(coded.powers.values()) != [1] or coded.multiple != 1:
            return False
        (atom,) = coded.powers
        mean, variance = (
            scales.mean(atom),
            np.square(summary.columns[1:, term.columns[0]]).sum() / summary.mass,
        )
        return scales.limits(atom) == (0, 1) and bool(np.isclose(variance, mean * (1 - mean), 1e-9, 0))

    def r_squared(self, deviance: float, rank: int) -> tuple[float, float]:
        """R² and its adjusted form; for a GLM, those of the deviance."""
        count, unexplained = self.model.rows.observations, np.float64(deviance) / self.model.null_deviance
        adjusted = (
            1 - unexplained * (count - self.design.centred) / (count - rank) if count > rank else np.nan
        )
        return 1 - unexplained, adjusted

    def names(self, terms: Sequence[int]) -> tuple[str, ...]:
        return tuple(self.design.terms[t].name for t in terms)
