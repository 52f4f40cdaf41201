"""Does a coefficient change its sign when the other inputs join it?"""

import numpy as np

from reportgen.analysis.gaps import find_gap, gaps_unassessable
from reportgen.analysis.study import Study
from reportgen.record.base import Status
from reportgen.record.checks import SignFlip


def sign_flip(study: Study) -> SignFlip:
    if reason := gaps_unassessable(study):
        return SignFlip(status=Status.NOT_ASSESSED, reason=reason)
    opposite = study.solos.estimate * study.evidence.estimates[: study.design.width] < 0
    gaps = (find_gap(study, j) for j in np.flatnonzero(opposite).tolist())
    flips = sorted((gap for gap in gaps if gap and gap.flip), key=lambda gap: -gap.status.severity)
    return SignFlip(status=Status.worst(flip.status for flip in flips), flips=tuple(flips))
