"""Does a coefficient change when the other inputs join it?"""

from reportgen.analysis.gaps import find_gaps, gaps_unassessable
from reportgen.analysis.study import Study
from reportgen.record.base import Status
from reportgen.record.checks import SoloVsJoint


def solo_vs_joint(study: Study) -> SoloVsJoint:
    if reason := gaps_unassessable(study):
        return SoloVsJoint(status=Status.NOT_ASSESSED, reason=reason)
    gaps = find_gaps(study)
    return SoloVsJoint(status=Status.worst(gap.status for gap in gaps), gaps=tuple(gaps))
