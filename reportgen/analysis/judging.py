"""The verdict on each claim about one fit."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, get_args

import numpy as np

from reportgen.analysis.challenges import Challenger, Region, Trial, benjamini_hochberg
from reportgen.analysis.questions import Subject
from reportgen.engine.algebra.distributions import f_tail
from reportgen.engine.evidence import Evidence, JointTest
from reportgen.inputs.request import Covariance
from reportgen.record.base import Verdict
from reportgen.record.claims import Cause, Challenge, ChallengeName
from reportgen.record.model import Unidentified

Ruling = dict[str, Any]  # The fields of a claim that the evidence decides.


class Judge:
    """`lines` gives each directed subject's place among the evidence's quantities."""

    def __init__(
        self,
        evidence: Evidence,
        covariance: Covariance,
        subjects: Sequence[Subject],
        lines: Mapping[int, int],
    ) -> None:
        self._evidence, self._lines = evidence, lines
        self._challenger = Challenger(evidence, covariance)
        self._alpha = 1 - evidence.confidence
        self._geometry = evidence.model.geometry_like(evidence.fit)
        joint = [subject for subject in subjects if subject.column is None]
        self._tests: dict[Subject, JointTest] = dict(zip(joint, evidence.tests, strict=True))
        self._p_values = f_tail(
            (evidence.estimates / evidence.standard_errors) ** 2, 1, evidence.claim_errors.df
        )
        p_values = np.array(
            [
                self._tests[s].p_value if s.column is None else self._p_values[lines[s.column]]
                for s in subjects
            ]
        )
        self._adjusted = dict(zip(subjects, benjamini_hochberg(p_values).tolist(), strict=True))
        self._family_size = int(np.isfinite(p_values).sum())

    def automatic(self, subject: Subject, doubt: Cause) -> Ruling:
        """`doubt` is the cause to give if the interval or the test settles nothing."""
        if subject.column is None:
            return self._joint(subject, doubt)
        inputs = self._evidence.model.design.terms[subject.terms[0]].inputs
        return self.quantity(self._lines[subject.column], None, inputs, doubt, subject)

    def unidentified(self, k: int) -> Unidentified | None:
        if np.isfinite(self._evidence.estimates[k]):
            return None
        return (
            "separation"
            if self._geometry.determines(self._evidence.quantities[[k]])[0]
            else "exact_dependency"
        )

    def quantity(
        self, k: int, region: Region | None, inputs: Sequence[str], doubt: Cause, same_as: Subject | None
    ) -> Ruling:
        """With no region, the claim is the estimate's sign. `same_as` is this quantity's automatic claim."""
        evidence = self._evidence
        if cause := self.unidentified(k):
            return _ruling(Verdict.NOT_IDENTIFIABLE, cause)
        estimate, half = evidence.estimates[k], evidence.half_widths[k]
        low, high = estimate - half, estimate + half
        figures = {"estimate": estimate, "se": evidence.standard_errors[k], "ci_low": low, "ci_high": high}
        if np.isnan(half):
            return (
                _ruling(Verdict.NOT_ESTABLISHED, doubt if evidence.has_intervals else "perfect_fit") | figures
            )
        trials = self._challenger.trials(k, inputs)
        many_tests = self._many_tests(same_as) if same_as else None
        figures |= {"p_value": self._p_values[k]} | _safe_range(low, high, trials, many_tests)
        claimed = region or (Region(above=0.0) if estimate > 0 else Region(below=0.0))
        sides = (claimed, Region(below=claimed.above), Region(above=claimed.below))
        if (target := next((side for side in sides if side.holds(low, high)), None)) is None:
            return _ruling(Verdict.NOT_ESTABLISHED, doubt) | figures

        closest_last = sorted(trials, key=lambda trial: -trial.margin(target))
        challenges = _one_each(trial.against(target) for trial in closest_last)
        if many_tests and not target.holds(0.0, 0.0):  # Whatever implies a sign is as weak as the sign.
            challenges.append(many_tests)
        ruling = _challenged(challenges)
        if target is not claimed:
            firm = ruling["verdict"] is Verdict.SUPPORTED
            ruling |= _ruling(Verdict.CONTRADICTED, None) if firm else _ruling(Verdict.NOT_ESTABLISHED, doubt)
        return ruling | figures

    def _joint(self, subject: Subject, doubt: Cause) -> Ruling:
        test = self._tests[subject]
        tested = len(test.sub_model.hypothesis)
        # What separation leaves of an input can still show that it matters, but never that it may not.
        separated = tested < test.sub_model.rank_lost
        if not tested or (separated and not test.p_value < self._alpha):
            return _ruling(Verdict.NOT_IDENTIFIABLE, "separation" if separated else "exact_dependency") | {
                "joint_df": 0
            }
        figures = {"p_value": test.p_value, "joint_df": tested}
        if not test.p_value < self._alpha:
            return (
                _ruling(Verdict.NOT_ESTABLISHED, doubt if self._evidence.has_intervals else "perfect_fit")
                | figures
            )
        terms = self._evidence.model.design.terms
        inputs = [name for t in subject.terms for name in terms[t].inputs]
        weakest_last = sorted(
            self._challenger.joint(test, inputs), key=lambda each: (not each.held, each.p_value or 0.0)
        )
        return _challenged([*_one_each(weakest_last), self._many_tests(subject)]) | figures

    def _many_tests(self, subject: Subject) -> Challenge:
        if self._family_size < 2:
            return Challenge("many_tests", None, "single_test")
        adjusted = self._adjusted[subject]
        return Challenge("many_tests", adjusted < self._alpha, p_value=adjusted, tests=self._family_size)


def _ruling(verdict: Verdict, cause: Cause | None) -> Ruling:
    return {"verdict": verdict, "cause": cause}


def _one_each(results: Iterable[Challenge]) -> list[Challenge]:
    """The last result of each challenge, in the order in which challenges are applied."""
    last = {result.name: result for result in results}
    return [last[name] for name in get_args(ChallengeName) if name in last]


def _challenged(challenges: Sequence[Challenge]) -> Ruling:
    broken = next((challenge.name for challenge in challenges if challenge.held is False), None)
    return _ruling(Verdict.FRAGILE if broken else Verdict.SUPPORTED, broken) | {
        "challenges": tuple(challenges)
    }


def _safe_range(low: float, high: float, trials: Sequence[Trial], many_tests: Challenge | None) -> Ruling:
    """The hull of all the intervals. An end that would imply a sign which many tests break is left open."""
    ends = np.array([(low, high), *((trial.low, trial.high) for trial in trials if not trial.skipped)])
    low, high = ends[:, 0].min(), ends[:, 1].max()
    no_sign = many_tests is not None and many_tests.held is False
    return {
        "safe_low": None if no_sign and low >= 0 else low,
        "safe_high": None if no_sign and high <= 0 else high,
    }
