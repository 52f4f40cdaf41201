"""The shape of a finding."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from reportgen.phrases import agree, listed
from reportgen.record.claims import Claim
from reportgen.wording.standing import named
from reportgen.wording.tables import Mark

HIGH = Mark("high", "High")  # The model should not be used until it is mended.
MEDIUM = Mark("medium", "Medium")  # It limits what can be said.
LOW = Mark("low", "Low")  # It calls for care, and changes no conclusion.
SEVERITIES = (HIGH, MEDIUM, LOW)
MOST_GIVEN_UP = 4


@dataclass(frozen=True)
class Finding:
    """Something that is wrong or needs review, and the action that it calls for.

    The action can be understood without the text, because page one may give it alone as a next step.
    """

    mark: Mark  # Its severity.
    text: str
    action: str
    terms: tuple[str, ...] = ()  # Those that it is about.
    follow_up: str = ""  # A further action, which matters less than those of other findings.
    failed_claim: str = ""  # How to name the author's claim, if the action is to withdraw or replace it.
    instead: str = ""  # The sentence that replaces that claim.
    unquotable: tuple[str, ...] = ()  # The inputs, if the action is only not to quote them.
    number: str = ""  # Such as "F2". It is given once the findings are in order.


def give_up(claims: Sequence[str], instead: str) -> str:
    """The action on some of the author's claims, which have the same replacement or none."""
    names = listed(claims, MOST_GIVEN_UP)
    return f"Replace {names} with: “{instead}”" if instead else f"Withdraw {names}."


def quote_none(inputs: Sequence[str]) -> str:
    """The action on inputs that overlap blurs, and for which no joint statement stands."""
    others = agree(len(inputs), "that it overlaps", "that they overlap")
    return (
        f"Do not quote an effect of {named(inputs, 'or')}, nor say that there is none: the data cannot tell"
        f" it from the effects of the inputs {others}."
    )


def terms_of(claims: Iterable[Claim]) -> tuple[str, ...]:
    """The terms that any of these claims is about."""
    return tuple(dict.fromkeys(term for claim in claims for term in claim.about))
