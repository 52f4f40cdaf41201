"""The sections that follow page one, with their titles and the sentences that open them."""

from dataclasses import dataclass

from reportgen.phrases import counted
from reportgen.wording.decision import how_to_read
from reportgen.wording.groups import MOST_GROUPS
from reportgen.wording.words import Words

# Headings and short labels, by the place where they stand.
LABELS = {
    "contents": "Contents",
    "decision": "Decision",
    "logo": "Logo",
    "see_also": "See also:",
    "stress_tests": "Its stress tests",
    "members": "Members:",
    "download": "Download:",
    "group_claims": "What can be said of the group",
    "for_prediction": "For prediction.",
    "advice": "What to do.",
    "suggestion": "A smaller model with no overlap",
    "remedy": "Remedy",
    "gives": "What it gives",
    "costs": "What it costs",
    "centring": "Centre the inputs before multiplying them",
    "number": "No.",
    "finding": "Finding, and what to do",
    "severity": "Severity",
    "response": "Owner’s response",
    "name": "Name",
    "signature": "Signature",
    "date": "Date",
    "owner": "Model owner",
    "reviewer": "Reviewer",
    "claims": "Claims",
    "inputs": "Each input on its own",
    "checks": "Checks",
    "check": "Check",
    "status": "Status",
    "found": "Found",
    "notes": "Notes",
    "formula": "Formula",
    "data_hash": "Data as used",
    "attached": "The full report is attached.",
}
GROUPS_IN_FULL = 2  # On paper, further groups get only their tie and their advice.
CENTRING = (
    "Part of these terms’ overlap comes from their coding. Subtracting each input’s mean before forming "
    "powers and products removes that part. It costs nothing: the fit and the verdicts stay the same."
)


@dataclass(frozen=True)
class Section:
    """A part of the report. Its `name` is that of its template, and of its place for links."""

    name: str
    title: str
    short_title: str
    opening: str
    on_paper: bool = True


def sections(words: Words, has_remedies: bool, has_findings: bool) -> list[Section]:
    """Those that this report has, in order."""
    record = words.record
    found = []
    if record.claims:
        found.append(Section("claims", "Claims", "Claims", _claims(words)))
    opening = "Each entry gathers what this report says of one input."
    found.append(Section("inputs", "Input by input", "Inputs", opening, on_paper=False))
    if record.controls.terms:
        found.append(Section("controls", "What the model only adjusts for", "Controls", ""))
    if record.groups:
        found.append(Section("groups", "Which inputs overlap", "Overlap", _groups(words)))
    if has_remedies:
        found.append(Section("remedies", "What could be changed", "Remedies", _remedies(words)))
    opening = "The checks explain the verdicts, and do not decide them. Their limits are rules of thumb."
    found.append(Section("checks", "The checks", "Checks", opening))
    found.append(Section("findings", "Findings and sign-off", "Findings", _findings(has_findings)))
    found.append(Section("appendix", "Appendix", "Appendix", ""))
    return found


def _claims(words: Words) -> str:
    if words.record.model.no_rows:
        return (
            f"A claim is unchallenged when every value in its {words.level} interval agrees with it. To be "
            f"supported, it would also have to pass stress tests on the rows. {how_to_read(words)}"
        )
    return (
        f"A claim is supported when every value in its {words.level} interval agrees with it, and it passes "
        "each stress test that applies, such as leaving out any one row. If a test breaks it, it is fragile. "
        f"{how_to_read(words)}"
    )


def _groups(words: Words) -> str:
    text = (
        "A group is a set of inputs that carry much the same information. It is found from the inputs alone."
    )
    if len(words.record.groups) > GROUPS_IN_FULL:
        text += f" On paper, only the first {GROUPS_IN_FULL} have their pictures and remedies."
    more = len(words.record.groups) - MOST_GROUPS
    return f"{text} The appendix lists {counted(more, 'more group')}." if more > 0 else text


def _remedies(words: Words) -> str:
    if not words.record.groups:
        return ""
    if words.record.options.purpose == "prediction":
        text = (
            "The model is for prediction, so overlap alone calls for no remedy. "
            "These apply only if its coefficients are to be explained."
        )
    elif words.separate and all(claim.verdict.stands for claim in words.separate if claim.group is not None):
        text = (
            "No remedy is needed, because each member’s own statement holds. "
            "These show what the alternatives would give."
        )
    else:
        text = "The choice rests with the model’s owner, because it depends on what the columns mean."
    return f"{text} Coefficients are on the {words.scale} scale." if words.scale else text


def _findings(has_findings: bool) -> str:
    if not has_findings:
        return "There are no findings for the model’s owner to answer."
    return (
        "A finding of high severity should be mended before the model is used. One of medium severity limits "
        "what can be said. One of low severity calls for care, and does not change the decision."
    )
