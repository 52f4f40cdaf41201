"""Each claim with its figures, the reason for its verdict, and what can be said instead."""

from dataclasses import dataclass

from reportgen.record.base import Verdict
from reportgen.record.checks import VarianceInflation
from reportgen.record.claims import Challenge, Claim
from reportgen.wording import figures
from reportgen.wording.effects import Effect
from reportgen.wording.figures import counted
from reportgen.wording.statements import statement
from reportgen.wording.words import Mark, Words, capital, is_sign, listed


@dataclass(frozen=True)
class ClaimText:
    number: str
    mark: Mark
    statement: str
    figures: str
    reason: str  # Why it is not supported.
    survived: str  # The challenges worth a mention that it passed.
    instead: str
    typed: str  # A stated claim, as typed.
    quotation: str  # The author's own sentence.


def describe(words: Words, claim: Claim) -> ClaimText:
    effect, supported = Effect(words, claim), claim.verdict is Verdict.SUPPORTED
    return ClaimText(
        number=words.number(claim),
        mark=Mark.of(claim.verdict),
        statement=statement(words, claim),
        figures=_figures(words, claim, effect),
        reason="" if supported else _reason(words, claim, effect),
        survived=_survived(words, claim, effect) if supported else "",
        instead="" if supported else _instead(words, claim, effect),
        typed=claim.text if claim.kind == "stated" else "",
        quotation=claim.sentence or "",
    )


def by_importance(words: Words) -> list[Claim]:
    """The author's in their order, then the groups', then the rest: worst first, and strongest first."""
    stand_alone = {claim.about[0] for claim in words.separate if claim.verdict is Verdict.SUPPORTED}

    def rank(claim: Claim) -> tuple[int, int, bool, float, float]:
        if claim.kind in ("stated", "prediction"):
            return int(claim.kind == "prediction"), 0, False, 0.0, 0.0
        # A group's statement adds little where its kept member has one of its own.
        kind = 3 if claim.kind != "combined" else 4 if claim.about[0] in stand_alone else 2
        # A fragile claim looks significant, so it misleads more than one that plainly is not.
        severity = {"exact_dependency": 0, "separation": 0, "overlap": 1, "weak_evidence": 3}.get(
            claim.cause or "", 2
        )
        if claim.verdict is not Verdict.SUPPORTED:
            return kind + 2 * (claim.kind == "combined"), severity, claim.group is None, 0.0, 0.0
        return (
            kind,
            4,
            False,
            claim.p_value or 0.0,
            -abs(claim.estimate / claim.se) if claim.estimate and claim.se else 0.0,
        )

    return sorted(words.record.claims, key=rank)


def _figures(words: Words, claim: Claim, effect: Effect) -> str:
    if new := claim.new_rows:
        share = figures.percent(new.beyond / new.rows, [new.allowed_share])
        allowed = figures.percent(new.allowed_share, [new.beyond / new.rows])
        lie = f"{new.beyond:,} of {counted(new.rows, 'new row')} ({share}) {'lies' if new.beyond == 1 else 'lie'}"
        gaps = f" Another {new.dropped:,} lack an input." if new.dropped else ""
        return f"{lie} further out than any fitted row; {allowed} is allowed.{gaps}"
    if claim.joint_df and claim.p_value is not None:
        return f"Joint test of {counted(claim.joint_df, 'coefficient')}: {figures.p_value(claim.p_value, words.alpha)}."
    return effect.sentence()


def _partners(words: Words, claim: Claim) -> str:
    members = words.record.groups[claim.group].members if claim.group is not None else ()
    return words.terms((member for member in members if member not in claim.about), 4)


def _reason(words: Words, claim: Claim, effect: Effect) -> str:
    broken = next((challenge for challenge in claim.challenges if challenge.held is False), None)
    if claim.new_rows:
        if claim.cause == "exact_dependency":
            count = counted(claim.new_rows.unpredictable, "row")
            return f"For {count} the fit gives no prediction: they have an unseen level, or break an exact relation."
        return "Predictions for those rows rest on combinations of inputs that the data never showed."
    if claim.verdict is Verdict.CONTRADICTED:
        return "The whole interval lies outside the claim, and stays there under every challenge."
    if broken:
        found = under(words, broken, effect)
        return (
            capital(found) + "."
            if claim.verdict is Verdict.FRAGILE
            else f"The interval lies outside the claim, but {found}."
        )
    partners = _partners(words, claim)
    match claim.cause:
        case "exact_dependency":
            tie = (
                f"It is tied exactly to {partners}"
                if partners
                else "A column is constant, or follows exactly from others"
            )
            if words.record.model.too_few_rows:
                tie = "There are too few rows for so many columns"
            return f"{tie}, so the data cannot determine this."
        case "separation":
            return "Some rows’ outcomes are predicted with certainty (separation), so there is no finite estimate."
        case "perfect_fit":
            return "The fit leaves no residual error, so there is no interval."
    if claim.p_value is None:
        return "The model’s own covariance is singular here, so there is no test."
    if claim.joint_df:
        doubt = f"The test does not reach the {figures.plain(100 * words.alpha)}% level"
    elif is_sign(claim):
        doubt = f"The interval includes {effect.nothing}"
    else:
        doubt = "The interval reaches outside the claim"
    if claim.cause != "overlap" or claim.group is None:
        return doubt + "."
    members = words.record.groups[claim.group].members
    if partners:
        named = [member for member in members if member in claim.about]
        partners = partners if len(members) <= 3 else f"{counted(len(members) - len(named), 'other input')}"
        if len(claim.about) == 1 and (widening := _widening(words, claim.about[0])) and not claim.joint_df:
            return f"{doubt}. Overlap with {partners} makes it {widening} times as wide."
        return f"{doubt}; {words.terms(named, 3)} {'overlaps' if len(named) == 1 else 'overlap'} with {partners}."
    same_way = len({weight > 0 for weight in claim.weights.values()}) == 1
    return (
        f"{doubt}."
        if same_way
        else f"{doubt}; these inputs overlap, so the data say little about their difference."
    )


def _widening(words: Words, term: str) -> str | None:
    """Only where the term's own coding plays no part, so that the figure is that of its coefficient."""
    check = words.record.check(VarianceInflation)
    found = next((each for each in (check.terms if check else ()) if each.term == term), None)
    if not (found and found.widening and found.raw and words.record.terms[term].df == 1):
        return None
    plain = abs(found.raw / found.widening**2 - 1) < 1e-3
    return figures.significant(found.widening, 2 + (found.widening >= 100), [1]) if plain else None


def under(words: Words, challenge: Challenge, effect: Effect) -> str:
    """Such as "without row 17 the interval is −0.2 to 1.9"."""
    by = words.record.options.by
    one = "one count of row" if words.record.options.freq_weights else "row"
    serial = (
        "with serial correlation and any trend removed" if words.linear else "allowing for serial correlation"
    )
    condition = {
        "one_row": f"without {one} {challenge.row:,}" if challenge.row else "with any one row left out",
        "uneven_errors": "allowing for uneven errors (HC3)",
        "between_groups": f"judged by how it varies from one {by} to the next",
        "serial_errors": serial,
        "many_tests": f"allowing for the {challenge.tests} inputs tested",
    }[challenge.name]
    if challenge.undetermined:
        if challenge.name == "between_groups":
            return f"with one {by} left out, it cannot be estimated"
        return (
            f"{condition}, {'it cannot be estimated' if challenge.row else 'too few rows remain to test it'}"
        )
    if challenge.ci_low is not None:
        return f"{condition}, the interval is {effect.interval(challenge.ci_low, challenge.ci_high)}"
    return f"{condition}, {figures.p_value(challenge.p_value, words.alpha)}"


def _survived(words: Words, claim: Claim, effect: Effect) -> str:
    notable = [c for c in claim.challenges if c.held and c.name in ("between_groups", "serial_errors")]
    sentences = [capital(under(words, challenge, effect)) + "." for challenge in notable]
    if any(challenge.skipped == "too_few_groups" for challenge in claim.challenges):
        sentences.append(f"There are too few levels of {words.record.options.by} to test it between them.")
    return " ".join(sentences)


def _instead(words: Words, claim: Claim, effect: Effect) -> str:
    offers = []
    together = words.combined(claim.group, Verdict.SUPPORTED) if claim.kind != "combined" else []
    if together and claim.cause in ("overlap", "exact_dependency", "one_row"):
        offers.append(
            f"the statement{'s' * (len(together) > 1)} about the group ({listed(map(words.number, together))})"
        )
    if safe := effect.safe_range():
        offers.append(f"that {safe}")
    return ", and ".join(offers) + "." if offers else ""
