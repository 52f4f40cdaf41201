"""The names of the places in a report that links lead to. They hold no text of the user's."""

from reportgen.record import Record


def of_term(record: Record, name: str) -> str:
    """The place that gathers all that is said of this term's input. A curve's terms share one."""
    inputs = [term.about for term in record.terms.values()]
    return f"input-{inputs.index(record.terms[name].about) + 1}"


def of_claim(number: str) -> str:
    """The place of the claim with this number, such as "C3"."""
    return f"claim-{number.removeprefix('C')}"


def of_group(index: int) -> str:
    """The place of the record's group at this index."""
    return f"group-{index + 1}"


def of_check(check_id: str) -> str:
    """The place of a check's result."""
    return f"check-{check_id}"


def of_finding(number: str) -> str:
    """The place of the finding with this number, such as "F2"."""
    return f"finding-{number.removeprefix('F')}"
