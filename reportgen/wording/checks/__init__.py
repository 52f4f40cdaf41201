"""What each check found, and what that means for this model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from reportgen.record.base import Reason, Status
from reportgen.wording.checks import fits, gaps, inputs, reproduction, stability
from reportgen.wording.checks.base import CheckDescription
from reportgen.wording.tables import Mark, TextTable
from reportgen.wording.words import Words


class CheckWording(NamedTuple):
    """A check's title, and the function that describes it, given the words and the check's own record."""

    title: str
    describe: Callable[[Words, Any], CheckDescription]


CHECKS = {
    "reproduction": CheckWording("Reproduction", reproduction.describe),
    "pair_correlation": CheckWording("Pair correlation", inputs.pair_correlation),
    "solo_vs_joint": CheckWording("Alone against together", gaps.solo_vs_joint),
    "sign_flip": CheckWording("Sign flips", gaps.sign_flip),
    "fit_comparison": CheckWording("Fit comparison", fits.describe),
    "refit_stability": CheckWording("Refit stability", stability.describe),
    "variance_inflation": CheckWording("Variance inflation", inputs.variance_inflation),
    "condition_indices": CheckWording("Condition indices", inputs.condition_indices),
    "exact_dependency": CheckWording("Exact dependency", inputs.exact_dependency),
}
_NOT_ASSESSED: dict[Reason, CheckDescription] = {
    "unavailable": CheckDescription(
        "not for this model", ["This kind of model cannot be checked in this way."]
    ),
    "no_outcome": CheckDescription(
        "needs an outcome", ["It needs an outcome, and only the inputs were screened."]
    ),
    "one_term": CheckDescription("nothing to compare", ["It needs two or more terms that vary."]),
    "too_few_rows": CheckDescription("too few rows", ["There are no more rows than columns."]),
    "no_intervals": CheckDescription(
        "no intervals", ["The fit leaves no residual error, so there are no intervals to compare with."]
    ),
    "no_estimates": CheckDescription("no estimates", ["No input’s coefficient is identifiable."]),
    "no_match": CheckDescription(
        "nothing to compare", ["None of the reported coefficients could be compared with the refit."]
    ),
}


@dataclass(frozen=True)
class CheckText:
    """All that a report says of one check."""

    id: str
    title: str
    mark: Mark
    glance: str  # A few words, for page one.
    sentences: Sequence[str]
    tables: Sequence[TextTable]
    assessed: bool
    passed: bool


def describe_checks(words: Words) -> list[CheckText]:
    """The text of every check, in the record's order."""
    texts = []
    for check_id, check in words.record.checks.items():
        wording = CHECKS[check_id]
        description = _NOT_ASSESSED[check.reason] if check.reason else wording.describe(words, check)
        texts.append(
            CheckText(
                id=check_id,
                title=wording.title,
                mark=Mark.of(check.status),
                glance=description.glance,
                sentences=[sentence for sentence in description.sentences if sentence],
                tables=description.tables,
                assessed=not check.reason,
                passed=check.status is Status.PASS,
            )
        )
    return texts
