"""Compares a report that had new data with an audit that was not given them again."""

from msgspec.structs import replace

from reportgen.archive.data_changes import data_changes
from reportgen.archive.result import Verification
from reportgen.archive.same_method import compare_same_method
from reportgen.record import Record
from reportgen.record.second_sample import PopulationShift


def compare_without_new_data(stored: Record, fresh: Record) -> Verification:
    """All that the new data had no part in. If they could change a verdict, that is only the hash."""
    if any(claim.new_sample and claim.new_sample.differs for claim in stored.claims):
        return Verification(
            tuple(data_changes(stored, fresh)),
            not_compared=("the figures and verdicts, some of which rest on the new data.",),
            compared=("the data's hash",),
        )
    claims = [
        replace(
            claim,
            new_sample=None,
            challenges=tuple(each for each in claim.challenges if each.name != "new_sample"),
        )
        for claim in stored.claims
    ]
    checks = {name: check for name, check in stored.checks.items() if not isinstance(check, PopulationShift)}
    return compare_same_method(
        replace(stored, claims=tuple(claims), checks=checks, decision=fresh.decision), fresh
    )
