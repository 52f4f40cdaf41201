"""Are the sentences that a record keeps for its automatic claims those that its figures give?"""

from reportgen.archive.result import Verification
from reportgen.record import Record
from reportgen.resources import wording_fingerprint
from reportgen.wording.statements import with_texts


def check_claim_texts(record: Record) -> Verification:
    """Word each claim again from a consistent record.

    Another release's words cannot be told from an edit. So they are no difference, and the sentence
    that the record supports is given in their place.
    """
    worded = with_texts(record).claims
    changed = [index for index, claim in enumerate(record.claims) if claim.text != worded[index].text]
    if not changed:
        return Verification(compared=("the claims' text with the record",) if record.claims else ())
    if record.provenance.versions.get("wording") == wording_fingerprint():
        differences = [
            f'Text: C{index + 1} reads "{record.claims[index].text}" in the report, and its figures give'
            f' "{worded[index].text}"'
            for index in changed
        ]
        return Verification(differences=tuple(differences))
    notes = ["The claims' text was not compared: it has another release's wording. This release would write:"]
    notes += [f"  C{index + 1}: {worded[index].text}" for index in changed]
    return Verification(notes=tuple(notes))
