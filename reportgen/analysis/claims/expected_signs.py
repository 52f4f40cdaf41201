"""The signs that a data dictionary expects, as stated claims."""

from dataclasses import dataclass

from reportgen.analysis.claims.vocabulary import yes_and_no
from reportgen.analysis.forms import form_of
from reportgen.engine.design.design import Design, DesignTerm
from reportgen.inputs.expressions import quoted
from reportgen.record.options import Options, StatedClaim


@dataclass(frozen=True)
class ExpectedSigns:
    claims: list[StatedClaim]
    notes: list[str]  # A sentence for each sign that cannot be judged.


def expected_signs(design: Design, options: Options, is_reversed: bool) -> ExpectedSigns:
    """A claim for each input that has an expected sign and one direction, unless the author states it too.

    The sign is the outcome's. Under a link that `is_reversed`, the coefficient has the other.
    """
    found = ExpectedSigns([], [])
    if design.formula.outcome is None:
        return found
    already = {"".join(each.claim.split()) for each in options.claims}
    for name, entry in options.labels.items():
        own = [term for term in design.terms if name in term.sources]
        if entry.sign is None or not own:
            continue
        is_alone = all(term is own[0] or name not in term.inputs for term in design.terms)
        rises = (entry.sign == "positive") != is_reversed
        claim = _claim(design, own[0], name, rises) if is_alone else None
        if claim is None:
            found.notes.append(
                f"The expected sign of {name} was not judged, because the model gives it no single direction."
                " State a claim about one of its slopes or levels."
            )
        elif "".join(claim.split()) not in already:
            found.claims.append(StatedClaim(claim))
    return found


def _claim(design: Design, term: DesignTerm, name: str, rises: bool) -> str | None:
    """The claim that the linear predictor goes this way with the input, if the term has a direction in it."""
    if term.category:
        is_directed = yes_and_no(design.categories[term.category]) is not None
    else:
        coded = design.columns[term.columns[0]]
        form = form_of(coded.atom, {}) if coded.atom and len(term.columns) == 1 else None
        is_directed = form is not None and form.input == name
        if form and form.rate * coded.multiple < 0:
            rises = not rises
    if not is_directed:
        return None
    return f"{quoted(name) if term.name == name else term.name} {'>' if rises else '<'} 0"
