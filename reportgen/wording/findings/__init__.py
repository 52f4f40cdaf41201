"""The numbered findings, each with what to do about it."""

from collections.abc import Sequence
from dataclasses import replace

from reportgen.phrases import counted, listed
from reportgen.record.base import Verdict
from reportgen.wording.findings import checks, claims, groups, model
from reportgen.wording.findings.base import FAIL, Finding
from reportgen.wording.words import Words

# Each takes the record's words and yields findings. Those of one status are listed in this order.
_SOURCES = (
    checks.reproduction,
    model.exact_fit,
    model.separation,
    model.dropped_rows,
    model.overdispersion,
    model.dependent_columns,
    model.missing_terms,
    claims.stated,
    claims.new_rows,
    groups.overlap,
    claims.fragile,
    checks.reversed_directions,
    checks.unsteady_signs,
    checks.inflation_without_group,
)


def findings(words: Words) -> list[Finding]:
    """Every finding, numbered from F1, with the failures first."""
    found = [finding for source in _SOURCES for finding in source(words)]
    failures = [finding for finding in found if finding.mark == FAIL]
    others = [finding for finding in found if finding.mark != FAIL]
    return [replace(finding, number=f"F{k}") for k, finding in enumerate(failures + others, start=1)]


def next_steps(words: Words, found: Sequence[Finding]) -> list[str]:
    """The findings' actions, each once. With no finding, one sentence on what can be quoted."""
    unsupported = [words.number(claim) for claim in words.stated if claim.verdict is not Verdict.SUPPORTED]
    steps = []
    for finding in found:
        if len(unsupported) > 1 and finding.claim in unsupported:
            steps.append(f"Reword or withdraw {listed(unsupported, most=8)}.")
        else:
            steps.append(finding.action)
    return list(dict.fromkeys(steps)) or [_step_without_findings(words)]


def _step_without_findings(words: Words) -> str:
    record = words.record
    if record.fit is None:
        return "Fit the model, and audit the fit."
    supported = [claim.verdict is Verdict.SUPPORTED for claim in record.claims]
    if all(supported):
        return "Nothing needs to change. The statements above can be quoted as they stand."
    if any(supported):
        return "No change is needed on grounds of overlap. Quote only the supported statements."
    rows = counted(record.rows.observations, "row")
    return f"Quote no direction from this fit. Overlap is not the cause: {rows} show too little."
