"""Compares a report of today's method with the same audit computed again. All of it must agree."""

from reportgen.archive.data_changes import data_changes, is_resorted, same_named_columns
from reportgen.archive.pairing import pair_claims, topic_of
from reportgen.archive.result import Verification
from reportgen.archive.tolerance import FigureComparer, Mismatch, figure_lines
from reportgen.record import Record
from reportgen.record.claims import Claim

# How the data were read and the report dressed. A copy saved another way may differ in these.
_NOT_FINDINGS = ("method_version", "options", "presentation", "provenance", "reported", "data")
# The parts of a record, and of a claim, that are compared value by value.
FINDINGS = tuple(field for field in Record.__struct_fields__ if field not in (*_NOT_FINDINGS, "claims"))
CLAIM_FINDINGS = tuple(field for field in Claim.__struct_fields__ if field not in ("verdict", "text"))


def compare_same_method(stored: Record, fresh: Record) -> Verification:
    """The differences in the data, then in the verdicts, then in the figures."""
    changes = data_changes(stored, fresh)
    mismatches = finding_mismatches(stored, fresh)
    differences = [*changes, *_verdict_differences(stored, fresh)]
    if not is_resorted(stored, fresh):
        differences += figure_lines(mismatches)
    elif same_named_columns(stored, fresh):  # Under --time the hash is of the sorted rows.
        differences.append(
            "Data: the row numbers differ, as they do when a file's rows are in another order."
        )
        differences += figure_lines(mismatches)
    return Verification(tuple(differences), compared=("the data's hash, the verdicts and the figures",))


def finding_mismatches(stored: Record, fresh: Record) -> list[Mismatch]:
    """Every value that differs, but for the claims' verdicts and text."""
    comparer = FigureComparer(fresh)
    found = []
    for part in FINDINGS:
        found += comparer.mismatches(part, getattr(stored, part), getattr(fresh, part))
    pairs, _ = pair_claims(stored, fresh)
    for pair in pairs:
        if pair.fresh is not None:
            found += comparer.field_mismatches(pair.number, pair.stored, pair.fresh, CLAIM_FINDINGS)
    return found


def _verdict_differences(stored: Record, fresh: Record) -> list[str]:
    pairs, left_over = pair_claims(stored, fresh)
    lines = []
    for pair in pairs:
        if pair.fresh is None:
            lines.append(f"Verdict: {pair.number} ({pair.stored.text}) is not a claim that the data give.")
        elif pair.stored.verdict != pair.fresh.verdict:
            lines.append(
                f"Verdict: {pair.number} ({pair.fresh.text}) is {pair.stored.verdict} in the report, and"
                f" {pair.fresh.verdict} from the data."
            )
    for claim in left_over:
        lines.append(
            f"Verdict: the report lacks a claim ({claim.text}) that is {claim.verdict} from the data."
        )
    order = [topic_of(pair.stored) for pair in pairs]
    if not lines and order != [topic_of(claim) for claim in fresh.claims]:
        lines.append("Verdict: the report has its claims in another order than the data give.")
    return lines
