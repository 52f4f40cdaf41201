"""The subjects of the automatic claims: each input, with all the terms that it is in."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from reportgen.engine.design.design import Design


@dataclass(frozen=True)
class Subject:
    input: str
    terms: tuple[int, ...]  # Lowest order first.
    column: int | None  # Set when it is one column, and so has a direction.


@dataclass(frozen=True)
class Subjects:
    all: Sequence[Subject]
    directed: Mapping[int, Subject]  # Those that have a direction, by their column.
    joint: Sequence[Subject]  # Those that are tested as a whole.
    in_term: Mapping[int, Sequence[Subject]]  # For every term of the model. A control has none.


def subjects_of(
    design: Design, without: Iterable[int] = (), controls: Iterable[int] = (), absorbed: Iterable[int] = ()
) -> Subjects:
    """Of the model that lacks some terms. Inputs that are in exactly the same terms are one subject.

    A control's input is none. Of an input that the controls absorb, only its products are left.
    """
    absent, terms = set(without), design.terms
    unjudged = {*absent, *controls, *absorbed}
    adjusted_for = design.inputs_of(t for t in controls if len(terms[t].inputs) == 1)
    terms_with: dict[str, list[int]] = {}
    for t, term in enumerate(terms):
        if t not in unjudged:
            for name in [name for name in term.inputs if name not in adjusted_for] or term.inputs:
                terms_with.setdefault(name, []).append(t)

    by_terms: dict[tuple[int, ...], Subject] = {}
    for name, found in terms_with.items():
        ordered = tuple(sorted(found, key=lambda t: (len(terms[t].inputs), terms[t].order)))
        columns = design.columns_of(ordered)
        by_terms.setdefault(ordered, Subject(name, ordered, columns[0] if len(columns) == 1 else None))
    subjects = [subject for subject in by_terms.values() if not _only_multiplies(subject, by_terms)]

    in_term: dict[int, list[Subject]] = {t: [] for t in range(len(terms)) if t not in absent}
    for subject in subjects:
        for t in subject.terms:
            in_term[t].append(subject)
    return Subjects(
        all=subjects,
        directed={subject.column: subject for subject in subjects if subject.column is not None},
        joint=[subject for subject in subjects if subject.column is None],
        in_term=in_term,
    )


def _only_multiplies(subject: Subject, by_terms: Mapping[tuple[int, ...], Subject]) -> bool:
    """Whether each of its terms is all of another input, as for d in a·d + b·d. It has nothing of its own."""
    return len(subject.terms) > 1 and all((t,) in by_terms for t in subject.terms)
