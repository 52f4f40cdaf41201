"""Does a coefficient change when the other inputs join it?"""

from reportgen.record.base import Reason, Status
from reportgen.record.checks import Gap, SoloVsJoint


def solo_vs_joint(gaps: list[Gap] | Reason) -> SoloVsJoint:
    if isinstance(gaps, str):
        return SoloVsJoint(status=Status.NOT_ASSESSED, reason=gaps)
    return SoloVsJoint(status=Status.worst(gap.status for gap in gaps), gaps=tuple(gaps))
