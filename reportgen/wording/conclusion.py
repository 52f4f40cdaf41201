"""The decision in words, and the few sentences that say why."""

from collections.abc import Collection, Sequence

from reportgen.phrases import agree, in_words, listed
from reportgen.record.base import Verdict
from reportgen.record.claims import Claim
from reportgen.record.decision import Readiness
from reportgen.wording import figures
from reportgen.wording.checks.reproduction import mismatch
from reportgen.wording.checks.second_sample import shift_clause
from reportgen.wording.effect_lines import set_name
from reportgen.wording.no_rows import untested
from reportgen.wording.one_group import arbitrary_split
from reportgen.wording.standing import (
    MOST_NAMED,
    failed_reproduction,
    inputs_of,
    is_blocked_by_overlap,
    moving_terms,
    set_claims,
)
from reportgen.wording.tables import Mark
from reportgen.wording.ties import other_ties, ties, without_groups
from reportgen.wording.words import Words

LEAK_DF = 10  # From this many residual degrees of freedom, a perfect fit is no accident.


def readiness(words: Words) -> Mark:
    """The decision, as a word and a shape."""
    record = words.record
    use = "predict" if record.options.purpose == "prediction" else "quote"
    headlines = {
        Readiness.READY: f"Ready to {use if record.fit else 'fit'}",
        Readiness.CONDITIONS: "Ready with conditions",
        Readiness.NOT_READY: "Not ready",
    }
    return Mark(record.decision.value, headlines[record.decision])


def conclusion(words: Words) -> list[str]:
    """Why the decision is what it is, and whether overlap plays a part. The gravest reason is first."""
    record, fit = words.record, words.record.fit
    if fit is None:
        return _screen(words)
    if check := failed_reproduction(words):
        other_model = (
            f"The data do not give the model that was handed over: {mismatch(words, check)}. "
            "The verdicts below are about the model that they do give, so quote none of them yet."
        )
        return [other_model, *_which_overlap(words)]
    if record.model.too_few_rows and (fit.perfect or record.model.rank < record.model.columns):
        too_few = (
            f"With {words.rows_for_columns}, any outcome would be fitted exactly. "
            "There are too few rows to support a statement, or to say which inputs overlap."
        )
        return [too_few]
    if fit.perfect:
        return [_perfect_fit(words, fit.residual_df or 0), *_which_overlap(words)]
    if leak := record.structure.holds_follow_up:
        return [
            f"{follow_up_leak(words, leak)} No effect in this model can be trusted.",
            *_which_overlap(words),
        ]
    if record.options.purpose == "prediction":
        return [*_new_rows(words), *_stated(words), *_overlap_for_prediction(words)]
    if words.stated:
        return [*_stated(words), *_overlap_for_stated(words), *_new_rows(words)]
    return [*_each_input(words), *_new_rows(words)]


def follow_up_leak(words: Words, name: str) -> str:
    """That an input of a survival model was built from its outcome."""
    return f"The input {words.name(name)} all but gives away how long each row was followed."


def _screen(words: Words) -> list[str]:
    """The conclusion when there is no outcome."""
    if words.record.model.too_few_rows:
        return [f"With {words.rows_for_columns}, there are too few rows to say which inputs overlap."]
    if words.record.groups:
        advice = "A model that includes a whole set may be unable to say which member carries an effect."
    else:
        advice = "As far as overlap goes, the inputs that vary can be fitted together."
    return [*_which_overlap(words), advice, "No outcome was given, so no claim is judged."]


def _perfect_fit(words: Words, residual_df: int) -> str:
    text = (
        f"The model reproduces {words.outcome} exactly. "
        "That leaves no error from which to form an interval, so no statement is established."
    )
    if residual_df >= LEAK_DF:
        text += " Suspect that the outcome has leaked into an input."
    return text


def _which_overlap(words: Words) -> list[str]:
    return [f"Some inputs overlap: {ties(words)}."] if words.record.groups else without_groups(words)


def _new_rows(words: Words) -> list[str]:
    for claim in words.record.claims:
        new = claim.new_rows
        if claim.cause == "population_shift":
            return [f"The new rows differ from those that the model was fitted on: {shift_clause(words)}."]
        if new and claim.cause != "separation":
            keep = "keep" if claim.verdict.stands else "do not keep"
            share = figures.percent(new.beyond / new.rows, limits=[new.allowed_share])
            return [f"The new rows {keep} the pattern that the model was fitted on: {share} lie beyond it."]
    return []


def _overlap_for_prediction(words: Words) -> list[str]:
    if not words.record.groups:
        return [*without_groups(words), "How accurate the predictions are was not examined."]
    on_new_rows = [claim for claim in words.record.claims if claim.kind == "prediction"]
    if any(not claim.verdict.stands for claim in on_new_rows):
        return [f"The predictions depend on the overlap in the fitted rows, where {ties(words)}."]
    harmless = f"Overlap does not harm predictions for as long as it lasts: {ties(words)}."
    return [harmless] if on_new_rows else [harmless, "No new rows were given to show that it does last."]


def _stated(words: Words) -> list[str]:
    """Which of the author's claims stand. The table beneath gives each one's reason."""
    stated = words.stated
    failing = [claim for claim in stated if not claim.verdict.stands]
    if not stated:
        return []
    if not failing:
        every = {1: "The author’s claim holds", 2: "Both of the author’s claims hold"}
        how = "on the model’s own figures" if untested(words.record) else "as written"
        return [f"{every.get(len(stated), 'All of the author’s claims hold')} {how}."]
    outcomes = (
        ("the data contradict {}", (Verdict.CONTRADICTED,)),
        ("this model cannot answer {}", (Verdict.NOT_IDENTIFIABLE,)),
        ("the evidence is too weak for {}", (Verdict.NOT_ESTABLISHED,)),
        ("a stress test breaks {}", (Verdict.FRAGILE,)),
    )
    reasons = []
    for clause, verdicts in outcomes:
        if claims := [claim for claim in failing if claim.verdict in verdicts]:
            reasons.append(clause.format("it" if len(stated) == 1 else _numbers(words, claims)))
    if len(stated) == 1:
        start = "The author’s claim cannot"
    elif len(failing) < len(stated):
        start = "Not all of the author’s claims can"
    else:
        start = f"{'Neither' if len(stated) == 2 else 'None'} of the author’s claims can"
    if len(reasons) > 1:
        reasons[-1] = f"and {reasons[-1]}"
    return [f"{start} be quoted as written: {', '.join(reasons)}."]


def _overlap_for_stated(words: Words) -> list[str]:
    if not words.record.groups:
        return without_groups(words)
    blocked = [claim for claim in words.stated if is_blocked_by_overlap(words, claim)]
    if blocked:
        failing = sum(not claim.verdict.stands for claim in words.stated)
        which = "the reason" if len(blocked) == failing else f"the reason for {_numbers(words, blocked)}"
        groups = _groups_of(blocked)
        return [f"Overlap is {which}: {ties(words, groups)}.", *other_ties(words, groups)]
    if all(claim.verdict.stands for claim in words.stated):
        return [f"Overlap does not change {agree(len(words.stated), 'it', 'them')}, although {ties(words)}."]
    return [f"Overlap is not the reason, although {ties(words)}."]


def _each_input(words: Words) -> list[str]:
    """With no claim from the author: what overlap does, and what can be quoted."""
    claims = words.separate
    if claims and all(claim.cause == "separation" for claim in claims):
        return ["The fit supports no statement about any input."]  # The caution beneath it says why.
    blocked = [claim for claim in claims if is_blocked_by_overlap(words, claim)]
    fragile = [claim for claim in claims if claim.verdict is Verdict.FRAGILE]
    if blocked:
        groups = _groups_of(blocked)
        overlap = f"Overlap changes the conclusions: {ties(words, groups)}."
        sentences = [overlap, _what_overlap_leaves(words, blocked), *arbitrary_split(words)]
        return [*sentences, *other_ties(words, groups), *_fragile_inputs(words, fragile)]
    sentences = [_quotable_inputs(words), *_fragile_inputs(words, fragile)]
    if words.record.groups:
        return [*sentences, f"Overlap does not change that, although {ties(words)}."]
    return [*sentences, *without_groups(words)]


def _fragile_inputs(words: Words, fragile: Sequence[Claim]) -> list[str]:
    if not fragile:
        return []
    looks = agree(len(fragile), "result for {} looks", "results for {} look")
    fails = agree(len(fragile), "is fragile: it fails", "are fragile: each fails")
    return [f"The {looks.format(inputs_of(words, fragile))} significant, but {fails} a stress test."]


def _what_overlap_leaves(words: Words, blocked: Sequence[Claim]) -> str:
    """What can still be said of the inputs in the groups that hold a blocked claim."""
    groups = _groups_of(blocked)
    alone = [claim for claim in words.separate if claim.group in groups and claim.verdict.stands]
    sets = set_claims(words, blocked)
    if len(alone) > len(blocked):
        return f"Of these, {inputs_of(words, blocked)} cannot be quoted alone."
    if alone:
        only = f"Of these, only {inputs_of(words, alone)} can be quoted alone."
        return f"{only} The fit also supports {_set_statements(words, sets.values())}." if sets else only
    if not sets:
        return "The fit supports no statement about them, alone or together."
    verb = "allows" if untested(words.record) else "supports"
    is_of_all = len(sets) == len(groups) == 1
    statements = "a statement about them together" if is_of_all else _set_statements(words, sets.values())
    return f"The fit {verb} {statements}, but cannot say which of them is responsible."


def _set_statements(words: Words, claims: Collection[Claim]) -> str:
    """Such as "a statement about tv and video together"."""
    if len(claims) > 1:
        return f"statements about {in_words(len(claims))} sets, each taken together"
    (claim,) = claims
    name = set_name(words, moving_terms(words, claim))
    return f"a statement about {name}{'' if name.endswith('together') else ' together'}"


def _quotable_inputs(words: Words) -> str:
    claims = words.separate
    good = [claim for claim in claims if claim.verdict.stands]
    if not good:
        which = words.input_of(claims[0]) if len(claims) == 1 else "any input"
        return f"The fit can be reported only as inconclusive: it shows no firm effect of {which}."
    if len(good) == len(claims) > 1 and not words.record.controls.absorbed:
        return "The result for every input can be quoted."
    return f"The {agree(len(good), 'result', 'results')} for {inputs_of(words, good)} can be quoted."


def _numbers(words: Words, claims: Sequence[Claim]) -> str:
    return listed(map(words.number, claims), MOST_NAMED)


def _groups_of(claims: Sequence[Claim]) -> list[int]:
    return list(dict.fromkeys(claim.group for claim in claims if claim.group is not None))
