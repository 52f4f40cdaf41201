"""Does a coefficient change its sign when the other inputs join it?"""

from reportgen.record.base import Reason, Status
from reportgen.record.checks import Gap, SignFlip


def sign_flip(gaps: list[Gap] | Reason) -> SignFlip:
    if isinstance(gaps, str):
        return SignFlip(status=Status.NOT_ASSESSED, reason=gaps)
    flips = tuple(gap for gap in gaps if gap.flip)
    return SignFlip(status=Status.worst(flip.status for flip in flips), flips=flips)
