"""Reads the author's claims, with every way in which they may name a coefficient."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from reportgen.analysis.claims.slopes import as_slopes
from reportgen.engine.design.atoms import level_test
from reportgen.engine.design.design import Category, CodedColumn, Design, DesignTerm
from reportgen.inputs.claims import Assertion, Combination, SlopeReader, Vocabulary, claim_tokens, parse_claim
from reportgen.inputs.expressions import quoted_text
from reportgen.phrases import AFFIRMATIVE
from reportgen.record.options import StatedClaim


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
