"""What to do next: the actions of the gravest findings."""

from collections.abc import Sequence

from reportgen.wording.findings.base import LOW, SEVERITIES, Finding, give_up, quote_none
from reportgen.wording.standing import failed_reproduction, inputs_of
from reportgen.wording.words import Words

MOST_STEPS = 3


def next_steps(words: Words, findings: Sequence[Finding]) -> list[str]:
    """At most three steps. Findings that call for the same kind of action share one."""
    if failed_reproduction(words):  # The other findings are about a model that nobody handed over.
        return [findings[0].action, "Audit again after that, and quote nothing until the coefficients agree."]
    if words.record.structure.holds_follow_up:  # The other findings follow from that one.
        return [findings[0].action]
    steps = []
    for severity in SEVERITIES:
        alike = [finding for finding in findings if finding.mark == severity]
        steps += [_step(finding, findings) for finding in alike]
        steps += [finding.follow_up for finding in alike if finding.follow_up and not finding.failed_claim]
    if all(finding.mark == LOW for finding in findings):
        steps.insert(0, _step_with_nothing_wrong(words))
    return list(dict.fromkeys(steps))[:MOST_STEPS]


def _step(finding: Finding, findings: Sequence[Finding]) -> str:
    if finding.unquotable:
        return quote_none([name for each in findings for name in each.unquotable])
    if not finding.failed_claim:
        return finding.action
    alike = [each for each in findings if each.failed_claim and each.instead == finding.instead]
    mend = next((each.follow_up for each in alike if each.follow_up), "")
    return f"{give_up([each.failed_claim for each in alike], finding.instead)} {mend}".strip()


def _step_with_nothing_wrong(words: Words) -> str:
    record = words.record
    if record.fit is None:
        return "Fit the model, and audit the fit."
    if record.options.purpose == "prediction":
        return "Measure the model’s accuracy on rows that it has not seen."
    unclear = [claim for claim in words.separate if not claim.verdict.stands]
    names = inputs_of(words, unclear, "or")
    if words.stated or not unclear:
        return (
            f"Go ahead, and quote {'the author’s claims' if words.stated else 'the results'} as they stand."
        )
    if len(unclear) < len(words.separate):
        return f"Go ahead, and report any effect of {names} as unclear, not as absent."
    return f"Quote no separate effect of {names}."
