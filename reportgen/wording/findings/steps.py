"""What to do next: the actions of the gravest findings."""

from collections.abc import Sequence

from reportgen.phrases import listed
from reportgen.wording.findings.base import LOW, SEVERITIES, Finding
from reportgen.wording.standing import inputs_of
from reportgen.wording.words import Words

MOST_STEPS = 3
MOST_WITHDRAWN = 4


def next_steps(words: Words, findings: Sequence[Finding]) -> list[str]:
    """At most three steps. All the claims that must be withdrawn share one."""
    withdrawn = [finding.withdrawn for finding in findings if finding.withdrawn]
    steps = []
    for severity in SEVERITIES:
        alike = [finding for finding in findings if finding.mark == severity]
        for finding in alike:
            if finding.withdrawn and len(withdrawn) > 1:
                steps.append(f"Withdraw {listed(withdrawn, MOST_WITHDRAWN)}.")
            else:
                steps.append(finding.action)
        steps += [finding.follow_up for finding in alike if finding.follow_up]
    if all(finding.mark == LOW for finding in findings):
        steps.insert(0, _step_with_nothing_wrong(words))
    return list(dict.fromkeys(steps))[:MOST_STEPS]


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
