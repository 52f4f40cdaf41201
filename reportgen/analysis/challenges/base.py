"""What a challenge is given, and what it gives back."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from reportgen.analysis.evidence import FitEvidence
from reportgen.analysis.subjects import Subject
from reportgen.engine.algebra.arrays import Array, where_defined
from reportgen.engine.algebra.distributions import critical, f_tail
from reportgen.engine.algebra.inference import Estimates, JointTest
from reportgen.engine.algebra.uncertainty import Alternative, Uncertainty
from reportgen.engine.model import FittedModel, Unavailable
from reportgen.engine.results import RowDiagnostics
from reportgen.engine.structure import Grouping, Structure
from reportgen.inputs.request import Covariance
from reportgen.record.claims import ChallengeSummary
from reportgen.record.names import Names
from reportgen.record.second_sample import NewEstimate

HAUSMAN_SHARE = 0.9  # Of the fit's variance. What is left keeps a refit that changes little from counting.


@dataclass(frozen=True, eq=False)
class Question:
    """What a claim asks of a fit: about one quantity or, with a `test`, about some columns together."""

    terms: tuple[int, ...]
    white: Array  # The quantity, or the test's hypothesis, in whitened coordinates.
    line: int = -1  # A quantity's place among the fit's estimates.
    test: JointTest | None = None
    subject: Subject | None = None  # The automatic claim that it is, or whose quantity it shares.
    weights: Mapping[int, float] = field(default_factory=dict)  # Of a quantity, by raw column.
    signed: bool = False  # A test of one column, which fails if the estimate's sign turns.


@dataclass(frozen=True)
class Circumstances:
    """What is known of the rows and the model's history, beyond the fit."""

    covariance: Covariance
    names: Names  # What readers call the columns.
    groups: str | None = None  # The column whose levels are left out in turn.
    structure: Structure = field(default_factory=Structure)
    rows_are_counts: bool = False  # Under frequency weights.
    candidates: int = 0  # How many inputs were searched to reach the model.
    # The coefficients that were handed over and are not the refit's, by raw column.
    handed_over: Mapping[int, float] = field(default_factory=dict)
    refitted: FittedModel | None = None  # The same model on a second sample.


@dataclass(frozen=True)
class Case:
    """A fit on trial."""

    model: FittedModel
    evidence: FitEvidence
    circumstances: Circumstances
    # The factor by which earlier challenges found each question's error to be wider than the classical one.
    widening: Mapping[Question, float] = field(default_factory=dict)

    @property
    def estimates(self) -> Estimates:
        return self.evidence.estimates

    def name(self, label: str) -> str:
        """A column or a term as the report's readers know it."""
        return self.circumstances.names.of(label)

    @property
    def diagnostics(self) -> RowDiagnostics:
        if self.evidence.diagnostics is None:
            raise Unavailable
        return self.evidence.diagnostics


@dataclass(frozen=True)
class Telling:
    """How a report tells of one trial."""

    condition: str = ""  # It opens "…, the claim no longer holds". With none, the finding says it all.
    mend: str = ""  # What to do if the claim fails it.
    finding: str = ""  # What the challenge found in the data or, if it was skipped, what went unexamined.


@dataclass(frozen=True)
class Trial:
    """One result for one question: an interval, or a p-value. With neither, nothing was left to estimate it.

    For a quantity, a p-value is that of its sign, and bears only on claims that imply a sign.
    """

    question: Question
    telling: Telling = field(default_factory=Telling)
    low: float = np.nan
    high: float = np.nan
    p_value: float | None = None
    skipped: str | None = None  # Why the challenge does not apply, as a code.
    row: int | None = None
    tests: int | None = None
    units: Grouping | None = None  # The found units that it allowed for.
    new_sample: NewEstimate | None = None
    widening: float = 1.0  # If rows move together: the factor on the classical error, for later challenges.


@dataclass(frozen=True)
class Challenge:
    """`trials` may give any number of results for each question, and the claim must survive them all."""

    summary: ChallengeSummary
    trials: Callable[[Case, Sequence[Question]], Iterable[Trial]]


def trials_under(
    case: Case, alternative: Alternative, questions: Iterable[Question], telling: Telling
) -> list[Trial]:
    """Each question's interval or Wald test, with other coefficients or another covariance."""
    estimates, uncertainty = case.estimates, alternative.uncertainty
    shift = np.zeros(estimates.fit.rank) if alternative.shift is None else alternative.shift
    quantities, trials = [], []
    for question in questions:
        if question.test:
            trials.append(Trial(question, telling, p_value=_wald_p(estimates, alternative, shift, question)))
        elif alternative.loses(question.white):
            trials.append(Trial(question, telling))
        else:
            quantities.append(question)
    if quantities:
        lines = [question.line for question in quantities]
        white = estimates.white[lines]
        centres = estimates.values[lines] + white @ shift
        # No variance at all (a group's own dummy, say) leaves nothing to doubt.
        halves = where_defined(
            np.nan_to_num(uncertainty.half_widths(white, estimates.confidence)), uncertainty.scale
        )
        for question, centre, half in zip(quantities, centres, halves, strict=True):
            trials.append(Trial(question, telling, centre - half, centre + half))
    return trials


def trial_of_refit(case: Case, refit: Alternative, question: Question, telling: Telling) -> Trial:
    """The trial under a refit that has classical errors.

    They are widened as much as the claim's own are, or as dependence among the rows calls for.
    Otherwise a claim with two faults could pass each challenge through the other fault.
    """
    own = case.estimates.errors.for_claims
    factor = max(widening_of(case, own, question), case.widening.get(question, 1.0))
    uncertainty = replace(refit.uncertainty, df=min(refit.uncertainty.df, own.df_of_all(question.white)))
    return trial_widened(case, replace(refit, uncertainty=uncertainty), question, telling, factor)


def robust_trial_of_refit(case: Case, refit: Alternative, question: Question, telling: Telling) -> Trial:
    """The same, widened at least as much as HC3 errors widen the claim's own."""
    factor = max(widening_of(case, case.diagnostics.hc3, question), case.widening.get(question, 1.0))
    return trial_of_refit(replace(case, widening={question: factor}), refit, question, telling)


def keeps_sign(case: Case, trial: Trial) -> bool:
    """Whether the trial is significant, in the direction of the claim's estimate."""
    if trial.question.test:
        return trial.p_value is not None and trial.p_value < 1 - case.estimates.confidence
    value = case.estimates.values[trial.question.line]
    return bool(trial.low * value > 0 and trial.high * value > 0)


def trial_widened(
    case: Case, refit: Alternative, question: Question, telling: Telling, factor: float
) -> Trial:
    """The trial under a refit whose standard errors are multiplied by `factor`."""
    uncertainty = refit.uncertainty
    matrix = None if uncertainty.matrix is None else uncertainty.matrix * factor**2
    widened = Uncertainty(uncertainty.scale * factor**2, uncertainty.df, matrix)
    (trial,) = trials_under(case, replace(refit, uncertainty=widened), [question], telling)
    return trial


def widening_of(case: Case, uncertainty: Uncertainty, question: Question) -> float:
    """How many times the classical standard error this covariance gives, on average over a test's columns."""
    classical = case.estimates.errors.for_claims.scale * np.square(question.white).sum()
    return float(np.sqrt(np.trace(uncertainty.covariance(question.white)) / classical))


def hausman(refit: Alternative, question: Question) -> float:
    """How far a refit that uses less of the evidence moves the question, in standard errors of that move.

    If the model is right, the move's variance is the refit's less the fit's (Hausman, 1978). For several
    columns, the answer is the z that has the same tail area as their χ².
    """
    assert refit.shift is not None
    white, uncertainty = question.white, refit.uncertainty
    move = white @ refit.shift
    of_move = uncertainty.covariance(white) - HAUSMAN_SHARE * uncertainty.scale * white @ white.T
    squares = move @ np.linalg.lstsq(of_move, move)[0] if np.isfinite(of_move).all() else np.nan
    return critical(1 - float(f_tail(squares / len(move), len(move), np.inf)), np.inf)


def _wald_p(estimates: Estimates, alternative: Alternative, shift: Array, question: Question) -> float | None:
    uncertainty, tested = alternative.uncertainty, alternative.still_testable(question.white)
    if not len(tested) or np.isnan(uncertainty.scale):
        return None
    statistic, count = uncertainty.wald(tested, estimates.fit.effects + shift)
    if not count:
        return 0.0
    if question.signed and (tested @ estimates.fit.effects) @ (tested @ (estimates.fit.effects + shift)) < 0:
        return 1.0
    df = uncertainty.df_of_all(tested)
    if alternative.from_groups:  # Hotelling's T², which for one column is t on groups − 1.
        statistic, df = statistic * (df - count + 1) / df, df - count + 1
    return float(f_tail(statistic, count, df))
