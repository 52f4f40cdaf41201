"""Claims that await a verdict. They are judged together, so that they share each challenge's passes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from reportgen.analysis.challenges import run_challenges
from reportgen.analysis.challenges.base import Case, Question
from reportgen.analysis.claims.verdicts import Region, needs_challenging, rule
from reportgen.engine.structure import Grouping
from reportgen.record.base import Verdict
from reportgen.record.claims import Claim


@dataclass(frozen=True)
class PendingClaim:
    claim: Claim  # Its verdict is a placeholder, and its cause is the one to give if it is not established.
    question: Question
    region: Region | None = None


class Docket:
    """Judges claims, and keeps count of the units that they were tried on."""

    def __init__(self) -> None:
        self.units: Counter[Grouping] = Counter()

    def judge(self, case: Case, pending: Sequence[PendingClaim]) -> list[Claim]:
        questions = [each.question for each in pending if needs_challenging(case.estimates, each.question)]
        trials = run_challenges(case, questions)
        claims = []
        for each in pending:
            own = trials.get(each.question, {})
            every = [trial for some in own.values() for trial in some]
            self.units.update(trial.units for trial in every if trial.units is not None)
            ruling = rule(case, each.question, own, each.region, str(each.claim.cause))
            new_sample = next((trial.new_sample for trial in every if trial.new_sample), None)
            claim = replace(each.claim, **vars(ruling), new_sample=new_sample)
            if claim.verdict is Verdict.UNCHALLENGED and not case.model.has_rows:
                claim = replace(claim, cause="no_rows")
            claims.append(claim)
        return claims
