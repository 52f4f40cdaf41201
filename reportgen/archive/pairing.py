"""Pairs the claims of two records by what they ask, since their places and sentences can change."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from reportgen.record import Record
from reportgen.record.claims import Claim


class Topic(NamedTuple):
    """What a claim asks. The author's claims go by their text, and the automatic ones by their terms."""

    kind: str
    text: str = ""
    terms: frozenset[str] = frozenset()
    coefficient: str | None = None


@dataclass(frozen=True)
class ClaimPair:
    """A stored claim, its number on the pages, and the fresh claim that asks the same, if there is one."""

    number: str
    stored: Claim
    fresh: Claim | None


def topic_of(claim: Claim) -> Topic:
    """The key that is equal for claims which ask the same."""
    if claim.kind == "stated":
        return Topic(claim.kind, text=claim.as_typed)
    if claim.kind == "prediction":
        return Topic(claim.kind)
    # A claim about one coefficient has that term first. A combined one may go on to list its group.
    terms = claim.about[:1] if claim.coefficient else claim.about
    return Topic(claim.kind, terms=frozenset(terms), coefficient=claim.coefficient)


def pair_claims(stored: Record, fresh: Record) -> tuple[list[ClaimPair], list[Claim]]:
    """Each stored claim with its fresh equal, and the fresh claims that are left over.

    The claim about new rows is left out when those rows were not given again.
    """
    lacks_new_rows = stored.provenance.new_data_hash and not fresh.provenance.new_data_hash
    waiting: dict[Topic, list[Claim]] = defaultdict(list)
    for claim in fresh.claims:
        waiting[topic_of(claim)].append(claim)
    pairs = []
    for number, claim in enumerate(stored.claims, start=1):
        if claim.kind == "prediction" and lacks_new_rows:
            continue
        equals = waiting[topic_of(claim)]
        pairs.append(ClaimPair(f"C{number}", claim, equals.pop(0) if equals else None))
    return pairs, [claim for claims in waiting.values() for claim in claims]
