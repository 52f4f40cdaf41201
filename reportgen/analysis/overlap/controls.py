"""Which terms a model only adjusts for: those that the user names, and the rows' units and periods."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from reportgen.engine.design.design import Design, DesignTerm
from reportgen.engine.structure import Structure
from reportgen.errors import ReportgenError, suggestion
from reportgen.inputs.examined import words_in
from reportgen.inputs.formula.claims import Assertion
from reportgen.record.model import Control, ControlRole, Controls
from reportgen.record.options import Options

# With fewer levels than these, a factor is more likely what the model is meant to compare.
FEWEST_PERIODS = 3
FEWEST_UNITS = 5
FEWEST_LIKELY_UNITS = 10  # When only its name, or --by, suggests what it is.
_UNIT_NOUN = re.compile(
    r"id|unit|subject|participant|patient|person|customer|client|employee|student|household|firm|company"
    r"|store|shop|site|school|hospital|clinic|cluster|country|state|county|district|city|branch"
)


@dataclass(frozen=True)
class TermControls:
    """The controls, by their places among the design's terms."""

    terms: Mapping[int, ControlRole]
    absorbed: Sequence[int]  # The other terms of which they leave nothing.
    summary: Controls  # For the record. It also has any absorbed effects, which are not terms.

    @property
    def all(self) -> list[int]:
        """The terms that get no claim, group or remedy."""
        return sorted([*self.terms, *self.absorbed])


def find_controls(
    design: Design,
    structure: Structure,
    options: Options,
    cluster: str | None,
    assertions: Sequence[Assertion],
) -> dict[int, ControlRole]:
    """Each control, and why it is one. `cluster` is the column that the errors are clustered by.

    A factor whose levels the author makes a claim about is more than a control, unless --controls says so.
    """
    stated = stated_controls(design, options)
    if options.independent:
        return stated
    found: dict[str, ControlRole] = {}
    claimed = {design.term_of.get(design.column_named[name]) for each in assertions for name in each.weights}
    for t, term in enumerate(design.terms):
        if t in claimed or not term.category:
            continue
        if role := _role(design, term.category, structure, options.by, cluster):
            found[term.inputs[0]] = role

    # A model of nothing but such factors is about one of them. The surest stay controls longest.
    surest_first = sorted(found, key=lambda name: (not _sounds_like_units(name), found[name] != "periods"))
    while surest_first:
        roles = _terms_of(design, {name: found[name] for name in surest_first}, structure.clock) | stated
        if len(roles) < len(design.terms):
            return dict(sorted(roles.items()))
        surest_first.pop()
    return stated


def stated_controls(design: Design, options: Options) -> dict[int, ControlRole]:
    """The terms that --controls names. It is refused if that leaves nothing to audit."""
    terms = terms_named(design, options.controls, "--controls")
    if len(terms) == len(design.terms):
        raise ReportgenError(
            "--controls names every input of the model, which leaves nothing to audit. Name only those that"
            " the model merely adjusts for."
        )
    return dict.fromkeys(terms, "stated")


def terms_named(design: Design, names: Sequence[str], option: str) -> list[int]:
    """The terms that have these names, or that are made of nothing but these inputs.

    An input that is only in products names those. Letter case and spaces do not matter.
    """
    wanted = {_plain(name) for name in names}
    chosen = {
        t
        for t, term in enumerate(design.terms)
        if _plain(term.name) in wanted
        or wanted.issuperset(map(_plain, term.inputs))
        or wanted.issuperset(map(_plain, term.sources))
    }
    covered = {spelling for t in chosen for spelling in _spellings(design.terms[t])}
    grouping = set(map(_plain, design.formula.grouping_columns))
    for name in names:
        if _plain(name) in covered | grouping:
            continue
        holders = [t for t, term in enumerate(design.terms) if _plain(name) in _spellings(term)]
        if not holders:
            hint = suggestion(name, design.sources)
            raise ReportgenError(f"{option} names '{name}', which is not an input of the model. {hint}")
        chosen.update(holders)
    return sorted(chosen)


def describe_controls(design: Design, roles: Mapping[int, ControlRole]) -> tuple[Control, ...]:
    """As the record has them."""
    described = []
    for t, role in roles.items():
        term = design.terms[t]
        levels = len(design.categories[term.category].levels) if term.category else None
        described.append(Control(term.name, role, levels))
    return tuple(described)


def _plain(name: str) -> str:
    return "".join(name.replace("`", "").casefold().split())


def _spellings(term: DesignTerm) -> set[str]:
    return {_plain(name) for name in (term.name, *term.inputs, *term.sources)}


def _role(
    design: Design, name: str, structure: Structure, by: str | None, cluster: str | None
) -> ControlRole | None:
    category = design.categories[name]
    count = len(category.levels)
    if name in structure.clock:
        return "periods" if count >= FEWEST_PERIODS else None
    if count >= FEWEST_UNITS and (name in (cluster, structure.panel) or category.are_people):
        return "units"
    if count >= FEWEST_LIKELY_UNITS and (name == by or _sounds_like_units(name)):
        return "units"
    return None


def _sounds_like_units(name: str) -> bool:
    """Such as store, StoreName and store_no, but not store_type."""
    words = [word for word in words_in(name) if word not in ("name", "code", "no", "number")]
    return bool(words and _UNIT_NOUN.fullmatch(words[-1]))


def _terms_of(
    design: Design, found: Mapping[str, ControlRole], clock: Sequence[str]
) -> dict[int, ControlRole]:
    """The terms made of these inputs alone, or of them and the clock, as each unit's own trend is."""
    roles = {}
    for t, term in enumerate(design.terms):
        own = [found[name] for name in term.inputs if name in found]
        if own and all(name in found or name in clock for name in term.inputs):
            roles[t] = "units" if "units" in own else own[0]
    return roles
