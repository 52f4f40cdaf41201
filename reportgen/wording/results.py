"""What is to be said of each claim: where it stands, why, and what may be quoted.

Every section and format reads this, so no two can disagree.
"""

from collections.abc import Sequence
from functools import cached_property

from reportgen.phrases import counted, listed
from reportgen.record.base import Verdict
from reportgen.record.checks import Reproduction
from reportgen.record.claims import ChallengeResult, Claim
from reportgen.wording import figures
from reportgen.wording.catalogue import Mark
from reportgen.wording.effects import Effect
from reportgen.wording.overlap import InputSet
from reportgen.wording.statements import held_terms, quotable, statement, within_bounds
from reportgen.wording.words import Words, is_directed, sentences

# A result with a p-value above this that fails only these challenges is weak evidence, and no row's fault.
BORDERLINE_P = 0.01
BORDERLINE_CHALLENGES = {"one_row", "uneven_errors", "many_tests"}
WORTH_SAYING = 3  # A range that allows no effect is offered only within this many times the author's bound.
LITTLE = 0.25  # As a share.
MOST_NAMED = 6
FIRST_WHOLE_CONDITIONS = 3  # In earlier methods a challenge's condition may refer back to its finding.


class Result:
    """One claim of the record, the author's or an automatic one."""

    def __init__(self, words: Words, claim: Claim, number: int) -> None:
        self.words, self.claim, self.number = words, claim, number
        self.anchor = f"claim-{number}"
        # The coefficients that its figure is made of.
        is_of_one = claim.coefficient and claim.kind != "combined"
        self.quantity = frozenset(claim.weights or ([claim.coefficient] if is_of_one else [claim.about]))
        self.group = None if claim.group is None else words.record.groups[claim.group]
        self.is_stated, self.stands = claim.kind == "stated", claim.verdict.stands
        # The verdict is on a refit that is not the model which was handed over.
        self.on_hold = self.stands and words.record.fails(Reproduction)
        self.broken = next((each for each in claim.challenges if each.held is False), None)
        failed = {each.name for each in claim.challenges if each.held is False}
        is_weak = (claim.p_value or 0.0) > BORDERLINE_P and failed <= BORDERLINE_CHALLENGES
        self.is_borderline = claim.verdict is Verdict.FRAGILE and is_weak and not self.is_stated
        self.is_fragile = claim.verdict is Verdict.FRAGILE and not self.is_borderline
        self._is_whole = words.record.method_version >= FIRST_WHOLE_CONDITIONS
        self.blurred_by: InputSet | None = None  # The set whose overlap is why it does not stand.

    @cached_property
    def effect(self) -> Effect:
        return Effect(self.words, self.claim)

    @cached_property
    def name(self) -> str:
        """The input that it is about, or the inputs that move together in it."""
        words, claim, group = self.words, self.claim, self.group
        if claim.kind != "combined" or group is None:
            return words.input_of(claim) if claim.about else ""
        if claim.is_block or claim.whole_group:
            return words.say("names.together", names=words.set_name(claim.about))
        if len(group.members) == len(group.set_aside) + 1:
            return words.say("names.together", names=words.set_name(group.members))
        return words.say("names.leading", name=words.input_of(claim), names=words.terms(group.set_aside, 3))

    @property
    def standing(self) -> Mark:
        """What the fit shows of its subject."""
        key = {Verdict.NOT_ESTABLISHED: "unclear", Verdict.NOT_IDENTIFIABLE: "no_estimate"}.get(
            self.claim.verdict
        )
        if self.on_hold:
            key = "on_hold"
        elif self.is_borderline:
            key = "borderline"
        elif self.blurred_by and key == "unclear":
            key = "blurred"
        return self.words.mark(key or self.claim.verdict)

    @property
    def mark(self) -> Mark:
        """Its verdict, as a reader is given it."""
        is_judged = self.claim.kind in ("stated", "prediction") and not self.on_hold
        return self.words.mark(self.claim.verdict) if is_judged else self.standing

    @cached_property
    def statement(self) -> str:
        return statement(self.words, self.claim)

    @cached_property
    def quote(self) -> str:
        """The sentence that may be quoted. No other is ever offered. It is empty unless the claim stands."""
        return quotable(self.words, self.claim) if self.stands and not self.on_hold else ""

    @property
    def is_reversed(self) -> bool:
        """Whether its coefficient clearly has the other sign when its input is the only one."""
        coefficient = self.words.record.coefficients.get(self.claim.coefficient or "")
        if coefficient is None or self.claim.kind == "combined" or len(self.words.separate) < 2:
            return False
        is_clear = figures.is_clear_of_zero(coefficient.solo, coefficient.solo_se)
        return is_clear and (coefficient.solo or 0.0) * self.claim.sign < 0

    @property
    def is_hidden_alone(self) -> bool:
        """Whether little of its coefficient is left when its input is the only one."""
        coefficient = self.words.record.coefficients.get(self.claim.coefficient or "")
        if coefficient is None or coefficient.solo is None:
            return False
        return abs(coefficient.solo) < LITTLE * abs(coefficient.estimate or 0.0)

    @property
    def must_hold(self) -> list[str]:
        """The terms that any wording of it must say are held fixed, the closest first."""
        claim = self.claim
        if not self.quote or claim.of_vif or not (self.is_reversed or self.words.set_of.keys() & claim.about):
            return []
        coefficient = self.words.record.coefficients.get(claim.coefficient or "")
        closest = coefficient.partner if coefficient else None
        return sorted(held_terms(self.words, claim), key=lambda term: term != closest)

    @property
    def figures(self) -> str:
        """Its estimate and interval, or its test, as a sentence."""
        words, claim = self.words, self.claim
        if claim.of_vif:
            key = "unknown" if claim.cause == "unavailable" else "highest" if claim.subject != "VIF" else "is"
            return words.say(
                f"reasons.vif.{key}", name=words.term(claim.about[0]), vif=words.vif_text(claim.estimate)
            )
        if new := claim.new_rows:
            share = figures.percent(new.beyond / new.rows, limits=[new.allowed_share])
            allowed = figures.percent(new.allowed_share, limits=[new.beyond / new.rows])
            return words.say("reasons.beyond", new.rows, share=share, allowed=allowed)
        if claim.joint_df and claim.p_value is not None:
            return words.say(
                "reasons.joint_test", claim.joint_df, p=figures.p_value(claim.p_value, words.alpha)
            )
        return self.effect.sentence()

    @property
    def reason(self) -> str:
        """Why it does not stand."""
        words, claim, say = self.words, self.claim, self.words.say
        if self.stands or claim.of_vif:
            return ""
        if claim.cause in ("separation", "perfect_fit", "population_shift"):
            return say(f"reasons.{claim.cause}")
        if claim.new_rows:
            return say("reasons.extrapolation")
        if claim.verdict is Verdict.CONTRADICTED:
            return say("reasons.opposite" if is_directed(claim) else "reasons.ruled_out")
        if claim.verdict is Verdict.FRAGILE and self.broken:
            return self._why_broken(self.broken)
        if self.broken:
            return say("reasons.points_against")
        if claim.cause == "exact_dependency":
            return self._why_undetermined()
        if claim.p_value is None:
            return say("reasons.no_interval")
        if self.blurred_by:
            partners = [name for name in self.blurred_by.members if name not in claim.about]
            if len(claim.about) > 1:
                return say("reasons.blurred_pair")
            return say(
                "reasons.blurred", names=words.terms(partners or held_terms(words, claim), 3) or "the rest"
            )
        if claim.joint_df:
            return say("reasons.chance")
        if not is_directed(claim):
            return say("reasons.not_bounded")
        is_difference = len({weight > 0 for weight in claim.weights.values()}) > 1 or len(claim.slopes) == 2
        return say("reasons.no_order" if is_difference and self.is_stated else "reasons.no_direction")

    def _why_broken(self, broken: ChallengeResult) -> str:
        if self.is_borderline:
            return self.words.say("reasons.borderline")
        if not broken.condition:
            return broken.finding
        fails = self.words.say("reasons.fragile", condition=broken.condition)
        return fails if self._is_whole else sentences(broken.finding, fails)

    def _why_undetermined(self) -> str:
        words, record, about = self.words, self.words.record, set(self.claim.about)
        if absorbed := about.intersection(record.controls.absorbed):
            return words.say(
                "reasons.absorbed", controls=words.controls(), names=words.terms(sorted(absorbed))
            )
        relations = [each for group in record.groups for each in group.exact_relations if about & set(each)]
        partners = [name for members in relations for name in members if name not in about]
        if partners and not record.model.too_few_rows:
            return words.say("reasons.tied", names=words.terms(partners, most=4))
        return words.say("reasons.undetermined")

    def stress_tests(self) -> list[tuple[str, Mark | None]]:
        """What each gave. Only a claim that its interval bears out can be said to pass or fail one."""
        tests = []
        is_on_trial = self.stands or self.claim.verdict is Verdict.FRAGILE
        for each in self.claim.challenges:
            if each.held is None or not (each.condition or each.finding):
                continue
            outcome = figures.p_value(each.p_value, self.words.alpha)
            if each.undetermined:
                outcome = self.words.say("reasons.not_estimable")
            elif each.ci_low is not None:
                outcome = self.effect.interval(each.ci_low, each.ci_high)
            tried = f"{self.words.capital(each.condition)}: {outcome}." if each.condition else ""
            mark = self.words.mark("pass" if each.held else "fail") if is_on_trial else None
            tests.append((tried if tried and self._is_whole else sentences(each.finding, tried), mark))
        return tests


class Results:
    """All of a record's claims, and how they bear on each other."""

    def __init__(self, words: Words) -> None:
        self.words = words
        self.all = [Result(words, claim, k) for k, claim in enumerate(words.record.claims, start=1)]
        by_claim = {id(each.claim): each for each in self.all}
        self.stated = [each for each in self.all if each.is_stated]
        self.separate = [by_claim[id(claim)] for claim in words.separate]  # One for each input.
        self.prediction = next((each for each in self.all if each.claim.kind == "prediction"), None)
        # For each set, the combined claims that a reader is shown.
        self.joint = {inputs: self._joint(inputs) for inputs in words.sets}
        for each in self.all:
            each.blurred_by = self._blurred_by(each)
        joint = [each for of_set in self.joint.values() for each in of_set]
        self.automatic = list(dict.fromkeys(each for each in (*joint, *self.separate) if not each.is_stated))

    def _joint(self, inputs: InputSet) -> list[Result]:
        group = inputs.group
        combined = [
            each for each in self.all if each.claim.kind == "combined" and each.claim.group == inputs.index
        ]
        is_one = len(group.members) == len(group.set_aside) + 1
        own = [
            each
            for each in combined
            if is_one or (each.claim.is_block and each.claim.about == inputs.members)
        ]
        if own and (own[0].stands or not own[-1].claim.whole_group):
            return own[:1]
        # Otherwise a member can lead the rest, which is worth saying if it says more than that member alone.
        unclear = {each.claim.about[0] for each in self.separate if not each.stands} & set(inputs.members)
        return [
            each
            for each in combined
            if each.stands and not each.claim.is_block and unclear & set(each.claim.about)
        ]

    def _blurred_by(self, result: Result) -> InputSet | None:
        claim = result.claim
        inflated = [name for name in claim.about if name in self.words.inflated and name in self.words.set_of]
        if not inflated or claim.of_vif or claim.kind not in ("stated", "direction", "term"):
            return None
        inputs = self.words.set_of[inflated[0]]
        if result.is_fragile and (len(claim.about) == 1 or min(claim.weights.values(), default=0) < 0):
            # If the set as a whole passes the same tests, it is the split within it that fails.
            return inputs if any(each.stands for each in self.joint[inputs]) else None
        return inputs if claim.cause in ("overlap", "exact_dependency") else None

    @cached_property
    def sets(self) -> list[InputSet]:
        """The sets of inputs, with those that matter most first."""

        def importance(inputs: InputSet) -> tuple[bool, bool, bool]:
            return (
                self.matters(inputs),
                self.is_claimed(inputs),
                any(each.stands for each in self.joint[inputs]),
            )

        return sorted(self.words.sets, key=importance, reverse=True)

    def is_claimed(self, inputs: InputSet) -> bool:
        """Whether the author makes a claim about some member."""
        return any(set(inputs.members) & set(each.claim.about) for each in self.stated)

    def calls_for_advice(self, inputs: InputSet) -> bool:
        """Beside the author's claims, overlap among the other inputs is only a remark, unless it is exact."""
        return not self.stated or self.is_claimed(inputs) or bool(inputs.exact_relations)

    def matters(self, inputs: InputSet) -> bool:
        """Whether the set blurs a claim of the author's or, if there are none, any input's effect."""
        return any(each.blurred_by is inputs for each in self.stated or self.separate)

    @cached_property
    def reversed(self) -> list[Result]:
        """The inputs that clearly point the other way alone, those that stand first."""
        turned = [
            each
            for each in self.separate
            if each.is_reversed and (each.stands or each.is_fragile or each.blurred_by)
        ]
        return sorted(turned, key=lambda each: not each.stands)

    def replacement(self, stated: Result) -> Result | None:
        """What may be quoted about the same inputs as a claim of the author's that does not stand."""
        if stated.claim.of_vif:
            return None
        if stated.blurred_by:
            others = self.joint[stated.blurred_by]
        else:
            others = [each for each in self.separate if each.claim.about == stated.claim.about]
        return next((each for each in others if each.quote and not self._is_doubted(each)), None)

    def instead(self, stated: Result) -> str:
        """A sentence to say in that claim's place, or nothing."""
        if stated.stands or self.words.record.fails(Reproduction):
            return ""
        if other := self.replacement(stated):
            return other.quote
        if _has_useful_range(stated.claim):
            return within_bounds(self.words, stated.claim, stated.effect.safe_range())
        return ""

    def _is_doubted(self, result: Result) -> bool:
        """Its sentence would give the very interval that a stress test of a stated claim has put in doubt."""
        return any(
            each.is_fragile and not each.blurred_by and each.quantity == result.quantity
            for each in self.stated
        )

    @cached_property
    def to_quote(self) -> list[Result]:
        """Those that the author's claims have not covered: the sets' first, and then the clearest."""
        told = {self.replacement(each) for each in self.stated if not each.stands}
        claimed = {each.quantity for each in self.stated if each.stands}
        rest = [
            each for each in self.automatic if each.quote and each not in told and not self._is_doubted(each)
        ]
        rest = [each for each in rest if each.quantity not in claimed]
        return sorted(rest, key=lambda each: (each.claim.kind != "combined", each.claim.p_value or 0.0))

    def names(self, results: Sequence[Result], most: int = MOST_NAMED, word: str = "and") -> str:
        """The inputs of automatic results, with a whole large set by its letter."""
        terms = {each.claim.about[0] for each in results if each.claim.kind != "combined"}
        names = []
        for each in sorted(results, key=lambda each: each.claim.kind == "combined"):
            inputs = self.words.set_of.get(each.claim.about[0])
            is_whole = inputs and each.claim.kind != "combined" and terms.issuperset(inputs.members)
            names.append(
                self.words.set_name(inputs.members) if inputs and inputs.letter and is_whole else each.name
            )
        # Beside others, "a and b together" is easily misread.
        joint = {each.name for each in results if each.claim.kind == "combined"} if len(names) > 1 else set()
        return listed(dict.fromkeys(f"“{name}”" if name in joint else name for name in names), most, word)

    def numbers(self, stated: Sequence[Result]) -> str:
        """Such as "claims 1 and 2"."""
        numbers = listed((str(each.number) for each in stated), most=2 * MOST_NAMED)
        return self.words.say("names.claims", len(stated), numbers=numbers)

    def subjects(self, results: Sequence[Result]) -> str:
        """Such as "claim 2", or "the results for age and weight". The author's claims come first."""
        stated = [each for each in results if each.is_stated]
        claimed = {each.claim.about for each in stated}
        others = [each for each in results if not each.is_stated and each.claim.about not in claimed]
        parts = [self.numbers(stated)] if stated else []
        if len(others) > 2 * MOST_NAMED:
            parts.append(counted(len(others), "other result" if stated else "result"))
        elif others:
            parts.append(self.words.say("names.results", len(others), names=self.names(others)))
        return " and ".join(parts)


def _has_useful_range(claim: Claim) -> bool:
    """Whether the range that survives every challenge gives a direction, or a bound near the author's."""
    low, high = claim.safe_low, claim.safe_high
    if not claim.se or low is None or high is None:
        return False
    if figures.excludes_zero(low, high):
        return True
    # Only an author who claims that an effect is small has a use for a range around none.
    allows_none = (claim.above is None or claim.above < 0) and (claim.below is None or claim.below > 0)
    pairs = [(end, bound) for end, bound in ((low, claim.above), (high, claim.below)) if bound]
    return allows_none and bool(pairs) and all(end / bound <= WORTH_SAYING for end, bound in pairs)
