"""The classic case, in which one pair of inputs overlaps: why neither can be quoted alone."""

from reportgen.wording import figures
from reportgen.wording.tie_kinds import are_near_copies
from reportgen.wording.words import Words


def arbitrary_split(words: Words) -> list[str]:
    """A sentence on the pair's own coefficients, if a single row can reverse the first."""
    groups = words.record.groups
    if len(groups) != 1 or groups[0].region is None or not are_near_copies(groups[0]):
        return []
    first, second = (words.record.coefficients[name] for name in groups[0].region.coefficients)
    if first.loo_min is None or first.loo_max is None or first.loo_min * first.loo_max >= 0:
        return []
    split = " and ".join(figures.measured(each.estimate, each.se) for each in (first, second))
    low, high = figures.significant(first.loo_min), figures.significant(first.loo_max)
    return [
        f"Their separate coefficients, {split} per unit, are arbitrary: leaving out a single row moves that"
        f" of {words.coefficient(groups[0].region.coefficients[0])} anywhere from {low} to {high}."
    ]
