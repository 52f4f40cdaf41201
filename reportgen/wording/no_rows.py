"""What a report says when stress tests could not be run, as for a model that has only its covariance."""

from reportgen.phrases import listed
from reportgen.record import Record
from reportgen.record.claims import UNAVAILABLE
from reportgen.record.no_rows import NoRows

NEXT_STEP = (
    "Ask the model’s author to show that the results hold without unusual rows and with robust errors."
)
UNMEASURED_OVERLAP = "Overlap was not measured: without the rows, it cannot be told from weak instruments."


def spreads_are_known(record: Record) -> bool:
    """Whether the record shows how much the inputs vary. If not, no step can be called typical."""
    return not record.model.no_rows or any(each.spread for each in record.coefficients.values())


def step_word(record: Record) -> str:
    """What to call the step by which a block of inputs moves."""
    return "typical step" if spreads_are_known(record) else "step"


def untested(record: Record) -> str:
    """For page one: why no claim can be better than unchallenged. It is empty if every test could be run."""
    if record.model.no_rows:
        return _unexamined(record.model.no_rows)
    if any(claim.cause == UNAVAILABLE for claim in record.claims):
        return "Some stress tests cannot be run on this kind of model, so a result is at best unchallenged."
    return ""


def _unexamined(no_rows: NoRows) -> str:
    """What could not be examined, and how far the measures of overlap can be trusted."""
    text = (
        f"No row was examined, because {no_rows.reason}. So the audit cannot tell whether a result rests on"
        " a few rows, on rows that move together or on a wrong shape."
    )
    if no_rows.aliased:
        text += (
            f" The model has no estimate for {listed(no_rows.aliased)}, so other coefficients may include "
            "that effect."
        )
    if no_rows.overlap_from == "robust":
        return f"{text} Overlap was measured in a robust covariance, which can overstate or hide it."
    if no_rows.overlap_from == "unknown":
        return f"{text} If the covariance is a robust or clustered one, it can overstate or hide overlap."
    return text
