"""What changed between two audits, for a periodic review."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from reportgen.record import Record
from reportgen.record.base import Verdict
from reportgen.record.claims import Claim
from reportgen.wording import figures
from reportgen.wording.checks import CHECKS
from reportgen.wording.decision import model_kind
from reportgen.wording.printable import printable
from reportgen.wording.statements import statement
from reportgen.wording.words import STATUSES, VERDICTS, Words

MOVED = 1.0  # Standard errors.


@dataclass(frozen=True)
class Changes:
    """True if anything of substance changed."""

    verdicts: tuple[str, ...]
    groups: tuple[str, ...]
    coefficients: tuple[str, ...]
    checks: tuple[str, ...]
    setting: tuple[str, ...]  # The model and its data.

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
        unchanged = [
            "No verdict, group or check has changed, and no coefficient has moved by a standard error."
        ]
        return "\n\n".join(blocks if self else unchanged + blocks)


def changes(old: Record, new: Record) -> Changes:
    before, after = Words(printable(old)), Words(printable(new))
    return Changes(
        *(tuple(part(before, after)) for part in (_verdicts, _groups, _coefficients, _checks, _setting))
    )


def _by_question(words: Words) -> dict[Hashable, Claim]:
    """A stated claim that replaced an automatic one also answers that one's question."""
    found: dict[Hashable, Claim] = {
        ("input", claim.coefficient or claim.subject): claim for claim in words.separate
    }
    for claim in words.record.claims:
        if all(claim is not each for each in words.separate):
            stated = (frozenset(claim.weights.items()), claim.above, claim.below)
            found[claim.kind, stated if claim.kind == "stated" else claim.subject] = claim
    return found


def _verdicts(before: Words, after: Words) -> Iterator[str]:
    old, new = _by_question(before), _by_question(after)
    both = sorted(
        (key for key in new if key in old), key=lambda key: new[key].verdict.rank - old[key].verdict.rank
    )
    for was, now in ((old[key], new[key]) for key in both):
        firm = now.verdict in (Verdict.SUPPORTED, Verdict.FRAGILE) and was.verdict in (
            Verdict.SUPPORTED,
            Verdict.FRAGILE,
        )
        verdicts = f"{VERDICTS[was.verdict]} -> {VERDICTS[now.verdict].lower()}"
        if firm and (was.estimate or 0.0) * (now.estimate or 0.0) < 0 and not (now.above and now.below):
            yield f"{verdicts}, with the direction reversed: {statement(after, now)}"
        elif was.verdict is not now.verdict:
            better = (before, was) if was.verdict.rank > now.verdict.rank else (after, now)
            yield f"{verdicts}: {statement(*better)}"
    yield from (
        f"New, {VERDICTS[new[key].verdict].lower()}: {statement(after, new[key])}"
        for key in new
        if key not in old
    )
    yield from (
        f"Gone, was {VERDICTS[old[key].verdict].lower()}: {statement(before, old[key])}"
        for key in old
        if key not in new
    )


def _groups(before: Words, after: Words) -> Iterator[str]:
    old, new = (
        {frozenset(group.members): group for group in words.record.groups} for words in (before, after)
    )
    for members, group in new.items():
        if members not in old:
            yield f"New: {after.terms(group.members, 20)}{' (exact)' * group.exact}"
        elif group.exact != old[members].exact:
            yield f"{'Now' if group.exact else 'No longer'} exact: {after.terms(group.members, 20)}"
    yield from (
        f"Gone: {before.terms(group.members, 20)}" for members, group in old.items() if members not in new
    )


def _coefficients(before: Words, after: Words) -> Iterator[str]:
    moves = []
    for name, now in after.record.coefficients.items():
        was = before.record.coefficients.get(name)
        if was is None or was.estimate is None or now.estimate is None:
            continue
        error = min(filter(None, (was.se, now.se)), default=None)
        size = abs(now.estimate - was.estimate) / (
            error or 1e-6 * max(abs(was.estimate), abs(now.estimate)) or 1.0
        )
        if size >= MOVED:
            amount = f" ({figures.significant(size, 2)} standard errors)" if error else ""
            moves.append(
                (
                    -size,
                    (
                        f"{now.label}: {figures.measured(was.estimate, error)} ->"
                        f" {figures.measured(now.estimate, error)}{amount}"
                    ),
                )
            )
    yield from (line for _, line in sorted(moves))


def _checks(before: Words, after: Words) -> Iterator[str]:
    for check_id, now in after.record.checks.items():
        if (was := before.record.checks.get(check_id)) and was.status is not now.status:
            yield f"{CHECKS[check_id][0]}: {STATUSES[was.status].lower()} -> {STATUSES[now.status].lower()}"


def _setting(before: Words, after: Words) -> Iterator[str]:
    def facts(words: Words) -> dict[str, str]:
        record = words.record
        limits = record.options.thresholds
        return {
            "Formula": record.model.formula,
            "Fit": model_kind(words),
            "Rows": f"{record.rows.used:,}",
            "Data": record.provenance.data_hash[:19],
            "R²": figures.near_one(record.fit.r_squared if record.fit else None, 4),
            "Confidence": words.level,
            "Limits": ", ".join(
                f"{each.review:g}/{each.fail:g}"
                for each in (limits.pair_correlation, limits.variance_inflation, limits.condition_indices)
            ),
        }

    old, new = facts(before), facts(after)
    yield from (f"{name}: {old[name]} -> {new[name]}" for name in new if old[name] != new[name])
