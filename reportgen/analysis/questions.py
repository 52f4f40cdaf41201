"""What is asked of a fit: the automatic claims, and the author's."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from reportgen.engine.design.columns import Design
from reportgen.engine.model import Model
from reportgen.inputs.claims import Assertion, Vocabulary, parse_claim


@dataclass(frozen=True)
class Subject:
    """An input with all the terms that it is in, lowest order first."""

    input: str
    terms: tuple[int, ...]
    column: int | None  # Set when it is one column, and so has a direction.


def automatic_subjects(design: Design, without: Iterable[int] = ()) -> list[Subject]:
    absent, terms = set(without), design.terms
    terms_with: dict[str, list[int]] = {}
    for t, term in enumerate(terms):
        for name in () if t in absent else term.inputs:
            terms_with.setdefault(name, []).append(t)
    subjects: dict[tuple[int, ...], Subject] = {}
    for name, found in terms_with.items():
        ordered = tuple(sorted(found, key=lambda t: (len(terms[t].inputs), terms[t].order)))
        columns = design.columns_of(ordered)
        subjects.setdefault(ordered, Subject(name, ordered, columns[0] if len(columns) == 1 else None))
    return list(subjects.values())


def read_claims(model: Model, texts: Iterable[str]) -> list[Assertion]:
    texts = list(texts)
    vocabulary = _vocabulary(model) if texts else Vocabulary({}, {})
    return [_per_unit(parse_claim(text, vocabulary)) for text in texts]


def _per_unit(assertion: Assertion) -> Assertion:
    """A claim about a multiple of one coefficient is a claim about that coefficient."""
    if len(assertion.weights) > 1:
        return assertion
    ((name, weight),) = assertion.weights.items()
    bounds = [None if bound is None else bound / weight + 0.0 for bound in (assertion.above, assertion.below)]
    return Assertion({name: 1.0}, *(bounds if weight > 0 else bounds[::-1]))


def _vocabulary(model: Model) -> Vocabulary:
    design = model.design
    quantities = {design.columns[j].name: {design.columns[j].name: 1.0} for j in model.coefficient_columns}
    several: dict[str, str] = {}
    for term in design.terms:
        columns = [design.columns[j] for j in term.columns]
        aliases = [(each.label, {each.name: 1.0}) for each in columns]
        if term.category:
            levels = model.rows.levels(term.category)
            coded = [each.contrast[1] for each in columns if each.contrast] or levels
            weights = {level: {each.name: 1.0} for level, each in zip(coded, columns, strict=True)}
            aliases += [
                (spelling, weights.get(level, {}))
                for level in levels
                for spelling in _level_spellings(term.name, term.category, level)
            ]
            several |= dict.fromkeys((term.name, term.category), f"{term.category}[{coded[0]}]")
        elif len(columns) > 1:
            several[term.name] = columns[0].name
        else:
            aliases += [(spelling, {columns[0].name: 1.0}) for spelling in _term_spellings(term.name)]
        for spelling, combination in aliases:
            quantities.setdefault(spelling, combination)
    return Vocabulary(
        quantities, {name: example for name, example in several.items() if name not in quantities}
    )


def _level_spellings(term: str, name: str, level: str) -> Iterator[str]:
    for prefix in (name, term, f"C({name})"):
        yield from (f"{prefix}[{inside}]" for inside in (level, f"T.{level}", f"'{level}'", f'"{level}"'))
    yield f"{name}: {level}"


def _term_spellings(name: str) -> Iterator[str]:
    yield from (name, name.replace("**", "^"), name.replace("np.", ""), ":".join(name.split(":")[::-1]))
    if name.startswith("I(") and name.count(" ") == 2 and "**" in name:  # x**2 can only mean this term.
        yield from (name[2:-1], name[2:-1].replace("**", "^"))
