"""Cox's proportional-hazards model, with strata, late entry and weights."""

from collections.abc import Iterator

import numpy as np

from reportgen.engine.kinds.base import ModelOptions
from reportgen.engine.kinds.cox.concordance import concordance
from reportgen.engine.kinds.cox.follow_up import event_level, read_events, read_times
from reportgen.engine.kinds.cox.partial_likelihood import PartialLikelihood
from reportgen.engine.kinds.cox.risk_sets import RiskSets
from reportgen.engine.kinds.groups import level_codes
from reportgen.engine.kinds.profiled import ProfiledKind
from reportgen.engine.kinds.profiled.held import row_columns
from reportgen.engine.kinds.profiled.remarks import drifting_terms
from reportgen.engine.problem import Outcome, Problem
from reportgen.engine.results import FitStatistics
from reportgen.engine.rows.sweep import Rows
from reportgen.errors import ReportgenError
from reportgen.inputs.terms import Formula
from reportgen.phrases import agree, counted, listed
from reportgen.record.model import Parameter, Remark
from reportgen.record.scale import Scale

TIES = ("efron", "breslow")  # The default comes first.
MOST_EVENTS = 20_000_000  # Under frequency weights. Efron's rule takes a term for each.
FEWEST_EVENTS_A_COEFFICIENT = 5  # With fewer, intervals are unreliable (Vittinghoff and McCulloch, 2007).


class Cox(ProfiledKind):
    """The hazard of a row is its stratum's baseline hazard times e^η."""

    families = ("cox",)
    special_parts = frozenset({"follow_up", "strata"})
    own_options = ("ties",)
    name = "a Cox model"
    counts_clusters = False  # As in R's coxph.
    scale = Scale(
        model="Cox proportional hazards",
        distribution="Cox",
        link="log",
        name="log-hazard",
        ratio="hazard ratio",
        response="hazard",
        collapsible=False,
        timed=True,
        fit_measure="likelihood-ratio R²",
    )
    why_no_convergence = (
        "Look for an input that gives away the order of the events, such as one that is known only when"
        " follow-up ends, and for extreme values."
    )
    drift_finding = "The hazard ratio changes with time, so the model gives only its average."
    drift_mend = "Report the hazard ratio for early and late follow-up separately."

    @classmethod
    def accepts(cls, formula: Formula, options: ModelOptions) -> bool:
        """Surv() needs no --family."""
        unstated = options.family == ModelOptions().family
        return options.family in cls.families or (unstated and formula.follow_up is not None)

    @classmethod
    def read_outcome(cls, formula: Formula, rows: Rows, options: ModelOptions) -> Outcome:
        if formula.follow_up is None:
            raise ReportgenError(
                "A Cox model needs each row's time and event. Write its formula as Surv(time, event) ~ ..."
            )
        if options.link not in (None, cls.scale.link):
            raise ReportgenError(f"A Cox model has no {options.link} link. Leave out --link.")
        if options.ties not in (None, *TIES):
            raise ReportgenError(f"--ties cannot be '{options.ties}'. Use {' or '.join(TIES)}.")
        time = rows.request.time_key and rows.request.name(rows.request.time_key)
        if time in formula.follow_up.stop.columns():
            raise ReportgenError(
                f"--time names the calendar time at which rows begin, and '{time}' is when their follow-up"
                " ends. Leave --time out, or name the date of entry."
            )
        cls.check_errors(options)
        cls.check_size(rows, len(formula.terms))
        assert formula.outcome is not None
        return Outcome(None, event_level(formula.outcome, rows), absorbs_intercept=True)

    def __init__(self, problem: Problem, options: ModelOptions) -> None:
        formula, rows = problem.design.formula, problem.rows
        assert formula.follow_up and formula.outcome
        numbers, weight, count = row_columns(rows)
        self.event = problem.outcome.event
        event = read_events(formula.outcome, self.event, rows, numbers)
        self._events = round(count[event].sum())
        if self._events > MOST_EVENTS:
            raise ReportgenError(
                f"The frequency weights add up to {self._events:,} events, and the limit is {MOST_EVENTS:,}."
                " Give them as --weights."
            )
        strata = level_codes(rows, formula.strata.columns) if formula.strata else None
        sets = RiskSets.of(*read_times(formula.follow_up, rows, numbers), event, strata)
        self._likelihood = PartialLikelihood(sets, weight, count, efron=options.ties != "breslow")
        super().__init__(problem, options, self._likelihood, numbers, strata)
        self.statistics = FitStatistics(
            deviance=self.full.deviance,
            null_deviance=self.null_deviance,
            parameters=tuple(self._parameters()),
            remarks=tuple(self._remarks()),
        )

    def r_squared(self, deviance: float, rank: int) -> tuple[float, float]:
        """1 − exp(−G/events) for the likelihood ratio G (O'Quigley, Xu and Stare, 2005).

        The adjusted one takes from G what each coefficient adds by chance, which is 1. Counting events, and
        not rows, makes both the same however follow-up is split into rows.
        """
        gain = (self.null_deviance - deviance) / self._event_weight
        return -np.expm1(-gain / self._events), -np.expm1(-(gain - (rank - 1)) / self._events)

    @property
    def _event_weight(self) -> float:
        return float(self._likelihood.event_mass.sum()) / self._events

    @property
    def deviance_per_r_squared(self) -> float:
        unexplained = 1 - self.r_squared(self.full.deviance, 1)[0]
        return self._events * self._event_weight / unexplained

    def aic(self, deviance: float, rank: int) -> float:
        return deviance + 2 * (rank - 1)

    def _parameters(self) -> Iterator[Parameter]:
        likelihood = self._likelihood
        rule = "Efron’s" if likelihood.efron else "Breslow’s"
        meaning = f"The other rows are censored. Ties follow {rule} rule."
        yield Parameter("Events", self._events, meaning, headline=True)
        predictor = self.held.sample.predictor(self.held.to_held @ self.full.coefficients)
        yield Parameter(
            "Concordance",
            concordance(likelihood.sets, likelihood.mass, predictor),
            "How often, of two rows at risk, the model gives more risk to the one whose event comes first."
            " Chance gives 0.5.",
        )

    def _remarks(self) -> Iterator[Remark]:
        strata = self.design.formula.strata
        if strata:
            yield Remark(
                f"Each level of {strata.label} has its own baseline hazard, so rows are compared, and"
                " overlap is measured, only within a level."
            )
        terms = drifting_terms(self)
        if terms == []:
            yield Remark("No hazard ratio plainly changes with time, by Schoenfeld’s test.")
        if terms:
            ratios = agree(len(terms), "hazard ratio of {} changes", "hazard ratios of {} change")
            yield Remark(
                f"The {ratios.format(listed(terms, 4))} with time (Schoenfeld’s test), so hazards are not"
                " proportional. The model gives only the average over this follow-up.",
                f"Quote any hazard ratio of {listed(terms, 4, 'or')} as an average, or fit early and late"
                " follow-up separately.",
                challenge="changing_effect",
            )
        coefficients = self.geometry.rank - 1
        if self._events < FEWEST_EVENTS_A_COEFFICIENT * coefficients:
            yield Remark(
                f"The model has {counted(self._events, 'event')} for {counted(coefficients, 'coefficient')}."
                " With so few, hazard ratios tend to be exaggerated.",
                f"Use fewer inputs, with at least {FEWEST_EVENTS_A_COEFFICIENT} events for each coefficient.",
            )
        outcome = self.design.formula.outcome
        if outcome and outcome.operation == "column" and not self.event and "censor" in outcome.text.lower():
            yield Remark(
                f"Rows where {outcome.text} is 1 count as events, although its name speaks of censoring.",
                f"If 1 marks the censored rows, give the event as {outcome.code()} == 0.",
            )
