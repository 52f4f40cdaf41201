"""The numbered findings, each with what to do about it."""

from dataclasses import replace

from reportgen.wording.findings import checks, claims, groups, model
from reportgen.wording.findings.base import SEVERITIES, Finding
from reportgen.wording.words import Words

# Each takes the record's words and yields findings. Those of one severity are listed in this order.
_SOURCES = (
    checks.reproduction,
    model.exact_fit,
    model.leaked_outcome,
    claims.stated,
    claims.new_rows,
    model.separation,
    model.unchallenged,
    model.reversals,
    groups.overlap,
    claims.nothing_to_quote,
    claims.fragile,
    groups.absorbed,
    model.remarks,
    model.dropped_rows,
    model.overdispersion,
    model.dependent_columns,
    model.missing_terms,
    checks.reversed_directions,
    checks.unsteady_signs,
    checks.inflation_without_group,
)


def findings(words: Words) -> list[Finding]:
    """Every finding, numbered from F1, with the gravest first."""
    found = [finding for source in _SOURCES for finding in source(words)]
    found.sort(key=lambda finding: SEVERITIES.index(finding.mark))
    return [replace(finding, number=f"F{k}") for k, finding in enumerate(found, start=1)]
