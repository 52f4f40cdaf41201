"""What an audit decides about the model as a whole."""

from enum import StrEnum


class Readiness(StrEnum):
    """Whether the model's owner can go ahead."""

    READY = "ready"
    CONDITIONS = "conditions"
    NOT_READY = "not_ready"
