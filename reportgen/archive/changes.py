"""What changed between two audits, for a periodic review."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from reportgen.record import Record
from reportgen.record.base import Verdict
from reportgen.record.claims import Claim
from reportgen.wording import figures
from reportgen.wording.appendix import model_kind
from reportgen.wording.catalogue import Catalogue
from reportgen.wording.printable import printable
from reportgen.wording.statements import statement
from reportgen.wording.words import Words

LEAST_MOVE = 1.0  # In standard errors.
ROUNDING_SHARE = 1e-6  # Of an estimate. It stands in for the standard error where a fit has none.
_MOST_MEMBERS = 20
_HASH_SHOWN = len("sha256:") + 12


@dataclass(frozen=True)
class Changes:
    """The result of `diff`, with a line for each change. It is true if any but `setting` has one.

    Attributes
    ----------
    verdicts : tuple of str
        Claims whose verdict or direction changed, the greatest fall first, then new and gone ones.
    groups : tuple of str
        Groups of overlapping terms that are new or gone, or that became or ceased to be exact.
    coefficients : tuple of str
        Those that moved by a standard error or more, the furthest first.
    checks : tuple of str
        Those whose status changed.
    setting : tuple of str
        Changes to the model, its data, the limits and the method.
    """

    verdicts: tuple[str, ...]
    groups: tuple[str, ...]
    coefficients: tuple[str, ...]
    checks: tuple[str, ...]
    setting: tuple[str, ...]

    def __bool__(self) -> bool:
        return bool(self.verdicts or self.groups or self.coefficients or self.checks)

    def __str__(self) -> str:
        sections = {
            "Changed verdicts": self.verdicts,
            "Groups": self.groups,
            "Coefficients that moved by a standard error or more": self.coefficients,
            "Checks": self.checks,
            "Model and data": self.setting,
        }
        blocks = ["\n  ".join([heading, *lines]) for heading, lines in sections.items() if lines]
        if not self:
            blocks.insert(
                0, "No verdict, group or check has changed, and no coefficient has moved by a standard error."
            )
        return "\n\n".join(blocks)


def changes(old: Record, new: Record) -> Changes:
    """What changed from one audit's record to another's."""
    before, after = Words(printable(old)), Words(printable(new))
    return Changes(
        verdicts=tuple(_changed_verdicts(before, after)),
        groups=tuple(_changed_groups(before, after)),
        coefficients=tuple(_moved_coefficients(before.record, after.record)),
        checks=tuple(_changed_checks(before.record, after.record)),
        setting=tuple(_changed_setting(before, after)),
    )


def _claims_by_topic(words: Words) -> dict[Hashable, Claim]:
    """Keys that hold across audits with other options: a stated sign stands in for the automatic claim."""
    found: dict[Hashable, Claim] = {}
    for claim in words.separate:
        found["input", claim.coefficient or claim.subject] = claim
    for claim in words.record.claims:
        if any(claim is each for each in words.separate):
            continue
        if claim.kind == "stated":
            found[
                claim.kind,
                claim.as_typed if claim.of_vif else frozenset(claim.weights.items()),
                claim.above,
                claim.below,
            ] = claim
        else:
            found[claim.kind, claim.subject] = claim
    return found


def _changed_verdicts(before: Words, after: Words) -> Iterator[str]:
    old, new = _claims_by_topic(before), _claims_by_topic(after)
    shared = [topic for topic in new if topic in old]
    for topic in sorted(shared, key=lambda topic: new[topic].verdict.rank - old[topic].verdict.rank):
        was, now = old[topic], new[topic]
        verdicts = f"{_word(was.verdict).capitalize()} -> {_word(now.verdict)}"
        # Of the two sentences, that of the better verdict says more.
        if _is_reversed(was, now):
            yield f"{verdicts}, with the direction reversed: {statement(after, now)}"
        elif was.verdict.rank > now.verdict.rank:
            yield f"{verdicts}: {statement(before, was)}"
        elif was.verdict.rank < now.verdict.rank:
            yield f"{verdicts}: {statement(after, now)}"
    for topic, claim in new.items():
        if topic not in old:
            yield f"New, {_word(claim.verdict)}: {statement(after, claim)}"
    for topic, claim in old.items():
        if topic not in new:
            yield f"Gone, was {_word(claim.verdict)}: {statement(before, claim)}"


def _is_reversed(was: Claim, now: Claim) -> bool:
    """Whether both audits find a direction, and not the same one. A claimed range has no direction."""
    both_settled = min(was.verdict.rank, now.verdict.rank) >= Verdict.FRAGILE.rank
    is_range = now.above and now.below
    return both_settled and not is_range and was.sign * now.sign < 0


def _changed_groups(before: Words, after: Words) -> Iterator[str]:
    old = {frozenset(group.members): group for group in before.record.groups}
    new = {frozenset(group.members): group for group in after.record.groups}
    for members, group in new.items():
        names = after.terms(group.members, _MOST_MEMBERS)
        if members not in old:
            yield f"New: {names} (exact)" if group.exact else f"New: {names}"
        elif group.exact != old[members].exact:
            yield f"Now exact: {names}" if group.exact else f"No longer exact: {names}"
    for members, group in old.items():
        if members not in new:
            yield f"Gone: {before.terms(group.members, _MOST_MEMBERS)}"


def _moved_coefficients(old: Record, new: Record) -> list[str]:
    moves: dict[str, float] = {}
    for name, now in new.coefficients.items():
        was = old.coefficients.get(name)
        if was is None or was.estimate is None or now.estimate is None or was.estimate == now.estimate:
            continue
        error = min(filter(None, (was.se, now.se)), default=None)
        unit = error or ROUNDING_SHARE * max(abs(was.estimate), abs(now.estimate))
        size = abs(now.estimate - was.estimate) / unit
        if size < LEAST_MOVE:
            continue
        line = (
            f"{now.label}: {figures.measured(was.estimate, error)} -> {figures.measured(now.estimate, error)}"
        )
        if error:
            line += f" ({figures.significant(size, 2)} standard errors)"
        moves[line] = size
    return sorted(moves, key=lambda line: (-moves[line], line))


def _changed_checks(old: Record, new: Record) -> Iterator[str]:
    for check_id, now in new.checks.items():
        was = old.checks.get(check_id)
        if was is not None and was.status is not now.status:
            title = Catalogue().entry(f"checks.{check_id}.title")
            yield f"{title}: {_word(was.status)} -> {_word(now.status)}"


def _changed_setting(before: Words, after: Words) -> list[str]:
    old, new = _setting(before), _setting(after)
    return [f"{name}: {old[name]} -> {new[name]}" for name in new if old[name] != new[name]]


def _setting(words: Words) -> dict[str, str]:
    record = words.record
    thresholds = record.options.thresholds
    limits = (thresholds.pair_correlation, thresholds.variance_inflation, thresholds.condition_indices)
    return {
        "Formula": record.model.formula,
        "Fit": model_kind(words),
        "Rows": f"{record.rows.used:,}",
        "Data": record.provenance.data_hash[:_HASH_SHOWN],
        "R²": figures.near_one(record.fit.r_squared if record.fit else None, 4),
        "Confidence": words.level,
        "Limits": ", ".join(f"{each.review:g}/{each.fail:g}" for each in limits),
        "Method": f"version {record.method_version}",
    }


def _word(verdict_or_status: str) -> str:
    return Catalogue().mark(verdict_or_status).word.lower()
