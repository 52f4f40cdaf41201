"""The numbered findings, each with what to do about it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from reportgen.phrases import agree, counted, listed
from reportgen.record.base import Status, Verdict
from reportgen.record.checks import ExactDependency, RefitStability, SignFlip, VarianceInflation
from reportgen.record.reproduction import Reproduction
from reportgen.wording.cautions import certain_outcomes, dropped_share
from reportgen.wording.checks.gaps import reverses_a_finding
from reportgen.wording.checks.reproduction import mismatch, points_to_review
from reportgen.wording.claims import broken_by, describe
from reportgen.wording.conclusion import LEAK_DF
from reportgen.wording.groups import how_tied, member_claims
from reportgen.wording.statements import read_at
from reportgen.wording.words import Mark, Words, capital

MOST_GROUPS = 8
FAIL, REVIEW = Mark.of(Status.FAIL), Mark.of(Status.REVIEW)
MOST_MENDS = 3


@dataclass(frozen=True)
class Finding:
    mark: Mark
    text: str
    action: str
    claim: str = ""  # The number of the stated claim that it is about.
    number: str = ""


def findings(words: Words) -> list[Finding]:
    sources = (_reproduction, _rows, _columns, _form, _stated, _new_rows, _groups, _fragile, _checks)
    found = sorted((each for source in sources for each in source(words)), key=lambda each: each.mark != FAIL)
    return [replace(each, number=f"F{k}") for k, each in enumerate(found, start=1)]


def _reproduction(words: Words) -> Iterator[Finding]:
    check = words.record.check(Reproduction)
    if check and check.status is Status.FAIL:
        action = "Ask the owner for the exact data and formula behind the reported coefficients."
        yield Finding(FAIL, f"The refit does not match: {mismatch(words, check)}.", action)
    elif check and check.status is not Status.PASS:
        for text, action in points_to_review(words, check):
            yield Finding(REVIEW, text, action)


def _rows(words: Words) -> Iterator[Finding]:
    record, fit = words.record, words.record.fit
    if record.model.too_few_rows and (fit is None or fit.perfect):
        size = f"{counted(record.rows.observations, 'row')} for {counted(record.model.columns, 'column')}"
        yield Finding(FAIL, f"There are {size}.", "Collect more rows, or use fewer inputs.")
    elif fit and fit.perfect:
        action = "Collect more rows, so that the error can be measured."
        if fit.residual_df >= LEAK_DF:
            action = "Check whether an input was computed from the outcome."
        yield Finding(FAIL, f"The model reproduces {words.outcome} with no error.", action)
    if fit and fit.separated_rows:
        names = [
            name
            for name, each in record.coefficients.items()
            if each.term and each.unidentified == "separation"
        ]
        action = "Merge sparse levels, or collect more rows of the rarer outcome."
        if 2 * fit.separated_rows > record.rows.observations:
            action = "Check whether the outcome has leaked into an input."
        lacking = listed(dict.fromkeys(map(words.coefficient, names)))
        yield Finding(
            FAIL, f"{capital(certain_outcomes(words))}, so there is no finite estimate for {lacking}.", action
        )
    if share := dropped_share(record.rows):
        yield Finding(
            REVIEW,
            f"{share} of the rows were dropped.",
            "Find out whether the dropped rows differ from the rest.",
        )
    if fit and fit.overdispersion:
        text = "The outcome is overdispersed, so the model’s own standard errors are too small."
        yield Finding(REVIEW, text, "Quote the widened intervals in this report, not the model’s own.")


def _columns(words: Words) -> Iterator[Finding]:
    exact, cells = words.record.check(ExactDependency), words.record.model.empty_cells
    if exact is None:
        return
    if cells:
        text = f"There are no rows with {words.cells(cells)}, although the model has a coefficient for that."
        yield Finding(
            Mark.of(exact.status), text, "Merge levels so that every combination occurs, or drop the product."
        )
        if len(exact.constants) + len(exact.relations) <= len(cells):  # They account for all of it.
            return
    if constants := [words.without_rare_levels(name) for name in exact.constants]:
        text = f"In the audited rows, {listed(constants)} never {agree(len(constants), 'varies', 'vary')}."
        yield Finding(FAIL, text, f"Check the data for {listed(constants, 3)}, or remove what is constant.")
    if exact.relations and not any(group.exact for group in words.record.groups):
        subjects = listed((words.without_rare_levels(relation.subject) for relation in exact.relations), 3)
        action = "Remove the repeated columns, or merge levels so that every combination occurs."
        yield Finding(Mark.of(exact.status), f"The other columns determine {subjects} exactly.", action)


def _form(words: Words) -> Iterator[Finding]:
    model = words.record.model
    if words.record.fit and not model.centred:
        text = "The model has no constant, so a slope can merely reflect that the outcome is not near zero."
        yield Finding(REVIEW, text, "Confirm that the fit must pass through zero, or add an intercept.")
    if words.record.fit and model.without_margins:
        names = words.terms(model.without_margins)
        text = f"The model has {names} without each of its inputs alone."
        yield Finding(
            REVIEW, text, f"Add the inputs of {names} on their own before reading it as an interaction."
        )


def _stated(words: Words) -> Iterator[Finding]:
    for claim in (claim for claim in words.record.claims if claim.kind == "stated"):
        text = describe(words, claim)
        name = f"The author’s claim {text.number} ({text.typed})"
        if claim.verdict is not Verdict.SUPPORTED:
            action = f"Reword {text.number} as the claims section suggests, or withdraw it."
            if claim.verdict is Verdict.CONTRADICTED or not text.instead:
                action = f"Withdraw {text.number}."
            mark = REVIEW if claim.verdict is Verdict.FRAGILE else FAIL
            yield Finding(mark, f"{name} is {text.mark.word.lower()}. {text.reason}", action, text.number)
        if at := read_at(words, claim):
            action = (
                f"Do not read {text.number} as the usual effect. Centre the inputs to judge it at typical"
                " values."
            )
            yield Finding(REVIEW, f"{name} is about the effect where {at} only.", action)


def _new_rows(words: Words) -> Iterator[Finding]:
    for claim in words.record.claims:
        if (new := claim.new_rows) is None or claim.cause == "separation":
            continue
        if claim.verdict is not Verdict.SUPPORTED:
            text = f"The new rows leave the fitted pattern. {describe(words, claim).figures}"
            yield Finding(FAIL, text, "Refit on rows like the new ones before using the model on them.")
        elif new.beyond * words.record.rows.used > 3 * new.rows:  # Chance puts 1 in n beyond.
            text = f"{counted(new.beyond, 'new row lies', 'new rows lie')} beyond the fitted rows."
            yield Finding(REVIEW, text, "Treat predictions for new rows beyond the fitted ones with caution.")
        if new.dropped * 10 > new.rows + new.dropped:
            text = (
                f"{new.dropped:,} of the {new.rows + new.dropped:,} new rows lack an input, and were not"
                " examined."
            )
            yield Finding(REVIEW, text, "Find out how the model will be used on new rows with gaps.")


def _groups(words: Words) -> Iterator[Finding]:
    record = words.record
    for index, group in enumerate(record.groups[:MOST_GROUPS]):
        members, (held, open_) = words.terms(group.members), member_claims(words, index)
        tie = how_tied(words, group)
        if record.fit is None:
            action = (
                f"Before fitting, decide whether to keep one of {members}, combine them, or report them as a"
                " group."
            )
            yield Finding(FAIL if group.exact else REVIEW, f"{tie}.", action)
        elif record.options.purpose == "prediction":
            text = f"{tie}, which is harmless to predictions only while that lasts."
            yield Finding(REVIEW, text, f"Monitor that {members} keep moving together.")
        elif open_:
            which = listed(open_, word="or") if held else "either" if len(open_) == 2 else "any of them"
            text = f"{tie}, and no separate statement about {which} is supported."
            yield Finding(FAIL, text, _group_action(words, index, held, open_))
        elif held:
            action = f"When quoting {listed(held, word='or')}, say that the rest of the group is held fixed."
            yield Finding(REVIEW, f"{tie}, though each separate statement is supported.", action)
    if (more := len(record.groups) - MOST_GROUPS) > 0:
        text = f"There {agree(more, 'is', 'are')} {counted(more, 'more group')}."
        yield Finding(REVIEW, text, "Treat the groups listed in the appendix in the same way.")


def _group_action(words: Words, index: int, held: Sequence[str], open_: Sequence[str]) -> str:
    together = listed(map(words.number, words.combined(index, Verdict.SUPPORTED)), 4)
    instead = (
        f"; {listed(held, 3)} can be quoted alone"
        if held
        else f"; report the group ({together})" * bool(together)
    )
    ask = "Ask the data’s owner whether a rule ties the group together."
    return f"Do not quote a separate effect of {listed(open_, 4, 'or')}{instead}. {ask}"


def _fragile(words: Words) -> Iterator[Finding]:
    """One for each challenge that broke an automatic claim."""
    automatic = [claim for claim in words.record.claims if claim.kind != "stated"]
    for challenge in words.record.challenges:
        claims = [claim for claim in automatic if claim.cause == challenge.name]
        if not claims:
            continue
        numbers = listed(map(words.number, claims))
        inputs = listed((words.input_of(claim) for claim in claims if claim.kind != "combined"), 4)
        mends = dict.fromkeys(broken.mend for broken in map(broken_by, claims) if broken)
        yield Finding(
            REVIEW,
            f"The evidence about {inputs or 'the group'} ({numbers}) {challenge.problem}.",
            " ".join([f"Do not quote {inputs or numbers} as firm.", *list(mends)[:MOST_MENDS]]),
        )


def _checks(words: Words) -> Iterator[Finding]:
    record = words.record
    supported = {claim.coefficient for claim in words.separate if claim.verdict is Verdict.SUPPORTED}
    flips, stability, inflation = (
        record.check(SignFlip),
        record.check(RefitStability),
        record.check(VarianceInflation),
    )
    firm = [
        f for f in (flips.flips if flips else ()) if f.status is Status.REVIEW and f.coefficient in supported
    ]
    if firm := [flip for flip in firm if reverses_a_finding(words, flip)]:
        names = listed(words.coefficient(flip.coefficient) for flip in firm)
        movers = words.terms(dict.fromkeys(mover for flip in firm for mover in flip.movers), 4)
        action = f"When quoting {names}, say what is held fixed{f', above all {movers}' if movers else ''}."
        yield Finding(REVIEW, f"The direction of {names} is the reverse of what it is alone.", action)
    changes = [
        c for c in (stability.changes if stability else ()) if c.refit != "row" and c.coefficient in supported
    ]
    if names := listed(dict.fromkeys(words.coefficient(change.coefficient) for change in changes)):
        action = f"Check whether the effect of {names} differs in some period or group."
        yield Finding(REVIEW, f"The sign of {names} is not the same in every part of the data.", action)
    if inflation and inflation.status is Status.REVIEW and not (record.groups or record.model.too_few_rows):
        names = words.terms(each.term for each in inflation.terms if each.status is Status.REVIEW)
        text = f"Variance inflation is high for {names}, with no particular partner."
        yield Finding(REVIEW, text, "Consider fewer inputs, or more rows.")
