"""Does a coefficient change its sign when the other inputs join it?"""

from reportgen.analysis.gaps import find_gaps, gaps_unassessable
from reportgen.analysis.study import Study
from reportgen.record.base import Status
from reportgen.record.checks import SignFlip


def sign_flip(study: Study) -> SignFlip:
    if reason := gaps_unassessable(study):
        return SignFlip(status=Status.NOT_ASSESSED, reason=reason)
    flips = find_gaps(study, only_flips=True)
    return SignFlip(status=Status.worst(flip.status for flip in flips), flips=tuple(flips))
