"""Does a coefficient change when the other inputs join it?"""

from reportgen.analysis.gaps import find_gap, gaps_unassessable
from reportgen.analysis.study import Study
from reportgen.record.base import Status
from reportgen.record.checks import SoloVsJoint


def solo_vs_joint(study: Study) -> SoloVsJoint:
    if reason := gaps_unassessable(study):
        return SoloVsJoint(status=Status.NOT_ASSESSED, reason=reason)
    gaps = filter(None, (find_gap(study, j) for j in range(1, study.design.width)))
    worst_first = sorted(gaps, key=lambda gap: (-gap.status.severity, not gap.flip))
    return SoloVsJoint(status=Status.worst(gap.status for gap in worst_first), gaps=tuple(worst_first))
