"""The author's claims."""

from collections.abc import Iterator, Sequence

import numpy as np

from reportgen.analysis.challenges.base import Question
from reportgen.analysis.claims.automatic import doubt_about
from reportgen.analysis.claims.docket import PendingClaim
from reportgen.analysis.claims.verdicts import Region
from reportgen.analysis.evidence import FitEvidence
from reportgen.analysis.overlap import Collinearity
from reportgen.engine.design.design import INTERCEPT, Design
from reportgen.inputs.claim_functions import slope_code
from reportgen.inputs.claims import Assertion
from reportgen.record.base import Verdict
from reportgen.record.claims import Claim
from reportgen.record.options import StatedClaim


def stated_claims(
    collinearity: Collinearity,
    evidence: FitEvidence,
    stated: Sequence[StatedClaim],
    assertions: Sequence[Assertion],
) -> Iterator[PendingClaim]:
    design = collinearity.design
    for line, (typed, assertion) in enumerate(zip(stated, assertions, strict=True), start=design.width):
        columns = [design.column_named[name] for name in assertion.weights]
        terms = tuple(dict.fromkeys(design.term_of[j] for j in columns if j))
        coefficient, subject = None, None
        is_at_values = _is_at_values(assertion)
        if list(assertion.weights.values()) == [1] and not is_at_values:
            coefficient, subject = design.columns[columns[0]].name, evidence.subjects.directed.get(columns[0])
        claim = Claim(
            kind="stated",
            about=design.names(terms) or (INTERCEPT,),
            text=typed.claim,
            verdict=Verdict.NOT_ESTABLISHED,
            cause=doubt_about(collinearity, terms),
            subject=_label(design, assertion),
            contrast=None if is_at_values else _contrast(design, assertion),
            coefficient=coefficient,
            sentence=typed.sentence,
            group=collinearity.first_group(terms),
            weights=assertion.weights,
            above=assertion.above,
            below=assertion.below,
            slopes=assertion.slopes,
            ratio_per=assertion.multiple if assertion.ratios else None,
        )
        weights = dict(zip(columns, assertion.weights.values(), strict=True))
        question = Question(
            terms, evidence.estimates.white[[line]], line=line, subject=subject, weights=weights
        )
        yield PendingClaim(claim, question, _region(assertion))


def says_the_same(stated: Claim, automatic: Claim) -> bool:
    """Whether a stated claim gives this coefficient's sign, and no evidence for the other sign is lost."""
    if automatic.kind != "direction" or stated.coefficient != automatic.coefficient:
        return False
    if (stated.above, stated.below) not in ((0, None), (None, 0), (None, None)):
        return False
    return stated.verdict == automatic.verdict


def _is_at_values(assertion: Assertion) -> bool:
    """Whether it was typed as a slope where other inputs have given values."""
    return assertion.names_slopes and any(slope.at for slope in assertion.slopes)


def _region(assertion: Assertion) -> Region | None:
    """None for a claim that the quantity is not zero."""
    if assertion.above is None and assertion.below is None:
        return None
    return Region(
        above=-np.inf if assertion.above is None else assertion.above,
        below=np.inf if assertion.below is None else assertion.below,
    )


def _contrast(design: Design, assertion: Assertion) -> tuple[str, str, str] | None:
    """The input and the two levels, if the claim compares one level with another."""
    weights = assertion.weights
    largest_first = sorted(weights, key=lambda name: -weights[name])
    contrasts = [design.columns[design.column_named[name]].contrast for name in largest_first]
    match sorted(weights.values()), contrasts:
        case [1], [only]:
            return only
        case [-1, 1], [(name, level, _), (same, other, _)] if name == same:
            return name, level, other
    return None


def _label(design: Design, assertion: Assertion) -> str:
    """The quantity, as a reader would write it."""
    if _is_at_values(assertion):
        return " − ".join(map(slope_code, assertion.slopes))
    if contrast := _contrast(design, assertion):
        name, level, other = contrast
        return f"{name}: {level} against {other}"
    text = ""
    for name, weight in sorted(assertion.weights.items(), key=lambda item: item[1] < 0):
        label = design.columns[design.column_named[name]].label
        if len(assertion.weights) > 1 and ": " in label:
            label = f"({label})"
        multiple = "" if abs(weight) == 1 else f"{abs(weight):g} × "
        text += f" {'−' if weight < 0 else '+'} {multiple}{label}"
    return text.removeprefix(" + ").strip()
