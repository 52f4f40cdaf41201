"""Whether the model's owner can go ahead. It follows from the verdicts, and needs only the record."""

from collections.abc import Sequence

from msgspec.structs import replace

from reportgen.record import Record
from reportgen.record.base import Verdict
from reportgen.record.checks import ExactDependency
from reportgen.record.claims import Claim
from reportgen.record.decision import Readiness
from reportgen.record.reproduction import Reproduction

_REFUSED = (Verdict.CONTRADICTED, Verdict.NOT_IDENTIFIABLE)


def with_decision(record: Record) -> Record:
    """The record with the decision that its findings call for."""
    return replace(record, decision=decide(record))


def decide(record: Record) -> Readiness:
    """The decision rests on the author's claims or, if there are none, on the automatic ones."""
    if record.fit is None:
        return _for_screen(record)
    stated = [claim for claim in record.claims if claim.kind == "stated"]
    if record.fails(Reproduction) or record.fit.perfect or record.structure.holds_follow_up:
        return Readiness.NOT_READY
    if any(claim.verdict in _REFUSED for claim in stated):
        return Readiness.NOT_READY
    if record.options.purpose == "prediction":
        return _for_prediction(record, stated)
    deciding = {claim.coefficient for claim in stated or record.claims}
    is_reversed = any(each.coefficient in deciding for each in record.data.reversals)
    if _new_rows_differ(record) or record.model.no_rows or is_reversed:
        return Readiness.CONDITIONS
    if stated:
        return Readiness.READY if _all_supported(stated) else Readiness.CONDITIONS
    return _for_automatic([claim for claim in record.claims if claim.kind != "prediction"])


def _for_screen(record: Record) -> Readiness:
    """With no outcome, the question is whether the inputs can be fitted together."""
    if record.model.too_few_rows or record.fails(ExactDependency):
        return Readiness.NOT_READY
    return Readiness.CONDITIONS if record.groups else Readiness.READY


def _for_prediction(record: Record, stated: Sequence[Claim]) -> Readiness:
    """Overlap is harmless to predictions while it lasts, and only new rows can show that it does."""
    separated = record.fit is not None and record.fit.separated_rows > 0
    if separated or _new_rows_differ(record):
        return Readiness.NOT_READY
    tried_on_new_rows = any(claim.kind == "prediction" for claim in record.claims)
    if record.model.no_rows or not _all_supported(stated) or (record.groups and not tried_on_new_rows):
        return Readiness.CONDITIONS
    return Readiness.READY


def _for_automatic(claims: Sequence[Claim]) -> Readiness:
    """An input that plainly shows no effect misleads nobody, so it sets no condition."""
    if all(claim.verdict is Verdict.NOT_IDENTIFIABLE for claim in claims):
        return Readiness.NOT_READY
    verdicts = {claim.verdict for claim in claims}
    if Verdict.UNCHALLENGED in verdicts or Verdict.SUPPORTED not in verdicts:
        return Readiness.CONDITIONS
    unsupported = [claim for claim in claims if claim.kind != "combined" and not claim.verdict.stands]
    return Readiness.READY if all(map(_is_plainly_unclear, unsupported)) else Readiness.CONDITIONS


def _is_plainly_unclear(claim: Claim) -> bool:
    return claim.verdict is Verdict.NOT_ESTABLISHED and claim.cause != "overlap"


def _new_rows_differ(record: Record) -> bool:
    return not _all_supported([claim for claim in record.claims if claim.kind == "prediction"])


def _all_supported(claims: Sequence[Claim]) -> bool:
    return all(claim.verdict is Verdict.SUPPORTED for claim in claims)
