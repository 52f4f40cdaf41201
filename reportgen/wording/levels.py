"""How the levels of a category differ. The chart and the sentences show the same pair of them."""

from collections.abc import Sequence

from reportgen.record.claims import Claim
from reportgen.record.profiles import Change, Profile
from reportgen.wording import figures
from reportgen.wording.words import Words


def profile_of(words: Words, claim: Claim) -> Profile | None:
    """The input's profile or, for a category that has none, one made from its coefficients."""
    if profile := words.record.profiles.get(claim.subject):
        return profile
    steps = []
    for each in words.record.coefficients.values():
        if claim.about == (each.term,) and each.contrast and each.estimate is not None:
            column, level, reference = each.contrast
            if not words.is_rare(column, level) and not words.is_rare(column, reference):
                steps.append(Change(reference, level, each.estimate, each.se, each.ci_low, each.ci_high))
    return Profile(tuple(steps)) if steps else None


def is_of_category(profile: Profile) -> bool:
    """Whether its steps go from one level to another, and not along a number."""
    return isinstance(profile.steps[0].start, str)


def leading_step(steps: Sequence[Change]) -> Change:
    """The largest step whose interval excludes zero or, if there is none, the one that comes nearest."""
    if clear := [step for step in steps if figures.excludes_zero(step.ci_low, step.ci_high)]:
        return max(clear, key=lambda step: abs(step.estimate))
    return max(steps, key=lambda step: abs(step.estimate) / (step.se or 1.0))
