"""The author's claims."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from reportgen.analysis.challenges.base import Estimand
from reportgen.analysis.claims.automatic import doubt_about
from reportgen.analysis.claims.verdicts import PendingClaim, Region
from reportgen.analysis.evidence import FitEvidence
from reportgen.analysis.forms import as_slopes, form_of
from reportgen.analysis.overlap import Collinearity
from reportgen.engine.design.atoms import level_test
from reportgen.engine.design.design import INTERCEPT, Category, CodedColumn, Design, DesignTerm
from reportgen.engine.model import FittedModel
from reportgen.errors import ReportgenError
from reportgen.inputs.formula.claims import (
    RATIOS,
    Assertion,
    Combination,
    SlopeReader,
    Vocabulary,
    claim_tokens,
    parse_claim,
    slope_code,
)
from reportgen.inputs.formula.expressions import quoted, quoted_text
from reportgen.phrases import AFFIRMATIVE
from reportgen.record.base import Verdict
from reportgen.record.claims import Claim
from reportgen.record.options import Options, StatedClaim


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
        estimand = Estimand(
            terms, evidence.estimates.contrasts[[line]], line=line, subject=subject, weights=weights
        )
        yield PendingClaim(claim, estimand, _region(assertion))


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


# Reads the author's claims, with every way in which they may name a coefficient.


def read_claims(
    design: Design, stated: Sequence[StatedClaim], aliases: Mapping[str, str], slope: SlopeReader
) -> tuple[list[StatedClaim], list[Assertion]]:
    """The claims as a report may quote them, and what each asserts.

    `aliases` are further names for coefficients, such as tv for Adstock(tv).
    """
    if not stated:
        return [], []
    vocabulary, numbered = _vocabulary(design, aliases, slope), dict(_numbered_spellings(design))
    assertions = [_per_unit(design, parse_claim(each.claim, vocabulary), slope) for each in stated]
    if numbered:
        stated = [
            StatedClaim(_with_levels_numbered(each.claim, design, vocabulary, numbered), each.sentence)
            for each in stated
        ]
    return list(stated), assertions


def _numbered_spellings(design: Design) -> Iterator[tuple[str, str]]:
    """Each name that holds a level which the report numbers, and the same name with the number."""
    yield from ((each.true_name, each.name) for each in design.columns if each.true_name)
    for term in design.terms:
        for level, shown in design.categories[term.category].shown_as.items() if term.category else ():
            if level != shown:
                real, numbered = (
                    _level_spellings(term.name, str(term.category), each) for each in (level, shown)
                )
                yield from zip(real, numbered, strict=True)


def _with_levels_numbered(
    text: str, design: Design, vocabulary: Vocabulary, numbered: Mapping[str, str]
) -> str:
    """A level stands in a coefficient's name, or after an equals sign, as in slope(x, team='red')."""
    tokens = claim_tokens(text, vocabulary)
    spellings = {
        each.span: numbered[each.text] for each in tokens if numbered.get(each.text, each.text) != each.text
    }
    levels = {
        (name.casefold(), level.casefold()): shown
        for name, category in design.categories.items()
        for level, shown in category.shown_as.items()
        if level != shown
    }
    every = list(tokens)
    for name, sign, value in zip(every, every[1:], every[2:], strict=False):
        if sign.text in ("=", "==") and (shown := levels.get((name.text.casefold(), value.text.casefold()))):
            spellings[value.span] = quoted_text(shown)
    return tokens.respelt(spellings) if spellings else text


def _per_unit(design: Design, assertion: Assertion, slope: SlopeReader) -> Assertion:
    """A claim about a multiple of one coefficient, or of a slope, is a claim about that itself."""
    if not assertion.names_slopes and len(assertion.weights) == 1:
        assertion = _divided(assertion, *assertion.weights.values())
    slopes, multiple = as_slopes(design, assertion, slope)
    return _divided(replace(assertion, slopes=slopes), multiple)


def _divided(assertion: Assertion, multiple: float) -> Assertion:
    # Adding zero makes −0 into 0.
    above, below = (
        None if bound is None else bound / multiple + 0.0 for bound in (assertion.above, assertion.below)
    )
    if multiple < 0:
        above, below = below, above
    weights = {name: weight / multiple for name, weight in assertion.weights.items()}
    return replace(
        assertion, weights=weights, above=above, below=below, multiple=assertion.multiple * abs(multiple)
    )


def yes_and_no(category: Category) -> tuple[str, str] | None:
    """The two levels, if there are just two and one of them says yes."""
    yes = [level for level in category.shown if level.casefold() in AFFIRMATIVE]
    no = [level for level in category.shown if level.casefold() not in AFFIRMATIVE]
    is_code = yes == ["1"] and no != ["0"]  # Beside 2, a 1 may stand for anything.
    return (yes[0], no[0]) if len(yes) == len(no) == 1 and not is_code else None


def _vocabulary(design: Design, aliases: Mapping[str, str], slope: SlopeReader) -> Vocabulary:
    quantities = {name: {name: 1.0} for name in design.column_named}
    several: dict[str, str] = {}
    for term in design.terms:
        for spelling, combination in _spellings(design, term):
            quantities.setdefault(spelling, combination)
        first = design.columns[term.columns[0]]
        if term.category:
            level = first.contrast[1] if first.contrast else design.categories[term.category].shown[0]
            several[term.name] = several[term.category] = f"{term.category}[{level}]"
        elif len(term.columns) > 1:
            several[term.name] = first.name
    for alias, name in aliases.items():
        quantities.setdefault(alias, {design.columns[design.column_of(name)].name: 1.0})
    return Vocabulary(
        quantities, {name: example for name, example in several.items() if name not in quantities}, slope
    )


def _spellings(design: Design, term: DesignTerm) -> Iterator[tuple[str, Combination]]:
    columns = [design.columns[j] for j in term.columns]
    for each in columns:
        yield each.label, {each.name: 1.0}
        yield each.true_name or each.name, {each.name: 1.0}
    if term.category:
        category = design.categories[term.category]
        coded = [each.contrast[1] for each in columns if each.contrast] or _levels_coded(category, columns)
        weights = {level: {each.name: 1.0} for level, each in zip(coded, columns, strict=True)}
        for level, shown in category.shown_as.items():
            for typed in dict.fromkeys((level, shown)):
                for spelling in _level_spellings(term.name, term.category, typed):
                    yield spelling, weights.get(shown, {})  # The reference level's is the empty combination.
        if levels := yes_and_no(category):  # The input's own name means yes against no.
            yes, no = (weights.get(level, {}) for level in levels)
            for spelling in (term.name, term.category):
                yield spelling, yes | dict.fromkeys(no, -1.0)
    elif len(columns) == 1:
        for spelling in _term_spellings(term.name):
            yield spelling, {columns[0].name: 1.0}


def _levels_coded(category: Category, columns: Sequence[CodedColumn]) -> list[str]:
    """The level of each column of a category that has no reference level. The formula may reorder them."""
    tests = (level_test(atom) for each in columns for atom in each.powers)
    return [category.shown_as[level] for _, level in filter(None, tests)]


def _level_spellings(term: str, name: str, level: str) -> Iterator[str]:
    for prefix in (name, term, f"C({name})"):
        yield from (f"{prefix}[{inside}]" for inside in (level, f"T.{level}", f"'{level}'", f'"{level}"'))
    yield f"{name}: {level}"


def _term_spellings(name: str) -> Iterator[str]:
    yield from (name, name.replace("**", "^"), name.replace("np.", ""), ":".join(name.split(":")[::-1]))
    if name.startswith("I(") and name.count(" ") == 2 and "**" in name:  # x**2 can only mean this term.
        yield from (name[2:-1], name[2:-1].replace("**", "^"))


# The signs that a data dictionary expects, as stated claims.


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


# Refuses a claim about a ratio that the model does not have.


def check_ratios(stated: Sequence[StatedClaim], assertions: Sequence[Assertion], model: FittedModel) -> None:
    """An odds ratio is not a risk ratio, so a claim must name the one that the model estimates."""
    own = model.scale.ratio or _ratio_of_logged_outcome(model)
    allowed = [name for name, words in RATIOS.items() if own and any(word in own for word in words)]
    for typed, assertion in zip(stated, assertions, strict=True):
        for function in assertion.ratios:
            if function in allowed:
                continue
            if own:
                mend = f"The exponential of its coefficient is the {own}, so write {allowed[0]}(...)."
            else:
                mend = "Its coefficients are differences and not ratios, so write it like x > 0."
            raise ReportgenError(
                f"The claim '{typed.claim}' uses {function}(), and this model has no such ratio. {mend}"
            )


def _ratio_of_logged_outcome(model: FittedModel) -> str | None:
    outcome = model.design.formula.outcome
    form = form_of(outcome, {}) if outcome and model.scale.name is None else None
    return "ratio of geometric means" if form and form.shape == "log" and form.rate == 1 else None
