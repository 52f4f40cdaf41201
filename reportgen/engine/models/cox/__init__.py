"""Cox's proportional-hazards model, with strata, late entry and weights."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from reportgen.engine.algebra.arrays import Array, Indices, Mask, tie_proof
from reportgen.engine.design.atoms import call, indicator
from reportgen.engine.design.evaluation import Vectorised, all_values, measure
from reportgen.engine.design.transforms import with_constants
from reportgen.engine.model import FitStatistics
from reportgen.engine.models.base import ModelOptions, level_codes
from reportgen.engine.models.cox.partial_likelihood import PartialLikelihood, RiskSets, rounding_of
from reportgen.engine.models.profiled import ProfiledModel, drifting_terms
from reportgen.engine.models.profiled.fits import row_columns
from reportgen.engine.problem import Outcome, Problem
from reportgen.engine.rows.sweep import Rows
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.expressions import Expression, quoted
from reportgen.inputs.formula.terms import FollowUp, Formula
from reportgen.phrases import agree, counted, listed
from reportgen.record.base import Scale
from reportgen.record.model import Parameter, Remark

# Harrell's concordance: how often, of two rows at risk together, the one with the event has more risk.

MOST_RANKS = 4_096  # With more, neighbouring predictors count as tied, which changes no fourth decimal.


def concordance(sets: RiskSets, mass: Array, predictor: Array) -> float:
    """Equal predictors count half, and two events at one time are no pair. NaN if there is no pair."""
    distinct, ranks = np.unique(tie_proof(predictor), return_inverse=True)
    if len(distinct) > MOST_RANKS:
        ranks = ranks * MOST_RANKS // len(distinct)
    # Going back in time, a row joins the risk set at its exit and leaves at its entry. Each event asks about
    # the set as it is just then.
    late, events = np.flatnonzero(sets.entry), sets.events
    places = np.concatenate([2 * (sets.exit - sets.event), 2 * sets.entry[late], 2 * sets.exit[events] - 1])
    order = np.argsort(-places, kind="stable")
    joining = np.concatenate([mass, -mass[late], np.zeros(len(events))])[order]
    asking = np.concatenate([np.zeros(len(mass) + len(late)), mass[events]])[order]
    pairs = asking @ np.cumsum(joining)
    below, equal = _earlier_pairs(np.concatenate([ranks, ranks[late], ranks[events]])[order], joining, asking)
    return float((below + equal / 2) / pairs) if pairs > 0 else np.nan


def _earlier_pairs(ranks: Indices, joining: Array, asking: Array) -> tuple[float, float]:
    """Σ asking[i]·joining[j] over j before i: where rank j is below rank i, and where it is equal.

    The lower of two ranks has a 0 at the highest bit in which they differ, so each bit takes one pass.
    """
    below = 0.0
    for bit in reversed(range(int(ranks.max()).bit_length())):
        is_one = (ranks >> bit) & 1
        below += float((asking * is_one) @ _running_within(ranks >> (bit + 1), joining * (1 - is_one)))
        order = np.argsort(is_one.astype(bool), kind="stable")  # Ranks that still agree stay together.
        ranks, joining, asking = ranks[order], joining[order], asking[order]
    return below, float(asking @ _running_within(ranks, joining))


def _running_within(runs: Indices, values: Array) -> Array:
    """The cumulative sum, started afresh in each run of equal codes."""
    running, starts = np.cumsum(values), np.flatnonzero(np.diff(runs, prepend=-1))
    return running - np.repeat((running - values)[starts], np.diff(starts, append=len(runs)))


# Reads Surv(start, stop, event), and refuses what is no survival data.

# Text says which level is the event only if it is in these words. Sorting would put "deceased" first.
EVENT_WORDS = frozenset({"1", "yes", "y", "true", "event", "dead", "died", "death", "deceased", "failed"})
CENSORED_WORDS = frozenset({"0", "no", "n", "false", "censored", "alive", "living", "survived", "no event"})


def read_times(follow_up: FollowUp, rows: Rows, numbers: Indices) -> tuple[Array | None, Array]:
    """Each row's start, if rows have one, and its stop."""
    values = _finite_values(follow_up.times, rows)
    stop, name = values[-1], follow_up.stop.name()
    if follow_up.start is None:
        if (stop < 0).any():
            at = (stop < 0).argmax()
            raise ReportgenError(
                f"The time '{name}' is {stop[at]:g} in row {numbers[at]:,}, and a survival time is never"
                " negative. Correct the value, or leave it empty."
            )
        return None, stop
    start = values[0]
    empty = stop - start <= rounding_of(stop)
    if empty.any():
        at = empty.argmax()
        raise ReportgenError(
            f"Row {numbers[at]:,} stops at {stop[at]:g} ('{name}'), which is not after its start at"
            f" {start[at]:g} ('{follow_up.start.name()}'). Correct such rows ({empty.sum():,}), or leave"
            " their times empty. The order is Surv(start, stop, event)."
        )
    return start, stop


def event_level(event: Expression, rows: Rows) -> str | None:
    """The value that marks an event, unless that is 1. As in R, it is 2 among 1 and 2."""
    if _is_text(event, rows):
        return _event_among(event.name(), rows.levels(event.name()))
    (values,) = _finite_values((event,), rows)
    return "2" if values.min() == 1 and values.max() == 2 else None


def event_indicator(event: Expression, level: str | None, rows: Rows) -> Expression:
    """1 in the rows that end in an event."""
    return (
        indicator(event.name(), level or "") if _is_text(event, rows) else call("==", event, int(level or 1))
    )


def read_events(event: Expression, level: str | None, rows: Rows, numbers: Indices) -> Mask:
    """Which rows end in an event. `level` is that of the audited rows, which a second sample must follow."""
    name = event.name()
    if _is_text(event, rows):
        happened = all_values([indicator(name, level)], rows)[0] == 1 if level else np.zeros(0, dtype=bool)
    else:
        (values,), code = _finite_values((event,), rows), int(level or 1)
        wrong = ~np.isin(values, (code - 1, code))
        if wrong.any():
            at = wrong.argmax()
            raise ReportgenError(
                f"The event '{name}' is {values[at]:g} in row {numbers[at]:,}, where {code} (an event) or"
                f" {code - 1} (censored) belongs. The order is Surv(time, event). To count one code as the"
                f" event and the others as censored, write Surv(time, {event.code()} == {values.max():g})."
            )
        happened = values == code
    if not happened.any():
        raise ReportgenError(
            f"No audited row has an event: '{name}' marks every one as censored, so there is nothing to fit."
            " Check its coding, and the rows that were dropped."
        )
    return happened


def _is_text(event: Expression, rows: Rows) -> bool:
    return event.operation == "column" and rows.columns[event.name()].kind == "category"


def _event_among(name: str, levels: tuple[str, ...]) -> str | None:
    """None if the only level says that its rows are censored."""
    events = [level for level in levels if level.casefold() not in CENSORED_WORDS]
    if not events:
        return None
    if len(events) == 1 and (len(levels) == 2 or events[0].casefold() in EVENT_WORDS):
        return events[0]
    named = [level for level in levels if level.casefold() in EVENT_WORDS]
    example = (named or events)[-1][:60]
    raise ReportgenError(
        f"The event '{name}' holds text that does not say which rows had the event and which were censored."
        f" Name the event, as in Surv(time, {quoted(name)} == '{example}')."
    )


def _finite_values(expressions: tuple[Expression, ...], rows: Rows) -> Array:
    ready = [with_constants(each, rows) for each in expressions]
    rows.sweep(partial(measure, Vectorised(ready)), "Checking values", len(ready))
    return all_values(ready, rows)


# Cox's proportional-hazards model, with strata, late entry and weights.

TIES = ("efron", "breslow")  # The default comes first.
MOST_EVENTS = 20_000_000  # Under frequency weights. Efron's rule takes a term for each.
FEWEST_EVENTS_A_COEFFICIENT = 5  # With fewer, intervals are unreliable (Vittinghoff and McCulloch, 2007).


class Cox(ProfiledModel):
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
        coefficients = self.design_qr.rank - 1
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
