"""Claims such as VIF(x) < 5. A VIF is a fact about the fitted rows, so it needs no interval or challenge."""

import re
from typing import NamedTuple

import numpy as np

from reportgen.analysis.overlap import Collinearity
from reportgen.analysis.overlap.controls import terms_named
from reportgen.engine.design.design import Design
from reportgen.errors import ReportgenError
from reportgen.record.base import Verdict
from reportgen.record.claims import Claim
from reportgen.record.options import StatedClaim

_MENTION = re.compile(r"(?<![\w.`])VIFs?\b", re.IGNORECASE)
_CLAIM = re.compile(
    r"\s*VIFs?\s*(?:\((?P<name>.+)\))?\s*(?P<sign>[<>≤≥])=?\s*(?P<limit>\d{1,15}(?:\.\d+)?)\s*", re.IGNORECASE
)


class VifClaim(NamedTuple):
    typed: StatedClaim
    terms: tuple[int, ...]  # Empty for a claim about every input.
    above: float | None
    below: float | None


def read_vif_claim(design: Design, typed: StatedClaim) -> VifClaim | None:
    """None for any other claim. An input may itself be called VIF."""
    found = _CLAIM.fullmatch(typed.claim)
    is_an_input = any(_MENTION.search(name) for name in design.column_named)
    if not _MENTION.search(typed.claim) or (is_an_input and not (found and found["name"])):
        return None
    is_cap = found is not None and found["sign"] in "<≤"
    if not found or not (found["name"] or is_cap):
        raise ReportgenError(
            f"The claim '{typed.claim}' cannot be read. Write VIF(x) < 5 or, for every input, VIF < 5."
        )
    names = [found["name"].strip().strip("`")] if found["name"] else []
    terms, limit = tuple(terms_named(design, names, "VIF()")), float(found["limit"])
    if not is_cap and len(terms) > 1:
        raise ReportgenError(f"In '{typed.claim}', name just one of: {', '.join(design.names(terms))}.")
    return VifClaim(typed, terms, None if is_cap else limit, limit if is_cap else None)


def judge_vif_claim(collinearity: Collinearity, asked: VifClaim) -> Claim:
    """By the graded VIF, which is that of the checklist. Of several terms, the highest counts."""
    design, inflation = collinearity.design, collinearity.information.inflation
    judged = [t for t, term in enumerate(design.terms) if term.name not in collinearity.controls.summary]
    terms = list(asked.terms) or judged
    highest = max(terms, key=lambda t: np.nan_to_num(inflation[t], nan=0.0))
    is_known = collinearity.is_measured and not collinearity.rows_force_relations and highest in judged
    value = inflation[highest] if is_known else np.nan
    verdict, cause = Verdict.CONTRADICTED, "overlap" if asked.below else None
    if np.isnan(value):
        verdict, cause = Verdict.NOT_ESTABLISHED, "unavailable"
    elif (asked.above or 0.0) <= value <= (np.inf if asked.below is None else asked.below):
        verdict, cause = Verdict.SUPPORTED, None
    return Claim(
        kind="stated",
        about=design.names([highest]),
        text=asked.typed.claim,
        verdict=verdict,
        cause=cause,
        subject="VIF" if len(terms) == 1 else "highest VIF",
        estimate=value,
        above=asked.above,
        below=asked.below,
        sentence=asked.typed.sentence,
        of_vif=True,
    )
