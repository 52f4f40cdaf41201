"""Is this the model that was handed over?"""

from reportgen.analysis.study import Study
from reportgen.record.checks import Reproduction


def reproduction(study: Study) -> Reproduction | None:
    return None
