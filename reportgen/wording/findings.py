"""The numbered findings, each with what to do about it."""

from collections.abc import Iterator
from dataclasses import dataclass

from reportgen.record.base import Status, Verdict
from reportgen.record.checks import ExactDependency, RefitStability, Reproduction, SignFlip, VarianceInflation
from reportgen.wording import figures
from reportgen.wording.checks.gaps import is_firm
from reportgen.wording.checks.reproduction import mismatch
from reportgen.wording.claims import describe
from reportgen.wording.conclusion import LEAK_DF, MANY_DROPPED
from reportgen.wording.figures import counted
from reportgen.wording.groups import member_claims
from reportgen.wording.words import Mark, Words, listed

MOST_GROUPS = 8
_FRAGILE = {
    "one_row": ("a single row", "Check the rows named beside {}, and do not quote {} as firm."),
    "uneven_errors": (
        "errors being even",
        "Quote robust (HC3) errors for {}, and do not present {} as firm.",
    ),
    "between_groups": ("pooling across groups", "Look at {} group by group before relying on {}."),
    "serial_errors": (
        "errors being independent over time",
        "Model the trend and serial pattern behind {} before relying on {}.",
    ),
    "many_tests": ("ignoring how many inputs were tested", "Confirm {} on new data before relying on {}."),
}


@dataclass(frozen=True)
class Finding:
    number: str
    mark: Mark
    text: str
    action: str


Raw = tuple[Status, str, str]


def findings(words: Words) -> list[Finding]:
    found = [
        *_reproduction(words),
        *_fit(words),
        *_stated(words),
        *_groups(words),
        *_fragile(words),
        *_checks(words),
    ]
    found.sort(key=lambda each: -each[0].severity)
    return [
        Finding(f"F{k}", Mark.of(status), text, action)
        for k, (status, text, action) in enumerate(found, start=1)
    ]


def _reproduction(words: Words) -> Iterator[Raw]:
    check = words.record.check(Reproduction)
    if check and check.status is Status.FAIL:
        yield (
            Status.FAIL,
            f"The refit does not match: {mismatch(words, check)}.",
            "Ask the owner for the exact data and formula behind the reported coefficients.",
        )
    elif check and words.record.model.penalty:
        yield (
            Status.REVIEW,
            "The coefficients as handed over are shrunk by a penalty.",
            "Quote the unpenalised estimates when making claims.",
        )
    elif check and check.status is not Status.PASS:
        yield (
            Status.REVIEW,
            "Not every coefficient could be compared with one handed over.",
            "Ask the owner for the full table of coefficients.",
        )


def _fit(words: Words) -> Iterator[Raw]:
    record, fit, rows = words.record, words.record.fit, words.record.rows
    if record.model.too_few_rows and (fit is None or fit.perfect):
        yield (
            Status.FAIL,
            f"There are {counted(rows.observations, 'row')} for {counted(record.model.columns, 'column')}.",
            "Collect more rows, or use fewer inputs.",
        )
    elif fit and fit.perfect:
        action = (
            "Check whether an input was computed from the outcome."
            if fit.residual_df >= LEAK_DF
            else "Collect more rows, so that the error can be measured."
        )
        yield Status.FAIL, f"The model reproduces {words.outcome} with no error.", action
    if fit and fit.separated_rows:
        affected = (
            listed(words.input_of(claim) for claim in words.separate if claim.cause == "separation")
            or "some inputs"
        )
        yield (
            Status.FAIL,
            f"Separation leaves no finite estimate for {affected}.",
            f"Check {affected} for a leak of the outcome; otherwise merge sparse levels or collect more rows.",
        )
    if (exact := record.check(ExactDependency)) and exact.constants:
        yield (
            Status.FAIL,
            f"In the audited rows, {listed(exact.constants)} never {'varies' if len(exact.constants) == 1 else 'vary'}.",
            f"Check the data for {listed(exact.constants, 3)}, or remove what is constant from the model.",
        )
    if exact and exact.relations and not any(group.exact for group in record.groups):
        subjects = listed((relation.subject for relation in exact.relations), 3)
        yield (
            exact.status,
            f"The other columns determine {subjects} exactly.",
            "Remove the repeated columns, or merge levels so that every combination occurs.",
        )
    if rows.dropped > MANY_DROPPED * (rows.used + rows.dropped):
        yield (
            Status.REVIEW,
            f"{figures.percent(rows.dropped / (rows.used + rows.dropped), [MANY_DROPPED])} of the rows were dropped.",
            "Find out whether the dropped rows differ from the rest.",
        )
    if fit and fit.overdispersion:
        yield (
            Status.REVIEW,
            "The outcome is overdispersed, so the model’s own standard errors are too small.",
            "Quote the widened intervals in this report, not the model’s own.",
        )


def _stated(words: Words) -> Iterator[Raw]:
    for claim in words.record.claims:
        if claim.kind in ("stated", "prediction") and claim.verdict is not Verdict.SUPPORTED:
            text = describe(words, claim)
            status = Status.REVIEW if claim.verdict is Verdict.FRAGILE else Status.FAIL
            if claim.kind == "prediction":
                yield (
                    status,
                    f"The new rows leave the fitted pattern. {text.figures}",
                    "Refit on rows like the new ones before using the model on them.",
                )
            else:
                action = (
                    f"Reword {text.number} as the claims section suggests, or withdraw it."
                    if text.instead
                    else f"Withdraw {text.number}."
                )
                yield (
                    status,
                    f"The author’s claim {text.number} ({text.typed}) is {text.mark.word.lower()}. {text.reason}",
                    action,
                )


def _groups(words: Words) -> Iterator[Raw]:
    record = words.record
    for index, group in enumerate(record.groups[:MOST_GROUPS]):
        members, (held, unsupported) = words.terms(group.members), member_claims(words, index)
        tie = f"An exact relation ties {members}" if group.exact else f"The inputs {members} overlap"
        together = listed(map(words.number, words.combined(index, Verdict.SUPPORTED)), 4)
        ask = "Ask the data’s owner whether a rule ties them."
        if record.fit is None:
            yield (
                Status.FAIL if group.exact else Status.REVIEW,
                f"{tie}.",
                f"Before fitting, decide whether to keep one of {members}, combine them, or report them as a group.",
            )
        elif record.options.purpose == "prediction":
            yield (
                Status.REVIEW,
                f"{tie}, which is harmless to predictions only while that lasts.",
                f"Monitor that {members} keep moving together.",
            )
        elif unsupported:
            which = (
                listed(unsupported, word="or")
                if held
                else "either"
                if len(unsupported) == 2
                else "any of them"
            )
            separate = f"Do not quote a separate effect of {listed(unsupported, 4, 'or')}"
            action = f"{separate}; report the group ({together}). {ask}" if together else f"{separate}. {ask}"
            yield Status.FAIL, f"{tie}, and no separate statement about {which} is supported.", action
        elif held:
            yield (
                Status.REVIEW,
                f"{tie}, though each separate statement is supported.",
                f"When quoting {words.terms(group.members, word='or')}, say that the rest of the group is held fixed.",
            )
    if (more := len(record.groups) - MOST_GROUPS) > 0:
        yield (
            Status.REVIEW,
            f"There {'is' if more == 1 else 'are'} {counted(more, 'more group')}.",
            "Treat the groups listed in the appendix in the same way.",
        )


def _fragile(words: Words) -> Iterator[Raw]:
    for cause, (rests_on, action) in _FRAGILE.items():
        claims = [
            c
            for c in words.record.claims
            if c.verdict is Verdict.FRAGILE and c.cause == cause and c.kind != "stated"
        ]
        if claims:
            numbers, one = listed(map(words.number, claims)), len(claims) == 1
            subjects = listed(dict.fromkeys(map(words.input_of, claims)))
            yield (
                Status.REVIEW,
                f"The evidence about {subjects} ({numbers}) depends on {rests_on}.",
                action.format(numbers, "it" if one else "them"),
            )


def _checks(words: Words) -> Iterator[Raw]:
    record = words.record
    flips = record.check(SignFlip)
    if firm := [
        flip
        for flip in (flips.flips if flips else ())
        if flip.status is Status.REVIEW and is_firm(words, flip)
    ]:
        names = listed(words.coefficient(flip.coefficient) for flip in firm)
        movers = words.terms(dict.fromkeys(mover for flip in firm for mover in flip.movers), 4)
        above_all = f", above all {movers}" if movers else ""
        yield (
            Status.REVIEW,
            f"The direction of {names} is the reverse of what it is alone.",
            f"When quoting {names}, say what is held fixed{above_all}.",
        )
    stability = record.check(RefitStability)
    if changes := [change for change in (stability.changes if stability else ()) if change.refit != "row"]:
        names = listed(dict.fromkeys(words.coefficient(change.coefficient) for change in changes))
        yield (
            Status.REVIEW,
            f"The sign of {names} is not the same in every part of the data.",
            f"Check whether {names} behaves differently in some period or group.",
        )
    inflation = record.check(VarianceInflation)
    if inflation and not record.groups and inflation.status is Status.REVIEW:
        names = words.terms(each.term for each in inflation.terms if each.status is Status.REVIEW)
        yield (
            Status.REVIEW,
            f"Variance inflation is high for {names}, with no particular partner.",
            "Consider fewer inputs, or more rows.",
        )
