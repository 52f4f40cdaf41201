"""The two or three sentences that open the report, and the cautions that stand beside them."""

from collections import Counter
from collections.abc import Iterator, Sequence

from reportgen.record.base import Status, Verdict
from reportgen.record.checks import ExactDependency, Reproduction, VarianceInflation
from reportgen.record.claims import Claim
from reportgen.wording import figures
from reportgen.wording.checks.reproduction import mismatch
from reportgen.wording.checks.stability import loo_range
from reportgen.wording.effects import Effect
from reportgen.wording.figures import counted
from reportgen.wording.groups import member_claims, near_copies, parting
from reportgen.wording.statements import rises_together
from reportgen.wording.words import VERDICTS, Words, listed

MOST_SENTENCES = 3
MANY_DROPPED = 0.1
LEAK_DF = 10


def conclusion(words: Words) -> list[str]:
    record = words.record
    if record.fit is None:
        return _screen(words)
    sentences = []
    if (check := record.check(Reproduction)) and check.status is Status.FAIL:
        sentences.append(
            f"This is not the model that was handed over: {mismatch(words, check)}. The verdicts below are about the refit."
        )
    if record.options.purpose == "prediction":
        sentences += _prediction(words)
    if stated := [claim for claim in record.claims if claim.kind == "stated"]:
        sentences.append(_stated(stated))
    if record.model.too_few_rows and (record.fit.perfect or record.model.rank < record.model.columns):
        rows = counted(record.rows.observations, "row")
        sentences.append(
            f"With {rows} for {counted(record.model.columns, 'column')}, any outcome would be fitted exactly. There are too few rows to support a statement, or to say which inputs overlap."
        )
    elif record.fit.perfect:
        leak = (
            " Suspect that the outcome has leaked into an input." if record.fit.residual_df >= LEAK_DF else ""
        )
        sentences.append(
            f"The model reproduces {words.outcome} exactly. That leaves no error from which to form an interval, so no statement is established.{leak}"
        )
        sentences += _overlap(words)[:1]
    else:
        sentences += _explanation(words, alone=not sentences)
    return sentences[:MOST_SENTENCES]


def _stated(claims: Sequence[Claim]) -> str:
    counts = Counter(claim.verdict for claim in claims)
    held = counts.pop(Verdict.SUPPORTED, 0)
    if len(claims) == 1:
        return (
            "The fit supports the author’s claim."
            if held
            else f"The fit does not support the author’s claim: it is {VERDICTS[claims[0].verdict].lower()}."
        )
    if not held and len(counts) == 1:
        return f"The fit supports none of the author’s {len(claims):,} claims: each is {VERDICTS[claims[0].verdict].lower()}."
    if not counts:
        return f"The fit supports {'both' if held == 2 else f'all {held:,}'} of the author’s claims."
    rest = [
        f"{counts[v]:,} {'is' if counts[v] == 1 else 'are'} {VERDICTS[v].lower()}"
        for v in VERDICTS
        if counts[v]
    ]
    return f"The fit supports {held or 'none'} of the author’s {len(claims):,} claims; {listed(rest)}."


def _prediction(words: Words) -> list[str]:
    record, sentences = words.record, []
    for claim in record.claims:
        if new := claim.new_rows:
            keep = "keep" if claim.verdict is Verdict.SUPPORTED else "do not keep"
            sentences.append(
                f"The new rows {keep} the pattern that the model was fitted on: {figures.percent(new.beyond / new.rows, [new.allowed_share])} of them lie beyond it."
            )
    if not record.groups:
        return sentences
    worst = max(
        record.groups, key=lambda group: (group.parting and group.parting.mean_error_growth) or float("inf")
    )
    return [
        *sentences,
        f"Overlap does not harm predictions for as long as {words.terms(worst.members, 4)} keep moving together. {parting(words, worst)}",
    ]


def _explanation(words: Words, alone: bool) -> list[str]:
    record, claims = words.record, words.separate
    held = [claim for claim in claims if claim.verdict is Verdict.SUPPORTED]
    if (
        len(record.groups) == 1
        and not member_claims(words, 0)[0]
        and len(together := words.combined(0, Verdict.SUPPORTED)) == 1
    ):
        return _one_group(words, together[0], alone)
    if len(claims) == 1:
        tally = (
            f"The fit {'supports a' if held else 'supports no'} statement about {words.input_of(claims[0])}."
        )
    elif len(held) == len(claims):
        tally = f"The fit supports a statement about {'both' if len(held) == 2 else f'each of its {len(held):,}'} inputs."
    elif held:
        tally = f"The fit supports a separate statement about {len(held):,} of its {len(claims):,} inputs: {listed(map(words.input_of, held))}."
    else:
        tally = f"The fit supports no statement about {'either' if len(claims) == 2 else 'any one'} of its {len(claims):,} inputs alone."
    if not alone and record.claims[0].kind == "stated":
        tally = tally.replace("The fit supports", "It supports", 1)
    sentences = [tally, *_overlap(words)]
    if fragile := [words.input_of(claim) for claim in claims if claim.verdict is Verdict.FRAGILE]:
        sentences.append(
            f"The evidence for {listed(fragile, 4)} looks significant, but does not survive a challenge."
        )
    elif len(held) == len(claims):
        sentences.append("Every statement survives all the challenges that apply to it.")
    return sentences


def _overlap(words: Words) -> list[str]:
    record = words.record
    if not record.groups:
        exact, inflation = record.check(ExactDependency), record.check(VarianceInflation)
        if exact and exact.status is Status.FAIL:
            return [
                "Some columns are constant or follow exactly from others, so their coefficients have no estimate."
            ]
        if inflation and inflation.status is Status.REVIEW:
            return [
                "Some inputs have high variance inflation, but none form a group that the data cannot tell apart."
            ]
        return (
            ["No inputs overlap enough to blur their separate coefficients."] if len(record.terms) > 1 else []
        )
    blurred = [index for index in range(len(record.groups)) if member_claims(words, index)[1]]
    if record.fit is None or record.fit.perfect:
        return [f"{_overlapping(words, range(len(record.groups)))}."]
    if not blurred:
        return [
            f"{_overlapping(words, range(len(record.groups)))}, but there are enough rows to tell them apart."
        ]
    lead = _overlapping(words, blurred)
    if together := [
        words.number(claim) for index in blurred for claim in words.combined(index, Verdict.SUPPORTED)
    ]:
        return [
            f"{lead}: {listed(together, 3)} {'is' if len(together) == 1 else 'are'} what can be said of overlapping inputs together."
        ]
    return [f"{lead}, and no statement about them together is supported."]


def _overlapping(words: Words, indices: Sequence[int]) -> str:
    groups = [words.record.groups[index] for index in indices]
    if len(groups) == 1 and groups[0].exact:
        return f"An exact relation ties {words.terms(groups[0].members)}"
    among = [
        f"{'between' if len(group.members) == 2 else 'among'} {words.terms(group.members, 5 if len(groups) == 1 else 3)}"
        for group in groups[:2]
    ]
    if len(groups) > 2:
        among[1] = f"within {len(groups) - 1:,} more groups"
    inflation = words.record.check(VarianceInflation)
    heavy = "heavy " if inflation and inflation.status is Status.FAIL else ""
    return f"There is {heavy}overlap {', and '.join(among)}"


def _one_group(words: Words, together: Claim, alone: bool) -> list[str]:
    record, group = words.record, words.record.groups[0]
    pair = len(group.members) == 2
    first = f"The fit supports one statement about {words.terms(group.members)} together, and none about {'either' if pair else 'any of them'} alone."
    others = [claim for claim in words.separate if claim.group is None]
    held = [words.input_of(claim) for claim in others if claim.verdict is Verdict.SUPPORTED]
    rest = []
    if others:
        rest = [
            f"It also supports {'a statement' if len(held) == 1 else 'statements'} about {listed(held, 4)}."
            if held
            else f"It supports none about {listed(map(words.input_of, others), 4, 'or')}."
        ]
    sentences = [first, *_size(words, together), *rest, *_arbitrary_split(words)]
    return sentences if alone or not record.claims else [first, *rest, *_arbitrary_split(words)]


def _size(words: Words, claim: Claim) -> list[str]:
    effect, group = Effect(words, claim), words.record.groups[0]
    if not (
        rises_together(words, claim)
        and len(group.members) == 2
        and claim.estimate
        and (effect.as_ratio or not words.scale)
    ):
        return []
    step = effect.step if effect.as_ratio else 1.0
    follows = figures.plain(step * next(iter(group.relations[0].weights.values())), 3)
    rise = (
        f"both rise by {follows}"
        if follows == figures.plain(step)
        else f"{claim.subject} rises by {figures.plain(step)} and {words.terms(group.set_aside)} with it by {follows}"
    )
    if effect.as_ratio:
        return [
            f"When {rise}, the {words.ratio} for {words.event} is {effect.point()}{effect.with_interval()}."
        ]
    low, high = sorted(abs(end or 0.0) for end in (claim.ci_low, claim.ci_high))
    size = f"{figures.measured(abs(claim.estimate), claim.se)} {words.higher(claim.estimate > 0)}"
    return [
        f"When {rise}, {words.outcome} is {size} ({words.level} interval {figures.span(low, high, claim.se)})."
    ]


def _arbitrary_split(words: Words) -> list[str]:
    group = words.record.groups[0]
    if group.exact:
        return ["An exact relation ties them, so any split between them fits equally well."]
    if group.region is None:
        return []
    first, second = (words.record.coefficients[name] for name in group.region.coefficients)
    if (
        any(claim.cause == "one_row" and claim.group == 0 for claim in words.separate)
        and first.loo_min is None
    ):
        return ["The two differ in a single row, and the split between them rests on that row alone."]
    split = " and ".join(figures.measured(each.estimate, each.se) for each in (first, second))
    if near_copies(group) and (first.loo_min or 0.0) * (first.loo_max or 0.0) < 0:
        return [
            f"The two are near copies, so the split of {split} is arbitrary: leaving out a single row moves the first anywhere from {loo_range(first)}."
        ]
    tie = "are near copies" if near_copies(group) else "move together closely"
    return [
        f"The two {tie}, so the split of {split} is loosely determined: the interval of the first runs from {figures.span(first.ci_low, first.ci_high, first.se)}."
    ]


def _screen(words: Words) -> list[str]:
    record = words.record
    if record.model.too_few_rows:
        return [
            f"With {counted(record.rows.observations, 'row')} for {counted(record.model.columns, 'column')}, there are too few rows to say which inputs overlap."
        ]
    advice = (
        "A model that includes a whole group may be unable to say which member carries an effect."
        if record.groups
        else "As far as overlap goes, the inputs that vary can be fitted together."
    )
    return [*_overlap(words), advice, "No outcome was given, so no claim is judged."]


def cautions(words: Words) -> Iterator[str]:
    """What a reader of page one alone must know about the data and the fit."""
    record, rows = words.record, words.record.rows
    share = rows.dropped / (rows.used + rows.dropped)
    if share > MANY_DROPPED:
        worst = max(rows.missing, key=lambda name: rows.missing[name], default=None)
        why = f"gaps in {worst}" if worst and rows.missing[worst] >= rows.zero_weight else "zero weights"
        yield f"{rows.dropped:,} of {rows.used + rows.dropped:,} rows ({figures.percent(share, [MANY_DROPPED])}) were dropped, {'mostly ' if len(rows.missing) + bool(rows.zero_weight) > 1 else ''}for {why}. The results hold for the rest only."
    if record.model.penalty:
        yield f"The model was fitted with {record.model.penalty}. Claims are judged on the refit without it."
    if record.fit and record.fit.separated_rows:
        yield f"The inputs predict {counted(record.fit.separated_rows, 'row')} with certainty (separation), so some coefficients have no finite estimate."
    if record.fit and record.fit.overdispersion:
        factor = record.fit.overdispersion
        yield f"The outcome's variance is {figures.significant(factor, 2, [1])} times what a {record.model.family.replace('poi', 'Poi')} model allows (overdispersion). The claims’ intervals are widened for it."
    if not record.model.centred:
        yield f"The model has no constant, so nothing is centred: overlap and {words.r_squared} are measured from zero."
