"""What to do next: the actions of the gravest findings."""

from collections.abc import Sequence

from reportgen.phrases import counted, listed
from reportgen.wording.findings.base import Finding
from reportgen.wording.standing import inputs_of
from reportgen.wording.words import Words

MOST_STEPS = 3
MOST_WITHDRAWN = 4


def next_steps(words: Words, findings: Sequence[Finding]) -> list[str]:
    """At most three steps. All the claims that must be withdrawn share one."""
    withdrawn = [finding.withdrawn for finding in findings if finding.withdrawn]
    steps = []
    for finding in findings:
        if finding.withdrawn and len(withdrawn) > 1:
            steps.append(f"Withdraw {listed(withdrawn, MOST_WITHDRAWN)}.")
        else:
            steps.append(finding.action)
    return list(dict.fromkeys(steps))[:MOST_STEPS] or [_step_without_findings(words)]


def _step_without_findings(words: Words) -> str:
    record = words.record
    if record.fit is None:
        return "Fit the model, and audit the fit."
    if record.options.purpose == "prediction":
        return "Nothing here needs to change. Measure the model’s accuracy on rows that it has not seen."
    unclear = [claim for claim in words.separate if not claim.verdict.stands]
    if words.stated or not unclear:
        return "Nothing needs to change. The claims can be quoted as they stand."
    if len(unclear) < len(words.separate):
        names = inputs_of(words, unclear)
        return f"Keep the model as it is. Report the effect of {names} as unclear, and not as absent."
    rows = counted(record.rows.observations, "row")
    return f"Quote no direction from this fit. Overlap is not the cause: {rows} show too little."
