"""The conditions under which a claim holds. They open its sentence, so that it is true when quoted alone."""

from dataclasses import dataclass, field

from reportgen.phrases import joined
from reportgen.record.claims import Claim
from reportgen.wording.changes import read_at
from reportgen.wording.words import Words

# What is held fixed goes unsaid only while the estimate alone is within this share of the claim's own.
SAME_ALONE = 1 / 3
MOST_HELD_NAMED = 3


@dataclass
class Conditions:
    """Opening clauses, each without its comma."""

    clauses: list[str] = field(default_factory=list)
    holds_the_rest: bool = False  # Whether they say that every other input is held fixed.

    @property
    def rows(self) -> str:
        """The word for the rows that a sentence goes on to compare."""
        return "those" if any(clause.startswith("among rows") for clause in self.clauses) else "rows"

    def before(self, text: str) -> str:
        """The text, opened by the clauses."""
        clauses = list(self.clauses)
        if len(clauses) > 1:
            clauses[-1] = f"and {clauses[-1]}"
        return ", ".join([*clauses, text])


def conditions_of(words: Words, claim: Claim, where: str = "") -> Conditions:
    """`where` gives the values at which the claim applies, such as "sex = male"."""
    conditions = Conditions()
    if where:
        # Perhaps no row has exactly this value of a measurement, so only levels make a group of rows.
        values = [value for slope in claim.slopes for value in slope.at.values()]
        is_a_group = bool(values) and all(isinstance(value, str) for value in values)
        conditions.clauses.append(f"among rows with {where}" if is_a_group else f"where {where}")
    if not words.record.model.centred:
        conditions.clauses.append("with the fit forced through zero")
    units = _units(words, claim)
    if units:
        conditions.clauses.append(f"within each {words.name(units)}")
    others = [name for name in other_inputs(words, claim) if name != units]
    named = _held_that_matter(words, claim, others)
    if named is None or not others:
        conditions.holds_the_rest = not others
        return conditions

    conditions.holds_the_rest = True
    if len(others) < MOST_HELD_NAMED or set(named) == set(others):
        every = joined([words.name(name) for name in others])
        # A joint test's sentence goes on with a name, which would seem to continue the list.
        is_first = not conditions.clauses and claim.joint_df is None
        clause = f"among rows with the same {every}" if is_first else f"with {every} held fixed"
    else:
        if units:  # The clause before has named the control that matters most.
            controls = {name for each in words.record.controls.terms for name in _inputs_of(words, each.name)}
            named = [name for name in named if name not in controls]
        chiefly = f" (above all {joined([words.name(name) for name in named])})" if named else ""
        clause = f"with the other inputs held fixed{chiefly}"
    conditions.clauses.append(clause)
    return conditions


def other_inputs(words: Words, claim: Claim) -> list[str]:
    """The model's inputs, and absorbed effects, that neither move in the claim nor say where it applies."""
    record = words.record
    if not any(term in record.terms for term in claim.about):  # The intercept is where all of them are 0.
        return []
    is_in_reduced_model = claim.kind == "combined" and not (claim.is_block or claim.whole_group)
    moving = [*claim.about, *(_set_aside(words) if is_in_reduced_model else ())]
    own = {name for term in moving if term in record.terms for name in record.terms[term].about}
    own.update(name for slope in claim.slopes for name in slope.at)
    if read_at(words, claim):
        own.update([name for term in record.terms.values() if own <= set(term.about) for name in term.about])
    # Holding the controls fixed already holds the inputs that they absorb.
    return [name for name in words.inputs if name not in own and name not in record.controls.absorbed]


def _set_aside(words: Words) -> list[str]:
    return [member for group in words.record.groups for member in group.set_aside]


def _inputs_of(words: Words, term: str) -> tuple[str, ...]:
    """An absorbed effect is no term, and is its own input."""
    return words.record.terms[term].about if term in words.record.terms else (term,)


def _units(words: Words, claim: Claim) -> str | None:
    """The input within whose levels the model compares rows, if it does."""
    record = words.record
    for control in record.controls.terms:
        is_units = control.role == "units" or (
            control.role == "absorbed" and control.name != record.structure.time
        )
        if is_units and control.name not in claim.about:
            return _inputs_of(words, control.name)[0]
    return None


def _held_that_matter(words: Words, claim: Claim, others: list[str]) -> list[str] | None:
    """The other inputs most worth naming, or None if the claim is as true with none held fixed."""
    record = words.record
    if claim.kind == "combined":
        members = record.groups[claim.group or 0].members
        terms = [] if claim.is_block or claim.whole_group else list(members)
    else:
        coefficient = record.coefficients.get(claim.coefficient or "")
        alone, own = (coefficient.solo, coefficient.estimate) if coefficient else (None, None)
        is_same_alone = alone is not None and own is not None and abs(alone - own) <= SAME_ALONE * abs(own)
        if is_same_alone and not record.controls.terms:
            return None
        terms = list(record.forms.adjusted_by.get(claim.coefficient or "", ()))
    controls = [control.name for control in record.controls.terms if control.role != "stated"]
    inputs = (name for term in (*controls, *terms) for name in _inputs_of(words, term))
    return [name for name in dict.fromkeys(inputs) if name in others][:MOST_HELD_NAMED]
